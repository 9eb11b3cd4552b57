package pool

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/internal/stack"
)

// Without [WithStartTimeout], a start that hangs cannot be told from one that is merely slow.
// So another is tried beside it soon, and it is given up on only much later.
const (
	// leastPatience is how long a start may take before another is tried.
	leastPatience = 2 * time.Second
	// firstStartTimeout is how long it may take at all, until one has succeeded. A model server needs minutes.
	firstStartTimeout = 5 * time.Minute
	// leastStartTimeout is the same from then on.
	leastStartTimeout = 30 * time.Second
	// startMargin times the last start's length replaces each least, if it is longer.
	startMargin = 4
)

// starts is what a pool knows of how its workers start.
type starts struct {
	backoff           core.Backoff
	patience, timeout time.Duration
	lastSuccess       time.Time
	failsWithin       time.Duration // twice as long as the last failure took
}

// WaitReady returns once Min workers are ready, and starts them if they are lazy. If ctx
// ends first, the error also says why they have not started.
func (p *Pool) WaitReady(ctx context.Context) error {
	return p.await(ctx, func() bool {
		least := p.core.SizeLocked().Min
		p.peak = max(p.peak, least)
		return p.readyLocked() >= least
	})
}

// await waits until done, which it calls with the lock held, reports true, or until ctx ends or the pool closes.
func (p *Pool) await(ctx context.Context, done func() bool) error {
	ctx = core.OrBackground(ctx)
	p.core.Lock()
	defer p.core.DispatchAndUnlock()
	for {
		switch {
		case p.core.ClosedLocked():
			return ErrClosed
		case done():
			return nil
		case ctx.Err() != nil:
			return p.core.ExplainLocked(ctx.Err())
		}
		if p.changed == nil {
			p.changed = make(chan struct{})
		}
		changed := p.changed
		p.core.DispatchAndUnlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		p.core.Lock()
	}
}

// changedLocked wakes those who await.
func (p *Pool) changedLocked() {
	if p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
}

// startLocked adds a worker, and reports whether it could.
func (p *Pool) startLocked() bool {
	// A retired worker may still hold a connection or a thread, and Max bounds those too.
	if p.startsSlowly() && (p.alive >= p.core.SizeLocked().Max || p.backoff.Failing() && !p.backOffLocked()) {
		return false
	}
	p.alive++
	p.in[starting]++
	w := &worker{pool: p, wake: make(chan struct{}, 1)}
	if p.startsSlowly() {
		p.asked++
		w.number, w.asked, w.isRetry = p.asked, time.Now(), p.backoff.Failing()
		if w.isRetry {
			time.AfterFunc(p.failsWithin+p.backoff.Pause/4, func() { p.expectSuccess(w) })
		}
		w.timeout = cmp.Or(p.startTimeout, p.timeout)
		w.ctx, w.cancel = context.WithCancelCause(p.opening)
	} else {
		p.makeReadyLocked(w, 0)
	}
	if p.open != nil {
		w.mark = p.takeMarkLocked()
		p.owners = append(p.owners, w)
	}
	p.peak = max(p.peak, p.readyLocked()+p.in[starting])
	go p.work(w)
	return true
}

func (p *Pool) takeMarkLocked() *stack.Mark {
	last := len(p.marks) - 1
	if last < 0 {
		return stack.NewMark()
	}
	mark := p.marks[last]
	p.marks = p.marks[:last]
	return mark
}

func (p *Pool) makeReadyLocked(w *worker, took time.Duration) {
	p.moveLocked(w, lasting)
	p.idle = append(p.idle, w)
	p.core.Sampler.WorkerStarted(took)
}

// backOffLocked begins the next pause between attempts to start a worker, unless one is going on.
func (p *Pool) backOffLocked() bool {
	if !p.backoff.Next() {
		return false
	}
	time.AfterFunc(p.backoff.Pause, p.core.Dispatch)
	return true
}

// prepare runs the user's start-up functions, and reports whether w became ready.
func (p *Pool) prepare(w *worker) (ready bool) {
	timeout := time.AfterFunc(w.timeout, func() { p.timeOut(w) })
	defer timeout.Stop()
	if p.startTimeout == 0 {
		defer time.AfterFunc(leastPatience, func() { p.losePatience(w) }).Stop()
	}
	err := ErrGoexit
	defer func() { ready = p.prepared(w, err) }()
	err = p.guard(func() (err error) {
		if p.start != nil {
			err = p.start(w.ctx)
		}
		if p.open != nil && err == nil {
			w.resource, err = p.open(w.ctx)
			w.opened = err == nil
		}
		if p.check != nil && err == nil { // or one that is never healthy would be replaced without a pause
			err = p.check(w.ctx, w.resource)
		}
		return err
	})
	return false
}

// prepared ends w's start, unless it has timed out, and reports whether w is now ready.
func (p *Pool) prepared(w *worker, err error) bool {
	c := &p.core
	c.Lock()
	if w.state > overdue {
		c.Unlock()
		return false
	}
	// Workers asked for before the first failure say nothing new, however they fare.
	affectsBackoff := w.isRetry || !p.backoff.Failing()
	if err == nil {
		took := time.Since(w.asked)
		p.patience, p.timeout = max(leastPatience, startMargin*took), max(leastStartTimeout, startMargin*took)
		p.lastSuccess = time.Now()
		if affectsBackoff {
			p.forgetFailuresLocked()
		}
		p.makeReadyLocked(w, took)
		p.planLifeLocked(w)
		p.planChecksLocked()
	} else {
		p.moveLocked(w, retired)
		p.failsWithin = 2 * time.Since(w.asked)
		p.startFailedLocked(err)
	}
	c.DispatchAndUnlock()
	if err != nil && p.opening.Err() == nil {
		c.StartFailed(err)
	}
	return err == nil
}

func (p *Pool) startFailedLocked(err error) {
	p.core.Cause, p.core.Starved = fmt.Errorf("tidepool: cannot start a worker: %w", err), true
	if !p.backoff.Failing() {
		p.backOffLocked()
	}
}

func (p *Pool) forgetFailuresLocked() {
	p.backoff, p.core.Cause, p.core.Starved = core.Backoff{}, nil, false
}

// expectSuccess ends the pauses if w has come further than the starts that failed. To wait
// until it is ready would make all other workers late by the time that one takes to start.
func (p *Pool) expectSuccess(w *worker) {
	p.core.Lock()
	defer p.core.DispatchAndUnlock()
	if w.state == starting {
		p.backoff = core.Backoff{}
	}
}

// timeOut fails w's start, whether or not the user's function heeds its context.
func (p *Pool) timeOut(w *worker) {
	err := fmt.Errorf("it was not ready after %v (see WithStartTimeout): %w", w.timeout, context.DeadlineExceeded)
	p.core.Lock()
	if p.lastSuccess.IsZero() { // they may all need longer
		p.timeout = max(p.timeout, 2*w.timeout)
	}
	p.core.Unlock()
	p.prepared(w, err)
	p.core.Lock()
	defer p.core.Unlock()
	if w.state == retired {
		w.cancel(err)
	}
}

// losePatience stops counting on w if it has been starting for long, so that another is started.
func (p *Pool) losePatience(w *worker) {
	c := &p.core
	c.Lock()
	patience, age := p.patience, time.Since(w.asked)
	if w.state != starting || age < patience {
		if w.state == starting {
			time.AfterFunc(patience-age, func() { p.losePatience(w) })
		}
		c.Unlock()
		return
	}
	if p.lastSuccess.Before(w.asked) { // they may all need longer, so few more are tried
		p.patience = 2 * patience
	}
	p.moveLocked(w, overdue)
	if c.Cause == nil {
		c.Cause = fmt.Errorf("tidepool: a worker has taken over %v to start", patience)
	}
	c.DispatchAndUnlock()
	c.Log(slog.LevelWarn, "a worker is slow to start; will try another beside it", "after", patience)
}
