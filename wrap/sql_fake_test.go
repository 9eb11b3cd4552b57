package wrap_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/gauge"
	"github.com/tidepool/tidepool/wrap"
)

var (
	errTooMany = stateError("53300")
	errDown    = errors.New("connection refused")
)

type stateError string

func (e stateError) Error() string    { return "SQLSTATE " + string(e) }
func (e stateError) SQLState() string { return string(e) }

// A fakeDatabase runs queries that are durations, and returns their arguments as a row. The query
// "id" returns its connection's number. Any other fails, with itself as its SQLSTATE.
// bench/databases has the tests against real drivers and servers.
type fakeDatabase struct {
	openTime time.Duration
	basic    bool // its connections have no optional interface
	onOpen   func(ctx context.Context, attempt int64) error
	onClose  func()

	opening                         sync.Mutex
	refuseAbove, restarts, attempts atomic.Int64
	oldestUsed                      atomic.Int64 // the age of a connection as a query began
	conns, statements, running      gauge.Gauge
}

func (f *fakeDatabase) open(tb testing.TB, cfg controller.Config, opts ...wrap.Option) (*sql.DB, *wrap.Database) {
	tb.Helper()
	cfg.Logger = slog.New(slog.DiscardHandler)
	db, database, err := wrap.OpenDB(f, cfg, opts...)
	require.NoError(tb, err)
	tb.Cleanup(func() {
		require.NoError(tb, db.Close())
		if _, bubbled := tb.(*testing.T); bubbled {
			synctest.Wait()
		}
		require.Zero(tb, f.conns.Now(), "connections left open")
		require.Zero(tb, f.statements.Now(), "statements left open")
		s := database.Stats()
		require.Zero(tb, s.Busy+s.Queued+s.Workers, "%+v", s)
	})
	return db, database
}

// plain returns what a wrapped database replaces.
func (f *fakeDatabase) plain(tb testing.TB, size int) *sql.DB {
	tb.Helper()
	db := sql.OpenDB(f)
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	tb.Cleanup(func() { require.NoError(tb, db.Close()) })
	return db
}

func (f *fakeDatabase) Driver() driver.Driver            { return f }
func (f *fakeDatabase) Open(string) (driver.Conn, error) { return f.Connect(context.Background()) }

func (f *fakeDatabase) Connect(ctx context.Context) (driver.Conn, error) {
	id := f.attempts.Add(1)
	if f.onOpen != nil {
		if err := f.onOpen(ctx, id); err != nil {
			return nil, err
		}
	}
	f.opening.Lock()
	if most := f.refuseAbove.Load(); most != 0 && int64(f.conns.Now()) >= most {
		f.opening.Unlock()
		return nil, errTooMany
	}
	f.conns.Add(1)
	f.opening.Unlock()
	if err := sleepIn(ctx, f.openTime); err != nil {
		f.conns.Add(-1)
		return nil, err
	}
	c := &fakeConn{db: f, id: id, born: time.Now(), restarts: f.restarts.Load()}
	if f.basic {
		return struct{ driver.Conn }{c}, nil
	}
	return c, nil
}

func sleepIn(ctx context.Context, d time.Duration) error {
	if d == 0 {
		return nil
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

type fakeConn struct {
	db           *fakeDatabase
	id, restarts int64
	born         time.Time
	dead         bool
}

func (c *fakeConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	d, err := time.ParseDuration(query)
	switch {
	case c.dead || c.restarts != c.db.restarts.Load():
		return nil, driver.ErrBadConn
	case query == "id":
		return &fakeRows{row: []driver.Value{c.id}}, nil
	case query == "contended":
		n := time.Duration(c.db.running.Now())
		d = time.Millisecond * (1000 + 20*n + 5*n*n) / 100 // best at 14 at once
	case query == "task":
		return nil, runTask(ctx)
	case err != nil:
		return nil, stateError(query)
	}
	if d > 0 {
		if age := int64(time.Since(c.born)); age > c.db.oldestUsed.Load() {
			c.db.oldestUsed.Store(age)
		}
		c.db.running.Add(1)
		defer c.db.running.Add(-1)
		if err := sleepIn(ctx, d); err != nil {
			c.dead = true
			return nil, err
		}
	}
	row := make([]driver.Value, len(args))
	for i, arg := range args {
		row[i] = arg.Value
	}
	return &fakeRows{row: row}, nil
}

func (c *fakeConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	_, err := c.QueryContext(ctx, query, args)
	return driver.ResultNoRows, err
}

// An option is an argument for the driver, which removes it. A list is one that only it can take.
type (
	option struct{}
	list   []int
)

func (c *fakeConn) CheckNamedValue(arg *driver.NamedValue) error {
	switch value := arg.Value.(type) {
	case option:
		return driver.ErrRemoveArgument
	case list:
		arg.Value = int64(len(value))
		return nil
	}
	return driver.ErrSkip
}

func (c *fakeConn) IsValid() bool             { return !c.dead }
func (c *fakeConn) Begin() (driver.Tx, error) { return c, nil }
func (c *fakeConn) Commit() error             { return nil }
func (c *fakeConn) Rollback() error           { return nil }

func (c *fakeConn) Close() error {
	if c.db.onClose != nil {
		c.db.onClose()
	}
	c.db.conns.Add(-1)
	return nil
}

func (c *fakeConn) Prepare(query string) (driver.Stmt, error) {
	c.db.statements.Add(1)
	return &fakeStmt{c, query}, nil
}

// A fakeStmt takes one argument.
type fakeStmt struct {
	conn  *fakeConn
	query string
}

func (s *fakeStmt) NumInput() int { return 1 }
func (s *fakeStmt) Close() error  { s.conn.db.statements.Add(-1); return nil }

func (s *fakeStmt) Query(args []driver.Value) (driver.Rows, error) {
	return s.conn.QueryContext(context.Background(), s.query, []driver.NamedValue{{Value: args[0]}})
}

func (s *fakeStmt) Exec(args []driver.Value) (driver.Result, error) {
	_, err := s.Query(args)
	return driver.ResultNoRows, err
}

type fakeRows struct {
	row  []driver.Value
	read bool
}

func (r *fakeRows) Columns() []string                     { return make([]string, len(r.row)) }
func (r *fakeRows) ColumnTypeDatabaseTypeName(int) string { return "FAKE" }
func (r *fakeRows) Close() error                          { return nil }

func (r *fakeRows) Next(dest []driver.Value) error {
	if r.read {
		return io.EOF
	}
	r.read = true
	copy(dest, r.row)
	return nil
}

// queries starts n callers that each run query once.
func queries(db *sql.DB, n int, query string) (wait func() (failed int)) {
	return together(n, func() error { return second(db.Exec(query, 1)) })
}

// load runs 100 ms queries from n callers, over and over, for d.
func load(db *sql.DB, n int, d time.Duration) (failed int) {
	end := time.Now().Add(d)
	return together(n, func() (err error) {
		for err == nil && time.Now().Before(end) {
			_, err = db.Exec("100ms")
		}
		return err
	})()
}

// An offer is queries that arrive at random, however many are unanswered.
type offer struct {
	rate            float64 // a second
	lasts, deadline time.Duration
	query           func(luck float64) string
}

func always(query string) func(float64) string { return func(float64) string { return query } }

// run also returns the longest time that a query took.
func (o offer) run(db *sql.DB) (succeeded, failed int, longest time.Duration) {
	var callers sync.WaitGroup
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(1, 2))
	for end := time.Now().Add(o.lasts); time.Now().Before(end); {
		query := o.query(random.Float64())
		callers.Go(func() {
			ctx, cancel := context.WithTimeout(context.Background(), o.deadline)
			defer cancel()
			began := time.Now()
			_, err := db.ExecContext(ctx, query)
			mu.Lock()
			defer mu.Unlock()
			if longest = max(longest, time.Since(began)); err == nil {
				succeeded++
			} else {
				failed++
			}
		})
		time.Sleep(time.Duration(random.ExpFloat64() / o.rate * float64(time.Second)))
	}
	callers.Wait()
	return succeeded, failed, longest
}

func connectionID(t *testing.T, db *sql.DB) (id int) {
	t.Helper()
	require.NoError(t, db.QueryRow("id").Scan(&id))
	return id
}

// inBubble runs a test in virtual time, on a new fake.
func inBubble(t *testing.T, test func(*testing.T, *fakeDatabase)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, new(fakeDatabase)) })
}
