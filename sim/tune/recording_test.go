package tune_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/internal/overlap"
	"github.com/tidepool/tidepool/internal/row"
	"github.com/tidepool/tidepool/internal/tracetest"
	"github.com/tidepool/tidepool/internal/workload"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/baseline"
	"github.com/tidepool/tidepool/sim/trace"
)

// crowded peaks at 22 running, and 13 tasks of a second each second.
var crowded = sim.Conditions{Alpha: 0.002, Beta: 0.002}

func crowdedDay(t *testing.T) *trace.Trace {
	t.Helper()
	return tracetest.Generate(t, workload.Daily(1, 10, 15*time.Minute), time.Second, 1)
}

func TestSoloUndoesTheContentionOfARecording(t *testing.T) {
	alone := crowdedDay(t)
	for i, task := range overlap.Solo(tracetest.Record(t, alone, 1000, crowded), crowded.Alpha, crowded.Beta) {
		require.InDelta(t, alone.Tasks[i].Duration, task.Duration, float64(time.Microsecond))
	}
	assert.Equal(t, alone.Tasks, overlap.Solo(alone, 0.5, 0.5), "the durations of a plain trace are solo already")
}

func TestContentionIsFittedAndAppliedOnce(t *testing.T) {
	opts := options()
	opts.Current = &baseline.Fixed{Size: 18}
	recording := tracetest.Record(t, crowdedDay(t), 18, crowded)
	r := mustTune(t, recording, opts)
	require.True(t, r.Recording.Simulated)

	for _, point := range r.Recording.Contention.Curve {
		if n := int(point.Concurrency); float64(n) == point.Concurrency && !point.Extrapolated {
			assert.InEpsilon(t, float64(n)*crowded.Speed(n), point.PerSecond.Value, 0.1, "among %d", n)
		}
	}
	var work time.Duration
	for _, task := range recording.Tasks {
		work += task.Duration
	}
	assert.InEpsilon(t, work.Seconds(), r.Current.BusySeconds, 1e-4)
	check := r.Recording.Check
	assert.Less(t, check.Observed.WithinTarget, 0.99)
	assert.InDelta(t, check.Observed.WithinTarget, check.Simulated.WithinTarget, 1e-3)
}

func TestNoContentionIsInvented(t *testing.T) {
	batches := tracetest.Metronome()
	for i := range batches.Tasks {
		batches.Tasks[i].Arrival = batches.Tasks[i].Arrival.Truncate(5 * time.Second)
	}
	for name, tr := range map[string]*trace.Trace{"a day": day(t), "batches": batches} {
		r := mustTune(t, tracetest.Record(t, tr, 1000, sim.Conditions{}), options())
		assert.False(t, r.Recording.Simulated, name)
		assert.Zero(t, r.Model.Downstream, name)
	}
}

func TestASpellOfQuickTasksIsNoSignOfContention(t *testing.T) {
	for _, outcome := range []row.Outcome{row.OK, row.Error} {
		tr := tracetest.Generate(t, workload.Steady(10, 4*time.Minute), time.Second, 1)
		for i := 1000; i < 1300; i++ {
			tr.Tasks[i].Duration = time.Millisecond
		}
		recording := tracetest.Record(t, tr, 1000, sim.Conditions{})
		for i := 1000; i < 1300; i++ {
			recording.Source.Recorded[i].Outcome = outcome
		}
		r := mustTune(t, recording, options())
		assert.False(t, r.Recording.Simulated, outcome)
		assert.Greater(t, r.FixedSize, 10)
	}
}

func TestSizesNeverObservedAreMarked(t *testing.T) {
	opts := options()
	opts.Config.Max = 128
	r := mustTune(t, tracetest.Record(t, crowdedDay(t), 8, sim.Conditions{}), opts)
	require.Equal(t, 8, r.Recording.Peak)
	assert.True(t, r.Extrapolated(r.Recommended))
	assert.False(t, r.Extrapolated(r.Recording.Check.Simulated))
	assert.True(t, r.Recording.Check.Agrees())
	for _, point := range r.Recording.Contention.Curve {
		assert.Equal(t, point.Concurrency > 8, point.Extrapolated)
		assert.LessOrEqual(t, point.Concurrency, 16.0, "no throughput is claimed for 128")
	}
}

func TestAWrongCurrentSettingFailsTheCheck(t *testing.T) {
	opts := options()
	opts.Current = &baseline.Fixed{Size: 64}
	r := mustTune(t, tracetest.Record(t, day(t), 18, sim.Conditions{}), opts)
	assert.False(t, r.Recording.Check.Agrees())
}

func TestASampledRecordingIsFittedByItsColumnButNotSimulated(t *testing.T) {
	whole, sample := tracetest.Record(t, crowdedDay(t), 18, crowded), &trace.Trace{}
	for i := 0; i < len(whole.Tasks); i += 3 {
		sample.Tasks, sample.Source.Recorded = append(sample.Tasks, whole.Tasks[i]), append(sample.Source.Recorded, whole.Source.Recorded[i])
	}
	rec := mustTune(t, sample, options()).Recording
	assert.False(t, rec.Whole)
	assert.True(t, rec.Contention.Clear())
	assert.False(t, rec.Simulated)
}

func TestSoloUndoesContentionBeforeScaling(t *testing.T) {
	alone := tracetest.Metronome()
	var text bytes.Buffer
	require.NoError(t, tracetest.Record(t, alone, 1000, sim.Conditions{Alpha: 0.02}).Write(&text))
	path := filepath.Join(t.TempDir(), "recording.csv")
	require.NoError(t, os.WriteFile(path, text.Bytes(), 0o600))
	doubled, err := trace.Load(t.Context(), trace.Options{Scale: 2}, path)
	require.NoError(t, err)
	solo := overlap.Solo(doubled, 0.02, 0)
	require.Len(t, solo, len(doubled.Tasks))
	for i, task := range solo {
		require.Equal(t, doubled.Tasks[i].Arrival, task.Arrival)
		require.InDelta(t, alone.Tasks[0].Duration, task.Duration, float64(time.Microsecond))
	}
}
