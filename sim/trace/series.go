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

var (
	labelName = regexp.MustCompile(`(status|code|id|port|^le|^labels)$`)
	// sumLabel matches the name of a series that adds up the others.
	sumLabel = regexp.MustCompile(`(?i)"(_?totals?|grand total|aggregated?|all|overall|sum|\*)"`)
	// counterMetric matches Prometheus's counters. Functions such as rate drop the name, and recording rules have colons in theirs.
	counterMetric = regexp.MustCompile(`"__name__":\s*"[^:"]+[._](total|count|bucket)"`)
	counterName   = regexp.MustCompile(`total|cum|counter|sofar|running|secondscount`)
)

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
	for i := range r.volumes {
		if err := r.findRunningTotal(&r.volumes[i]); err != nil {
			return err
		}
	}
	step := cmp.Or(r.opts.Step, findStep(distinct(r.chart.times)))
	if (step == 0 || step > year) && slices.ContainsFunc(r.volumes, func(v volume) bool { return !v.cumulative }) {
		return fmt.Errorf("cannot tell how long an interval is from the times in %q: pass --step, or --per-request if each row is one task", r.in.Fields[r.time.field])
	}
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

// findSums returns the series that add up the others: by their labels, or else by their values.
func (c *chart) findSums(series [][]interval) (sums []int) {
	all, ofSums, ofParts := map[time.Duration]float64{}, 0.0, 0.0
	for i, intervals := range series {
		for _, part := range intervals {
			all[part.to] += part.tasks
		}
		if sumLabel.MatchString(c.series[i].name) {
			sums, ofSums = append(sums, i), ofSums+tasksIn(intervals)
		} else {
			ofParts += tasksIn(intervals)
		}
	}
	// A series that is merely called "all" is smaller than the rest together, and a lone total has no parts.
	if ofParts > 0 && ofSums >= 0.9*ofParts {
		return sums
	}
	const fewestChanges = 4 // to rule out chance
	sums = nil
	for i, intervals := range series {
		changes := len(slices.CompactFunc(slices.Clone(intervals), func(a, b interval) bool { return a.tasks == b.tasks })) - 1
		if changes >= fewestChanges && !slices.ContainsFunc(intervals, func(part interval) bool { return math.Abs(all[part.to]-2*part.tasks) > part.tasks/1e4 }) {
			sums = append(sums, i)
		}
	}
	if len(sums) > 1 { // two replicas share the load evenly
		return nil
	}
	return sums
}

func tasksIn(intervals []interval) (total float64) {
	for _, part := range intervals {
		total += part.tasks
	}
	return total
}

func (r *reader) intervalsOf(s *series, step time.Duration) (list []interval) {
	for i := len(s.points) - 2; i > 0 && s.cumulative; i-- { // a zero from which it carries on is a failed scrape
		if s.points[i].amount == 0 && s.points[i-1].amount > 0 && s.points[i+1].amount >= s.points[i-1].amount {
			s.points = slices.Delete(s.points, i, i+1)
		}
	}
	// After a reset a total holds only the tasks since. If it holds far more, it is a sum that has lost one of its parts.
	mostAfterReset := 10 * s.largestRise()
	for i, p := range s.points {
		part := interval{p.at - step, p.at, p.amount}
		switch {
		case s.cumulative && i > 0:
			if part.from = s.points[i-1].at; p.amount >= s.points[i-1].amount {
				part.tasks -= s.points[i-1].amount
			} else if p.amount > mostAfterReset {
				continue
			}
		case s.cumulative: // the first value counts only if it is so small that the total began in that interval
			if len(s.points) < 2 || p.amount > 1.5*(s.points[1].amount-p.amount) || r.format.rate != "" {
				continue
			}
		case r.marks != end:
			part.from, part.to = p.at, p.at+step
		}
		if s.per != 0 && !s.cumulative {
			part.tasks *= step.Seconds() / s.per.Seconds()
		}
		list = append(list, part)
	}
	return list
}

func (s *series) largestRise() (rise float64) {
	for i := 1; i < len(s.points); i++ {
		rise = max(rise, s.points[i].amount-s.points[i-1].amount)
	}
	return rise
}

// findRunningTotal decides whether a volume is one: whole numbers that seldom fall.
// A load that is being ramped up does the same, so it also takes a telling name, or a start far from zero.
func (r *reader) findRunningTotal(v *volume) error {
	rises, resets, dips, possible, isCounter, head := 0, 0, 0, true, false, 0.0
	for _, s := range r.chart.series {
		if s.volume != v || len(s.points) == 0 {
			continue
		}
		slices.SortStableFunc(s.points, func(a, b point) int { return cmp.Compare(a.at, b.at) })
		isCounter = isCounter || counterMetric.MatchString(s.name)
		for i, p := range s.points[1:] {
			switch before := s.points[i]; {
			case p.at == before.at && p != before || p.amount != math.Trunc(p.amount):
				possible = false
			case p.amount > before.amount:
				rises++
			case p.amount <= before.amount/2 && p.amount < before.amount:
				resets++
			case p.amount < before.amount:
				dips++
			}
		}
		head += s.points[0].amount - 10*s.largestRise()
	}
	name := r.in.Fields[v.field]
	possible = possible && (v.per == 0 || r.format.rate != "")
	switch {
	case r.opts.Cumulative != "":
		v.cumulative = r.opts.Cumulative == "yes"
		return nil
	case isCounter, possible && rises > 0 && 2*resets+5*dips <= rises && counterName.MatchString(r.in.labels[v.field].key):
	case !possible || 5*resets+20*dips >= rises || rises < 5 || head <= 0 && dips > 0:
		return nil
	case head <= 0 && rises < 20:
		r.note("%q only rises, and was taken for a growing load; if it is a running total, pass --cumulative yes", name)
		return nil
	case head <= 0:
		return fmt.Errorf("%q only rises, so it may be a running total or a growing load: pass --cumulative yes or --cumulative no", name)
	}
	v.cumulative = true
	r.note("%q was taken for a running total, and its differences for the counts; if it is not, pass --cumulative no", name)
	return nil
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
		sortTasks(tasks[drawn:], nil)
	}
	sortTasks(tasks, nil)
	l.trace.Tasks = tasks
	return nil
}
