package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/simrun"
	"github.com/tidepool/tidepool/internal/workload"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/trace"
)

func TestAdaptiveRisesFollowsTheLoadDownAndRestsAtMin(t *testing.T) {
	const phase, minWorkers = 10 * time.Minute, 2
	// Tasks of 200 ms make these loads 5, 50 and 5 workers' worth. One last task keeps the run going for the idle hour.
	tasks := poisson(t, trace.Exponential(200*time.Millisecond), workload.Step(25, 250, 3*phase)...)
	tasks = append(tasks, trace.Task{Arrival: 3*phase + time.Hour})

	var secondHalves [3][]float64
	var last simrun.Snapshot
	policy := sim.Adaptive(controller.Config{Min: minWorkers, Max: 200})
	observer := simrun.Observer{Every: time.Second, Snapshot: func(s simrun.Snapshot) {
		if s.Time < 3*phase && s.Time%phase >= phase/2 {
			secondHalves[s.Time/phase] = append(secondHalves[s.Time/phase], float64(s.Workers))
		}
		if s.Arrivals < len(tasks) {
			last = s
		}
	}}
	_, err := sim.Run(simrun.WithObserver(t.Context(), observer), tasks, policy, sim.Model{StartDelay: time.Second})
	require.NoError(t, err)
	assert.InDelta(t, 12, stat.Mean(secondHalves[0], nil), 7)
	assert.InDelta(t, 70, stat.Mean(secondHalves[1], nil), 20)
	assert.InDelta(t, 12, stat.Mean(secondHalves[2], nil), 7)
	assert.Equal(t, []int{minWorkers, 0, minWorkers}, []int{last.Workers, last.Starting, last.Suggested})
}

func TestAdaptiveStartsAWorkerWithoutWaitingForATick(t *testing.T) {
	policy := sim.Adaptive(controller.Config{Max: 2, Interval: time.Hour})
	_, waits := replay(t, tasksOf(0, 5, 1, 5, 2, 5), policy, sim.Model{StartDelay: secs(0.5)})
	assert.Equal(t, []float64{0.5, 0.5, 3.5}, waits, "the third is held by Max")
}

func TestSkippingQuietTicksChangesLittle(t *testing.T) {
	const length, interval = time.Hour, 100 * time.Millisecond
	cycle := []trace.Segment{{Length: time.Minute, Rate: 20}, {Length: 9 * time.Minute}}
	tasks := poisson(t, trace.Exponential(time.Second), slices.Repeat(cycle, 6)...)
	policy, model := sim.Adaptive(controller.Config{Min: 1, Max: 100, Interval: interval}), sim.Model{StartDelay: time.Second}
	skipping, _ := replay(t, tasks, policy, model)

	// No tick is skipped past an event, even a change to the same conditions.
	for at := interval / 2; at < length; at += interval {
		model.Downstream.Changes = append(model.Downstream.Changes, sim.Change{At: at})
	}
	everyTick, _ := replay(t, tasks, policy, model)
	assert.InEpsilon(t, everyTick.WorkerSeconds, skipping.WorkerSeconds, 0.02)
	assert.InDelta(t, everyTick.WithinTarget, skipping.WithinTarget, 0.005)
}

func TestAYearOfSilenceTakesAFewThousandTicks(t *testing.T) {
	const year, interval = 365 * 24 * time.Hour, time.Millisecond
	var ticks []time.Duration
	replay(t, []trace.Task{{}, {Arrival: year + interval/2, Duration: interval}}, scripted(1, func(p *sim.Pool) {
		p.Every(interval, func() { ticks = append(ticks, p.Now()) })
	}), sim.Model{})
	require.Less(t, len(ticks), 4000)
	assert.Equal(t, []time.Duration{year, year + interval}, ticks[len(ticks)-2:], "the interval with the arrival has its usual length")
	for i := 1; i < len(ticks); i++ {
		require.LessOrEqual(t, ticks[i]-ticks[i-1], max(interval, ticks[i-1]/100))
	}
}
