package trace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidepool/tidepool/sim/trace/internal/cell"
	"github.com/tidepool/tidepool/sim/trace/internal/rows"
)

// latestTime leaves room to add any span or duration without overflow.
const latestTime = 250 * year

// A clock reads a column of times, as dates or as numbers.
type clock struct {
	field int
	// dayField holds the date, if field holds only the time of day.
	dayField int
	dates    *cell.Dates // nil for numbers
	mark     cell.Mark
	unit     time.Duration
	fine     bool // some number was not in whole seconds
}

// newClock works out how a field gives its times. Unit is the format's own, or 0.
func newClock(in input, field int, unit time.Duration, mark cell.Mark, opts *Options) (*clock, error) {
	c := &clock{field: field, dayField: none, mark: mark}
	name, samples := in.Fields[field], in.samples(field)
	if slices.ContainsFunc(samples[:min(len(samples), 10)], cell.IsClock) {
		if c.dayField = in.usual([]string{"date", "day"}); c.dayField == none || c.dayField == field {
			return nil, fmt.Errorf("%q holds times of day, such as %q, and no column is called date: name a column of full times with --time-column", name, samples[0])
		}
		samples = in.samples(c.dayField)
	}
	first := samples[:min(len(samples), 10)]
	i := slices.IndexFunc(first, cell.IsDate)
	if i < 0 && len(first) > 0 && !slices.ContainsFunc(first, func(text string) bool { return !strings.Contains(text, ":") }) {
		return nil, fmt.Errorf("%s %.40q %w: respell it, or name another column with --time-column", name, first[0], cell.ErrNotDate)
	}
	if i >= 0 {
		c.dates = &cell.Dates{Order: cmp.Or(cell.Order(opts.DateOrder), cell.FindOrder(samples)), Zone: opts.Timezone}
		probe := *c.dates
		if _, err := probe.Parse(samples[i]); errors.Is(err, cell.ErrOrder) {
			return nil, fmt.Errorf("%s %q %w: pass --date-order dmy or --date-order mdy", name, samples[i], err)
		}
		return c, nil
	}
	c.unit = cmp.Or(opts.TimeUnit, in.labels[field].unit, unit, epochUnit(samples, mark), cell.Unit(in.labels[field].key))
	return c, needUnit(name, samples, c.unit, mark, "--time-unit")
}

// read returns the row's time, since the Unix epoch or since whatever its offsets count from.
func (c *clock) read(row *rows.Row) (time.Duration, error) {
	text := row.Cell(c.field)
	if c.dates != nil {
		if c.dayField != none {
			text = row.Cell(c.dayField) + " " + text
		}
		t, err := c.dates.Parse(text)
		return time.Duration(t.UnixNano()), err
	}
	at, err := c.mark.Duration(text, c.unit)
	if at > latestTime {
		return 0, cell.ErrRange
	}
	c.fine = c.fine || at%time.Second != 0 || strings.HasSuffix(text, ".000")
	return at, err
}

// grain returns the step to which the times read so far were cut, or 0 if they are exact.
// Offsets are always exact: it is calendar clocks that log in whole seconds.
func (c *clock) grain(first time.Duration) time.Duration {
	switch {
	case c.dates != nil && !c.dates.Fine:
		return c.dates.Grain
	case c.dates == nil && !c.fine && c.unit == time.Second && isEpoch(first):
		return time.Second
	}
	return 0
}

// unitName describes the column's values, once they have been read.
func (c *clock) unitName() string {
	switch {
	case c.dates == nil:
		return unitName(c.unit)
	case c.dates.Unzoned:
		return "date, taken as " + c.dates.Zone.String()
	}
	return "date"
}

func unitName(unit time.Duration) string {
	if unit == 0 {
		return "as written"
	}
	return cell.UnitName(unit)
}

// Numbers between these are taken for times since the Unix epoch: 1990 to 2100.
// The range is narrow enough that a number falls in it in at most one unit.
const (
	earliestEpoch = 631152000 * time.Second
	latestEpoch   = 4102444800 * time.Second
)

var errUnknownUnit = errors.New("cannot tell the unit")

// needUnit returns an error if the unit is not known, and some sample is a bare number.
func needUnit(name string, samples []string, unit time.Duration, mark cell.Mark, flag string) error {
	if unit != 0 {
		return nil
	}
	for _, text := range samples {
		if _, err := mark.Duration(text, 0); errors.Is(err, cell.ErrNoUnit) {
			return fmt.Errorf("%w of %q, which holds %.40q: pass %s with s, ms, us or ns", errUnknownUnit, name, text, flag)
		}
	}
	return nil
}

// epochUnit returns the unit in which nearly all the samples are epoch times, or 0.
func epochUnit(samples []string, mark cell.Mark) time.Duration {
	for _, unit := range []time.Duration{time.Second, time.Millisecond, time.Microsecond, time.Nanosecond} {
		fit, misfit := 0, 0
		for _, text := range samples {
			if at, err := mark.Duration(text, unit); err == nil && isEpoch(at) {
				fit++
			} else if err == nil || errors.Is(err, cell.ErrRange) {
				misfit++
			}
		}
		if fit > 9*misfit {
			return unit
		}
	}
	return 0
}

func isEpoch(at time.Duration) bool { return earliestEpoch <= at && at < latestEpoch }

// looksLikeSeconds reports whether offsets have decimals, begin near zero and usually lie close together.
// Finer units are mostly written whole, and with decimals they put ordinary traffic tens or thousands apart.
// A spreadsheet's dates, which count days, begin in the tens of thousands.
func looksLikeSeconds(samples []string, mark cell.Mark) bool {
	const latestFirst, widestGap = time.Hour, 10 * time.Second
	var times []time.Duration
	for _, text := range samples {
		if at, err := mark.Duration(text, time.Second); err == nil {
			times = append(times, at)
		}
	}
	if slices.Sort(times); len(times) == 0 || times[0] > latestFirst {
		return false
	}
	gaps := sortedGaps(slices.Compact(times))
	return (len(gaps) == 0 || gaps[(len(gaps)-1)/2] <= widestGap) &&
		slices.ContainsFunc(samples, func(text string) bool { return strings.ContainsRune(text, rune(mark)) })
}

// apacheUnit returns microseconds if the samples can hardly be anything else, or 0. Apache writes %D, %T and
// %{ms}T alike, but no request takes under 50 microseconds, and few services take a second over most.
func apacheUnit(samples []string) time.Duration {
	var values []float64
	for _, text := range samples {
		if n, err := cell.Point.Number(text); err == nil {
			values = append(values, n)
		}
	}
	slices.Sort(values)
	if len(values) == 0 || values[0] < 50 || values[len(values)/2] < 1000 {
		return 0
	}
	return time.Microsecond
}
