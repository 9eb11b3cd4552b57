package baseline

import (
	"cmp"
	"flag"
	"fmt"
	"strconv"
	"time"
)

const (
	// minTick is the shortest period of a policy, as it is for Tidepool's own.
	minTick = time.Millisecond
	// maxTime and maxCount are far past any real setting, and keep sums clear of overflow.
	maxTime  = 20 * 365 * 24 * time.Hour
	maxCount = 1 << 30
)

// A knob is one setting of a rival. It is a [flag.Value].
type knob struct {
	name, usage string // rivals share a name where the meaning is the same
	isSwitch    bool   // it is true or false

	format func() string
	parse  func(string) error
	check  func() error
}

func (k knob) String() string        { return k.format() }
func (k knob) IsBoolFlag() bool      { return k.isSwitch }
func (k knob) Set(text string) error { return cmp.Or(k.parse(text), k.check()) }

// Knobs returns r's settings as flags, which read and change r itself. Their errors
// begin with the knob's name. A rival from outside this package has none.
func Knobs(r Rival) []*flag.Flag {
	var flags []*flag.Flag
	for _, k := range knobsOf(r) {
		flags = append(flags, &flag.Flag{Name: k.name, Usage: k.usage, Value: k, DefValue: k.String()})
	}
	return flags
}

func knobsOf(r Rival) []knob {
	if t, ok := r.(tunable); ok {
		return t.knobs()
	}
	return nil
}

// newKnob returns a knob that accepts whatever parse does.
func newKnob[T any](name, usage string, field *T, parse func(string) (T, error), form string) knob {
	return knob{
		name:   name,
		usage:  usage,
		format: func() string { return fmt.Sprint(*field) },
		check:  func() error { return nil },
		parse: func(text string) error {
			value, err := parse(text)
			if err != nil {
				return fmt.Errorf("%s is %q; it must be %s", name, text, form)
			}
			*field = value
			return nil
		},
	}
}

// within makes k refuse a field outside [least, most].
func within[T cmp.Ordered](k knob, field *T, least, most T) knob {
	k.check = func() error {
		if *field >= least && *field <= most {
			return nil
		}
		return fmt.Errorf("%s is %v; it must be from %v to %v", k.name, *field, least, most)
	}
	return k
}

func countKnob(name, usage string, field *int, least int) knob {
	return within(newKnob(name, usage, field, strconv.Atoi, "a whole number"), field, least, maxCount)
}

func timeKnob(name, usage string, field *time.Duration, least time.Duration) knob {
	return within(newKnob(name, usage, field, time.ParseDuration, "a duration, such as 30s"), field, least, maxTime)
}

func numberKnob(name, usage string, field *float64, least, most float64) knob {
	parse := func(text string) (float64, error) { return strconv.ParseFloat(text, 64) }
	return within(newKnob(name, usage, field, parse, "a number"), field, least, most)
}

func switchKnob(name, usage string, field *bool) knob {
	k := newKnob(name, usage, field, strconv.ParseBool, "true or false")
	k.isSwitch = true
	return k
}

// The knobs that several rivals have.

func keepAliveKnob(field *time.Duration) knob {
	return timeKnob("keep-alive", "`time` that a worker may be idle before it exits", field, 0)
}

func coreKnob(field *int) knob {
	return countKnob("core", "`number` of workers that stay when idle", field, 0)
}

func tickKnob(field *time.Duration) knob {
	return timeKnob("tick", "`time` between decisions", field, minTick)
}

func holdKnob(field *time.Duration) knob {
	return timeKnob("hold", "`time` for which a size is kept before scaling down", field, 0)
}

func utilizationKnob(field *float64) knob {
	return numberKnob("utilization", "`tasks` to aim for on each worker", field, 0.001, 1000)
}
