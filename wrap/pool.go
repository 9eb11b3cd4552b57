package wrap

import (
	"context"
	"sync"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/core"
)

// Hooks describe a pool of goroutines to [NewPool]. They must be safe for concurrent use.
type Hooks struct {
	// Submit runs a task on the pool, or returns an error. It may block.
	Submit func(task func()) error
	// Size returns how many tasks the pool runs at once: 0 or less if there is no limit.
	Size func() int
	// Resize changes that, without waiting for running tasks. It gets 1 or more,
	// or the pool's own size back.
	Resize func(size int)

	// Workers, if set, returns how many workers exist, idle ones included.
	Workers func() int
	// Closed, if set, tells a pool that was closed from one that is full for the
	// moment. Without it, work that Submit refuses runs on a goroutine of its own.
	Closed func() bool

	parts int // if above 1, Size and Resize are of each of this many sub-pools
}

// A Pool queues tasks in front of a pool of goroutines, and resizes that pool
// to carry the limit. It is safe for concurrent use.
//
// If the wrapped pool cannot give that many workers, Stats.Limit is the number that really run.
// If it is closed first, the tasks that were accepted run on goroutines of their own.
//
// It has the methods of [controller.Controls], such as Stats and Reconfigure.
type Pool struct {
	*controller.Controls
	hooks  Hooks
	worker func() // poolDriver.work, bound once, since binding allocates

	// The core's lock guards these. Tasks wait in the core's queue, and the wrapped pool's
	// workers are called to take them: one at a time, each calling the next if tasks are
	// left. So short tasks are not spread over more workers than it takes to keep up.
	core      core.Core
	calling   int  // goroutines inside Hooks.Submit
	called    int  // workers that were called and have not come
	expecting bool // the latest of them should come any moment
	overdue   bool // it was expected at the last tick already
	recall    core.Backoff

	resizeMu sync.Mutex // comes before the core's lock
	resized  bool       // ownSize is to be given back
	ownSize  int
	ignores  bool // the last resize had no effect
}

// NewPool sizes any pool that can be resized.
func NewPool(hooks Hooks, cfg Config, opts ...Option) (*Pool, error) {
	if hooks.Submit == nil || hooks.Size == nil || hooks.Resize == nil {
		return nil, core.Invalid("Hooks needs Submit, Size and Resize")
	}
	p := &Pool{hooks: hooks}
	d := (*poolDriver)(p)
	p.Controls, p.worker = controller.NewControls(cfg, &p.core), d.work
	if err := p.core.Start(cfg, options{QueueSize: core.DefaultQueueSize}.with(opts), d, d); err != nil {
		return nil, err
	}
	return p, nil
}

// Submit queues fn, and blocks while the queue is full, unless the caller is one of
// the pool's own tasks. If it returns nil, fn will run, whatever becomes of ctx; only a
// [Pool.Close] that runs out of time drops it. A panic in fn goes to the wrapped pool.
//
// In observe-only mode fn goes straight to the wrapped pool, which blocks,
// queues or refuses as it always did.
func (w *Pool) Submit(ctx context.Context, fn func()) error {
	if fn == nil {
		return core.ErrNil
	}
	return w.submit(core.OrBackground(ctx), &core.Work{Plain: fn})
}

// Do runs fn on one of the wrapped pool's workers and returns its error, which the
// controller sees too. If ctx ends before fn starts, fn does not run. Once it has
// started Do waits for it, so it should heed its context. A panic is logged, and
// returned as a [*PanicError].
func (w *Pool) Do(ctx context.Context, fn func(context.Context) error) error {
	if fn == nil {
		return core.ErrNil
	}
	return w.core.Do(ctx, core.Func(fn), func(work core.Work) error { return w.submit(work.Ctx, &work) })
}

func (w *Pool) submit(ctx context.Context, work *core.Work) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if w.hooks.Closed != nil && w.hooks.Closed() {
		return ErrClosed
	}
	c := &w.core
	c.Lock()
	if work.Plain != nil && c.LimitLocked() == core.Unlimited && !c.ClosedLocked() {
		return w.passOnAndUnlock(work.Plain)
	}
	return c.SubmitAndUnlock(ctx, c.NewTaskLocked(work, false), true)
}

// passOnAndUnlock submits fn to the wrapped pool, and only measures it.
func (w *Pool) passOnAndUnlock(fn func()) error {
	c, pass := &w.core, new(core.Pass)
	c.ReserveLocked(pass)
	c.Unlock()
	err := w.hooks.Submit(func() {
		c.Use(pass)
		err := errAborted
		defer func() { c.Leave(context.Background(), pass, err) }()
		c.Mark.Call(fn)
		err = nil
	})
	if err != nil {
		c.Cancel(pass)
	}
	return err
}

// Close refuses further tasks with [ErrClosed], waits for those accepted, and gives
// the wrapped pool its own size back. It leaves that pool open. If ctx ends first it
// drops the tasks that have not started, and returns a [*CloseError] that counts them.
func (w *Pool) Close(ctx context.Context) error { return w.core.Close(ctx) }
