//nolint:thelper // the functions passed to inBubble are the tests
package wrap_test

import (
	"bytes"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/record"
	"github.com/tidepool/tidepool/wrap"
)

// What a program sees of a wrapped database. database/sql serves its waiters at random, so no test may depend on their order.

func TestWaitingCallersAreSeenAndHoldNoConnection(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		db, database := fake.open(t, exactly(8))
		require.Zero(t, queries(db, 8, "1ms")())
		wait := queries(db, 128, "2s")
		pass(2 * tick)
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

func TestWaitsInsideDatabaseSQLAreMeasuredAndRecorded(t *testing.T) {
	for _, cfg := range []controller.Config{exactly(1), observing(1)} {
		inBubble(t, func(t *testing.T, fake *fakeDatabase) {
			var trace bytes.Buffer
			recorder := record.New(&trace)
			db, database := fake.open(t, cfg, wrap.WithRecorder(recorder))
			db.SetMaxOpenConns(1)
			pass(tick / 10) // a task that ends at a tick may be counted in the next interval
			wait := queries(db, 3, "1s")
			pass(tick / 2)
			ctx, cancel := context.WithTimeout(t.Context(), 2*tick)
			defer cancel()
			require.ErrorIs(t, second(db.ExecContext(ctx, "1s")), context.DeadlineExceeded)
			require.Zero(t, wait())
			pass(tick)

			s := database.Stats()
			assert.Equal(t, []uint64{4, 3, 1, 2}, []uint64{s.Submitted, s.Completed, s.Rejected, s.Late})
			assert.InDeltaSlice(t, []float64{3, 3}, []float64{s.WaitSeconds, s.BusySeconds}, 1e-9)
			require.NoError(t, recorder.Close())
			assert.Regexp(t, `,0,0.2,rejected,0\s946684800.01,1,0,ok,1\s946684800.01,1,1,ok,1\s946684800.01,1,2,ok,1\s$`, trace.String())
		})
	}
}

func TestOpeningTimeIsWaitingTime(t *testing.T) {
	for _, cfg := range []controller.Config{exactly(1), observing(1)} {
		inBubble(t, func(t *testing.T, fake *fakeDatabase) {
			fake.openTime = 30 * time.Millisecond
			db, database := fake.open(t, cfg)
			require.NoError(t, second(db.Exec("15ms")))
			pass(tick)
			s := database.Stats()
			assert.InDeltaSlice(t, []float64{0.030, 0.015}, []float64{s.WaitSeconds, s.BusySeconds}, 1e-9)
		})
	}
}

func TestTransactionIsOneTask(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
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
		assert.EqualValues(t, 2, database.Stats().Completed)
		assert.Equal(t, 2, fake.conns.Total(), "a driver that cannot reset loses a cancelled connection")
		require.ErrorContains(t, second(db.BeginTx(t.Context(), &sql.TxOptions{ReadOnly: true})), "read-only")
	})
}

func TestErrorsAreSeenAndReachTheCallerUnchanged(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		db, database := fake.open(t, exactly(1))
		stmt, err := db.Prepare("40P01")
		require.NoError(t, err)
		assert.Equal(t, stateError("40P01"), second(stmt.Exec(1)))
		assert.Equal(t, stateError("40001"), second(db.Exec("40001")))
		assert.Equal(t, stateError("42601"), db.QueryRow("42601").Err())
		s := database.Stats()
		assert.Equal(t, []uint64{4, 3, 2}, []uint64{s.Completed, s.Failed, s.Overloaded})
	})
}

func TestStatementIsPreparedOnceAConnectionHoweverManyWait(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		db, _ := fake.open(t, exactly(4))
		require.Zero(t, queries(db, 4, "1ms")())
		stmt, err := db.Prepare("1ms")
		require.NoError(t, err)
		assert.Zero(t, together(100, func() error { return stmt.QueryRow(7).Scan(new(int)) })())
		assert.Equal(t, 4, fake.statements.Total())
		require.NoError(t, stmt.Close())
		assert.Zero(t, fake.statements.Now())
	})
}

func TestStatementsAreClosedInsideTransactionsAtALowLimit(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		db, _ := fake.open(t, controller.Config{Max: 16, InitialLimit: 4})
		assert.Zero(t, together(16, func() (err error) {
			for i := 0; i < 50 && err == nil; i++ {
				stmt, _ := db.Prepare("0s")
				tx, _ := db.Begin()
				runtime.Gosched() // virtual time cannot pass while a closer waits for a connection's mutex
				err = errors.Join(second(tx.Stmt(stmt).Exec(1)), stmt.Close(), tx.Commit())
			}
			return err
		})())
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
		_ = rows.Close()
		return r
	}
	for _, basic := range []bool{false, true} {
		inBubble(t, func(t *testing.T, fake *fakeDatabase) {
			fake.basic = basic
			wrapped, _ := fake.open(t, exactly(1))
			plain := fake.plain(t, 1)
			for _, args := range [][]any{
				{int8(7)}, {new("text")}, {nil}, {sql.NullBool{Bool: true, Valid: true}}, {(*sql.NullBool)(nil)},
				{list{1, 2}}, {option{}, 7}, {struct{}{}}, {1, 2}, {sql.Named("n", 7)},
			} {
				assert.Equal(t, query(plain, args), query(wrapped, args), "basic %v, %#v", basic, args)
			}
		})
	}
}

func TestRowsAreTheDriversOwnAndDriverConnReachesItsConnection(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		db, database := fake.open(t, exactly(1))
		conn, err := db.Conn(t.Context())
		require.NoError(t, err)
		require.NoError(t, conn.Raw(func(raw any) error {
			inner, err := wrap.DriverConn(t.Context(), raw)
			assert.IsType(t, new(fakeConn), inner)
			assert.Equal(t, 1, database.Stats().Busy)
			rows, _ := raw.(driver.QueryerContext).QueryContext(t.Context(), "0s", nil)
			assert.IsType(t, new(fakeRows), rows)
			return err
		}))
		require.NoError(t, conn.Close())
	})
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
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		observed := new(fakeDatabase)
		db, _ := observed.open(t, controller.Config{Min: 2, Max: 2, ObserveOnly: true})
		assert.Equal(t, run(fake.plain(t, 0), fake), run(db, observed))
	})
}

func TestGoodputUnderOverloadIsThatOfAPlainDatabase(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		o := offer{rate: 300, lasts: 30 * time.Second, deadline: time.Second, query: always("50ms")}
		plain, _, _ := o.run(fake.plain(t, 10))
		for name, opts := range map[string][]wrap.Option{"by default": nil, "with a bounded queue": {wrap.WithQueueSize(1000)}} {
			db, _ := new(fakeDatabase).open(t, controller.Config{Max: 10}, opts...)
			wrapped, _, _ := o.run(db)
			t.Logf("%s: %d against %d", name, wrapped, plain)
			assert.Greater(t, float64(wrapped), 0.9*float64(plain), name)
		}
	})
}

func TestNoQueryFailsInAHarmlessMix(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		db, database := fake.open(t, controller.Config{Max: 100})
		_, failed, _ := offer{500, 20 * time.Second, 5 * time.Second, func(luck float64) string {
			if luck < 0.05 {
				return "1.5s"
			}
			return "3ms"
		}}.run(db)
		assert.Zero(t, failed)
		assert.Zero(t, database.Stats().Late)
	})
}

// Each caller takes a lock in a transaction, and then queries the database.
func TestNestedQueriesAreNotSlowedByALowLimit(t *testing.T) {
	took := func(db *sql.DB, locks int) time.Duration {
		rows, began := make(chan struct{}, locks), time.Now()
		lock := withTask(context.Background(), func(context.Context) error { rows <- struct{}{}; return nil })
		assert.Zero(t, together(40, func() error {
			tx, _ := db.Begin()
			defer func() { <-rows }()
			return errors.Join(second(tx.ExecContext(lock, "task")), second(db.Exec("12ms")), tx.Commit())
		})())
		return time.Since(began)
	}
	for _, locks := range []int{1, 40} {
		for _, opts := range [][]wrap.Option{nil, {wrap.WithMaxWait(time.Minute)}} {
			inBubble(t, func(t *testing.T, fake *fakeDatabase) {
				db, _ := fake.open(t, controller.Config{Max: 100, InitialLimit: 4}, opts...)
				assert.LessOrEqual(t, took(db, locks)-took(fake.plain(t, 100), locks), 40*time.Millisecond)
			})
		}
	}
}

func TestCodeThatKeepsNestingRunsAsOnAPlainDatabase(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		db, _ := fake.open(t, controller.Config{Max: 100, InitialLimit: 4})
		began := time.Now()
		assert.Zero(t, together(45, func() (err error) {
			for i := 0; i < 100 && err == nil; i++ {
				tx, _ := db.Begin()
				err = errors.Join(second(tx.Exec("100ms")), second(db.Exec("100ms")), tx.Commit())
			}
			return err
		})())
		assert.Less(t, time.Since(began), 21*time.Second, "a plain one takes 20")
	})
}

func TestSlowQueriesAndAPinnedConnectionLeaveTheLimitAlone(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		db, _ := fake.open(t, controller.Config{Max: 100, InitialLimit: 4})
		require.Zero(t, queries(db, 8, "100ms")())
		conn, err := db.Conn(t.Context())
		require.NoError(t, err)
		require.Zero(t, queries(db, 9, "100ms")())
		assert.Equal(t, 4, fake.conns.Peak())
		require.NoError(t, conn.Close())
	})
}

func TestPauseIsNotTakenForAStall(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		db, database := fake.open(t, controller.Config{Max: 100, InitialLimit: 4})
		require.NoError(t, database.Pause())
		wait := queries(db, 8, "10ms")
		pass(time.Second)
		require.NoError(t, database.Resume())
		assert.Zero(t, wait())
		assert.Equal(t, 4, fake.running.Peak())
	})
}

func TestQueueSizeAndMaxWaitRefuseCallers(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		db, database := fake.open(t, exactly(2), wrap.WithQueueSize(3), wrap.WithMaxWait(1500*time.Millisecond))
		wait := queries(db, 5, "1s")
		synctest.Wait()
		require.ErrorIs(t, db.Ping(), wrap.ErrQueueFull)
		assert.Equal(t, 1, wait(), "the last would have waited for two seconds")
		s := database.Stats()
		assert.Equal(t, []int{4, 2, 2}, []int{int(s.Completed), int(s.Rejected), fake.conns.Total()})
	})
}

// Closing a statement locks the database and then each connection that prepared it,
// so a connection that is being closed must not lock the database.
func TestStatementCanBeClosedWhileItsConnectionIsLost(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		db, _ := fake.open(t, exactly(4))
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
	})
}

func TestNothingLeaksWhileModesBoundsAndTheServerChangeUnderLoad(t *testing.T) {
	for _, opts := range [][]wrap.Option{nil, {wrap.WithMaxWait(9 * time.Millisecond)}} {
		inBubble(t, func(t *testing.T, fake *fakeDatabase) {
			fake.openTime = time.Millisecond
			db, database := fake.open(t, controller.Config{Max: 8}, opts...)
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
			require.NoError(t, database.Close())
			pass(tick)
			s := database.Stats()
			assert.Equal(t, []int{0, 0, fake.conns.Now()}, []int{s.Busy, s.Queued, s.Workers})
			assert.Zero(t, queries(db, 24, "1ms")())
		})
	}
}

func TestClosingTheDatabaseFailsThoseWhoWait(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		db, _ := fake.open(t, exactly(2))
		wait := queries(db, 10, "1s")
		synctest.Wait()
		require.NoError(t, db.Close())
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

// A fixed set of callers is tried with a lower limit. Each of them would be in time on a plain database.
func TestExperimentsCostNoCallerItsDeadline(t *testing.T) {
	for _, length := range []time.Duration{20 * time.Millisecond, 300 * time.Millisecond} {
		for _, opts := range [][]wrap.Option{nil, {wrap.WithQueueSize(0)}} {
			inBubble(t, func(t *testing.T, fake *fakeDatabase) {
				db, _ := fake.open(t, controller.Config{Max: 100}, opts...)
				end := time.Now().Add(max(100*length, 4*time.Second))
				var callers atomic.Uint64
				assert.Zero(t, together(40, func() (err error) {
					random := rand.New(rand.NewPCG(1, callers.Add(1)))
					for err == nil && time.Now().Before(end) {
						ctx, cancel := context.WithTimeout(t.Context(), 5*length/2)
						_, err = db.ExecContext(ctx, (length/2 + time.Duration(random.Int64N(int64(length)))).String())
						cancel()
					}
					return err
				})(), "queries of %v", length)
			})
		}
	}
}

func TestLimitFallsOnAContendedDatabaseWhoseCallersHaveDeadlines(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		db, database := fake.open(t, controller.Config{Max: 64})
		end := time.Now().Add(40 * time.Second)
		wait := together(64, func() (err error) {
			for err == nil && time.Now().Before(end) {
				ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
				_, err = db.ExecContext(ctx, "contended")
				cancel()
			}
			return err
		})
		lowest := 64
		for time.Now().Before(end) {
			pass(tick)
			lowest = min(lowest, database.Stats().Limit)
		}
		assert.Less(t, lowest, 28, "beyond the first halving")
		assert.Zero(t, wait())
	})
}
