package trace

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidepool/tidepool/sim/trace/internal/cell"
	"github.com/tidepool/tidepool/sim/trace/internal/rows"
)

// A volume is a field that says how many tasks came in an interval.
type volume struct {
	field int
	per   time.Duration // the period of a rate, or 0 for a count
}

var (
	countName = regexp.MustCompile(`^((num|n|total)?(requests|reqs|hits|calls|jobs|tasks|events|arrivals|messages|queries|invocations)(count|sum)?|(request|req|hit|call|job|task|event)?count|n)$|^(sum)?increase.`)
	rateName  = regexp.MustCompile(`^((request|requests|req|arrival)?rate|throughput)$|^(sum)?i?rate.*\d[smh]`)
	// detailName matches the numbers that describe one request.
	detailName = regexp.MustCompile(`(status|code|id|bytes|size|length|port|tokens)$`)
)

// chooseVolumes decides whether the rows are intervals, and if so which fields count their tasks.
func (p *plan) chooseVolumes(opts *Options, measured bool) error {
	switch {
	case opts.hasVolumes():
		return p.nameVolumes(opts)
	case p.format.rate != "":
		p.volumes = []volume{{p.in.find(p.format.rate), time.Second}}
		p.notes = append(p.notes, "the values were taken for tasks a second, as rate() gives; for increase(), pass --count-column value")
		return nil
	case p.format.time != "" || p.format.log || opts.PerRequest || opts.DurationColumn != "" || opts.EndColumn != "":
		return nil
	}
	known, unknown := p.volumeCandidates()
	even := p.evenlySpaced()
	value := p.in.find("value")
	switch {
	case measured && (!even || len(known) == 0):
		return nil
	case len(known) == 1:
		p.volumes = known
		return nil
	case len(known) == 0 && slices.Equal(unknown, []int{value}) && even && p.looksCounted(value):
		p.volumes = []volume{{field: value}}
		p.notes = append(p.notes, fmt.Sprintf("%q holds whole numbers, so it was taken for a count; if it is a rate, pass --rate-column %[1]s", p.in.Fields[value]))
		return nil
	case len(known) > 0:
		unknown = []int{known[0].field}
	case len(unknown) == 0 || !even && !slices.Contains(unknown, value):
		return nil
	}
	return fmt.Errorf("the rows look like intervals, but it is not clear which of %s count tasks: pass --count-column or --rate-column "+
		"for each, such as %q, or --per-request if each row is one task", p.in.list(), p.in.Fields[unknown[0]])
}

func (p *plan) nameVolumes(opts *Options) error {
	for i, name := range slices.Concat(opts.CountColumns, opts.RateColumns) {
		flag, per := "--count-column", time.Duration(0)
		if i >= len(opts.CountColumns) {
			flag, per = "--rate-column", cmp.Or(cell.Per(name), time.Second)
		}
		field, err := p.in.named(flag, name)
		if err != nil {
			return err
		}
		p.volumes = append(p.volumes, volume{field, per})
	}
	return nil
}

// volumeCandidates sorts the numeric fields into those whose name or unit says that they count tasks, and the rest.
func (p *plan) volumeCandidates() (known []volume, unknown []int) {
	for _, field := range p.in.numericFields() {
		key := p.in.labels[field].key
		var per time.Duration
		if samples := p.in.samples(field); len(samples) > 0 {
			_, per, _ = p.mark.Amount(samples[0])
		}
		switch per = cmp.Or(per, cell.Per(p.in.Fields[field])); {
		case field == p.time.field || slices.Contains(p.durations, field):
		case per != 0:
			known = append(known, volume{field, per})
		case rateName.MatchString(key):
			known = append(known, volume{field, time.Second})
		case countName.MatchString(key):
			known = append(known, volume{field: field})
		case !detailName.MatchString(key) && p.in.labels[field].unit == 0:
			unknown = append(unknown, field)
		}
	}
	return known, unknown
}

// numericFields returns the named fields that may hold numbers, by their first values and with either decimal mark.
func (in input) numericFields() (fields []int) {
	for field, name := range in.Fields {
		samples := slices.DeleteFunc(in.samples(field), func(text string) bool { return strings.EqualFold(text, "NaN") })
		if len(samples) == 0 && name != "" || slices.ContainsFunc(samples[:min(len(samples), 5)], func(text string) bool {
			_, _, pointErr := cell.Point.Amount(text)
			_, _, commaErr := cell.Comma.Amount(text)
			return pointErr == nil || commaErr == nil
		}) {
			fields = append(fields, field)
		}
	}
	return fields
}

// looksCounted reports whether a field holds whole numbers, as measured rates do not, and is no running total.
func (p *plan) looksCounted(field int) bool {
	var values []float64
	for _, text := range p.in.samples(field) {
		if n, _, err := p.mark.Amount(text); err == nil {
			values = append(values, n)
		}
	}
	rising := len(values) >= 20 && slices.IsSorted(values) && values[0] < values[len(values)-1]
	return !rising && !slices.ContainsFunc(values, func(n float64) bool { return n != math.Trunc(n) })
}

// evenlySpaced reports whether the first rows are one per interval.
func (p *plan) evenlySpaced() bool {
	probe := *p.time // a copy, since reading changes a clock
	if probe.dates != nil {
		probe.dates = new(*probe.dates)
	}
	var times []time.Duration
	for i := range min(len(p.in.Sample), rows.SampleRun) {
		if at, err := probe.read(&p.in.Sample[i]); err == nil {
			times = append(times, at)
		}
	}
	slices.Sort(times)
	n := len(times)
	times = slices.Compact(times)
	return n-len(times) <= n/5 && findStep(times) >= time.Second
}

// findStep returns the usual distance between sorted, distinct times, or 0 if they have none.
// Missing intervals are normal, and so is a scraper that runs a little early or late.
func findStep(times []time.Duration) time.Duration {
	gaps := sortedGaps(times)
	if len(gaps) == 0 {
		return 0
	}
	if median := gaps[(len(gaps)-1)/2]; median-gaps[len(gaps)/10] <= median/10 {
		return median
	}
	// Sparse counts leave out most intervals, but stay on a grid of minutes or hours.
	if gaps[0] >= time.Minute && !slices.ContainsFunc(gaps, func(gap time.Duration) bool { return gap%gaps[0] != 0 }) ||
		gaps[0] == gaps[len(gaps)/4] && gaps[0] >= time.Second {
		return gaps[0]
	}
	return 0
}

// sortedGaps returns the distances between sorted times, the shortest first.
func sortedGaps(times []time.Duration) []time.Duration {
	gaps := make([]time.Duration, max(len(times)-1, 0))
	for i := range gaps {
		gaps[i] = times[i+1] - times[i]
	}
	slices.Sort(gaps)
	return gaps
}

// A point is one row of counts and rates, before the length of its interval is known.
type point struct {
	at               time.Duration
	count, perSecond float64
}

// An interval holds tasks that have not been drawn yet. They wait for the trace to be
// cut and scaled, so that an hour can be taken from a month that is past the limit.
type interval struct {
	from, to time.Duration
	tasks    float64
}

func (r *reader) addPoint(row *rows.Row, at time.Duration) *badCell {
	r.times = append(r.times, at)
	p, filled := point{at: at}, false
	for _, v := range r.volumes {
		n, per, err := r.mark.Amount(row.Cell(v.field))
		if errors.Is(err, cell.ErrMissing) {
			continue
		} else if err != nil {
			return &badCell{v.field, err}
		}
		filled = true
		if per = cmp.Or(per, v.per); per == 0 {
			p.count += n
		} else {
			p.perSecond += n / per.Seconds()
		}
	}
	if !filled {
		return &badCell{r.volumes[0].field, cell.ErrMissing}
	}
	r.points = append(r.points, p)
	return nil
}

// finishPoints turns one input's points into intervals.
func (r *reader) finishPoints() error {
	slices.Sort(r.times)
	step := cmp.Or(r.opts.Step, findStep(slices.Compact(r.times)))
	if step == 0 || step > year {
		return fmt.Errorf("cannot tell how long an interval is from the times in %q: pass --step, or --per-request if each row is one task", r.in.Fields[r.time.field])
	}
	for _, p := range r.points {
		if r.marks == end {
			p.at -= step
		}
		r.intervals = append(r.intervals, interval{p.at, p.at + step, p.count + p.perSecond*step.Seconds()})
	}
	r.note(fmt.Sprintf("arrivals were drawn at random within intervals of %v (seed %d)", step, r.opts.Seed))
	return nil
}

// drawIntervals adds the tasks of the intervals' parts that lie in [from, to), scaled by factor.
func (l *loader) drawIntervals(from, to time.Duration, factor float64) error {
	slices.SortStableFunc(l.intervals, func(a, b interval) int { return cmp.Compare(a.from, b.from) })
	total := 0.0
	for i, whole := range l.intervals {
		part := interval{from: max(whole.from, from), to: min(whole.to, to)}
		if part.from < part.to {
			part.tasks = whole.tasks * factor * (float64(part.to-part.from) / float64(whole.to-whole.from))
		}
		l.intervals[i] = part
		total += part.tasks
	}
	if !(total+float64(len(l.trace.Tasks)) <= maxTasks) {
		return fmt.Errorf("the counts come to %.3g, %w: take a part with --from and --to, or a share with --scale", total, errTooManyTasks)
	}
	tasks := slices.Grow(l.trace.Tasks, int(total)+1)
	owed := 0.5 // fractions carry over, so that the total is right to the nearest task
	for _, part := range l.intervals {
		drawn := len(tasks)
		for owed += part.tasks; owed >= 1; owed-- {
			tasks = append(tasks, Task{part.from + time.Duration(l.arrivals.Int64N(int64(part.to-part.from))), l.drawDuration()})
		}
		sortTasks(tasks[drawn:], nil)
	}
	sortTasks(tasks, nil)
	l.trace.Tasks = tasks
	return nil
}
