package baseline

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/tracetest"
	"github.com/tidepool/tidepool/internal/workload"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/trace"
)

func TestKeepAliveStartsOnDemandAndExpiresTheIdle(t *testing.T) {
	// The worker that starts for the last task is ready at 2 s, when that task has gone to another.
	h := follow(t, withKnobs(t, "keep-alive", "keep-alive", "10s"), wideBounds, sim.Model{StartDelay: 2 * second, Until: time.Minute},
		batchOf(1, 0, second), batchOf(2, 0, 4*second))
	assert.Equal(t, []int{3, 3, 2, 2, 1, 1}, h.at(1, 11, 12, 14, 15, 59))
	assert.Equal(t, 2, h.WorkerStarts)
}

// The figures were measured on a real ThreadPoolExecutor, with each kind of queue:
// 20 threads, a keep-alive of 1 s, then a trickle for 4 s.
func TestTheOrderOfIdleWorkersDecidesHowManySurviveATrickle(t *testing.T) {
	for _, c := range []struct {
		name  string
		knobs []string
		gap   time.Duration
		left  int
	}{
		{"jdk", []string{"core", "20", "core-timeout", "true", "queue", "unbounded"}, 20 * time.Millisecond, 20},
		{"tomcat", []string{"core", "0"}, 101 * time.Millisecond, 9},
		{"tomcat", []string{"core", "0"}, 20 * time.Millisecond, 20},
		{"jdk", nil, 20 * time.Millisecond, 1},
		{"keep-alive", nil, 20 * time.Millisecond, 1},
	} {
		r := withKnobs(t, c.name, append(c.knobs, "keep-alive", "1s")...)
		h := follow(t, r, controller.Config{Max: 20}, sim.Model{Until: 4 * second}, batchOf(20, 0, time.Millisecond), trickle(c.gap, 4*second, c.gap))
		assert.Equal(t, c.left, h.workers[4], "%+v", c)
	}
}

func TestJDKGrowsPastItsCoreOnlyWhenItsQueueIsFull(t *testing.T) {
	for _, c := range []struct {
		queue                 string
		tasks, peak, rejected int
	}{
		{"unbounded", 1000, 2, 0},
		{"10", 12, 2, 0},
		{"10", 15, 5, 0},
		{"10", 33, 20, 3},
		{"0", 15, 15, 0},
		{"0", 33, 20, 13},
	} {
		r := withKnobs(t, "jdk", "core", "2", "queue", c.queue)
		h := follow(t, r, controller.Config{Max: 20}, sim.Model{StartDelay: second, Until: time.Hour}, batchOf(c.tasks, 0, second))
		assert.Equal(t, []int{c.peak, c.rejected, 2}, []int{h.PeakWorkers, h.Rejected, h.workers[3000]}, "%+v", c)
	}
}

func TestJDKGivesANewThreadTheNewTask(t *testing.T) {
	tasks := []trace.Task{{Duration: 3 * second}, {Arrival: second / 5, Duration: 3 * second}, {Arrival: 2 * second / 5, Duration: second / 10}}
	r, err := sim.Run(t.Context(), tasks, withKnobs(t, "jdk", "core", "1", "queue", "1").Policy(controller.Config{Min: 1, Max: 2}), sim.Model{})
	require.NoError(t, err)
	assert.InDelta(t, 0.1, r.WaitMean.Seconds(), 1e-6, "only the second waits, until the third has ended")
}

func TestJDKStartsAWorkerBelowItsCoreEvenIfOneIsIdle(t *testing.T) {
	h := follow(t, withKnobs(t, "jdk", "core", "5", "core-timeout", "true"), wideBounds, sim.Model{Until: 2 * time.Minute}, trickle(0, 9*second, second))
	assert.Equal(t, []int{5, 1}, h.at(10, 100))
}

func TestTomcatQueuesAtMaxAndKeepsItsSpares(t *testing.T) {
	h := follow(t, withKnobs(t, "tomcat"), controller.Config{Max: 40}, sim.Model{Until: 2 * time.Minute}, batchOf(80, 0, second))
	assert.Equal(t, []int{40, 40, 25}, h.at(1, 61, 62))
	assert.Zero(t, h.Rejected)
}

func TestSEDAAddsOneWorkerEveryFourthTickWhileTheQueueIsLong(t *testing.T) {
	h := follow(t, withKnobs(t, "seda"), wideBounds, sim.Model{Until: 2 * time.Minute}, batchOf(1003, 0, time.Hour))
	assert.Equal(t, []int{1, 2, 3, 4, 4}, h.at(7, 8, 16, 24, 100))
}

func TestSEDAFallsBackWhenMoreWorkersDoLess(t *testing.T) {
	model := sim.Model{Until: 10 * time.Minute, Callers: 2000, Downstream: sim.Downstream{Conditions: sim.Conditions{Beta: 0.02}}}
	tasks := batchOf(50_000, 0, 100*time.Millisecond)
	blind := follow(t, withKnobs(t, "seda"), wideBounds, model, tasks)
	watchful := follow(t, withKnobs(t, "seda", "detect-thrashing", "true"), wideBounds, model, tasks)
	assert.Greater(t, blind.PeakWorkers, 70)
	assert.Less(t, watchful.PeakWorkers, 20)
	assert.Greater(t, watchful.Goodput, 2*blind.Goodput)
}

func TestDotNetAddsAWorkerASecondWhileNothingMoves(t *testing.T) {
	h := follow(t, withKnobs(t, "dotnet"), wideBounds, sim.Model{Until: 2 * time.Minute}, batchOf(18, 0, time.Minute))
	// Each start counts as movement for one check.
	assert.Equal(t, []int{9, 13, 18, 18, 1}, h.at(1, 5, 10, 70, 100))
}

func TestDotNetClimbsOnlyWhileThroughputRises(t *testing.T) {
	tasks, err := trace.Generate(workload.Steady(3000, time.Minute), tracetest.Service(t, "uniform:20ms"), 1)
	require.NoError(t, err)
	peak := func(c sim.Conditions) int {
		model := sim.Model{Until: time.Minute, Callers: 200, Downstream: sim.Downstream{Conditions: c}}
		return slices.Max(follow(t, withKnobs(t, "dotnet"), wideBounds, model, tasks).workers)
	}
	free, capped := peak(sim.Conditions{}), peak(sim.Conditions{Capacity: 8})
	assert.Greater(t, free, 25)
	assert.Less(t, capped, 20)
}
