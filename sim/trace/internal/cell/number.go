// Package cell reads single values as people and programs spell them: numbers, durations, amounts and dates.
// Its errors are predicates, written to follow the field's name and the value.
package cell

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// What can be wrong with a value.
var (
	ErrMissing   = errors.New("is missing")
	ErrNegative  = errors.New("is negative")
	ErrNotNumber = errors.New("is not a number")
	ErrRange     = errors.New("is out of range")
	ErrNoUnit    = errors.New("has no unit")
)

// Missing reports whether text is one of the ways to write that there is no value.
func Missing(text string) bool {
	return text == "" || text == "-" || text == "null" || text == "undefined"
}

// A Mark is the character before a number's decimals. The other one, or a space, may group its thousands.
type Mark byte

// The decimal marks.
const (
	Point Mark = '.'
	Comma Mark = ','
)

var (
	grouped = map[Mark]*regexp.Regexp{
		Point: regexp.MustCompile(`^[1-9]\d{0,2}([,'’\p{Zs}]\d{3})+(\.\d*)?$`),
		Comma: regexp.MustCompile(`^[1-9]\d{0,2}([.'’\p{Zs}]\d{3})+(,\d*)?$`),
	}
	numeral = regexp.MustCompile(`^[-+]?[\d.,]([\d.,'’\p{Zs}]*[\d.,])?([eE][-+]?\d+)?`)
)

// Number reads a finite number that is not negative.
func (m Mark) Number(text string) (float64, error) {
	if Missing(text) {
		return 0, ErrMissing
	}
	if whole, n := digits(text); n == len(text) && n <= maxDigits {
		return float64(whole), nil
	}
	n, err := strconv.ParseFloat(m.plain(text), 64)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, ErrRange
	case err != nil || math.IsNaN(n) || math.IsInf(n, 0) || strings.ContainsAny(text, "xX_"):
		return 0, ErrNotNumber
	case n < 0:
		return 0, ErrNegative
	}
	return n, nil
}

// plain respells a number as Go does. It returns "" for one that uses the other mark for its decimals.
func (m Mark) plain(text string) string {
	if !strings.Contains(text, "e") && grouped[m].MatchString(text) {
		text = strings.Map(func(r rune) rune {
			if r == rune(m) || '0' <= r && r <= '9' {
				return r
			}
			return -1
		}, text)
	}
	if m == Point {
		return text
	}
	if strings.Contains(text, ".") {
		return ""
	}
	return strings.Replace(text, ",", ".", 1)
}

// cutSuffix splits "12.5 ms" into "12.5" and "ms". The number is empty if text does not begin with one.
func cutSuffix(text string) (number, suffix string) {
	number = numeral.FindString(text)
	return number, strings.TrimSpace(text[len(number):])
}

// FindMark returns the decimal mark that more of the samples need, or 0 if they do not tell. In that case,
// it also returns any sample that the two marks would read differently, such as 1,234.
func FindMark(samples []string) (mark Mark, ambiguous string) {
	lead := 0
	for _, text := range samples {
		number, _ := cutSuffix(text)
		_, pointErr := Point.Number(number)
		_, commaErr := Comma.Number(number)
		switch {
		case !strings.ContainsAny(number, ".,"):
		case pointErr == nil && commaErr == nil:
			ambiguous = text
		case pointErr == nil:
			lead++
		case commaErr == nil:
			lead--
		}
	}
	switch {
	case lead > 0:
		return Point, ""
	case lead < 0:
		return Comma, ""
	}
	return 0, ambiguous
}

var (
	perUnit = regexp.MustCompile(`(?:/ ?|per[ _-]?)(s|m|h)(?:ec|econd|in|inute|r|our)?\b|(?:\b|_)(?:r|q|t|req|o)p(s|m)(?:\b|_)`)
	periods = map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour}

	// multiples are the abbreviations of Grafana's formatted exports.
	multiples = map[string]float64{"k": 1e3, "K": 1e3, "M": 1e6, "Mil": 1e6}
)

// Per returns the period of the rate that text names, such as "req/s", "rpm" or "jobs per hour", or 0.
func Per(text string) time.Duration {
	if found := perUnit.FindStringSubmatch(strings.ToLower(text)); found != nil {
		return periods[found[1]+found[2]]
	}
	return 0
}

// Amount reads a count or a rate, such as "94" or "1.2K req/s". Per is 0 unless the text names a period.
func (m Mark) Amount(text string) (n float64, per time.Duration, err error) {
	number, suffix := cutSuffix(text)
	if number == "" || suffix == "" {
		n, err = m.Number(text)
		return n, 0, err
	}
	if n, err = m.Number(number); err != nil {
		return 0, 0, err
	}
	word, rest, _ := strings.Cut(suffix, " ")
	if multiple, ok := multiples[word]; ok {
		n, suffix = n*multiple, rest
	}
	if per = Per(suffix); per == 0 && suffix != "" {
		return 0, 0, ErrNotNumber
	}
	return n, per, nil
}
