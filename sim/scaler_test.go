package sim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/policies"
	"github.com/tidepool/tidepool/internal/simrun"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/baseline"
	"github.com/tidepool/tidepool/sim/trace"
)

func swell(t *testing.T) []trace.Task {
	t.Helper()
	var load []trace.Segment
	for _, rate := range []float64{1, 1.5, 2, 3, 4, 3, 2, 1} {
		load = append(load, trace.Segment{Length: time.Hour, Rate: rate})
	}
	tasks, err := trace.Generate(load, trace.Lognormal(10*time.Second, 1), 1)
	require.NoError(t, err)
	return tasks
}

func TestEveryScalerAddsWholeReplicasAtTicksWithinItsBounds(t *testing.T) {
	tasks, cfg := swell(t)[:20_000], controller.Config{Min: 3, Max: 30, Interval: 15 * time.Second}
	scalers := map[string]sim.Policy{"adaptive": sim.Adaptive(cfg)}
	for _, r := range policies.For(sim.Model{Slots: 8})[2:] { // a fixed size starts nothing
		scalers[r.Name()] = r.Policy(cfg)
	}
	require.Contains(t, scalers, "keep-alive")
	for name, policy := range scalers {
		starts := 0
		observer := simrun.Observer{
			Every: 500 * time.Millisecond,
			Snapshot: func(s simrun.Snapshot) {
				if s.WorkerStarts > starts {
					require.Zero(t, s.Time%time.Second, name)
					require.Zero(t, (s.Workers+s.Starting)%8, name)
				}
				starts = s.WorkerStarts
			},
		}
		result, err := sim.Run(simrun.WithObserver(t.Context(), observer), tasks, policy, sim.Model{Slots: 8, StartDelay: time.Minute})
		require.NoError(t, err)
		assert.Equal(t, 24, result.PeakWorkers, name)
	}
}

func TestTheScalerMeetsTheGoalFromTotalsAlone(t *testing.T) {
	tasks, cfg := swell(t), controller.Config{Min: 1, Max: 1000, TargetWait: time.Second, Interval: 15 * time.Second}
	model := sim.Model{Slots: 2, StartDelay: time.Minute, TargetWait: time.Second, Warmup: 30 * time.Minute}
	scaled, err := sim.Run(t.Context(), tasks, sim.Adaptive(cfg), model)
	require.NoError(t, err)
	assert.GreaterOrEqual(t, scaled.WithinTarget, 0.99)
	fixed, err := baseline.Problem{Tasks: tasks, Model: model, Config: cfg}.Tune(t.Context(), &baseline.Fixed{})
	require.NoError(t, err)
	assert.Less(t, scaled.WorkerSeconds, 0.95*fixed[0].Result.WorkerSeconds)
}
