package ceiling

import (
	"math"

	"github.com/tidepool/tidepool/window"
)

// clearSlowdown is how many times slower tasks must be, with more of them
// running, for an experiment to be made without waiting for the budget.
const clearSlowdown = 3

// remember keeps r if it is the best, even allowing for luck. Only the share that succeeded
// counts: in an outage tasks fail at once, and nothing later could match their speed.
func (o *open) remember(r result, succeeded float64) {
	r.tasks -= math.Sqrt(r.tasks)
	if merit := succeeded * succeeded * r.merit(); r.refusals == 0 && merit > o.merit {
		o.best, o.merit = r, merit
	}
}

func (o *open) replace(r result) { o.best, o.merit = r, r.merit() }

// answerCollapse tries a lower limit at once if more tasks run than at the best of
// times, each is far slower, and either the pool is full or most of their work is wasted.
func (f *Finder) answerCollapse(r result, s *window.Sample) move {
	t, best := &f.trial, f.open.best
	counted := r.work // the parts of running tasks mislead while lengths grow
	counted.tasks = float64(t.Completions - t.wasted())
	slowdown := min(r.quick/best.quick, counted.length()/best.length())
	if best.tasks == 0 || f.open.untilCure > 0 || t.Completions < fewTasks || slowdown < clearSlowdown || r.busy() < 2*max(best.busy(), float64(f.lowest())) {
		return move{}
	}
	// It now takes very long to replace the running tasks even once, so this neither waits
	// for that nor goes by halves. The square root stops well short of the worst case.
	limit := r.busy() / (2 * math.Sqrt(min(slowdown, r.busy())))
	switch {
	case mostlyTimedOut(s), t.wasted() > max(fewTasks, t.Completions/2) && t.accepted() < r.busy()/2:
		return f.cure(counted, limit)
	case !t.full() || max(float64(t.Arrivals)-counted.tasks, float64(t.Queued)) < r.busy(): // it may yet keep up
	case counted.tasks == 0 || r.seconds < ripeTurnovers*best.length(): // after a stall they may all be about to end
	case f.open.failures == 0:
		m := f.lower(counted, limit)
		f.lowering.collapsed = true
		// The first tasks to end are the shortest, so to be twice as quick as those is no accident.
		f.lowering.bar = max(f.lowering.bar, 2*limit*counted.tasks/t.Tasks.Total.Seconds())
		return m
	}
	return move{}
}

func mostlyTimedOut(s *window.Sample) bool { return s.Timeouts > max(fewTasks, s.Completions/2) }

// quickAsEver reports whether r shows none of the slowdown of a collapse.
func (f *Finder) quickAsEver(r result) bool { return r.quick < clearSlowdown*f.open.best.quick }

// passed reports whether the collapse may have ended by itself, as a stall or an outage does: tasks
// are quick again, and the load is one that was served well with more running than there are now.
func (f *Finder) passed(r result) bool {
	before := f.open.keptUp
	return f.lowering.collapsed && r.tasks >= max(fewTasks, r.busy()) && f.quickAsEver(r) &&
		f.trial.ArrivalRate() < spread*before.rate() && r.busy() < 2*before.busy()
}

// restore goes back to Max or, while a backlog could bring the collapse back, to a limit with room for the load that was served well.
func (f *Finder) restore(s *window.Sample) move {
	room := 2 * spread * f.open.keptUp.busy()
	f.open.keptUp = work{} // if that collapses too, do not try it again
	if f.pace.restart(&f.trial); s.Queued == 0 || f.bounded(room) == f.bounds.Max {
		return f.giveUp()
	}
	return f.compare(room, s)
}

// cure begins a trial of whether limit, or what once worked, stops work from being wasted.
func (f *Finder) cure(r work, limit float64) move {
	t, patience := &f.trial, math.Inf(1)
	if best := f.open.best; best.tasks > 0 {
		limit = min(limit, best.busy())
		// If the downstream is busy with abandoned tasks, they are worked off by then. Otherwise it hangs.
		patience = ripeTurnovers * (float64(t.wasted()+int64(t.Busy))/best.rate() + t.Tasks.Max.Seconds())
	}
	m := f.lower(r, limit)
	f.lowering.patience = min(f.lowering.patience, patience)
	f.fits, f.lowering.collapsed, f.lowering.curing, f.lowering.resume = false, true, true, 0
	return m
}

// awaitCure judges such a trial. Throughput would mislead: it was falling to
// nothing, and the downstream may still be working for callers who have left.
func (f *Finder) awaitCure(r result, s *window.Sample) move {
	l, t := &f.lowering, &f.trial
	mostlyServed := float64(t.wasted()) < r.tasks/2
	switch {
	case t.Completions < max(fewTasks, int64(f.limit)) && t.age < l.patience:
		return move{}
	case mostlyServed && f.quickAsEver(r):
		f.pace.restart(t)
		f.proven = true
		return f.compare(float64(f.limit), s)
	case t.Completions == 0 || l.waited > l.patience || l.served:
		return f.goBack(s)
	}
	l.waited, l.served = l.waited+r.seconds, mostlyServed
	return move{Lowering, float64(f.limit)}
}
