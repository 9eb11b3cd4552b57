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

// newClock works out how a field gives its times.
func (p *plan) newClock(field int) (*clock, error) {
	in, mark, opts := p.in, p.mark, p.opts
	c := &clock{field: field, dayField: none, mark: mark}
	name, samples := in.Fields[field], in.samples(field)
	otherField := in.ifAnother(field, in.holdsDates, ", or name another column with --time-column")
	if slices.ContainsFunc(samples[:min(len(samples), 10)], cell.IsClock) {
		if c.dayField = in.usual([]string{"date", "day"}); c.dayField == none || c.dayField == field {
			return nil, fmt.Errorf("%q holds times of day, such as %q, and no column is called date: add one%s", name, samples[0], otherField)
		}
		samples = in.samples(c.dayField)
	}
	first := samples[:min(len(samples), 10)]
	i := slices.IndexFunc(first, cell.IsDate)
	if i < 0 && len(first) > 0 && !slices.ContainsFunc(first, func(text string) bool { return !strings.Contains(text, ":") }) {
		return nil, fmt.Errorf("%s %.40q %w: respell it%s", name, first[0], cell.ErrNotDate, otherField)
	}
	if i >= 0 {
		c.dates = &cell.Dates{Order: cmp.Or(cell.Order(opts.DateOrder), cell.FindOrder(samples)), Zone: opts.Timezone}
		probe := *c.dates
		if _, err := probe.Parse(samples[i]); errors.Is(err, cell.ErrOrder) {
			return nil, fmt.Errorf("%s %q %w: pass --date-order dmy or --date-order mdy", name, samples[i], err)
		}
		return c, nil
	}
	c.unit = cmp.Or(opts.TimeUnit, in.labels[field].unit, p.format.timeUnit, epochUnit(samples, mark), cell.Unit(in.labels[field].key))
	if p.time == nil && needUnit(name, samples, c.unit, mark, "") != nil && looksLikeSeconds(samples, mark) {
		p.note("%q names no unit, and was taken for seconds; if it is not, pass --time-unit", name)
		c.unit, p.format.timeUnit = time.Second, time.Second // for any end time too
	}
	return c, needUnit(name, samples, c.unit, mark, "--time-unit")
}

// read returns the row's time, since the Unix epoch or since whatever its offsets count from.
func (c *clock) read(row *rows.Row) (at time.Duration, bad *badCell) {
	var err error
	if text := row.Cell(c.field); c.dates != nil {
		if c.dayField != none {
			text = row.Cell(c.dayField) + " " + text
		}
		var t time.Time
		t, err = c.dates.Parse(text)
		at = time.Duration(t.UnixNano())
	} else if at, err = c.mark.Duration(text, c.unit); at > latestTime {
		err = cell.ErrRange
	} else {
		c.fine = c.fine || at%time.Second != 0 || strings.HasSuffix(text, ".000")
	}
	if err != nil {
		return 0, &badCell{c.field, err}
	}
	return at, nil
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
		return cell.UnitName(c.unit)
	case c.dates.Unzoned:
		return "date, taken as " + c.dates.Zone.String()
	}
	return "date"
}

// Numbers between these are taken for times since the Unix epoch: 1990 to 2100.
// The range is narrow enough that a number falls in it in at most one unit.
const (
	earliestEpoch = 631152000 * time.Second
	latestEpoch   = 4102444800 * time.Second
)

// needUnit returns an error if the unit is not known, and some sample is a bare number.
func needUnit(name string, samples []string, unit time.Duration, mark cell.Mark, flag string) error {
	for _, text := range samples {
		if _, err := mark.Duration(text, unit); errors.Is(err, cell.ErrNoUnit) {
			return fmt.Errorf("cannot tell the unit of %q, which holds %.40q: pass %s with s, ms, us or ns", name, text, flag)
		}
	}
	return nil
}

// epochUnit returns the unit in which nearly all the samples are epoch times, or 0.
func epochUnit(samples []string, mark cell.Mark) time.Duration {
	numbers := len(inUnit(samples, mark, time.Nanosecond))
	for _, unit := range []time.Duration{time.Second, time.Millisecond, time.Microsecond, time.Nanosecond} {
		if fit := slices.DeleteFunc(inUnit(samples, mark, unit), func(at time.Duration) bool { return !isEpoch(at) }); 10*len(fit) > 9*numbers {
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
	times := distinct(inUnit(samples, mark, time.Second))
	gaps := sortedGaps(times)
	return len(times) > 0 && times[0] <= latestFirst && (len(gaps) == 0 || gaps[(len(gaps)-1)/2] <= widestGap) &&
		strings.ContainsRune(strings.Join(samples, ""), rune(mark))
}

// inUnit returns the samples that can be read in a unit, in rising order.
func inUnit(samples []string, mark cell.Mark, unit time.Duration) (values []time.Duration) {
	for _, text := range samples {
		if d, err := mark.Duration(text, unit); err == nil {
			values = append(values, d)
		}
	}
	slices.Sort(values)
	return values
}
