package pool

import (
	"cmp"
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
	// checkPatience is how long a task waits for one check before another worker is checked for it too.
	checkPatience = 100 * time.Millisecond
	// checkTimeout is far more than a ping needs, since a check that runs out of time costs the resource.
	checkTimeout = 5 * time.Second
)

// A check says why a worker is checking its resource.
type check uint8

const (
	notChecking check = iota
	whileIdle         // or for a task that has stopped waiting for it
	forTask
)

// WithHealthCheck makes a [ResourcePool] call check on a resource when it is opened, before each use,
// and at the given interval while it is idle; 0 means a second. If check fails, the resource is replaced
// and the task takes another. After 5 s it has failed, and its context ends. R must be the pool's type of resource.
func WithHealthCheck[R any](interval time.Duration, check func(context.Context, R) error) Option {
	return func(o *options) {
		if o.typedCheck, o.checkEvery = nil, interval; check != nil {
			o.typedCheck = check
		}
	}
}

// checkForTasksLocked sends an idle worker to check its resource for each task that could start.
func (p *Pool) checkForTasksLocked() {
	for len(p.idle) > 0 && p.checkingForTasks < min(p.queuedLocked(), p.core.FreeLocked()) {
		p.sendToCheckLocked(forTask)
	}
}

func (p *Pool) sendToCheckLocked(why check) {
	w := p.popIdleLocked()
	p.setCheckLocked(w, why)
	w.checkBegan, w.task.check = time.Now(), true
	if w.checkTimer == nil {
		w.checkTimer = p.afterLocked(checkPatience, p.watchCheckLocked, w)
	} else {
		w.checkTimer.Reset(checkPatience)
	}
	w.wake <- struct{}{}
}

func (p *Pool) setCheckLocked(w *worker, why check) {
	if w.check == forTask {
		p.checkingForTasks--
	}
	if w.check = why; why == forTask {
		p.checkingForTasks++
	}
}

// watchCheckLocked first lets a task try another worker, and later gives up on w, whether or not
// the check heeds its context. That is the worker's own, which costs less than one for each check.
func (p *Pool) watchCheckLocked(w *worker) {
	switch took := time.Since(w.checkBegan); {
	case w.check == notChecking, took < checkPatience: // the timer was for an earlier check
	case took < checkTimeout:
		p.setCheckLocked(w, whileIdle)
		w.checkTimer.Reset(checkTimeout - took)
	default:
		err := fmt.Errorf("a health check took over %v: %w", checkTimeout, context.DeadlineExceeded)
		w.cancel(err)
		p.loseLocked(w, err)
	}
}

// loseLocked ends w. If it has to be replaced, that is paced and explained as after a failed start.
func (p *Pool) loseLocked(w *worker, err error) {
	if p.endLocked(w); p.in[lasting]+p.in[starting] < p.wantedLocked() {
		p.startFailedLocked(err)
	}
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

// checkHealth marks w as broken unless its resource passes.
func (p *Pool) checkHealth(w *worker) {
	err := ErrGoexit
	defer func() {
		p.core.Lock()
		w.checkTimer.Stop()
		if err = cmp.Or(context.Cause(w.ctx), err); err != nil && w.uses == 0 && w.check == forTask {
			p.loseLocked(w, err) // or resources that die young would be opened without a pause
		}
		p.setCheckLocked(w, notChecking)
		p.core.Unlock()
		if w.broken = err != nil; w.broken {
			p.core.Log(slog.LevelWarn, "a resource failed its health check; will replace it", "error", err)
		}
	}()
	err = p.guard(func() error { return p.check(w.ctx, w.resource) })
}
