//nolint:thelper // the functions passed to inBubble are subtests
package pool_test

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/row"
	"github.com/tidepool/tidepool/pool"
	"github.com/tidepool/tidepool/record"
)

func TestATaskWhoseContextEnds(t *testing.T) {
	inBubble(t, "while it is queued does not run, and gives up its place at once", func(t *testing.T) {
		p := newPool(t, upTo(1), pool.WithQueueSize(6))
		release := hold(t, p, 1)
		short, long := within(t, time.Second), within(t, time.Hour)
		var futures []*pool.Future[int]
		for i, ctx := range []context.Context{short, short, long, short, context.Background(), long} {
			futures = append(futures, pool.Go(ctx, p, func(context.Context) (int, error) { return i + 1, nil }))
		}
		time.Sleep(time.Second)
		assert.Equal(t, 3, settled(p).Queued)
		for _, i := range []int{0, 1, 3} {
			<-futures[i].Done()
		}
		require.NoError(t, p.TrySubmit(nothing))

		release()
		var values []int
		for _, f := range futures {
			value, err := f.Wait()
			if values = append(values, value); value == 0 {
				require.ErrorIs(t, err, context.DeadlineExceeded)
			}
		}
		assert.Equal(t, []int{0, 0, 3, 0, 5, 6}, values)
	})
	inBubble(t, "while it runs is waited for", func(t *testing.T) {
		err := newPool(t, upTo(1)).Do(within(t, time.Second), func(ctx context.Context) error {
			<-ctx.Done()
			time.Sleep(time.Second)
			return io.EOF
		})
		require.ErrorIs(t, err, io.EOF)
	})
}

func TestAGroup(t *testing.T) {
	inBubble(t, "waits for its own tasks only", func(t *testing.T) {
		p := newPool(t, upTo(4))
		hold(t, p, 1)
		var ran atomic.Int64
		g := p.Group(t.Context())
		for range 2000 {
			g.Go(func(context.Context) error { ran.Add(1); return nil })
		}
		require.NoError(t, g.Wait())
		assert.EqualValues(t, 2000, ran.Load())
	})
	inBubble(t, "cancels its running tasks at the first error, and starts no more", func(t *testing.T) {
		g := newPool(t, upTo(2), pool.WithQueueSize(4)).Group(t.Context())
		var cause error
		g.Go(func(ctx context.Context) error { <-ctx.Done(); cause = context.Cause(ctx); return ctx.Err() })
		g.Go(func(context.Context) error { time.Sleep(time.Second); return io.EOF })
		for range 10 {
			g.Go(func(context.Context) error { t.Error("ran after the failure"); return nil })
		}
		require.Equal(t, io.EOF, g.Wait())
		assert.Equal(t, io.EOF, cause)
	})
	inBubble(t, "leaves the queue as soon as it is cancelled, and the others keep their order", func(t *testing.T) {
		p := newPool(t, upTo(1))
		release := hold(t, p, 1)
		ctx, cancel := context.WithCancel(t.Context())
		cancelled, other := p.Group(ctx), p.Group(t.Context())
		var order []int
		for i := range 300 {
			cancelled.Go(func(context.Context) error { t.Error("ran after it was cancelled"); return nil })
			other.Go(func(context.Context) error { order = append(order, 2*i); return nil })
			require.NoError(t, p.Submit(t.Context(), func() { order = append(order, 2*i+1) }))
		}
		cancel()
		s := settled(p)
		assert.Equal(t, []int{600, 300, 901}, []int{s.Queued, int(s.Rejected), int(s.Submitted)})
		require.ErrorIs(t, cancelled.Wait(), context.Canceled)
		release()
		require.NoError(t, other.Wait())
		synctest.Wait()
		assert.Len(t, order, 600)
		assert.IsIncreasing(t, order)
	})
	inBubble(t, "is not failed by a full queue in TryGo", func(t *testing.T) {
		g := newPool(t, upTo(1), pool.WithQueueSize(1)).Group(t.Context())
		var accepted []bool
		for range 3 {
			accepted = append(accepted, g.TryGo(func(ctx context.Context) error { return sleep(ctx, time.Second) }))
		}
		assert.Equal(t, []bool{true, true, false}, accepted)
		require.NoError(t, g.Wait())
	})
	inBubble(t, "fails if a task is refused", func(t *testing.T) {
		p := newPool(t, upTo(1))
		require.NoError(t, p.Close(t.Context()))
		g := p.Group(t.Context())
		g.Go(succeed)
		require.ErrorIs(t, g.Wait(), pool.ErrClosed)
	})
}

func TestAWaitForAFutureEndsWithItsContextAndTheTaskGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, upTo(1))
		seven := func(ctx context.Context) (int, error) { return 7, sleep(ctx, time.Minute) }
		running, queued := pool.Go(t.Context(), p, seven), pool.Go(t.Context(), p, seven)
		for _, f := range []*pool.Future[int]{queued, running} {
			_, err := f.WaitContext(within(t, time.Second))
			require.ErrorIs(t, err, context.DeadlineExceeded)
		}
		value, err := queued.Wait()
		require.NoError(t, err)
		assert.Equal(t, 7, value)
	})
}

func TestATaskThatCannotFinishInTimeGivesItsTurnToOneThatCan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, upTo(1))
		work := func(ctx context.Context) error { return sleep(ctx, time.Second) }
		for range 30 {
			require.NoError(t, p.Do(t.Context(), work))
		}
		returnsAfter := func(ctx context.Context) (int, error) { return 0, work(ctx) }
		p.Group(t.Context()).Go(work)
		began := time.Now()
		late, next := pool.Go(within(t, 1500*time.Millisecond), p, returnsAfter), pool.Go(within(t, 3*time.Second), p, returnsAfter)
		_, err := late.Wait()
		require.ErrorIs(t, err, pool.ErrQueueFull)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, time.Second, time.Since(began))
		_, err = next.Wait()
		require.NoError(t, err)
	})
}

func TestAGroupWithOneDeadlineRunsQuickTasksAfterSlowOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newPool(t, upTo(8)).Group(within(t, 3*time.Second))
		for _, length := range slices.Concat(slices.Repeat([]time.Duration{350 * time.Millisecond}, 64), slices.Repeat([]time.Duration{time.Millisecond}, 64)) {
			g.Go(func(ctx context.Context) error { return sleep(ctx, length) })
		}
		require.NoError(t, g.Wait())
	})
}

func explode() { panic(io.EOF) }

func TestAPanic(t *testing.T) {
	inBubble(t, "is logged with its stack", func(t *testing.T) {
		var log bytes.Buffer
		p := newPool(t, controller.Config{Max: 1, Name: "mail", Logger: slog.New(slog.NewTextHandler(&log, nil))})
		require.NoError(t, p.Submit(t.Context(), explode))
		require.NoError(t, p.Do(t.Context(), succeed))
		assert.Regexp(t, `ERROR.*pool=mail panic=EOF.*pool_test\.explode`, log.String())
	})
	inBubble(t, "goes to the caller, and to the handler in case nobody waits", func(t *testing.T) {
		var handled *pool.PanicError
		p := newPool(t, upTo(1), pool.WithPanicHandler(func(e *pool.PanicError) { handled = e }))
		err := p.Do(t.Context(), func(context.Context) error { explode(); return nil })
		assert.Same(t, handled, err)
		require.ErrorIs(t, err, io.EOF)
	})
	inBubble(t, "in a hook is handled too", func(t *testing.T) {
		handled := 0
		p := newPool(t, upTo(1), pool.WithBeforeTask(explode), pool.WithAfterTask(func(error) { explode() }),
			pool.WithPanicHandler(func(*pool.PanicError) { handled++ }))
		require.NoError(t, p.Do(t.Context(), succeed))
		assert.Equal(t, 2, handled)
	})
	inBubble(t, "in the panic handler is logged", func(t *testing.T) {
		var log bytes.Buffer
		cfg := controller.Config{Max: 1, Logger: slog.New(slog.NewTextHandler(&log, nil))}
		p := newPool(t, cfg, pool.WithPanicHandler(func(*pool.PanicError) { panic("again") }))
		require.NoError(t, p.Submit(t.Context(), explode))
		require.NoError(t, p.Do(t.Context(), succeed))
		assert.Contains(t, log.String(), "panic=again")
	})
	inBubble(t, "in a flow's source goes to the caller", func(t *testing.T) {
		source := pool.Source(func(context.Context, func(int) error) error { explode(); return nil })
		same := pool.Stage(source, newPool(t, upTo(1)), func(_ context.Context, n int) (int, error) { return n, nil })
		require.ErrorIs(t, same.Each(t.Context(), func(int) error { return nil }), io.EOF)
	})
}

func TestAHookThatDoesNotReturnCostsNoTask(t *testing.T) {
	for name, fail := range map[string]func(){"panic": explode, "Goexit": runtime.Goexit} {
		inBubble(t, name+" before", func(t *testing.T) {
			var ran atomic.Int64
			p := newPool(t, upTo(1), pool.WithBeforeTask(fail), quietPanics())
			require.NoError(t, p.Submit(t.Context(), counter(&ran)))
			require.NoError(t, p.Close(t.Context()))
			assert.EqualValues(t, 1, ran.Load())
		})
		inBubble(t, name+" after", func(t *testing.T) {
			var calls atomic.Int64
			p := newPool(t, upTo(1), pool.WithAfterTask(func(error) { calls.Add(1); fail() }), quietPanics())
			require.NoError(t, p.Submit(t.Context(), nothing))
			require.NoError(t, p.Close(t.Context()))
			assert.EqualValues(t, 1, calls.Load())
			assert.Zero(t, p.Stats().Failed)
		})
	}
}

func TestStatsAddUpWhileTasksRunInTheirCallers(t *testing.T) {
	p := newPool(t, upTo(1), pool.WithQueueSize(0), pool.WithFullPolicy(pool.RunInCaller))
	submitted := make(chan struct{})
	go func() {
		defer close(submitted)
		for range 50_000 {
			assert.NoError(t, p.Submit(t.Context(), nothing))
		}
	}()
	defer func() { <-submitted }()
	for s := p.Stats(); s.Submitted < 50_000; s = p.Stats() {
		require.LessOrEqual(t, s.Completed+uint64(s.Busy), s.Submitted)
	}
}

func TestGoexitCostsNoCapacity(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, upTo(3))
		for range 10 {
			require.NoError(t, p.Submit(t.Context(), runtime.Goexit))
		}
		require.ErrorIs(t, p.Do(t.Context(), func(context.Context) error { runtime.Goexit(); return nil }), pool.ErrGoexit)
		hold(t, p, 5)
		assert.Equal(t, 3, p.Stats().Busy)
	})
}

func TestHooksSurroundEachTask(t *testing.T) {
	var events []any
	p := newPool(t, upTo(1),
		pool.WithBeforeTask(func() { events = append(events, "before") }),
		pool.WithAfterTask(func(err error) { events = append(events, err) }))
	require.NoError(t, p.Submit(t.Context(), func() { events = append(events, "task") }))
	require.Error(t, p.Do(t.Context(), func(context.Context) error { return io.EOF }))
	assert.Equal(t, []any{"before", "task", nil, "before", io.EOF}, events)
}

func TestProfilesShowThePoolsName(t *testing.T) {
	var profile strings.Builder
	require.NoError(t, newPool(t, controller.Config{Max: 1, Name: "thumbnails"}).Do(t.Context(), func(context.Context) error {
		return pprof.Lookup("goroutine").WriteTo(&profile, 1)
	}))
	assert.Contains(t, profile.String(), `"pool":"thumbnails"`)
}

func TestOutcomesReachTheStatisticsAndTheRecorder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var trace strings.Builder
		recorder := record.New(&trace)
		p := newPool(t, upTo(2), pool.WithQueueSize(1), pool.WithRecorder(recorder))
		end := func(after time.Duration, err error) {
			pool.Go(t.Context(), p, func(context.Context) (int, error) { time.Sleep(after); return 0, err })
			synctest.Wait()
		}
		end(time.Second, io.EOF)
		end(3*time.Second, controller.ErrOverload)
		require.NoError(t, p.Submit(t.Context(), func() { time.Sleep(time.Second) }))
		require.ErrorIs(t, p.TrySubmit(nothing), pool.ErrQueueFull)
		require.NoError(t, p.Close(t.Context()))
		require.NoError(t, recorder.Close())

		s := p.Stats()
		assert.Equal(t, []uint64{3, 2, 1, 1}, []uint64{s.Completed, s.Failed, s.Overloaded, s.Rejected})
		assert.Equal(t, row.Header+
			"946684800,0,0,rejected,0\n"+
			"946684800,1,0,error,1\n"+
			"946684800,1,1,ok,2\n"+
			"946684800,3,0,overload,2\n", trace.String())
	})
}

func TestObservingReportsDecisionsAndAppliesNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var decisions atomic.Int64
		p := newPool(t, controller.Config{Max: 100, ObserveOnly: true, OnDecision: func(d controller.Decision) {
			if d.Observed {
				decisions.Add(1)
			}
		}})
		release := hold(t, p, 300)
		assert.Equal(t, 100, p.Stats().Busy)
		require.NoError(t, p.SetBounds(0, 200))
		assert.Equal(t, 200, settled(p).Busy)
		time.Sleep(time.Second)
		release()
		time.Sleep(time.Hour)
		s := p.Stats()
		assert.Equal(t, []int{200, 0}, []int{s.Workers, s.Suggested})
		assert.Positive(t, decisions.Load())

		require.NoError(t, p.SetObserveOnly(false))
		assert.Zero(t, p.Stats().Workers)
	})
}
