package sim_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/simrun"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/baseline"
	"github.com/tidepool/tidepool/sim/trace"
)

// drawTime keeps to a coarse grid, so that events often coincide.
func drawTime(t *rapid.T, label string, most int) time.Duration {
	return time.Duration(rapid.IntRange(0, most).Draw(t, label)) * 100 * time.Millisecond
}

func drawTasks(t *rapid.T) []trace.Task {
	tasks := make([]trace.Task, rapid.IntRange(1, 60).Draw(t, "tasks"))
	for i := range tasks {
		tasks[i].Duration = drawTime(t, "duration", 50)
		if i > 0 {
			tasks[i].Arrival = tasks[i-1].Arrival + drawTime(t, "gap", 10)*rapid.SampledFrom([]time.Duration{0, 1, 1, 100}).Draw(t, "lull")
		}
	}
	return tasks
}

// A scenario is any policy in any world.
type scenario struct {
	tasks  []trace.Task
	cfg    controller.Config
	policy sim.Policy
	model  sim.Model
}

func drawScenario(t *rapid.T) scenario {
	count := func(label string, most int) int { return rapid.IntRange(0, most).Draw(t, label) }
	s := scenario{tasks: drawTasks(t), cfg: controller.Config{Min: count("min", 3), Interval: 500 * time.Millisecond}}
	s.cfg.Max = max(1, s.cfg.Min+count("room", 30))
	s.policy = sim.Adaptive(s.cfg)
	if rapid.Bool().Draw(t, "rival") {
		rival := rapid.SampledFrom(baseline.Catalogue()).Draw(t, "which")
		if fixed, ok := rival.(*baseline.Fixed); ok {
			fixed.Size = s.cfg.Max
		}
		s.policy = rival.Policy(s.cfg)
	}
	s.model = sim.Model{
		StartDelay: drawTime(t, "start delay", 30), Deadline: drawTime(t, "deadline", 60),
		QueueLimit: count("queue limit", 8), Callers: count("callers", 5), Replicas: 1 + count("replicas", 2),
		ClockSkew: drawTime(t, "skew", 2), Seed: uint64(count("seed", 9)),
		Downstream: sim.Downstream{Conditions: sim.Conditions{
			Beta: float64(count("beta", 2)) / 100, Capacity: count("capacity", 4), OverloadAbove: count("overload", 4),
		}},
	}
	return s
}

func (s scenario) watch(t *rapid.T, observer simrun.Observer) sim.Result {
	result, err := sim.Run(simrun.WithObserver(t.Context(), observer), s.tasks, s.policy, s.model)
	require.NoError(t, err)
	return result
}

func TestEveryPolicyKeepsItsTasksAndItsBounds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawScenario(t)
		least, most := s.cfg.Min*s.model.Replicas, s.cfg.Max*s.model.Replicas
		var waited time.Duration
		var last simrun.Snapshot
		r := s.watch(t, simrun.Observer{
			Wait:  func(w simrun.Wait) { waited += w.Length },
			Every: 700 * time.Millisecond,
			Snapshot: func(now simrun.Snapshot) {
				last = now
				if now.Arrivals != now.Completions+now.Rejections+now.Demand() || now.Busy > now.Workers || now.Workers < least {
					t.Fatalf("impossible state %+v", now)
				}
			},
		})
		assert.Equal(t, len(s.tasks), r.Tasks)
		assert.Equal(t, r.Tasks, r.Completed+r.Rejected)
		assert.LessOrEqual(t, r.PeakWorkers, most)
		assert.LessOrEqual(t, r.BusySeconds, r.WorkerSeconds+1e-6)
		assert.InDelta(t, waited.Seconds(), last.QueuedSeconds, 1e-6, "Little's law")
	})
}

func TestRunsRepeatAndAnObserverChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawScenario(t)
		s.model.Warmup = drawTime(t, "warm-up", 50)
		var last simrun.Progress
		watched := s.watch(t, simrun.Observer{
			Every: drawTime(t, "every", 20), Snapshot: func(simrun.Snapshot) {}, Wait: func(simrun.Wait) {},
			Progress: func(p simrun.Progress) error { last = p; return nil },
		})
		assert.Equal(t, s.watch(t, simrun.Observer{}), watched)
		assert.LessOrEqual(t, last.IdleSeconds, watched.IdleSeconds()+1e-6)
	})
}

// With a fixed size no events are needed: each task takes the worker that is free first.
func TestFixedMatchesTheDirectRecurrence(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := scenario{tasks: drawTasks(t)}
		free := make([]time.Duration, rapid.IntRange(1, 12).Draw(t, "size"))
		s.policy = sim.Fixed(len(free))
		var want, got []time.Duration
		var work time.Duration
		for _, task := range s.tasks {
			start := max(task.Arrival, free[0])
			want, free[0], work = append(want, start-task.Arrival), start+task.Duration, work+task.Duration
			slices.Sort(free)
		}
		r := s.watch(t, simrun.Observer{Wait: func(w simrun.Wait) { got = append(got, w.Length) }})
		assert.Equal(t, want, got)
		assert.Equal(t, slices.Max(free), r.End)
		assert.InDelta(t, work.Seconds(), r.BusySeconds, 1e-6)
	})
}

func TestTheP99IsTheWaitThat99PercentDidNotExceed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// One worker takes a batch, after tasks that need no time and so do not wait.
		atOnce, queued := rapid.IntRange(0, 3000).Draw(t, "at once"), rapid.IntRange(1, 400).Draw(t, "queued")
		tasks := slices.Concat(make([]trace.Task, atOnce), slices.Repeat(tasksOf(0, 1), queued))
		want := max(0, math.Ceil(0.99*float64(len(tasks)))-float64(atOnce)-1)
		r := scenario{tasks: tasks, policy: sim.Fixed(1)}.watch(t, simrun.Observer{})
		assert.InDelta(t, want, r.WaitP99.Seconds(), 0.0021*want)
	})
}
