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
	*field
	per  time.Duration // the period of a rate, or 0 for a count
	role string        // runningTotal, once the values have shown that
}

const runningTotal = "running total"

var (
	countName = regexp.MustCompile(`^((num|n|total|http)?(requests|reqs|hits|calls|jobs|tasks|events|arrivals|messages|queries|invocations)(count|sum|total)?|(request|req|hit|call|job|task|event)?count|n)$|^(sum)?increase.`)
	rateName  = regexp.MustCompile(`^((request|requests|req|arrival)?rate|throughput)$|^(sum)?i?rate.*\d[smh]`)
	// computedName matches a query whose result was multiplied or divided, and so has some other unit.
	computedName = regexp.MustCompile(`\) *[*/] *\S|\d *\* *\w+\(`)
	// detailName matches the numbers that describe one request.
	detailName = regexp.MustCompile(`(status|code|id|bytes|size|length|port|tokens)$`)
	// labelName matches the fields of numbers that tell series apart.
	labelName = regexp.MustCompile(`(status|code|id|port|^le|^labels)$`)
)

// chooseVolumes decides whether the rows are intervals, and if so which fields count their tasks.
func (p *plan) chooseVolumes(measured bool) error {
	opts := p.opts
	for _, name := range opts.CountColumns {
		p.volumes = append(p.volumes, &volume{field: p.in.find(name)})
	}
	for _, name := range opts.RateColumns {
		p.volumes = append(p.volumes, &volume{field: p.in.find(name), per: cmp.Or(cell.Per(name), time.Second)})
	}
	if p.volumes == nil && p.format.rate != "" {
		p.volumes = []*volume{{field: p.in.find(p.format.rate), per: time.Second}}
	}
	if p.volumes != nil || p.format.time != "" || p.format.log && measured || opts.PerRequest || opts.DurationColumn != "" || opts.EndColumn != "" {
		return nil
	}
	known, unknown := p.volumeCandidates()
	var times []time.Duration
	for _, task := range p.eachFirstRow(0) {
		times = append(times, task.Arrival)
	}
	even := 5*len(distinct(times)) >= 4*len(times) && findStep(distinct(times)) >= time.Second // a row for each interval
	switch value := p.in.find("value"); {
	case measured && len(known) == 0 || !even && (measured || p.format.log):
	case len(known) == 1:
		p.volumes = known
	case len(known) == 0 && slices.Equal(unknown, []*field{value}) && even && !slices.ContainsFunc(value.samples, p.hasFraction):
		p.volumes = []*volume{{field: value}}
		p.note("%q holds whole numbers, so it was taken for a count; if it is a rate, pass --rate-column %[1]s", value.name)
	case len(known) > 0 || len(unknown) > 0 && !p.format.log && (even || slices.Contains(unknown, value)):
		return fmt.Errorf("the rows look like intervals, but it is not clear which of %s count tasks: pass --count-column or --rate-column "+
			"for each that counts arrivals, not tasks under way, or --per-request if each row is one task", p.in.list())
	}
	return nil
}

// volumeCandidates sorts the numeric fields into those whose name or unit says that they count tasks, and the rest.
func (p *plan) volumeCandidates() (known []*volume, unknown []*field) {
	for _, f := range p.in.fields {
		_, per, _ := p.mark.Amount(cmp.Or(f.samples...))
		switch per = cmp.Or(per, cell.Per(f.name)); {
		case f == p.time.field || f == p.duration || !f.holdsAmounts():
		case computedName.MatchString(f.name):
			unknown = append(unknown, f)
		case per != 0 || rateName.MatchString(f.key):
			known = append(known, &volume{field: f, per: cmp.Or(per, time.Second)})
		case countName.MatchString(f.key):
			known = append(known, &volume{field: f})
		case !detailName.MatchString(f.key) && f.unit == 0:
			unknown = append(unknown, f)
		}
	}
	return known, unknown
}

// holdsAmounts reports whether a field may hold numbers, with either decimal mark.
func (f *field) holdsAmounts() bool {
	return len(f.samples) == 0 || slices.ContainsFunc(f.samples[:min(len(f.samples), 5)], func(text string) bool {
		_, _, pointErr := cell.Point.Amount(text)
		_, _, commaErr := cell.Comma.Amount(text)
		return pointErr == nil || commaErr == nil || strings.EqualFold(text, "NaN")
	})
}

func (p *plan) hasFraction(text string) bool {
	n, _, _ := p.mark.Amount(text)
	return n != math.Trunc(n)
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

// A chart gathers an input's counts and rates, until the length of their intervals is known.
type chart struct {
	labels []*field // the fields that tell one series from another
	bucket *field   // the field "le" of a histogram
	series []*series
	byName map[string][]*series // one for each volume
	// times holds those of all rows, since even one with no value shows how long the intervals are.
	times []time.Duration
}

// A series is one volume's values, in the rows that have the same labels.
type series struct {
	*volume
	labels string
	points []point
}

type point struct {
	at     time.Duration
	amount float64
}

// An interval holds tasks that have not been drawn yet. They wait for the trace to be
// cut and scaled, so that an hour can be taken from a month that is past the limit.
type interval struct {
	from, to time.Duration
	tasks    float64
}

func (p *plan) newChart() chart {
	c := chart{bucket: p.in.find("le"), byName: map[string][]*series{}}
	for _, f := range p.in.fields {
		if (!f.holdsValues() || labelName.MatchString(f.key)) && 2*len(distinct(f.samples)) <= len(f.samples) {
			c.labels = append(c.labels, f)
		}
	}
	return c
}

func (r *reader) addPoint(row *rows.Row, at time.Duration) *badCell {
	c, name := &r.chart, `"`
	if c.times = append(c.times, at); !cell.Missing(c.bucket.of(row)) && !strings.Contains(strings.ToLower(c.bucket.of(row)), "inf") {
		r.skip("a bucket of a histogram, whose tasks the +Inf bucket counts too", row)
		return nil
	}
	for _, field := range c.labels {
		name += field.of(row) + `"`
	}
	for i := len(c.byName[name]); i < len(r.volumes); i++ {
		s := &series{volume: r.volumes[i], labels: name}
		c.series, c.byName[name] = append(c.series, s), append(c.byName[name], s)
	}
	bad := &badCell{r.volumes[0].field, cell.ErrMissing}
	for _, s := range c.byName[name] {
		n, per, err := r.mark.Amount(s.of(row))
		if errors.Is(err, cell.ErrMissing) {
			continue
		} else if err != nil {
			return &badCell{s.field, err}
		}
		if s.per = cmp.Or(s.per, per); per != 0 { // a cell's own unit comes first
			n *= s.per.Seconds() / per.Seconds()
		}
		s.points, bad = append(s.points, point{at, n}), nil
	}
	return bad
}

// finishChart turns one input's series into intervals.
func (r *reader) finishChart() error {
	for _, s := range r.chart.series {
		slices.SortStableFunc(s.points, func(a, b point) int { return cmp.Compare(a.at, b.at) })
	}
	step := cmp.Or(r.opts.Step, findStep(distinct(r.chart.times)))
	for _, v := range r.volumes {
		if err := r.findRunningTotal(v); err != nil {
			return err
		} else if (step == 0 || step > year) && v.role != runningTotal {
			return fmt.Errorf("cannot tell how long an interval is from the times in %q: pass --step, or --per-request if each row is one task", r.time.name)
		}
	}
	if r.format.rate != "" && !r.opts.hasVolumes() && r.volumes[0].role != runningTotal {
		if step != time.Second && slices.ContainsFunc(r.chart.series, (*series).looksCounted) {
			return errors.New("the values move in whole tasks, as those of increase() do: pass --count-column value if each covers one step, or --rate-column value for rate()")
		}
		r.note("the values were taken for tasks a second, as rate() gives; for increase(), pass --count-column value")
	}
	series := make([][]interval, len(r.chart.series))
	for i, s := range r.chart.series {
		series[i] = r.intervalsOf(s, step)
	}
	for _, i := range r.chart.findSums(series) {
		r.note("the series %.60q was left out, since it is the sum of the others", strings.Join(strings.Fields(strings.ReplaceAll(r.chart.series[i].labels, `"`, " ")), " "))
		series[i] = nil
	}
	r.intervals = append(r.intervals, slices.Concat(series...)...)
	r.trace.Source.Step = max(r.trace.Source.Step, step, 1) // a running total needs no step
	r.note("arrivals were drawn at random within intervals of %v (seed %d)", step, r.opts.Seed)
	return nil
}

func (r *reader) intervalsOf(s *series, step time.Duration) (list []interval) {
	if s.role == runningTotal {
		return s.differences(step, r.format.rate == "") // Prometheus's own functions never count the first value
	}
	for _, p := range s.points {
		if r.marks == end {
			p.at -= step
		}
		if s.per != 0 {
			p.amount *= step.Seconds() / s.per.Seconds()
		}
		list = append(list, interval{p.at, p.at + step, p.amount})
	}
	return list
}

func tasksIn(intervals []interval) (total float64) {
	for _, part := range intervals {
		total += part.tasks
	}
	return total
}

// drawIntervals adds the tasks of the intervals' parts that lie in [from, to), scaled by factor.
func (l *loader) drawIntervals(from, to time.Duration, factor float64) error {
	slices.SortStableFunc(l.intervals, func(a, b interval) int { return cmp.Compare(a.from, b.from) })
	for i, whole := range l.intervals {
		part := interval{from: max(whole.from, from), to: min(whole.to, to)}
		if part.from < part.to {
			part.tasks = whole.tasks * factor * (float64(part.to-part.from) / float64(whole.to-whole.from))
		}
		l.intervals[i] = part
	}
	total := tasksIn(l.intervals)
	if err := l.checkRoom(int(min(total, maxTasks+1))); l.intervals != nil && (err != nil || math.IsNaN(total)) {
		return fmt.Errorf("the counts come to %.3g, which is past the limit of %.3g million tasks: take a part with --from and --to, or a share with --scale", total, float64(l.room)/1e6)
	}
	tasks := slices.Grow(l.trace.Tasks, int(math.Ceil(total)))
	owed := 0.5 // fractions carry over, so that the total is right to the nearest task
	for _, part := range l.intervals {
		drawn := len(tasks)
		for owed += part.tasks; owed >= 1; owed-- {
			tasks = append(tasks, Task{part.from + time.Duration(l.arrivals.Int64N(int64(part.to-part.from))), l.drawDuration()})
		}
		sortTasks(tasks[drawn:])
	}
	sortTasks(tasks)
	l.trace.Tasks = tasks
	return nil
}
