package core

import (
	"context"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/queue"
)

// Stats returns a snapshot of the work and of the decision in force.
func (c *Core) Stats() controller.Stats {
	c.Lock()
	counts := c.counts // first, so that no more have failed than completed
	c.Unlock()
	s := c.controller.Stats()
	s.Failed, s.Overloaded, s.FailedStarts = counts.failed, counts.overloaded, c.failedStarts.Load()
	s.Completed += counts.endedAway
	return s
}

// Reconfigure puts cfg in force, unless it returns an error.
func (c *Core) Reconfigure(cfg controller.Config) error {
	return c.change(func() error { return c.controller.Reconfigure(cfg) })
}

// AtMost lowers the bounds of cfg to most, for something that can carry no more.
func AtMost(cfg controller.Config, most int) controller.Config {
	cfg.Min, cfg.Max = min(cfg.Min, most), min(cfg.Max, most)
	return cfg
}

// SetPaused stops or resumes the starting of tasks.
func (c *Core) SetPaused(paused bool) error {
	return c.change(func() error {
		c.controller.SetPaused(paused)
		c.Lock()
		defer c.DispatchAndUnlock()
		c.setPausedLocked(paused && !c.closed)
		return nil
	})
}

func (c *Core) setPausedLocked(paused bool) {
	c.paused = paused
	c.SetSizeLocked(c.size)
}

func (c *Core) change(apply func() error) error {
	c.settingsMu.Lock()
	defer c.settingsMu.Unlock()
	c.Lock()
	closed := c.closed
	c.Unlock()
	if closed || c.detached {
		return ErrClosed
	}
	err := apply()
	cfg := c.controller.Config()
	if c.cfg.Store(&cfg); cfg.ObserveOnly {
		c.target.Release(cfg)
	}
	return err
}

// Detach stops the controller for good, and lets all tasks through.
func (c *Core) Detach() {
	c.release()
	c.stop()
}

func (c *Core) release() {
	c.settingsMu.Lock()
	defer c.settingsMu.Unlock()
	if c.detached {
		return
	}
	c.detached = true
	cfg := c.controller.Config()
	cfg.ObserveOnly = true
	_ = c.controller.Reconfigure(cfg) // resizes nothing, so cannot fail
	c.controller.SetPaused(false)
	c.target.Release(cfg)
	c.Lock()
	defer c.DispatchAndUnlock()
	c.setPausedLocked(false)
}

// Close refuses new tasks, runs those that were accepted, and then detaches. If ctx ends first it drops the tasks that wait.
func (c *Core) Close(ctx context.Context) error {
	ctx = OrBackground(ctx)
	c.Lock()
	wasPaused := c.paused
	c.closed = true
	c.setPausedLocked(false)
	for c.blocked.Len() > 0 {
		c.dropLocked(c.blocked.Front(), ErrClosed)
	}
	droppedBefore, running := c.counts.dropped, c.runningLocked()
	c.DispatchAndUnlock()
	if wasPaused {
		c.controller.SetPaused(false)
	}
	if c.Inside() {
		return &CloseError{Running: running, Err: errClosedInside}
	}

	select {
	case <-c.done:
	case <-ctx.Done():
	}

	c.Lock()
	defer c.DispatchAndUnlock()
	if c.driver != nil {
		c.driver.RecallLocked(nil)
	}
	for _, line := range [...]*queue.Queue[*Task]{&c.overdue, &c.waiting} {
		for line.Len() > 0 {
			c.counts.dropped++
			c.dropLocked(line.Oldest().Value, ErrClosed)
		}
	}
	e := &CloseError{NotRun: c.counts.dropped - droppedBefore, Running: c.runningLocked(), Err: ctx.Err()}
	if e.NotRun == 0 && e.Running == 0 {
		return nil
	}
	return e
}

func (c *Core) runningLocked() int { return c.held + c.counts.away }

func (c *Core) stopIfDrainedLocked() {
	if c.stopped || c.runningLocked()+c.QueuedLocked() > 0 || c.driver != nil && !c.driver.FinishedLocked() {
		return
	}
	c.stopped = true
	c.setLastWatchLocked(nil)
	if c.dueTimer != nil {
		c.dueTimer.Stop()
	}
	go func() { // not under the lock, which the controller takes
		defer close(c.done)
		c.Detach()
	}()
}
