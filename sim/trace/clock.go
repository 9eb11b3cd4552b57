package trace

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidepool/tidepool/sim/trace/internal/cell"
	"github.com/tidepool/tidepool/sim/trace/internal/rows"
)

const (
	// Numbers between these are taken for times since the Unix epoch: 1990 to 2100.
	// The range is narrow enough that a number falls in it in at most one unit.
	earliestEpoch, latestEpoch = 631152000 * time.Second, 4102444800 * time.Second
	// latestTime leaves room to add any span or duration without overflow.
	latestTime = 250 * year
)

// A clock reads a field of times, as dates or as numbers.
type clock struct {
	*field
	day      *field // holds the date, if field holds only the time of day
	isDate   bool
	unzoned  bool // the dates name no zone
	dates    cell.Dates
	mark     cell.Mark
	unit     time.Duration
	spelling string // the unit, for the user
	// grain is the step to which the times were cut, or 0 if they are exact.
	grain time.Duration
}

// newClock works out how a field gives its times.
func (p *plan) newClock(f *field) (*clock, error) {
	c, samples := &clock{field: f, day: none, mark: p.mark}, f.samples
	first := samples[:min(len(samples), 10)]
	otherField := p.in.ifAnother((*field).holdsDates, ", or name another column with --time-column", f)
	if slices.ContainsFunc(first, cell.IsClock) {
		if c.day = p.in.usual([]string{strings.Replace(f.stem, "time", "date", 1), "date", "day"}, f); len(c.day.samples) == 0 {
			return nil, fmt.Errorf("%q holds times of day, such as %q, and no column called date holds their dates: add one%s", f.name, first[0], otherField)
		}
		samples = nil
		for i := range p.in.Sample {
			samples = append(samples, c.text(&p.in.Sample[i]))
		}
	}
	if i := slices.IndexFunc(samples[:len(first)], cell.IsDate); i >= 0 {
		return c, c.learnDates(slices.DeleteFunc(slices.Clone(samples), func(text string) bool { return !cell.IsDate(text) }), p.opts)
	} else if len(first) > 0 && !slices.ContainsFunc(first, func(text string) bool { return !strings.Contains(text, ":") }) {
		return nil, fmt.Errorf("%s %.40q %w: respell it%s", f.name, samples[0], cell.ErrNotDate, otherField)
	}
	if len(samples) > 1 && len(distinct(samples)) <= len(samples)/2 && rounded.MatchString(samples[0]) {
		return nil, fmt.Errorf("%q holds times such as %q, which a spreadsheet has rounded: use the original file", f.name, samples[0])
	}
	c.unit = cmp.Or(p.opts.TimeUnit, f.unit, p.format.timeUnit, epochUnit(samples, p.mark), cell.Unit(f.key))
	if p.time == nil && needUnit(f, c.unit, p.mark, "") != nil && looksLikeSeconds(samples, p.mark) {
		p.note("%q names no unit, and was taken for seconds; if it is not, pass --time-unit", f.name)
		c.unit, p.format.timeUnit = time.Second, time.Second // for any end time too
	}
	c.spelling = cell.UnitName(c.unit)
	// Offsets are always exact: it is calendar clocks that log in whole seconds.
	if epochUnit(samples, p.mark) == time.Second && !slices.ContainsFunc(samples, decimals.MatchString) {
		c.grain = time.Second
	}
	return c, needUnit(f, c.unit, p.mark, "--time-unit with d for a spreadsheet's dates, or else")
}

var (
	// decimals matches those that show a clock finer than seconds. A lone zero is only how a float was printed.
	decimals = regexp.MustCompile(`[.,](\d*[1-9]|000$)`)
	rounded  = regexp.MustCompile(`^\d[.,]\d{1,5}E\+(09|1\d)$`)
)

func (c *clock) learnDates(samples []string, opts *Options) error {
	c.isDate, c.grain = true, day
	c.dates = cell.Dates{Order: cmp.Or(opts.DateOrder, cell.FindOrder(samples)), Zone: opts.Timezone}
	for _, text := range samples {
		grain, zoned := cell.Describe(text)
		c.grain, c.unzoned = min(c.grain, grain), c.unzoned || !zoned
	}
	if c.spelling = "date"; c.unzoned {
		c.spelling += ", taken as " + opts.Timezone.String()
	}
	if _, err := new(c.dates).Parse(samples[0]); errors.Is(err, cell.ErrOrder) {
		return fmt.Errorf("%s %q %w: pass --date-order dmy or --date-order mdy", c.name, samples[0], err)
	}
	return nil
}

func (c *clock) text(row *rows.Row) string {
	if c.day != none {
		return c.day.of(row) + " " + c.of(row)
	}
	return c.of(row)
}

// read returns the row's time, since the Unix epoch or since whatever its offsets count from.
func (c *clock) read(row *rows.Row) (time.Duration, *badCell) {
	if c.isDate {
		date, err := c.dates.Parse(c.text(row))
		return time.Duration(date.UnixNano()), blame(c.field, err)
	}
	at, err := c.mark.Duration(c.of(row), c.unit)
	if at > latestTime {
		err = cell.ErrRange
	}
	return at, blame(c.field, err)
}

// needUnit returns an error if the unit is not known, and some sample is a bare number.
func needUnit(f *field, unit time.Duration, mark cell.Mark, flag string) error {
	for _, text := range f.samples {
		if _, err := mark.Duration(text, unit); errors.Is(err, cell.ErrNoUnit) {
			return fmt.Errorf("cannot tell the unit of %q, which holds %.40q: pass %s with s, ms, us or ns", f.name, text, flag)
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

// sortedGaps returns the distances between sorted times, the shortest first.
func sortedGaps[T time.Duration | float64](times []T) []T {
	gaps := make([]T, max(len(times)-1, 0))
	for i := range gaps {
		gaps[i] = times[i+1] - times[i]
	}
	slices.Sort(gaps)
	return gaps
}

// distinct returns values in order, and each once.
func distinct[T cmp.Ordered](values []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}
