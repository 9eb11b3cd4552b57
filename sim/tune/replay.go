package tune

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"time"

	"github.com/tidepool/tidepool/internal/evidence"
	"github.com/tidepool/tidepool/internal/source"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/trace"
	"github.com/tidepool/tidepool/window"
)

// A replay is some tasks and the conditions that they run under.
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

func (r replay) slots() int { return max(1, r.model.Slots) }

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

// meanDuration counts no task as longer than the trace, so that one that hung does not decide the mean.
func (r replay) meanDuration() time.Duration {
	longest := cmp.Or(r.span(), source.MaxSpan)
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

// shareCosts turns the total at the start of each block into the block's own cost.
func shareCosts(t evidence.Tallies, s split, total float64) {
	for next := len(t); next > 0; {
		from := slices.Index(s.first, s.first[next-1])
		start := t[from].WorkerSeconds
		for b := from; b < next; b++ {
			t[b].WorkerSeconds = (total - start) / float64(next-from)
		}
		next, total = from, start
	}
}

// score runs a setting and tallies each block of s. A block's cost runs from the
// start of its first task to the start of the next block's.
func (r replay) score(ctx context.Context, setting evidence.Setting, share float64, s split) (*evidence.Score, error) {
	score := &evidence.Score{Setting: setting, Blocks: make(evidence.Tallies, len(s.first))}
	begun, spent := 0, 0.0 // blocks, and worker time
	result, all, err := r.watch(ctx, setting.Policy(), sim.Observer{}, func(w sim.Wait, all pools) {
		if w.Arrival < r.model.Warmup {
			return
		}
		score.PeakBusy, spent = max(score.PeakBusy, all.state().Busy), all.workerSeconds()
		for ; begun < len(s.first) && s.first[begun] <= w.Task; begun++ {
			score.Blocks[begun].WorkerSeconds = spent
		}
		if block := s.blockOf(w.Task); block >= 0 {
			score.Blocks[block].Tasks++
			if r.isLate(w) {
				score.Blocks[block].Late++
			}
		}
	})
	if err != nil {
		return nil, err
	}
	shareCosts(score.Blocks, s, spent)
	score.TrafficSeconds = result.WorkerSeconds - (all.workerSeconds() - spent)
	score.Result, score.Meets = result, result.WithinTarget >= share
	if len(s.heldOut) > 0 {
		score.Choosing = score.Blocks.Within(s.choosing)
		score.HeldOut = bootstrap(s.heldOut, r.model.Seed, score.Blocks.Within)
		score.Whole = bootstrap(s.all(), r.model.Seed, score.Blocks.Within)
	}
	return score, nil
}
