package core

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/tidepool/tidepool/internal/queue"
)

// A caller is a goroutine that is blocked for a task. If it owns the task it waits
// for the result, and otherwise only for room. It is reused, so that waiting allocates nothing.
type caller struct {
	verdict chan error
	heard   bool // it has had its verdict
	pass    Pass // at a gate, the task's, once its turn has come
	worker  any  // and what the driver gave with it
}

// Ended implements [Owner].
func (w *caller) Ended(err error) { w.verdict <- err }

func (c *Core) newCaller() *caller {
	w := c.callers.Get().(*caller)
	w.heard = false
	return w
}

// Do passes job to submit, and waits for it to end.
func (c *Core) Do(ctx context.Context, job Job, submit func(Work) error) error {
	w := c.newCaller()
	err := submit(Work{Ctx: OrBackground(ctx), Job: job, Owner: w})
	if err == nil && !w.heard {
		err = <-w.verdict
	}
	c.callers.Put(w)
	return err
}

// HasRoomLocked reports whether another task may be accepted. Tasks for which a slot
// is free do not count against the queue's size, nor do those that a tentative limit holds back.
func (c *Core) HasRoomLocked() bool { return c.blocked.Len() == 0 && c.roomLocked() }

func (c *Core) roomLocked() bool {
	free := c.limit - c.held
	if c.size.Tentative && !c.paused {
		free = c.size.Max - c.held
	}
	if c.Share != nil && c.Starved {
		free = 0
	}
	return c.QueuedLocked()-c.blocked.Len()-max(0, free) < c.QueueSize
}

// SubmitAndUnlock returns nil once t is accepted. If the queue is full it waits for
// room until ctx ends, or refuses t. The owner of a refused task is not told.
//
// A blocked submitter's task waits in the same queue as the others. In a second
// queue before it, callers would use up their time out of reach of its order of service.
func (c *Core) SubmitAndUnlock(ctx context.Context, t *Task, mayBlock bool) error {
	if c.closed {
		return c.refuseAndUnlock(t, ErrClosed)
	}
	v := visit{checked: c.Unmarked}
	owner, waits := t.Owner.(*caller)
	full := !c.HasRoomLocked()
	switch {
	case full && !mayBlock && (!waits || !c.checkLocked(&v)):
		return c.refuseAndUnlock(t, ErrQueueFull)
	case waits:
		t.caller, owner.heard = owner, true
		c.enqueueLocked(t, full)
		return c.blockAndUnlock(ctx, t, &v)
	case full:
		w := c.newCaller()
		t.caller = w
		c.enqueueLocked(t, true)
		err := c.blockAndUnlock(ctx, t, &v)
		c.callers.Put(w)
		return err
	}
	c.enqueueLocked(t, false)
	c.DispatchAndUnlock()
	return nil
}

// AcceptLocked queues t, even if the queue is full or the core is closing.
func (c *Core) AcceptLocked(t *Task) { c.enqueueLocked(t, false) }

func (c *Core) refuseAndUnlock(t *Task, err error) error {
	c.rejectLocked(&t.Pass)
	c.freeLocked(t)
	c.DispatchAndUnlock()
	return err
}

// blockAndUnlock returns the verdict for t's caller.
func (c *Core) blockAndUnlock(ctx context.Context, t *Task, v *visit) error {
	w := t.caller
	var tooLong <-chan time.Time
	if c.MaxWait > 0 {
		tooLong = time.After(c.MaxWait)
	}
	v.turn = c.TurnOf(ctx)
	var err error
	for t.caller == w { // otherwise t has left the queue, and may be another task by now
		if err != nil {
			c.dropLocked(t, err)
			break
		}
		if c.nestLocked(t, v) {
			return c.runHereAndUnlock(t, w, nil)
		}
		if t.caller != w { // it has been given room
			break
		}
		again, turn := c.lookAgainLocked(v), v.turn
		if !c.shortLocked() {
			turn = nil
		}
		c.DispatchAndUnlock()
		select {
		case verdict := <-w.verdict:
			return verdict
		case <-ctx.Done():
			err = ctx.Err()
		case <-tooLong:
			err = errWaitedTooLong
		case <-again:
			v.woken = true
		case turn <- struct{}{}:
			if c.Lock(); t.caller == w && c.shortLocked() {
				return c.runHereAndUnlock(t, w, turn)
			}
			<-turn
			continue
		}
		c.Lock()
	}
	c.DispatchAndUnlock()
	return <-w.verdict
}

func (c *Core) enqueueLocked(t *Task, blocked bool) {
	t.place.Value = t
	if t.Plain == nil {
		c.timeLocked(t)
	}
	t.line = &c.waiting
	c.waiting.Push(&t.place)
	if t.blocked = blocked; blocked {
		c.blocked.Push(&t.link, t)
		t.Watch.wakeWaiters()
	} else if t.caller == nil {
		c.watchLocked(t)
	}
}

// timeLocked tells the queue when t's caller will give up, if it can. The clock is read only then.
func (c *Core) timeLocked(t *Task) {
	deadline, hasDeadline := t.Ctx.Deadline()
	// When a group is cancelled, that says nothing about how long callers wait.
	t.place.Cancellable = t.Watch == nil && t.Ctx.Done() != nil
	if t.caller != nil {
		t.place.MaxWait = cmp.Or(c.MaxWait, c.AssumedWait)
	}
	if t.timed = hasDeadline || t.place.Cancellable || t.place.MaxWait > 0; !t.timed {
		return
	}
	c.timed++
	t.arrived = c.clock.Elapsed()
	t.place.Arrived = t.arrived
	if hasDeadline {
		t.place.Timeout = max(1, deadline.Sub(c.clock.Origin)-t.arrived)
		t.timeout = t.place.Timeout
	}
}

// dequeueLocked takes t out of the queue. It returns the caller that was blocked for t, if any.
func (c *Core) dequeueLocked(t *Task) *caller {
	if t.place.Queued() {
		t.line.Remove(&t.place)
	}
	if t.timed {
		c.timed--
	}
	if t.blocked {
		t.link.Remove()
	} else if t.caller == nil {
		c.unwatchLocked(t)
	}
	w := t.caller
	t.line, t.caller, t.blocked = nil, nil, false
	return w
}

// dropLocked gives up on a waiting task, and says why to its blocked caller or else its owner.
func (c *Core) dropLocked(t *Task, err error) {
	if t.place.Cancellable && t.place.Timeout == 0 && t.Ctx.Err() != nil {
		c.waiting.Left(c.clock.Elapsed() - t.place.Arrived)
	}
	c.rejectLocked(&t.Pass)
	err = c.ExplainLocked(err)
	if w := c.dequeueLocked(t); w != nil {
		w.verdict <- err
	} else if t.Owner != nil {
		t.Owner.Ended(err)
	}
	c.freeLocked(t)
}

// ExplainLocked adds the Cause, if there is one, to the error of a caller who has waited in vain.
func (c *Core) ExplainLocked(err error) error {
	if c.Cause == nil {
		return err
	}
	return fmt.Errorf("%w; %w", err, c.Cause)
}

// acceptBlockedLocked accepts the tasks of blocked submitters while there is room.
func (c *Core) acceptBlockedLocked() {
	for c.blocked.Len() > 0 && c.roomLocked() {
		c.acceptLocked(c.blocked.Front())
	}
}

func (c *Core) acceptLocked(t *Task) {
	t.link.Remove()
	t.blocked = false
	if w := t.caller; t.Owner != w {
		t.caller = nil
		c.watchLocked(t)
		w.verdict <- nil
	}
}

// NextLocked gives a slot to the task whose turn it is, and returns it. It returns nil if none may start.
func (c *Core) NextLocked() *Task {
	for c.BacklogLocked() > 0 && c.FreeLocked() > 0 {
		var now time.Duration
		if c.timed > 0 {
			now = c.clock.Elapsed()
		}
		place, hopeless := c.overdue.Oldest(), false
		if place == nil {
			place, hopeless = c.waiting.Next(now)
		}
		t := place.Value
		switch {
		case t.Plain == nil && t.Ctx.Err() != nil:
			c.dropLocked(t, t.Ctx.Err())
		case hopeless:
			c.dropLocked(t, ErrTooLate)
		default:
			if w := c.dequeueLocked(t); w != nil && t.Owner != w {
				w.verdict <- nil
			}
			t.started = now
			c.TakeSlotLocked(&t.Pass)
			return t
		}
		c.acceptBlockedLocked()
	}
	return nil
}

// OverdueLocked reports whether a task of the core's queue is to start before all others.
func (c *Core) OverdueLocked() bool { return c.overdue.Len() > 0 }

// findOverdueLocked keeps a tentative limit from costing any task its turn.
func (c *Core) findOverdueLocked() {
	if !c.size.Tentative || c.paused || c.waiting.Due() == queue.Never {
		return
	}
	now := c.clock.Elapsed()
	for c.held+c.overdue.Len() < c.size.Max {
		place := c.waiting.Overdue(now)
		if place == nil {
			c.dispatchAtLocked(c.waiting.Due(), now)
			return
		}
		place.Value.line = &c.overdue
		c.overdue.Push(place)
	}
}

func (c *Core) dispatchAtLocked(at, now time.Duration) {
	switch {
	case at == queue.Never, now < c.dueAt && c.dueAt <= at:
		return
	case c.dueTimer == nil:
		c.dueTimer = time.AfterFunc(at-now, c.Dispatch)
	default:
		c.dueTimer.Reset(at - now)
	}
	c.dueAt = at
}
