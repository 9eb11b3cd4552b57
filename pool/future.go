package pool

import (
	"context"
	"sync/atomic"

	"github.com/tidepool/tidepool/internal/core"
)

// A Future is the result of a task that may not have run yet.
type Future[T any] struct {
	pool *Pool
	fn   func(context.Context) (T, error)
	task *core.Task // nil if it never had to wait

	done  event
	value T
	err   error
}

// Go submits fn to p, as [Pool.Submit] does, and returns its result to come. If
// ctx ends before fn starts, fn does not run and the result is ctx's error at
// once. If the task is refused, the result is the reason.
func Go[T any](ctx context.Context, p *Pool, fn func(context.Context) (T, error)) *Future[T] {
	f := &Future[T]{pool: p, fn: fn}
	j, err := (*futureJob[T])(f), core.ErrNil
	if fn != nil {
		ctx = core.OrBackground(ctx)
		f.task, err = p.submit(ctx, &core.Work{Ctx: ctx, Job: j, Owner: j}, p.whenFull)
	}
	if err != nil {
		j.Ended(err)
	}
	return f
}

// Done returns a channel that is closed when the result is there. A task of the
// same pool should use [Future.Wait], which cannot be left waiting for its own worker.
func (f *Future[T]) Done() <-chan struct{} { return f.done.channel() }

// Wait returns the result when it is there. If the task panicked, the error is a [*PanicError].
func (f *Future[T]) Wait() (T, error) { return f.WaitContext(context.Background()) }

// WaitContext is [Future.Wait] that returns ctx's error if ctx ends first. The task
// goes on, and may be waited for again. A caller that is itself a task of the
// pool may have begun to run this one, and then finishes it.
func (f *Future[T]) WaitContext(ctx context.Context) (T, error) {
	if !f.done.isSet() {
		ctx = core.OrBackground(ctx)
		f.pool.core.AwaitTask(ctx, f.Done(), f.task, (*futureJob[T])(f))
		if !f.done.isSet() {
			return *new(T), ctx.Err()
		}
	}
	return f.value, f.err
}

// A futureJob is a Future as the core sees it.
type futureJob[T any] Future[T]

func (j *futureJob[T]) Run(ctx context.Context) (err error) {
	j.value, err = j.fn(ctx)
	return err
}

func (j *futureJob[T]) Ended(err error) {
	j.fn, j.err = nil, err
	j.done.set()
}

// An event happens once. It makes a channel only if someone waits before then.
type event struct{ state atomic.Pointer[chan struct{}] }

// happened is the state of every event that has been set.
var happened = func() *chan struct{} {
	c := make(chan struct{})
	close(c)
	return &c
}()

func (e *event) isSet() bool { return e.state.Load() == happened }

func (e *event) set() {
	if c := e.state.Swap(happened); c != nil {
		close(*c)
	}
}

func (e *event) channel() <-chan struct{} {
	if e.state.Load() == nil {
		e.state.CompareAndSwap(nil, new(make(chan struct{})))
	}
	return *e.state.Load()
}
