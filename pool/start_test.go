//nolint:thelper // the functions passed to inBubble are subtests
package pool_test

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"log/slog"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/pool"
)

func TestFailingStarts(t *testing.T) {
	for name, fail := range map[string]func() error{
		"error":  func() error { return io.EOF },
		"panic":  func() error { panic("boom") },
		"Goexit": func() error { runtime.Goexit(); return nil },
	} {
		inBubble(t, "by "+name+" back off, and lose no task", func(t *testing.T) {
			var log bytes.Buffer
			var attempts atomic.Int64
			cfg, outageEnds := upTo(20), time.Now().Add(time.Minute)
			cfg.Logger = slog.New(slog.NewTextHandler(&log, nil))
			p := newPool(t, cfg, pool.WithWorkerStart(func(context.Context) error {
				attempts.Add(1)
				if time.Now().Before(outageEnds) {
					return fail()
				}
				return nil
			}))
			hold(t, p, 20)
			time.Sleep(time.Minute)
			assert.Less(t, attempts.Load(), int64(20+90), "about one a second, after the first 20")
			time.Sleep(time.Second)
			assert.Equal(t, 20, settled(p).Busy)
			assert.Contains(t, log.String(), "cannot start a worker")
		})
	}
	inBubble(t, "keep the workers late by one start at most", func(t *testing.T) {
		const takes = 10 * time.Second
		cfg, outageEnds := upTo(20), time.Now().Add(time.Minute)
		cfg.Logger = slog.New(slog.DiscardHandler)
		p := newPool(t, cfg, pool.WithStartTimeout(time.Minute), pool.WithWorkerStart(func(ctx context.Context) error {
			if time.Now().Before(outageEnds) {
				return io.EOF
			}
			return sleep(ctx, takes)
		}))
		hold(t, p, 20)
		time.Sleep(time.Minute + takes + 1500*time.Millisecond)
		assert.Equal(t, 20, settled(p).Busy)
	})
	inBubble(t, "at a server's connection limit leave the other workers at work", func(t *testing.T) {
		var attempts atomic.Int64
		cfg := upTo(50)
		cfg.Logger = slog.New(slog.DiscardHandler)
		p := newPool(t, cfg, pool.WithWorkerStart(func(context.Context) error {
			n := attempts.Add(1)
			if time.Sleep(time.Duration(51-min(n, 50)) * time.Microsecond); n > 10 { // refusals come first
				return io.EOF
			}
			return nil
		}))
		hold(t, p, 50)
		time.Sleep(time.Minute)
		synctest.Wait()
		assert.Equal(t, 10, p.Stats().Busy)
		assert.Less(t, attempts.Load(), int64(50+90))
	})
}

// opening returns a pool whose resources are the numbers of the attempts that opened them, and its log.
func opening(t *testing.T, cfg pool.Config, open func(ctx context.Context, attempt int64) error, opts ...pool.Option) (*pool.ResourcePool[int64], *bytes.Buffer) {
	var attempts, unreleased atomic.Int64
	log := new(bytes.Buffer)
	cfg.Logger = slog.New(slog.NewTextHandler(log, nil))
	p, err := pool.NewResourcePool(cfg,
		func(ctx context.Context) (int64, error) {
			n := attempts.Add(1)
			err := open(ctx, n)
			if err == nil {
				unreleased.Add(1)
			}
			return n, err
		},
		func(int64) error { unreleased.Add(-1); return nil }, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.Zero(t, unreleased.Load()) })
	closeAtEnd(t, p.Pool)
	return p, log
}

func sleepIn(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func firstHangs(ctx context.Context, attempt int64) error {
	if attempt == 1 {
		return sleepIn(ctx, 6*time.Minute)
	}
	return nil
}

func useAny[R any](context.Context, R) error { return nil }

func TestAnOpenThatHangs(t *testing.T) {
	for name, c := range map[string]struct {
		max    int
		option pool.Option
		wait   time.Duration
		logged string
	}{
		"has another tried beside it":         {100, nil, 2 * time.Second, "slow to start"},
		"is given up on if Max needs it":      {1, nil, 5 * time.Minute, "not ready after 5m0s"},
		"is given up on when the option says": {100, pool.WithStartTimeout(10 * time.Second), 10 * time.Second, "not ready after 10s"},
	} {
		inBubble(t, name, func(t *testing.T) {
			p, log := opening(t, upTo(c.max), firstHangs, c.option)
			began := time.Now()
			require.NoError(t, p.Use(t.Context(), useAny))
			assert.InDelta(t, c.wait.Seconds(), time.Since(began).Seconds(), 0.1)
			synctest.Wait()
			assert.Contains(t, log.String(), c.logged)
		})
	}
	inBubble(t, "and ignores its context is released if it ever returns", func(t *testing.T) {
		p, _ := opening(t, upTo(2), func(_ context.Context, attempt int64) error {
			return firstHangs(context.Background(), attempt)
		}, pool.WithStartTimeout(time.Second))
		require.NoError(t, p.Use(within(t, 2*time.Second), func(_ context.Context, attempt int64) error {
			assert.EqualValues(t, 2, attempt)
			return nil
		}))
	})
	inBubble(t, "is not blamed once the pool has its workers", func(t *testing.T) {
		p, _ := opening(t, upTo(2), firstHangs)
		require.NoError(t, p.Use(t.Context(), useAny))
		require.NoError(t, p.SetBounds(1, 1))
		time.Sleep(6 * time.Minute)
		hold(t, p.Pool, 1)
		require.Equal(t, context.DeadlineExceeded, p.Use(within(t, time.Second), useAny))
	})
	inBubble(t, "is named to a caller who gives up", func(t *testing.T) {
		p, _ := opening(t, upTo(1), firstHangs)
		require.ErrorContains(t, p.Use(within(t, 3*time.Second), useAny), "taken over 2s to start")
	})
}

func TestOpensThatAreMerelySlow(t *testing.T) {
	inBubble(t, "have few tried beside them, and none once their length is known", func(t *testing.T) {
		var attempts atomic.Int64
		p, log := opening(t, pool.Config{Min: 20, Max: 100}, func(ctx context.Context, _ int64) error {
			attempts.Add(1)
			return sleepIn(ctx, 10*time.Second)
		})
		began := time.Now()
		require.NoError(t, p.WaitReady(t.Context()))
		assert.Equal(t, 10*time.Second, time.Since(began))
		require.NoError(t, p.SetBounds(50, 100))
		require.NoError(t, p.WaitReady(t.Context()))
		synctest.Wait()
		assert.LessOrEqual(t, attempts.Load(), int64(50+3), "one more after 2, 4 and 8 s")
		assert.Equal(t, 1, strings.Count(log.String(), "slow to start"))
	})
	inBubble(t, "succeed in the end, however long they need", func(t *testing.T) {
		p, _ := opening(t, upTo(1), func(ctx context.Context, _ int64) error { return sleepIn(ctx, 6*time.Minute) })
		require.NoError(t, p.Use(within(t, 12*time.Minute), useAny))
	})
}

func TestWhyOpenFailsReachesThoseWhoGiveUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mended atomic.Bool
		p, _ := opening(t, pool.Config{Min: 1, Max: 1}, func(context.Context, int64) error {
			if mended.Load() {
				return nil
			}
			return io.ErrClosedPipe
		})
		_, future := pool.Go(within(t, time.Second), p.Pool, func(context.Context) (int, error) { return 0, nil }).Wait()
		for _, err := range []error{
			future, p.Use(within(t, time.Second), useAny), p.Do(within(t, time.Second), succeed), p.WaitReady(within(t, time.Second)),
		} {
			require.ErrorIs(t, err, context.DeadlineExceeded)
			require.ErrorIs(t, err, io.ErrClosedPipe)
		}

		mended.Store(true)
		require.NoError(t, p.WaitReady(t.Context()))
		hold(t, p.Pool, 1)
		require.NotErrorIs(t, p.Use(within(t, time.Second), useAny), io.ErrClosedPipe)
	})
}

func TestOpensThatFailNowAndThenStarveNoCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := opening(t, upTo(4), func(ctx context.Context, attempt int64) error {
			return cmp.Or(sleepIn(ctx, 20*time.Millisecond), onlyTheFirst(1)(ctx, attempt%12)) // ten in a row
		}, pool.WithMaxUses(1))
		for range 20 {
			require.NoError(t, p.Use(within(t, time.Second), useAny))
		}
	})
}

func TestWaitReady(t *testing.T) {
	slow := pool.WithWorkerStart(func(ctx context.Context) error { return sleepIn(ctx, time.Second) })
	inBubble(t, "starts lazy workers", func(t *testing.T) {
		p := newPool(t, pool.Config{Min: 3, Max: 8}, slow, pool.WithLazyStart())
		require.NoError(t, p.WaitReady(t.Context()))
		assert.Equal(t, 3, p.Stats().Workers)
	})
	inBubble(t, "ends when the pool closes", func(t *testing.T) {
		p := newPool(t, pool.Config{Min: 3, Max: 8}, slow)
		time.AfterFunc(time.Millisecond, func() { assert.NoError(t, p.Close(context.Background())) })
		require.ErrorIs(t, p.WaitReady(t.Context()), pool.ErrClosed)
	})
}
