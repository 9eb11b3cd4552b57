package wrap_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/gauge"
	"github.com/tidepool/tidepool/wrap"
)

var errFull = errors.New("the fake pool is full or closed")

// A fakePool never blocks: it refuses what it has no worker for.
// bench/adapters has the tests against the real ants and pond.
type fakePool struct {
	mu            sync.Mutex
	size, running int
	fixed, closed bool
}

func (f *fakePool) locked(fn func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	fn()
}

func (f *fakePool) Size() (size int) {
	f.locked(func() { size = f.size })
	return size
}

func (f *fakePool) Resize(size int) {
	f.locked(func() {
		if !f.fixed {
			f.size = size
		}
	})
}

func (f *fakePool) Submit(task func()) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed || f.running >= f.size {
		return errFull
	}
	f.running++
	go func() {
		defer f.locked(func() { f.running-- })
		defer func() { _ = recover() }()
		task()
	}()
	return nil
}

func (f *fakePool) hooks() wrap.Hooks {
	return wrap.Hooks{
		Submit: f.Submit,
		Size:   f.Size,
		Resize: f.Resize,
		Closed: func() (closed bool) {
			f.locked(func() { closed = f.closed })
			return closed
		},
	}
}

func (f *fakePool) wrap(t *testing.T, cfg controller.Config, opts ...wrap.Option) *wrap.Pool {
	t.Helper()
	p, err := wrap.NewPool(f.hooks(), cfg, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, p.Close(context.Background())) })
	return p
}

// submit queues n tasks of a second each.
func submit(t *testing.T, p *wrap.Pool, running *gauge.Gauge, n int) {
	t.Helper()
	for range n {
		require.NoError(t, p.Submit(t.Context(), func() { running.Work(time.Second) }))
	}
	synctest.Wait()
}

func TestPoolFollowsTheLimitAndGetsItsSizeBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inner, running := &fakePool{size: 7}, new(gauge.Gauge)
		p := inner.wrap(t, exactly(2))
		submit(t, p, running, 22)
		assert.Equal(t, []int{2, 2}, []int{inner.Size(), running.Now()})

		require.NoError(t, p.SetBounds(0, 32))
		synctest.Wait()
		assert.Equal(t, []int{32, 22}, []int{inner.Size(), running.Now()})

		require.NoError(t, p.SetBounds(0, 1))
		submit(t, p, running, 3)
		pass(time.Second)
		assert.Equal(t, 1, running.Now())

		require.NoError(t, p.Close(t.Context()))
		assert.Equal(t, []int{7, 25}, []int{inner.Size(), running.Total()})
	})
}

func TestEveryAcceptedTaskRunsOnceWhateverHappens(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			inner, running := &fakePool{size: 3}, new(gauge.Gauge)
			p, err := wrap.NewPool(inner.hooks(), exactly(2), wrap.WithQueueSize(rapid.IntRange(0, 2).Draw(t, "queue")))
			require.NoError(t, err)
			millis := rapid.Map(rapid.IntRange(0, 5), func(n int) time.Duration { return time.Duration(n) * time.Millisecond })
			var waits []func() int
			for range 30 {
				switch rapid.IntRange(0, 9).Draw(t, "action") {
				case 0:
					require.NoError(t, p.SetBounds(0, rapid.IntRange(1, 6).Draw(t, "limit")))
				case 1:
					require.NoError(t, p.SetObserveOnly(rapid.Bool().Draw(t, "observe")))
				}
				work, patience, exits := 3*millis.Draw(t, "work"), 1+millis.Draw(t, "patience"), rapid.Bool().Draw(t, "exits")
				waits = append(waits, together(1, func() error {
					ctx, cancel := context.WithTimeout(context.Background(), patience)
					defer cancel()
					return p.Submit(ctx, func() {
						if running.Work(work); exits {
							runtime.Goexit()
						}
					})
				}))
				pass(millis.Draw(t, "gap") / 2)
			}
			require.NoError(t, p.Close(context.Background()))
			refused := 0
			for _, wait := range waits {
				refused += wait()
			}
			s := p.Stats()
			assert.Equal(t, []int{30 - refused, 30 - refused, refused, 3}, []int{running.Total(), int(s.Completed), int(s.Rejected), inner.Size()})
		})
	})
}

func TestBlockedSubmittersCountAsQueuedAndLeaveOnCancelOrClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		running := new(gauge.Gauge)
		p := new(fakePool{size: 1}).wrap(t, exactly(1), wrap.WithQueueSize(2))
		submit(t, p, running, 3)
		ctx, cancel := context.WithCancel(t.Context())
		cancelled := together(5, func() error { return p.Submit(ctx, func() { running.Work(0) }) })
		shutOut := together(4, func() error { return p.Submit(t.Context(), func() { running.Work(0) }) })
		synctest.Wait()
		assert.Equal(t, 11, p.Stats().Queued)

		cancel()
		assert.Equal(t, 5, cancelled())
		require.NoError(t, p.Close(t.Context()))
		assert.Equal(t, 4, shutOut())
		assert.Equal(t, 3, running.Total())
	})
}

func TestBlockedTasksRunInOrderWhateverTheQueueSize(t *testing.T) {
	for _, size := range []int{0, 1, 3} {
		synctest.Test(t, func(t *testing.T) {
			p := new(fakePool{size: 1}).wrap(t, exactly(1), wrap.WithQueueSize(size))
			submit(t, p, new(gauge.Gauge), 1)
			var order []int
			for i := range 5 {
				together(1, func() error { return p.Submit(t.Context(), func() { order = append(order, i) }) })
				synctest.Wait()
			}
			pass(2 * time.Second)
			require.NoError(t, p.Close(t.Context()))
			assert.Equal(t, []int{0, 1, 2, 3, 4}, order)
		})
	}
}

func TestPanicAndGoexitStrandNoTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, running := new(fakePool{size: 1}).wrap(t, exactly(1)), new(gauge.Gauge)
		submit(t, p, running, 1)
		require.NoError(t, p.Submit(t.Context(), func() { panic("boom") }))
		require.NoError(t, p.Submit(t.Context(), runtime.Goexit))
		submit(t, p, running, 1)
		pass(3 * time.Second)
		assert.Equal(t, 2, running.Total())
		assert.EqualValues(t, 2, p.Stats().Failed)
	})
}

func TestAcceptedTasksRunWhenThePoolIsClosedUnderThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		inner, running, cfg := &fakePool{size: 1}, new(gauge.Gauge), exactly(1)
		cfg.Logger = slog.New(slog.NewTextHandler(&log, nil))
		p := inner.wrap(t, cfg)
		submit(t, p, running, 3)
		require.NoError(t, p.Submit(t.Context(), func() { panic("boom") }))
		inner.locked(func() { inner.closed = true })
		require.ErrorIs(t, p.Submit(t.Context(), func() {}), wrap.ErrClosed)
		require.NoError(t, p.SetBounds(0, 4))
		synctest.Wait()
		assert.Equal(t, 3, running.Now())
		assert.Contains(t, log.String(), "panic=boom")
	})
}

func TestIgnoredResizeIsOneErrorAndTheTrueSizeIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inner, running, cfg := &fakePool{size: 4, fixed: true}, new(gauge.Gauge), exactly(4)
		_, err := wrap.NewPool(inner.hooks(), exactly(32))
		require.ErrorIs(t, err, wrap.ErrNotResized)

		var limits []int
		cfg.OnDecision = func(d controller.Decision) { limits = append(limits, d.State.Limit) }
		p := inner.wrap(t, cfg)
		require.ErrorIs(t, p.SetBounds(0, 32), wrap.ErrNotResized)
		assert.Equal(t, 4, p.Stats().Max, "a change that fails is not made")
		submit(t, p, running, 40)
		assert.Equal(t, 4, p.Stats().Limit)
		require.NoError(t, p.Close(t.Context()))

		assert.Equal(t, []int{4, 40}, []int{running.Peak(), running.Total()})
		require.NotEmpty(t, limits)
		assert.Subset(t, []int{4}, limits)
	})
}

func TestObservedPoolKeepsItsSizeAndItsRefusals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inner, running := &fakePool{size: 5}, new(gauge.Gauge)
		p := inner.wrap(t, observing(2))
		submit(t, p, running, 5)
		require.ErrorIs(t, p.Submit(t.Context(), func() {}), errFull)
		pass(tick)
		assert.Equal(t, []int{5, 5}, []int{inner.Size(), p.Stats().Busy})

		require.NoError(t, p.SetObserveOnly(false))
		assert.Equal(t, 2, inner.Size())
		require.NoError(t, p.SetObserveOnly(true))
		assert.Equal(t, 5, inner.Size())
	})
}

func TestTasksThatSubmitMoreFinishAtAnyMax(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, running := new(fakePool{size: 1}).wrap(t, exactly(1), wrap.WithQueueSize(0)), new(gauge.Gauge)
		var branch func(depth int)
		branch = func(depth int) {
			running.Work(time.Millisecond)
			for range min(depth, 1) * 10 {
				assert.NoError(t, p.Submit(t.Context(), func() { branch(depth - 1) }))
			}
		}
		require.NoError(t, p.Submit(t.Context(), func() { branch(3) }))
		pass(2 * time.Second)
		assert.Equal(t, []int{1111, 1}, []int{running.Total(), running.Peak()})
	})
}

func TestAPanicInDoOrInAHookIsLoggedAndWorkGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		hooks, cfg := new(fakePool{size: 1}).hooks(), exactly(1)
		hooks.Workers, cfg.Logger = func() int { panic("hook") }, slog.New(slog.NewTextHandler(&log, nil))
		p, err := wrap.NewPool(hooks, cfg)
		require.NoError(t, err)
		pass(tick)
		var panicked *wrap.PanicError
		require.ErrorAs(t, p.Do(t.Context(), func(context.Context) error { panic("task") }), &panicked)
		require.NoError(t, p.Close(t.Context()))
		assert.Regexp(t, "(?s)panic=hook.*panic=task", log.String())
	})
}
