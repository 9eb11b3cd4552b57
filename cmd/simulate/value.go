package main

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"github.com/tidepool/tidepool/internal/source"
)

// A parsedValue is a flag that a function parses. It keeps the text, to give it back as typed.
type parsedValue[T any] struct {
	target *T
	parse  func(string) (T, error)
	text   string
}

// parsed returns a flag value that stores what parse makes of its text in target.
func parsed[T any](target *T, parse func(string) (T, error)) *parsedValue[T] {
	return &parsedValue[T]{target: target, parse: parse}
}

func (v *parsedValue[T]) Set(text string) (err error) {
	v.text = text
	*v.target, err = v.parse(text)
	return err
}

func (v *parsedValue[T]) String() string { return v.text }

// Type is not "string", whose default pflag would put in quotes.
func (v *parsedValue[T]) Type() string { return "value" }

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
	return v
}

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
