package sim_test

import (
	"context"
	"errors"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/simrun"
	"github.com/tidepool/tidepool/internal/workload"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/trace"
)

func secs(s float64) time.Duration { return time.Duration(math.Round(s * 1e9)) }

// tasksOf takes pairs of arrival and duration, in seconds.
func tasksOf(pairs ...float64) []trace.Task {
	var tasks []trace.Task
	for i := 0; i < len(pairs); i += 2 {
		tasks = append(tasks, trace.Task{Arrival: secs(pairs[i]), Duration: secs(pairs[i+1])})
	}
	return tasks
}

func poisson(tb testing.TB, service trace.Service, load ...trace.Segment) []trace.Task {
	tb.Helper()
	tasks, err := trace.Generate(load, service, 1)
	require.NoError(tb, err)
	return tasks
}

// replay returns the result, and each task's wait in seconds, which is -1 if it was rejected.
func replay(t *testing.T, tasks []trace.Task, policy sim.Policy, model sim.Model) (sim.Result, []float64) {
	t.Helper()
	waits := make([]float64, len(tasks))
	observer := simrun.Observer{Wait: func(w simrun.Wait) {
		if waits[w.Task] = w.Length.Seconds(); w.Rejected {
			waits[w.Task] = -1
		}
	}}
	result, err := sim.Run(simrun.WithObserver(t.Context(), observer), tasks, policy, model)
	require.NoError(t, err)
	return result, waits
}

// scripted is a policy that starts with some workers, and then does as the test says.
func scripted(workers int, setUp func(*sim.Pool)) sim.Policy {
	return func(p *sim.Pool) error {
		p.Prestart(workers)
		setUp(p)
		return nil
	}
}

func TestRefusesWhatItCannotRun(t *testing.T) {
	for want, c := range map[string]struct {
		policy sim.Policy
		model  sim.Model
	}{
		"fixed size is 0":          {policy: sim.Fixed(0)},
		"Max is 0":                 {policy: sim.Adaptive(controller.Config{})},
		"StartDelay is -1ns":       {sim.Fixed(1), sim.Model{StartDelay: -1}},
		"Deadline is 2562047h":     {sim.Fixed(1), sim.Model{Deadline: math.MaxInt64}},
		"Replicas is 1001":         {sim.Fixed(1), sim.Model{Replicas: 1001}},
		"more than 2 million":      {policy: sim.Fixed(math.MaxInt)},
		"the most that are simula": {policy: scripted(1, func(p *sim.Pool) { p.Grow(1e9) })},
		"ticks every 0s":           {policy: scripted(1, func(p *sim.Pool) { p.Every(0, func() {}) })},
		"not end within 100 years": {policy: scripted(0, func(p *sim.Pool) { p.Every(time.Millisecond, func() {}) })},
	} {
		_, err := sim.Run(t.Context(), tasksOf(0, 1), c.policy, c.model)
		assert.ErrorContains(t, err, want)
	}
}

func TestStopsSoonAfterItIsCancelled(t *testing.T) {
	tasks := make([]trace.Task, 100_000)
	ctx, cancel := context.WithCancel(t.Context())
	result, err := sim.Run(simrun.WithObserver(ctx, simrun.Observer{Wait: func(simrun.Wait) { cancel() }}), tasks, sim.Fixed(1), sim.Model{})
	require.ErrorIs(t, err, context.Canceled)
	assert.Less(t, result.Tasks, 5000)
}

func TestProgressCanEndARun(t *testing.T) {
	tasks := poisson(t, trace.Constant(time.Second), workload.Steady(2, 24*time.Hour)...)
	hopeless := errors.New("hopeless")
	observer := simrun.Observer{Progress: func(p simrun.Progress) error {
		if p.Misses > 100 {
			return hopeless
		}
		return nil
	}}
	result, err := sim.Run(simrun.WithObserver(t.Context(), observer), tasks, sim.Fixed(1), sim.Model{})
	require.ErrorIs(t, err, hopeless)
	assert.Less(t, result.End, time.Hour)
}

func TestNoTasksScoreNothing(t *testing.T) {
	result, _ := replay(t, nil, sim.Fixed(3), sim.Model{})
	assert.Equal(t, sim.Result{PeakWorkers: 3}, result)
	assert.Zero(t, result.Waste())
}
