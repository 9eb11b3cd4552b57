//nolint:thelper // the functions passed to onEveryAdapter are the tests
package postgres_test

import (
	"context"
	"database/sql"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tidepool/tidepool/bench/internal/server"
	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/wrap"
)

func exactly(n int) controller.Config { return controller.Config{Max: n, NoCeiling: true} }

func together(n int, fn func(i int) error) error {
	var group errgroup.Group
	for i := range n {
		group.Go(func() error { return fn(i) })
	}
	return group.Wait()
}

func scan[T any](t *testing.T, row *sql.Row) (value T) {
	t.Helper()
	require.NoError(t, row.Scan(&value))
	return value
}

func count(t *testing.T, db client, query string) int {
	t.Helper()
	n, err := db.count(query)
	require.NoError(t, err)
	return n
}

func onEveryAdapter(t *testing.T, test func(*testing.T, adapter)) {
	for _, a := range adapters {
		t.Run(a.name, func(t *testing.T) { test(t, a) })
	}
}

func openWrapped(t *testing.T, pg *server.Postgres, cfg controller.Config) (sqlClient, sizer) {
	db, sizer := wrappedSQL(t, pg, cfg)
	return db.(sqlClient), sizer
}

func awaitRest(t *testing.T, sizer sizer) {
	t.Helper()
	assert.Eventually(t, func() bool { s := sizer.Stats(); return s.Busy+s.Queued == 0 }, giveUpAfter, 10*time.Millisecond, "slots were lost")
}

const countConnections = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'"

func TestPgxKeepsItsFeatures(t *testing.T) {
	db, _ := openWrapped(t, startServer(t), exactly(4))

	t.Run("its own argument types", func(t *testing.T) {
		assert.Equal(t, 3, scan[int](t, db.QueryRow("SELECT cardinality($1::int[])", []int32{4, 5, 6})))
		assert.Equal(t, 7, scan[int](t, db.QueryRow("SELECT @n::int", pgx.NamedArgs{"n": 7})))
	})
	t.Run("column types", func(t *testing.T) {
		rows, err := db.Query("SELECT 1::numeric(5, 2)")
		require.NoError(t, err)
		columns, err := rows.ColumnTypes()
		require.NoError(t, errors.Join(err, rows.Close()))
		precision, scale, _ := columns[0].DecimalSize()
		assert.Equal(t, []any{"NUMERIC", int64(5), int64(2)}, []any{columns[0].DatabaseTypeName(), precision, scale})
	})
	t.Run("transactions", func(t *testing.T) {
		tx, err := db.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelSerializable})
		require.NoError(t, err)
		assert.Equal(t, "serializable", scan[string](t, tx.QueryRow("SHOW transaction_isolation")))
		require.NoError(t, errorOf(tx.Exec("DELETE FROM hot")))
		require.NoError(t, tx.Rollback())
		assert.Equal(t, 4, scan[int](t, db.QueryRow("SELECT count(*) FROM hot")))
	})
	t.Run("prepared statements", func(t *testing.T) {
		stmt, err := db.Prepare(updateHotRow)
		require.NoError(t, err)
		require.NoError(t, together(200, func(i int) error { return errorOf(stmt.Exec(i % 4)) }))
		require.NoError(t, stmt.Close())
		assert.Equal(t, 200, scan[int](t, db.QueryRow("SELECT sum(n) FROM hot")))
		assert.Zero(t, scan[int](t, db.QueryRow("SELECT count(*) FROM pg_prepared_statements WHERE statement LIKE 'UPDATE%'")))
	})
	t.Run("its errors", func(t *testing.T) {
		var pgErr *pgconn.PgError
		require.ErrorAs(t, errorOf(db.Exec("SELECT 1/0")), &pgErr)
		assert.Equal(t, "22012", pgErr.Code)
	})
	t.Run("COPY on a connection of one's own", func(t *testing.T) {
		ctx := t.Context()
		conn, err := db.Conn(ctx)
		require.NoError(t, err)
		require.NoError(t, errorOf(conn.ExecContext(ctx, "CREATE TEMP TABLE mine (n int)")))
		require.NoError(t, conn.Raw(func(raw any) error {
			inner, err := wrap.DriverConn(ctx, raw)
			if err != nil {
				return err
			}
			return errorOf(inner.(*stdlib.Conn).Conn().CopyFrom(ctx, pgx.Identifier{"mine"}, []string{"n"}, pgx.CopyFromRows([][]any{{7}})))
		}))
		assert.Equal(t, 7, scan[int](t, conn.QueryRowContext(ctx, "SELECT n FROM mine")))
		require.NoError(t, conn.Close())
	})
}

func TestServerSeesNoMoreConnectionsThanMax(t *testing.T) {
	onEveryAdapter(t, func(t *testing.T, a adapter) {
		db, sizer := a.wrapped(t, startServer(t), controller.Config{Min: 8, Max: 8})
		settlesAt := func(n int) {
			assert.Eventually(t, func() bool { open, _ := db.count(countConnections); return open == n }, giveUpAfter, 10*time.Millisecond)
		}
		settlesAt(8)
		var over atomic.Int64
		require.NoError(t, together(1000, func(int) error {
			open, err := db.count(countConnections + " AND pg_sleep(0.001) IS NOT NULL")
			if open > 8 {
				over.Add(1)
			}
			return err
		}))
		assert.Zero(t, over.Load())
		require.NoError(t, sizer.SetBounds(2, 2))
		settlesAt(2)
	})
}

func TestNothingIsLostWhenTheServerRefusesConnections(t *testing.T) {
	db, sizer := openWrapped(t, startServer(t, "max_connections=6"), exactly(32))
	require.NoError(t, together(1000, func(i int) error { return sleep(db, i) }))
	assert.LessOrEqual(t, sizer.Stats().Workers, 6)
	assert.Eventually(t, func() bool { return sizer.Stats().Overloaded > 0 }, giveUpAfter, 10*time.Millisecond)
}

func TestCancellationAtAnyMomentLosesNoSlot(t *testing.T) {
	db, sizer := openWrapped(t, startServer(t), exactly(4))
	stmt, err := db.Prepare("SELECT generate_series(1, 1000) FROM pg_sleep(0.001)")
	require.NoError(t, err)
	attempt := func(patience time.Duration) error {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel() // which alone ends the transaction and its rows
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		rows, err := tx.StmtContext(ctx, stmt).QueryContext(ctx)
		if err == nil && rows.Next() && patience%2 == 0 {
			return errors.Join(rows.Close(), tx.Commit())
		}
		return err
	}
	_ = together(16, func(caller int) error {
		for i := range 40 {
			_ = attempt(time.Duration(i)*time.Millisecond + time.Duration(caller))
		}
		return nil
	})
	awaitRest(t, sizer)
	require.NoError(t, together(16, func(i int) error { return hotRows(db, i) }))
}

func TestConflictsCountAsOverload(t *testing.T) {
	db, sizer := openWrapped(t, startServer(t), exactly(2))
	tx, err := db.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelRepeatableRead})
	require.NoError(t, err)
	require.NoError(t, errorOf(tx.Exec("SELECT FROM hot")))
	require.NoError(t, hotRows(db, 0))
	require.Error(t, errorOf(tx.Exec(updateHotRow, 0)))
	require.NoError(t, tx.Rollback())
	assert.Eventually(t, func() bool { return sizer.Stats().Overloaded == 1 }, giveUpAfter, 10*time.Millisecond)
}

// dbtx is what sqlc generates for pgx.
type dbtx interface {
	Exec(context.Context, string, ...any) (pgconn.CommandTag, error)
	Query(context.Context, string, ...any) (pgx.Rows, error)
	QueryRow(context.Context, string, ...any) pgx.Row
	CopyFrom(context.Context, pgx.Identifier, []string, pgx.CopyFromSource) (int64, error)
	SendBatch(context.Context, *pgx.Batch) pgx.BatchResults
}

func TestEachUseOfAPgxpoolIsOneTaskWithItsOutcome(t *testing.T) {
	ctx := t.Context()
	c, sizer := wrappedPgx(t, startServer(t), controller.Config{Max: 8, InitialLimit: 1})
	var db dbtx = c.(pgxClient).Pool
	const conflict = "DO $$ BEGIN RAISE serialization_failure; END $$"

	rows, err := db.Query(ctx, "SELECT generate_series(1, 3)")
	require.NoError(t, err)
	for rows.Next() { // needs a second connection
		require.NoError(t, errorOf(db.Exec(ctx, updateHotRow, 0)))
	}
	require.NoError(t, rows.Err())
	require.ErrorIs(t, db.QueryRow(ctx, "SELECT WHERE false").Scan(), pgx.ErrNoRows)
	require.Error(t, db.QueryRow(ctx, conflict).Scan())
	batch := new(pgx.Batch)
	batch.Queue(conflict)
	require.Error(t, db.SendBatch(ctx, batch).Close())
	require.Error(t, errorOf(db.CopyFrom(ctx, pgx.Identifier{"hot"}, []string{"id"}, pgx.CopyFromRows([][]any{{0}}))), "a duplicate")

	s := sizer.Stats()
	assert.Equal(t, []uint64{8, 3, 2}, []uint64{s.Completed, s.Failed, s.Overloaded})
}
