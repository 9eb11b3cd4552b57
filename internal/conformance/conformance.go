// Package conformance tests the promises that the pool and every wrapper have in common.
// The tests of each call [Run].
package conformance

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/internal/gauge"
)

// A Subject is a pool or a wrapper under test.
type Subject struct {
	*controller.Controls
	// Do runs fn as one task, and returns its error or the reason why it did not run.
	Do    Do
	Close func(context.Context) error
	// Resize, if set, applies a size as the controller would.
	Resize func(controller.Size) error

	// StepsAside says that Close lets work pass, instead of waiting for it and refusing more.
	StepsAside bool
	// CannotNest says that a task needs a slot of its own even inside another.
	CannotNest bool
	// OwnWorkers says that a task's slot is of no use to another goroutine.
	OwnWorkers bool
	// AnyOrder says that callers wait in a queue that is not the core's, so nothing is promised about their order.
	AnyOrder bool
}

// New makes a subject with its default options.
type New func(t *testing.T, cfg controller.Config) Subject

// Run runs every test in virtual time, where a leaked goroutine is a failure.
func Run(t *testing.T, create New) {
	t.Helper()
	for name, test := range map[string]func(trial){
		"serves in order of arrival":            inOrder,
		"keeps to its bounds as they change":    boundsChange,
		"takes a Config whole or not at all":    reconfigures,
		"counts each outcome at once":           outcomes,
		"refuses a context that has ended":      endedContext,
		"lets a waiter leave":                   waiterLeaves,
		"pauses":                                pauses,
		"resumes when it is closed":             closeResumes,
		"takes no settings once closed":         settingsAfterClose,
		"drops the queue when Close times out":  closeTimesOut,
		"is closed by its own task":             closeFromInside,
		"runs nested tasks":                     nested,
		"runs nested tasks in a flood":          nestedInAFlood,
		"lends a slot to a task's goroutines":   nestedGoroutines,
		"outlives an OnDecision that blocks":    onDecisionBlocks,
		"outlives an OnDecision that fails":     onDecisionFails,
		"outlives an IsOverload that panics":    isOverloadPanics,
		"outlives a logger that panics":         loggerPanics,
		"lets no tentative limit cost a turn":   tentative,
		"keeps its word whatever happens":       whateverHappens,
		"serves a fixed set of callers in time": closedLoop(0, 450*ms),
		"serves them in time if run times vary": closedLoop(80*ms, 560*ms),
	} {
		bubble(t, name, create, test)
	}
	for _, o := range Overloads() {
		bubble(t, fmt.Sprintf("keeps its goodput at a fixed limit with %v", o), create, o.test(exactly(45), 5*time.Second, 0.95))
		bubble(t, fmt.Sprintf("keeps its goodput by default with %v", o), create, o.test(controller.Config{Max: 500}, 20*time.Second, 0.85))
	}
	for name, s := range spreads {
		for _, timeout := range []time.Duration{3 * short, 5 * short} {
			bubble(t, fmt.Sprintf("matches a rejecting limit with %s run times and %v", name, timeout), create, s.test(timeout))
		}
	}
	for _, r := range slowRoutes {
		bubble(t, fmt.Sprintf("matches a semaphore when %v of the calls take %v", r.share, r.takes), create, r.test)
	}
	for name, load := range harmlessLoads {
		bubble(t, "refuses nothing with "+name, create, load.test)
	}
	bubble(t, "is back at once after an outage", create, outage)
}

// A trial is one test of one kind of subject.
type trial struct {
	*testing.T
	create New
}

func bubble(t *testing.T, name string, create New, test func(trial)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(trial{t, create}) }) })
}

func exactly(n int) controller.Config { return controller.Config{Min: n, Max: n, NoCeiling: true} }

// subject also checks, at the end, that the counts add up.
func (t trial) subject(cfg controller.Config) Subject {
	s := t.create(t.T, cfg)
	t.Cleanup(func() {
		assert.NoError(t, s.Close(context.Background()))
		synctest.Wait() // a database may still be connecting for a caller who has left
		stats := s.Stats()
		assert.Equal(t, stats.Submitted, stats.Completed+stats.Rejected)
		assert.Zero(t, stats.Busy+stats.Queued)
	})
	return s
}

// ordered is subject for a test of the order of service.
func (t trial) ordered(cfg controller.Config) Subject {
	s := t.subject(cfg)
	if s.AnyOrder {
		t.Skip()
	}
	return s
}

func (t trial) within(d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

// start makes n calls, each on a goroutine and after the last has settled. The function returned waits for their errors.
func (s Subject) start(ctx context.Context, n int, fn func(context.Context) error) (wait func() []error) {
	var calls sync.WaitGroup
	var mu sync.Mutex
	var errs []error
	for range n {
		calls.Go(func() {
			if err := s.Do(ctx, fn); err != nil {
				mu.Lock()
				defer mu.Unlock()
				errs = append(errs, err)
			}
		})
		synctest.Wait()
	}
	return func() []error { calls.Wait(); return errs }
}

// short is the length of a task. Several in a row take less than a server lets a request wait.
const short = 100 * time.Millisecond

func working(running *gauge.Gauge) func(context.Context) error {
	return func(context.Context) error { running.Work(short); return nil }
}

func returning(err error) func(context.Context) error {
	return func(context.Context) error { return err }
}

func inOrder(t trial) {
	s := t.ordered(exactly(1))
	var order []int
	var wait func() []error
	for i := range 5 {
		wait = s.start(t.within(time.Minute), 1, func(context.Context) error { order = append(order, i); time.Sleep(short); return nil })
	}
	require.Empty(t, wait())
	assert.Equal(t, []int{0, 1, 2, 3, 4}, order)
}

func boundsChange(t trial) {
	s, running := t.subject(exactly(2)), new(gauge.Gauge)
	wait := s.start(t.Context(), 22, working(running))
	stats := s.Stats()
	assert.Equal(t, []int{2, 2, 20, 2}, []int{running.Now(), stats.Busy, stats.Queued, stats.Limit})

	require.ErrorIs(t, s.SetBounds(9, 3), controller.ErrInvalidConfig)
	require.NoError(t, s.SetBounds(10, 10))
	time.Sleep(short / 2)
	assert.Equal(t, 10, running.Now())

	require.NoError(t, s.SetBounds(3, 3))
	time.Sleep(short)
	assert.Equal(t, 3, running.Now())
	assert.Empty(t, wait())
}

func reconfigures(t trial) {
	s, running := t.subject(exactly(10)), new(gauge.Gauge)
	next := exactly(3)
	next.TargetWait, next.Interval = time.Hour, time.Second
	require.ErrorContains(t, s.Reconfigure(next), "Interval")
	assert.Equal(t, exactly(10).WithDefaults(), s.Config())
	assert.Equal(t, 10, s.Stats().Limit)

	next.Interval, next.IsOverload = 0, func(error) bool { return true }
	require.NoError(t, s.Reconfigure(next))
	assert.Empty(t, s.start(t.Context(), 9, working(running))())
	require.Error(t, s.Do(t.Context(), returning(io.ErrClosedPipe)))
	time.Sleep(time.Second)
	stats := s.Stats()
	assert.Equal(t, []int{3, 0, 1}, []int{running.Peak(), int(stats.Late), int(stats.Overloaded)})
}

func outcomes(t trial) {
	s := t.subject(exactly(1))
	for _, err := range []error{io.ErrClosedPipe, os.ErrDeadlineExceeded, fmt.Errorf("429: %w", controller.ErrOverload)} {
		require.Error(t, s.Do(t.Context(), returning(err)))
	}
	require.NoError(t, s.Do(t.Context(), returning(nil)))
	_ = s.Do(t.within(short/2), working(new(gauge.Gauge))) // ends after its deadline
	stats := s.Stats()
	assert.Equal(t, []uint64{5, 4, 1}, []uint64{stats.Completed, stats.Failed, stats.Overloaded})
}

func endedContext(t trial) {
	s, running := t.subject(exactly(1)), new(gauge.Gauge)
	require.ErrorIs(t, s.Do(t.within(0), working(running)), context.DeadlineExceeded)
	assert.Zero(t, running.Total())
	assert.Zero(t, s.Stats().Submitted)
}

func waiterLeaves(t trial) {
	s, running := t.subject(exactly(1)), new(gauge.Gauge)
	defer s.start(t.Context(), 1, working(running))()
	began := time.Now()
	require.ErrorIs(t, s.Do(t.within(short/2), working(running)), context.DeadlineExceeded)
	stats := s.Stats()
	assert.Equal(t, short/2, time.Since(began))
	assert.Equal(t, []int{1, 0, 1}, []int{running.Total(), stats.Queued, int(stats.Rejected)})
}

func pauses(t trial) {
	s, running := t.subject(exactly(4)), new(gauge.Gauge)
	for _, observe := range []bool{false, true} {
		require.NoError(t, s.SetObserveOnly(observe))
		before := running.Total()
		first := s.start(t.Context(), 1, working(running))
		require.NoError(t, s.Pause())
		wait := s.start(t.Context(), 4, working(running))
		require.Empty(t, first())
		time.Sleep(5 * short)
		stats := s.Stats()
		assert.Equal(t, []any{1, 4, true}, []any{running.Total() - before, stats.Queued, stats.Paused})

		require.NoError(t, s.Resume())
		synctest.Wait()
		assert.Equal(t, 4, running.Now())
		assert.Empty(t, wait())
	}
}

func closeResumes(t trial) {
	s := t.subject(exactly(1))
	require.NoError(t, s.Pause())
	wait := s.start(t.Context(), 3, working(new(gauge.Gauge)))
	require.NoError(t, s.Close(t.Context()))
	assert.Empty(t, wait())
	assert.False(t, s.Stats().Paused)
}

func settingsAfterClose(t trial) {
	s := t.subject(controller.Config{Max: 1})
	require.NoError(t, s.Close(t.within(0)), "it needs no time if there is no work")
	for _, err := range []error{s.SetBounds(0, 2), s.SetTarget(time.Second, 0), s.SetObserveOnly(true), s.Pause(), s.Resume()} {
		require.ErrorIs(t, err, core.ErrClosed)
	}
	if err := s.Do(t.Context(), returning(nil)); s.StepsAside {
		require.NoError(t, err)
	} else {
		require.ErrorIs(t, err, core.ErrClosed)
	}
}

func closeTimesOut(t trial) {
	s, running := t.subject(exactly(2)), new(gauge.Gauge)
	wait := s.start(t.Context(), 7, working(running))
	err := s.Close(t.within(3 * short / 2))
	if s.StepsAside {
		require.NoError(t, err)
		assert.Empty(t, wait())
		return
	}
	assert.Equal(t, &core.CloseError{NotRun: 3, Running: 2, Err: context.DeadlineExceeded}, err)
	assert.Equal(t, []error{core.ErrClosed, core.ErrClosed, core.ErrClosed}, wait())
	assert.Equal(t, 4, running.Total())
}

func closeFromInside(t trial) {
	s := t.subject(exactly(1))
	var err error
	closer := s.start(t.Context(), 1, func(context.Context) error {
		time.Sleep(short)
		err = s.Close(context.Background())
		return nil
	})
	assert.Empty(t, s.start(t.Context(), 2, returning(nil))())
	require.Empty(t, closer())
	if !s.StepsAside {
		require.ErrorContains(t, err, "called from one of the tasks")
	}
}

// tree runs a task with three children, down to depth. It passes no context that could show where it is.
func (s Subject) tree(running *gauge.Gauge, depth int) error {
	return s.Do(context.Background(), func(context.Context) (err error) {
		running.Work(time.Millisecond)
		for i := 0; i < 3 && depth > 0 && err == nil; i++ {
			err = s.tree(running, depth-1)
		}
		return err
	})
}

func nested(t trial) {
	for _, size := range []int{1, 2, 5} {
		s, running := t.subject(exactly(size)), new(gauge.Gauge)
		if s.CannotNest {
			t.Skip()
		}
		var roots sync.WaitGroup
		for range 6 {
			roots.Go(func() { assert.NoError(t, s.tree(running, 3)) })
		}
		roots.Wait()
		assert.Equal(t, []int{6 * 40, size}, []int{running.Total(), running.Peak()})
	}
}

// fanOut runs a task that waits for three goroutines, each of which does the same, down to depth.
func (s Subject) fanOut(ctx context.Context, running *gauge.Gauge, depth int) error {
	return s.Do(ctx, func(ctx context.Context) error {
		running.Work(time.Millisecond)
		return core.Nest(ctx, func(ctx context.Context) error {
			errs := make([]error, 3*min(depth, 1))
			var children sync.WaitGroup
			for i := range errs {
				children.Go(func() { errs[i] = s.fanOut(ctx, running, depth-1) })
			}
			children.Wait()
			return errors.Join(errs...)
		})
	})
}

func nestedGoroutines(t trial) {
	for _, size := range []int{1, 2, 5} {
		s, running := t.subject(exactly(size)), new(gauge.Gauge)
		if s.CannotNest || s.OwnWorkers {
			t.Skip()
		}
		var roots sync.WaitGroup
		for range 6 {
			roots.Go(func() { assert.NoError(t, s.fanOut(t.Context(), running, 2)) })
		}
		roots.Wait()
		assert.Equal(t, []int{6 * 13, size}, []int{running.Total(), running.Peak()})
	}
}

// So many wait that the nested call is not among those checked at once.
func nestedInAFlood(t trial) {
	s := t.subject(exactly(1))
	if s.CannotNest {
		t.Skip()
	}
	flooded := make(chan struct{})
	parent := s.start(t.Context(), 1, func(context.Context) error {
		<-flooded
		return s.Do(context.Background(), returning(nil))
	})
	others := s.start(t.Context(), 200, returning(nil))
	close(flooded)
	assert.Empty(t, parent())
	assert.Empty(t, others())
}

// growing runs ever more tasks at once, so that the decision keeps changing.
func (s Subject) growing(t trial) {
	for n := 1; n <= 8; n++ {
		require.Empty(t, s.start(t.Context(), n, func(context.Context) error { time.Sleep(3 * short); return nil })())
	}
}

func onDecisionBlocks(t trial) {
	release := make(chan struct{})
	defer close(release)
	s := t.subject(controller.Config{Max: 8, NoCeiling: true, OnDecision: func(controller.Decision) { <-release }})
	s.growing(t)
	assert.Greater(t, s.Stats().Suggested, 4)

	began := time.Now()
	require.NoError(t, s.Close(t.within(short)))
	if !s.StepsAside {
		assert.Equal(t, short, time.Since(began))
	}
}

func onDecisionFails(t trial) {
	var log bytes.Buffer
	var calls atomic.Int64
	s := t.subject(controller.Config{
		Max: 8, NoCeiling: true, Logger: slog.New(slog.NewTextHandler(&log, nil)),
		OnDecision: func(controller.Decision) {
			if calls.Add(1)%2 == 0 {
				runtime.Goexit()
			}
			panic("boom")
		},
	})
	s.growing(t)
	require.NoError(t, s.Close(t.Context()))
	assert.Greater(t, calls.Load(), int64(2))
	assert.Contains(t, log.String(), "panic=boom")
}

// panickingWriter stands for a broken logger.
type panickingWriter struct{ calls *atomic.Int64 }

func (w panickingWriter) Write([]byte) (int, error) {
	w.calls.Add(1)
	panic("boom")
}

func loggerPanics(t trial) {
	log := panickingWriter{new(atomic.Int64)}
	s := t.subject(controller.Config{
		Max: 8, NoCeiling: true, Logger: slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug})),
		IsOverload: func(error) bool { panic("boom") },
	})
	require.ErrorIs(t, s.Do(t.Context(), returning(io.ErrClosedPipe)), io.ErrClosedPipe)
	s.growing(t)
	assert.Greater(t, s.Stats().Suggested, 4)
	assert.Positive(t, log.calls.Load())
}

func isOverloadPanics(t trial) {
	var log bytes.Buffer
	cfg := exactly(1)
	cfg.Logger, cfg.IsOverload = slog.New(slog.NewTextHandler(&log, nil)), func(error) bool { panic("boom") }
	s := t.subject(cfg)
	require.ErrorIs(t, s.Do(t.Context(), returning(io.ErrClosedPipe)), io.ErrClosedPipe)
	require.NoError(t, s.Do(t.within(short), returning(nil)))
	assert.Contains(t, log.String(), "panic=boom")
}

func tentative(t trial) {
	s, running := t.ordered(controller.Config{Max: 4, ObserveOnly: true}), new(gauge.Gauge)
	if s.Resize == nil {
		t.Skip()
	}
	work := func(context.Context) error { running.Work(10 * short); return nil }
	require.NoError(t, s.Resize(controller.Size{Max: 4, Limit: 1, Tentative: true}))
	wait := s.start(t.within(12*short), 5, work)
	time.Sleep(2 * short)
	assert.Equal(t, 1, running.Now())
	time.Sleep(2 * short)
	assert.Equal(t, 4, running.Now(), "after a quarter of their time")
	wait()
	assert.Equal(t, 4, running.Peak())
}

// Tasks nest, time out and are cancelled while the settings change. The seed fixes the choices, but not the interleaving.
func whateverHappens(t trial) {
	const most = 4
	s, running := t.subject(controller.Config{Max: most}), new(gauge.Gauge)
	millis := func(random *rand.Rand) time.Duration { return time.Duration(random.IntN(4)) * time.Millisecond }
	var call func(random *rand.Rand)
	call = func(random *rand.Rand) {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		switch random.IntN(4) {
		case 0:
			time.AfterFunc(millis(random), cancel)
		case 1:
			ctx = t.within(3 * millis(random))
		}
		runs := 0
		err := s.Do(ctx, func(context.Context) error {
			runs++
			if running.Work(millis(random)); !s.CannotNest && random.IntN(3) == 0 {
				call(random)
			}
			return nil
		})
		assert.True(t, runs == 1 || runs == 0 && err != nil, "it ran %d times, and its caller was told %v", runs, err)
	}

	var callers sync.WaitGroup
	for i := range uint64(3 * most) {
		callers.Go(func() {
			random := rand.New(rand.NewPCG(i, 0))
			for range 200 {
				call(random)
				assert.NoError(t, s.disturb(random, most))
			}
		})
	}
	callers.Wait()
	assert.LessOrEqual(t, running.Peak(), most)
	assert.EqualValues(t, running.Total(), s.Stats().Completed)
}

// disturb now and then changes the bounds, pauses, or tries a limit.
func (s Subject) disturb(random *rand.Rand, most int) error {
	switch limit, chance := 1+random.IntN(most), random.IntN(30); {
	case chance == 0:
		return s.SetBounds(0, limit)
	case chance == 1:
		err := s.Pause()
		time.Sleep(2 * time.Millisecond)
		return errors.Join(err, s.Resume())
	case chance == 2 && s.Resize != nil:
		return s.Resize(controller.Size{Max: most, Limit: limit, Tentative: true})
	}
	return nil
}
