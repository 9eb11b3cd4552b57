package pool

import (
	"context"
	"fmt"
	"log/slog"
	"time"
)

// A task stays in the queue until a worker that has just passed its check takes it. So no task
// is lost to a dead resource, and a caller can give up while a check hangs.

const (
	// defaultCheckEvery finds a dead resource about as soon as a new one could be opened.
	defaultCheckEvery = time.Second
	// checkTimeout is far more than a ping needs, since a check that runs out of time costs the resource.
	checkTimeout = 5 * time.Second
)

// A check says why a worker is checking its resource.
type check uint8

const (
	notChecking check = iota
	whileIdle
	forTask
)

// WithHealthCheck makes a [ResourcePool] call check on a resource when it is opened, before each use,
// and at the given interval while it is idle; 0 means a second. If check fails, the resource is replaced
// and the task takes another. Its context ends after 5 s. R must be the pool's type of resource.
func WithHealthCheck[R any](interval time.Duration, check func(context.Context, R) error) Option {
	return func(o *options) {
		if o.typedCheck, o.checkEvery = nil, interval; check != nil {
			o.typedCheck = check
		}
	}
}

// checkForTasksLocked sends an idle worker to check its resource for each task that could start.
func (p *Pool) checkForTasksLocked() {
	for len(p.idle) > 0 && p.checking[forTask] < min(p.queuedLocked(), p.core.FreeLocked()) {
		p.sendToCheckLocked(forTask)
	}
}

func (p *Pool) sendToCheckLocked(why check) {
	w := p.popIdleLocked()
	p.checking[why]++
	w.task.check = why
	w.wake <- struct{}{}
}

// planChecksLocked keeps checking idle workers for as long as the pool has any worker.
func (p *Pool) planChecksLocked() {
	if p.check == nil || p.checksPlanned || p.alive == 0 {
		return
	}
	p.checksPlanned = true
	time.AfterFunc(p.checkEvery, func() {
		p.core.Lock()
		defer p.core.Unlock()
		for len(p.idle) > 0 {
			p.sendToCheckLocked(whileIdle)
		}
		p.checksPlanned = false
		p.planChecksLocked()
	})
}

// checkHealth marks w as broken unless its resource passes. A check that takes
// too long ends the worker's own context, which costs less than a context for each.
func (p *Pool) checkHealth(w *worker) {
	if w.checkTimer == nil {
		w.checkTimer = time.AfterFunc(checkTimeout, func() {
			w.cancel(fmt.Errorf("the check took over %v: %w", checkTimeout, context.DeadlineExceeded))
		})
	} else {
		w.checkTimer.Reset(checkTimeout)
	}
	err := p.guard(func() error { return p.check(w.ctx, w.resource) })
	if !w.checkTimer.Stop() {
		<-w.ctx.Done()
		err = context.Cause(w.ctx)
	}
	if w.broken = err != nil; w.broken {
		p.core.Log(slog.LevelWarn, "a resource failed its health check; will replace it", "error", err)
	}
}
