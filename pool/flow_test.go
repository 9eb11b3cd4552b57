//nolint:thelper // the functions passed to inBubble are subtests
package pool_test

import (
	"context"
	"io"
	"math"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/pool"
)

// count emits 0 to n-1, one every gap, and keeps the number taken from it in emitted.
func count(n int, gap time.Duration, emitted *atomic.Int64) pool.Flow[int] {
	return pool.Source(func(_ context.Context, emit func(int) error) error {
		for i := 0; i < n && emit(i) == nil; i++ {
			emitted.Add(1)
			time.Sleep(gap)
		}
		return nil
	})
}

func endless() pool.Flow[int] { return count(math.MaxInt, 0, new(atomic.Int64)) }

// taking passes each value on after the time that d gives for it.
func taking(d func(int) time.Duration) func(context.Context, int) (int, error) {
	return func(ctx context.Context, n int) (int, error) { return n, sleep(ctx, d(n)) }
}

func always(d time.Duration) func(int) time.Duration { return func(int) time.Duration { return d } }

func discard(int) error { return nil }

func TestAFlow(t *testing.T) {
	inBubble(t, "takes values from several goroutines", func(t *testing.T) {
		source := pool.Source(func(_ context.Context, emit func(int) error) error {
			var emitters sync.WaitGroup
			for n := range 100 {
				emitters.Go(func() { assert.NoError(t, emit(n)) })
			}
			emitters.Wait()
			return nil
		})
		for _, flow := range []pool.Flow[int]{source, pool.Stage(source, newPool(t, upTo(2), pool.WithQueueSize(1)), taking(always(time.Second)))} {
			sum := 0
			require.NoError(t, flow.Each(t.Context(), func(n int) error { sum += n; return nil }))
			assert.Equal(t, 4950, sum)
		}
	})
	inBubble(t, "passes every value through every stage, in order", func(t *testing.T) {
		uneven := taking(func(n int) time.Duration { return time.Duration(n%7) * time.Millisecond })
		refusing := newPool(t, upTo(8), pool.WithQueueSize(0), pool.WithFullPolicy(pool.Reject))
		numbers := pool.Stage(count(300, 0, new(atomic.Int64)), refusing, uneven)
		texts := pool.Stage(numbers, newPool(t, upTo(2)), func(_ context.Context, n int) (string, error) { return strconv.Itoa(n), nil })
		seen := 0
		require.NoError(t, texts.Each(t.Context(), func(text string) error {
			assert.Equal(t, strconv.Itoa(seen), text)
			seen++
			return nil
		}))
		assert.Equal(t, 300, seen)
	})
	inBubble(t, "holds its source back, without keeping workers busy", func(t *testing.T) {
		var emitted atomic.Int64
		fast, slow := newPool(t, upTo(4), pool.WithQueueSize(6)), newPool(t, upTo(2), pool.WithQueueSize(3))
		flow := pool.Stage(pool.Stage(count(1000, 0, &emitted), fast, taking(always(0))), slow, taking(always(time.Hour)))
		go func() {
			time.Sleep(time.Second)
			assert.LessOrEqual(t, emitted.Load(), int64(4+6+2+3))
			assert.Equal(t, []int{0, 2}, []int{fast.Stats().Busy, slow.Stats().Busy})
		}()
		require.ErrorIs(t, flow.Each(within(t, time.Minute), discard), context.DeadlineExceeded)
	})
	inBubble(t, "holds few values while the pool or the consumer is the slow part", func(t *testing.T) {
		for _, consuming := range []time.Duration{0, time.Second} {
			var emitted atomic.Int64
			p, work := newPool(t, upTo(4)), taking(always(10*time.Millisecond))
			require.NoError(t, pool.Stage(pool.Stage(pool.Stage(pool.Stage(count(500, 0, &emitted), p, work), p, work), p, work), p, work).Each(t.Context(), func(n int) error {
				time.Sleep(consuming)
				require.Less(t, int(emitted.Load())-n, 200)
				return nil
			}))
		}
	})
	inBubble(t, "keeps its workers busy behind slow values", func(t *testing.T) {
		began, work := time.Now(), taking(func(n int) time.Duration { return time.Duration(1+100*(n%100/99)) * time.Millisecond })
		require.NoError(t, pool.Stage(count(10_000, 0, new(atomic.Int64)), newPool(t, upTo(8)), work).Each(t.Context(), discard))
		assert.Less(t, time.Since(began), 20*time.Second/8*11/10)
	})
	inBubble(t, "gets its share of a pool whose queue others fill", func(t *testing.T) {
		p, began := newPool(t, upTo(8)), time.Now()
		others := p.Group(within(t, 20*time.Second))
		go func() {
			for range 20_000 {
				others.Go(func(ctx context.Context) error { return sleep(ctx, 10*time.Millisecond) })
			}
		}()
		require.NoError(t, pool.Stage(count(4000, 0, new(atomic.Int64)), p, taking(always(10*time.Millisecond))).Each(t.Context(), discard))
		assert.Less(t, time.Since(began), 15*time.Second) // alone it takes 5
		time.Sleep(20 * time.Second)
	})
	inBubble(t, "stops at a stage's error, without waiting for its turn", func(t *testing.T) {
		p, began := newPool(t, upTo(8)), time.Now()
		err := pool.Stage(endless(), p, func(ctx context.Context, n int) (int, error) {
			if n == 5 {
				return 0, io.EOF
			}
			<-ctx.Done()
			time.Sleep(time.Second)
			return n, nil
		}).Each(t.Context(), discard)
		require.Equal(t, io.EOF, err)
		assert.Equal(t, time.Second, time.Since(began))
		assert.Zero(t, p.Stats().Busy)
	})
	inBubble(t, "stops at an error of the source's or the consumer's", func(t *testing.T) {
		p, pass := newPool(t, upTo(8), pool.WithQueueSize(8)), taking(always(time.Second))
		failing := pool.Source(func(context.Context, func(int) error) error { return io.EOF })
		require.Equal(t, io.EOF, pool.Stage(failing, p, pass).Each(t.Context(), discard))
		require.Equal(t, io.EOF, pool.Stage(endless(), p, pass).Each(t.Context(), func(int) error { return io.EOF }))
	})
	inBubble(t, "leaves nothing running if the consumer panics", func(t *testing.T) {
		flow := pool.Stage(endless(), newPool(t, upTo(8)), taking(always(time.Second)))
		assert.Panics(t, func() { _ = flow.Each(t.Context(), func(int) error { panic("boom") }) })
	})
	inBubble(t, "refuses a value that comes after its source has returned", func(t *testing.T) {
		source := pool.Source(func(_ context.Context, emit func(int) error) error {
			time.AfterFunc(time.Second, func() { assert.ErrorContains(t, emit(2), "after it had returned") })
			return emit(1)
		})
		sum := 0
		require.NoError(t, pool.Stage(source, newPool(t, upTo(2)), taking(always(time.Minute))).Each(t.Context(), func(n int) error { sum += n; return nil }))
		assert.Equal(t, 1, sum)
	})
	inBubble(t, "with a missing part says so", func(t *testing.T) {
		require.ErrorContains(t, pool.Stage(endless(), nil, taking(always(0))).Each(t.Context(), discard), "nil source, pool or function")
	})
}

func TestWorkersFollowTheSlowStage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const half = 3000 // a minute of values
		slowIn := func(part int) func(context.Context, int) (int, error) {
			return taking(func(n int) time.Duration {
				if n/half == part {
					return 400 * time.Millisecond
				}
				return 10 * time.Millisecond
			})
		}
		first, second := newPool(t, upTo(100)), newPool(t, upTo(100))
		flow := pool.Stage(pool.Stage(count(2*half, 20*time.Millisecond, new(atomic.Int64)), first, slowIn(0)), second, slowIn(1))
		require.NoError(t, flow.Each(t.Context(), func(n int) error {
			switch a, b := first.Stats().Workers, second.Stats().Workers; n {
			case half - 100:
				assert.Greater(t, a, 2*b)
			case 2*half - 100:
				assert.Greater(t, b, 2*a)
			}
			return nil
		}))
	})
}
