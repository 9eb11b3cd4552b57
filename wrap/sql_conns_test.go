//nolint:thelper // the functions passed to inBubble are the tests
package wrap_test

import (
	"context"
	"database/sql"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/window"
	"github.com/tidepool/tidepool/wrap"
)

// When a wrapped database opens and closes connections.

func TestUsersLimitOnOpenConnectionsIsNeverPassed(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		db, database := fake.open(t, controller.Config{Min: 4, Max: 8})
		db.SetMaxOpenConns(1)
		assert.Zero(t, load(db, 8, 3*time.Second))
		require.NoError(t, database.SetBounds(6, 12))
		assert.Zero(t, load(db, 8, 3*time.Second))
		assert.Equal(t, []int{1, 1, 1}, []int{fake.conns.Total(), database.Stats().Limit, database.Stats().Max})

		db.SetMaxOpenConns(100)
		assert.Zero(t, load(db, 50, time.Second))
		assert.Equal(t, 12, fake.conns.Peak(), "nor is Max")

		require.NoError(t, database.Close())
		assert.Equal(t, 100, db.Stats().MaxOpenConnections)
	})
}

func TestUsersLimitOnIdleConnectionsOutlastsChangesOfTheLimit(t *testing.T) {
	for _, idle := range []int{0, 3} {
		inBubble(t, func(t *testing.T, fake *fakeDatabase) {
			db, database := fake.open(t, controller.Config{Min: 8, Max: 16, NoCeiling: true})
			db.SetMaxIdleConns(idle)
			pass(time.Second)
			assert.Equal(t, idle, fake.conns.Total())
			for _, most := range []int{2, 16} {
				require.NoError(t, database.SetBounds(2, most))
				assert.Zero(t, load(db, 32, time.Second))
				synctest.Wait()
				assert.Equal(t, min(idle, most), fake.conns.Now())
			}
		})
	}
}

// As with pgx's GetPoolConnector, a connect waits until another connection is closed.
func TestConnectorOverASmallerPoolDoesNotHang(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		pool, began := make(chan struct{}, 4), time.Now()
		fake.onOpen = func(context.Context, int64) error { pool <- struct{}{}; return nil }
		fake.onClose = func() { <-pool }
		db, _ := fake.open(t, controller.Config{Max: 20})
		db.SetMaxIdleConns(0)
		assert.Zero(t, queries(db, 8, "50ms")())
		assert.Equal(t, 100*time.Millisecond, time.Since(began))
		pass(time.Second)
		assert.Empty(t, pool)
	})
}

func TestSwitchingOnWakesCallersAndCloseRestoresTheDatabasesLimits(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		db, database := fake.open(t, observing(4))
		db.SetMaxOpenConns(10)
		wait := queries(db, 128, "1s")
		pass(tick)
		assert.Equal(t, []int{10, 118}, []int{fake.running.Now(), database.Stats().Queued})

		require.NoError(t, database.SetObserveOnly(false))
		pass(time.Second)
		assert.Equal(t, []int{4, 4}, []int{fake.running.Now(), fake.conns.Now()})

		require.NoError(t, database.Close())
		synctest.Wait()
		assert.Equal(t, 10, fake.running.Now())
		assert.Zero(t, wait())
		assert.Equal(t, []int{10, 2}, []int{fake.conns.Peak(), fake.conns.Now()})
	})
}

func TestDatabaseWithNoLimitOfItsOwnIsLeftAPlainPoolOfMax(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		db, database := fake.open(t, exactly(8))
		require.NoError(t, database.SetObserveOnly(true))
		assert.Zero(t, load(db, 50, time.Second))
		assert.Equal(t, 8, fake.conns.Total())

		require.NoError(t, errors.Join(database.SetObserveOnly(false), database.SetBounds(0, 12), database.Close()))
		assert.Zero(t, load(db, 50, time.Second))
		assert.Equal(t, 12, fake.conns.Total())
	})
}

func TestSurplusIsClosedButNotTheConnectionUsedLast(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		db, _ := fake.open(t, exactly(64))
		load(db, 50, 2*time.Second)
		assert.Equal(t, 50, fake.conns.Total())
		last := connectionID(t, db)
		pass(10 * time.Minute)
		assert.Equal(t, []int{2, last}, []int{fake.conns.Now(), connectionID(t, db)})
	})
}

func TestOneCallerKeepsToOneConnectionWhateverIsOpenedAhead(t *testing.T) {
	for _, cfg := range []controller.Config{{Max: 1}, {Min: 4, Max: 8}} {
		inBubble(t, func(t *testing.T, fake *fakeDatabase) {
			db, _ := fake.open(t, cfg)
			for range 3 {
				assert.Equal(t, 1, connectionID(t, db))
				pass(45 * time.Second)
			}
			assert.Equal(t, max(1, cfg.Min), fake.conns.Total())
		})
	}
}

func TestBurstsDoNotReconnect(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		db, _ := fake.open(t, controller.Config{Max: 32})
		for range 20 {
			assert.Zero(t, queries(db, 32, "10ms")())
			pass(2 * time.Second)
		}
		assert.Equal(t, 32, fake.conns.Total())
	})
}

// burst makes n calls at once, each with 100 ms for a query of 10.
func burst(db *sql.DB, n int) (failed int) {
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	return together(n, func() error { return second(db.ExecContext(ctx, "10ms")) })()
}

func TestUsersIdleConnectionsAreKept(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		fake.openTime = 150 * time.Millisecond
		db, _ := fake.open(t, exactly(50))
		db.SetMaxIdleConns(50)
		require.Zero(t, queries(db, 40, "1s")())
		pass(time.Hour)
		assert.Equal(t, 40, fake.conns.Now())
		assert.Zero(t, burst(db, 40))
	})
}

func TestLongQueriesThatFillALoweredLimitCostNoCallerItsDeadline(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		db, database := fake.open(t, observing(100))
		usual := window.Timings{Count: 100, Total: time.Second, Max: 20 * time.Millisecond}
		require.NoError(t, wrap.Target(database).Resize(controller.Size{Max: 100, Limit: 4, Tentative: true, RunTimes: usual}))
		wait := queries(db, 20, "30s")
		synctest.Wait()
		assert.Equal(t, 4, fake.running.Now())
		assert.Zero(t, burst(db, 5))
		assert.Zero(t, wait())
	})
}

func TestBoundsCanChangeWhileTheServerIsFull(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		fake.refuseAbove.Store(5)
		db, database := fake.open(t, exactly(32))
		wait := queries(db, 32, "200ms")
		pass(2 * tick)
		require.NoError(t, database.SetBounds(0, 8))
		assert.Zero(t, wait())
	})
}

func TestExperimentsWithTheLimitDoNotReconnect(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		db, database := fake.open(t, observing(16))
		wait := together(1, func() error { assert.Zero(t, load(db, 64, 5*time.Second)); return nil })
		require.NoError(t, wrap.Target(database).Resize(controller.Size{Max: 16, Limit: 16}))
		for i := range 8 {
			limit := 8 + i%2*8
			require.NoError(t, wrap.Target(database).Resize(controller.Size{Max: 16, Limit: limit, Spare: 16 - limit}))
			pass(250 * time.Millisecond)
			assert.Equal(t, limit, fake.running.Now())
		}
		wait()
		assert.Equal(t, 16, fake.conns.Total())
	})
}

func TestMinAndTheSuggestedSizeAreOpenedAheadOfNeed(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		fake.openTime = 300 * time.Millisecond
		db, database := fake.open(t, controller.Config{Min: 4, Max: 100})
		pass(time.Second)
		assert.Equal(t, 4, fake.conns.Now())
		began := time.Now()
		assert.Zero(t, queries(db, 4, "10ms")())
		assert.Equal(t, 10*time.Millisecond, time.Since(began))

		offer{200, 30 * time.Second, time.Minute, always("50ms")}.run(db)
		s := database.Stats()
		assert.GreaterOrEqual(t, s.Workers+s.Starting, s.Suggested)
		assert.Less(t, s.Late, s.Completed/25)
	})
}

func TestConnectOutlivesTheCallerWhoGaveUp(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		fake.openTime = 300 * time.Millisecond
		db, _ := fake.open(t, controller.Config{Max: 20})
		succeeded, failed, _ := offer{100, 30 * time.Second, 200 * time.Millisecond, always("10ms")}.run(db)
		t.Logf("%d succeeded, %d failed", succeeded, failed)
		assert.Less(t, failed, succeeded/50)
	})
}

func TestConnectThatHangsHoldsNobodyUp(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		fake.onOpen = func(ctx context.Context, attempt int64) error {
			if attempt == 2 {
				return sleepIn(ctx, time.Hour)
			}
			return nil
		}
		db, database := fake.open(t, exactly(2))
		began := time.Now()
		defer queries(db, 1, "50ms")()
		synctest.Wait()
		require.NoError(t, db.Ping())
		assert.Equal(t, 50*time.Millisecond, time.Since(began), "it takes the connection that comes free")

		pass(time.Minute)
		assert.Zero(t, database.Stats().Starting, "the connect is given up")
	})
}

func TestConnectsThatHangLeaveAPlaceForTheNextCaller(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		back := time.Now().Add(time.Second)
		fake.onOpen = func(ctx context.Context, _ int64) error {
			if time.Now().Before(back) {
				return sleepIn(ctx, time.Hour)
			}
			return nil
		}
		db, _ := fake.open(t, exactly(4))
		assert.Equal(t, 4, burst(db, 4))
		pass(time.Second)
		assert.Zero(t, burst(db, 1))
	})
}

func TestConnectionsAreReplacedBeforeTheirLifetimeEnds(t *testing.T) {
	for _, most := range []int{8, 20} { // without room for successors, and with
		inBubble(t, func(t *testing.T, fake *fakeDatabase) {
			fake.openTime = 300 * time.Millisecond
			db, _ := fake.open(t, controller.Config{Min: 8, Max: most})
			db.SetConnMaxLifetime(10 * time.Second)
			pass(time.Second)
			_, _, longest := offer{50, time.Minute, time.Minute, always("10ms")}.run(db)
			assert.Less(t, longest, fake.openTime/2)
			assert.LessOrEqual(t, time.Duration(fake.oldestUsed.Load()), 10*time.Second)
			assert.LessOrEqual(t, fake.conns.Peak(), most)
			assert.InDelta(t, 8*7, fake.conns.Total(), 16)
		})
	}
}

func TestLifetimeShorterThanAnyQueryFailsNone(t *testing.T) {
	db, _, err := wrap.OpenDB(new(fakeDatabase), exactly(2)) // in real time, in which each step takes a nanosecond
	require.NoError(t, err)
	db.SetConnMaxLifetime(time.Nanosecond)
	assert.Zero(t, queries(db, 200, "0s")())
	require.NoError(t, db.Close())
}

func TestIdleTimeClosesEvenMin(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		db, _ := fake.open(t, controller.Config{Min: 4, Max: 4})
		db.SetConnMaxIdleTime(time.Second)
		assert.Zero(t, load(db, 2, time.Second))
		pass(5 * time.Second)
		opened := fake.conns.Total()
		pass(time.Minute)
		assert.Equal(t, []int{0, opened}, []int{fake.conns.Now(), fake.conns.Total()})
	})
}

func TestRefusedConnectionsAreOverloadsAndLoseNothing(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		fake.openTime = time.Millisecond
		fake.refuseAbove.Store(5)
		db, database := fake.open(t, exactly(32))
		assert.Zero(t, load(db, 32, 30*time.Second))
		assert.Less(t, fake.attempts.Load(), int64(30*25), "a few a tick")
		s := database.Stats()
		assert.EqualValues(t, fake.attempts.Load()-5, s.Overloaded)

		fake.refuseAbove.Store(0)
		assert.Zero(t, load(db, 32, time.Second))
		assert.Equal(t, 32, fake.conns.Now())
	})
}

func TestRefusalIsAnErrorWhenNoConnectionComesFree(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		db, _ := fake.open(t, exactly(8))
		fake.refuseAbove.Store(1)
		tx, err := db.Begin()
		require.NoError(t, err)
		began := time.Now()
		assert.Equal(t, 20, queries(db, 20, "0s")())
		assert.Less(t, time.Since(began), 10*time.Second)
		require.NoError(t, tx.Commit())
	})
}

func TestServerThatIsDownFailsCallersAtOnceAndIsNotHammered(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		fake.onOpen = func(context.Context, int64) error { return errDown }
		db, database := fake.open(t, controller.Config{Min: 2, Max: 8})
		began := time.Now()
		require.ErrorIs(t, db.Ping(), errDown)
		assert.Equal(t, 20, queries(db, 20, "0s")())
		assert.Zero(t, time.Since(began))
		pass(time.Minute)
		assert.Less(t, fake.attempts.Load(), int64(21+90), "one for each caller, and then about one a second")
		assert.EqualValues(t, fake.attempts.Load(), database.Stats().FailedStarts)
	})
}

func TestNoQueryFailsAfterARestartLeavesManyDeadConnections(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		db, _ := fake.open(t, controller.Config{Min: 16, Max: 16})
		queries(db, 8, "1ms")()
		pass(time.Second) // the other eight are in reserve
		fake.restarts.Add(1)
		assert.Zero(t, queries(db, 1, "1ms")())
		assert.Zero(t, queries(db, 4, "1ms")())
	})
}

func TestTimeoutsThatDestroyConnectionsCauseNoGrowth(t *testing.T) {
	inBubble(t, func(t *testing.T, fake *fakeDatabase) {
		fake.openTime = 5 * time.Millisecond
		db, _ := fake.open(t, controller.Config{Max: 128})
		together(40, func() error { return timeOut(db) })()
		assert.Greater(t, fake.conns.Total(), 500)
		assert.Less(t, fake.conns.Peak(), 100, "one for each caller, and some ahead of need")
	})
}

func timeOut(db *sql.DB) (err error) {
	for range 100 {
		ctx, cancel := context.WithTimeout(context.Background(), 20*time.Millisecond)
		_, err = db.ExecContext(ctx, "100ms")
		cancel()
	}
	return err
}
