// Package databases_test holds a wrapped sql.DB to a plain one, on real drivers and servers.
package databases_test

import (
	"database/sql"
	"fmt"
	"log/slog"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	_ "github.com/lib/pq"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/tidepool/tidepool/bench/internal/server"
	"github.com/tidepool/tidepool/wrap"
)

// patience is generous, since a loaded machine is slow without being wrong.
const patience = time.Minute

// An engine is a driver, a running server and their dialect.
type engine struct {
	driver, dsn string

	slow           string // takes about 20 ms
	remember       string // keeps a number in the session; has a %d
	recall         string
	identify, kill string // the second has a %d, and is empty if there is no server
	alive          string // counts the sessions with an identity; has a %d
}

func postgres(driver, url string) engine {
	return engine{
		driver: driver, dsn: url, slow: "SELECT pg_sleep(0.02)",
		remember: "SET my.number = %d", recall: "SELECT current_setting('my.number', true)",
		identify: "SELECT pg_backend_pid()", kill: "SELECT pg_terminate_backend(%d)",
		alive: "SELECT count(*) FROM pg_stat_activity WHERE pid = %d",
	}
}

func mariadb(t *testing.T) engine {
	t.Helper()
	require.NoError(t, mysql.SetLogger(new(mysql.NopLogger))) // it logs each killed connection
	return engine{
		driver: "mysql", dsn: server.StartMariaDB(t), slow: "SELECT sleep(0.02)",
		remember: "SET @number = %d", recall: "SELECT @number",
		identify: "SELECT connection_id()", kill: "KILL %d",
		alive: "SELECT count(*) FROM information_schema.processlist WHERE id = %d",
	}
}

func sqlite(t *testing.T, settings string) engine {
	t.Helper()
	return engine{
		driver: "sqlite", dsn: filepath.Join(t.TempDir(), "db") + "?_pragma=synchronous(off)&" + settings,
		slow:     "WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < 2e4) SELECT max(n) FROM up",
		remember: "PRAGMA cache_size = %d", recall: "PRAGMA cache_size",
	}
}

var placeholder = regexp.MustCompile(`\?`)

// sql puts a statement's placeholders in the engine's form.
func (e engine) sql(statement string) string {
	if !strings.HasPrefix(e.dsn, "postgres") {
		return statement
	}
	n := 0
	return placeholder.ReplaceAllStringFunc(statement, func(string) string { n++; return fmt.Sprint("$", n) })
}

func (e engine) plain(t *testing.T, size int) *sql.DB {
	t.Helper()
	db, err := sql.Open(e.driver, e.dsn)
	require.NoError(t, err)
	db.SetMaxOpenConns(size)
	t.Cleanup(func() { _ = db.Close() }) // a killed connection may fail to close
	return db
}

func (e engine) wrapped(t *testing.T, cfg wrap.Config, opts ...wrap.Option) (*sql.DB, *wrap.Database) {
	t.Helper()
	cfg.Logger = slog.New(slog.DiscardHandler)
	db, sizer, err := wrap.Open(e.driver, e.dsn, cfg, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() }) // likewise
	return db, sizer
}

func errorOf[T any](_ T, err error) error { return err }

func exec(t *testing.T, db *sql.DB, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		require.NoError(t, errorOf(db.Exec(statement)), statement)
	}
}

func scan[T any](t *testing.T, row *sql.Row) (value T) {
	t.Helper()
	require.NoError(t, row.Scan(&value))
	return value
}
