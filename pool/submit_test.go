//nolint:thelper // the functions passed to inBubble are subtests
package pool_test

import (
	"context"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/estimator"
	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/pool"
)

func TestNewNamesWhatIsWrong(t *testing.T) {
	for want, opts := range map[string][]pool.Option{
		"WithQueueSize is -1": {pool.WithQueueSize(-1)},
		"WithFullPolicy is 9": {pool.WithFullPolicy(9)},
		"RunInCaller would":   {nil, pool.WithPinnedThreads(), pool.WithFullPolicy(pool.RunInCaller)},
	} {
		_, err := pool.New(upTo(1), opts...)
		require.ErrorIs(t, err, controller.ErrInvalidConfig)
		require.ErrorContains(t, err, want)
	}
	_, err := pool.New(controller.Config{})
	require.ErrorContains(t, err, "Max is 0")
}

func TestSubmit(t *testing.T) {
	inBubble(t, "refuses a nil task", func(t *testing.T) {
		p := newPool(t, upTo(1))
		_, futureErr := pool.Go[int](t.Context(), p, nil).Wait()
		for _, err := range []error{p.Submit(t.Context(), nil), p.TrySubmit(nil), p.Do(t.Context(), nil), futureErr} {
			require.ErrorContains(t, err, "task is nil")
		}
	})
	inBubble(t, "refuses a context that has ended, and takes none for Background", func(t *testing.T) {
		p := newPool(t, upTo(1))
		var ran atomic.Int64
		require.ErrorIs(t, p.Submit(within(t, 0), counter(&ran)), context.DeadlineExceeded)
		var none context.Context
		require.NoError(t, p.Submit(none, counter(&ran)))
		synctest.Wait()
		assert.EqualValues(t, 1, ran.Load())
	})
	inBubble(t, "runs an accepted task after its context has ended", func(t *testing.T) {
		p := newPool(t, upTo(1))
		release := hold(t, p, 1)
		var ran atomic.Int64
		require.NoError(t, p.Submit(within(t, time.Second), counter(&ran)))
		time.Sleep(time.Minute)
		release()
		synctest.Wait()
		assert.EqualValues(t, 1, ran.Load())
	})
	inBubble(t, "works from within a task", func(t *testing.T) {
		p := newPool(t, upTo(1))
		var ran atomic.Int64
		var branch func(depth int)
		branch = func(depth int) {
			ran.Add(1)
			for range min(2, depth) {
				assert.NoError(t, p.Submit(t.Context(), func() { branch(depth - 1) }))
			}
		}
		branch(6)
		synctest.Wait()
		assert.EqualValues(t, 1+2+4+8+16+32+32, ran.Load())
	})
}

func TestTasksStartInTheOrderTheyWereAccepted(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		size := rapid.IntRange(0, 9).Draw(rt, "queue size")
		asJob := rapid.SliceOfN(rapid.Bool(), 1, 40).Draw(rt, "as job")
		synctest.Test(t, func(t *testing.T) {
			p := newPool(t, upTo(1), pool.WithQueueSize(size))
			var got, want []int
			for i, job := range asJob {
				want = append(want, i)
				task := func() { got = append(got, i); time.Sleep(time.Millisecond) }
				if job {
					p.Group(t.Context()).Go(func(context.Context) error { task(); return nil })
				} else {
					require.NoError(t, p.Submit(t.Context(), task))
				}
			}
			require.NoError(t, p.Close(t.Context()))
			assert.Equal(t, want, got)
		})
	})
}

func TestAFullQueue(t *testing.T) {
	inBubble(t, "holds exactly its size, besides the tasks that can run", func(t *testing.T) {
		for _, size := range []int{0, 1, 3, 8, core.DefaultQueueSize, 1500} {
			p := newPool(t, upTo(4), pool.WithQueueSize(size), pool.WithFullPolicy(pool.Reject))
			hold(t, p, 4+size)
			require.ErrorIs(t, p.Submit(t.Context(), nothing), pool.ErrQueueFull)
			require.ErrorIs(t, p.Do(t.Context(), succeed), pool.ErrQueueFull)
			s := p.Stats()
			assert.Equal(t, []int{4, size, 2}, []int{s.Busy, s.Queued, int(s.Rejected)})
		}
	})
	inBubble(t, "has room up to Max under a tentative limit", func(t *testing.T) {
		p := newPool(t, pool.Config{Max: 4, ObserveOnly: true}, pool.WithQueueSize(0), pool.WithFullPolicy(pool.Reject))
		require.NoError(t, pool.Target(p).Resize(controller.Size{Max: 4, Limit: 1, Tentative: true}))
		hold(t, p, 4)
		require.ErrorIs(t, p.TrySubmit(nothing), pool.ErrQueueFull)
		assert.Equal(t, 1, p.Stats().Busy)
	})
	inBubble(t, "never happens if the queue is unbounded", func(t *testing.T) {
		p := newPool(t, upTo(4), pool.WithUnboundedQueue(), pool.WithFullPolicy(pool.Reject))
		hold(t, p, 5000)
		assert.Equal(t, 4, p.Stats().Busy)
	})
	inBubble(t, "blocks a submitter until the moment there is room", func(t *testing.T) {
		p := newPool(t, upTo(1), pool.WithQueueSize(2))
		began := time.Now()
		for range 5 {
			require.NoError(t, p.Submit(t.Context(), func() { time.Sleep(7 * time.Millisecond) }))
		}
		assert.Equal(t, 14*time.Millisecond, time.Since(began))
		require.ErrorIs(t, p.TrySubmit(nothing), pool.ErrQueueFull)
	})
	inBubble(t, "lets blocked submitters go when their context ends", func(t *testing.T) {
		p := newPool(t, controller.Config{Max: 1}, pool.WithQueueSize(0))
		hold(t, p, 1)
		ctx, cancel := context.WithCancel(t.Context())
		errs := make(chan error, 5)
		for range 5 {
			go func() { errs <- p.Submit(ctx, func() { t.Error("a refused task ran") }) }()
		}
		assert.Equal(t, 5, settled(p).Queued)
		cancel()
		assert.Zero(t, settled(p).Queued)
		require.Len(t, errs, 5)
		for range 5 {
			require.ErrorIs(t, <-errs, context.Canceled)
		}
	})
	inBubble(t, "runs the task in its caller on request", func(t *testing.T) {
		p := newPool(t, upTo(1), pool.WithQueueSize(0), pool.WithFullPolicy(pool.RunInCaller))
		hold(t, p, 1)
		ran := false
		require.NoError(t, p.Submit(t.Context(), func() { ran = true }))
		assert.True(t, ran)
		require.ErrorIs(t, p.Do(t.Context(), func(context.Context) error { return assert.AnError }), assert.AnError)
		s := p.Stats()
		assert.Equal(t, []uint64{3, 2, 1}, []uint64{s.Submitted, s.Completed, s.Failed})
	})
	inBubble(t, "keeps memory flat under lasting overload, and reports it", func(t *testing.T) {
		p := newPool(t, controller.Config{Max: 10})
		for range 10 * 60 * 10 { // ten minutes of 1,000 a second, to a capacity of 100
			for range 100 {
				_ = p.TrySubmit(func() { time.Sleep(100 * time.Millisecond) })
			}
			time.Sleep(100 * time.Millisecond)
			require.LessOrEqual(t, p.Stats().Queued, core.DefaultQueueSize+10)
		}
		s := p.Stats()
		assert.InEpsilon(t, 0.9, float64(s.Rejected)/float64(s.Submitted), 0.05)
		assert.Equal(t, estimator.Max, s.Reason.Constraint)
		assert.Greater(t, s.Wanted, 10)
	})
}

func TestSubmitDoesNotAllocate(t *testing.T) {
	for _, size := range []int{0, 100, core.DefaultQueueSize} {
		p := newPool(t, controller.Config{Min: 4, Max: 4}, pool.WithQueueSize(size))
		ctx := t.Context()
		assert.Zero(t, testing.AllocsPerRun(5000, func() { _ = p.Submit(ctx, nothing) }), "queue size %d", size)
	}
}

func TestAHugeMaxCostsNothing(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	p := newPool(t, upTo(1<<30), pool.WithQueueSize(1<<30))
	require.NoError(t, p.Do(t.Context(), succeed))
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20))
}
