// Package tracetest makes traces and recordings for tests.
package tracetest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/internal/overlap"
	"github.com/tidepool/tidepool/internal/row"
	"github.com/tidepool/tidepool/internal/simrun"
	"github.com/tidepool/tidepool/internal/source"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/trace"
)

// Generate returns a trace of the load, whose tasks take mean on average.
func Generate(tb testing.TB, load []trace.Segment, mean time.Duration, seed uint64) *trace.Trace {
	tb.Helper()
	tasks, err := trace.Generate(load, trace.Lognormal(mean, 0.5), seed)
	require.NoError(tb, err)
	return &trace.Trace{Tasks: tasks}
}

// Service returns the distribution that text names.
func Service(tb testing.TB, text string) trace.Service {
	tb.Helper()
	service, err := trace.ParseService(text)
	require.NoError(tb, err)
	return service
}

// Metronome returns 2,000 tasks of a second each, which keep exactly ten workers busy.
func Metronome() *trace.Trace {
	tasks := make([]trace.Task, 2000)
	for i := range tasks {
		tasks[i] = trace.Task{Arrival: time.Duration(i) * 100 * time.Millisecond, Duration: time.Second}
	}
	return &trace.Trace{Tasks: tasks}
}

// Record returns what a recorder would have written, had a fixed pool run t against the downstream.
func Record(tb testing.TB, t *trace.Trace, size int, downstream sim.Conditions) *trace.Trace {
	tb.Helper()
	recorded := make([]row.Task, len(t.Tasks))
	startedAt := map[time.Duration][]int{} // a completion tells only how long it ran
	var pool *sim.Pool
	policy := func(p *sim.Pool) error {
		pool = p
		p.OnCompletion = func(c sim.Completion) {
			start := p.Now() - c.Ran
			recorded[startedAt[start][0]].Duration = c.Ran
			startedAt[start] = startedAt[start][1:]
		}
		return sim.Fixed(size)(p)
	}
	observer := simrun.Observer{Wait: func(w simrun.Wait) {
		startedAt[pool.Now()] = append(startedAt[pool.Now()], w.Task)
		recorded[w.Task] = row.Task{Arrival: w.Arrival, Wait: w.Length, Concurrency: int32(pool.State().Busy)}
	}}
	_, err := sim.Run(simrun.WithObserver(tb.Context(), observer), t.Tasks, policy, sim.Model{Downstream: sim.Downstream{Conditions: downstream}})
	require.NoError(tb, err)
	return Recording(recorded)
}

// Recording returns the trace of some recorded tasks.
func Recording(recorded []row.Task) *trace.Trace {
	t := &trace.Trace{Source: source.Source{Recorded: recorded}}
	t.Tasks = overlap.Unscaled(t)
	return t
}
