// Package agreement_test holds the live pool to the simulator. It stands apart from the
// pool so that a program which imports that does not get the simulator's modules in its go.sum.
package agreement_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/workload"
	"github.com/tidepool/tidepool/pool"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/trace"
)

func inBubble(test func(*testing.T)) func(*testing.T) {
	return func(t *testing.T) { synctest.Test(t, test) }
}

func closeAtEnd(t *testing.T, p *pool.Pool) {
	t.Helper()
	t.Cleanup(func() { assert.NoError(t, p.Close(context.Background())) })
}

func generate(t *testing.T, load []trace.Segment, service trace.Service) []trace.Task {
	t.Helper()
	tasks, err := trace.Generate(load, service, 1)
	require.NoError(t, err)
	return tasks
}

// replay submits each task at its time, and returns the share that started
// within the default target wait, once all have ended.
func replay(t *testing.T, p *pool.Pool, tasks []trace.Task) float64 {
	t.Helper()
	var inTime atomic.Int64
	var unfinished sync.WaitGroup
	unfinished.Add(len(tasks))
	began := time.Now()
	for _, task := range tasks {
		time.Sleep(task.Arrival - time.Since(began))
		require.NoError(t, p.Submit(t.Context(), func() {
			if time.Since(began)-task.Arrival <= (controller.Config{}).WithDefaults().TargetWait {
				inTime.Add(1)
			}
			time.Sleep(task.Duration)
			unfinished.Done()
		}))
	}
	unfinished.Wait()
	return float64(inTime.Load()) / float64(len(tasks))
}

// A meter adds up the time that workers exist, from when each is asked for.
type meter struct {
	mu      sync.Mutex
	workers int
	at      time.Time
	seconds float64
}

func (m *meter) add(workers int) (seconds float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.seconds += float64(m.workers) * time.Since(m.at).Seconds()
	m.workers, m.at = m.workers+workers, time.Now()
	return m.seconds
}

func TestThePoolAgreesWithTheSimulator(t *testing.T) {
	const startDelay = 730 * time.Millisecond
	bursts, err := workload.Repeat(workload.Bursts(0, 60, 20*time.Second), 3*time.Minute)
	require.NoError(t, err)
	for name, c := range map[string]struct {
		cfg  controller.Config
		load []trace.Segment
	}{
		"a step":            {controller.Config{Max: 200}, workload.Step(10, 100, 3*time.Minute)},
		"a day, held":       {controller.Config{Min: 2, Max: 24, NoCeiling: true}, workload.Daily(5, 100, 3*time.Minute)},
		"bursts in silence": {controller.Config{Min: 1, Max: 200}, bursts},
	} {
		t.Run("on "+name, inBubble(func(t *testing.T) { //nolint:thelper // a subtest
			tasks := generate(t, c.load, trace.Lognormal(200*time.Millisecond, 1))
			want, err := sim.Run(t.Context(), tasks, sim.Adaptive(c.cfg), sim.Model{StartDelay: startDelay})
			require.NoError(t, err)

			// In the model the first Min workers are ready at time 0. Here they start just before it.
			time.Sleep(time.Second - startDelay)
			var workers meter
			p, err := pool.NewResourcePool(c.cfg,
				func(context.Context) (int, error) { workers.add(1); time.Sleep(startDelay); return 0, nil },
				func(int) error { workers.add(-1); return nil },
				pool.WithUnboundedQueue())
			require.NoError(t, err)
			closeAtEnd(t, p.Pool)
			time.Sleep(startDelay)
			synctest.Wait()

			before := workers.add(0)
			withinTarget := replay(t, p.Pool, tasks)
			workerSeconds := workers.add(0) - before
			t.Logf("worker-seconds %.1f, simulated %.1f; within target %.4f, simulated %.4f",
				workerSeconds, want.WorkerSeconds, withinTarget, want.WithinTarget)
			assert.InEpsilon(t, want.WorkerSeconds, workerSeconds, 0.02)
			assert.InDelta(t, want.WithinTarget, withinTarget, 0.01)
		}))
	}
}

func TestThePoolFollowsALoadUpAndDownToMin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const phase = 5 * time.Minute
		start := pool.WithWorkerStart(func(context.Context) error { time.Sleep(100 * time.Millisecond); return nil })
		p, err := pool.New(controller.Config{Min: 2, Max: 200}, start)
		require.NoError(t, err)
		closeAtEnd(t, p)
		tasks := generate(t, workload.Step(5, 50, 3*phase), trace.Exponential(time.Second))
		var workers [3]int // their mean over the last minute of each phase
		var watching sync.WaitGroup
		watching.Go(func() {
			for i := range workers {
				time.Sleep(phase - time.Minute)
				for range 60 {
					time.Sleep(time.Second)
					workers[i] += p.Stats().Workers
				}
				workers[i] /= 60
			}
		})
		replay(t, p, tasks)
		watching.Wait()
		t.Log("workers:", workers)
		assert.InDelta(t, 10, workers[0], 5)
		assert.InDelta(t, 65, workers[1], 15)
		assert.InDelta(t, 10, workers[2], 5)

		time.Sleep(time.Hour)
		assert.Equal(t, 2, p.Stats().Workers)
	})
}
