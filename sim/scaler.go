package sim

import (
	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/scaling"
	"github.com/tidepool/tidepool/internal/simrun"
)

// Slots is the [Model]'s. If it is not 0, workers start and retire so many together, and a policy may act only at ticks.
func (p *Pool) Slots() int { return p.engine.model.Slots }

// whole rounds workers up to whole replicas.
func (p *Pool) whole(workers int) int {
	if p.Slots() <= 1 { // saves a division for most tasks
		return workers
	}
	return scaling.Replicas(min(workers, maxWorkers+1), p.Slots()) * p.Slots()
}

func (p *Pool) checkScaler() error {
	if p.Slots() > 0 && (p.Admit != nil || p.OnQueued != nil || p.OnCompletion != nil || p.OnIdle != nil) {
		return simrun.ErrNotAScaler
	}
	return nil
}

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
