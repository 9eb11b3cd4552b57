// Package controller closes the loop: each interval it takes a sample, asks the
// estimator, and resizes its target for the next window.
//
// Most programs need only [Config] and [Stats]; the packages pool and wrap run
// a [Controller] for them.
package controller

import (
	"sync"
	"time"

	"github.com/tidepool/tidepool/estimator"
	"github.com/tidepool/tidepool/window"
)

// windowSamples is how many intervals the rates in [Stats] cover.
const windowSamples = 10

// A Controller sizes one [Target]. It is safe for concurrent use.
type Controller struct {
	target     Target
	sampler    *window.Sampler
	isOverload func(error) bool

	mu         sync.Mutex
	cfg        Config
	window     *window.Window
	estimator  *estimator.Estimator
	sample     window.Sample // the latest, even if it was kept out of the window
	slowStarts bool          // some worker has taken time to start
	suspension suspension
	totals     Totals
	announced  Decision
}

// New returns a controller for target. It does not call the target: give that
// the [Controller.Sampler] and its first [Controller.Size], then either call
// [Controller.Start] or drive [Controller.Step] by the same clock.
func New(cfg Config, target Target, clock window.Clock) (*Controller, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	cfg = cfg.WithDefaults()
	return &Controller{
		target:     target,
		sampler:    window.NewSampler(clock, cfg.TargetWait),
		isOverload: cfg.IsOverload,
		cfg:        cfg,
		window:     window.New(windowSamples),
		estimator:  estimator.New(cfg.goal()),
	}, nil
}

// Sampler returns the sampler to which the target reports its tasks.
func (c *Controller) Sampler() *window.Sampler { return c.sampler }

// Config returns the configuration in force, with defaults filled in.
func (c *Controller) Config() Config {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.cfg
}

// Size returns the size last decided on.
func (c *Controller) Size() Size {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sizeLocked(c.estimator.Suggestion())
}

// Step ends the interval at now and resizes the target for the next one. Any
// number of idle intervals may pass in one step.
func (c *Controller) Step(now time.Time) Decision {
	c.mu.Lock()
	c.sampler.Collect(now, c.target.Read(), &c.sample)
	c.slowStarts = c.slowStarts || c.sample.Starts.Max > 0
	c.totals.add(&c.sample)
	if c.suspension.spannedBy(&c.sample, c.cfg.Interval) {
		c.sampler.Distrust()
	} else {
		c.window.Push(&c.sample)
		c.estimator.Update(c.window)
	}
	d := Decision{Time: now, State: c.sample.State, Suggestion: c.estimator.Suggestion(), Observed: c.cfg.ObserveOnly}
	d.Err = c.resizeLocked(d.Suggestion)
	if !d.differsFrom(&c.announced) {
		c.mu.Unlock()
		return d
	}
	newFailure := d.Err != nil && c.announced.Err == nil
	c.announced = d
	listeners := listeners{c.cfg.Name, c.cfg.Logger, c.cfg.OnDecision}
	c.mu.Unlock()

	listeners.announce(d, newFailure) // unlocked, so that a listener may call Stats
	return d
}

func (c *Controller) sizeLocked(s estimator.Suggestion) Size {
	return Size{
		Min: c.cfg.Min, Max: c.cfg.Max, Suggested: s.SuggestedNumberOfWorkerThreads, Limit: s.Ceiling,
		RunTimes: c.window.RunTimes(),
	}
}

func (c *Controller) resizeLocked(s estimator.Suggestion) error {
	if c.cfg.ObserveOnly {
		return nil
	}
	return c.target.Resize(c.sizeLocked(s))
}
