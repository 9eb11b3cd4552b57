package tune_test

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/evidence"
	"github.com/tidepool/tidepool/internal/tracetest"
	"github.com/tidepool/tidepool/internal/workload"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/baseline"
	"github.com/tidepool/tidepool/sim/trace"
	"github.com/tidepool/tidepool/sim/tune"
)

// rush is a load that needs about 50 workers for a while.
func rush(t *testing.T, base float64, service trace.Service) *trace.Trace {
	t.Helper()
	tasks, err := trace.Generate(workload.Step(base, 40, 150*time.Second), service, 1)
	require.NoError(t, err)
	return &trace.Trace{Tasks: tasks}
}

// behind returns the tasks as they are timed in front of a pool, with its waits in their durations.
func behind(t *testing.T, size int, tr *trace.Trace) *trace.Trace {
	t.Helper()
	seen := tracetest.Record(t, tr, size, sim.Conditions{})
	for i, task := range seen.Source.Recorded {
		seen.Tasks[i].Duration += task.Wait
	}
	return tracetest.Record(t, seen, len(tr.Tasks), sim.Conditions{})
}

func TestAFullPoolBehindTheRecorderIsNamed(t *testing.T) {
	for name, tr := range map[string]*trace.Trace{
		"equal tasks":    rush(t, 8, trace.Constant(time.Second)),
		"varied tasks":   rush(t, 8, trace.Lognormal(time.Second, 1)),
		"always too few": rush(t, 25, trace.Lognormal(time.Second, 0.5)),
	} {
		t.Run(name, func(t *testing.T) {
			opts := options()
			opts.Config.Max = 1000
			enough, err := baseline.Problem{Tasks: tr.Tasks, Config: opts.Config}.Tune(t.Context(), &baseline.Fixed{})
			require.NoError(t, err)
			recording := behind(t, 20, tr)
			for _, seen := range []*trace.Trace{recording, {Tasks: recording.Tasks}} { // a log has only the durations
				r := mustTune(t, seen, opts)
				require.Equal(t, evidence.HiddenQueue, r.Verdict)
				assert.InDelta(t, 20, r.Queue.Served, 2)
				assert.InEpsilon(t, enough[0].Result.PeakWorkers, r.FixedSize, 0.15)
				assert.Nil(t, r.Recommended)
			}
		})
	}
}

func TestAFullServerThatSharesItsTimeIsNamed(t *testing.T) {
	tr := rush(t, 8, trace.Lognormal(time.Second, 0.5))
	r := mustTune(t, tracetest.Record(t, tr, len(tr.Tasks), sim.Conditions{Capacity: 20}), options())
	require.Equal(t, evidence.HiddenQueue, r.Verdict)
	assert.InDelta(t, 20, r.Queue.Served, 5)
	assert.Less(t, r.FixedSize, 80)
}

func TestNoQueueIsInvented(t *testing.T) {
	for _, service := range []trace.Service{trace.Constant(time.Second), trace.Lognormal(time.Second, 0.5)} {
		steady := rush(t, 40, service)
		for name, duration := range map[string]func(trace.Task) time.Duration{
			"a slow spell": func(task trace.Task) time.Duration {
				if task.Arrival/(30*time.Second) == 2 {
					return 5 * task.Duration
				}
				return task.Duration
			},
			"a stall": func(task trace.Task) time.Duration {
				if task.Arrival/(10*time.Second) == 7 {
					return 80*time.Second - task.Arrival + task.Duration
				}
				return task.Duration
			},
		} {
			tasks := slices.Clone(steady.Tasks)
			for i, task := range tasks {
				tasks[i].Duration = duration(task)
			}
			opts := tune.Options{Config: controller.Config{TargetShare: 0.99999}} // too strict to judge, so nothing is searched
			assert.Nil(t, mustTune(t, &trace.Trace{Tasks: tasks}, opts).Queue, "%s among %v", name, service)
		}
	}
}

func TestABatchOfLongTasksIsNoQueue(t *testing.T) {
	opts := tune.Options{Config: controller.Config{TargetShare: 0.99999}}
	for _, usual := range []float64{0.5, 5, 20} {
		for _, rate := range []float64{3, 10, 300} {
			for _, long := range []trace.Service{trace.Constant(20 * time.Second), trace.Lognormal(20*time.Second, 0.3), trace.Exponential(20 * time.Second)} {
				tasks := tracetest.Generate(t, workload.Steady(usual, 10*time.Minute), 200*time.Millisecond, 1).Tasks
				batch, err := trace.Generate(workload.Steady(rate, time.Duration(600/rate)*time.Second), long, 2)
				require.NoError(t, err)
				for _, task := range batch {
					tasks = append(tasks, trace.Task{Arrival: task.Arrival + 3*time.Minute, Duration: task.Duration})
				}
				slices.SortStableFunc(tasks, func(a, b trace.Task) int { return cmp.Compare(a.Arrival, b.Arrival) })
				assert.Nil(t, mustTune(t, &trace.Trace{Tasks: tasks}, opts).Queue, "%v a second of %v, among %v", rate, long, usual)
			}
		}
	}
}

func TestLongTasksAfterShortOnesAreNoQueue(t *testing.T) {
	tasks := tracetest.Generate(t, []trace.Segment{{Length: time.Minute, Rate: 20}, {Length: time.Minute}, {Length: time.Minute, Rate: 20}}, time.Second/2, 1).Tasks
	for i := 0; tasks[i].Arrival < time.Minute; i++ {
		tasks[i].Duration = time.Millisecond
	}
	assert.Nil(t, mustTune(t, &trace.Trace{Tasks: tasks}, tune.Options{Config: controller.Config{TargetShare: 0.99999}}).Queue)
}

func TestDurationsCanBeTrusted(t *testing.T) {
	opts := tune.Options{Config: controller.Config{TargetShare: 0.99999}, TrustDurations: true}
	assert.Nil(t, mustTune(t, behind(t, 20, rush(t, 8, trace.Constant(time.Second))), opts).Queue)
}

func TestBusySpellsOfLongerTasksAreNoQueue(t *testing.T) {
	load, err := workload.Repeat([]trace.Segment{{Length: 400 * time.Second, Rate: 5}, {Length: 200 * time.Second, Rate: 10}}, time.Hour)
	require.NoError(t, err)
	for seed := range uint64(3) {
		tr := tracetest.Generate(t, load, 200*time.Millisecond, seed)
		for i, task := range tr.Tasks {
			if task.Arrival%(600*time.Second) >= 400*time.Second {
				tr.Tasks[i].Duration *= 10
			}
		}
		assert.Nil(t, mustTune(t, tr, tune.Options{Config: controller.Config{TargetShare: 0.99999}}).Queue)
	}
}
