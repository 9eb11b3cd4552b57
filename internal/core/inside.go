package core

import (
	"time"

	"github.com/tidepool/tidepool/internal/stack"
)

// A task that waits for its own pool holds a slot that it may be waiting for. So:
//
//   - If it waits for a task that has no slot, it runs that task itself, in its own slot.
//     Every task waited for is then running, and no more run at once than the limit allows.
//   - If its group's jobs all run elsewhere, it runs the jobs that those wait for, so that its slot is not idle.
//   - If it waits for room, it gets room. Far beyond the queue's size it runs what it
//     submits instead, which bounds the memory.
//
// Finding out whether a caller is inside a task costs more than waiting does. So in a
// flood of callers most begin to wait unchecked, and check if the wait proves long.
const (
	// overflow is how many tasks beyond the queue's size may wait because other tasks submitted them: about 16 MB.
	overflow = 1 << 16
	// checkEvery is the longest that a caller waits unchecked.
	checkEvery = 10 * time.Millisecond
	// freeChecks in each such period take under 1% of a core.
	freeChecks = 32
	// checksAfterNesting are granted by each caller found inside, since there will be more.
	checksAfterNesting = 1024
)

type nesting struct {
	checks int           // made since the last period ended, less those granted
	timing bool          // a timer will end this period
	again  chan struct{} // closed to make waiting callers look again; nil if there are none
}

func (n *nesting) wake() {
	if n.again != nil {
		close(n.again)
		n.again = nil
	}
}

// A visit is what is known of a caller during one call.
type visit struct {
	checked, inside, woken bool
	turn                   chan struct{} // for a slot that it may borrow; see [Nest]
}

// Inside reports whether the calling goroutine is running one of c's tasks.
func (c *Core) Inside() bool { return stack.Find(c.Mark) == 0 }

func (c *Core) checkLocked(v *visit) (inside bool) {
	v.checked, v.inside = true, c.Inside()
	if c.nesting.checks++; v.inside {
		c.nesting.checks = -checksAfterNesting
	}
	return v.inside
}

// insideLocked reports whether the caller is known to be inside a task.
func (c *Core) insideLocked(v *visit) bool {
	if !v.checked && (v.woken || c.nesting.checks < freeChecks) {
		c.checkLocked(v)
	}
	return v.inside
}

// mayRunLocked reports whether the caller has or may borrow a slot, and a worker, that another task can use.
func (c *Core) mayRunLocked(v *visit) bool {
	return (c.insideLocked(v) || v.turn != nil) && (c.MustWaitLocked == nil || !c.MustWaitLocked())
}

// lookAgainLocked returns a channel that is closed when a caller about to wait should look again.
func (c *Core) lookAgainLocked(v *visit) <-chan struct{} {
	n := &c.nesting
	if v.checked && !v.inside && v.turn == nil {
		return nil
	}
	if !v.checked && !n.timing && n.checks >= freeChecks {
		n.timing = true
		time.AfterFunc(checkEvery, func() {
			c.Lock()
			defer c.Unlock()
			n.checks, n.timing = 0, false
			n.wake()
		})
	}
	if n.again == nil {
		n.again = make(chan struct{})
	}
	return n.again
}

// shortLocked reports whether some waiting task has no slot or worker coming, although it could start.
func (c *Core) shortLocked() bool {
	return !c.paused && (c.Starved || c.held+c.QueuedLocked() > c.limit)
}

// nestLocked keeps t's caller from waiting for its own slot. It reports whether the caller is to run t.
func (c *Core) nestLocked(t *Task, v *visit) bool {
	if t.Owner == t.caller {
		return c.shortLocked() && c.mayRunLocked(v) && v.inside
	}
	overflows := c.shortLocked() && c.QueuedLocked()-c.QueueSize > overflow
	if !c.insideLocked(v) && (v.turn == nil || overflows) {
		return false
	}
	c.acceptLocked(t)
	// A task that only submits may be in the middle of using its worker's resource.
	return overflows && !c.OwnWorkers
}

// runHereAndUnlock runs a waiting task in the slot of the calling goroutine's, or in one
// whose turn the caller has taken. If w is not nil, it returns w's verdict.
func (c *Core) runHereAndUnlock(t *Task, w *caller, turn chan struct{}) error {
	if t.turn = turn; t.blocked {
		c.acceptLocked(t)
	}
	c.dequeueLocked(t)
	c.counts.nested++
	t.seat, t.timed, t.concurrency = parentsSlot, false, c.busyLocked()+c.counts.away
	if t.RunsInCaller() {
		c.PassLocked(t, nil)
		c.DispatchAndUnlock()
	} else {
		c.DispatchAndUnlock()
		c.driver.RunHere(t)
	}
	if w == nil {
		return nil
	}
	return <-w.verdict
}
