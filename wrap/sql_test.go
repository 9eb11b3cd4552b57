package wrap_test

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/wrap"
)

func TestWaitingCallersAreSeenAndHoldNoConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake := new(fakeDatabase)
		db, database := fake.open(t, exactly(8))
		wait := queries(db, 128, "2s")
		pass(tick)
		s := database.Stats()
		assert.Equal(t, []int{8, 8, 120}, []int{s.Workers, s.Busy, s.Queued})
		assert.True(t, s.Stalled)

		require.NoError(t, database.SetBounds(0, 32))
		synctest.Wait()
		assert.Equal(t, 32, fake.running.Now())
		assert.Zero(t, wait())
		assert.Equal(t, 32, fake.conns.Total())
	})
}

func TestBurstsAfterAChangeOfBoundsDoNotReconnect(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake := new(fakeDatabase)
		db, database := fake.open(t, exactly(32))
		queries(db, 32, "10ms")()
		require.NoError(t, database.SetBounds(0, 4))
		synctest.Wait()
		assert.Equal(t, 4, fake.conns.Now())
		require.NoError(t, database.SetBounds(0, 32))
		queries(db, 32, "10ms")()
		opened := fake.conns.Total()
		for range 19 {
			pass(2 * time.Second)
			queries(db, 32, "10ms")()
		}
		assert.Equal(t, opened, fake.conns.Total())
	})
}

func TestBurstsUnderTheCeilingCloseNoConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake := new(fakeDatabase)
		db, database := fake.open(t, controller.Config{Max: 32})
		require.NoError(t, database.SetBounds(0, 4))
		require.NoError(t, database.SetBounds(0, 32))
		for range 20 {
			assert.Zero(t, queries(db, 32, "10ms")())
			pass(time.Second)
		}
		assert.Equal(t, fake.conns.Total(), fake.conns.Now())
	})
}

func TestConnectionsFollowTheLoadDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake := new(fakeDatabase)
		db, _ := fake.open(t, exactly(64))
		load(db, 50, 2*time.Second)
		assert.Equal(t, 50, fake.conns.Now())
		load(db, 2, 5*time.Minute)
		assert.LessOrEqual(t, fake.conns.Now(), 10)
	})
}

func TestLifetimeAndIdleTimeStillCloseConnections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake := new(fakeDatabase)
		db, _ := fake.open(t, controller.Config{Min: 2, Max: 2, NoCeiling: true})
		db.SetConnMaxLifetime(3 * time.Second)
		assert.Zero(t, load(db, 10, 10*time.Second))
		assert.GreaterOrEqual(t, fake.conns.Total(), 6)
		assert.Equal(t, 2, fake.conns.Peak())

		db.SetConnMaxLifetime(0)
		db.SetConnMaxIdleTime(time.Second)
		pass(3 * time.Second)
		assert.Zero(t, fake.conns.Now())
	})
}

// timeOut has n callers run 100 ms queries with a 20 ms deadline, for ten seconds.
func timeOut(db *sql.DB, n int) {
	together(n, func() error {
		for range 500 {
			ctx, cancel := context.WithTimeout(context.Background(), 20*time.Millisecond)
			_, _ = db.ExecContext(ctx, "100ms")
			cancel()
		}
		return nil
	})()
}

func TestOpeningTimeIsNotQueryTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, database := new(fakeDatabase{openTime: 5 * time.Millisecond}).open(t, exactly(8))
		timeOut(db, 8)
		assert.InEpsilon(t, 1/0.015, database.Stats().WorkerThroughput, 0.05)
	})
}

func TestRefusedConnectionsBackOffAndLoseNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake, cfg := &fakeDatabase{openTime: time.Millisecond}, exactly(32)
		cfg.Logger = slog.New(slog.DiscardHandler)
		fake.refuseAbove.Store(5)
		db, database := fake.open(t, cfg)
		assert.Zero(t, load(db, 32, 30*time.Second))
		assert.Less(t, fake.attempts.Load(), int64(32+15))
		assert.LessOrEqual(t, database.Stats().Wanted, 6)

		fake.refuseAbove.Store(0)
		assert.Zero(t, load(db, 32, 6*time.Second))
		assert.Equal(t, 32, fake.conns.Now())
	})
}

func TestRefusalIsAnErrorWhenNoConnectionCanComeFree(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake, cfg := new(fakeDatabase), exactly(8)
		cfg.Logger = slog.New(slog.DiscardHandler)
		db, _ := fake.open(t, cfg)
		began := time.Now()
		fake.refuseAbove.Store(-1)
		assert.Equal(t, 20, queries(db, 20, "0s")())
		require.ErrorIs(t, db.Ping(), errTooMany)
		assert.Zero(t, time.Since(began), "a server that is down fails at once")

		fake.refuseAbove.Store(1)
		tx, err := db.Begin()
		require.NoError(t, err)
		assert.Equal(t, 20, queries(db, 20, "0s")())
		assert.Less(t, time.Since(began), 10*time.Second)
		require.NoError(t, tx.Commit())
	})
}

func TestNoQueryFailsAfterARestartLeavesManyDeadConnections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake := new(fakeDatabase)
		db, _ := fake.open(t, exactly(16))
		queries(db, 64, "1ms")()
		fake.restarts.Add(1)
		assert.Zero(t, queries(db, 1, "1ms")())
		assert.Zero(t, queries(db, 64, "1ms")())
	})
}

func TestNestedQueriesGetPastALowLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake, began := new(fakeDatabase), time.Now()
		db, _ := fake.open(t, controller.Config{Max: 128})
		assert.Zero(t, together(60, func() error {
			rows, err := db.Query("1ms")
			if err != nil {
				return err
			}
			defer rows.Close() //nolint:errcheck // a fake
			return second(db.Exec("1ms"))
		})())
		assert.Less(t, time.Since(began), time.Second)
	})
}

func TestTransactionHoldsOneSlotUntilItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake := new(fakeDatabase)
		db, database := fake.open(t, exactly(1))
		ctx, cancel := context.WithCancel(t.Context())
		tx, err := db.BeginTx(ctx, nil)
		require.NoError(t, err)
		wait := queries(db, 1, "0s")
		require.NoError(t, second(tx.Exec("1s")))
		pass(time.Second)
		assert.Equal(t, 1, database.Stats().Queued)

		cancel()
		assert.Zero(t, wait())
		assert.Equal(t, 2, fake.conns.Total(), "a driver that cannot reset loses a cancelled connection")
		require.ErrorContains(t, second(db.BeginTx(t.Context(), &sql.TxOptions{ReadOnly: true})), "read-only")
	})
}

func TestErrorsAreSeenAndReachTheCallerUnchanged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, database := new(fakeDatabase).open(t, exactly(1))
		assert.Equal(t, stateError("40001"), second(db.Exec("40001")))
		assert.Equal(t, stateError("42601"), db.QueryRow("42601").Err())
		require.NoError(t, db.QueryRow("0s").Scan())
		pass(tick)
		s := database.Stats()
		assert.Equal(t, []uint64{3, 2, 1}, []uint64{s.Completed, s.Failed, s.Overloaded})
	})
}

func TestStatementIsPreparedOnceAConnectionAndClosedAfterUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake := new(fakeDatabase)
		db, _ := fake.open(t, exactly(4))
		stmt, err := db.Prepare("1ms")
		require.NoError(t, err)
		assert.Zero(t, together(100, func() error { return stmt.QueryRow(7).Scan(new(int)) })())
		tx, err := db.Begin()
		require.NoError(t, err)
		require.NoError(t, second(tx.Stmt(stmt).Exec(7)))
		require.NoError(t, tx.Commit())
		assert.Equal(t, 4, fake.statements.Total())

		require.NoError(t, stmt.Close())
		queries(db, 4, "1ms")()
		assert.Zero(t, fake.statements.Now())
	})
}

func TestArgumentsAndColumnsAreAsWithoutTheWrapper(t *testing.T) {
	type result struct {
		value, column any
		failed        bool
	}
	query := func(db *sql.DB, args []any) (r result) {
		rows, err := db.Query("0s", args...)
		if err != nil {
			return result{failed: true}
		}
		columns, _ := rows.ColumnTypes()
		r.column = columns[0]
		r.failed = !rows.Next() || rows.Scan(&r.value) != nil || rows.NextResultSet()
		require.NoError(t, rows.Close())
		return r
	}
	for _, basic := range []bool{false, true} {
		plain := sql.OpenDB(&fakeDatabase{basic: basic})
		wrapped, _ := new(fakeDatabase{basic: basic}).open(t, exactly(1))
		for _, args := range [][]any{
			{int8(7)}, {new("text")}, {nil}, {sql.NullBool{Bool: true, Valid: true}}, {(*sql.NullBool)(nil)},
			{list{1, 2}}, {option{}, 7}, {struct{}{}}, {1, 2}, {sql.Named("n", 7)},
		} {
			assert.Equal(t, query(plain, args), query(wrapped, args), "basic %v, %#v", basic, args)
		}
		require.NoError(t, plain.Close())
	}
}

func TestDriverConnReachesTheRealConnection(t *testing.T) {
	db, database := new(fakeDatabase).open(t, exactly(1))
	conn, err := db.Conn(t.Context())
	require.NoError(t, err)
	require.NoError(t, conn.Raw(func(raw any) error {
		inner, err := wrap.DriverConn(t.Context(), raw)
		assert.IsType(t, new(fakeConn), inner)
		return err
	}))
	assert.Equal(t, 1, database.Stats().Busy)
	require.NoError(t, conn.Close())
}

func TestObservedDatabaseConnectsAndWaitsAsAPlainOne(t *testing.T) {
	run := func(db *sql.DB, fake *fakeDatabase) []any {
		db.SetMaxOpenConns(10)
		db.SetMaxIdleConns(3)
		began := time.Now()
		for range 5 {
			queries(db, 30, "1s")()
		}
		return []any{time.Since(began), fake.conns.Total(), fake.conns.Now(), db.Stats()}
	}
	synctest.Test(t, func(t *testing.T) {
		fake, observed := new(fakeDatabase), new(fakeDatabase)
		plain := sql.OpenDB(fake)
		db, database := observed.open(t, observing(2))
		assert.Equal(t, run(plain, fake), run(db, observed))
		assert.InDelta(t, 150, database.Stats().WaitSeconds, 0.1)
		require.NoError(t, plain.Close())
	})
}

func TestSwitchingOnWakesCallersInsideDatabaseSQLAndCloseRestoresItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake := new(fakeDatabase)
		db, database := fake.open(t, observing(32))
		db.SetMaxOpenConns(2)
		wait := queries(db, 24, "2s")
		pass(tick)
		assert.True(t, database.Stats().Stalled)
		pass(2 * time.Second)
		assert.Equal(t, 20, database.Stats().Queued)

		require.NoError(t, database.SetObserveOnly(false))
		synctest.Wait()
		assert.Equal(t, 22, fake.running.Now())
		assert.Zero(t, wait())

		require.NoError(t, database.Close())
		assert.Equal(t, 2, db.Stats().MaxOpenConnections)
		assert.LessOrEqual(t, fake.conns.Now(), 2)
		assert.Zero(t, queries(db, 4, "1s")())
	})
}

func TestThoseWhoWaitAtCloseKeepToTheDatabasesOwnLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake := new(fakeDatabase)
		db, database := fake.open(t, exactly(4))
		db.SetMaxOpenConns(10)
		pass(tick)
		wait := queries(db, 128, "1s")
		synctest.Wait()
		require.NoError(t, database.Close())
		assert.Zero(t, wait())
		assert.Equal(t, 10, fake.conns.Peak())

		db.SetMaxOpenConns(30)
		assert.Zero(t, queries(db, 128, "1s")())
		assert.Equal(t, 30, fake.running.Peak())
	})
}

// Closing a statement locks the database and then each session that prepared it,
// so a session that is being closed must not lock the database.
func TestStatementCanBeClosedWhileItsConnectionIsLost(t *testing.T) {
	fake := new(fakeDatabase)
	db, _ := fake.open(t, observing(4))
	stmt, err := db.Prepare("0s")
	require.NoError(t, err)
	var wait func() int
	fake.onClose = sync.OnceFunc(func() {
		wait = together(1, stmt.Close)
		for range 1000 { // virtual time cannot wait for a goroutine to block on a mutex
			runtime.Gosched()
		}
	})
	fake.restarts.Add(1)
	require.NoError(t, second(db.Exec("0s")))
	assert.Zero(t, wait())
}

func TestNothingLeaksWhileModesBoundsAndTheServerChangeUnderLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake := &fakeDatabase{openTime: time.Millisecond}
		db, database := fake.open(t, controller.Config{Max: 8})
		db.SetMaxOpenConns(6)
		db.SetConnMaxLifetime(50 * time.Millisecond)
		stmt, err := db.Prepare("1ms")
		require.NoError(t, err)
		attempt := func(patience time.Duration) {
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel() // which alone ends the transaction and its rows
			_, _ = stmt.ExecContext(ctx, 1)
			if tx, err := db.BeginTx(ctx, nil); err == nil {
				_, _ = tx.QueryContext(ctx, "1ms")
			}
		}
		wait := together(24, func() error {
			for i := range 100 {
				attempt(time.Duration(i%20) * time.Millisecond)
			}
			return nil
		})
		for i := range 100 {
			time.Sleep(7 * time.Millisecond)
			require.NoError(t, errors.Join(database.SetObserveOnly(i%3 == 1), database.SetBounds(0, 1+i%8)))
			fake.restarts.Add(int64(i % 2))
		}
		wait()
		pass(tick)
		s := database.Stats()
		assert.Equal(t, []int{0, 0, fake.conns.Now()}, []int{s.Busy, s.Queued, s.Workers})
		assert.LessOrEqual(t, fake.conns.Peak(), 8)
		assert.Zero(t, queries(db, 24, "1ms")())
	})
}

func TestClosingTheDatabaseFailsThoseWhoWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, database := new(fakeDatabase).open(t, exactly(2))
		db.SetMaxOpenConns(2)
		pass(tick)
		wait := queries(db, 10, "1s")
		synctest.Wait()
		require.NoError(t, db.Close())
		synctest.Wait()
		assert.Zero(t, database.Stats().Queued)
		assert.Equal(t, 8, wait())
	})
}

func init() { sql.Register("fake", new(fakeDatabase)) }

func TestOpenFindsARegisteredDriver(t *testing.T) {
	_, _, err := wrap.Open("missing", "", exactly(1))
	require.ErrorContains(t, err, "missing")
	_, _, err = wrap.Open("fake", "", controller.Config{})
	require.ErrorIs(t, err, controller.ErrInvalidConfig)

	db, _, err := wrap.Open("fake", "", exactly(1))
	require.NoError(t, err)
	require.NoError(t, db.Ping())
	assert.IsType(t, new(fakeDatabase), db.Driver())
	require.NoError(t, db.Close())
}

func TestTimeoutsThatDestroyConnectionsCauseNoGrowth(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake := &fakeDatabase{openTime: 5 * time.Millisecond}
		db, database := fake.open(t, controller.Config{Max: 128})
		timeOut(db, 40)
		assert.Greater(t, fake.conns.Total(), 500)
		assert.LessOrEqual(t, fake.conns.Peak(), 40, "one for each caller, as in a plain database")
		assert.LessOrEqual(t, database.Stats().Suggested, 40)
	})
}
