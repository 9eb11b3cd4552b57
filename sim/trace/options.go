package trace

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/tidepool/tidepool/internal/source"
	"github.com/tidepool/tidepool/sim/trace/internal/cell"
)

// Options says how to read a trace. The zero value reads any input that explains itself, and each field
// overrides what would be worked out. Errors name the fields as flags: TimeUnit is --time-unit.
type Options struct {
	// Pattern describes the lines of a text log. Its named groups are the fields, such as "time" and "duration".
	Pattern *regexp.Regexp
	// TimeColumn, EndColumn and DurationColumn name fields. In a table
	// with no header they are numbers, from 1. In JSON they are paths, such as "data.time".
	// A DurationColumn of "a|b" reads b where a is missing.
	TimeColumn, EndColumn, DurationColumn string
	// TimeUnit and DurationUnit are the units of bare numbers.
	TimeUnit, DurationUnit time.Duration
	// Marks says whether the time column is a task's "start" or its "end".
	Marks string
	// Timezone is that of dates that name none. Nil means UTC.
	Timezone *time.Location
	// DateOrder is "dmy" or "mdy", for dates such as 01/02/2026.
	DateOrder string
	// Decimal is "point" or "comma", for numbers such as 1,234.
	Decimal string

	// CountColumns and RateColumns name fields that hold tasks per interval and per second. They are summed.
	CountColumns, RateColumns []string
	// Cumulative is "yes" or "no", for whether they hold running totals.
	Cumulative string
	// Step is the length of those intervals.
	Step time.Duration
	// PerRequest says that each row is one task, even if the rows look like intervals or like parts of tasks.
	PerRequest bool
	// Service gives durations to input that has none.
	Service Service

	// Match keeps only the rows that match, and Exclude drops those that do.
	Match, Exclude *regexp.Regexp
	// From and To keep the arrivals in [From, To). Each is a date, or a time since the first arrival such as "90m".
	From, To string
	// Scale multiplies the traffic, as [Scale] does. Zero means 1.
	Scale float64
	// SkipBadRows counts and leaves out a table's bad rows, instead of stopping at the first.
	SkipBadRows bool
	// Seed seeds whatever has to be synthesised.
	Seed uint64
}

// The roles of a time column.
const (
	start = "start"
	end   = "end"
)

var decimalMarks = map[string]cell.Mark{"point": cell.Point, "comma": cell.Comma}

// validate reports a field that no input could make sense of.
func (o *Options) validate() error {
	for _, choice := range []struct{ flag, value, a, b string }{
		{"--marks", o.Marks, start, end},
		{"--date-order", o.DateOrder, cell.DayFirst, cell.MonthFirst},
		{"--decimal", o.Decimal, "point", "comma"},
		{"--cumulative", o.Cumulative, "yes", "no"},
	} {
		if choice.value != "" && choice.value != choice.a && choice.value != choice.b {
			return fmt.Errorf("%s is %q, and must be %s or %s", choice.flag, choice.value, choice.a, choice.b)
		}
	}
	switch {
	case o.Pattern != nil && strings.Join(o.Pattern.SubexpNames(), "") == "":
		return errors.New(`--pattern has no named group: write the time as (?P<time>...), and the duration as (?P<duration>...)`)
	case !(o.Scale >= 0) || math.IsInf(o.Scale, 0):
		return fmt.Errorf("--scale is %g, and must be above zero", o.Scale)
	case o.Step < 0 || o.Step > year:
		return fmt.Errorf("--step is %v, and must be above zero and at most a year", o.Step)
	case o.TimeUnit < 0 || o.DurationUnit < 0:
		return fmt.Errorf("--time-unit is %v and --duration-unit is %v, and neither may be negative", o.TimeUnit, o.DurationUnit)
	case o.hasVolumes() && (o.PerRequest || o.DurationColumn != "" || o.EndColumn != ""):
		return errors.New("--count-column and --rate-column describe intervals, so they cannot go with --per-request, --duration-column or --end-column")
	case o.EndColumn != "" && (o.DurationColumn != "" || o.Marks == end):
		return fmt.Errorf("--end-column %s gives the durations, from a time column that marks the start: drop --duration-column and --marks", o.EndColumn)
	}
	if _, err := o.Service.sampler(nil); err != nil && o.hasService() {
		return fmt.Errorf("--service: %w", err)
	}
	from, to, err := o.window(0, true)
	if err == nil && from >= to && isEpoch(from) == isEpoch(to) {
		return fmt.Errorf("--to %s leaves nothing, since it is not after --from or the first arrival", o.To)
	}
	return err
}

func (o *Options) hasVolumes() bool { return len(o.CountColumns)+len(o.RateColumns) > 0 }

func (o *Options) hasService() bool { return o.Service != Service{} }

// keeps chooses a row by its text.
func (o *Options) keeps(text string) bool {
	return (o.Match == nil || o.Match.MatchString(text)) && (o.Exclude == nil || !o.Exclude.MatchString(text))
}

// window returns From and To in the input's own time, given its first arrival and whether it has dates.
func (o *Options) window(first time.Duration, dated bool) (from, to time.Duration, err error) {
	bounds, flags := []time.Duration{first, math.MaxInt64}, []string{"--from", "--to"}
	for i, text := range []string{o.From, o.To} {
		offset, notOffset := cell.Point.Duration(text, 0)
		date, notDate := (&cell.Dates{Order: o.DateOrder, Zone: o.Timezone}).Parse(text)
		switch {
		case text == "":
		case notOffset == nil && !cell.IsClock(text):
			bounds[i] = first + min(offset, source.MaxSpan+1)
		case notDate != nil:
			return 0, 0, fmt.Errorf("%s is %q, and must be a time since the first arrival, such as 90m, or a date, such as 2026-01-31T09:00:00Z", flags[i], text)
		case !dated:
			return 0, 0, errors.New("the input's times are offsets, so --from and --to must be too, such as 90m")
		default:
			bounds[i] = time.Duration(date.UnixNano())
		}
	}
	return bounds[0], bounds[1], nil
}
