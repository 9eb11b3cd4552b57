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
	// clearGain is how many times more successes make up for the longer waits of arrival order.
	clearGain = 1.05
	// Tasks ignore their deadlines if those that miss them spend this share of their time past them.
	mostOverrun = 0.25
	// overrunFade is the weight that such a task keeps with each later one.
	overrunFade = 0.9
)

// runs answers whether a task is better given little time than much.
//
// A task that stops at its deadline holds a slot only for the time that it has left. So when a few tasks
// are far slower than the rest, a long wait is useful: it cuts them short, and the others still succeed.
type runs struct {
	recent []run // a ring
	next   int

	overrun, late float64 // seconds that late tasks ran past their deadlines, and in all

	// As of the last review.
	due        bool          // it is time for the next
	perArrival float64       // the seconds of one slot that there are for each task that comes
	most       float64       // the highest share of arrivals that can be served
	least      time.Duration // the least time for each task that serves nearly as many
	whole      point         // at the longest success
}

// A run is a task that had waited.
type run struct {
	took   time.Duration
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

func (r *runs) add(took time.Duration, inTime bool) {
	if len(r.recent) < mostRuns {
		r.recent = append(r.recent, run{})
	}
	r.recent[r.next] = run{took, inTime}
	r.next = (r.next + 1) % mostRuns
}

// addOverrun notes that a task which took so long ended this far past its deadline.
func (r *runs) addOverrun(took, past time.Duration) {
	r.overrun = overrunFade*r.overrun + min(max(0, past), took).Seconds()
	r.late = overrunFade*r.late + took.Seconds()
}

// enough reports whether a task with the time left should start, because more would succeed that way than if
// each had all the time allowed. It is true until tasks have shown otherwise, since a plain pool keeps to arrival order.
func (r *runs) enough(left, allowed time.Duration) bool {
	return r.overrun <= mostOverrun*r.late && float64(left) >= margin*float64(r.least) &&
		r.most >= clearGain*r.served(r.whole.extend(allowed))
}

// served is the share of all arrivals that succeed, if each task that starts has p's time.
func (r *runs) served(p point) float64 {
	if p.seconds <= r.perArrival {
		return p.done
	}
	return p.done * r.perArrival / p.seconds
}

// review finds the best time to give a task. It makes a Kaplan-Meier estimate: a task
// that was cut short would have gone on like those that ran longer.
func (r *runs) review(perArrival float64) {
	r.due, r.perArrival, r.most, r.whole = false, perArrival, 0, point{}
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
