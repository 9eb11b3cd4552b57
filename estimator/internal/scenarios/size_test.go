// Package scenarios_test runs the estimator in the simulator. It stands apart so that a
// program which imports the pool does not get the simulator's modules in its go.sum.
package scenarios_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/estimator"
	"github.com/tidepool/tidepool/internal/simrun"
	"github.com/tidepool/tidepool/internal/workload"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/baseline"
	"github.com/tidepool/tidepool/sim/trace"
)

// evenly returns tasks of one length that keep exactly need workers busy in each period in turn.
func evenly(length time.Duration, periods []time.Duration, needs ...int) (tasks []trace.Task) {
	var at, end time.Duration
	for i, need := range needs {
		for end += periods[i]; at < end; at += length / time.Duration(need) {
			tasks = append(tasks, trace.Task{Arrival: at, Duration: length - time.Microsecond})
		}
	}
	return tasks
}

// snapshots returns the state of an adaptive pool at the end of each interval.
func snapshots(t *testing.T, tasks []trace.Task, cfg controller.Config, model sim.Model) func(time.Duration) simrun.Snapshot {
	t.Helper()
	var all []simrun.Snapshot
	observer := simrun.Observer{Every: interval, Snapshot: func(s simrun.Snapshot) { all = append(all, s) }}
	_, err := sim.Run(simrun.WithObserver(t.Context(), observer), tasks, sim.Adaptive(cfg), model)
	require.NoError(t, err)
	return func(at time.Duration) simrun.Snapshot {
		return all[slices.IndexFunc(all, func(s simrun.Snapshot) bool { return s.Time >= at })]
	}
}

func TestAPeakIsMetAtOnceAndGivenBack(t *testing.T) {
	const rise, fall = 2 * time.Minute, 4 * time.Minute
	for _, delay := range []time.Duration{0, 200 * time.Millisecond, 2 * time.Second, 10 * time.Second} {
		for _, length := range []time.Duration{100 * time.Millisecond, time.Second} {
			t.Run(fmt.Sprintf("starts of %v, tasks of %v", delay, length), func(t *testing.T) {
				tasks := evenly(length, []time.Duration{rise, fall - rise, 6 * time.Minute}, 6, 50, 6)
				at := snapshots(t, tasks, controller.Config{Min: 1, Max: 1000}, sim.Model{StartDelay: delay})
				assert.GreaterOrEqual(t, at(rise+length+delay+3*interval).Workers, 50)
				assert.InDelta(t, 55, at(fall-30*time.Second).Suggested, 5)
				assert.InDelta(t, 9, at(fall+5*time.Minute).Workers, 3)
			})
		}
	}
}

func TestAPoolHeldByMaxSaysSoAndExportsTheNeed(t *testing.T) {
	tasks := evenly(100*time.Millisecond, []time.Duration{time.Minute}, 48)
	for name, model := range map[string]sim.Model{
		"a growing queue":      {},
		"a queue that sheds":   {QueueLimit: 10},
		"callers taking turns": {Callers: 48},
	} {
		t.Run(name, func(t *testing.T) {
			model.StartDelay, model.Until = time.Second, time.Minute
			reason := snapshots(t, tasks, controller.Config{Min: 1, Max: 4}, model)(50 * time.Second).Reason
			assert.Equal(t, estimator.Max, reason.Constraint)
			assert.InDelta(t, 49, reason.For.Seconds(), 2)
			assert.Regexp(t, `^held by Max for \d+(\.\d)?s, need (4[3-9]|5[0-3]): `, reason.String())
		})
	}
}

func TestTheGoalIsMetAtAnyShareAndTimeScale(t *testing.T) {
	for _, unit := range []time.Duration{20 * time.Millisecond, time.Second, time.Minute} {
		for i, share := range []float64{0.9, 0.99, 0.999} {
			t.Run(fmt.Sprintf("%v within target, tasks of %v", share, unit), func(t *testing.T) {
				perUnit := 1 / unit.Seconds()
				p := baseline.Problem{
					Tasks:  generate(t, workload.Daily(3*perUnit, 40*perUnit, 2000*unit), trace.Lognormal(unit, 0.8), uint64(i)),
					Model:  sim.Model{StartDelay: 3 * unit / 2, Warmup: 100 * unit},
					Config: controller.Config{Min: 1, Max: 1000, TargetWait: unit / 10, TargetShare: share, Interval: unit / 4},
				}
				got := adapt(t, p)
				fixed, err := p.Tune(t.Context(), &baseline.Fixed{})
				require.NoError(t, err)
				assert.GreaterOrEqual(t, got.WithinTarget, share)
				assert.Less(t, got.Waste(), 0.6*fixed[0].Result.Waste())
			})
		}
	}
}

func TestBurstsThatRecurAreExpected(t *testing.T) {
	cycle := []trace.Segment{{Length: 10 * time.Second, Rate: 25}, {Length: 50 * time.Second}}
	tasks := generate(t, slices.Repeat(cycle, 60), trace.Exponential(time.Second), 1)
	got, err := sim.Run(t.Context(), tasks, sim.Adaptive(controller.Config{Min: 1, Max: 1000}), sim.Model{StartDelay: 2 * time.Second, Warmup: 10 * time.Minute})
	require.NoError(t, err)
	assert.GreaterOrEqual(t, got.WithinTarget, 0.99)
}

func TestInstantWorkersMakeNoTaskWaitAndWasteLessThanAKeepAlivePool(t *testing.T) {
	for name, load := range map[string][]trace.Segment{
		"steady": workload.Steady(20, 10*time.Minute),
		"a day":  workload.Daily(0.1, 50, 10*time.Minute),
		"bursts": slices.Repeat(workload.Bursts(0, 80, 100*time.Second), 6),
	} {
		t.Run(name, func(t *testing.T) {
			p := baseline.Problem{Tasks: generate(t, load, trace.Exponential(time.Second), 1), Config: controller.Config{Min: 1, Max: 1000, NoCeiling: true}}
			got := adapt(t, p)
			rival, err := p.Try(t.Context(), &baseline.KeepAlive{KeepAlive: time.Minute})
			require.NoError(t, err)
			assert.Zero(t, got.WaitMax)
			assert.Less(t, got.Waste(), rival[0].Result.Waste())
		})
	}
}

func TestThePoolRestsAtMinOnceTheLoadHasGone(t *testing.T) {
	for _, delay := range []time.Duration{0, time.Second, time.Minute} {
		tasks := generate(t, workload.Step(5, 50, 15*time.Minute), trace.Exponential(time.Second), 1)
		tasks = append(tasks, trace.Task{Arrival: 2 * time.Hour})
		at := snapshots(t, tasks, controller.Config{Min: 2, Max: 1000}, sim.Model{StartDelay: delay})
		rest := at(75 * time.Minute)
		assert.Equal(t, 2, rest.Workers)
		assert.Equal(t, estimator.Min, rest.Reason.Constraint)
	}
}

func TestTheQueueBeforeTheFirstWorkerIsSoonForgotten(t *testing.T) {
	tasks := generate(t, []trace.Segment{{Length: 5 * time.Minute, Rate: 10}}, trace.Exponential(200*ms), 1)
	at := snapshots(t, tasks, controller.Config{Max: 50}, sim.Model{StartDelay: 45 * second})
	assert.Less(t, at(4*time.Minute).Workers, 12, "two are busy on average")
}
