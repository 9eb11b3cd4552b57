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

// An inFlight is the tasks that had left the recorder's queue and not yet ended, over time.
//
// If whatever is behind the recorder serves only c at once, as a full connection pool does, then with more than c in
// flight the throughput stays at c over the length of a task that did not wait. That gives c, which is then tested.
type inFlight struct {
	visits []visit         // in the order in which they began
	ends   []time.Duration // in order
	levels []level         // by the tasks in flight
}

// A visit is one task's time in flight.
type visit struct {
	start, end time.Duration
	task       int32
	among      int32 // tasks in flight at its start, itself included
}

// A level is what happened while some number of tasks were in flight.
type level struct {
	seconds, starts, ends float64
	taskSeconds           float64 // those seconds, times the tasks in flight
	work                  float64 // the seconds that those starts took
}

// newInFlight leaves out the tasks that failed, since those may have given up without a turn.
func newInFlight(tasks []trace.Task, recorded []row.Task) (f inFlight) {
	for i, task := range tasks {
		var seen row.Task
		if recorded != nil {
			seen = recorded[i]
		}
		if start := task.Arrival + seen.Wait; seen.Outcome == row.OK && task.Duration > 0 {
			f.visits, f.ends = append(f.visits, visit{start: start, end: start + task.Duration, task: int32(i)}), append(f.ends, start+task.Duration)
		}
	}
	slices.SortStableFunc(f.visits, func(a, b visit) int { return cmp.Compare(a.start, b.start) })
	slices.Sort(f.ends)
	f.levels = make([]level, 1)
	var last time.Duration
	for begun, ended := 0, 0; ended < len(f.ends); {
		now, at := f.ends[ended], &f.levels[begun-ended]
		if begun < len(f.visits) && f.visits[begun].start < now {
			v := &f.visits[begun]
			begun++
			now, v.among = v.start, int32(begun-ended)
			at.starts++
			at.work += (v.end - v.start).Seconds()
		} else {
			ended, at.ends = ended+1, at.ends+1
		}
		at.seconds += (now - last).Seconds()
		last = now
		if begun-ended == len(f.levels) {
			f.levels = append(f.levels, level{})
		}
	}
	return f
}

func (f inFlight) peak() int { return len(f.levels) - 1 }

// between adds up the levels from low, and below high.
func (f inFlight) between(low, high int) (sum level) {
	for i, l := range f.levels[min(low, len(f.levels)):min(high, len(f.levels))] {
		sum = level{sum.seconds + l.seconds, sum.starts + l.starts, sum.ends + l.ends, sum.taskSeconds + float64(low+i)*l.seconds, sum.work + l.work}
	}
	return sum
}

func (l level) throughput() float64 { return ratio(l.ends, l.seconds) }

// servers returns how many tasks were served at once, or 0 unless at least fewest tasks queued for that.
func (f inFlight) servers(fewest int) int {
	busy := func(c int) float64 { // when more than c are in flight
		free := f.between(0, c)
		return math.Round(f.between(c+1, math.MaxInt).throughput() * ratio(free.work, free.starts))
	}
	c := 1 + sort.Search(f.peak()/2, func(fewer int) bool { return busy(fewer+1) <= float64(fewer+1) })
	if busy(c) >= 0.8*float64(c) && (f.queuesInOrder(c, fewest) || f.levelsOff(c, fewest)) && f.servesWhileFilling(c) {
		return c
	}
	return 0
}

// queuesInOrder tests for c servers that take tasks in order. The i-th task then got its turn when the (i−c)-th
// ended, and from there on the tasks that queued should look just like those that did not.
func (f inFlight) queuesInOrder(c, fewest int) bool {
	const (
		likeness       = 0.15 // how far two quantiles may differ, as a share of the mean, besides what chance explains
		standardErrors = 4
	)
	var free, queued []float64
	for i, v := range f.visits {
		if int(v.among) <= c {
			free = append(free, float64(v.end-v.start))
		} else if int(v.among) > 2*c {
			queued = append(queued, float64(v.end-f.ends[i-c]))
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
func (f inFlight) levelsOff(c, fewest int) bool {
	const (
		mostQuick = 0.2 // the share of tasks deep in it that may take no longer than usual
		alike     = 0.6 // the least ratio of two throughputs
		overload  = 1.15
	)
	deep := max(4*c, int(math.Sqrt(float64(2*c*f.peak()))))
	free, shallow, deeper := f.between(0, c), f.between(2*c, deep), f.between(deep, math.MaxInt)
	quick := 0.0
	var ofFree, ofDeep []float64 // durations
	for _, v := range f.visits {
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
		low >= overload*ratio(free.starts, free.seconds) && (isCapped || !f.speedsUp(deep))
}

// speedsUp reports whether, from some number in flight, tasks end the faster the more
// there are, as those that do not queue do. It compares the two halves of the time spent there.
func (f inFlight) speedsUp(from int) bool {
	half := f.between(from, math.MaxInt).seconds / 2
	middle := from + sort.Search(f.peak(), func(n int) bool { return f.between(from, from+n).seconds >= half })
	lower, upper := f.between(from, middle), f.between(middle, math.MaxInt)
	return upper.throughput() > lower.throughput()*math.Sqrt(ratio(upper.taskSeconds*lower.seconds, lower.taskSeconds*upper.seconds))
}

// servesWhileFilling reports whether tasks went on ending while the deepest queue built up.
// When long tasks begin, or something stalls, the number in flight rises because they do not.
func (f inFlight) servesWhileFilling(c int) bool {
	last := slices.IndexFunc(f.visits, func(v visit) bool { return int(v.among) == f.peak() })
	for int(f.visits[last].among) > (c+f.peak())/2 {
		last--
	}
	first := last
	for int(f.visits[first].among) > c {
		first--
	}
	from, to := f.visits[first], f.visits[last]
	ended := last - first - int(to.among-from.among)
	return float64(ended+c) >= f.between(c+1, math.MaxInt).throughput()*(to.start-from.start).Seconds()/2
}

// takeOutQueue looks for a queue inside the durations. If there is one, it gives
// each task that queued or failed the duration of one that did neither.
func (t *tuner) takeOutQueue(tr *trace.Trace) {
	tasks := overlap.Unscaled(tr)
	f := newInFlight(tasks, tr.Source.Recorded)
	servers := f.servers(max(smallestCohort, int((1-t.goal.TargetShare)*float64(len(tasks)))))
	if servers == 0 {
		return
	}
	random := newRandom(t.model.Seed)
	free := slices.DeleteFunc(f.visits, func(v visit) bool { return int(v.among) > servers })
	for i := range tasks {
		like := free[random.IntN(len(free))]
		tasks[i].Duration = like.end - like.start
	}
	for _, v := range free {
		tasks[v.task].Duration = v.end - v.start
	}
	t.tasks, t.found.Queue = overlap.Rescale(tr, tasks), &evidence.Queue{Served: servers, InFlight: f.peak()}
}
