package core

import "context"

// AwaitTask waits until done is closed or ctx ends, on behalf of t's owner. It may run t
// meanwhile. T is nil if the task never waited.
func (c *Core) AwaitTask(ctx context.Context, done <-chan struct{}, t *Task, owner Owner) {
	if t == nil {
		Await(ctx, done)
		return
	}
	c.await(ctx, done, new(visit), nil, func(v *visit) *Task {
		if t.line == nil || t.Owner != owner { // t may be another task by now
			*v = visit{checked: true} // so there is nothing to wake for
			return nil
		}
		v.turn = c.TurnOf(t.Ctx)
		return t
	})
}

// Await waits until it can receive from done, or ctx ends.
func Await(ctx context.Context, done <-chan struct{}) {
	select {
	case <-done:
	case <-ctx.Done():
	}
}

// AwaitGroup is [Await] that may meanwhile run the jobs of w, and of the groups that those wait for.
func (c *Core) AwaitGroup(ctx context.Context, done <-chan struct{}, w *Watch) {
	c.awaitGroup(ctx, done, &visit{turn: c.TurnOf(w.Ctx)}, w)
}

// AwaitInTurn is [Core.AwaitGroup] for a caller that shares a task's slot with other goroutines, and
// sends on turn to use it. If turn is nil, the caller is inside a task and has the slot to itself.
func (c *Core) AwaitInTurn(ctx context.Context, done <-chan struct{}, w *Watch, turn chan struct{}) {
	c.awaitGroup(ctx, done, &visit{checked: true, inside: turn == nil, turn: turn}, w)
}

func (c *Core) awaitGroup(ctx context.Context, done <-chan struct{}, v *visit, w *Watch) {
	joined := false
	defer func() {
		if joined {
			c.Lock()
			defer c.Unlock()
			w.leaveParent()
		}
	}()
	c.await(ctx, done, v, w, func(v *visit) *Task {
		if !c.insideLocked(v) && v.turn == nil {
			return nil
		}
		c.recallLocked(w)
		c.acceptJobLocked(w)
		if joined = joined || w.joinParent(); w.jobs.Len() > 1 {
			w.parent.wakeWaiters()
		}
		return w.firstJob()
	})
}

// acceptJobLocked makes room for a job of w if none has any, since those in the queue may never start.
func (c *Core) acceptJobLocked(w *Watch) {
	for t := c.blocked.Front(); t != nil && w.jobs.Len() == 0; t = t.link.Next() {
		if t.Watch == w {
			c.acceptLocked(t)
		}
	}
}

// await calls next, with the lock held, for a waiting task to run. If w is not nil, it asks again when a job joins that.
func (c *Core) await(ctx context.Context, done <-chan struct{}, v *visit, w *Watch, next func(*visit) *Task) {
	for ctx.Err() == nil && !tryReceive(done) {
		c.Lock()
		t := next(v)
		turn := v.turn
		if t == nil || !c.shortLocked() || !c.mayRunLocked(v) {
			turn = nil
		} else if v.inside {
			c.runAwaitedAndUnlock(t, nil)
			continue
		}
		if v.woken {
			c.insideLocked(v) // so that a caller from outside is woken once at most
		}
		var joined <-chan struct{}
		if w != nil && (v.inside || v.turn != nil) {
			joined = w.whenJobJoins()
		}
		again := c.lookAgainLocked(v)
		c.DispatchAndUnlock()
		select {
		case <-done:
			return
		case <-ctx.Done():
		case <-joined:
		case <-again:
			v.woken = true
		case turn <- struct{}{}:
			c.Lock()
			if t := next(v); t != nil && c.shortLocked() {
				c.runAwaitedAndUnlock(t, turn)
			} else {
				<-turn
				c.DispatchAndUnlock()
			}
		}
	}
}

// runAwaitedAndUnlock runs t, unless its context has ended. Either way its owner is told, and turn is given back.
func (c *Core) runAwaitedAndUnlock(t *Task, turn chan struct{}) {
	err := t.Ctx.Err()
	if err == nil {
		_ = c.runHereAndUnlock(t, nil, turn)
		return
	}
	if c.dropLocked(t, err); turn != nil {
		<-turn
	}
	c.DispatchAndUnlock()
}

func tryReceive(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
