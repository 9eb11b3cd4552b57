package baseline

import (
	"context"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/progress"
	"github.com/tidepool/tidepool/internal/ranking"
	"github.com/tidepool/tidepool/internal/workload"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/trace"
)

func dailyProblem(t *testing.T) Problem {
	t.Helper()
	tasks, err := trace.Generate(workload.Daily(1, 8, 10*time.Minute), trace.Exponential(2*second), 1)
	require.NoError(t, err)
	return Problem{
		Tasks:  tasks,
		Model:  sim.Model{StartDelay: second},
		Config: controller.Config{Min: 1, Max: 60, TargetWait: 500 * time.Millisecond, Interval: second},
	}
}

func bestFixed(t *testing.T, p Problem) Trial {
	t.Helper()
	trials, err := p.Tune(t.Context(), &Fixed{})
	require.NoError(t, err)
	return trials[0]
}

// everySetting tries a whole grid, and returns the best trial.
func everySetting(t *testing.T, p Problem, r Rival, size int) Trial {
	t.Helper()
	last := p.Tasks[len(p.Tasks)-1]
	extent := extent{size: size, least: p.Config.Min, most: p.Config.Max, interval: p.Config.Interval, span: last.Arrival + last.Duration}
	var settings []Rival
	for _, l := range r.(tunable).grid(extent) {
		for rung := range l.rungs {
			settings = append(settings, l.rung(rung))
		}
	}
	trials, err := p.Try(t.Context(), settings...)
	require.NoError(t, err)
	best := trials[0]
	for _, trial := range trials {
		if ranking.Compare(trial.Result, best.Result, p.Config, p.Model) < 0 {
			best = trial
		}
	}
	return best
}

func TestTuningComesCloseToTryingEverySetting(t *testing.T) {
	// With a short start delay every setting meets the goal, and the leanest lose by churn instead.
	for _, delay := range []time.Duration{0, 400 * time.Millisecond, second} {
		t.Run(delay.String(), func(t *testing.T) {
			p := dailyProblem(t)
			p.Model.StartDelay = delay
			checkAgainstEverySetting(t, p)
		})
	}
}

func checkAgainstEverySetting(t *testing.T, p Problem) {
	t.Helper()
	fixed := bestFixed(t, p)
	assert.Equal(t, everySetting(t, p, &Fixed{}, 0), fixed)
	for _, name := range []string{"keep-alive", "tomcat", "hpa"} {
		r := withKnobs(t, name)
		trials, err := p.Tune(t.Context(), r)
		require.NoError(t, err)
		assert.True(t, trials[0].Met, name)
		best := everySetting(t, p, r, fixed.Result.PeakWorkers)
		assert.LessOrEqual(t, trials[0].Result.Waste(), 1.05*best.Result.Waste()+1e-9, "%v against %v", trials[0].Rival, best.Rival)
	}
}

func TestTuningIsRepeatableAndNeverWorseThanStock(t *testing.T) {
	p := dailyProblem(t)
	p.Thorough = true
	rivals := Catalogue()[1:]
	stock, err := p.Try(t.Context(), rivals...)
	require.NoError(t, err)

	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	alone, err := p.Tune(t.Context(), rivals...)
	require.NoError(t, err)
	runtime.GOMAXPROCS(8)
	together, err := p.Tune(t.Context(), rivals...)
	require.NoError(t, err)
	assert.Equal(t, alone, together)

	for i, tuned := range together {
		assert.LessOrEqual(t, ranking.Compare(tuned.Result, stock[i].Result, p.Config, p.Model), 0, tuned.Rival.Name())
		again, err := p.Try(t.Context(), tuned.Rival)
		require.NoError(t, err)
		assert.Equal(t, tuned, again[0])
	}
}

func TestAGoalOutOfReachGivesTheNearestMiss(t *testing.T) {
	p := dailyProblem(t)
	p.Config.Max = 18
	best := bestFixed(t, p)
	assert.False(t, best.Met)
	assert.Equal(t, &Fixed{Size: 18}, best.Rival)
}

func TestUnderContentionTheBestFixedSizeIsAtTheKnee(t *testing.T) {
	p := Problem{
		Tasks:  batchOf(5000, 0, second),
		Model:  sim.Model{Downstream: sim.Downstream{Conditions: sim.Conditions{Beta: 0.01}}},
		Config: wideBounds,
	}
	best := bestFixed(t, p)
	assert.InDelta(t, 10, best.Result.PeakWorkers, 1)
}

func TestWhenEverySizeGetsAllDoneTheBestIsTheCapacity(t *testing.T) {
	p := Problem{
		Tasks:  append(batchOf(5000, 0, second), trace.Task{Arrival: time.Hour, Duration: second}),
		Model:  sim.Model{Downstream: sim.Downstream{Conditions: sim.Conditions{Capacity: 10}}},
		Config: wideBounds,
	}
	best := bestFixed(t, p)
	assert.InDelta(t, 10, best.Result.PeakWorkers, 2)
}

func TestTuningStopsWhenCancelled(t *testing.T) {
	p := dailyProblem(t)
	ctx, cancel := context.WithCancel(t.Context())
	_, err := p.Tune(progress.With(ctx, func(int64, int64) { cancel() }), Catalogue()...)
	assert.ErrorIs(t, err, context.Canceled)
}

// twelve is a rival from outside the catalogue.
type twelve struct{}

func (twelve) Name() string                        { return "twelve" }
func (twelve) Policy(controller.Config) sim.Policy { return sim.Fixed(12) }

func TestARivalWithNoKnobsIsTriedAsItIs(t *testing.T) {
	trials, err := dailyProblem(t).Tune(t.Context(), twelve{})
	require.NoError(t, err)
	assert.Equal(t, 12, trials[0].Result.PeakWorkers)
	assert.Empty(t, Knobs(trials[0].Rival))
}
