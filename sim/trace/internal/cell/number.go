// Package cell reads single values as people and programs spell them: numbers, durations, amounts and dates.
// Its errors are predicates, written to follow the field's name and the value.
package cell

import (
	"cmp"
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
	separator = map[Mark]*regexp.Regexp{Point: regexp.MustCompile(`[^\d.]`), Comma: regexp.MustCompile(`[^\d,]`)}
	numeral   = regexp.MustCompile(`^[-+]?[\d.,]([\d.,'’\p{Zs}]*[\d.,])?([eE][-+]?\d+)?`)
)

// Number reads a finite number that is not negative.
func (m Mark) Number(text string) (float64, error) {
	n, err := strconv.ParseFloat(m.plain(text), 64)
	switch {
	case Missing(text):
		return 0, ErrMissing
	case errors.Is(err, strconv.ErrRange):
		return 0, ErrRange
	case err != nil || math.IsNaN(n) || math.IsInf(n, 0) || strings.ContainsRune(text, '_') || strings.ContainsRune(text, 'x'):
		return 0, ErrNotNumber
	case n < 0:
		return 0, ErrNegative
	}
	return n, nil
}

// plain respells a number as Go does. It returns "" for one that uses the other mark for its decimals.
func (m Mark) plain(text string) string {
	if m == Point && !strings.ContainsFunc(text, func(r rune) bool { return r < '-' || r > 'z' }) { // it has no groups
		return text
	}
	if grouped[m].MatchString(text) {
		text = separator[m].ReplaceAllString(text, "")
	}
	if m == Point {
		return text
	} else if strings.Contains(text, ".") {
		return ""
	}
	return strings.Replace(text, ",", ".", 1)
}

// cutSuffix splits "12.5 ms" into "12.5" and "ms". The number is empty if text does not begin with one.
func cutSuffix(text string) (number, suffix string) {
	number = numeral.FindString(text)
	return number, strings.TrimSpace(text[len(number):])
}

// FindMark returns the decimal mark that more of the samples need, or 0 if they do not tell.
func FindMark(samples []string) Mark {
	lead := 0
	for _, text := range samples {
		number, _ := cutSuffix(text)
		for mark, vote := range map[Mark]int{Point: 1, Comma: -1} {
			if _, err := mark.Number(number); err == nil {
				lead += vote
			}
		}
	}
	return map[int]Mark{1: Point, -1: Comma}[cmp.Compare(lead, 0)]
}

// IsAmbiguous reports whether the two marks would read text as different numbers, as they do 1,234.
func IsAmbiguous(text string) bool {
	number, _ := cutSuffix(text)
	return strings.ContainsAny(number, ".,") && !strings.Contains(text, ":") && FindMark([]string{text}) == 0
}

var (
	perUnit  = regexp.MustCompile(`(?:/ ?|per[ _-]?)(s|m|h)(?:ec|econd|in|inute|r|our)?\b|(?:\b|_)(?:r|q|t|req|o)p(s|m)(?:\b|_)`)
	increase = regexp.MustCompile(`\bincrease\(.*\[(\w+)\]`)
	periods  = map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour}

	// multiples are the abbreviations of Grafana's formatted exports.
	multiples = map[string]float64{"k": 1e3, "K": 1e3, "M": 1e6, "Mil": 1e6}
)

// Per returns the period of the rate that text names, such as "req/s", "rpm", "jobs per hour" or "increase(x[5m])", or 0.
func Per(text string) time.Duration {
	if found := increase.FindStringSubmatch(text); found != nil {
		window, _ := time.ParseDuration(found[1]) // 0 for days, which it does not know
		return window
	}
	if found := perUnit.FindStringSubmatch(strings.ToLower(text)); found != nil {
		return periods[found[1]+found[2]]
	}
	return 0
}

// Amount reads a count or a rate, such as "94" or "1.2K req/s". Per is 0 unless the text names a period.
func (m Mark) Amount(text string) (n float64, per time.Duration, err error) {
	number, suffix := cutSuffix(text)
	n, err = m.Number(cmp.Or(number, text))
	if word, rest, _ := strings.Cut(suffix, " "); multiples[word] != 0 {
		n, suffix = n*multiples[word], rest
	}
	if per = Per(suffix); per == 0 && suffix != "" {
		return 0, 0, cmp.Or(err, ErrNotNumber)
	}
	return n, per, err
}
