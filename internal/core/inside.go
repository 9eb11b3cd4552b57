package core

import (
	"context"
	"time"

	"github.com/tidepool/tidepool/internal/stack"
)

// A task that waits for its own pool holds a slot that it may be waiting for. So:
//
//   - If it waits for a task that has no slot, it runs that task itself, in its own slot.
//     Every task waited for is then running, and no more run at once than the limit allows.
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
		return c.shortLocked() && c.insideLocked(v)
	}
	if !c.insideLocked(v) {
		return false
	}
	c.acceptLocked(t)
	// A task that only submits may be in the middle of using its worker's resource.
	return !c.OwnWorkers && c.shortLocked() && c.QueuedLocked()-c.QueueSize > overflow
}

// runHereAndUnlock runs a waiting task in the slot of the calling goroutine's. If w is
// not nil, it returns w's verdict.
func (c *Core) runHereAndUnlock(t *Task, w *caller) error {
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

// AwaitTask waits until done is closed or ctx ends, on behalf of t's owner. It may run t
// meanwhile. T is nil if the task never waited.
func (c *Core) AwaitTask(ctx context.Context, done <-chan struct{}, t *Task, owner Owner) {
	if t == nil {
		select {
		case <-done:
		case <-ctx.Done():
		}
		return
	}
	c.await(ctx, done, func(*visit) (*Task, bool) {
		if t.line == nil || t.Owner != owner { // t may be another task by now
			return nil, false
		}
		return t, true
	})
}

// AwaitGroup waits until done is closed or ctx ends. It may run the jobs of w meanwhile.
func (c *Core) AwaitGroup(ctx context.Context, done <-chan struct{}, w *Watch) {
	c.await(ctx, done, func(v *visit) (*Task, bool) {
		if c.insideLocked(v) {
			c.recallLocked(w)
		}
		w.wanted = w.wanted || w.jobs.Len() == 0
		return w.jobs.Front(), true
	})
}

// await calls next, with the lock held, for a waiting task to run and whether there may ever be one.
func (c *Core) await(ctx context.Context, done <-chan struct{}, next func(*visit) (t *Task, maybe bool)) {
	var v visit
	for ctx.Err() == nil && !isClosed(done) {
		c.Lock()
		t, maybe := next(&v)
		if t != nil && c.shortLocked() && c.insideLocked(&v) {
			if err := t.Ctx.Err(); err != nil {
				c.dropLocked(t, err)
				c.DispatchAndUnlock()
			} else {
				_ = c.runHereAndUnlock(t, nil) // its owner is told
			}
			continue
		}
		var again <-chan struct{}
		if v.woken {
			c.insideLocked(&v) // so that a caller from outside is woken once at most
		}
		if maybe {
			again = c.lookAgainLocked(&v)
		}
		c.DispatchAndUnlock()
		select {
		case <-done:
			return
		case <-ctx.Done():
		case <-again:
			v.woken = true
		}
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
