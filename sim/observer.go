package sim

import (
	"github.com/tidepool/tidepool/internal/simrun"
	"github.com/tidepool/tidepool/window"
)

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
