//nolint:thelper // the functions passed to inBubble are subtests
package pool_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/internal/gauge"
	"github.com/tidepool/tidepool/pool"
)

// A broker holds jobs that are the times at which they were pushed.
type broker struct {
	jobs      chan time.Time
	roundTrip time.Duration
	fetches   atomic.Int64
	popped    atomic.Int64
}

func newBroker(jobs int) *broker {
	b := &broker{jobs: make(chan time.Time, 10_000)}
	b.push(jobs)
	return b
}

func (b *broker) push(n int) {
	for range n {
		b.jobs <- time.Now()
	}
}

func (b *broker) fetch(ctx context.Context) (job time.Time, ok bool, err error) {
	b.fetches.Add(1)
	time.Sleep(b.roundTrip)
	select {
	case job, ok = <-b.jobs:
		b.popped.Add(1)
	case <-time.After(time.Second):
	case <-ctx.Done():
	}
	return job, ok, ctx.Err()
}

func (b *broker) blind() pool.Broker[time.Time] { return pool.Broker[time.Time]{Fetch: b.fetch} }

func (b *broker) full() pool.Broker[time.Time] {
	return pool.Broker[time.Time]{
		Fetch:    b.fetch,
		Backlog:  func(context.Context) (int, error) { return len(b.jobs), nil },
		Enqueued: func(job time.Time) time.Time { return job },
	}
}

// consume runs jobs of the given length until stop is called or the test ends.
func consume(t *testing.T, p *pool.Pool, b pool.Broker[time.Time], length time.Duration) (running *gauge.Gauge, stop func() error) {
	running = new(gauge.Gauge)
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() {
		result <- pool.Consume(ctx, p, b, func(ctx context.Context, _ time.Time) error {
			running.Work(length)
			assert.NoError(t, ctx.Err())
			return nil
		})
	}()
	stop = sync.OnceValue(func() error { cancel(); return <-result })
	t.Cleanup(func() { _ = stop() })
	synctest.Wait()
	return running, stop
}

func after(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestAConsumerFetchesOnlyWhatCanStart(t *testing.T) {
	inBubble(t, "as the bounds change, and none while paused", func(t *testing.T) {
		p, b := newPool(t, upTo(50)), newBroker(2300)
		running, _ := consume(t, p, b.full(), time.Second)
		expect := func(want int) {
			after(1500 * time.Millisecond)
			assert.Equal(t, []int{want, want, running.Total()}, []int{running.Now(), p.Stats().Busy, int(b.popped.Load())})
		}
		expect(50)
		require.NoError(t, p.SetBounds(0, 5))
		expect(5)
		require.NoError(t, p.Pause())
		expect(0)
		require.NoError(t, p.Resume())
		expect(5)
	})
	inBubble(t, "and none before a worker is ready", func(t *testing.T) {
		p, b := newResourcePool(t, upTo(8), new(gauge.Gauge), time.Second), newBroker(100)
		running, _ := consume(t, p.Pool, b.full(), time.Minute)
		after(900 * time.Millisecond)
		assert.Zero(t, b.fetches.Load())
		after(200 * time.Millisecond)
		assert.Equal(t, []int{8, 8}, []int{running.Now(), int(b.popped.Load())})
	})
	inBubble(t, "and lets submitted tasks go first", func(t *testing.T) {
		p := newPool(t, upTo(2))
		consume(t, p, newBroker(100).full(), time.Second)
		require.NoError(t, p.Do(within(t, 1100*time.Millisecond), succeed))
	})
	inBubble(t, "and takes turns with another", func(t *testing.T) {
		p := newPool(t, upTo(1))
		first, _ := consume(t, p, newBroker(100).full(), time.Second)
		second, _ := consume(t, p, newBroker(100).full(), time.Second)
		after(20 * time.Second)
		assert.InDelta(t, first.Total(), second.Total(), 3)
	})
}

func TestConsumersOfEmptyQueues(t *testing.T) {
	for most, share := range map[int]float64{1: 0.35, 4: 0.7, 10: 0.8} {
		inBubble(t, fmt.Sprintf("starve neither one that has jobs nor themselves, at Max %d", most), func(t *testing.T) {
			p, rare := newPool(t, upTo(most)), newBroker(0)
			for range most - 1 {
				consume(t, p, newBroker(0).blind(), 0)
			}
			few, _ := consume(t, p, rare.blind(), 0)
			many, _ := consume(t, p, newBroker(5000).blind(), 100*time.Millisecond)
			time.AfterFunc(10*time.Second, func() { rare.push(1) })
			after(40 * time.Second)
			assert.Greater(t, float64(many.Total()), share*float64(400*most))
			assert.Equal(t, 1, few.Total())
		})
	}
	inBubble(t, "leave a slot for submitted tasks", func(t *testing.T) {
		p := newPool(t, upTo(4))
		for range 4 {
			consume(t, p, newBroker(0).blind(), 0)
		}
		after(5500 * time.Millisecond)
		require.NoError(t, p.Do(within(t, time.Millisecond), succeed))
	})
}

func TestAJobWhoseWorkerDiedDuringTheFetchIsReturned(t *testing.T) {
	for name, stopAfter := range map[string]time.Duration{"when the consumer stops": 2 * time.Second, "after a while": time.Minute} {
		inBubble(t, name, func(t *testing.T) {
			var down atomic.Bool
			p, _ := opening(t, upTo(1), func(context.Context, int64) error { return nil },
				pool.WithHealthCheck(time.Hour, func(context.Context, int64) error { return map[bool]error{true: io.EOF}[down.Load()] }))
			b, began := newBroker(2), time.Now()
			view, returnedAfter := b.full(), time.Duration(0)
			view.Return = func(ctx context.Context, _ time.Time) error {
				returnedAfter = time.Since(began)
				b.push(1)
				return ctx.Err()
			}
			time.AfterFunc(500*time.Millisecond, func() { down.Store(true); b.push(1) })
			running, stop := consume(t, p.Pool, view, 0)
			after(stopAfter)
			require.ErrorIs(t, stop(), context.Canceled)
			assert.Equal(t, []int{2, 1}, []int{running.Total(), len(b.jobs)})
			assert.Equal(t, min(stopAfter, 5500*time.Millisecond), returnedAfter)
		})
	}
}

func TestAConsumerSeesTheBacklogAndTheTrueWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBroker(2300)
		time.Sleep(time.Minute) // before there was a pool
		p := newPool(t, upTo(50))
		consume(t, p, b.full(), time.Second)
		after(5500 * time.Millisecond)
		s := p.Stats()
		assert.Equal(t, []int{2000, 300, 300}, []int{s.Queued, int(s.Submitted), int(s.Late)})
		assert.Greater(t, s.Wanted, 200)
		assert.Equal(t, 65*time.Second, s.MeanWait)
	})
}

func TestAConsumerWantsTheWorkersThatTheArrivingJobsNeed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, b := newPool(t, upTo(10)), newBroker(0)
		consume(t, p, b.full(), time.Second)
		for range 30 * 40 {
			b.push(1)
			time.Sleep(time.Second / 40)
		}
		assert.InDelta(t, 40, p.Stats().Wanted, 4)
	})
}

func TestAConsumerWithNoCountOfItsBacklog(t *testing.T) {
	inBubble(t, "keeps up with plain workers when fetches are slow", func(t *testing.T) {
		p, b := newPool(t, upTo(100)), newBroker(5000)
		b.roundTrip = 20 * time.Millisecond
		running, _ := consume(t, p, b.blind(), 20*time.Millisecond)
		after(time.Second)
		assert.Zero(t, p.Stats().Queued, "a guess is not shown")
		after(1200 * time.Millisecond) // 100 workers that each fetch for themselves take 2 s
		assert.Equal(t, 5000, running.Total())
	})
	inBubble(t, "holds few workers once jobs come singly", func(t *testing.T) {
		p, b := newPool(t, upTo(100)), newBroker(1000)
		consume(t, p, b.blind(), 100*time.Millisecond)
		for range 600 {
			b.push(1)
			time.Sleep(50 * time.Millisecond)
		}
		assert.LessOrEqual(t, p.Stats().Workers, 6)
	})
}

func TestAConsumerTriesALowerLimitOnAContendedDownstream(t *testing.T) {
	for name, view := range map[string]func(*broker) pool.Broker[time.Time]{"counted": (*broker).full, "not counted": (*broker).blind} {
		inBubble(t, "with a backlog that is "+name, func(t *testing.T) {
			ctx, tried := context.WithCancel(within(t, 10*time.Minute))
			defer tried()
			p, b := newPool(t, pool.Config{Max: 64, OnDecision: func(d pool.Decision) {
				if d.Ceiling < 64 {
					tried()
				}
			}}), newBroker(10_000)
			b.roundTrip = 10 * time.Millisecond
			var inside, started atomic.Int64
			err := pool.Consume(ctx, p, view(b), func(context.Context, time.Time) error {
				n, tenths := inside.Add(1), 5+started.Add(1)*7%11
				defer inside.Add(-1)
				time.Sleep(time.Duration((100+n*n)*tenths) * 50 * time.Microsecond) // most gets done at 10
				b.push(1)
				return nil
			})
			require.ErrorIs(t, err, context.Canceled)
		})
	}
}

func TestAConsumerStops(t *testing.T) {
	inBubble(t, "when its context ends, after the jobs that it has", func(t *testing.T) {
		p, b := newPool(t, upTo(4)), newBroker(100)
		running, stop := consume(t, p, b.full(), time.Second)
		require.ErrorIs(t, stop(), context.Canceled)
		s := p.Stats()
		assert.Equal(t, []int{0, 4, 4, 0}, []int{running.Now(), int(b.popped.Load()), int(s.Completed), s.Queued})
	})
	inBubble(t, "when the pool closes, and runs a job that was on its way", func(t *testing.T) {
		p := newResourcePool(t, upTo(1), new(gauge.Gauge), 0, pool.WithHealthCheck(0, isAlive))
		lastMoment := pool.Broker[int]{Fetch: func(ctx context.Context) (int, bool, error) { <-ctx.Done(); return 7, true, nil }}
		time.AfterFunc(time.Second, func() { assert.NoError(t, p.Close(context.Background())) })
		ran := 0
		require.ErrorIs(t, pool.Consume(t.Context(), p.Pool, lastMoment, func(_ context.Context, job int) error { ran += job; return nil }), pool.ErrClosed)
		assert.Equal(t, 7, ran)
	})
}

func TestAConsumerOutlives(t *testing.T) {
	for name, c := range map[string]struct {
		fail        func() error
		mostFetches int64
	}{
		"a broker that is down":      {func() error { return io.EOF }, 50},
		"a fetch that panics":        {func() error { panic("boom") }, 50},
		"a fetch that calls Goexit":  {func() error { runtime.Goexit(); return nil }, 50},
		"a fetch that never blocked": {func() error { return nil }, 1010},
	} {
		inBubble(t, name, func(t *testing.T) {
			cfg, b, mended := upTo(4), newBroker(10), time.Now().Add(10*time.Second)
			cfg.Logger = slog.New(slog.DiscardHandler)
			var failed atomic.Int64
			running, _ := consume(t, newPool(t, cfg), pool.Broker[time.Time]{Fetch: func(ctx context.Context) (time.Time, bool, error) {
				if time.Now().Before(mended) {
					failed.Add(1)
					return time.Time{}, false, c.fail()
				}
				return b.fetch(ctx)
			}}, time.Millisecond)
			after(16 * time.Second)
			assert.Equal(t, 10, running.Total())
			assert.LessOrEqual(t, failed.Load(), c.mostFetches)
		})
	}
	inBubble(t, "a fetch that hangs", func(t *testing.T) {
		cfg, b := upTo(4), newBroker(0)
		cfg.Logger = slog.New(slog.DiscardHandler)
		var hung atomic.Bool
		running, _ := consume(t, newPool(t, cfg), pool.Broker[time.Time]{Fetch: func(ctx context.Context) (time.Time, bool, error) {
			if !hung.Swap(true) {
				<-ctx.Done()
			}
			return b.fetch(ctx)
		}}, 0)
		after(10 * time.Second)
		b.push(3)
		after(time.Second)
		assert.Equal(t, 3, running.Total())
	})
	inBubble(t, "a resource that dies while its worker waits for a job", func(t *testing.T) {
		p, _ := withDeadIdle(t, 1, pool.WithHealthCheck(time.Hour, isAlive))
		b, handled := newBroker(0), 0
		time.AfterFunc(500*time.Millisecond, func() { b.push(3) })
		_ = pool.Consume(within(t, 5*time.Second), p.Pool, b.full(), func(ctx context.Context, _ time.Time) error {
			if isAlive(ctx, p.Resource(ctx)) == nil {
				handled++
			}
			return nil
		})
		assert.Equal(t, 3, handled)
	})
}
