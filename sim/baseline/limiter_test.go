package baseline

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/trace"
)

// limitsAfter returns a limiter's limit after each task.
func limitsAfter(t *testing.T, name string, model sim.Model, tasks []trace.Task, knobs ...string) (limits []int) {
	t.Helper()
	policy := withKnobs(t, name, knobs...).Policy(wideBounds)
	_, err := sim.Run(t.Context(), tasks, func(p *sim.Pool) error {
		err := policy(p)
		learn := p.OnCompletion
		p.OnCompletion = func(c sim.Completion) {
			learn(c)
			limits = append(limits, p.State().Limit)
		}
		return err
	}, model)
	require.NoError(t, err)
	return limits
}

// inTurn returns tasks of a second that arrive almost together, and so end in the order in which they started.
func inTurn(n int) []trace.Task {
	tasks := batchOf(n, 0, second)
	for i := range tasks {
		tasks[i].Arrival = time.Duration(i)
	}
	return tasks
}

func TestGradient2AddsItsSmoothedAllowanceWhileLatencyHolds(t *testing.T) {
	limits := limitsAfter(t, "gradient2", sim.Model{}, inTurn(2000))
	assert.Equal(t, []int{20, 20, 21, 22, 23}, limits[8:13], "0.8 a task, from the first that started with half of the limit in use")
	assert.Equal(t, 200, limits[len(limits)-1])
}

func TestGradient2FallsWhenTasksSlow(t *testing.T) {
	slower := sim.Downstream{Changes: []sim.Change{{At: 10 * second, Conditions: sim.Conditions{Slowdown: 10}}}}
	limits := limitsAfter(t, "gradient2", sim.Model{Downstream: slower, Until: 20 * second}, batchOf(5000, 0, second))
	assert.Less(t, limits[len(limits)-1], 100)
}

func TestVegasAddsSixStepsWhileNothingQueuesDownstream(t *testing.T) {
	limits := limitsAfter(t, "vegas", sim.Model{}, inTurn(100))
	assert.Equal(t, []int{20, 26, 26, 26, 32}, limits[8:13], "a task counts if half of the limit was in use when it started")
}

func TestVegasFallsOnOverloads(t *testing.T) {
	model := sim.Model{Downstream: sim.Downstream{Conditions: sim.Conditions{OverloadAbove: 1}}}
	limits := limitsAfter(t, "vegas", model, batchOf(1000, 0, second))
	slices.Sort(limits)
	assert.Less(t, limits[len(limits)/2], 12, "it swings, so take the median")
}

func TestABatchedLimiterMovesOnceAPeriod(t *testing.T) {
	limits := limitsAfter(t, "gradient2", sim.Model{Until: 5 * second}, batchOf(5000, 0, second/10), "batch", "1s")
	assert.Equal(t, 24, limits[len(limits)-1], "0.8 a second")
}

func TestLimitersHoldStillWhenHardlyUsed(t *testing.T) {
	for _, name := range []string{"gradient2", "vegas"} {
		limits := limitsAfter(t, name, sim.Model{}, trickle(0, time.Minute, second))
		assert.Equal(t, 20, limits[len(limits)-1], name)
	}
}
