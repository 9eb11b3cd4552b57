package controller

import (
	"sync"
	"time"
)

// controlled is a pool or a wrapper as its [Controls] see it.
type controlled interface {
	Stats() Stats
	// Reconfigure is given a valid Config, with defaults filled in.
	Reconfigure(Config) error
	SetPaused(paused bool) error
}

// Controls are the methods that every pool and wrapper has, to watch it and to change it
// while it runs. No change interrupts a task or forgets what was learnt. If a method returns
// an error, nothing has changed. After Close, all changes are refused. Controls are safe for concurrent use.
type Controls struct {
	of controlled

	mu  sync.Mutex
	cfg Config
}

// NewControls is for the constructor of a pool or a wrapper that runs under cfg.
func NewControls(cfg Config, of controlled) *Controls {
	return &Controls{of: of, cfg: cfg.WithDefaults()}
}

// Stats returns a snapshot of the work and of the decision in force.
func (c *Controls) Stats() Stats { return c.of.Stats() }

// Config returns the Config that was last given, with defaults filled in.
func (c *Controls) Config() Config {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.cfg
}

// Reconfigure puts all of cfg in force at once, so a field that is left out goes back to its
// default. It refuses to change Name or Interval, or to add a Store, though one may replace another. InitialLimit counts only at the start.
func (c *Controls) Reconfigure(cfg Config) error {
	return c.edit(func(old *Config) { *old = cfg })
}

// SetBounds changes Min and Max together. Equal bounds fix the size.
func (c *Controls) SetBounds(minWorkers, maxWorkers int) error {
	return c.edit(func(cfg *Config) { cfg.Min, cfg.Max = minWorkers, maxWorkers })
}

// SetTarget changes TargetWait and TargetShare together. Zero means the default.
func (c *Controls) SetTarget(wait time.Duration, share float64) error {
	return c.edit(func(cfg *Config) { cfg.TargetWait, cfg.TargetShare = wait, share })
}

// SetObserveOnly stops or starts applying decisions. While it only observes, a pool runs up to Max tasks and
// retires no worker. A wrapper admits everything, and gives what it wraps its own settings back.
func (c *Controls) SetObserveOnly(observe bool) error {
	return c.edit(func(cfg *Config) { cfg.ObserveOnly = observe })
}

// Pause starts no task until [Controls.Resume] or Close, even while only observing.
// Running tasks go on, and new ones wait as they would at the limit.
func (c *Controls) Pause() error { return c.of.SetPaused(true) }

// Resume undoes [Controls.Pause].
func (c *Controls) Resume() error { return c.of.SetPaused(false) }

func (c *Controls) edit(change func(*Config)) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	next := c.cfg
	change(&next)
	next = next.WithDefaults()
	if err := c.cfg.allows(next); err != nil {
		return err
	}
	if err := c.of.Reconfigure(next); err != nil {
		return err
	}
	c.cfg = next
	return nil
}
