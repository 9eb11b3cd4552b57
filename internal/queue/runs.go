package queue

import (
	"cmp"
	"slices"
	"time"
)

const (
	// mostRuns are remembered: enough to see the one task in a hundred that hangs.
	mostRuns = 512
	// margin times a run time is what a task like that one should be given.
	margin = 1.1
	// clearGain is how many times more successes are a reason to cut tasks short.
	clearGain = 1.05
)

// runs answers how much time a task should have left when it starts.
//
// A task that stops at its deadline holds a slot only for the time that it has left. So when a few tasks
// are far slower than the rest, a long wait is useful: it cuts them short, and the others still succeed.
type runs struct {
	recent []run // a ring
	next   int

	// As of the last review.
	due        bool          // it is time for the next
	perArrival float64       // the seconds of one slot that there are for each task that comes
	overrun    time.Duration // for which a task goes on after its deadline, on average
	most       float64       // the highest share of arrivals that can be served
	least      time.Duration // the least time for each task that serves nearly as many
	whole      point         // at the longest success
}

// A run is a task that had waited.
type run struct {
	took   time.Duration // up to its deadline
	past   time.Duration // and beyond it
	inTime bool
}

// A point is what comes of giving each task so much time.
type point struct {
	time    time.Duration
	done    float64 // the share that succeed
	seconds float64 // for which one holds its slot, on average
}

// extend returns p for the longer time t, in which no further task succeeds.
func (p point) extend(t time.Duration) point {
	return point{t, p.done, p.seconds + (1-p.done)*max(0, t-p.time).Seconds()}
}

func (r *runs) add(next run) {
	if len(r.recent) < mostRuns {
		r.recent = append(r.recent, run{})
	}
	r.recent[r.next] = next
	r.next = (r.next + 1) % mostRuns
}

// need returns the time that a task should have left when it starts. It also reports whether that cuts
// slow tasks short, because clearly more succeed that way than if each had all the time allowed.
// Until a task has succeeded it is 0, since a plain pool keeps to arrival order.
func (r *runs) need(allowed time.Duration) (need time.Duration, cuts bool) {
	need, cuts = r.whole.time, r.most >= clearGain*r.served(r.whole.extend(allowed))
	if cuts {
		need = r.least + min(r.overrun, r.whole.time) // a task that would go on anyway may as well succeed
	}
	return time.Duration(margin * float64(need)), cuts
}

// served is the share of all arrivals that succeed, if each task that starts has p's time.
func (r *runs) served(p point) float64 {
	if seconds := p.seconds + (1-p.done)*r.overrun.Seconds(); seconds > r.perArrival {
		return p.done * r.perArrival / seconds
	}
	return p.done
}

// review finds the best time to give a task. It makes a Kaplan-Meier estimate: a task
// that was cut short would have gone on like those that ran longer.
//
// There were perArrival seconds of a slot for each task that came, and the given share of them started.
func (r *runs) review(perArrival, started float64) {
	took, overrun := r.means()
	// When slow tasks begin to come, the slots are full of them but few have ended. Then the share shows more.
	r.perArrival = min(perArrival, started*took.Seconds())
	r.due, r.overrun, r.most, r.whole = false, overrun, 0, point{}
	sorted := slices.SortedFunc(slices.Values(r.recent), func(a, b run) int { return cmp.Compare(a.took, b.took) })
	curve := make([]point, 1, 1+len(sorted))
	for i, run := range sorted {
		if run.inTime {
			r.whole = r.whole.extend(run.took)
			r.whole.done += (1 - r.whole.done) / float64(len(sorted)-i)
			curve, r.most = append(curve, r.whole), max(r.most, r.served(r.whole))
		}
	}
	r.least = curve[slices.IndexFunc(curve, func(p point) bool { return clearGain*r.served(p) >= r.most })].time
}

// means returns how long a task held its slot, and how long a late one did after its deadline.
func (r *runs) means() (took, overrun time.Duration) {
	late := 0
	for _, run := range r.recent {
		took += run.took + run.past
		overrun += run.past
		if !run.inTime {
			late++
		}
	}
	return took / time.Duration(len(r.recent)), overrun / time.Duration(max(1, late))
}
