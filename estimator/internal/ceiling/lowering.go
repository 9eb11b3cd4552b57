package ceiling

import (
	"math"

	"github.com/tidepool/tidepool/window"
)

// lowering is the trial of a lower limit.
type lowering struct {
	before       work    // at the limit that it must do as well as
	timeoutShare float64 // of the tasks at that limit
	bar          float64 // the throughput to reach
	patience     float64 // seconds for the tasks above the limit to end
	curing       bool    // it is judged by the work wasted, in place of the bar
	collapsed    bool    // it answers a collapse
	waited       float64 // while curing: seconds in earlier trials
	served       bool    // while curing: most tasks of the last trial were served, though slowly
	resume       float64 // the limit to compare if it fails; 0 for Max
}

// lower begins a trial of limit against r, the work at a higher one.
func (f *Finder) lower(r work, limit float64) move {
	bar, resume := r.rate(), spread*r.busy()
	switch {
	case f.state == Open:
		f.leaveMax(r)
		bar, resume = f.atMax.throughput, 0
	case f.state == Comparing && f.comparing.high == f.bounds.Max:
		resume = 0
	case f.state == Comparing:
		resume = float64(f.comparing.high)
	}
	length := f.trial.BusyTime.Seconds() / float64(max(1, f.trial.Completions))
	patience := ripeTurnovers*f.turnover(length)*max(1, math.Log2(r.busy()/limit)) + f.interval.Seconds()
	f.comparing.step = min(f.comparing.step, 1) // a climb ends here
	f.lowering = lowering{before: r, timeoutShare: f.trial.share(f.trial.Timeouts), bar: bar, patience: patience, resume: resume}
	return move{Lowering, limit}
}

// stepLowering goes on down while as much gets done.
func (f *Finder) stepLowering(s *window.Sample) move {
	t, before := &f.trial, f.lowering.before
	allTimedOut := s.Timeouts > fewTasks && s.Timeouts == s.Completions
	if allTimedOut && f.lowering.collapsed && !f.lowering.curing && t.settled == 0 { // the cut came too late for those running
		t.add(s)
		return f.cure(before, float64(f.limit))
	}
	if !t.settles(s, before.length(), 0) {
		if t.settled == 0 && t.age > f.lowering.patience {
			return f.goBack(s)
		}
		return move{}
	}
	t.add(s)
	r := f.result()
	switch {
	case f.passed(r):
		return f.restore(s)
	case f.lowering.curing:
		return f.awaitCure(r, s)
	case t.often(t.Timeouts) && t.share(t.Timeouts) > f.lowering.timeoutShare/2:
		// They hang at any limit. A longer queue only cuts them shorter, which would look like a gain.
		return f.goBack(s)
	}
	expected := f.lowering.bar * r.seconds
	excess, tasks := change(expected, r.tasks)+worthwhile*math.Log(before.busy()/float64(f.limit)), max(expected, r.tasks)
	barTasks := max(fewTasks, before.tasks)
	margin := sure * math.Sqrt(f.chance(tasks)+f.chance(barTasks))
	margin += float64(f.limit) / 4 / tasks                                // those that happen to end just outside the trial
	if f.chance(tasks) < fineError*fineError || tasks > memory*barTasks { // or more would not help, as the bar is less sure
		excess, margin = excess+fineError, 0 // a close call goes to the lower limit
	}
	switch turnover := f.turnover(float64(f.limit)); {
	case excess < 0 && r.seconds < t.settled/4: // the tasks that outlasted a deep cut are the longest
	case excess < -margin && expected > turnover && (t.Completions > 0 || expected > ripeTurnovers*turnover):
		return f.goBack(s)
	case excess > margin && r.tasks >= max(fewTasks, ripeTurnovers*f.turnover(r.busy())):
		return f.goOn(r, s)
	}
	return move{}
}

// goOn follows a lower limit that passed.
func (f *Finder) goOn(r result, s *window.Sample) move {
	f.pace.restart(&f.trial)
	f.proven, f.comparing.patience = true, 1
	lowEnough := f.lowering.collapsed && f.quickAsEver(r)
	if f.trial.full() && !lowEnough && f.limit > f.lowest() {
		return f.lower(r.work, r.busy()/2)
	}
	return f.compare(spread*float64(f.limit), s)
}

// goBack follows a lower limit that failed, or gave no verdict.
func (f *Finder) goBack(s *window.Sample) move {
	if f.lowering.resume > 0 {
		return f.compare(f.lowering.resume, s)
	}
	if f.lowering.curing {
		// The longer a hang lasts, the less of it is spent under a low limit, which would slow the recovery.
		took := f.lowering.waited + f.trial.age
		f.open.cureCost = min(2*f.open.cureCost+took, price*took)
		f.open.untilCure = f.open.cureCost
	}
	if r := f.result(); r.tasks > 0 || f.trial.Timeouts == 0 && !f.lowering.curing {
		f.open.replace(r) // tasks that are as slow here are simply slow
	}
	return f.giveUp()
}
