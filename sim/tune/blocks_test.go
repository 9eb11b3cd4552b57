package tune

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tidepool/tidepool/internal/evidence"
	"github.com/tidepool/tidepool/internal/tracetest"
	"github.com/tidepool/tidepool/internal/workload"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/baseline"
	"github.com/tidepool/tidepool/sim/trace"
)

func TestEveryBlockIsInOneHalfAndLongEnough(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var tasks []trace.Task
		var at time.Duration
		for _, gap := range rapid.SliceOfN(rapid.IntRange(0, 20), 0, 300).Draw(t, "gaps") {
			at += time.Duration(gap)
			tasks = append(tasks, trace.Task{Arrival: at})
		}
		from, shortest := rapid.IntRange(0, len(tasks)).Draw(t, "from"), time.Duration(rapid.IntRange(1, 100).Draw(t, "shortest"))
		s := newSplit(tasks, from, shortest, rapid.Uint64().Draw(t, "seed"))

		all := slices.Sorted(slices.Values(s.all()))
		require.Len(t, all, len(s.first))
		assert.InDelta(t, len(s.choosing), len(s.heldOut), 1)
		for b, first := range s.first {
			assert.Equal(t, b, all[b])
			assert.Equal(t, first, s.first[s.blockOf(first)])
			if b == 0 {
				assert.Equal(t, from, first)
				assert.Equal(t, -1, s.blockOf(first-1))
			} else if first != s.first[b-1] {
				assert.GreaterOrEqual(t, tasks[first].Arrival-tasks[s.first[b-1]].Arrival, shortest)
			}
		}
	})
}

// The interval of one trace should hold the share of a trace without end, about nine times in ten.
func TestIntervalsCoverTheTruthThoughLateTasksComeInRuns(t *testing.T) {
	const traces = 60
	var scores []*evidence.Score
	var truth float64
	for seed := range uint64(traces) {
		tr := tracetest.Generate(t, workload.Steady(8, 20*time.Minute), time.Second, seed)
		r := replay{tr.Tasks, sim.Model{TargetWait: 300 * time.Millisecond, Seed: seed}}
		s := newSplit(tr.Tasks, 0, 0, seed)
		score, err := r.score(t.Context(), evidence.Setting{Rival: &baseline.Fixed{Size: 11}}, 0.99, s)
		require.NoError(t, err)
		require.InDelta(t, score.WithinTarget, score.Blocks.Within(s.all()), 1e-12)
		require.InEpsilon(t, score.TrafficSeconds, score.Blocks.Cost(s.all()), 1e-9)
		scores, truth = append(scores, score), truth+score.WithinTarget/traces
	}
	covered := 0.0
	for _, s := range scores {
		if s.HeldOut.Low <= truth && truth <= s.HeldOut.High {
			covered++
		}
	}
	assert.InDelta(t, evidence.Confidence, covered/traces, 0.09)
}
