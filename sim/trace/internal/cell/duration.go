package cell

import (
	"cmp"
	"math"
	"regexp"
	"strings"
	"time"
)

// units gives the spellings of each unit, the usual one first.
var units = map[time.Duration][]string{
	time.Nanosecond:  {"ns", "nsec", "nano", "nanos", "nanosecond", "nanoseconds"},
	time.Microsecond: {"us", "µs", "μs", "usec", "usecs", "micro", "micros", "microsecond", "microseconds"},
	time.Millisecond: {"ms", "msec", "msecs", "milli", "millis", "millisecond", "milliseconds"},
	time.Second:      {"s", "sec", "secs", "second", "seconds"},
	time.Minute:      {"min", "mins", "minute", "minutes"},
	time.Hour:        {"h", "hr", "hour", "hours"},
	24 * time.Hour:   {"d", "day", "days"},
}

var unitByWord = func() map[string]time.Duration {
	byWord := map[string]time.Duration{}
	for unit, words := range units {
		for _, word := range words {
			byWord[word] = unit
		}
	}
	return byWord
}()

// Unit returns the unit of time that a word such as "ms" names, or 0.
func Unit(word string) time.Duration { return unitByWord[strings.ToLower(word)] }

// UnitName is the inverse of [Unit].
func UnitName(unit time.Duration) string {
	if words, ok := units[unit]; ok {
		return words[0]
	} else if unit == 0 {
		return "as written"
	}
	return unit.String()
}

var (
	stopwatch = regexp.MustCompile(`^(\d+):([0-5]\d):([0-5]\d(?:[.,]\d+)?)$`)
	// lap needs its decimals, since 01:30 may be hours and minutes.
	lap = regexp.MustCompile(`^(\d+):([0-5]\d[.,]\d+)$`)
)

// IsClock reports whether text is hours, minutes and seconds with no date.
func IsClock(text string) bool { return stopwatch.MatchString(text) }

// Duration reads "12ms", "1.5 s", "1m30s", "1:30.5", "0:01:30", "2-00:01:30" or a bare number of units. Unit is 0 if it is not known.
func (m Mark) Duration(text string, unit time.Duration) (time.Duration, error) {
	d, rest := m.decimal(text, unit)
	if rest == "" && text != "" && unit != 0 {
		return d, nil
	}
	if Missing(text) {
		return 0, ErrMissing
	}
	if strings.HasPrefix(rest, "e") { // NumPy writes every number with an exponent, so spare those the pattern
		if d, err := m.inUnits(text, unit); err == nil {
			return d, nil
		}
	}
	if m == Point { // the common case of "12ms" needs no pattern
		if d, err := time.ParseDuration(text); err == nil && d >= 0 {
			return d, nil
		}
	}
	if days, clock, _ := strings.Cut(text, "-"); IsClock(clock) && len(days) <= 4 {
		whole, err := m.inUnits(days, 24*time.Hour)
		part, clockErr := m.Duration(clock, 0)
		return whole + min(part, 24*time.Hour), cmp.Or(err, clockErr)
	}
	number, suffix := cutSuffix(text)
	if suffix == "" {
		return m.inUnits(number, unit)
	}
	if unit := Unit(suffix); unit != 0 && number != "" {
		return m.inUnits(number, unit)
	}
	text = lap.ReplaceAllString(stopwatch.ReplaceAllString(text, "${1}h${2}m${3}s"), "${1}m${2}s")
	d, err := time.ParseDuration(strings.NewReplacer(",", ".", " ", "").Replace(text))
	switch {
	case err != nil:
		return 0, ErrNotNumber
	case d < 0:
		return 0, ErrNegative
	}
	return d, nil
}

func (m Mark) inUnits(number string, unit time.Duration) (time.Duration, error) {
	n, err := m.Number(number)
	switch {
	case err != nil || n == 0:
		return 0, err
	case unit == 0:
		return 0, ErrNoUnit
	case n*float64(unit) >= math.MaxInt64:
		return 0, ErrRange
	}
	if d, rest := Point.decimal(m.plain(number), unit); rest == "" {
		return d, nil
	}
	return time.Duration(math.Round(n * float64(unit))), nil
}

var powersOfTen = [...]uint64{1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// decimal reads plain digits, with or without decimals, and returns what it could not read. It keeps the whole
// part in integers, since a float64 cannot hold an epoch time to the nanosecond.
func (m Mark) decimal(text string, unit time.Duration) (d time.Duration, rest string) {
	whole, n := digits(text)
	if n == 0 || n > maxDigits || float64(whole+1)*float64(unit) >= math.MaxInt64 {
		return 0, text
	}
	d, rest = time.Duration(whole)*unit, text[n:]
	if rest == "" || rest[0] != byte(m) {
		return d, rest
	}
	rest = rest[1:]
	fraction, places := digits(rest[:min(len(rest), len(powersOfTen)-1)])
	_, beyond := digits(rest[places:])
	return d + time.Duration(float64(fraction)*float64(unit)/float64(powersOfTen[places])+0.5), rest[places+beyond:]
}

// maxDigits is the most that cannot overflow a uint64.
const maxDigits = 19

func digits(text string) (value uint64, n int) {
	for ; n < len(text) && text[n]-'0' <= 9; n++ {
		value = value*10 + uint64(text[n]-'0')
	}
	return value, n
}
