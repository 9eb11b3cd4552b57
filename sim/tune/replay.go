package tune

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/evidence"
	"github.com/tidepool/tidepool/internal/scaling"
	"github.com/tidepool/tidepool/internal/simrun"
	"github.com/tidepool/tidepool/internal/source"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/trace"
)

// A replay is some tasks and the conditions that they run under.
type replay struct {
	tasks []trace.Task
	model sim.Model
}

func (r replay) run(ctx context.Context, policy sim.Policy, observer simrun.Observer) (sim.Result, error) {
	return sim.Run(simrun.WithObserver(ctx, observer), r.tasks, policy, r.model)
}

func (r replay) isLate(w simrun.Wait) bool { return w.Rejected || w.Length > r.model.TargetWait }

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

// score runs a setting and counts the tasks and the cost of each block of s. A block's cost runs from the
// start of its first task to the start of the next block's.
func (r replay) score(ctx context.Context, setting evidence.Setting, share float64, s split) (*evidence.Score, error) {
	score := &evidence.Score{Setting: setting, Blocks: make(evidence.Tallies, len(s.first))}
	begun := 0                    // blocks
	var spent, spentByEnd float64 // worker time
	onWait := func(w simrun.Wait) {
		if w.Arrival < r.model.Warmup {
			return
		}
		score.PeakBusy, spent = max(score.PeakBusy, w.State.Busy), w.WorkerSeconds
		for ; begun < len(s.first) && s.first[begun] <= w.Task; begun++ {
			score.Blocks[begun].WorkerSeconds = spent
		}
		if block := s.blockOf(w.Task); block >= 0 {
			score.Blocks[block].Tasks++
			if r.isLate(w) {
				score.Blocks[block].Late++
			}
		}
	}
	result, err := r.run(ctx, setting.Policy(), simrun.Observer{Wait: onWait, Snapshot: func(s simrun.Snapshot) { spentByEnd = s.WorkerSeconds }})
	if err != nil {
		return nil, err
	}
	shareCosts(score.Blocks, s, spent)
	score.TrafficSeconds = result.WorkerSeconds - (spentByEnd - spent)
	score.Result, score.Meets = result, result.WithinTarget >= share
	if len(s.heldOut) > 0 {
		score.Choosing = score.Blocks.Within(s.choosing)
		score.HeldOut = bootstrap(s.heldOut, r.model.Seed, score.Blocks.Within)
		score.Whole = bootstrap(s.all(), r.model.Seed, score.Blocks.Within)
	}
	return score, nil
}

const (
	// affordableSteps is how many of the controller's steps a replay can afford, if it has fewer tasks than that.
	affordableSteps = 400_000
	// silenceSteps is about what a silence costs, however long: the simulator skips through it.
	silenceSteps = 500
	// safeInterval is short enough for any pool. So is the length of its mean task.
	safeInterval = time.Second
)

// suitableInterval lengthens the default for a long, sparse trace. There nearly
// every sample would be empty, and stepping through them would take minutes.
func (r replay) suitableInterval() time.Duration {
	if r.model.Slots > 0 {
		return scaling.DefaultInterval
	}
	interval, longest := controller.Config{}.WithDefaults().Interval, max(safeInterval, r.meanDuration())
	for r.steps(interval) > max(affordableSteps, len(r.tasks)) && roundDuration(interval+1) <= longest {
		interval = roundDuration(interval + 1)
	}
	return interval
}

func (r replay) steps(interval time.Duration) int {
	var active, last time.Duration
	for _, task := range r.tasks {
		active, last = active+min(task.Arrival-last, silenceSteps*interval), task.Arrival
	}
	return int(active / interval)
}

// roundDuration rounds up to a length that people use: 1, 2 or 5 times a power of ten of some unit.
func roundDuration(d time.Duration) time.Duration {
	unit := time.Microsecond
	for _, larger := range []time.Duration{time.Minute, time.Hour} {
		if d > larger*5/6 {
			unit = larger
		}
	}
	return unit * time.Duration(roundUp(float64(d)/float64(unit), 1, 2, 5))
}

// roundUp returns the least whole number, no less than x, that is a power of ten times one of the steps.
func roundUp(x float64, steps ...float64) int {
	for power := 1.0; ; power *= 10 {
		for _, step := range steps {
			if n := math.Round(step * power); n >= x {
				return int(n)
			}
		}
	}
}
