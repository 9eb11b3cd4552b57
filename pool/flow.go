package pool

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/internal/stack"
)

// A Flow is a source of values and the stages that they pass through, in order.
// Nothing runs until [Flow.Each].
type Flow[T any] struct {
	// run calls emit with each value, one call at a time, and counts its goroutines among r's jobs.
	run   func(r *flowRun, await awaitFunc, emit func(T) error) error
	pools []*Pool // of its stages
}

// Source begins a flow with the values that produce emits. Emit blocks while
// the first stage is full, and fails once the flow has; produce should then
// return. It may be called from several goroutines, until produce returns.
func Source[T any](produce func(ctx context.Context, emit func(T) error) error) Flow[T] {
	if produce == nil {
		return Flow[T]{}
	}
	return Flow[T]{run: func(r *flowRun, _ awaitFunc, emit func(T) error) error {
		turns, returned := turns{run: r, next: make(chan struct{}, 1)}, false
		r.takeResource()
		defer r.leaveResource()
		defer turns.take(func() { returned = true })
		err := produce(r.ctx, func(value T) error {
			err := errLateValue
			turns.take(func() {
				if !returned {
					r.leaveResource()
					defer r.takeResource()
					err = pass(r, value, emit)
				}
			})
			return err
		})
		if err != nil {
			r.fail(err) // at once, since a call of emit may still be blocked
		}
		return err
	}}
}

var errLateValue = errors.New("tidepool: a source emitted a value after it had returned")

// turns are a lock that may be held for too long to be a mutex. One caller alone does not pay for the channel.
type turns struct {
	run     *flowRun
	callers atomic.Int64
	next    chan struct{}
}

func (t *turns) take(fn func()) {
	if t.callers.Add(1) > 1 {
		t.run.await(context.Background(), t.next)
	}
	defer func() {
		if t.callers.Add(-1) > 0 {
			t.next <- struct{}{}
		}
	}()
	fn()
}

// Stage passes each value of in through fn, on p's workers, and keeps their order.
//
// A stage holds a few times as many values as p may run, and then holds back the stage before it. While workers
// would be idle behind a slow value it takes more, up to what p can run and queue (1,024 if the queue is unbounded).
// A finished value waits without its worker, so a stage that is held back does
// not look busy, and only the slow stage's pool grows.
func Stage[In, Out any](in Flow[In], p *Pool, fn func(context.Context, In) (Out, error)) Flow[Out] {
	if in.run == nil || p == nil || fn == nil {
		return Flow[Out]{}
	}
	return Flow[Out]{pools: append(slices.Clip(in.pools), p), run: func(r *flowRun, await awaitFunc, emit func(Out) error) error {
		s := &stage[In, Out]{run: r, pool: p, watch: &r.watches[slices.Index(r.pools, p)], fn: fn, roomMade: make(chan struct{}, 1)}
		first := &item[In, Out]{stage: s}
		r.pending.Add(1)
		go s.feed(in, first)
		return s.drain(first, await, emit)
	}}
}

// Each runs the flow and calls consume with each value. When the source ends,
// the stages finish one after another. The first error anywhere, or the end of
// ctx, cancels them all. Either way Each returns when nothing of the flow is
// running, and leaves the pools open.
func (f Flow[T]) Each(ctx context.Context, consume func(T) error) error {
	if f.run == nil || consume == nil {
		return errors.New("tidepool: the flow has a nil source, pool or function")
	}
	r := &flowRun{pools: f.pools, watches: make([]core.Watch, len(f.pools))}
	home := callingPool(f.pools)
	if home < 0 {
		return f.each(ctx, r, home, consume)
	}
	if f.pools[home].open != nil {
		r.resource = make(chan struct{}, 1)
	}
	// The source has a goroutine of its own, and may wait for the pool too.
	return Nest(ctx, func(ctx context.Context) error { return f.each(ctx, r, home, consume) })
}

func (f Flow[T]) each(ctx context.Context, r *flowRun, home int, consume func(T) error) (err error) {
	r.init(ctx)
	for i, p := range f.pools {
		p.core.WatchGroup(r.ctx, &r.watches[i], &r.jobs)
	}
	defer func() {
		r.cancel(nil) // in case consume panicked
		if idle := r.whenIdle(); idle != nil {
			<-idle
		}
		err = r.err
	}()
	if err := f.run(r, r.callersAwait(home), consume); err != nil {
		r.fail(err)
	}
	return nil
}

// A flowRun is one call of [Flow.Each].
type flowRun struct {
	jobs
	pools   []*Pool
	watches []core.Watch // the stages of one pool share the first of its watches

	// If a task that has a resource runs the flow, both the source and a job in the
	// task's slot may use that. Whichever does has sent on this channel.
	resource chan struct{}
}

func (r *flowRun) takeResource() {
	if r.resource != nil {
		r.resource <- struct{}{}
	}
}

func (r *flowRun) leaveResource() {
	if r.resource != nil {
		<-r.resource
	}
}

// callingPool returns the index of a pool whose task the caller is, or -1.
func callingPool(pools []*Pool) int {
	return findCalling(pools, func(p *Pool) *stack.Mark { return p.core.Mark })
}

// await is [core.Await] for one who emits. If that is a task, it may hold
// the slot that the flow needs, so it runs the flow's jobs on its pool meanwhile.
func (r *flowRun) await(ctx context.Context, done <-chan struct{}) {
	if i := callingPool(r.pools); i >= 0 {
		r.pools[i].core.AwaitGroup(ctx, done, &r.watches[i])
	} else {
		core.Await(ctx, done)
	}
}

// An awaitFunc waits until done is closed or the flow fails.
type awaitFunc func(done <-chan struct{})

// awaitIdly is the [awaitFunc] of a goroutine that has no slot to run jobs in.
func (r *flowRun) awaitIdly(done <-chan struct{}) { core.Await(r.ctx, done) }

// callersAwait returns how the caller of Each waits. If it is a task of pools[home], or
// may borrow a task's slot through [Nest], it runs the flow's jobs on that pool meanwhile.
func (r *flowRun) callersAwait(home int) awaitFunc {
	if home < 0 {
		home = slices.IndexFunc(r.pools, func(p *Pool) bool { return p.core.TurnOf(r.ctx) != nil })
	}
	if home < 0 {
		return r.awaitIdly
	}
	p, turn := r.pools[home], r.resource
	if p.open == nil {
		turn = p.core.TurnOf(r.ctx)
	}
	return func(done <-chan struct{}) { p.core.AwaitInTurn(r.ctx, done, &r.watches[home], turn) }
}

// pass emits value, unless the flow has failed. If it does not get through, the
// flow fails, even if the caller should hide the error.
func pass[T any](r *flowRun, value T, emit func(T) error) error {
	err := r.ctx.Err()
	if err == nil {
		err = emit(value)
	}
	if err != nil {
		r.fail(err)
	}
	return err
}
