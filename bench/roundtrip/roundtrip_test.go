package roundtrip

import (
	"context"
	"database/sql"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/bench/internal/server"
	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/report"
	"github.com/tidepool/tidepool/internal/tracetest"
	"github.com/tidepool/tidepool/internal/workload"
	"github.com/tidepool/tidepool/pool"
	"github.com/tidepool/tidepool/record"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/baseline"
	"github.com/tidepool/tidepool/sim/trace"
	"github.com/tidepool/tidepool/sim/tune"
	"github.com/tidepool/tidepool/wrap"
)

const (
	dayLength   = 25 * time.Second
	targetWait  = 20 * time.Millisecond
	currentSize = 64
	// statement tells when the server began it, so that waits too are measured without asking Tidepool.
	statement = "SELECT statement_timestamp() FROM pg_sleep($1)"
)

// A query runs the statement, and returns when it began.
type query func(seconds float64) (began time.Time, err error)

func BenchmarkRoundTrip(b *testing.B) {
	m := new(meter)
	connection, err := pgx.ParseConfig(server.StartPostgres(b).URL)
	require.NoError(b, err)
	connection.DialFunc, connection.DefaultQueryExecMode = m.dial, pgx.QueryExecModeExec
	connection.TLSConfig, connection.Fallbacks = nil, nil
	recording, startDelay := recordDay(b, m, connection)

	for _, c := range []struct {
		kind string
		open func(*testing.B, *pgx.ConnConfig, controller.Config) query
	}{
		{"database", openWrapped},
		{"pool", openPool},
	} {
		b.Run(c.kind, func(b *testing.B) {
			result, err := tune.Tune(b.Context(), recording, tune.Options{
				Config:  controller.Config{Min: 1, TargetWait: targetWait},
				Model:   sim.Model{StartDelay: startDelay},
				For:     c.kind,
				Current: &baseline.Fixed{Size: currentSize},
			})
			require.NoError(b, err)
			predicted := result.Adaptive.Best
			b.Log(report.Report{Found: result.Evidence}.Verdict(), "\n", report.Report{Found: result.Evidence}.Config())

			within, seconds := runDay(b, m, c.open(b, connection, predicted.Config), 2)
			b.ReportMetric(100*predicted.WithinTarget, "%within-predicted")
			b.ReportMetric(100*within, "%within-actual")
			b.ReportMetric(predicted.WorkerSeconds, "conn-s-predicted")
			b.ReportMetric(seconds, "conn-s-actual")
			b.ReportMetric(0, "ns/op")
			assert.InDelta(b, within, predicted.WithinTarget, 0.02, "share within target")
			assert.InEpsilon(b, seconds, predicted.WorkerSeconds, 0.15, "worker-seconds")
		})
	}
}

// recordDay observes a database of a fixed size. It also returns how long a connection takes to open.
func recordDay(b *testing.B, m *meter, connection *pgx.ConnConfig) (*trace.Trace, time.Duration) {
	b.Helper()
	began := time.Now()
	const samples = 10
	for range samples {
		conn, err := pgx.ConnectConfig(b.Context(), connection)
		require.NoError(b, err)
		require.NoError(b, conn.Close(b.Context()))
	}
	startDelay := time.Since(began) / samples

	path := filepath.Join(b.TempDir(), "day.csv")
	recorder, err := record.Create(path)
	require.NoError(b, err)
	db, _, err := wrap.OpenDB(stdlib.GetConnector(*connection), controller.Config{Max: currentSize, ObserveOnly: true}, wrap.WithRecorder(recorder))
	require.NoError(b, err)
	db.SetMaxOpenConns(currentSize)
	db.SetMaxIdleConns(currentSize)
	runDay(b, m, queryDB(db), 1)
	require.NoError(b, db.Close())
	require.NoError(b, recorder.Close())

	recording, err := trace.Load(b.Context(), trace.Options{}, path)
	require.NoError(b, err)
	return recording, startDelay
}

// runDay offers load that rises and falls, whatever the waits. Each seed is another day of the same shape.
func runDay(b *testing.B, m *meter, run query, seed uint64) (within, connectionSeconds float64) {
	b.Helper()
	tasks := tracetest.Generate(b, workload.Daily(30, 300, dayLength), 100*time.Millisecond, seed).Tasks
	_, err := run(0.5) // time for the first connections, which the model has ready at time 0
	require.NoError(b, err)

	var inTime atomic.Int64
	var running sync.WaitGroup
	start, before := time.Now(), m.add(0)
	for _, task := range tasks {
		time.Sleep(time.Until(start.Add(task.Arrival)))
		running.Go(func() {
			submitted := time.Now()
			if began, err := run(task.Duration.Seconds()); assert.NoError(b, err) && began.Sub(submitted) <= targetWait {
				inTime.Add(1)
			}
		})
	}
	running.Wait()
	return float64(inTime.Load()) / float64(len(tasks)), m.add(0) - before
}

func queryDB(db *sql.DB) query {
	return func(seconds float64) (began time.Time, err error) {
		err = db.QueryRow(statement, seconds).Scan(&began)
		return began, err
	}
}

func openWrapped(b *testing.B, connection *pgx.ConnConfig, cfg controller.Config) query {
	b.Helper()
	db, _, err := wrap.OpenDB(stdlib.GetConnector(*connection), cfg)
	require.NoError(b, err)
	b.Cleanup(func() { assert.NoError(b, db.Close()) })
	return queryDB(db)
}

func openPool(b *testing.B, connection *pgx.ConnConfig, cfg controller.Config) query {
	b.Helper()
	background := context.Background()
	p, err := pool.NewResourcePool(cfg,
		func(ctx context.Context) (*pgx.Conn, error) { return pgx.ConnectConfig(ctx, connection) },
		func(conn *pgx.Conn) error { return conn.Close(background) })
	require.NoError(b, err)
	b.Cleanup(func() { assert.NoError(b, p.Close(background)) })
	return func(seconds float64) (began time.Time, err error) {
		err = p.Use(background, func(ctx context.Context, conn *pgx.Conn) error {
			return conn.QueryRow(ctx, statement, seconds).Scan(&began)
		})
		return began, err
	}
}
