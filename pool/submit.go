package pool

import (
	"context"
	"runtime"

	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/window"
)

// The queue is the ring, and then the core's. That one holds what the ring cannot:
// jobs that must be able to leave by themselves or be served by their deadline, and
// any task that comes while the ring is full or latched.

// mostYields is how often a submitter yields to a full queue before it blocks. If
// tasks are short, workers make room meanwhile. Blocking would instead cost a
// sleep and a wake-up for every task from then on.
const mostYields = 4

// Submit queues fn. If it returns nil, fn will run, whatever becomes of ctx;
// only a [Pool.Close] that runs out of time drops it, and says so.
//
// If the queue is full, the pool's [FullPolicy] applies: by default Submit waits
// for room until ctx ends. A task that submits to its own pool does not wait. If the queue is then
// 65,536 over its size, that task runs fn itself, unless workers own a resource or a thread.
func (p *Pool) Submit(ctx context.Context, fn func()) error {
	ctx = core.OrBackground(ctx)
	if err := ctx.Err(); err != nil {
		return err
	}
	return p.submitPlain(ctx, fn, p.whenFull)
}

// TrySubmit is [Pool.Submit] that never blocks: it returns [ErrQueueFull] if there is no room.
func (p *Pool) TrySubmit(fn func()) error { return p.submitPlain(context.Background(), fn, Reject) }

// Do runs fn on a worker and returns its error, as [Go] and [Future.Wait] would.
// Once fn has started Do waits for it, so fn should heed its context.
func (p *Pool) Do(ctx context.Context, fn func(context.Context) error) error {
	if fn == nil {
		return core.ErrNil
	}
	return p.do(ctx, core.Func(fn))
}

// Nest is for a task that waits for goroutines of its own, which call Do, Wait or Each on its pool. It calls wait, which
// starts them and waits for them. A call that has wait's context and finds no slot free runs its tasks in this task's, one
// at a time. Without Nest such calls need a second slot. The task must do no other work until Nest returns.
func Nest(ctx context.Context, wait func(context.Context) error) error { return core.Nest(ctx, wait) }

func (p *Pool) do(ctx context.Context, job core.Job) error {
	return p.core.Do(ctx, job, func(w core.Work) error {
		_, err := p.submit(w.Ctx, &w, p.whenFull)
		return err
	})
}

func (p *Pool) submitPlain(ctx context.Context, fn func(), whenFull FullPolicy) error {
	if fn == nil {
		return core.ErrNil
	}
	if p.mayWake() && p.handOff(fn) || p.push(fn, groupJob{}) {
		return nil
	}
	_, err := p.submit(ctx, &core.Work{Plain: fn}, whenFull)
	return err
}

// submitToGroup submits a job of the group that w watches.
func (p *Pool) submitToGroup(w *core.Watch, job core.Job, whenFull FullPolicy) error {
	if !p.mayWake() && p.pushJob(w, job) {
		return nil
	}
	work := w.Work(job)
	_, err := p.submit(w.Ctx, &work, whenFull)
	return err
}

func (p *Pool) pushJob(w *core.Watch, job core.Job) bool {
	if w == nil || !w.Movable() || !p.push(nil, groupJob{job, w}) {
		return false
	}
	if !w.Movable() {
		p.core.Recall(w)
	}
	return true
}

// handOff gives fn straight to an idle worker, if there is one and no task waits.
func (p *Pool) handOff(fn func()) bool {
	c := &p.core
	c.Lock()
	if c.Recorder != nil || !p.mayHandOffLocked() {
		c.Unlock()
		return false
	}
	n := c.HandOffLocked()
	w := p.engageLocked()
	w.task.Plain, w.task.n, w.task.handed = fn, n, true
	p.wakeAndUnlock(w)
	return true
}

func (p *Pool) mayHandOffLocked() bool {
	c := &p.core
	return len(p.idle) > 0 && c.HeldLocked() < c.LimitLocked() && !c.ClosedLocked() && p.queuedLocked() == 0 && p.check == nil
}

// wakeAndUnlock may leave spare wrongly set, which only costs someone a dispatch.
func (p *Pool) wakeAndUnlock(w *worker) {
	p.core.Sampler.Load(p.core.HeldLocked()-p.core.OnLoan, 0)
	p.core.Unlock()
	w.wake <- struct{}{}
}

// push puts fn, or else j, in the ring, if that is open and has room.
func (p *Pool) push(fn func(), j groupJob) bool {
	s, n := p.ring.claim(false)
	if s == nil {
		return false
	}
	ticket := p.core.Sampler.Arrive(n)
	p.ring.publish(s, n, fn, j, ticket)
	// A dispatch also shows the sampler the load, so do it for each task that is timed.
	if ticket != (window.Ticket{}) || p.mayWake() {
		p.core.Dispatch()
	}
	return true
}

// submit is the way in for all work that takes the lock. If the work has to wait, it
// returns the task, which is only good for [core.Core.AwaitTask].
func (p *Pool) submit(ctx context.Context, work *core.Work, whenFull FullPolicy) (*core.Task, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c := &p.core
	c.Lock()
	if p.mayHandOffLocked() {
		t := c.NewTaskLocked(work, true)
		c.TakeSlotLocked(&t.Pass)
		w := p.engageLocked()
		w.task.job = t
		p.wakeAndUnlock(w)
		return nil, nil
	}
	if p.mayBorrowLocked() {
		c.Unlock()
		if p.borrow(work) {
			return nil, nil
		}
		c.Lock()
	}
	for yields := 0; yields < mostYields && whenFull == Wait && p.isFullLocked(); yields++ {
		c.Unlock()
		runtime.Gosched()
		if work.Plain != nil && p.push(work.Plain, groupJob{}) || p.pushJob(work.Watch, work.Job) {
			return nil, nil
		}
		c.Lock()
	}

	p.ring.tail.setLatch(true) // or the room could be taken while it is counted
	t := c.NewTaskLocked(work, false)
	if whenFull == RunInCaller && !c.ClosedLocked() && c.LimitLocked() > 0 && !c.HasRoomLocked() {
		c.SendAwayLocked(t)
		c.DispatchAndUnlock()
		(*driver)(p).RunHere(t)
		return nil, nil
	}
	return t, c.SubmitAndUnlock(ctx, t, whenFull != Reject)
}

// queuedLocked is how many tasks wait, those of blocked submitters included.
func (p *Pool) queuedLocked() int {
	_, inRing := p.ring.counts()
	return inRing + p.core.BacklogLocked()
}

// isFullLocked reports whether there is a queue, and as many tasks in it as its size.
func (p *Pool) isFullLocked() bool {
	return p.core.QueueSize > 0 && p.queuedLocked() >= p.core.QueueSize
}
