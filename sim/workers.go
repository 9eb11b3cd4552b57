package sim

import (
	"time"

	"github.com/tidepool/tidepool/internal/simrun"
)

// Prestart makes n workers ready at no cost in time. It is for time 0 only.
func (p *Pool) Prestart(n int) {
	if n = p.whole(n); p.engine.admitWorkers(n) {
		for range n {
			p.idle.PushBack(0)
		}
	}
}

// Grow starts workers until n are ready or starting.
func (p *Pool) Grow(n int) {
	missing := p.whole(n) - p.ready() - p.starting
	if missing <= 0 || !p.engine.admitWorkers(missing) {
		return
	}
	p.account()
	e := p.engine
	for range missing {
		e.starting.PushBack(start{ready: e.now + e.model.StartDelay, pool: p})
	}
	p.starting += missing
	p.totals.WorkerStarts += missing
}

// admitWorkers counts n new workers, or fails the run if they are too many.
func (e *engine) admitWorkers(n int) bool {
	if n > maxWorkers-e.score.workers {
		e.err = simrun.ErrTooManyWorkers
		return false
	}
	e.score.workersChanged(n)
	return true
}

// Shrink retires idle workers, the longest idle first, until only n are ready.
func (p *Pool) Shrink(n int) {
	for n = p.whole(n); p.ready() > n && p.idle.Len() > 0; {
		p.account()
		p.idle.PopFront()
		p.engine.score.workersChanged(-1)
	}
}

// Resize makes n the number of workers: it grows, shrinks, and retires busy workers as they finish.
func (p *Pool) Resize(n int) {
	p.keep = p.whole(n)
	p.Shrink(n)
	p.Grow(n)
}

// SetLimit caps the tasks that run at once. It never interrupts one.
func (p *Pool) SetLimit(n int) {
	p.limit = n
	p.dispatch()
}

// IdleSince returns when the worker idle longest became so, and false if none is idle.
func (p *Pool) IdleSince() (time.Duration, bool) {
	if p.idle.Len() == 0 {
		return 0, false
	}
	return *p.idle.At(0), true
}

func (p *Pool) workerReady() {
	p.account()
	p.starting--
	p.idle.PushBack(p.Now())
	if p.sampler != nil {
		p.sampler.WorkerStarted(p.engine.model.StartDelay)
	}
	p.workerFreed()
}
