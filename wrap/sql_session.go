package wrap

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/wrap/internal/anydriver"
)

// A session is what database/sql takes for a connection. It costs nothing to
// open. At its first call it passes the gate and leases a real connection, which
// it keeps until database/sql puts the session back.
//
// A gate on real connections would not do. With a limit on those, callers wait
// inside database/sql, unseen and in random order; with none, each caller that
// waits at the gate holds a connection open.
//
// database/sql never calls a session, or what it returns, concurrently.
type session struct {
	database *Database
	used     bool // it has had a lease
	closed   bool // guarded by the connPool's lock

	// The current lease.
	conn  *conn // nil if there is none
	pass  core.Pass
	err   error   // its first
	bound []*stmt // those that hold one of conn's statements
}

func (s *session) lease(ctx context.Context) error {
	if s.conn != nil {
		return nil
	}
	d := s.database
	s.pass = core.Pass{}
	if err := d.core.Reserve(ctx, &s.pass); err != nil {
		return err
	}
	defer func() {
		if s.conn == nil {
			d.core.Cancel(&s.pass)
		}
	}()
	c, err := d.conns.get(ctx, s)
	if err != nil {
		return err
	}
	c.sweep(&d.statements)
	s.conn, s.used = c, true
	d.core.Use(&s.pass)
	return nil
}

func (s *session) endLease() {
	for len(s.bound) > 0 {
		st := s.bound[len(s.bound)-1]
		s.conn.shelve(st.text, st.unbind())
	}
	c, err := s.conn, s.err
	s.conn, s.err = nil, nil
	defer s.database.core.Leave(context.Background(), &s.pass, markOverload(err)) // last, so that the next in line finds c idle
	c.broken = c.broken || !anydriver.Valid(c.Conn)
	s.database.conns.put(c, errors.Is(err, driver.ErrBadConn))
}

// use makes one call to the driver, on the session's lease.
func use[T any](ctx context.Context, s *session, call func(driver.Conn) (T, error)) (result T, err error) {
	if err := s.lease(ctx); err != nil {
		return result, err
	}
	err = s.watch(func() error {
		result, err = call(s.conn.Conn)
		return err
	})
	s.note(ctx.Err()) // the lease may outlast ctx, so this is the time to see if the caller has left
	return result, err
}

// watch makes a call to the driver, and notes that it runs and how it ends.
func (s *session) watch(call func() error) error {
	s.conn.pulse.Add(1)
	defer s.conn.pulse.Add(1)
	err := call()
	if err != io.EOF && err != driver.ErrSkip { //nolint:errorlint // only these very values are signals
		s.note(err)
	}
	return err
}

func (s *session) note(err error) {
	if s.err == nil {
		s.err = err
	}
}

// overloadStates are the SQLSTATE codes that concurrency itself causes:
// a serialization failure, a deadlock, a lock not granted, too many connections.
var overloadStates = []string{"40001", "40P01", "55P03", "53300"}

// A stateError is an error from a driver that gives its SQLSTATE, as pgx and lib/pq do.
type stateError interface {
	Error() string // embedding error would keep go doc from listing constructors under their types
	SQLState() string
}

func markOverload(err error) error {
	if state, ok := errors.AsType[stateError](err); ok && slices.Contains(overloadStates, state.SQLState()) {
		return fmt.Errorf("%w: %w", ErrOverload, err)
	}
	return err
}

// IsValid is database/sql's only sign that it is putting the session back.
func (s *session) IsValid() bool {
	if s.conn != nil {
		s.endLease()
		s.database.sizer.noteReturn()
	}
	return true
}

// ResetSession leaves the real connection to be reset when it is leased. Having
// the method keeps database/sql from closing a session whose transaction was cancelled.
func (s *session) ResetSession(context.Context) error { return nil }

// Close comes during a lease only if database/sql found the connection bad.
func (s *session) Close() error {
	if s.conn != nil {
		s.conn.broken = true
		s.endLease()
	}
	return s.database.conns.retire(s)
}

// CheckNamedValue lets any argument through, since only a real connection can
// convert it, and there is no context here with which to wait for one.
func (s *session) CheckNamedValue(*driver.NamedValue) error { return nil }

func (s *session) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	return use(ctx, s, func(c driver.Conn) (driver.Result, error) { return anydriver.Exec(ctx, c, query, args) })
}

func (s *session) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	return s.watchRows(use(ctx, s, func(c driver.Conn) (driver.Rows, error) { return anydriver.Query(ctx, c, query, args) }))
}

func (s *session) Ping(ctx context.Context) error {
	if err := s.lease(ctx); err != nil {
		return err
	}
	return s.watch(func() error { return anydriver.Ping(ctx, s.conn.Conn) })
}

func (s *session) BeginTx(ctx context.Context, opts driver.TxOptions) (driver.Tx, error) {
	inner, err := use(ctx, s, func(c driver.Conn) (driver.Tx, error) { return anydriver.Begin(ctx, c, opts) })
	if err != nil {
		return nil, err
	}
	return &tx{inner: inner, session: s, ctx: ctx}, nil
}

func (s *session) Begin() (driver.Tx, error) {
	return s.BeginTx(context.Background(), driver.TxOptions{})
}
