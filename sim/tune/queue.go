package tune

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/tidepool/tidepool/internal/evidence"
	"github.com/tidepool/tidepool/internal/overlap"
	"github.com/tidepool/tidepool/internal/row"
	"github.com/tidepool/tidepool/sim/trace"
)

// A passage is a trace's tasks as whatever was behind the recorder saw them, in the order in which they began.
//
// If that served only c at once, as a full connection pool does, then with more than c in flight the
// throughput stays at c over the length of a task that did not wait. That gives c, which is then tested.
type passage struct {
	visits []visit
	ends   []time.Duration // in order
	levels []level         // by the tasks in flight
}

type visit struct {
	start, end time.Duration
	task       int32
	among      int32 // tasks in flight at its start, itself included
}

// A level is what happened while some number of tasks were in flight.
type level struct {
	seconds, starts, ends float64
	inFlight              float64 // summed over those seconds
	work                  float64 // the seconds that those starts took
}

// newPassage leaves out the tasks that failed, since those may have given up without a turn.
func newPassage(tasks []trace.Task, recorded []row.Task) (p passage) {
	for i, task := range tasks {
		var seen row.Task
		if recorded != nil {
			seen = recorded[i]
		}
		if start := task.Arrival + seen.Wait; seen.Outcome == row.OK && task.Duration > 0 {
			p.visits, p.ends = append(p.visits, visit{start: start, end: start + task.Duration, task: int32(i)}), append(p.ends, start+task.Duration)
		}
	}
	slices.SortStableFunc(p.visits, func(a, b visit) int { return cmp.Compare(a.start, b.start) })
	slices.Sort(p.ends)
	p.levels = make([]level, 1)
	var last time.Duration
	for begun, ended := 0, 0; ended < len(p.ends); {
		now, at := p.ends[ended], &p.levels[begun-ended]
		if begun < len(p.visits) && p.visits[begun].start < now {
			v := &p.visits[begun]
			begun++
			now, v.among, at.starts, at.work = v.start, int32(begun-ended), at.starts+1, at.work+(v.end-v.start).Seconds()
		} else {
			ended, at.ends = ended+1, at.ends+1
		}
		if at.seconds, last = at.seconds+(now-last).Seconds(), now; begun-ended == len(p.levels) {
			p.levels = append(p.levels, level{})
		}
	}
	return p
}

func (p passage) peak() int { return len(p.levels) - 1 }

// between adds up the levels from low, and below high.
func (p passage) between(low, high int) (sum level) {
	for i, l := range p.levels[min(low, len(p.levels)):min(high, len(p.levels))] {
		sum = level{sum.seconds + l.seconds, sum.starts + l.starts, sum.ends + l.ends, sum.inFlight + float64(low+i)*l.seconds, sum.work + l.work}
	}
	return sum
}

func (l level) throughput() float64 { return ratio(l.ends, l.seconds) }

// servers returns how many tasks were served at once, or 0 unless at least fewest tasks queued for that.
func (p passage) servers(fewest int) int {
	busy := func(c int) float64 { // when more than c are in flight
		free := p.between(0, c)
		return math.Round(p.between(c+1, math.MaxInt).throughput() * ratio(free.work, free.starts))
	}
	c := 1 + sort.Search(p.peak()/2, func(fewer int) bool { return busy(fewer+1) <= float64(fewer+1) })
	if busy(c) >= 0.8*float64(c) && (p.queuesInOrder(c, fewest) || p.levelsOff(c, fewest)) && p.servesWhileFilling(c) {
		return c
	}
	return 0
}

// queuesInOrder tests for c servers that take tasks in order. The i-th task then got its turn when the (i−c)-th
// ended, and from there on the tasks that queued should look just like those that did not.
func (p passage) queuesInOrder(c, fewest int) bool {
	const (
		likeness       = 0.15 // how far two quantiles may differ, as a share of the mean, besides what chance explains
		standardErrors = 4
	)
	var free, queued []float64
	for i, v := range p.visits {
		if int(v.among) <= c {
			free = append(free, float64(v.end-v.start))
		} else if int(v.among) > 2*c {
			queued = append(queued, float64(v.end-p.ends[i-c]))
		}
	}
	if len(queued) < fewest {
		return false
	}
	tails := func(values []float64) (low, high float64) {
		slices.Sort(values)
		return stat.Quantile(0.1, stat.Empirical, values, nil), stat.Quantile(0.9, stat.Empirical, values, nil)
	}
	low, high := tails(free)
	queuedLow, queuedHigh := tails(queued)
	allowed := likeness*stat.Mean(free, nil) + standardErrors*(high-low)/math.Sqrt(float64(min(len(free), len(queued))))
	return math.Abs(queuedLow-low) <= allowed && math.Abs(queuedHigh-high) <= allowed
}

// levelsOff tests for c servers that take tasks in any order, or share their time. That takes a deeper queue to
// tell from a slow spell, or from long tasks among short ones: it must hold nearly every task back, and throughput
// must be above the usual load and the same however deep it is.
func (p passage) levelsOff(c, fewest int) bool {
	const (
		mostQuick = 0.2 // the share of tasks deep in it that may take no longer than usual
		alike     = 0.6 // the least ratio of two throughputs
		overload  = 1.15
	)
	deep := max(4*c, int(math.Sqrt(float64(2*c*p.peak()))))
	free, shallow, deeper := p.between(0, c), p.between(2*c, deep), p.between(deep, math.MaxInt)
	quick := 0.0
	var ofFree, ofDeep []float64 // durations
	for _, v := range p.visits {
		if seconds := (v.end - v.start).Seconds(); int(v.among) <= c {
			ofFree = append(ofFree, seconds)
		} else if int(v.among) > deep {
			if ofDeep = append(ofDeep, seconds); seconds <= free.work/free.starts {
				quick++
			}
		}
	}
	low, high := min(shallow.throughput(), deeper.throughput()), max(shallow.throughput(), deeper.throughput())
	isCapped := stat.StdDev(ofDeep, nil) <= 2*stat.StdDev(ofFree, nil) // a time-out makes all waits alike, and lets more end
	return deeper.starts >= float64(fewest) && quick <= mostQuick*deeper.starts && low >= alike*high &&
		low >= overload*ratio(free.starts, free.seconds) && (isCapped || !p.speedsUp(deep))
}

// speedsUp reports whether, from some number in flight, tasks end the faster the more
// there are, as those that do not queue do. It compares the two halves of the time spent there.
func (p passage) speedsUp(from int) bool {
	half := p.between(from, math.MaxInt).seconds / 2
	middle := from + sort.Search(p.peak(), func(n int) bool { return p.between(from, from+n).seconds >= half })
	lower, upper := p.between(from, middle), p.between(middle, math.MaxInt)
	return upper.throughput() > lower.throughput()*math.Sqrt(ratio(upper.inFlight*lower.seconds, lower.inFlight*upper.seconds))
}

// servesWhileFilling reports whether tasks went on ending while the deepest queue built up.
// When long tasks begin, or something stalls, the number in flight rises because they do not.
func (p passage) servesWhileFilling(c int) bool {
	last := slices.IndexFunc(p.visits, func(v visit) bool { return int(v.among) == p.peak() })
	for int(p.visits[last].among) > (c+p.peak())/2 {
		last--
	}
	first := last
	for int(p.visits[first].among) > c {
		first--
	}
	from, to := p.visits[first], p.visits[last]
	ended := last - first - int(to.among-from.among)
	return float64(ended+c) >= p.between(c+1, math.MaxInt).throughput()*(to.start-from.start).Seconds()/2
}

// takeOutQueue looks for a queue inside the durations. If there is one, it gives
// each task that queued or failed the duration of one that did neither.
func (t *tuner) takeOutQueue(tr *trace.Trace) {
	tasks := overlap.Unscaled(tr)
	p := newPassage(tasks, tr.Source.Recorded)
	servers := p.servers(max(smallestCohort, int((1-t.goal.TargetShare)*float64(len(tasks)))))
	if servers == 0 {
		return
	}
	random := newRandom(t.model.Seed)
	free := slices.DeleteFunc(p.visits, func(v visit) bool { return int(v.among) > servers })
	for i := range tasks {
		like := free[random.IntN(len(free))]
		tasks[i].Duration = like.end - like.start
	}
	for _, v := range free {
		tasks[v.task].Duration = v.end - v.start
	}
	t.tasks, t.found.Queue = overlap.Rescale(tr, tasks), &evidence.Queue{Served: servers, InFlight: p.peak()}
}
