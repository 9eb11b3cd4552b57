package pgxwrap_test

import (
	"context"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/internal/gauge"
	"github.com/tidepool/tidepool/wrap"
	"github.com/tidepool/tidepool/wrap/pgxwrap"
)

// A fakeServer speaks just enough of PostgreSQL's protocol. It sleeps for a query that is a duration,
// and fails one of five letters with that SQLSTATE. bench/postgres has the tests against a real one.
type fakeServer struct {
	openTime       time.Duration
	unreachable    atomic.Bool
	conns, running gauge.Gauge
}

func (f *fakeServer) config(t *testing.T, settings string) *pgxpool.Config {
	t.Helper()
	config, err := pgxpool.ParseConfig("host=127.0.0.1 user=u sslmode=disable " + settings)
	require.NoError(t, err)
	config.ConnConfig.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) {
		if f.unreachable.Load() {
			<-ctx.Done()
			return nil, ctx.Err()
		}
		time.Sleep(f.openTime)
		client, server := net.Pipe()
		f.conns.Add(1)
		go f.serve(server)
		return client, nil
	}
	return config
}

func open(t *testing.T, config *pgxpool.Config, cfg wrap.Config, opts ...wrap.Option) (*pgxpool.Pool, *pgxwrap.Sizer) {
	t.Helper()
	pool, sizer, err := pgxwrap.NewWithConfig(t.Context(), config, cfg, opts...)
	require.NoError(t, err)
	t.Cleanup(func() {
		require.NoError(t, sizer.Close())
		pool.Close()
		synctest.Wait()
	})
	return pool, sizer
}

func (f *fakeServer) serve(conn net.Conn) {
	defer f.conns.Add(-1)
	defer conn.Close() //nolint:errcheck // a pipe
	backend := pgproto3.NewBackend(conn, conn)
	if _, err := backend.ReceiveStartupMessage(); err != nil {
		return
	}
	for backend.Send(new(pgproto3.AuthenticationOk)); ; {
		backend.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'})
		if backend.Flush() != nil {
			return
		}
		message, _ := backend.Receive()
		query, ok := message.(*pgproto3.Query)
		if !ok {
			return
		}
		if d, err := time.ParseDuration(query.String); err == nil {
			f.running.Work(d)
		} else if len(query.String) == len("40001") && query.String != "begin" {
			backend.Send(&pgproto3.ErrorResponse{Severity: "ERROR", Code: query.String})
			continue
		}
		backend.Send(new(pgproto3.CommandComplete))
	}
}
