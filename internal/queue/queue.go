// Package queue decides which waiting task runs next, for the pool, the wrappers
// and the simulator alike. It has no clock and no lock.
//
// The order is first in, first out, for as long as that serves callers in time.
// Under overload it does not: the queue grows until each task starts just before
// its caller gives up, and no work is of use. Last in, first out would cure that, but it
// starves callers who could have been served, and gives tasks that hang all their time. So:
//
//   - Waiters with like deadlines form a line, and a turn goes to the line of the oldest waiter.
//     So short deadlines do not lose their turns to long ones, or to those who have none.
//   - A line is overloaded when a waiter's turn comes with half of its time used and
//     too little left for a long task, or when callers often time out because of their wait.
//   - While a line is overloaded, a waiter is passed over if it has less time left than tasks need: see [runs].
//   - If that goes on, and no task is better cut short, all are passed over. As many succeed, and they wait far less.
//   - Those passed over are served when nobody else waits in their line, the newest first.
//   - The overload ends when the queue is so short that, served in order, even a long
//     task would end in time.
//   - A waiter that can no longer finish is refused, if another can.
//   - If nothing ends in time, the newest waiter now and then goes first, to learn whether more time would help.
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
	// An overload lasts once this many queues of tasks have succeeded in it. Newest first
	// loses the waiters who are there when it ends, so it must have gained more by then.
	lastingQueues = 2
	// Probes that hang hold one slot or, if there are fewer than slotsPerProbe, that share of their time.
	slotsPerProbe = 8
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

	number      uint64 // orders those who arrived at one time
	turnsBefore uint64 // that had been taken by then
	link        list.Link[*Waiter[T]]
}

// Queued reports whether w is in a queue.
func (w *Waiter[T]) Queued() bool { return w.link.Listed() }

func (w *Waiter[T]) left(now time.Duration) time.Duration { return w.Arrived + w.Timeout - now }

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
	lines []*line[T]
	owed  *line[T] // whose turn went unused, since its waiter was refused
	len   int
	count uint64 // of all who ever came
	turns uint64 // and of those who started

	shortest, mean, long time.Duration // of recent successes; 0 if unknown
	limit                int
	lowered              bool
	runs                 runs
	nextProbe            time.Duration

	served int // since a waiter was first passed over

	// These are forgotten when the queue empties.
	timeouts  int           // recent ones, times servedPerTimeout
	late      int           // tasks, since one last ended in time
	patience  time.Duration // how long callers wait before they leave; 0 if unknown
	leftAfter time.Duration // the longest wait of one who left before its turn
	due       time.Duration // no waiter is due before this
}

// SetPace tells the queue how long tasks take to succeed, how many run at once, and whether that is below Max.
func (q *Queue[T]) SetPace(runTimes window.Timings, limit int, lowered bool) {
	q.mean, q.shortest, q.limit, q.lowered = runTimes.Mean(), 0, limit, lowered
	q.runs.due = len(q.runs.recent) > 0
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
	q.count++
	w.number, w.turnsBefore = q.count, q.turns
	q.lineFor(w).waiting.Push(&w.link, w)
}

// Remove takes out w, which must be in the queue.
func (q *Queue[T]) Remove(w *Waiter[T]) {
	w.link.Remove()
	if q.len--; q.len == 0 {
		q.owed, q.timeouts, q.late, q.patience, q.leftAfter = nil, 0, 0, 0, 0
		for _, l := range q.lines {
			l.overloaded = false
		}
	}
}

// Oldest returns the waiter that came first, or nil. It stays in the queue.
func (q *Queue[T]) Oldest() *Waiter[T] {
	if q.len == 0 {
		return nil
	}
	return q.oldestLine().oldest()
}

// Next removes and returns the waiter whose turn it is, or nil if there is none. If
// that one is hopeless it cannot finish by its deadline: refuse it, and ask again.
func (q *Queue[T]) Next(now time.Duration) (w *Waiter[T], hopeless bool) {
	if q.len == 0 {
		return nil, false
	}
	l := q.owed
	if l == nil || l.oldest() == nil {
		l = q.oldestLine()
	}
	if l.late.Len() == 0 {
		q.served = 0
	}
	if q.runs.due {
		q.review(l.oldest(), now)
	}
	w, q.owed = q.choose(l, now), nil
	if hopeless = q.hopeless(l, w, now); hopeless {
		q.owed = l
	} else {
		q.turns++
	}
	q.Remove(w)
	return w, hopeless
}

// review compares the tasks that have come since w with the slots that there were for them.
func (q *Queue[T]) review(w *Waiter[T], now time.Duration) {
	if now > w.Arrived {
		arrivals := float64(q.count - w.number + 1)
		q.runs.review(float64(max(1, q.limit))*(now-w.Arrived).Seconds()/arrivals, float64(q.turns-w.turnsBefore+1)/arrivals)
	}
}

// choose returns one of the waiters in l.
func (q *Queue[T]) choose(l *line[T], now time.Duration) *Waiter[T] {
	if w := l.late.Front(); w != nil && (q.hopeless(l, w, now) || q.allowed(w, now) == 0) {
		return w
	}
	if q.probes(l.oldest(), now) {
		return l.newest()
	}
	for w := l.waiting.Front(); w != nil; w = l.waiting.Front() {
		if !q.passesOver(l, w, now) {
			return w
		}
		w.link.Remove()
		l.late.Push(&w.link, w)
	}
	return l.late.Back()
}

// probes reports whether this turn, which is w's, is for finding out whether more time would help.
func (q *Queue[T]) probes(w *Waiter[T], now time.Duration) bool {
	if q.late < tooManyTimeouts || w.Timeout == 0 && !w.Cancellable {
		return false
	}
	if now < q.nextProbe {
		// A task that is cut short may go on in the downstream. Then a lower limit holds nothing back, unless tasks have their time.
		return q.lowered
	}
	// A probe that hangs holds its slot for about as long as w has waited.
	q.nextProbe = now + (now-w.Arrived)*time.Duration(max(1, slotsPerProbe/max(1, q.limit)))
	return true
}

// passesOver reports whether w, whose turn it is, should give way to those behind it.
func (q *Queue[T]) passesOver(l *line[T], w *Waiter[T], now time.Duration) bool {
	allowed, waited, newest := q.allowed(w, now), now-w.Arrived, l.newest()
	if allowed == 0 || !q.checkOverload(l, waited, allowed) || q.hopeless(l, w, now) {
		return false
	}
	need, cuts := q.runs.need(allowed)
	lasting := q.lowered || q.served > lastingQueues*q.len
	return newest.left(now) > w.left(now) && (allowed-waited < need || lasting && !cuts)
}

// allowed returns how long after its arrival w will give up, or 0 if nothing says that it
// will. One that has outlasted the patience of others twice evidently has more of its own.
func (q *Queue[T]) allowed(w *Waiter[T], now time.Duration) time.Duration {
	if w.Timeout == 0 && w.Cancellable && now-w.Arrived <= 2*q.patience {
		return q.patience
	}
	return w.Timeout
}

// checkOverload judges l by a waiter whose turn it is, and reports whether it is overloaded.
func (q *Queue[T]) checkOverload(l *line[T], waited, allowed time.Duration) bool {
	left := allowed - waited
	// One that was allowed less than any task has taken is evidently of a quicker kind.
	if left <= min(q.long, allowed/2) || left <= q.shortest && q.shortest < allowed {
		l.overloaded = true
		return true
	}
	inOrder := float64(q.mean)*float64(q.Len())/float64(max(1, q.limit)) + float64(q.long) // a newcomer's wait and run
	l.overloaded = l.overloaded && inOrder > float64(allowed) || q.timingOut()
	return l.overloaded
}

// hopeless reports whether w has less time than any task has taken, while another in l has enough.
// It might yet be quicker than all before it, so it is not refused for nothing.
func (q *Queue[T]) hopeless(l *line[T], w *Waiter[T], now time.Duration) bool {
	return w.Timeout > 0 && w.Timeout >= q.shortest && w.left(now) < q.shortest && l.newest().left(now) >= q.shortest
}

// Served notes that a task which had waited ended in time.
func (q *Queue[T]) Served(ran time.Duration) {
	q.runs.add(run{took: ran, inTime: true})
	q.served++
	q.timeouts, q.late = max(0, q.timeouts-1), 0
}

// Abandoned notes that a task which had waited ended after its caller had left, or its timeout, if it had one,
// had passed. The wait is not to blame if the task ran longer than it waited, or had the time that tasks need.
func (q *Queue[T]) Abandoned(waited, ran, timeout time.Duration) {
	var past time.Duration
	if allowed := cmp.Or(timeout, q.leftAfter); allowed > waited {
		past = min(max(0, waited+ran-allowed), ran)
	}
	q.runs.add(run{took: ran - past, past: past})
	if waited <= ran || q.Len() == 0 {
		return
	}
	q.late++
	if need, _ := q.runs.need(waited + ran); ran-past >= need {
		return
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
	q.leftAfter = max(waited, q.leftAfter)
}

// Overdue removes and returns a waiter that has used a quarter of its Timeout or
// MaxWait, or nil. A limit that is only being tried must let such a waiter in.
func (q *Queue[T]) Overdue(now time.Duration) *Waiter[T] {
	if now < q.Due() {
		return nil
	}
	earliest := Never
	for _, l := range q.lines {
		for _, w := range [...]*Waiter[T]{l.late.Front(), l.waiting.Front()} {
			for ; w != nil; w = w.link.Next() {
				if w.due() <= now {
					q.Remove(w)
					return w
				}
				earliest = min(earliest, w.due())
			}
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
