package pool

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/tidepool/tidepool/internal/core"
)

// A ResourcePool is a [Pool] whose workers each own an R, such as a connection
// or a subprocess. Only one task uses a resource at a time: if a task waits for
// another that has no worker, that one runs with the resource meanwhile.
// In a [Flow] that happens only while the source is in emit, or has returned.
type ResourcePool[R any] struct{ *Pool }

// NewResourcePool returns a running pool whose workers call open as they start
// and release, exactly once, as they retire. No more than Max resources are open
// at once. Both functions run on the worker's goroutine, never on a caller's.
//
// Opening is timed and retried as [WithWorkerStart] describes, so this returns no error of
// open's: tasks wait until it succeeds, and one that gives up is told why. [Pool.WaitReady]
// waits for the first Min. The context that open is given lasts until release has returned.
//
// A resource is replaced when its task returns an error that wraps [ErrBroken], panics or
// calls runtime.Goexit. See also [WithHealthCheck], [WithMaxUses] and [WithMaxLifetime].
func NewResourcePool[R any](
	cfg Config, open func(context.Context) (R, error), release func(R) error, opts ...Option,
) (*ResourcePool[R], error) {
	if open == nil || release == nil {
		return nil, errors.New("tidepool: NewResourcePool needs both a function to open a resource and one to release it")
	}
	p, err := New(cfg, append(slices.Clip(opts), func(o *options) {
		o.open = func(ctx context.Context) (any, error) { return open(ctx) }
		o.release = func(resource any) error { return release(typed[R](resource)) }
		if check, ok := o.typedCheck.(func(context.Context, R) error); ok {
			o.check = func(ctx context.Context, resource any) error { return check(ctx, typed[R](resource)) }
		}
	})...)
	if err != nil {
		return nil, err
	}
	return &ResourcePool[R]{p}, nil
}

func typed[R any](resource any) R {
	r, _ := resource.(R) // fails only for a nil interface, which is the zero R
	return r
}

// Use is [Pool.Do] for a function that takes a worker's resource. The worker lends it, and fn
// runs on the caller's goroutine. With [WithPinnedThreads] it runs on the worker's thread.
func (p *ResourcePool[R]) Use(ctx context.Context, fn func(context.Context, R) error) error {
	if fn == nil {
		return core.ErrNil
	}
	return p.use(core.OrBackground(ctx), useFunc[R](fn))
}

// Resource returns the resource of the worker whose task was given ctx, by
// [Go], a [Group], a stage or [Consume]. It is the task's until the task returns.
// For any other context it returns the zero R.
func (p *ResourcePool[R]) Resource(ctx context.Context) (r R) {
	if w := p.workerOf(ctx); w != nil {
		r = typed[R](w.resource)
	}
	return r
}

// A taskContext is that of a task whose worker has a resource.
type taskContext struct {
	context.Context
	worker *worker
}

// contextFor returns ctx as that of a task of w's. Tasks in a loop or a group share
// one context, and to wrap it anew each time would be a third of the cost of Use.
func (w *worker) contextFor(ctx context.Context) *taskContext {
	if w.lastContext != nil && w.lastContext.Context == ctx {
		return w.lastContext
	}
	c := &taskContext{ctx, w}
	if ctx == context.Background() || reflect.TypeOf(ctx).Kind() == reflect.Pointer { // to compare others could panic
		w.lastContext = c
	}
	return c
}

// workerKey finds a pool's worker in its task's context.
type workerKey struct{ pool *Pool }

func (c *taskContext) Value(key any) any {
	if key == (workerKey{c.worker.pool}) {
		return c.worker
	}
	return c.Context.Value(key)
}

func (p *Pool) workerOf(ctx context.Context) *worker {
	w, _ := core.OrBackground(ctx).Value(workerKey{p}).(*worker)
	return w
}

// A useFunc is the job of a call of Use.
type useFunc[R any] func(context.Context, R) error

func (f useFunc[R]) Run(ctx context.Context) error {
	return f(ctx, typed[R](ctx.(*taskContext).worker.resource))
}

// use runs job on the calling goroutine, with the resource of a worker whose own goroutine sleeps meanwhile.
func (p *Pool) use(ctx context.Context, job core.Job) error {
	if p.pinned {
		return p.do(ctx, job)
	}
	t := core.Task{Work: core.Work{Ctx: ctx, Job: job}}
	w, err := p.borrowWorker(ctx, &t.Pass)
	if err != nil {
		return err
	}
	defer p.giveBack(w, &t.Pass)
	if w == nil {
		w = p.callingOwner()
	}
	p.marked(w, func() { p.runJob(w, &t) })
	return t.Err
}

// borrowWorker waits for a slot and a worker. The worker is nil if the caller is to use its own task's.
func (p *Pool) borrowWorker(ctx context.Context, pass *core.Pass) (*worker, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c := &p.core
	c.Lock()
	c.YieldIfFullLocked()
	if p.mayHandOffLocked() {
		c.EnterLocked(pass)
		w := p.popIdleLocked()
		c.Unlock()
		return w, nil
	}
	p.ring.tail.setLatch(true) // or the room could be taken while it is counted
	given, err := c.WaitAndUnlock(ctx, pass, p.whenFull != Reject)
	w, _ := given.(*worker)
	return w, err
}

func (p *Pool) giveBack(w *worker, pass *core.Pass) {
	c := &p.core
	c.Lock()
	c.LeaveLocked(pass)
	switch {
	case w == nil:
	case p.spentLocked(w):
		p.retireLocked(w)
	default:
		p.idleAndUnlock(w)
		return
	}
	c.DispatchAndUnlock()
}
