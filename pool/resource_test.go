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
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/gauge"
	"github.com/tidepool/tidepool/internal/stack"
	"github.com/tidepool/tidepool/pool"
)

type conn struct {
	id     int64
	closed atomic.Bool
	dead   atomic.Bool
}

// newResourcePool returns a pool of connections that take delay to open and to
// close. They are counted in open, and each must be closed exactly once.
func newResourcePool(t *testing.T, cfg controller.Config, open *gauge.Gauge, delay time.Duration, opts ...pool.Option) *pool.ResourcePool[*conn] {
	t.Helper()
	var ids atomic.Int64
	cfg.Logger = slog.New(slog.DiscardHandler)
	p, err := pool.NewResourcePool(cfg,
		func(context.Context) (*conn, error) {
			open.Add(1)
			time.Sleep(delay)
			return &conn{id: ids.Add(1)}, nil
		},
		func(c *conn) error {
			assert.False(t, c.closed.Swap(true), "closed twice")
			time.Sleep(delay)
			open.Add(-1)
			return nil
		},
		append(opts, quietPanics())...)
	require.NoError(t, err)
	t.Cleanup(func() {
		now := open.Now()
		assert.Zero(t, now, "left open")
	})
	closeAtEnd(t, p.Pool)
	return p
}

func connOf(t *testing.T, p *pool.ResourcePool[*conn]) *conn {
	t.Helper()
	c, err := pool.Go(t.Context(), p.Pool, func(ctx context.Context) (*conn, error) { return p.Resource(ctx), nil }).Wait()
	require.NoError(t, err)
	return c
}

func TestResources(t *testing.T) {
	inBubble(t, "open ahead of need, off the caller's path", func(t *testing.T) {
		began := time.Now()
		p := newResourcePool(t, controller.Config{Min: 3, Max: 8}, new(gauge.Gauge), time.Second)
		assert.Zero(t, time.Since(began))
		assert.Equal(t, 3, p.Stats().Starting)
		time.Sleep(time.Second)
		assert.Equal(t, 3, settled(p.Pool).Workers)
		assert.NotNil(t, connOf(t, p))
		assert.Equal(t, time.Second, time.Since(began))
		assert.Nil(t, p.Resource(t.Context()))
	})
	inBubble(t, "are used most recently idle first, and retired longest idle first", func(t *testing.T) {
		p := newResourcePool(t, controller.Config{Min: 3, Max: 3}, new(gauge.Gauge), 0)
		var last *conn
		g := p.Group(t.Context())
		for i := range 3 {
			g.Go(func(ctx context.Context) error {
				if time.Sleep(time.Duration(1+i) * time.Millisecond); i == 2 {
					last = p.Resource(ctx)
				}
				return nil
			})
		}
		require.NoError(t, g.Wait())
		assert.Same(t, last, connOf(t, p))
		require.NoError(t, p.SetBounds(1, 1))
		assert.Same(t, last, connOf(t, p))
	})
	for name, task := range map[string]func(context.Context, *conn) error{
		"reports it broken": func(context.Context, *conn) error { return fmt.Errorf("%w: %w", pool.ErrBroken, io.EOF) },
		"panics":            func(context.Context, *conn) error { panic("boom") },
		"calls Goexit":      func(context.Context, *conn) error { runtime.Goexit(); return nil },
	} {
		inBubble(t, "are replaced, within Max, when a task "+name, func(t *testing.T) {
			var open gauge.Gauge
			p := newResourcePool(t, controller.Config{Min: 1, Max: 1}, &open, time.Second)
			first := connOf(t, p)
			require.ErrorIs(t, p.Use(t.Context(), func(context.Context, *conn) error { return io.EOF }), io.EOF)
			require.Same(t, first, connOf(t, p))

			var caller sync.WaitGroup // Goexit ends the goroutine that called Use
			caller.Go(func() { assert.Error(t, p.Use(t.Context(), task)) })
			caller.Wait()
			assert.NotSame(t, first, connOf(t, p))
			assert.True(t, first.closed.Load())
			peak := open.Peak()
			assert.Equal(t, 1, peak)
		})
	}
	inBubble(t, "are used on the caller's goroutine, whether or not it had to wait", func(t *testing.T) {
		p, caller := newResourcePool(t, upTo(1), new(gauge.Gauge), time.Second), stack.NewMark()
		for range 2 {
			caller.Call(func() {
				require.NoError(t, p.Use(t.Context(), func(ctx context.Context, c *conn) error {
					assert.Zero(t, stack.Find(caller))
					assert.Same(t, c, p.Resource(ctx))
					return nil
				}))
			})
		}
	})
	inBubble(t, "come with each caller's own context, even one that cannot be compared", func(t *testing.T) {
		type withList struct {
			context.Context
			_ []int
		}
		p, odd := newResourcePool(t, upTo(1), new(gauge.Gauge), 0), withList{Context: within(t, time.Hour)}
		for _, given := range []context.Context{t.Context(), t.Context(), within(t, time.Hour), odd, odd, context.Background()} {
			require.NoError(t, p.Use(given, func(ctx context.Context, _ *conn) error {
				assert.Equal(t, given.Done(), ctx.Done())
				return nil
			}))
		}
	})
	inBubble(t, "that are slow to release hold Close up to its deadline", func(t *testing.T) {
		p := newResourcePool(t, upTo(1), new(gauge.Gauge), time.Minute)
		connOf(t, p)
		require.ErrorContains(t, p.Close(within(t, time.Second)), "still being opened or released")
	})
	inBubble(t, "keep their context until they are released", func(t *testing.T) {
		p, err := pool.NewResourcePool(upTo(1),
			func(ctx context.Context) (context.Context, error) { return ctx, nil },
			func(ctx context.Context) error { assert.NoError(t, ctx.Err()); return nil })
		require.NoError(t, err)
		require.NoError(t, p.Submit(t.Context(), func() { time.Sleep(time.Second) }))
		require.NoError(t, p.Close(t.Context()))
	})
}
