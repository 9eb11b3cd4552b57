package core

import (
	"context"
	"runtime"
	"time"

	"github.com/tidepool/tidepool/controller"
)

// restFromYielding is how many callers queue at once after a yield did not find a slot.
const restFromYielding = 4096

// NewGate returns a started core that has nothing to size but its slots.
func NewGate(cfg controller.Config, o Options) (*Core, error) {
	c := new(Core)
	return c, c.Start(cfg, o, c, nil)
}

// Enter waits for a slot and starts a task on the calling goroutine. Unless it fails,
// run the task inside [Core.Mark] and then call [Core.Leave].
func (c *Core) Enter(ctx context.Context, p *Pass) error {
	if err := c.acquire(ctx, p, true); err != nil {
		return err
	}
	c.Begin(p)
	return nil
}

// Reserve is [Core.Enter] for a task that needs more than a slot, so that the time to get
// a worker or a connection counts as waiting. Unless it fails, call [Core.Use] or [Core.Cancel].
func (c *Core) Reserve(ctx context.Context, p *Pass) error { return c.acquire(ctx, p, false) }

// ReserveLocked is [Core.Reserve] for a caller that has found a slot free.
func (c *Core) ReserveLocked(p *Pass) {
	c.arriveLocked(p, false)
	c.TakeSlotLocked(p)
	c.counts.reserved++
	c.Sampler.Load(c.busyLocked(), c.counts.reserved)
}

// Use starts a task that has reserved a slot.
func (c *Core) Use(p *Pass) {
	c.Lock()
	defer c.Unlock()
	c.counts.reserved--
	p.concurrency = c.busyLocked()
	c.Sampler.Load(c.busyLocked(), c.BacklogLocked()+c.counts.reserved)
	c.Begin(p)
}

// Cancel rejects a task that has reserved a slot but cannot start.
func (c *Core) Cancel(p *Pass) {
	c.Lock()
	defer c.DispatchAndUnlock()
	c.counts.reserved--
	c.held--
	c.rejectLocked(p)
}

// EnterAfter is [Core.Enter] for a task that has already waited somewhere else.
func (c *Core) EnterAfter(ctx context.Context, p *Pass, waited time.Duration) error {
	if waited == 0 {
		return c.Enter(ctx, p)
	}
	if err := c.Reserve(ctx, p); err != nil {
		return err
	}
	p.Backdate(waited)
	c.Use(p)
	return nil
}

// RejectAfter counts a task that has waited somewhere else, and will never start.
func (c *Core) RejectAfter(waited time.Duration) {
	c.Lock()
	defer c.Unlock()
	var p Pass
	c.arriveLocked(&p, false)
	p.arrived -= waited
	c.rejectLocked(&p)
}

// Leave ends a task that ran in ctx, and frees its slot.
func (c *Core) Leave(ctx context.Context, p *Pass, err error) {
	defer c.leave(p)
	c.End(ctx, p, err)
}

func (c *Core) leave(p *Pass) {
	c.Lock()
	c.LeaveLocked(p)
	if c.BacklogLocked() == 0 && !c.closed && c.Share == nil {
		c.Unlock()
		return
	}
	c.DispatchAndUnlock()
}

// Full reports whether a task that arrived now would have to wait.
func (c *Core) Full() bool {
	c.Lock()
	defer c.Unlock()
	return c.held >= c.limit || c.Starved
}

// Limited reports whether tasks are held back at all.
func (c *Core) Limited() bool {
	c.Lock()
	defer c.Unlock()
	return c.limit != Unlimited
}

func (c *Core) acquire(ctx context.Context, p *Pass, startsAtOnce bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c.Lock()
	c.YieldIfFullLocked()
	if c.held < c.limit && !c.closed && (c.Share == nil || c.BacklogLocked() == 0 && c.claimLocked(true)) { // so nobody waits
		if startsAtOnce {
			c.EnterLocked(p)
		} else {
			c.ReserveLocked(p)
		}
		c.Unlock()
		return nil
	}
	_, err := c.waitAndUnlock(ctx, p, !startsAtOnce, false)
	return err
}

// EnterLocked takes a free slot for a task that the calling goroutine is about to run.
func (c *Core) EnterLocked(p *Pass) {
	c.arriveLocked(p, true)
	c.TakeSlotLocked(p)
	c.Sampler.Load(c.held-c.OnLoan, 0)
}

// WaitAndUnlock queues such a task, and returns what the driver gave to [Core.PassLocked] when
// its turn came. That is nil if it is to run in the slot of the calling goroutine's own task.
func (c *Core) WaitAndUnlock(ctx context.Context, p *Pass, mayBlock bool) (worker any, err error) {
	return c.waitAndUnlock(ctx, p, false, mayBlock)
}

func (c *Core) waitAndUnlock(ctx context.Context, p *Pass, reserves, mayBlock bool) (worker any, err error) {
	w := c.newCaller()
	t := c.NewTaskLocked(&Work{Ctx: ctx, Owner: w}, false)
	t.reserves = reserves
	err = c.SubmitAndUnlock(ctx, t, mayBlock)
	*p, worker, w.worker = w.pass, w.worker, nil
	c.callers.Put(w)
	return worker, err
}

// YieldIfFullLocked lets other goroutines run before a caller queues. The slots may be held
// only by callers who have been let in and wait for a processor. To queue behind them
// would pass each slot to another such caller, at ten times the cost, while the load lasts.
func (c *Core) YieldIfFullLocked() {
	if c.held >= c.limit {
		c.yieldLocked() // apart, so that the check is inlined
	}
}

func (c *Core) yieldLocked() {
	if c.noYields > 0 {
		c.noYields--
		return
	}
	c.Unlock()
	runtime.Gosched()
	c.Lock()
	if c.held >= c.limit {
		c.noYields = restFromYielding
	}
}

// openGateLocked lets waiting callers in while there are slots.
func (c *Core) openGateLocked() {
	for c.claimLocked(c.BacklogLocked() > 0 && c.FreeLocked() > 0) {
		if t := c.NextLocked(); t != nil {
			c.PassLocked(t, nil)
		}
	}
}

// claimLocked reports whether the gate wants one more slot and may take it.
func (c *Core) claimLocked(more bool) bool {
	if c.Share == nil {
		return more
	}
	granted := c.Share.ClaimLocked(c.held, c.counts.inTime, more)
	c.Starved = more && !granted
	return granted
}

// RunsInCaller reports whether t is one that its caller waits to run itself.
func (t *Task) RunsInCaller() bool { return t != nil && t.Job == nil && t.Plain == nil }

// PassLocked hands such a task's slot, and a worker of the driver's, to its caller.
func (c *Core) PassLocked(t *Task, worker any) {
	if t.reserves {
		c.counts.reserved++
	}
	w := t.Owner.(*caller)
	w.pass, w.worker = t.Pass, worker
	c.freeLocked(t)
	w.verdict <- nil
}
