package databases_test

import (
	"context"
	"database/sql"
	"errors"
	"go/build"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/uptrace/bun/driver/pgdriver"
	"golang.org/x/sync/errgroup"

	"github.com/tidepool/tidepool/bench/internal/server"
	"github.com/tidepool/tidepool/wrap"
)

// Cases that random programs are unlikely to draw.

func together(n int, fn func() error) error {
	var group errgroup.Group
	for range n {
		group.Go(fn)
	}
	return group.Wait()
}

// idleForAges lets as many ticks pass as there are in a minute by default. The database's Interval must be a millisecond.
func idleForAges() { time.Sleep(600 * time.Millisecond) }

// holdRow locks the row of table one, until the test ends.
func holdRow(t *testing.T, e engine) {
	t.Helper()
	db := e.plain(t, 1)
	exec(t, db, "CREATE TABLE one (n int)", "INSERT INTO one VALUES (0)")
	tx, err := db.Begin()
	require.NoError(t, err)
	require.NoError(t, errorOf(tx.Exec("UPDATE one SET n = 1")))
	t.Cleanup(func() { assert.NoError(t, tx.Rollback()) })
}

// assertOverload checks that the last statement fails and counts as an overload, and that a mistake does not.
func assertOverload(t *testing.T, db *sql.DB, sizer *wrap.Database, settings string) {
	t.Helper()
	exec(t, db, settings)
	require.Error(t, errorOf(db.Exec("UPDATE one SET n = 2")))
	require.Error(t, errorOf(db.Exec("UPDATE missing SET n = 2")))
	s := sizer.Stats()
	assert.Equal(t, []uint64{2, 1}, []uint64{s.Failed, s.Overloaded})
}

func TestMariaDB(t *testing.T) {
	e := mariadb(t)
	t.Run("a statement belongs to the database that it was prepared in", func(t *testing.T) {
		exec(t, e.plain(t, 1), "CREATE DATABASE b", "CREATE TABLE test.t AS SELECT 'test' AS name", "CREATE TABLE b.t AS SELECT 'b' AS name")
		const query = "SELECT name FROM t WHERE ?"
		for _, observe := range []bool{false, true} {
			db, _ := e.wrapped(t, wrap.Config{Max: 4, ObserveOnly: observe})
			require.NoError(t, errorOf(db.Prepare(query)))
			conn, err := db.Conn(t.Context())
			require.NoError(t, err)
			require.NoError(t, errorOf(conn.ExecContext(t.Context(), "USE b")))
			assert.Equal(t, "b", scan[string](t, conn.QueryRowContext(t.Context(), query, 1)))
			require.NoError(t, conn.Close())
		}
	})
	t.Run("a lock wait that times out is an overload", func(t *testing.T) {
		holdRow(t, e)
		db, sizer := e.wrapped(t, wrap.Config{Max: 1})
		assertOverload(t, db, sizer, "SET innodb_lock_wait_timeout = 0")
	})
}

func TestSQLite(t *testing.T) {
	t.Run("one connection is one connection", func(t *testing.T) {
		db, _ := sqlite(t, "").wrapped(t, wrap.Config{Min: 4, Max: 8})
		db.SetMaxOpenConns(1)
		exec(t, db, "CREATE TABLE t (n int)")
		require.NoError(t, together(200, func() error { return errorOf(db.Exec("INSERT INTO t VALUES (1)")) }))
	})
	t.Run("a database in memory is kept", func(t *testing.T) {
		db, _ := engine{driver: "sqlite", dsn: ":memory:"}.wrapped(t, wrap.Config{Max: 1, Interval: time.Millisecond})
		require.NoError(t, together(50, func() error {
			return errorOf(db.Exec("CREATE TABLE IF NOT EXISTS t (n int); INSERT INTO t VALUES (1)"))
		}))
		idleForAges()
		assert.Equal(t, 50, scan[int](t, db.QueryRow("SELECT count(*) FROM t")))
	})
	t.Run("SQLITE_BUSY is an overload", func(t *testing.T) {
		e := sqlite(t, "")
		holdRow(t, e)
		db, sizer := e.wrapped(t, wrap.Config{Max: 1})
		assertOverload(t, db, sizer, "PRAGMA busy_timeout = 0")
	})
}

func TestPostgreSQL(t *testing.T) {
	url := server.StartPostgres(t).URL
	pgx, pq := postgres("pgx", url), postgres("postgres", url)

	t.Run("a statement prepared again sees a new column", func(t *testing.T) {
		db, _ := pq.wrapped(t, wrap.Config{Max: 1})
		exec(t, db, "CREATE TABLE wide AS SELECT 1 AS a")
		require.NoError(t, errorOf(db.Prepare("SELECT * FROM wide")))
		exec(t, db, "ALTER TABLE wide ADD b int DEFAULT 2")
		stmt, err := db.Prepare("SELECT * FROM wide")
		require.NoError(t, err)
		require.NoError(t, stmt.QueryRow().Scan(new(int), new(int)))
	})
	t.Run("statements are closed inside transactions", func(t *testing.T) {
		db, _ := pq.wrapped(t, wrap.Config{Max: 4})
		require.NoError(t, together(16, func() error {
			for range 50 {
				stmt, err := db.Prepare("SELECT $1::int")
				if err != nil {
					return err
				}
				tx, err := db.Begin()
				if err != nil {
					return err
				}
				if err := errors.Join(errorOf(tx.Stmt(stmt).Exec(1)), stmt.Close(), tx.Commit()); err != nil {
					return err
				}
			}
			return nil
		}))
	})
	t.Run("an advisory lock is kept", func(t *testing.T) {
		db, _ := pgx.wrapped(t, wrap.Config{Max: 1, Interval: time.Millisecond})
		exec(t, db, "SELECT pg_advisory_lock(7)")
		idleForAges()
		assert.True(t, scan[bool](t, db.QueryRow("SELECT pg_advisory_unlock(7)")))
	})
	t.Run("rows scan as the driver has them", func(t *testing.T) {
		if !slices.Contains(build.Default.ReleaseTags, "go1.27") {
			t.Skip("this needs driver.RowsColumnScanner")
		}
		db, _ := pgx.wrapped(t, wrap.Config{Max: 1})
		assert.Equal(t, []int64{1, 2}, scan[[]int64](t, db.QueryRow("SELECT '{1, 2}'::bigint[]")))
	})
	t.Run("a connector over a smaller pgxpool", func(t *testing.T) {
		pool, err := pgxpool.New(t.Context(), url+"&pool_max_conns=4")
		require.NoError(t, err)
		defer pool.Close()
		db, _, err := wrap.OpenDB(stdlib.GetPoolConnector(pool), wrap.Config{Max: 20})
		require.NoError(t, err)
		db.SetMaxIdleConns(0)
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		require.NoError(t, together(8, func() error { return errorOf(db.ExecContext(ctx, "SELECT pg_sleep(0.05)")) }))
		assert.Eventually(t, func() bool { return pool.Stat().AcquiredConns() == 0 }, patience, interval)
		require.NoError(t, db.Close())
	})
	t.Run("a transaction that locks a row and then queries the database", func(t *testing.T) {
		db, _ := pgx.wrapped(t, wrap.Config{Max: 100, InitialLimit: 2})
		exec(t, db, "CREATE TABLE hot AS SELECT 0 AS n")
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		require.NoError(t, together(40, func() error {
			tx, err := db.BeginTx(ctx, nil)
			if err != nil {
				return err
			}
			return errors.Join(errorOf(tx.Exec("UPDATE hot SET n = n + 1")), db.PingContext(ctx), tx.Commit())
		}))
	})
	t.Run("a lock not granted is an overload", func(t *testing.T) {
		holdRow(t, pgx)
		const settings = "SET lock_timeout = 1"
		for _, e := range []engine{pgx, pq} {
			db, sizer := e.wrapped(t, wrap.Config{Max: 1})
			assertOverload(t, db, sizer, settings)
		}
		db, sizer, err := wrap.OpenDB(pgdriver.NewConnector(pgdriver.WithDSN(url)), wrap.Config{Max: 1})
		require.NoError(t, err)
		assertOverload(t, db, sizer, settings)
		require.NoError(t, db.Close())
	})
}
