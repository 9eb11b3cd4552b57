//nolint:thelper // the functions passed to inBubble and conformance.Run are tests and subjects
package pgxwrap_test

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/tracelog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/conformance"
	"github.com/tidepool/tidepool/wrap"
	"github.com/tidepool/tidepool/wrap/pgxwrap"
)

func inBubble(t *testing.T, test func(*testing.T, *fakeServer)) {
	synctest.Test(t, func(t *testing.T) { test(t, new(fakeServer)) })
}

func exactly(n int) wrap.Config { return wrap.Config{Max: n, NoCeiling: true} }

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func exec(pool *pgxpool.Pool, query string) error {
	_, err := pool.Exec(context.Background(), query)
	return err
}

func together(n int, fn func() error) error {
	var group errgroup.Group
	for range n {
		group.Go(fn)
	}
	return group.Wait()
}

func queries(pool *pgxpool.Pool, n int, query string) error {
	return together(n, func() error { return exec(pool, query) })
}

func TestConforms(t *testing.T) {
	conformance.Run(t, func(t *testing.T, cfg wrap.Config) conformance.Subject {
		config := new(fakeServer).config(t, "pool_max_conns=1000")
		config.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false }
		pool, sizer := open(t, config, cfg)
		tracer := pool.Config().ConnConfig.Tracer
		do := func(ctx context.Context, fn func(context.Context) error) error {
			return pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
				err := pgxwrap.AsCall(conn.Conn(), func() error { return fn(ctx) })
				tracer.TraceQueryEnd(ctx, conn.Conn(), pgx.TraceQueryEndData{Err: err})
				return err
			})
		}
		closeIt := func(context.Context) error { return sizer.Close() }
		return conformance.Subject{Controls: sizer.Controls, Do: do, Close: closeIt, Resize: sizer.Resize, StepsAside: true, CannotNest: true}
	})
}

func TestSurplusConnectionsAreClosed(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeServer) {
		pool, sizer := open(t, fake.config(t, ""), exactly(32))
		require.NoError(t, queries(pool, 64, "1s"))
		assert.Equal(t, 32, fake.conns.Total())

		require.NoError(t, sizer.SetBounds(0, 8))
		require.NoError(t, queries(pool, 24, "1s"))
		assert.Equal(t, []int{8, 8}, []int{fake.conns.Now(), sizer.Stats().Workers})
	})
}

func TestIdleConnectionsAreLeftToThePool(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeServer) {
		pool, _ := open(t, fake.config(t, ""), exactly(50))
		require.NoError(t, queries(pool, 40, "1s"))
		pass(25 * time.Minute)
		assert.Equal(t, 40, fake.conns.Now())
		pass(10 * time.Minute)
		assert.LessOrEqual(t, fake.conns.Now(), 1, "MaxConnIdleTime is half an hour")
	})
}

func current(t *testing.T, pool *pgxpool.Pool) (conn *pgx.Conn) {
	t.Helper()
	require.NoError(t, pool.AcquireFunc(t.Context(), func(c *pgxpool.Conn) error { conn = c.Conn(); return nil }))
	return conn
}

func TestOneCallerKeepsItsSession(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeServer) {
		fake.openTime = 300 * time.Millisecond
		pool, _ := open(t, fake.config(t, ""), wrap.Config{Max: 10})
		for range 100 {
			require.NoError(t, exec(pool, "200ms"))
			pass(time.Second)
		}
		assert.Equal(t, 1, fake.conns.Total())
	})
}

func TestConnectionUsedLastIsKept(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeServer) {
		pool, sizer := open(t, fake.config(t, "pool_health_check_period=1h"), exactly(8)) // a check reverses pgxpool's order
		require.NoError(t, queries(pool, 8, "1s"))
		last := current(t, pool)
		require.NoError(t, sizer.SetBounds(0, 1))
		pass(time.Minute)
		assert.Equal(t, 1, fake.conns.Now())
		assert.Same(t, last, current(t, pool))
	})
}

func TestConnectsAheadOfNeedThatHangLeaveRoomAndAreGivenUp(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeServer) {
		fake.unreachable.Store(true)
		pool, sizer := open(t, fake.config(t, ""), wrap.Config{Min: 5, Max: 5, Logger: slog.New(slog.DiscardHandler)})
		pass(3 * time.Second)
		fake.unreachable.Store(false)
		began := time.Now()
		require.NoError(t, exec(pool, "0s"))
		assert.Zero(t, time.Since(began))
		pass(10 * time.Second)
		assert.Equal(t, []int{5, 3}, []int{fake.conns.Now(), int(sizer.Stats().FailedStarts)})
	})
}

func TestWaitsInsideThePoolAreNotTaskTime(t *testing.T) {
	for _, observe := range []bool{false, true} {
		inBubble(t, func(t *testing.T, fake *fakeServer) {
			fake.openTime = 30 * time.Millisecond
			config := fake.config(t, "pool_max_conns=1")
			pool, sizer := open(t, config, wrap.Config{Max: 100, ObserveOnly: observe})
			require.NoError(t, queries(pool, 3, "1s"))
			pass(time.Second)
			s := sizer.Stats()
			assert.InDeltaSlice(t, []float64{3.09, 3}, []float64{s.WaitSeconds, s.BusySeconds}, 1e-9)
			assert.Equal(t, 1, fake.conns.Total())
		})
	}
}

func TestMaxConnsIsABoundIfTheProgramChoseIt(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeServer) {
		most := func(config *pgxpool.Config, cfg wrap.Config) int32 {
			pool, sizer := open(t, config, cfg)
			require.NoError(t, sizer.SetBounds(0, 2000))
			assert.EqualValues(t, pool.Stat().MaxConns(), sizer.Stats().Max)
			return pool.Stat().MaxConns()
		}
		config := fake.config(t, "")
		byDefault := config.MaxConns
		assert.EqualValues(t, 1000, most(config, exactly(1000)))
		assert.Equal(t, byDefault, most(config, wrap.Config{Max: 1000, ObserveOnly: true}))
		assert.EqualValues(t, 4, most(fake.config(t, "pool_max_conns=4"), exactly(1000)))
		config.MaxConns = 3
		assert.EqualValues(t, 3, most(config, exactly(1000)))
	})
}

func TestMinIsOpenedAheadOfNeed(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeServer) {
		fake.openTime = 300 * time.Millisecond
		pool, sizer := open(t, fake.config(t, ""), wrap.Config{Min: 4, Max: 100})
		pass(time.Second)
		assert.Equal(t, 4, fake.conns.Total())
		require.NoError(t, sizer.SetBounds(10, 100))
		pass(time.Second)
		began := time.Now()
		require.NoError(t, queries(pool, 10, "10ms"))
		assert.Equal(t, 10*time.Millisecond, time.Since(began))
		assert.Equal(t, 10, fake.conns.Total())
	})
}

func TestNestedQueriesAreNotSlowedByALowLimit(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeServer) {
		pool, _ := open(t, fake.config(t, ""), wrap.Config{Max: 100, InitialLimit: 4})
		began := time.Now()
		require.NoError(t, together(40, func() error {
			return pgx.BeginFunc(t.Context(), pool, func(pgx.Tx) error {
				time.Sleep(time.Millisecond) // so that every slot is taken first
				return exec(pool, "100ms")
			})
		}))
		assert.Less(t, time.Since(began), 140*time.Millisecond)
	})
}

func TestSlowQueriesLeaveTheLimitAlone(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeServer) {
		pool, _ := open(t, fake.config(t, ""), wrap.Config{Max: 100, InitialLimit: 4})
		require.NoError(t, queries(pool, 8, "100ms"))
		assert.Equal(t, 4, fake.running.Peak())
	})
}

func TestOutcomesAreCounted(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeServer) {
		pool, sizer := open(t, fake.config(t, ""), exactly(1), wrap.WithQueueSize(0))
		require.ErrorContains(t, exec(pool, "40001"), "40001")
		require.ErrorContains(t, exec(pool, "42601"), "42601")
		require.NoError(t, pool.AcquireFunc(t.Context(), func(*pgxpool.Conn) error {
			assert.ErrorIs(t, exec(pool, "1s"), wrap.ErrQueueFull)
			return nil
		}))
		s := sizer.Stats()
		assert.Equal(t, []uint64{3, 2, 1, 1}, []uint64{s.Completed, s.Failed, s.Overloaded, s.Rejected})
	})
}

func TestHijackedConnectionFreesItsSlot(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeServer) {
		pool, sizer := open(t, fake.config(t, ""), exactly(2))
		pinned, err := pool.Acquire(t.Context())
		require.NoError(t, err)
		conn, err := pool.Acquire(t.Context())
		require.NoError(t, err)
		hijacked := conn.Hijack()
		began := time.Now()
		require.NoError(t, exec(pool, "1s"))
		assert.Equal(t, time.Second, time.Since(began))
		assert.Equal(t, 1, sizer.Stats().Busy)
		pinned.Release()
		assert.Zero(t, sizer.Stats().Busy)
		require.NoError(t, hijacked.Close(t.Context()))
	})
}

func TestProgramsOwnHooksStillRun(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeServer) {
		var before, after, prepared, traced, closed atomic.Int64
		config := fake.config(t, "")
		config.BeforeConnect = func(context.Context, *pgx.ConnConfig) error { before.Add(1); return nil }
		config.AfterConnect = func(context.Context, *pgx.Conn) error { after.Add(1); return nil }
		config.PrepareConn = func(context.Context, *pgx.Conn) (bool, error) { prepared.Add(1); return true, nil }
		config.BeforeClose = func(*pgx.Conn) { closed.Add(1) }
		config.ConnConfig.Tracer = &tracelog.TraceLog{LogLevel: tracelog.LogLevelInfo,
			Logger: tracelog.LoggerFunc(func(_ context.Context, _ tracelog.LogLevel, message string, _ map[string]any) {
				if message == "Query" {
					traced.Add(1)
				}
			})}
		pool, sizer := open(t, config, exactly(4))
		require.NoError(t, queries(pool, 8, "1s"))
		require.NoError(t, sizer.SetBounds(0, 1))
		pass(time.Second)
		assert.Equal(t, []int64{4, 4, 8, 8, 3}, []int64{before.Load(), after.Load(), prepared.Load(), traced.Load(), closed.Load()})

		// What is made from the pool's config is not the sizer's.
		other, err := pgxpool.NewWithConfig(t.Context(), pool.Config())
		require.NoError(t, err)
		defer other.Close()
		conn, err := pgx.ConnectConfig(t.Context(), pool.Config().ConnConfig)
		require.NoError(t, err)
		_, err = conn.Exec(t.Context(), "40001")
		require.Error(t, err)
		require.NoError(t, errors.Join(exec(other, "1s"), conn.Close(t.Context())))
		assert.EqualValues(t, 8, sizer.Stats().Submitted)
	})
}

func TestBadSettingsAreErrors(t *testing.T) {
	_, _, err := pgxwrap.New(t.Context(), "host=127.0.0.1", wrap.Config{})
	require.ErrorIs(t, err, controller.ErrInvalidConfig)
	_, _, err = pgxwrap.New(t.Context(), "host=127.0.0.1", exactly(1), wrap.WithMaxWait(-1))
	require.ErrorIs(t, err, controller.ErrInvalidConfig)
	_, _, err = pgxwrap.New(t.Context(), "pool_max_conns=0", exactly(1))
	require.ErrorContains(t, err, "pool_max_conns")
	_, _, err = pgxwrap.NewWithConfig(t.Context(), nil, exactly(1))
	require.ErrorIs(t, err, controller.ErrInvalidConfig)
}
