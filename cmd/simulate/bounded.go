package main

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"github.com/tidepool/tidepool/internal/source"
)

// maxCount is far past any real number of workers or tasks, and keeps sums clear of overflow.
const maxCount = 1 << 30

// bounded returns a flag value that refuses anything outside [least, most], so that
// the error names the flag. Its default is what target holds.
func bounded[T cmp.Ordered](target *T, parse func(string) (T, error), least, most T, want string) pflag.Value {
	v := parsed(target, func(text string) (T, error) {
		value, err := parse(text)
		if inRange := value >= least && value <= most; err != nil || !inRange {
			return value, fmt.Errorf("it must be %s", want)
		}
		return value, nil
	})
	if *target != *new(T) {
		v.text = fmt.Sprint(*target)
	}
	return unquoted{v}
}

// An unquoted value is not a string to pflag, which would put its default in quotes.
type unquoted struct{ pflag.Value }

func (unquoted) Type() string { return "value" }

func countValue(target *int, least, most int) pflag.Value {
	return bounded(target, strconv.Atoi, least, most, fmt.Sprintf("a whole number from %d to %d", least, most))
}

func timeValue(target *time.Duration, least time.Duration) pflag.Value {
	return bounded(target, time.ParseDuration, least, source.MaxSpan, fmt.Sprintf("a duration with a unit, from %v to 20 years", least))
}

func numberValue(target *float64, least, most float64) pflag.Value {
	return bounded(target, parseNumber, least, most, fmt.Sprintf("a number from %g to %g", least, most))
}

func parseNumber(text string) (float64, error) { return strconv.ParseFloat(text, 64) }
