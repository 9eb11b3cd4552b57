// Package postgres_test runs both database adapters against a real PostgreSQL.
package postgres_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/bench/internal/server"
	"github.com/tidepool/tidepool/wrap"
	"github.com/tidepool/tidepool/wrap/pgxwrap"
)

// A client is a sql.DB or a pgxpool.Pool.
type client interface {
	exec(query string, args ...any) error
	// execRepeatable runs the query in a transaction at repeatable read.
	execRepeatable(query string, args ...any) error
	count(query string) (int, error)
	// hold takes a connection, runs the query on it, and returns what puts it back.
	hold(query string, args ...any) (release func(), err error)
	close()
}

type sizer interface {
	Stats() wrap.Stats
	SetBounds(minWorkers, maxWorkers int) error
}

// An adapter opens one kind of client, which is closed when the test ends.
type adapter struct {
	name    string
	plain   func(tb testing.TB, pg *server.Postgres, size int) client
	wrapped func(tb testing.TB, pg *server.Postgres, cfg wrap.Config) (client, sizer)
}

var adapters = []adapter{{"sql", plainSQL, wrappedSQL}, {"pgxpool", plainPgx, wrappedPgx}}

// fixed returns a plain client whose connections are all open already.
func (a adapter) fixed(tb testing.TB, pg *server.Postgres, size int) client {
	tb.Helper()
	c := a.plain(tb, pg, size)
	for range size {
		release, err := c.hold(updateHotRow, 0)
		require.NoError(tb, err)
		defer release()
	}
	return c
}

func errorOf[T any](_ T, err error) error { return err }

type sqlClient struct{ *sql.DB }

func plainSQL(tb testing.TB, pg *server.Postgres, size int) client {
	tb.Helper()
	db, err := sql.Open("pgx", pg.URL)
	require.NoError(tb, err)
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	tb.Cleanup(sqlClient{db}.close)
	return sqlClient{db}
}

func wrappedSQL(tb testing.TB, pg *server.Postgres, cfg wrap.Config) (client, sizer) {
	tb.Helper()
	cfg.Logger = slog.New(slog.DiscardHandler)
	db, sizer, err := wrap.Open("pgx", pg.URL, cfg)
	require.NoError(tb, err)
	tb.Cleanup(sqlClient{db}.close)
	return sqlClient{db}, sizer
}

func (c sqlClient) exec(query string, args ...any) error { return errorOf(c.Exec(query, args...)) }
func (c sqlClient) count(query string) (n int, err error) {
	err = c.QueryRow(query).Scan(&n)
	return n, err
}

// close ignores errors, which come from connections that a restart has left dead.
func (c sqlClient) close() { _ = c.Close() }

func (c sqlClient) execRepeatable(query string, args ...any) error {
	tx, err := c.BeginTx(context.Background(), &sql.TxOptions{Isolation: sql.LevelRepeatableRead})
	if err != nil {
		return err
	}
	if _, err := tx.Exec(query, args...); err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}

func (c sqlClient) hold(query string, args ...any) (func(), error) {
	conn, err := c.Conn(context.Background())
	if err != nil {
		return nil, err
	}
	return func() { _ = conn.Close() }, errorOf(conn.ExecContext(context.Background(), query, args...))
}

type pgxClient struct {
	*pgxpool.Pool
	sizer *pgxwrap.Sizer // nil if it is plain
}

func plainPgx(tb testing.TB, pg *server.Postgres, size int) client {
	tb.Helper()
	pool, err := pgxpool.New(tb.Context(), fmt.Sprintf("%s&pool_max_conns=%d", pg.URL, size))
	require.NoError(tb, err)
	tb.Cleanup(pool.Close)
	return pgxClient{pool, nil}
}

func wrappedPgx(tb testing.TB, pg *server.Postgres, cfg wrap.Config) (client, sizer) {
	tb.Helper()
	pool, sizer, err := pgxwrap.New(tb.Context(), pg.URL, cfg)
	require.NoError(tb, err)
	tb.Cleanup(pgxClient{pool, sizer}.close)
	return pgxClient{pool, sizer}, sizer
}

func (c pgxClient) exec(query string, args ...any) error {
	return errorOf(c.Exec(context.Background(), query, args...))
}

func (c pgxClient) count(query string) (n int, err error) {
	err = c.QueryRow(context.Background(), query).Scan(&n)
	return n, err
}

func (c pgxClient) close() {
	if c.sizer != nil {
		_ = c.sizer.Close() // cannot fail
	}
	c.Close()
}

func (c pgxClient) execRepeatable(query string, args ...any) error {
	ctx := context.Background()
	return pgx.BeginTxFunc(ctx, c, pgx.TxOptions{IsoLevel: pgx.RepeatableRead}, func(tx pgx.Tx) error {
		return errorOf(tx.Exec(ctx, query, args...))
	})
}

func (c pgxClient) hold(query string, args ...any) (func(), error) {
	conn, err := c.Acquire(context.Background())
	if err != nil {
		return nil, err
	}
	return conn.Release, errorOf(conn.Exec(context.Background(), query, args...))
}
