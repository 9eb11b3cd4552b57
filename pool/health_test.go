//nolint:thelper // the functions passed to inBubble are subtests
package pool_test

import (
	"context"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/gauge"
	"github.com/tidepool/tidepool/pool"
)

func isAlive(_ context.Context, c *conn) error {
	if c.dead.Load() {
		return io.EOF
	}
	return nil
}

// useTogether returns the resources that n calls at once were given. None may be dead.
func useTogether(t *testing.T, p *pool.ResourcePool[*conn], n int) []*conn {
	used := make([]*conn, n)
	var callers sync.WaitGroup
	for i := range used {
		callers.Go(func() {
			assert.NoError(t, p.Use(t.Context(), func(ctx context.Context, c *conn) error {
				used[i] = c
				time.Sleep(time.Millisecond)
				return isAlive(ctx, c)
			}))
		})
	}
	callers.Wait()
	return used
}

// withDeadIdle returns a pool of n resources, all of which have just died.
func withDeadIdle(t *testing.T, n int, check pool.Option) (*pool.ResourcePool[*conn], []*conn) {
	p := newResourcePool(t, pool.Config{Min: n, Max: n}, new(gauge.Gauge), 100*time.Millisecond, check)
	require.NoError(t, p.WaitReady(t.Context()))
	all := useTogether(t, p, n)
	for _, c := range all {
		c.dead.Store(true)
	}
	return p, all
}

func TestDeadIdleResources(t *testing.T) {
	for name, fail := range map[string]func(context.Context) error{
		"fails":        func(context.Context) error { return io.EOF },
		"panics":       func(context.Context) error { panic("boom") },
		"calls Goexit": func(context.Context) error { runtime.Goexit(); return nil },
		"hangs":        func(ctx context.Context) error { <-ctx.Done(); return nil },
	} {
		inBubble(t, "whose check "+name+" are replaced before a call gets one", func(t *testing.T) {
			p, _ := withDeadIdle(t, 6, pool.WithHealthCheck(time.Hour, func(ctx context.Context, c *conn) error {
				if c.dead.Load() {
					return fail(ctx)
				}
				return nil
			}))
			useTogether(t, p, 6)
			assert.Zero(t, p.Stats().Failed)
		})
	}
	inBubble(t, "are replaced while no call comes", func(t *testing.T) {
		p, dead := withDeadIdle(t, 6, pool.WithHealthCheck(0, isAlive))
		time.Sleep(1500 * time.Millisecond)
		for _, c := range dead {
			assert.True(t, c.closed.Load())
		}
		assert.Equal(t, 6, p.Stats().Workers)
	})
	inBubble(t, "whose check hangs keep no caller past its deadline", func(t *testing.T) {
		p, _ := withDeadIdle(t, 1, pool.WithHealthCheck(0, func(ctx context.Context, c *conn) error {
			if c.dead.Load() {
				<-ctx.Done()
			}
			return ctx.Err()
		}))
		began := time.Now()
		require.ErrorIs(t, p.Use(within(t, time.Second), useAny), context.DeadlineExceeded)
		assert.Equal(t, time.Second, time.Since(began))
	})
	inBubble(t, "whose check hangs and ignores its context hold up no call while another is idle", func(t *testing.T) {
		p := newResourcePool(t, pool.Config{Min: 2, Max: 2}, new(gauge.Gauge), 0, pool.WithHealthCheck(time.Hour, func(_ context.Context, c *conn) error {
			if c.dead.Load() {
				time.Sleep(time.Minute)
			}
			return nil
		}))
		require.NoError(t, p.WaitReady(t.Context()))
		hung := connOf(t, p)
		hung.dead.Store(true)
		require.NoError(t, p.Use(within(t, 200*time.Millisecond), isAlive))
		time.Sleep(61 * time.Second)
		assert.True(t, hung.closed.Load())
	})
	inBubble(t, "that die before their first task are opened with pauses", func(t *testing.T) {
		var checks atomic.Int64
		p := newResourcePool(t, upTo(4), new(gauge.Gauge), time.Millisecond, pool.WithHealthCheck(time.Hour, func(ctx context.Context, c *conn) error {
			defer c.dead.Store(true)
			checks.Add(1)
			return isAlive(ctx, c)
		}))
		require.ErrorIs(t, p.Use(within(t, 5*time.Second), useAny), io.EOF)
		assert.Less(t, checks.Load(), int64(250))
	})
	inBubble(t, "that were never healthy are failed starts", func(t *testing.T) {
		var open gauge.Gauge
		p := newResourcePool(t, upTo(4), &open, 0, pool.WithHealthCheck(0, func(context.Context, *conn) error { return io.EOF }))
		require.ErrorIs(t, p.Use(within(t, time.Minute), useAny), io.EOF)
		assert.Zero(t, p.Stats().WorkerStarts)
	})
}

func TestWrongOptionsForResourcesAreNamed(t *testing.T) {
	for want, option := range map[string]pool.Option{
		"WithStartTimeout is -1s":        pool.WithStartTimeout(-time.Second),
		"WithMaxUses is -1":              pool.WithMaxUses(-1),
		"WithMaxLifetime is -1s":         pool.WithMaxLifetime(-time.Second),
		"WithHealthCheck is -1s":         pool.WithHealthCheck(-time.Second, useAny[int]),
		"func(context.Context, string) ": pool.WithHealthCheck(0, useAny[string]),
	} {
		_, err := pool.NewResourcePool(upTo(1), func(context.Context) (int, error) { return 0, nil }, func(int) error { return nil }, option)
		require.ErrorIs(t, err, controller.ErrInvalidConfig)
		require.ErrorContains(t, err, want)
	}
	_, err := pool.New(upTo(1), pool.WithMaxUses(5))
	require.ErrorContains(t, err, "are for NewResourcePool")
}
