package sim

import (
	"math"
	"time"

	"github.com/DataDog/sketches-go/ddsketch"

	"github.com/tidepool/tidepool/internal/simrun"
	"github.com/tidepool/tidepool/window"
)

// waitAccuracy is the relative error of the wait quantile.
const waitAccuracy = 0.002

// A Result scores a run. It leaves out tasks that arrived, and time that passed, during the warm-up.
type Result struct {
	Tasks     int
	Completed int // failed ones included
	Failed    int
	Rejected  int // expired ones included

	// WithinTarget is the share of tasks that started within the target wait.
	WithinTarget               float64
	WaitMean, WaitP99, WaitMax time.Duration // of the tasks that started

	WorkerSeconds float64 // starting workers included
	BusySeconds   float64
	WorkerStarts  int
	PeakWorkers   int

	Goodput float64 // tasks that succeeded, a second
	End     time.Duration

	// Schedule is the recurring load that the adaptive policy had found by the end, in words, a line for each.
	Schedule string
}

// Waste is the idle and starting time paid for each second of work.
func (r Result) Waste() float64 {
	if r.BusySeconds == 0 {
		return 0
	}
	return r.IdleSeconds() / r.BusySeconds
}

// IdleSeconds is the time that workers spent idle or starting.
func (r Result) IdleSeconds() float64 { return max(0, r.WorkerSeconds-r.BusySeconds) }

// A score collects a Result during the run.
type score struct {
	Result
	within, started int
	waitSeconds     float64
	waits           *ddsketch.DDSketch // those above 0, which are few in a good run
	workers         int
	warmup          simrun.Totals
}

func newScore() score {
	waits, _ := ddsketch.NewDefaultDDSketch(waitAccuracy) // fails only for an accuracy outside (0, 1)
	return score{waits: waits}
}

func (s *score) workersChanged(by int) {
	s.workers += by
	s.PeakWorkers = max(s.PeakWorkers, s.workers)
}

func (e *engine) endWarmup() {
	e.score.warmup, e.score.PeakWorkers = e.totals(), e.score.workers
}

// waitEnded scores a task that has just started, or been rejected.
func (e *engine) waitEnded(w waiter, rejected bool) {
	wait := e.now - w.arrived
	if e.observer.Wait != nil {
		e.observer.Wait(simrun.Wait{
			Task: int(w.try.task), Arrival: w.arrived, Length: wait, Rejected: rejected,
			State: e.state(), WorkerSeconds: e.totals().WorkerSeconds,
		})
	}
	if w.arrived < e.model.Warmup {
		return
	}
	s := &e.score
	s.Tasks++
	if rejected {
		s.Rejected++
		return
	}
	s.started++
	if wait <= e.model.TargetWait {
		s.within++
	}
	if wait > 0 {
		s.waitSeconds += wait.Seconds()
		s.WaitMax = max(s.WaitMax, wait)
		_ = s.waits.Add(float64(wait)) // every Duration is in the sketch's range
	}
}

func (e *engine) runEnded(j *job) {
	if j.arrived >= e.model.Warmup {
		e.score.Completed++
		if j.outcome != window.Succeeded {
			e.score.Failed++
		}
	}
}

func (e *engine) result() Result {
	s := &e.score
	if e.now < e.model.Warmup {
		e.endWarmup()
	}
	r, totals := s.Result, e.totals()
	r.Tasks += e.overdue()
	r.End = e.now
	if c := e.pools[0].controller; c != nil {
		r.Schedule = c.Stats().Schedule
	}
	r.WorkerSeconds = totals.WorkerSeconds - s.warmup.WorkerSeconds
	r.BusySeconds = totals.BusySeconds - s.warmup.BusySeconds
	r.WorkerStarts = totals.WorkerStarts - s.warmup.WorkerStarts
	if scored := e.now - e.model.Warmup; scored > 0 {
		r.Goodput = float64(r.Completed-r.Failed) / scored.Seconds()
	}
	if s.started > 0 {
		r.WithinTarget = float64(s.within) / float64(r.Tasks)
		r.WaitMean = time.Duration(s.waitSeconds / float64(s.started) * float64(time.Second))
		r.WaitP99 = s.waitQuantile(0.99)
	}
	return r
}

// overdue empties the queues. It counts the scored tasks that still wait, and have missed the target
// already. Leaving them out would make a run that was cut short look better.
func (e *engine) overdue() int {
	n := 0
	for _, p := range e.pools {
		for p.queue.Len() > 0 {
			if arrived := p.queue.popOldest().arrived; arrived >= e.model.Warmup && e.now-arrived > e.model.TargetWait {
				n++
			}
		}
	}
	return n
}

// waitQuantile is the shortest wait that a share q of the tasks did not exceed.
func (s *score) waitQuantile(q float64) time.Duration {
	waited := s.waits.GetCount()
	rank := math.Ceil(q*float64(s.started)) - (float64(s.started) - waited) // among those that waited, from 1
	switch {
	case rank < 1:
		return 0
	case rank == waited:
		return s.WaitMax
	}
	wait, _ := s.waits.GetValueAtQuantile((rank - 0.5) / (waited - 1)) // fails only if empty
	return min(s.WaitMax, time.Duration(wait))
}

func (e *engine) reportProgress() error {
	if e.observer.Progress == nil {
		return nil
	}
	s := &e.score
	progress := simrun.Progress{Ended: len(e.source.tasks) - e.unfinished, Misses: s.Tasks - s.within}
	if e.now > e.model.Warmup {
		t := e.totals()
		progress.IdleSeconds = t.WorkerSeconds - t.BusySeconds - (s.warmup.WorkerSeconds - s.warmup.BusySeconds)
	}
	return e.observer.Progress(progress)
}

func (e *engine) snapshot() {
	if e.observer.Snapshot == nil {
		return
	}
	s := simrun.Snapshot{Time: e.now, State: e.state(), Totals: e.totals(), Reason: e.pools[0].suggestion.Reason}
	for _, p := range e.pools {
		s.Suggested += p.suggestion.SuggestedNumberOfWorkerThreads
	}
	e.observer.Snapshot(s)
}

func (e *engine) state() (sum window.State) {
	for _, p := range e.pools {
		s := p.State()
		sum.Workers += s.Workers
		sum.Starting += s.Starting
		sum.Busy += s.Busy
		sum.Queued += s.Queued
		sum.Limit += s.Limit
	}
	return sum
}

func (e *engine) totals() (sum simrun.Totals) {
	for _, p := range e.pools {
		t := p.totalsNow()
		sum.Arrivals += t.Arrivals
		sum.Completions += t.Completions
		sum.Failures += t.Failures
		sum.Rejections += t.Rejections
		sum.Late += t.Late
		sum.WorkerStarts += t.WorkerStarts
		sum.WorkerSeconds += t.WorkerSeconds
		sum.BusySeconds += t.BusySeconds
		sum.QueuedSeconds += t.QueuedSeconds
	}
	return sum
}
