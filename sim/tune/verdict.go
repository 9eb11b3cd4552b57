package tune

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tidepool/tidepool/internal/evidence"
	"github.com/tidepool/tidepool/internal/format"
	"github.com/tidepool/tidepool/internal/ranking"
)

const (
	// fewestLate is how many late tasks the goal must allow. With none late in n
	// tasks the true share may still be 3/n, and each half needs that many.
	fewestLate  = 6
	fewestTasks = 100
	// pastMax is how many times Max a contended downstream is tried at, to tell which of the two is the obstacle.
	pastMax = 8
)

// whyTooLittle says why the trace cannot support a verdict, if it cannot.
func (t *tuner) whyTooLittle() string {
	scored := len(t.tasks) - t.firstScored()
	needed := max(fewestTasks, int(math.Round(fewestLate/(1-t.goal.TargetShare))))
	switch {
	case scored < needed && t.model.Warmup > 0:
		return fmt.Sprintf("this goal takes at least %d tasks to judge, and the trace has %d after the warm-up", needed, scored)
	case scored < needed:
		return fmt.Sprintf("this goal takes at least %d tasks to judge, and the trace has %d", needed, scored)
	case t.meanDuration() == 0:
		return "every task in the trace takes no time, so it says nothing about size"
	case t.split.stretches < fewestBlocks && t.shortestBlock() == t.step:
		return fmt.Sprintf("it takes counts for more than %d intervals to choose settings on some and test them on others", fewestBlocks)
	case t.split.stretches < fewestBlocks:
		return fmt.Sprintf("the tasks arrive too close together to choose settings on some and test them on others, which takes %d stretches of %s s or more",
			fewestBlocks, format.Amount(t.shortestBlock().Seconds()))
	}
	return ""
}

// judge prefers the current setting to a fixed size, and that to Tidepool, unless it clearly costs more.
func (t *tuner) judge(ctx context.Context) (verdict evidence.Verdict, err error) {
	r := &t.found
	if r.IdleIsFree() && r.Fixed.Best.Meets {
		if r.Recommended = r.Adaptive.Best; !r.Recommended.Meets {
			r.Recommended = r.Fixed.Best
		}
		return evidence.NothingToSave, nil
	}
	for _, option := range []struct {
		score   *evidence.Score
		verdict evidence.Verdict
	}{{r.Fixed.Best, evidence.UseFixed}, {r.Adaptive.Best, evidence.UseTidepool}} {
		if s := option.score; s.Meets && (r.Recommended == nil || t.clearlyCheaper(s, r.Recommended)) {
			r.Recommended, verdict = s, option.verdict
		}
	}
	if c := r.Current; c != nil && c.Meets && (r.Recommended == nil || !t.clearlyCheaper(r.Recommended, c)) {
		r.Recommended, verdict = c, evidence.KeepCurrent
	}
	if r.Recommended == nil {
		r.Recommended, verdict = t.nearest(r.Fixed.Best, r.Adaptive.Best), evidence.Unreachable
		r.Because, err = t.obstacle(ctx)
	}
	if r.Recommended != r.Reference() && !r.IdleIsFree() {
		r.Saving = new(t.saving(r.Recommended, r.Reference(), t.split.heldOut))
	}
	return verdict, err
}

func (t *tuner) clearlyCheaper(a, b *evidence.Score) bool {
	return a.TrafficSeconds <= (1-evidence.WorthChanging)*b.TrafficSeconds && t.saving(a, b, t.split.all()).Low > 0
}

// saving resamples the same blocks for both runs, so that load which they share cancels out.
func (t *tuner) saving(s, reference *evidence.Score, blocks []int) evidence.Estimate {
	return bootstrap(blocks, t.model.Seed, func(blocks []int) float64 {
		cost := reference.Blocks.Cost(blocks)
		return ratio(cost-s.Blocks.Cost(blocks), cost)
	})
}

// obstacle says why the goal cannot be met.
func (t *tuner) obstacle(ctx context.Context) (string, error) {
	unbound := t.problem()
	unbound.Config.Max = max(t.goal.Max, len(t.tasks))
	if ranking.Contended(t.model) {
		unbound.Config.Max = min(unbound.Config.Max, pastMax*t.found.FixedSize)
	}
	switch size, meets, err := bestFixedSize(ctx, unbound); {
	case err != nil:
		return "", err
	case meets:
		return fmt.Sprintf("it takes %d workers and Max is %d", size, t.goal.Max), nil
	case ranking.Contended(t.model):
		return fmt.Sprintf("the downstream cannot keep up: tasks slow each other, and more than about %d at once get no more done", size), nil
	default:
		return "too many tasks are rejected, however many workers there are", nil
	}
}

// longSilence returns the longest gap between tasks, if long gaps are over a third of the trace. They may be holes in the data.
func (r replay) longSilence() (longest evidence.Stretch) {
	var silent time.Duration
	for i := 1; i < len(r.tasks); i++ {
		if from, gap := r.tasks[i-1].Arrival, r.tasks[i].Arrival-r.tasks[i-1].Arrival; gap > r.span()/wantedBlocks {
			if silent += gap; gap > longest.Length {
				longest = evidence.Stretch{From: from, Length: gap}
			}
		}
	}
	if silent <= r.span()/3 {
		return evidence.Stretch{}
	}
	return longest
}

// slowSpell returns the block in which tasks took longest, if they took over ten times as long as in most.
// It goes by medians, which a few long tasks do not move.
func (r replay) slowSpell(s split) evidence.Stretch {
	const slower = 10
	bounds := append(slices.Compact(slices.Clone(s.first)), len(r.tasks))
	medians := make([]time.Duration, len(bounds)-1)
	for b := range medians {
		var durations []time.Duration
		for _, task := range r.tasks[bounds[b]:bounds[b+1]] {
			durations = append(durations, task.Duration)
		}
		medians[b] = median(durations)
	}
	worst := slices.Index(medians, slices.Max(medians))
	if longest := medians[worst]; longest/slower <= median(medians) {
		return evidence.Stretch{}
	}
	from := r.tasks[bounds[worst]].Arrival
	return evidence.Stretch{From: from, Length: r.tasks[bounds[worst+1]-1].Arrival - from + 1}
}

// median sorts its argument.
func median(values []time.Duration) time.Duration {
	slices.Sort(values)
	return values[len(values)/2]
}
