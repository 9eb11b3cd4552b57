package monitor

import (
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/estimator"
)

// A gauge follows the snapshots of a pool, or of one of its keys.
type gauge struct {
	key   string
	keyed bool // it is a key's
	at    time.Time
	stats controller.Stats
	cfg   *controller.Config

	// Since the snapshot before.
	span                                            time.Duration
	submitted, rejected, workerStarts, failedStarts uint64
	figures                                         Figures

	lateShare               float64 // of the tasks that last started, unless none waits since
	startsFail              bool    // no worker has started since one failed to
	startErr                error   // why, as told to the monitor
	wasted                  float64 // the share that timed out or met an overload, of the tasks that last ended, unless none runs since
	peakBusy                int     // since the limit was last at Max
	lastWork, lastRejection time.Time
	rejectedLately          uint64        // since the last calm
	taskLength              time.Duration // the mean, as of the last period in which one ended
	stalledFor              time.Duration // tasks have been running and waiting, and none has ended
	decided                 decision      // the last that was worth telling
}

// Figures describe one period. Rates are per second, and times in seconds. Waits are 0 if no task started.
type Figures struct {
	Time       time.Time `json:"time"`
	Arrived    float32   `json:"arrival_rate"`
	Started    float32   `json:"start_rate"`
	Completed  float32   `json:"throughput"`
	Failed     float32   `json:"failure_rate"`
	Rejected   float32   `json:"rejection_rate"`
	Workers    float32   `json:"workers"`
	Busy       float32   `json:"mean_busy"`
	Queued     float32   `json:"queued"`
	Suggested  float32   `json:"suggested"`
	Limit      float32   `json:"limit"` // for a wrapper with keys, the lowest
	Max        float32   `json:"max"`
	TaskLength float32   `json:"mean_task_seconds"`
	MeanWait   float32   `json:"mean_wait_seconds"`
	P99Wait    float32   `json:"p99_wait_seconds"`
	TargetWait float32   `json:"target_wait_seconds"`
}

func (g *gauge) read(now time.Time, s *controller.Stats, cfg *controller.Config) {
	before := &g.stats
	if g.at.IsZero() {
		g.at = now
	}
	g.span = now.Sub(g.at)
	g.submitted, g.rejected = rise(before.Submitted, s.Submitted), rise(before.Rejected, s.Rejected)
	g.workerStarts, g.failedStarts = rise(before.WorkerStarts, s.WorkerStarts), rise(before.FailedStarts, s.FailedStarts)
	completed := rise(before.Completed, s.Completed)

	rate := func(n float64) float32 { return float32(n / max(g.span, time.Millisecond).Seconds()) }
	g.figures = Figures{
		Time: now, Arrived: rate(float64(g.submitted)), Completed: rate(float64(completed)),
		Failed: rate(float64(rise(before.Failed, s.Failed))), Rejected: rate(float64(g.rejected)),
		Workers: float32(s.Workers), Busy: rate(rise(before.BusySeconds, s.BusySeconds)), Queued: float32(s.Queued),
		Suggested: float32(s.Suggested), Limit: float32(s.Limit), Max: float32(s.Max), TargetWait: float32(cfg.TargetWait.Seconds()),
	}
	if Period%cfg.Interval != 0 { // busy time grows at ticks, and periods would get unequal parts of it
		g.figures.Busy = float32(s.Busy)
	}
	waits := s.Waits
	for i, n := range before.Waits {
		waits[i] = rise(n, waits[i])
	}
	if started := float64(waits.Count()); started > 0 {
		g.lateShare = float64(rise(before.Late, s.Late)) / started
		g.figures.Started = rate(started)
		g.figures.MeanWait = float32(rise(before.WaitSeconds, s.WaitSeconds) / started)
		g.figures.P99Wait = float32(waits.Quantile(0.99).Seconds())
	} else if s.Queued == 0 {
		g.lateShare = 0
	}
	g.startsFail = g.workerStarts == 0 && (g.startsFail || g.failedStarts > 0)

	if g.peakBusy = max(g.peakBusy, s.Busy); s.Limit == s.Max {
		g.peakBusy = s.Busy
	}
	if g.submitted > 0 || s.Busy > 0 {
		g.lastWork = now
	}
	if now.Sub(g.lastRejection) > calm {
		g.rejectedLately = 0
	}
	if g.rejected > 0 {
		g.lastRejection, g.rejectedLately = now, g.rejectedLately+g.rejected
	}
	g.readEnds(s, completed)
	g.at, g.stats, g.cfg = now, *s, cfg
}

func (g *gauge) readEnds(s *controller.Stats, completed uint64) {
	if s.Busy == 0 {
		g.wasted = 0
	}
	if completed > 0 {
		g.wasted = min(1, float64(rise(g.stats.TimedOut+g.stats.Overloaded, s.TimedOut+s.Overloaded))/float64(completed))
		g.figures.TaskLength = g.figures.Busy / g.figures.Completed
		g.taskLength = time.Duration(s.BusySeconds / float64(s.Completed) * float64(time.Second))
	}
	if completed > 0 || s.Busy == 0 || s.Paused {
		g.stalledFor = 0
	} else if s.Queued > 0 || g.rejected > 0 {
		g.stalledFor += g.span
	}
}

// rise is 0 for a total that fell, as that of a consumer does when its broker's jobs go to another.
func rise[T uint64 | float64](from, to T) T { return to - min(from, to) }

func (g *gauge) stalled() bool {
	if g.stats.Completed == 0 {
		return g.stalledFor >= max(firstStall, g.cfg.TargetWait)
	}
	return g.stalledFor >= max(lasting, g.cfg.TargetWait, stallLengths*g.taskLength)
}

func (g *gauge) late() bool { return g.lateShare > 1-g.cfg.TargetShare }

// full reports whether it is Max that makes tasks wait, if any do. A key may have only a part of Max.
func (g *gauge) full() bool {
	s := &g.stats
	return !s.Paused && !g.startsFail && (g.is(estimator.Max) || s.Limit == s.Max && (g.keyed || s.Suggested == s.Max))
}

func (g *gauge) is(c estimator.Constraint) bool { return g.stats.Reason.Constraint == c }
