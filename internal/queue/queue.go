// Package queue decides which waiting task runs next, for the pool, the wrappers
// and the simulator alike. It has no clock and no lock.
//
// The order is first in, first out, for as long as that serves callers in time.
// Under overload it does not: the queue grows until each task starts just before
// its caller gives up, and no work is of use. Last in, first out would cure that,
// but starves a fixed set of callers who could all have been served. So:
//
//   - The queue is overloaded when a waiter's turn comes with half of its time used and
//     too little left for a long task, or when callers often time out because of their wait.
//   - While the queue is overloaded, every waiter that can give up is passed over.
//   - Those passed over are served when nobody else waits, the newest first.
//   - The overload ends when the queue is so short that, served in order, even a long
//     task would end in time.
//   - A waiter that can no longer finish is refused.
//
// A task that hangs would time out in any order, so it is no sign of overload. Arrival
// order is then the best one: it leaves such a task the least time to hold its slot.
//
// A server is not told its clients' deadlines. If many leave while their task runs,
// it learns how long they wait, and uses that patience in place of a deadline.
package queue

import (
	"cmp"
	"math"
	"time"

	"github.com/tidepool/tidepool/internal/list"
	"github.com/tidepool/tidepool/window"
)

// Never is a time that does not come.
const Never = time.Duration(math.MaxInt64)

const (
	// Timeouts show overload where the run times do not, since those leave out the
	// tasks that time out. This many do, after one is forgiven for so many tasks served.
	tooManyTimeouts, servedPerTimeout = 8, 16
	// mostTimeouts are remembered, so that the order is back soon after a stall.
	mostTimeouts = 10
	// hangFactor times a long task's run time is more than a success needs. It is well
	// above 1 because, where time is short, the longest successes end just before the
	// timeouts do. Only a gap between the two shows that more time would not help.
	hangFactor = 1.5
	// mostHangsInARow are believed. If nothing ends in time, the tasks may have become
	// slower than the known run times, and arrival order has nothing left to lose.
	mostHangsInARow = 64
	// enoughRunTimes must be known before their shortest is a reason to refuse a waiter.
	enoughRunTimes = 20
	// patienceDecay is the part of the patience that each shorter one takes off, so
	// that one very patient client is forgotten after some dozens of others.
	patienceDecay = 64
)

// A Waiter is a task's place in a [Queue]. It may be reused once it has left.
type Waiter[T any] struct {
	Value T

	Arrived     time.Duration
	Timeout     time.Duration // from Arrived to the deadline for finishing; 0 if there is none
	MaxWait     time.Duration // the longest it may wait to start; 0 if there is no bound
	Cancellable bool          // its caller may leave without having stated a deadline

	link list.Link[*Waiter[T]]
}

// Queued reports whether w is in a queue.
func (w *Waiter[T]) Queued() bool { return w.link.Listed() }

// due is when w has used a quarter of its time.
func (w *Waiter[T]) due() time.Duration {
	allowed := w.Timeout
	if allowed == 0 || 0 < w.MaxWait && w.MaxWait < allowed {
		allowed = w.MaxWait
	}
	if allowed == 0 {
		return Never
	}
	return w.Arrived + allowed/4
}

// A Queue holds waiting tasks. The zero value is empty, and must not be copied after use.
type Queue[T any] struct {
	waiting list.List[*Waiter[T]] // not passed over
	late    list.List[*Waiter[T]] // passed over for their deadline
	guessed list.List[*Waiter[T]] // passed over for the patience
	len     int                   // of all three; cheaper than their sum, which each dispatch needs many times

	shortest, mean, long time.Duration // of recent successes; 0 if unknown
	limit                int

	// These are forgotten when the queue empties.
	overloaded bool
	timeouts   int           // recent ones, times servedPerTimeout
	hangs      int           // since a task last ended in time
	patience   time.Duration // how long callers wait before they leave; 0 if unknown
	due        time.Duration // no waiter is due before this
}

// SetPace tells the queue how long tasks take to succeed, and how many run at once.
func (q *Queue[T]) SetPace(runTimes window.Timings, limit int) {
	q.mean, q.shortest, q.limit = runTimes.Mean(), 0, limit
	// Two deviations above the mean cover about 19 tasks in 20, for the usual distributions.
	q.long = min(runTimes.Max, time.Duration(float64(q.mean)*(1+2*math.Sqrt(runTimes.Variation()))))
	if runTimes.Count >= enoughRunTimes {
		q.shortest = runTimes.Min
	}
}

// Len returns the number of waiters.
func (q *Queue[T]) Len() int { return q.len }

// Push adds w, which arrived no earlier than any other waiter.
func (q *Queue[T]) Push(w *Waiter[T]) {
	if q.Len() == 0 {
		q.due = Never
	}
	q.len++
	q.due = min(q.due, w.due())
	q.waiting.Push(&w.link, w)
}

// Remove takes out w, which must be in the queue.
func (q *Queue[T]) Remove(w *Waiter[T]) {
	w.link.Remove()
	if q.len--; q.len == 0 {
		q.overloaded, q.timeouts, q.hangs, q.patience = false, 0, 0, 0
	}
}

// Oldest returns the waiter that came first, or nil. It stays in the queue.
func (q *Queue[T]) Oldest() *Waiter[T] {
	if w := q.guessed.Front(); w != nil && (q.late.Front() == nil || w.Arrived < q.late.Front().Arrived) {
		return w
	}
	return cmp.Or(q.late.Front(), q.waiting.Front())
}

// Next removes and returns the waiter whose turn it is, or nil if there is none. If
// that one is hopeless it cannot finish by its deadline: refuse it, and ask again.
func (q *Queue[T]) Next(now time.Duration) (w *Waiter[T], hopeless bool) {
	if w = q.choose(now); w == nil {
		return nil, false
	}
	q.Remove(w)
	return w, q.hopeless(w, now)
}

func (q *Queue[T]) choose(now time.Duration) *Waiter[T] {
	if w := q.late.Front(); w != nil && q.hopeless(w, now) {
		return w
	}
	if w := q.guessed.Front(); w != nil && q.patient(w, now) {
		return w
	}
	for w := q.waiting.Front(); w != nil; w = q.waiting.Front() {
		to, allowed := &q.late, w.Timeout
		if allowed == 0 && w.Cancellable && !q.patient(w, now) {
			to, allowed = &q.guessed, q.patience
		}
		if allowed == 0 || !q.checkOverload(now-w.Arrived, allowed) || q.hopeless(w, now) {
			return w
		}
		w.link.Remove()
		to.Push(&w.link, w)
	}
	if w := q.guessed.Back(); w != nil && (q.late.Back() == nil || w.Arrived > q.late.Back().Arrived) {
		return w
	}
	return q.late.Back()
}

// checkOverload judges the queue by a waiter whose turn it is, and reports whether it is overloaded.
func (q *Queue[T]) checkOverload(waited, allowed time.Duration) bool {
	left := allowed - waited
	// One that was allowed less than any task has taken is evidently of a quicker kind.
	if left <= min(q.long, allowed/2) || left <= q.shortest && q.shortest < allowed {
		q.overloaded = true
		return true
	}
	inOrder := float64(q.mean)*float64(q.Len())/float64(max(1, q.limit)) + float64(q.long) // a newcomer's wait and run
	q.overloaded = q.overloaded && inOrder > float64(allowed) || q.timingOut()
	return q.overloaded
}

func (q *Queue[T]) hopeless(w *Waiter[T], now time.Duration) bool {
	return w.Timeout > 0 && w.Timeout >= q.shortest && w.Timeout-(now-w.Arrived) < q.shortest
}

// patient reports whether w has shown that the patience of others is not its own.
func (q *Queue[T]) patient(w *Waiter[T], now time.Duration) bool {
	return now-w.Arrived > 2*q.patience
}

// Served notes that a task which had waited ended in time.
func (q *Queue[T]) Served() { q.timeouts, q.hangs = max(0, q.timeouts-1), 0 }

// Abandoned notes that a task which had waited ended after its caller had left, or its deadline
// had passed. The wait is not to blame if the task ran longer than it waited, or if it hung.
func (q *Queue[T]) Abandoned(waited, ran time.Duration) {
	if waited <= ran || q.Len() == 0 {
		return
	}
	if q.long > 0 && float64(ran) > hangFactor*float64(q.long) {
		if q.hangs++; q.hangs <= mostHangsInARow {
			return
		}
	}
	q.timeouts = min(q.timeouts+servedPerTimeout, mostTimeouts*servedPerTimeout)
	if q.patience > 0 || q.timingOut() { // a few who leave are no reason to change the order
		q.patience = max(waited, q.patience-q.patience/patienceDecay)
	}
}

func (q *Queue[T]) timingOut() bool { return q.timeouts >= tooManyTimeouts*servedPerTimeout }

// Left notes that the caller of a cancellable waiter gave up before its turn. That is
// no sign of overload, but it is exact where Abandoned is short by part of a run.
func (q *Queue[T]) Left(waited time.Duration) {
	if q.patience > 0 {
		q.patience = max(waited, q.patience)
	}
}

// Overdue removes and returns a waiter that has used a quarter of its Timeout or
// MaxWait, or nil. A limit that is only being tried must let such a waiter in.
func (q *Queue[T]) Overdue(now time.Duration) *Waiter[T] {
	if now < q.Due() {
		return nil
	}
	earliest := Never
	for _, l := range [...]*list.List[*Waiter[T]]{&q.late, &q.guessed, &q.waiting} {
		for w := l.Front(); w != nil; w = w.link.Next() {
			if w.due() <= now {
				q.Remove(w)
				return w
			}
			earliest = min(earliest, w.due())
		}
	}
	q.due = earliest
	return nil
}

// Due returns when to call [Queue.Overdue] next, or [Never]. It may be early.
func (q *Queue[T]) Due() time.Duration {
	if q.Len() == 0 {
		return Never
	}
	return q.due
}
