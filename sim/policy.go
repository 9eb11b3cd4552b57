package sim

import (
	"fmt"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/queue"
	"github.com/tidepool/tidepool/internal/scaling"
	"github.com/tidepool/tidepool/internal/stock"
	"github.com/tidepool/tidepool/window"
)

// Fixed keeps size workers, all ready from time 0.
func Fixed(size int) Policy {
	return func(p *Pool) error {
		if size < 1 {
			return fmt.Errorf("the fixed size is %d; it must be 1 or more", size)
		}
		p.Prestart(size)
		return nil
	}
}

// Adaptive sizes the pool as Tidepool does: as its scaler does, if the model has Slots.
func Adaptive(cfg controller.Config) Policy {
	return func(p *Pool) error {
		if p.Slots() > 0 {
			return attachScaler(p, cfg)
		}
		clock := window.Clock{Origin: p.origin(), Elapsed: p.Now}
		target := &target{pool: p}
		c, err := controller.New(cfg, target, clock)
		if err != nil {
			return err
		}
		p.sampler, p.controller = c.Sampler(), c
		target.attach(cfg.Min)
		if cfg.Min > 0 { // a live pool has timed these starts
			p.sampler.WorkerStarted(p.engine.model.StartDelay)
		}
		p.Every(c.Config().Interval, func() {
			p.suggestion = c.Step(p.Date()).Suggestion
		})
		return target.Resize(c.Size())
	}
}

// A target puts a simulated pool under a controller.
type target struct {
	stock stock.Stock

	pool     *Pool
	size     controller.Size
	excusing bool // a timer is set for it
}

// attach readies the workers of time 0, and hooks into the pool.
func (t *target) attach(minWorkers int) {
	t.pool.Prestart(minWorkers)
	t.pool.OnQueued = t.grow
	if t.pool.engine.model.Deadline > 0 {
		t.pool.queue.callers = new(queue.Queue[waiter])
	}
}

func (t *target) Read() window.Reading {
	totals := &t.pool.totals
	return window.Reading{
		Arrivals:    uint64(totals.Arrivals),
		Completions: uint64(totals.Completions),
		Rejections:  uint64(totals.Rejections),
		State:       t.pool.State(),
	}
}

func (t *target) Resize(size controller.Size) error {
	t.size = size
	if t.pool.spare = 0; size.Tentative {
		t.pool.spare = size.Max - size.Limit
	}
	if callers := t.pool.queue.callers; callers != nil {
		callers.SetPace(size.RunTimes, size.Limit, size.Limit < size.Max)
	}
	t.pool.SetLimit(size.Limit)
	t.pool.keep = size.Limit + size.Spare
	t.pool.Shrink(t.kept())
	t.grow()
	return nil
}

// kept returns how many workers may stay. Call it once at each tick.
func (t *target) kept() int {
	if !t.pool.engine.model.Database {
		return t.wanted() + t.size.Spare
	}
	const plainIdle = 2 // database/sql's default
	_, keep := t.stock.Plan(t.pool.Date(), t.size, t.Read(), plainIdle)
	return keep
}

func (t *target) grow() {
	p := t.pool
	p.Grow(t.wanted())
	if callers := p.queue.callers; t.size.Tentative && callers != nil && callers.Len() > 0 && !t.excusing {
		t.excusing = true
		p.At(callers.Due(), t.excuse)
	}
}

// excuse lets callers who have waited long start above a tentative limit.
func (t *target) excuse() {
	p, q := t.pool, &t.pool.queue
	t.excusing = false
	for t.size.Tentative && p.busy+q.excused() < t.size.Max {
		overdue := q.callers.Overdue(p.Now())
		if overdue == nil {
			t.grow()
			break
		}
		q.inOrder.PushBack(overdue.Value)
	}
	p.Grow(p.busy + q.excused())
	p.dispatch()
}

func (t *target) wanted() int { return t.size.Workers(t.pool.busy + t.pool.queue.Len()) }

// attachScaler runs the scaler's loop, which is shown at each tick what a scrape would show.
func attachScaler(p *Pool, cfg controller.Config) error {
	if err := cfg.Validate(); err != nil {
		return err
	}
	slots, delay := p.Slots(), p.engine.model.StartDelay
	settings := scaling.FromConfig(cfg, slots, delay)
	loop, err := scaling.New(settings)
	if err != nil {
		return err
	}
	replicas, completions := settings.Min, 0
	p.controller = loop.Controller()
	p.Prestart(replicas * slots)
	p.Every(settings.Interval, func() {
		now, state := p.Date(), p.State()
		completed := p.totals.Completions - completions
		completions += completed
		replicas = loop.Step(scaling.Observation{
			Totals:   scaling.Totals{Time: now, Running: float64(state.Busy), Waiting: float64(state.Queued), Completed: float64(completed), Scraped: now},
			Replicas: replicas, Ready: min(replicas, state.Workers/slots),
		}).Replicas
		p.suggestion = loop.Suggestion()
		p.Resize(replicas * slots)
	})
	return nil
}
