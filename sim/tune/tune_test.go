package tune_test

import (
	"context"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/evidence"
	"github.com/tidepool/tidepool/internal/progress"
	"github.com/tidepool/tidepool/internal/tracetest"
	"github.com/tidepool/tidepool/internal/workload"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/baseline"
	"github.com/tidepool/tidepool/sim/trace"
	"github.com/tidepool/tidepool/sim/tune"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// options suit tasks of about a second, and keep the runs short.
func options() tune.Options {
	return tune.Options{
		Config: controller.Config{Min: 1, TargetWait: 300 * time.Millisecond, Interval: time.Second},
		Model:  sim.Model{StartDelay: 200 * time.Millisecond, Seed: 1},
	}
}

func day(t *testing.T) *trace.Trace {
	t.Helper()
	return tracetest.Generate(t, workload.Daily(1, 30, 8*time.Minute), time.Second, 1)
}

// An outcome is a verdict with its evidence.
type outcome struct {
	Best *tune.Prediction
	*evidence.Evidence
}

func mustTune(t *testing.T, tr *trace.Trace, opts tune.Options) outcome {
	t.Helper()
	result, err := tune.Tune(t.Context(), tr, opts)
	require.NoError(t, err)
	require.Equal(t, result.Evidence.FixedSize, result.FixedSize)
	require.EqualValues(t, result.Evidence.Verdict, result.Verdict)
	return outcome{result.Adaptive.Best, result.Evidence}
}

func TestLoadThatVariesCallsForTidepool(t *testing.T) {
	tr := day(t)
	r := mustTune(t, tr, options())
	require.Equal(t, evidence.UseTidepool, r.Verdict)
	assert.Same(t, r.Adaptive.Best, r.Recommended)
	assert.Positive(t, r.Saving.Low)

	t.Run("a plain run gives the same figures", func(t *testing.T) {
		again, err := sim.Run(t.Context(), tr.Tasks, sim.Adaptive(r.Best.Config), r.Model)
		require.NoError(t, err)
		assert.Equal(t, again, r.Best.Result)
		assert.GreaterOrEqual(t, again.WithinTarget, 0.99)
	})
	t.Run("one worker fewer than the best fixed size misses", func(t *testing.T) {
		fewer, err := sim.Run(t.Context(), tr.Tasks, sim.Fixed(r.FixedSize-1), r.Model)
		require.NoError(t, err)
		assert.Less(t, fewer.WithinTarget, 0.99)
		assert.True(t, r.Fixed.Best.Meets)
	})
	t.Run("Max has room for twice the traffic, and the ceiling stays on", func(t *testing.T) {
		assert.InDelta(t, 3.4, float64(r.Recommended.Config.Max)/float64(r.FixedSize), 0.4)
		assert.False(t, r.Recommended.Config.NoCeiling)
	})
	t.Run("the timeline keeps the peaks", func(t *testing.T) {
		var workers int
		var wait time.Duration
		var busySeconds float64
		for _, s := range r.Timeline.Slots {
			busySeconds += s.MeanBusy * r.Timeline.Step.Seconds()
			workers, wait = max(workers, s.Workers), max(wait, s.LongestWait)
		}
		assert.Equal(t, r.Recommended.PeakWorkers, workers)
		assert.Equal(t, r.Recommended.WaitMax, wait)
		assert.InEpsilon(t, r.Recommended.BusySeconds, busySeconds, 0.001)
	})
	t.Run("each stress makes something worse", func(t *testing.T) {
		require.Len(t, r.Stresses, 5)
		traffic, stall, slowTasks, slowStarts := r.Stresses[0], r.Stresses[1], r.Stresses[2], r.Stresses[3]
		assert.Equal(t, 2*r.Tasks, traffic.Scores[1].Tasks)
		assert.Greater(t, stall.Scores[1].WaitMax, stall.Length/2)
		assert.InEpsilon(t, 1.5*r.Fixed.Best.BusySeconds, slowTasks.Scores[1].BusySeconds, 1e-6)
		assert.NotEqual(t, r.Adaptive.Best.Result, slowStarts.Scores[0].Result)
		assert.Equal(t, r.Fixed.Best.Result, slowStarts.Scores[1].Result, "a fixed pool starts no workers")
		restarted := r.Stresses[4].Scores[0]
		assert.InEpsilon(t, 29*60, restarted.Tasks, 0.1, "the busiest minute")
		assert.GreaterOrEqual(t, restarted.WaitMax, r.Model.StartDelay, "it begins with Min workers")
	})
	t.Run("the answer does not depend on the cores", func(t *testing.T) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
		assert.Equal(t, r, mustTune(t, tr, options()))
	})
}

func TestLevelLoadCallsForAFixedSize(t *testing.T) {
	r := mustTune(t, tracetest.Metronome(), options())
	assert.Equal(t, evidence.UseFixed, r.Verdict)
	assert.Equal(t, 10, r.FixedSize)
	assert.Nil(t, r.Saving)
	assert.Zero(t, r.SlowSpell)
	assert.Zero(t, r.Silence)
}

func TestNoSavingIsClaimedForGoroutines(t *testing.T) {
	tr := tracetest.Generate(t, workload.Daily(1, 10, 4*time.Minute), time.Second, 1)
	for kind, verdict := range map[evidence.Kind]evidence.Verdict{"": evidence.NothingToSave, evidence.Gate: evidence.NothingToSave, evidence.Pool: evidence.UseTidepool} {
		opts := options()
		opts.For, opts.Model.StartDelay = string(kind), 0
		r := mustTune(t, tr, opts)
		assert.Equal(t, verdict, r.Verdict, kind)
		assert.Equal(t, verdict == evidence.NothingToSave, r.Saving == nil, kind)
		assert.True(t, r.Recommended.Meets)
	}
	opts := options()
	opts.For = "gate"
	_, err := tune.Tune(t.Context(), tr, opts)
	assert.ErrorContains(t, err, "starts no worker ahead of need")
}

func TestNoShareIsTriedThatTheTraceCannotTellFromAll(t *testing.T) {
	for _, s := range mustTune(t, tracetest.Metronome(), options()).Adaptive.Tried {
		assert.LessOrEqual(t, s.Config.TargetShare, 1-3.0/2000)
	}
}

func TestTheCurrentSizeIsKeptUnlessItMissesOrIsClearlyDear(t *testing.T) {
	for size, verdict := range map[int]evidence.Verdict{9: evidence.UseFixed, 10: evidence.KeepCurrent, 12: evidence.UseFixed} {
		opts := options()
		opts.Current = &baseline.Fixed{Size: size}
		assert.Equal(t, verdict, mustTune(t, tracetest.Metronome(), opts).Verdict, "with %d workers today", size)
	}
}

func TestAGoalOutOfReachIsExplained(t *testing.T) {
	t.Run("by Max", func(t *testing.T) {
		opts := options()
		opts.Config.Max = 8
		r := mustTune(t, tracetest.Metronome(), opts)
		assert.Equal(t, evidence.Unreachable, r.Verdict)
		assert.Equal(t, "it takes 10 workers and Max is 8", r.Because)
		assert.LessOrEqual(t, r.Adaptive.Best.Config.Max, 8)
	})
	t.Run("by the downstream", func(t *testing.T) {
		opts := options()
		opts.Config.Max, opts.Model.Downstream.Beta = 20, 0.04
		r := mustTune(t, tracetest.Metronome(), opts)
		assert.Equal(t, evidence.Unreachable, r.Verdict)
		assert.Regexp(t, "more than about [456] at once", r.Because)
	})
}

func TestTooLittleDataGivesNoRecommendation(t *testing.T) {
	instant, burst := tracetest.Metronome(), tracetest.Metronome()
	for i := range instant.Tasks {
		instant.Tasks[i].Duration, burst.Tasks[i].Arrival = 0, 0
	}
	for name, c := range map[string]struct {
		tasks   []trace.Task
		warmup  time.Duration
		because string
	}{
		"no tasks":     {nil, 0, "the trace has 0"},
		"three tasks":  {tracetest.Metronome().Tasks[:3], 0, "at least 600 tasks to judge, and the trace has 3"},
		"all warm-up":  {tracetest.Metronome().Tasks, time.Hour, "has 0 after the warm-up"},
		"no durations": {instant.Tasks, 0, "takes no time"},
		"one burst":    {burst.Tasks, 0, "too close together"},
	} {
		t.Run(name, func(t *testing.T) {
			opts := options()
			opts.Model.Warmup = c.warmup
			r := mustTune(t, &trace.Trace{Tasks: c.tasks}, opts)
			assert.Equal(t, evidence.NotEnoughData, r.Verdict)
			assert.Contains(t, r.Because, c.because)
			assert.Nil(t, r.Recommended)
			assert.Nil(t, r.Best)
		})
	}
}

func TestASizeChosenOnOneHalfIsCaughtOutByTheOther(t *testing.T) {
	tr := tracetest.Metronome()
	for i := 1000; i < 1050; i++ { // one block's tasks arrive all at once
		tr.Tasks[i].Arrival = tr.Tasks[1000].Arrival
	}
	caught := 0
	for seed := range uint64(4) {
		opts := options()
		opts.Model.Seed = seed
		r := mustTune(t, tr, opts)
		if first := r.Fixed.First; first != nil && first.PeakWorkers < r.FixedSize {
			caught++
			assert.GreaterOrEqual(t, first.Choosing, 0.99)
			assert.Less(t, first.HeldOut.Value, 0.99)
			assert.True(t, r.Hindsight(r.Fixed.Best))
		}
		assert.True(t, r.Recommended.Meets)
	}
	assert.Positive(t, caught, "the burst falls in the held-out half for some seed")
}

func TestALongSilenceCountsInBothHalves(t *testing.T) {
	tr := tracetest.Metronome()
	for i := range tr.Tasks[1000:] {
		tr.Tasks[1000+i].Arrival += 24 * time.Hour
	}
	for seed := range uint64(3) {
		opts := options()
		opts.Model.Seed = seed
		r := mustTune(t, tr, opts)
		require.Equal(t, evidence.UseTidepool, r.Verdict)
		assert.Greater(t, r.Saving.Low, 0.5)
		assert.Greater(t, r.Silence.Length, 24*time.Hour, "it may be a hole in the data")
	}
}

func TestAnOutageIsPointedOut(t *testing.T) {
	tr := tracetest.Metronome()
	for i := 1000; i < 1100; i++ {
		tr.Tasks[i].Duration *= 15
	}
	assert.InDelta(t, 102, mustTune(t, tr, options()).SlowSpell.From.Seconds(), 5)
}

func TestALongSparseTraceGetsALongerInterval(t *testing.T) {
	opts := tune.Options{Config: controller.Config{TargetShare: 0.99999}} // too strict to judge, so nothing is searched
	week := tracetest.Generate(t, workload.Steady(0.05, 7*24*time.Hour), 10*time.Second, 1)
	assert.Equal(t, 2*time.Second, mustTune(t, week, opts).Goal.Interval)

	gap := tracetest.Metronome()
	gap.Tasks = append(gap.Tasks, trace.Task{Arrival: 365 * 24 * time.Hour})
	assert.Equal(t, 100*time.Millisecond, mustTune(t, gap, opts).Goal.Interval, "a silence is not sparseness")
}

func TestTuningStopsWhenItsContextEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var calls atomic.Int64
	ctx = progress.With(ctx, func(done, total int64) {
		assert.Less(t, done, total)
		if calls.Add(1) == 3 {
			cancel()
		}
	})
	_, err := tune.Tune(ctx, day(t), options())
	assert.ErrorIs(t, err, context.Canceled)
}

func TestWrongOptionsAreRefused(t *testing.T) {
	_, err := tune.Tune(t.Context(), tracetest.Metronome(), tune.Options{Config: controller.Config{Min: 5, Max: 2}})
	require.ErrorIs(t, err, controller.ErrInvalidConfig)
	_, err = tune.Tune(t.Context(), tracetest.Metronome(), tune.Options{Model: sim.Model{Callers: 4}})
	assert.ErrorContains(t, err, "Callers")
}

func TestAFewCountsAreNotEnoughData(t *testing.T) {
	tr := tracetest.Metronome()
	tr.Source.Step = 100 * time.Second
	r := mustTune(t, tr, options())
	assert.Equal(t, evidence.NotEnoughData, r.Verdict)
	assert.Contains(t, r.Because, "counts for more than 10 intervals")
}

func TestADatabaseSavesLessThanAPoolSinceItKeepsIdleConnections(t *testing.T) {
	tr := tracetest.Generate(t, workload.Daily(1, 10, 4*time.Minute), time.Second, 1)
	opts := options()
	pool := mustTune(t, tr, opts)
	opts.For = "database"
	assert.Greater(t, mustTune(t, tr, opts).Best.WorkerSeconds, 1.2*pool.Best.WorkerSeconds)
}

func TestSeveralSilencesAddUp(t *testing.T) {
	tr := tracetest.Metronome()
	for i := range tr.Tasks {
		tr.Tasks[i].Arrival += time.Duration(i/200) * time.Minute
	}
	assert.Greater(t, mustTune(t, tr, options()).Silence.Length, time.Minute)
}
