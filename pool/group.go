package pool

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/tidepool/tidepool/internal/core"
)

// A Group is a set of tasks that fail together. Many groups can share one pool,
// and a task may add to its own group or make another.
type Group struct {
	pool   *Pool // in a flow, the pool whose task runs it, or nil
	ctx    context.Context
	cancel context.CancelCauseFunc
	watch  core.Watch
	failed sync.Once
	err    error

	pending atomic.Int64
	mu      sync.Mutex
	idle    chan struct{} // closed when pending falls to 0; nil unless someone waits
}

// Group returns an empty group. Its tasks get a context that ends when ctx
// does, when one of them fails, or when [Group.Wait] returns.
func (p *Pool) Group(ctx context.Context) *Group { return newGroup(ctx, p) }

func newGroup(ctx context.Context, p *Pool) *Group {
	g := &Group{pool: p}
	g.ctx, g.cancel = context.WithCancelCause(core.OrBackground(ctx))
	g.watch.Ctx, g.watch.Owner = g.ctx, (*groupOwner)(g)
	return g
}

// Go submits fn, as [Pool.Submit] does. A task that is refused fails the group,
// and once the group has failed no more of its tasks start.
func (g *Group) Go(fn func(context.Context) error) {
	if err := g.submit(fn, g.pool.whenFull); err != nil {
		g.taskEnded(err)
	}
}

// TryGo is [Group.Go] that never blocks. It reports whether fn was accepted. A
// full queue does not fail the group; any other refusal does.
func (g *Group) TryGo(fn func(context.Context) error) bool {
	err := g.submit(fn, Reject)
	switch {
	case errors.Is(err, ErrQueueFull):
		g.taskEnded(nil)
	case err != nil:
		g.taskEnded(err)
	}
	return err == nil
}

func (g *Group) submit(fn func(context.Context) error, whenFull FullPolicy) error {
	g.pending.Add(1)
	if fn == nil {
		return core.ErrNil
	}
	return g.pool.submitToGroup(&g.watch, core.Func(fn), whenFull)
}

// Wait returns the first error, once no task of the group is running or queued.
func (g *Group) Wait() error {
	if idle := g.whenIdle(); idle != nil {
		g.await(context.Background(), idle)
	}
	g.cancel(nil)
	return g.err
}

// await waits until done is closed or ctx ends. A task of the group's pool runs the group's waiting jobs meanwhile.
func (g *Group) await(ctx context.Context, done <-chan struct{}) {
	if g.pool != nil {
		g.pool.core.AwaitGroup(ctx, done, &g.watch)
		return
	}
	select {
	case <-done:
	case <-ctx.Done():
	}
}

// whenIdle returns a channel that is closed when no task is pending, or nil if none is.
func (g *Group) whenIdle() <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.pending.Load() == 0 {
		return nil
	}
	if g.idle == nil {
		g.idle = make(chan struct{})
	}
	return g.idle
}

// A groupOwner is a Group as the core sees it.
type groupOwner Group

func (o *groupOwner) Ended(err error) { (*Group)(o).taskEnded(err) }

func (g *Group) taskEnded(err error) {
	if err != nil {
		g.fail(err)
	}
	if g.pending.Add(-1) > 0 {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.idle != nil && g.pending.Load() == 0 {
		close(g.idle)
		g.idle = nil
	}
}

func (g *Group) fail(err error) {
	g.failed.Do(func() {
		g.err = err
		g.cancel(err)
	})
}
