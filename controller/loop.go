package controller

import (
	"sync"
	"time"

	"github.com/tidepool/tidepool/window"
)

// Start steps the controller every interval on a goroutine of its own. The
// function it returns takes a last sample, saves, and ends that goroutine. It waits up to a
// second for [Config.OnDecision] to return, and may be called more than once.
func (c *Controller) Start() (stop func()) {
	quit, stopped := make(chan struct{}), make(chan struct{})
	var loop sync.WaitGroup
	loop.Go(func() {
		defer close(stopped)
		c.run(quit)
	})
	if c.Config().Store != nil {
		loop.Go(func() { c.keepSaving(stopped) })
	}
	return sync.OnceFunc(func() {
		close(quit)
		loop.Wait()
		c.listeners.wait()
	})
}

func (c *Controller) run(quit <-chan struct{}) {
	interval := c.Config().Interval
	timer := time.NewTimer(untilTick(interval))
	defer timer.Stop()
	wake := make(chan struct{}, 1)
	for {
		select {
		case <-quit:
			c.step(time.Now()) // brings the sums in Stats up to the end
			return
		case <-wake:
			timer.Reset(untilTick(interval))
		case <-timer.C:
			c.catchUp()
			if d, changed := c.step(time.Now()); changed {
				c.listeners.post(d)
			}
			next := untilTick(interval)
			if c.rest(wake) {
				next += restFor.Truncate(interval)
			}
			timer.Reset(next)
		}
	}
}

// untilTick puts ticks on the wall clock's multiples of the interval, so that
// replicas which share a downstream change their ceilings together.
func untilTick(interval time.Duration) time.Duration {
	return interval - time.Duration(time.Now().UnixNano())%interval
}

// restFor is how much later than usual an idle target's next tick comes. On a
// virtual machine, waking ten times a second alone takes over 0.1% of a core.
const restFor = 2 * time.Second

// rest reports whether the target has been idle for a whole window, and has no
// costly worker to retire or to start. If so, the next task to arrive is announced on wake.
func (c *Controller) rest(wake chan<- struct{}) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	suggestion := c.estimator.Suggestion()
	retiring := c.startDelay > 0 && suggestion.SuggestedNumberOfWorkerThreads > c.cfg.Min
	preparing := !suggestion.Prepare.IsZero() && time.Until(suggestion.Prepare) < restFor+c.cfg.Interval
	if retiring || preparing || !idle(&c.sample) { // spares a working pool the sum, at every tick
		return false
	}
	recent := c.window.Last(windowSamples)
	return idle(&recent) && c.sampler.Rest(c.cfg.Interval, wake)
}

func idle(s *window.Sample) bool {
	return s.Arrivals == 0 && s.Found.Weight == 0 && s.PeakDemand == 0 && s.Starting == 0
}

// catchUp gives the estimator the empty samples of the ticks that a rest
// skipped, so that it learns just what it would have learnt without one.
// One long sample would do for the estimator, but would dilute the rates in [Stats].
func (c *Controller) catchUp() {
	c.mu.Lock()
	defer c.mu.Unlock()
	empty := window.Sample{End: c.sample.End, Length: c.cfg.Interval, State: c.sample.State}
	for range min(c.sampler.EndRest(), int(restFor/c.cfg.Interval)) { // any more mean that the process was suspended
		empty.End = empty.End.Add(empty.Length)
		c.window.Push(&empty)
		c.estimator.Update(&empty)
	}
}

// A step that comes this late, and by this many intervals, was not merely
// delayed: neither load nor garbage collection holds a timer back so long.
const (
	suspendedAfter     = 10 * time.Second
	suspendedIntervals = 10
)

// A suspension detects samples that span time in which the process did not run,
// or the target was paused. Their rates would be nonsense.
type suspension struct {
	quiet     time.Duration // since a task last arrived or ended
	paused    bool
	wasPaused bool // at some time since the last sample
}

// spannedBy must see every sample. A long one is true if the pool was idle, or
// if it extends a longer calm, as when the simulator strides through a long task.
func (p *suspension) spannedBy(s *window.Sample, interval time.Duration) bool {
	if p.paused || p.wasPaused {
		p.wasPaused = false
		return true
	}
	long := s.Length > max(suspendedAfter, suspendedIntervals*interval)
	if s.Arrivals+s.Completions > 0 {
		p.quiet = 0
		return long
	}
	sudden := s.Length > p.quiet
	p.quiet += s.Length
	return long && sudden && s.PeakDemand > 0
}
