package wrap

import (
	"context"
	"fmt"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/window"
)

// askAgainAfter is the pause before a full pool is asked for a worker again. One
// that never blocks does refuse now and then, since a slot is free a moment before
// the worker that held it is.
const askAgainAfter = time.Millisecond

// A poolDriver is a Pool as its core and its controller see it.
type poolDriver Pool

func (d *poolDriver) OwnQueue() (accepted uint64, waiting int) { return 0, 0 }
func (d *poolDriver) RecallLocked(*core.Watch)                 {}

// FinishedLocked makes sure that the wrapped pool is given nothing after Close.
func (d *poolDriver) FinishedLocked() bool { return d.calling == 0 }

func (d *poolDriver) DispatchLocked() chan<- struct{} {
	if !d.expecting && d.core.BacklogLocked() > 0 && d.core.FreeLocked() > 0 {
		d.calling++
		d.called++
		d.expecting = true
		go d.callWorker()
	}
	return nil
}

// callWorker gets a worker for the queue. If the wrapped pool was closed, this
// goroutine stands in for one, because Submit has promised.
func (d *poolDriver) callWorker() {
	defer d.core.Catch(new(error)) // as the wrapped pool would have
	if !d.ask() {
		d.work()
	}
}

func (d *poolDriver) ask() (accepted bool) {
	defer func() {
		d.core.Lock()
		defer d.core.DispatchAndUnlock()
		d.calling--
	}()
	for d.hooks.Submit(d.worker) != nil {
		if d.hooks.Closed == nil || d.hooks.Closed() || !d.needed() {
			return false
		}
		time.Sleep(askAgainAfter)
	}
	return true
}

func (d *poolDriver) needed() bool {
	d.core.Lock()
	defer d.core.Unlock()
	return d.core.BacklogLocked() > 0
}

// work runs tasks while any may start. Leaving the next one to the wrapped pool
// would block, since this worker is not free yet.
func (d *poolDriver) work() {
	c := &d.core
	c.Lock()
	d.called--
	d.expecting, d.overdue, d.recall, c.Starved = false, false, core.Backoff{}, false
	t := c.NextLocked()
	c.DispatchAndUnlock()
	defer func() {
		if t != nil { // it ended the goroutine
			c.Finish(t)
		}
	}()
	c.Mark.Call(func() {
		for t != nil {
			d.run(t)
			c.Lock()
			c.FinishLocked(t)
			t = c.NextLocked()
			c.DispatchAndUnlock()
		}
	})
}

// run leaves the panic of a plain function to the wrapped pool.
func (d *poolDriver) run(t *core.Task) {
	if t.Plain == nil {
		d.core.Run(t.Ctx, t)
		return
	}
	err := errAborted
	defer func() { d.core.End(context.Background(), &t.Pass, err) }()
	d.core.Begin(&t.Pass)
	t.Plain()
	err = nil
}

func (d *poolDriver) RunHere(t *core.Task) {
	defer d.core.Finish(t)
	d.core.Mark.Call(func() { d.core.Run(t.Context(), t) })
}

func (d *poolDriver) Read() (r window.Reading) {
	d.core.Lock()
	r, starved := d.core.ReadLocked(), d.core.Starved
	d.core.Unlock()
	defer d.core.Catch(new(error))
	switch {
	case r.Limit == 0: // only the pool holds tasks back
		if size := d.size(); size != core.Unlimited {
			r.Limit = size * max(1, d.hooks.parts)
		}
	case starved && r.Queued > 0: // as a pond subpool is by its parent
		r.Limit = min(r.Limit, max(1, r.Busy))
	}
	if d.hooks.Workers != nil {
		r.Workers = max(r.Busy, d.hooks.Workers())
	}
	return r
}

// Resize keeps the wrapped pool large enough for the limit. The core is what
// enforces that: ants, for one, lets idle workers run past a lowered size.
func (d *poolDriver) Resize(size controller.Size) (err error) {
	d.resizeMu.Lock()
	defer d.resizeMu.Unlock()
	defer d.core.Catch(&err)
	if !d.resized {
		d.resized, d.ownSize = true, d.hooks.Size()
		d.resizePool(size.Max) // to find out now if resizes are ignored
	}
	wanted := size.Limit
	if size.Tentative {
		wanted = size.Max
	}
	d.resizePool(wanted + d.lostWorkers())
	carried, most := d.size(), size.Max
	if size.Limit = min(size.Limit, carried); d.ignores {
		size.Max = min(size.Max, carried)
	}

	d.core.Lock()
	if size.Limit > d.core.SizeLocked().Limit {
		d.expecting = false // a pond with no queue does not wake a blocked submitter when it grows
	}
	d.core.SetSizeLocked(size)
	d.core.DispatchAndUnlock()

	// Compared with Max, so that the error does not come and go as the limit moves.
	if size.Max < most {
		return fmt.Errorf("%w: the pool ignores resizes and runs %d at once, below Max (%d); lower Max, or make the pool resizable (in ants, drop PreAlloc)",
			ErrNotResized, carried, most)
	}
	return nil
}

// lostWorkers looks after a call that has gone unanswered for a whole tick, and returns how
// many workers the pool may count that it does not have. A pond subpool accepts a task, and
// counts a worker for it, even if its parent then refuses it. So another is called, now and then.
func (d *poolDriver) lostWorkers() int {
	d.core.Lock()
	defer d.core.Unlock()
	lost := d.called - d.calling
	if d.expecting && d.overdue {
		d.core.Starved = true
		if d.calling > 0 || !d.recall.Next() {
			return max(0, lost)
		}
		d.expecting = false
	}
	if d.overdue = d.expecting || d.core.Starved; d.expecting {
		lost-- // the latest may well come
	}
	return max(0, lost)
}

func (d *poolDriver) resizePool(size int) {
	if d.size() != size {
		d.hooks.Resize(size)
		d.ignores = d.size() != size
	}
}

func (d *poolDriver) Release(cfg Config) {
	d.resizeMu.Lock()
	defer d.resizeMu.Unlock()
	defer d.core.Release(cfg)
	defer d.core.Catch(new(error))
	if d.resized {
		d.resized = false
		d.hooks.Resize(d.ownSize)
	}
}

func (d *poolDriver) size() int { return unlimitedIfZero(d.hooks.Size()) }

// unlimitedIfZero converts from the way that most pools say that there is no limit.
func unlimitedIfZero(limit int) int {
	if limit <= 0 {
		return core.Unlimited
	}
	return limit
}
