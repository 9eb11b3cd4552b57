package ceiling

import (
	"math"

	"github.com/tidepool/tidepool/window"
)

const (
	// A trial is ripe when each running task has been replaced this many times...
	ripeTurnovers = 2
	// ...and chance alone leaves this relative error in its throughput.
	ripeError = 0.125
	// fewTasks is the fewest completions from which anything is concluded.
	fewTasks = 12
	// sure is how many standard errors make a difference real.
	sure = 2
	// quickShare picks the quick tasks. Contention slows them too, while a few long tasks do not.
	quickShare = 0.25
	// fineError is the relative error at which a throughput is known well enough to decide a close call.
	fineError = 0.022
	// worthwhile is the least gain in throughput, as a share of the gain in concurrency, that earns a higher limit.
	worthwhile = 0.07
	// negligible is the number of task lengths in a sample beyond which the few tasks that straddle a change of limit do not matter.
	negligible = 8
	// strayShare of tasks may be refused, or time out, when nothing is wrong.
	strayShare = 0.1
)

// A trial is a stretch of time under one limit.
type trial struct {
	window.Sample
	age     float64 // seconds since it began, those that it did not count included
	ended   int64   // tasks, in all that time
	settled float64 // the age from which it counts; 0 until that is known
	held    float64 // seconds for which the limit kept tasks waiting
}

func (t *trial) add(s *window.Sample) {
	t.Add(s)
	if holdsBack(s) {
		t.held += s.Length.Seconds()
	}
}

// settles reports whether s is evidence about its limit: it began a pause after the tasks
// above that limit had ended, and the workers below it had started. Tasks are about length seconds long.
func (t *trial) settles(s *window.Sample, length, pause float64) bool {
	began := t.age - s.Length.Seconds()
	if t.settled == 0 && s.Busy <= s.Limit && (s.Starting == 0 || s.Queued == 0) {
		t.settled = max(t.age, began+pause)
		return s.Length.Seconds() > negligible*length
	}
	return t.settled > 0 && began+s.Length.Seconds()/2 >= t.settled
}

func holdsBack(s *window.Sample) bool { return s.Limited() && (s.Queued > 0 || s.Rejections > 0) }

// full reports whether the limit kept tasks waiting for most of the time.
func (t *trial) full() bool { return t.held > t.Length.Seconds()/2 }

// served reports whether the tasks that arrived were done, and not only the short ones among them.
func (t *trial) served() bool {
	return change(float64(t.Completions-t.Overloads), float64(t.Arrivals)) < ripeError && t.Tasks.Total > t.BusyTime/2
}

// wasted is the number of tasks that were overloaded or timed out.
func (t *trial) wasted() int64 { return t.Overloads + t.Timeouts }

func (t *trial) refused() bool { return t.often(t.Overloads) }

// often reports whether so many failures are clearly more than a few strays.
func (t *trial) often(failures int64) bool {
	n := float64(failures)
	return n-sure*math.Sqrt(n) > strayShare*float64(t.Completions)
}

func (t *trial) share(tasks int64) float64 { return float64(tasks) / float64(max(1, t.Completions)) }

// accepted is the mean number of running tasks that were not refused.
func (t *trial) accepted() float64 {
	return max(0, t.BusyTime-t.Tasks.Total+t.Served.Total).Seconds() / t.Length.Seconds()
}

// A work is what one or more trials got done. A plain failure counts as done, since no limit would cure it.
type work struct{ tasks, seconds, busySeconds float64 }

func (w work) rate() float64   { return w.tasks / w.seconds }
func (w work) busy() float64   { return w.busySeconds / w.seconds }
func (w work) length() float64 { return w.busySeconds / max(1, w.tasks) }

// merit is high when much gets done, and each task is quick.
func (w work) merit() float64 {
	if w.tasks <= 0 {
		return 0
	}
	return w.rate() / w.length()
}

func (w work) scaled(by float64) work { return work{by * w.tasks, by * w.seconds, by * w.busySeconds} }

func (w work) plus(other work) work {
	return work{w.tasks + other.tasks, w.seconds + other.seconds, w.busySeconds + other.busySeconds}
}

// A result is what a trial showed.
type result struct {
	work
	quick    float64 // seconds that its quick tasks took
	refusals float64 // overloads for each task that was accepted; 0 unless the downstream is refusing
}

func (f *Finder) result() result {
	t := &f.trial
	r := result{
		work:  work{float64(t.Completions - t.wasted()), t.Length.Seconds(), t.BusyTime.Seconds()},
		quick: t.Lengths.Quantile(quickShare).Seconds(),
	}
	if t.refused() {
		r.refusals = float64(t.Overloads) / max(r.tasks, t.accepted(), 1)
	}
	if r.tasks > 0 && t.Tasks.Total > 0 {
		// Tasks of one length end in waves, which makes a count coarse. So the more
		// alike they are, the more the parts of running tasks count too.
		parts := (t.BusyTime - t.Tasks.Total).Seconds() / t.Tasks.Mean().Seconds()
		alike := max(0, 1-math.Sqrt(max(f.variation(), t.Tasks.Variation())))
		most := min(r.busy(), float64(t.Completions))
		r.tasks *= 1 + alike*min(max(parts, -most), most)/float64(t.Completions)
	}
	return r
}

func (f *Finder) ripe() bool {
	tasks := float64(f.trial.Completions)
	return tasks >= ripeTurnovers*f.turnover(f.trial.MeanBusy()) && f.chance(tasks) <= ripeError*ripeError
}

// change is the relative difference from a to b. It is close to ln(b/a), and stays finite at 0.
func change(a, b float64) float64 {
	if a+b == 0 {
		return 0
	}
	return 2 * (b - a) / (a + b)
}
