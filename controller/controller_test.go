package controller_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/estimator"
	"github.com/tidepool/tidepool/window"
)

// A scripted target reports whatever a test puts in its reading, on a virtual clock.
type scripted struct {
	*controller.Controller
	now       time.Duration
	reading   window.Reading
	size      controller.Size
	resizes   int
	resizeErr error
}

func newScripted(t require.TestingT, cfg controller.Config) *scripted {
	s := new(scripted)
	var err error
	s.Controller, err = controller.New(cfg, s, window.Clock{Elapsed: func() time.Duration { return s.now }})
	require.NoError(t, err)
	return s
}

func (s *scripted) Read() window.Reading { return s.reading }

func (s *scripted) Resize(size controller.Size) error {
	s.size = size
	s.resizes++
	return s.resizeErr
}

func (s *scripted) stepAfter(d time.Duration) controller.Decision {
	s.now += d
	return s.Step(time.Time{}.Add(s.now))
}

// work passes intervals in which busy workers each complete one task, and start another.
func (s *scripted) work(busy, intervals int) (last controller.Decision) {
	for range intervals {
		s.reading.Arrivals += uint64(busy)
		s.reading.Completions += uint64(s.reading.Busy)
		s.reading.Busy, s.reading.Workers, s.reading.Limit = busy, max(busy, s.size.Suggested), s.size.Limit
		last = s.stepAfter(s.Config().Interval)
	}
	return last
}

func TestAnInvalidConfigNamesItsField(t *testing.T) {
	for field, cfg := range map[string]controller.Config{
		"Max is 0":           {},
		"Max is 1073741825":  {Max: 1<<30 + 1},
		"Min is -1":          {Min: -1, Max: 1},
		"Min (3) is above":   {Min: 3, Max: 2},
		"TargetWait is -1s":  {Max: 1, TargetWait: -time.Second},
		"TargetShare is 99":  {Max: 1, TargetShare: 99},
		"TargetShare is NaN": {Max: 1, TargetShare: math.NaN()},
		"Interval is 100ns":  {Max: 1, Interval: 100},
	} {
		_, err := controller.New(cfg, new(scripted), window.RealTime())
		require.ErrorIs(t, err, controller.ErrInvalidConfig)
		assert.ErrorContains(t, err, field)
	}
}

func TestTheSizeNeverLeavesItsBoundsWhateverTheTargetSays(t *testing.T) {
	gauge := rapid.OneOf(rapid.IntRange(0, 300), rapid.Int())
	advance := rapid.OneOf(rapid.Uint64Range(0, 500), rapid.Uint64())
	lengths := rapid.SampledFrom([]time.Duration{-time.Second, 0, 1, 100 * time.Millisecond, 5 * time.Second, time.Hour})
	rapid.Check(t, func(t *rapid.T) {
		cfg := controller.Config{Min: 2, Max: 200, NoCeiling: rapid.Bool().Draw(t, "NoCeiling")}
		s := newScripted(t, cfg)
		t.Repeat(map[string]func(*rapid.T){
			"start a worker": func(t *rapid.T) { s.Sampler().WorkerStarted(lengths.Draw(t, "took")) },
			"run a task": func(t *rapid.T) {
				arrival := s.Sampler().Arrive(0)
				s.now += max(0, lengths.Draw(t, "wait"))
				s.Sampler().Finish(s.Sampler().Start(0, arrival), window.Outcome(rapid.IntRange(0, 2).Draw(t, "outcome")))
			},
			"change the bounds": func(t *rapid.T) {
				cfg.Min = rapid.IntRange(0, 50).Draw(t, "Min")
				cfg.Max = rapid.IntRange(max(1, cfg.Min), 500).Draw(t, "Max")
				require.NoError(t, s.Reconfigure(cfg))
			},
			"step": func(t *rapid.T) {
				s.reading.Arrivals += advance.Draw(t, "arrivals")
				s.reading.Completions += advance.Draw(t, "completions")
				s.reading.State = window.State{Workers: gauge.Draw(t, "workers"), Busy: gauge.Draw(t, "busy"), Queued: gauge.Draw(t, "queued"), Limit: s.size.Limit}
				d := s.stepAfter(lengths.Draw(t, "length"))
				require.NotRegexp(t, "NaN|Inf", fmt.Sprintf("%#v", s.Stats()))
				require.GreaterOrEqual(t, d.Wanted, 0)
			},
			"": func(t *rapid.T) {
				size := s.Size()
				require.Equal(t, min(cfg.Max, max(cfg.Min, size.Suggested)), size.Suggested)
				require.Equal(t, min(cfg.Max, max(1, cfg.Min, size.Limit)), size.Limit)
			},
		})
	})
}

func TestNonsenseDoesNotMoveTheSize(t *testing.T) {
	for name, upset := range map[string]func(*scripted){
		"an absurd queue":               func(s *scripted) { s.reading.Queued = -1; s.work(6, 1); s.reading.Queued = 0 },
		"counters that run backwards":   func(s *scripted) { s.reading.Arrivals, s.reading.Completions = 0, 0 },
		"an hour's suspension":          func(s *scripted) { s.now += time.Hour },
		"a suspension between arrivals": func(s *scripted) { s.stepAfter(time.Hour) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScripted(t, controller.Config{Max: 1000})
			s.Sampler().WorkerStarted(time.Second)
			before := s.work(6, 600).SuggestedNumberOfWorkerThreads
			upset(s)
			for range 100 {
				require.InDelta(t, before, s.work(6, 1).SuggestedNumberOfWorkerThreads, 1)
			}
		})
	}
}

func TestACenturyOfIdlenessPassesInOneStep(t *testing.T) {
	s := newScripted(t, controller.Config{Min: 3, Max: 100})
	s.Sampler().WorkerStarted(time.Second)
	require.GreaterOrEqual(t, s.work(12, 300).SuggestedNumberOfWorkerThreads, 12)
	s.work(0, 1)
	assert.Equal(t, 3, s.stepAfter(100*365*24*time.Hour).SuggestedNumberOfWorkerThreads)
}

func TestAPoolThatWasFoundIsNotShrunkOnAnAlmostEmptyWindow(t *testing.T) {
	s := newScripted(t, controller.Config{Max: 100})
	s.reading.Workers = 40
	for range 20 {
		require.Equal(t, 40, s.stepAfter(s.Config().Interval).SuggestedNumberOfWorkerThreads)
	}
}

func TestBoundsChangeAtomicallyOrNotAtAll(t *testing.T) {
	s := newScripted(t, controller.Config{Min: 10, Max: 10})
	require.NoError(t, s.Reconfigure(controller.Config{Min: 40, Max: 60}))
	assert.Equal(t, []int{40, 60, 40}, []int{s.size.Min, s.size.Max, s.size.Suggested})

	require.ErrorIs(t, s.Reconfigure(controller.Config{Min: 20, Max: 5}), controller.ErrInvalidConfig)
	assert.Equal(t, []int{40, 60, 1}, []int{s.Config().Min, s.Config().Max, s.resizes})
}

func TestObservingDecidesWithoutResizing(t *testing.T) {
	var decisions []controller.Decision
	s := newScripted(t, controller.Config{Max: 100, ObserveOnly: true, OnDecision: func(d controller.Decision) { decisions = append(decisions, d) }})
	s.work(9, 5)
	assert.Zero(t, s.resizes)
	require.NotEmpty(t, decisions)
	assert.True(t, decisions[0].Observed)

	applied := s.Config()
	applied.ObserveOnly = false
	require.NoError(t, s.Reconfigure(applied))
	assert.Equal(t, 9, s.size.Suggested)
}

func TestAnObservedPoolIsNotSaidToBeHeldByTheCeiling(t *testing.T) {
	s := newScripted(t, controller.Config{Max: 200, ObserveOnly: true})
	s.reading.State = window.State{Workers: 20, Busy: 20, Limit: 50}
	d := s.stepAfter(s.Config().Interval)
	assert.Equal(t, 200, d.Ceiling)
	assert.Equal(t, estimator.Demand, d.Reason.Constraint)
}

func TestOnlyChangesAreAnnouncedAndAFailureOnce(t *testing.T) {
	var log bytes.Buffer
	var heard []int
	var s *scripted
	s = newScripted(t, controller.Config{
		Max: 10, Logger: slog.New(slog.NewTextHandler(&log, nil)),
		OnDecision: func(controller.Decision) { heard = append(heard, s.Stats().Suggested) },
	})
	s.work(3, 20)
	s.work(5, 20)
	assert.Equal(t, []int{3, 5}, heard)
	assert.Empty(t, log.String())

	s.resizeErr = errors.New("the pool ignored it")
	s.work(7, 20)
	require.ErrorIs(t, s.work(9, 20).Err, s.resizeErr)
	assert.Equal(t, 1, strings.Count(log.String(), "the pool ignored it"))
}

// warm returns a function that steps a controller which has seen a load rise and fall, and goes on seeing it.
func warm(tb testing.TB) (step func()) {
	tb.Helper()
	s := newScripted(tb, controller.Config{Max: 1000})
	s.Sampler().WorkerStarted(time.Second)
	var n int
	step = func() { n++; s.work(20+n*7%13+n/300%2*30, 1) }
	for range 2000 {
		step()
	}
	return step
}

func TestAWarmStepAllocatesNothing(t *testing.T) {
	step := warm(t)
	assert.Zero(t, testing.AllocsPerRun(10, func() { // the mean is rounded down, which forgives a few by the runtime
		for range 2000 {
			step()
		}
	}))
}

func BenchmarkStep(b *testing.B) {
	step := warm(b)
	b.ReportAllocs()
	for b.Loop() {
		step()
	}
}

func TestStatsAndDecisionsAreJSONWithTheSameNames(t *testing.T) {
	s := newScripted(t, controller.Config{Max: 10, NoCeiling: true, Logger: slog.New(slog.DiscardHandler)})
	s.resizeErr = errors.New("the pool ignored it")
	decode := func(value any) (fields map[string]any) {
		text, err := json.Marshal(value)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(text, &fields))
		return fields
	}
	decision, stats := decode(s.work(3, 20)), decode(s.Stats())
	for _, name := range []string{"workers", "busy", "queued", "suggested", "limit", "wanted", "reason"} {
		require.Contains(t, stats, name)
		assert.Equal(t, stats[name], decision[name], name)
	}
	assert.Equal(t, s.Stats().Reason.String(), stats["reason"])
	assert.Contains(t, stats, "mean_wait_seconds")
	assert.Equal(t, "the pool ignored it", decision["error"])
}

func TestNothingIsLearntDuringAPause(t *testing.T) {
	s := newScripted(t, controller.Config{Max: 1000})
	before := s.work(6, 100).Suggestion
	s.SetPaused(true)
	s.reading.Queued = 500
	assert.Equal(t, before, s.work(0, 100).Suggestion)
	s.SetPaused(false)
	assert.Greater(t, s.work(6, 2).Wanted, before.Wanted)
}

func TestNoCeilingLiftsTheLimitOfARunningPool(t *testing.T) {
	s := newScripted(t, controller.Config{Max: 100, InitialLimit: 8})
	s.work(6, 1)
	require.Equal(t, 8, s.size.Limit)
	require.NoError(t, s.Reconfigure(controller.Config{Max: 100, NoCeiling: true}))
	assert.Equal(t, 100, s.size.Limit)
}

func TestARunningPoolRefusesWhatItCannotChange(t *testing.T) {
	s := newScripted(t, controller.Config{Max: 5})
	for field, cfg := range map[string]controller.Config{
		"Name":     {Max: 9, Name: "other"},
		"Interval": {Max: 9, Interval: time.Second},
		"Store":    {Max: 9, Store: controller.File("state")},
	} {
		require.ErrorContains(t, s.Reconfigure(cfg), field)
		assert.Equal(t, 5, s.Size().Max)
	}
}
