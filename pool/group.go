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
	jobs  jobs
	pool  *Pool
	watch core.Watch
}

// Group returns an empty group. Its tasks get a context that ends when ctx
// does, when one of them fails, or when [Group.Wait] returns.
func (p *Pool) Group(ctx context.Context) *Group {
	g := &Group{pool: p}
	g.jobs.init(ctx)
	p.core.WatchGroup(g.jobs.ctx, &g.watch, &g.jobs)
	return g
}

// Go submits fn, as [Pool.Submit] does. A task that is refused fails the group,
// and once the group has failed no more of its tasks start.
func (g *Group) Go(fn func(context.Context) error) {
	if err := g.submit(fn, g.pool.whenFull); err != nil {
		g.jobs.Ended(err)
	}
}

// TryGo is [Group.Go] that never blocks. It reports whether fn was accepted. A
// full queue does not fail the group; any other refusal does.
func (g *Group) TryGo(fn func(context.Context) error) bool {
	err := g.submit(fn, Reject)
	switch {
	case errors.Is(err, ErrQueueFull):
		g.jobs.Ended(nil)
	case err != nil:
		g.jobs.Ended(err)
	}
	return err == nil
}

func (g *Group) submit(fn func(context.Context) error, whenFull FullPolicy) error {
	g.jobs.pending.Add(1)
	if fn == nil {
		return core.ErrNil
	}
	return g.pool.submitToGroup(&g.watch, core.Func(fn), whenFull)
}

// Wait returns the first error, once no task of the group is running or queued.
func (g *Group) Wait() error {
	if idle := g.jobs.whenIdle(); idle != nil {
		g.pool.core.AwaitGroup(context.Background(), idle, &g.watch)
	}
	g.jobs.cancel(nil)
	return g.jobs.err
}

// jobs are those of a group or a flow. The first that fails cancels the others.
type jobs struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	failed sync.Once
	err    error

	pending atomic.Int64
	mu      sync.Mutex
	idle    chan struct{} // closed when pending falls to 0; nil unless someone waits
}

func (j *jobs) init(ctx context.Context) {
	j.ctx, j.cancel = context.WithCancelCause(core.OrBackground(ctx))
}

// whenIdle returns a channel that is closed when no job is pending, or nil if none is.
func (j *jobs) whenIdle() <-chan struct{} {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.pending.Load() == 0 {
		return nil
	}
	if j.idle == nil {
		j.idle = make(chan struct{})
	}
	return j.idle
}

// Ended implements [core.Owner].
func (j *jobs) Ended(err error) {
	if err != nil {
		j.fail(err)
	}
	if j.pending.Add(-1) > 0 {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.idle != nil && j.pending.Load() == 0 {
		close(j.idle)
		j.idle = nil
	}
}

func (j *jobs) fail(err error) {
	j.failed.Do(func() {
		j.err = err
		j.cancel(err)
	})
}
