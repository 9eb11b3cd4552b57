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
	target    Target
	sampler   *window.Sampler
	listeners listeners

	mu         sync.Mutex
	cfg        Config
	window     *window.Window
	estimator  *estimator.Estimator
	sample     window.Sample // the latest, even if it was kept out of the window
	startDelay time.Duration // see Size
	unread     bool          // Config.Store failed to load
	suspension suspension
	totals     Stats // only its sums are set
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
	c := &Controller{
		target:    target,
		sampler:   window.NewSampler(clock, cfg.TargetWait),
		cfg:       cfg,
		window:    window.New(windowSamples),
		estimator: estimator.New(cfg.goal()),
	}
	c.listeners.config = c.Config
	if cfg.Store != nil {
		c.restore(clock.Origin)
	}
	return c, nil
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
	d, changed := c.step(now)
	if changed {
		c.listeners.announce(d)
	}
	return d
}

// StepSample is [Controller.Step] for a target that cannot report each task to
// the sampler, and so makes its own samples.
func (c *Controller) StepSample(s *window.Sample) Decision {
	c.mu.Lock()
	c.sample = *s
	d, changed := c.decideLocked()
	c.mu.Unlock()
	if changed {
		c.listeners.announce(d)
	}
	return d
}

// step also reports whether the decision differs from the last one.
func (c *Controller) step(now time.Time) (d Decision, changed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sampler.Collect(now, c.target.Read(), &c.sample)
	return c.decideLocked()
}

func (c *Controller) decideLocked() (d Decision, changed bool) {
	c.startDelay = max(c.startDelay, c.sample.Starts.Mean())
	c.totals.add(&c.sample)
	if c.suspension.spannedBy(&c.sample, c.cfg.Interval) {
		c.sampler.Distrust()
	} else {
		c.window.Push(&c.sample)
		c.estimator.Update(&c.sample)
	}
	d = Decision{Time: c.sample.End, State: c.sample.State, Suggestion: c.estimator.Suggestion(), Observed: c.cfg.ObserveOnly}
	d.Err = c.resizeLocked(d.Suggestion)
	if changed = d.differsFrom(&c.announced); changed {
		c.announced = d
	}
	return d, changed
}

func (c *Controller) sizeLocked(s estimator.Suggestion) Size {
	return Size{
		Min: c.cfg.Min, Max: c.cfg.Max, Suggested: s.SuggestedNumberOfWorkerThreads, Limit: s.Ceiling,
		Absorbed: c.estimator.Absorbed(),
		Spare:    c.estimator.Spare(), Tentative: c.estimator.Tentative(), RunTimes: c.window.RunTimes(),
		PeakDemand: c.sample.PeakDemand, StartDelay: c.startDelay,
	}
}

func (c *Controller) resizeLocked(s estimator.Suggestion) error {
	if c.cfg.ObserveOnly {
		return nil
	}
	return c.target.Resize(c.sizeLocked(s))
}

// SetPaused says whether the target is starting no tasks on purpose. Nothing is learnt meanwhile.
func (c *Controller) SetPaused(paused bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.suspension.wasPaused = c.suspension.wasPaused || c.suspension.paused
	c.suspension.paused = paused
}

// Reconfigure is [Controls.Reconfigure] for the controller's target, which it resizes at once.
func (c *Controller) Reconfigure(next Config) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	old, next := c.cfg, next.WithDefaults()
	if err := old.allows(next); err != nil {
		return err
	}
	err := c.configureLocked(next)
	if err != nil {
		_ = c.configureLocked(old) // if that fails too, so will the next step, which reports it
	}
	return err
}

func (c *Controller) configureLocked(cfg Config) error {
	c.cfg = cfg
	c.sampler.SetTargetWait(cfg.TargetWait)
	c.estimator.SetGoal(cfg.goal(), c.target.Read().State)
	return c.resizeLocked(c.estimator.Suggestion())
}
