package tune

import (
	"cmp"
	"context"
	"sort"
	"time"

	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/trace"
	"github.com/tidepool/tidepool/window"
)

// A replay is some tasks and the world that they run in.
type replay struct {
	tasks []trace.Task
	model sim.Model
}

// watch is [sim.Watch], but lets onWait look at the pools. They are at their
// fullest just as a task starts, which snapshots on a grid would miss.
func (r replay) watch(ctx context.Context, policy sim.Policy, observer sim.Observer, onWait func(sim.Wait, pools)) (sim.Result, pools, error) {
	var all pools
	observer.Wait = func(w sim.Wait) { onWait(w, all) }
	result, err := sim.Watch(ctx, r.tasks, func(p *sim.Pool) error {
		all = append(all, p)
		return policy(p)
	}, r.model, observer)
	return result, all, err
}

func (r replay) isLate(w sim.Wait) bool { return w.Rejected || w.Length > r.model.TargetWait }

func (r replay) span() time.Duration {
	if len(r.tasks) == 0 {
		return 0
	}
	return r.tasks[len(r.tasks)-1].Arrival
}

// firstScored is the index of the first task after the warm-up.
func (r replay) firstScored() int {
	return sort.Search(len(r.tasks), func(i int) bool { return r.tasks[i].Arrival >= r.model.Warmup })
}

// meanDuration counts no task as longer than the trace, so that one that hung does not stand for them all.
func (r replay) meanDuration() time.Duration {
	longest := cmp.Or(r.span(), trace.MaxSpan)
	var seconds float64
	for _, task := range r.tasks {
		seconds += min(task.Duration, longest).Seconds()
	}
	return time.Duration(ratio(seconds, float64(len(r.tasks))) * float64(time.Second))
}

// pools are the replicas of one run.
type pools []*sim.Pool

func (all pools) state() window.State {
	var sum window.State
	for _, p := range all {
		s := p.State()
		sum.Workers += s.Workers
		sum.Starting += s.Starting
		sum.Busy += s.Busy
		sum.Queued += s.Queued
	}
	return sum
}

func (all pools) workerSeconds() float64 {
	var sum float64
	for _, p := range all {
		sum += p.Totals().WorkerSeconds
	}
	return sum
}
