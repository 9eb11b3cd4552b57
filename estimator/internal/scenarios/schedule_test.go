package scenarios_test

import (
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/policies"
	"github.com/tidepool/tidepool/internal/workload"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/baseline"
	"github.com/tidepool/tidepool/sim/trace"
)

// pods is a problem whose workers take two minutes to start, and whose first day is not scored.
func pods(tasks []trace.Task) baseline.Problem {
	return baseline.Problem{
		Tasks:  tasks,
		Model:  sim.Model{StartDelay: 2 * time.Minute, Warmup: 24 * time.Hour},
		Config: controller.Config{Min: 1, Max: 1000, TargetWait: 2 * second, Interval: 15 * second},
	}
}

func adapt(t *testing.T, p baseline.Problem) sim.Result {
	t.Helper()
	trials, err := p.Try(t.Context(), policies.Adaptive)
	require.NoError(t, err)
	return trials[0].Result
}

func TestWorkersAreReadyJustBeforeASurgeThatRecurs(t *testing.T) {
	for name, cycle := range map[string][]trace.Segment{
		"on a steady load": {{Length: 3 * time.Minute, Rate: 1.5}, {Length: 44 * time.Minute, Rate: 0.1}},
		"after a silence":  {{Length: 3 * time.Minute, Rate: 2}, {Length: 4 * time.Hour}},
		"all at once":      {{Length: second, Rate: 150}, {Length: time.Hour - second, Rate: 0.1}},
	} {
		t.Run(name, func(t *testing.T) {
			p := pods(generate(t, slices.Repeat(cycle, 80), trace.Lognormal(30*second, 0.6), 1))
			fixed, err := p.Tune(t.Context(), &baseline.Fixed{})
			require.NoError(t, err)
			got := adapt(t, p)
			assert.GreaterOrEqual(t, got.WithinTarget, 0.99)
			assert.Less(t, got.Waste(), 0.25*fixed[0].Result.Waste())
		})
	}
}

func TestShortTasksStartNoWorkersThatComeTooLate(t *testing.T) {
	got := adapt(t, baseline.Problem{
		Tasks:  generate(t, workload.Daily(20, 200, 30*time.Minute), trace.Lognormal(100*ms, 1), 1),
		Model:  sim.Model{StartDelay: 5 * second, Warmup: 2 * time.Minute},
		Config: controller.Config{Min: 1, Max: 1000, TargetWait: 50 * ms, Interval: 500 * ms},
	})
	assert.GreaterOrEqual(t, got.WithinTarget, 0.99)
	assert.Less(t, got.Waste(), 0.65)
	assert.Less(t, got.WorkerStarts, 150)
}

func TestTasksThatHangDoNotKeepNewWorkersFromStarting(t *testing.T) {
	tasks := steady(t, 100, 2*time.Minute, 100*ms, 1)
	for i := range 30 { // more than there are workers
		tasks[6000+i].Duration = time.Hour
	}
	got := run(t, tasks, adaptive, sim.Model{StartDelay: 5 * second, Warmup: 30 * second, Until: 2 * time.Minute})
	assert.Less(t, got.WaitMax, 6*second)
}

func TestASavedLimitIsKeptOnlyWhileItEarnsItsPlace(t *testing.T) {
	contended := sim.Model{Callers: 100, Until: time.Minute, Downstream: under(peakAt(20, 0.02))}
	tasks := steady(t, 1000, time.Minute, usual, 1)
	// restarted returns a policy whose pool has met contention before.
	restarted := func() sim.Policy {
		policy := sim.Adaptive(controller.Config{Max: 100, Store: controller.File(filepath.Join(t.TempDir(), "state"))})
		run(t, tasks, policy, contended)
		return policy
	}

	brief := contended
	brief.Until = 2 * second
	assert.Greater(t, run(t, tasks, restarted(), brief).Goodput, 1.3*run(t, tasks, upTo(100), brief).Goodput)

	harmless := sim.Model{Callers: 100}
	assert.Less(t, run(t, tasks, restarted(), harmless).End, run(t, tasks, sim.Fixed(100), harmless).End+2*second)
}
