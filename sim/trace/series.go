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

// A chart gathers an input's counts and rates, until the length of their intervals is known.
type chart struct {
	labels []int // the fields that tell one series from another
	bucket int   // the field "le" of a histogram
	series []*series
	byName map[string][]*series // one for each volume
	// times holds those of all rows, since even one with no value shows how long the intervals are.
	times []time.Duration
}

// A series is one volume's values, in the rows that have the same labels.
type series struct {
	*volume
	name   string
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

// labelName matches the fields of numbers that tell series apart.
var labelName = regexp.MustCompile(`(status|code|id|port|^le|^labels)$`)

func (p *plan) newChart() chart {
	c := chart{bucket: p.in.find("le"), byName: map[string][]*series{}}
	for field, l := range p.in.labels {
		if values := p.in.samples(field); (!p.in.holdsValues(field) || labelName.MatchString(l.key)) && 2*len(distinct(values)) <= len(values) {
			c.labels = append(c.labels, field)
		}
	}
	return c
}

func (r *reader) addPoint(row *rows.Row, at time.Duration) *badCell {
	c, name := &r.chart, `"`
	if c.times = append(c.times, at); !cell.Missing(row.Cell(c.bucket)) && !strings.Contains(strings.ToLower(row.Cell(c.bucket)), "inf") {
		r.skip("a bucket of a histogram, whose tasks the +Inf bucket counts too", row)
		return nil
	}
	for _, field := range c.labels {
		name += row.Cell(field) + `"`
	}
	for i := len(c.byName[name]); i < len(r.volumes); i++ {
		s := &series{volume: &r.volumes[i], name: name}
		c.series, c.byName[name] = append(c.series, s), append(c.byName[name], s)
	}
	bad := &badCell{r.volumes[0].field, cell.ErrMissing}
	for _, s := range c.byName[name] {
		n, per, err := r.mark.Amount(row.Cell(s.field))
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
	for i := range r.volumes {
		if err := r.findRunningTotal(&r.volumes[i]); err != nil {
			return err
		}
	}
	step := cmp.Or(r.opts.Step, findStep(distinct(r.chart.times)))
	if (step == 0 || step > year) && slices.ContainsFunc(r.volumes, func(v volume) bool { return !v.cumulative }) {
		return fmt.Errorf("cannot tell how long an interval is from the times in %q: pass --step, or --per-request if each row is one task", r.in.Fields[r.time.field])
	}
	r.trace.Source.Intervals += len(distinct(r.chart.times))
	series := make([][]interval, len(r.chart.series))
	for i, s := range r.chart.series {
		series[i] = r.intervalsOf(s, step)
	}
	sums := r.chart.findSums(series)
	for i, s := range r.chart.series {
		if slices.Contains(sums, i) {
			r.note("the series %.60q was left out, since it is the sum of the others", strings.Join(strings.Fields(strings.ReplaceAll(s.name, `"`, " ")), " "))
		} else {
			r.intervals = append(r.intervals, series[i]...)
		}
	}
	if r.format.rate != "" && !r.opts.hasVolumes() && !r.volumes[0].cumulative {
		r.note("the values were taken for tasks a second, as rate() gives; for increase(), pass --count-column value")
	}
	r.note("arrivals were drawn at random within intervals of %v (seed %d)", step, r.opts.Seed)
	return nil
}

func (r *reader) intervalsOf(s *series, step time.Duration) (list []interval) {
	if s.cumulative {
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
		sortTasks(tasks[drawn:])
	}
	sortTasks(tasks)
	l.trace.Tasks = tasks
	return nil
}
