package cell

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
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

// Unit returns the unit of time that a word such as "ms" names, or 0.
func Unit(word string) time.Duration {
	for unit, words := range units {
		if slices.Contains(words, strings.ToLower(word)) {
			return unit
		}
	}
	return 0
}

// UnitName is the inverse of [Unit].
func UnitName(unit time.Duration) string {
	if words, ok := units[unit]; ok {
		return words[0]
	} else if unit == 0 {
		return "as written"
	}
	return unit.String()
}

// stopwatch matches [[days-]hours:]minutes:seconds.
var stopwatch = regexp.MustCompile(`^(?:(?:(\d{1,4})-)?(\d+):)?(\d+):([0-5]\d([.,]\d+)?)$`)

// IsClock reports whether text is hours, minutes and seconds with no date.
func IsClock(text string) bool { return strings.Count(text, ":") == 2 && stopwatch.MatchString(text) }

// Duration reads "12ms", "1.5 s", "1m30s", "PT1M30S", "1:30.5", "0:01:30", "2-00:01:30" or a bare number of units. Unit is 0 if it is not known.
func (m Mark) Duration(text string, unit time.Duration) (time.Duration, error) {
	if strings.Contains(text, ":") {
		parts := stopwatch.FindStringSubmatch(text)
		if parts == nil || parts[2]+parts[5] == "" { // 01:30 may be hours and minutes
			return 0, ErrNotNumber
		}
		days, _ := strconv.Atoi(parts[1])
		return Point.Duration(fmt.Sprintf("%dh0%sh%sm%ss", 24*days, parts[2], parts[3], strings.ReplaceAll(parts[4], ",", ".")), 0)
	}
	if Missing(text) || text[len(text)-1] <= '9' {
		return m.inUnits(text, unit)
	}
	if iso, found := strings.CutPrefix(text, "PT"); found {
		text = strings.ToLower(iso)
	}
	if d, err := time.ParseDuration(strings.ReplaceAll(text, " ", "")); err == nil && d >= 0 && m == Point {
		return d, nil
	}
	number, suffix := cutSuffix(text)
	if unit := Unit(suffix); unit != 0 && number != "" {
		return m.inUnits(number, unit)
	} else if m == Comma { // several units, of which only the last has decimals
		return Point.Duration(strings.ReplaceAll(text, ",", "."), 0)
	}
	return 0, ErrNotNumber
}

func (m Mark) inUnits(number string, unit time.Duration) (time.Duration, error) {
	// Plain digits are read as integers, since a float64 cannot hold an epoch time to the nanosecond.
	whole, decimals, _ := strings.Cut(m.plain(number), ".")
	count, err := strconv.ParseUint(whole, 10, 63)
	fraction, fractionErr := strconv.ParseUint(cmp.Or(decimals, "0"), 10, 63)
	if err == nil && fractionErr == nil && unit != 0 && count < uint64(math.MaxInt64/unit) {
		return time.Duration(count)*unit + time.Duration(float64(fraction)*float64(unit)/math.Pow10(len(decimals))+0.5), nil
	}
	switch n, err := m.Number(number); {
	case err != nil || n == 0:
		return 0, err
	case unit == 0:
		return 0, ErrNoUnit
	case n*float64(unit) >= math.MaxInt64:
		return 0, ErrRange
	default:
		return time.Duration(math.Round(n * float64(unit))), nil
	}
}
