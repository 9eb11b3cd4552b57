// Package logs checks that the logs of real database servers are read as the statements that were sent.
package logs

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/bench/internal/server"
	"github.com/tidepool/tidepool/sim/trace"
)

// sleeps are the statements' least durations. They shorten, so that taking an end for a start would make them overlap.
var sleeps = []time.Duration{200 * time.Millisecond, 100 * time.Millisecond, 10 * time.Millisecond}

// decoys are lines of a statement that look like the log's own.
const decoys = "/*\n# Query_time: 99.0  Lock_time: 0.0\nduration: 99000.000 ms  statement: a, \"b\"\n*/"

// read waits until a log has as many tasks as were sent, since a server may write it after it has answered.
func read(t *testing.T, path string, tasks int) (got *trace.Trace) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		var err error
		got, err = trace.Load(context.Background(), trace.Options{}, path)
		require.NoError(t, err)
		require.Len(t, got.Tasks, tasks)
	}, time.Minute, 20*time.Millisecond, path)
	return got
}

func TestPostgresLogsGiveTheStatementsThatWereSent(t *testing.T) {
	pg := server.StartPostgres(t, "logging_collector=on", "log_destination=stderr,csvlog,jsonlog", "log_filename=statements.log",
		"log_min_messages=warning", "log_line_prefix=%s %m [%p] %q%u@%d ", "session_preload_libraries=auto_explain")
	admin, err := pgx.Connect(t.Context(), pg.URL)
	require.NoError(t, err)
	var dir string
	require.NoError(t, admin.QueryRow(t.Context(), "SHOW data_directory").Scan(&dir))
	require.NoError(t, admin.Close(t.Context()))

	began, sent := time.Now(), 0
	for _, settings := range []map[string]string{
		{"log_min_duration_statement": "0"},
		{"log_min_duration_statement": "0", "auto_explain.log_min_duration": "0"},
		{"log_duration": "on", "log_statement": "all"},
	} {
		for _, protocol := range []pgx.QueryExecMode{pgx.QueryExecModeSimpleProtocol, pgx.QueryExecModeExec} {
			cfg, err := pgx.ParseConfig(pg.URL)
			require.NoError(t, err)
			cfg.RuntimeParams, cfg.DefaultQueryExecMode = settings, protocol
			conn, err := pgx.ConnectConfig(t.Context(), cfg)
			require.NoError(t, err)
			for _, sleep := range sleeps {
				_, err = conn.Exec(t.Context(), "SELECT pg_sleep($1) "+decoys, sleep.Seconds())
				require.NoError(t, err)
				sent++
			}
			require.NoError(t, conn.Close(t.Context()))
		}
	}
	pg.Stop()

	const slack = 20 * time.Millisecond // times are cut to milliseconds
	for _, name := range []string{"statements.log", "statements.csv", "statements.json"} {
		got := read(t, filepath.Join(dir, "log", name), sent)
		assert.Equal(t, "postgres", got.Source.Format)
		assert.WithinRange(t, got.Start, began.Add(-slack), time.Now(), name)
		var ended time.Duration
		for i, task := range got.Tasks {
			assert.GreaterOrEqual(t, task.Duration, sleeps[i%len(sleeps)], "%s: task %d", name, i)
			assert.GreaterOrEqual(t, task.Arrival, ended-slack, "%s: task %d overlaps the one before", name, i)
			ended = task.Arrival + task.Duration
		}
		assert.LessOrEqual(t, ended, time.Since(began), name)
	}
}

func TestMariaDBSlowLogGivesTheStatementsThatWereSent(t *testing.T) {
	path := filepath.Join(t.TempDir(), "slow.log")
	db, err := sql.Open("mysql", server.StartMariaDB(t, "--slow-query-log", "--slow-query-log-file="+path, "--long-query-time=3600"))
	require.NoError(t, err)
	defer func() { require.NoError(t, db.Close()) }()

	began := time.Now()
	for _, sleep := range sleeps {
		_, err = db.ExecContext(t.Context(), fmt.Sprintf("SET STATEMENT long_query_time = 0 FOR SELECT SLEEP(%g) %s", sleep.Seconds(), decoys))
		require.NoError(t, err)
	}

	got := read(t, path, len(sleeps))
	assert.Equal(t, "mariadb", got.Source.Format)
	slices.SortFunc(got.Tasks, func(a, b trace.Task) int { return cmp.Compare(b.Duration, a.Duration) }) // its times are in whole seconds
	var work time.Duration
	for i, task := range got.Tasks {
		assert.GreaterOrEqual(t, task.Duration, sleeps[i]*9/10) // SLEEP may end a little early
		work += task.Duration
	}
	assert.LessOrEqual(t, work, time.Since(began))
}
