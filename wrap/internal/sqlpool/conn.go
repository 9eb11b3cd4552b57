//nolint:staticcheck // old drivers have only the deprecated interfaces
package sqlpool

import (
	"context"
	"database/sql/driver"
	"errors"
	"time"

	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/wrap/internal/overload"
)

// A conn is a driver's connection while database/sql has it. It has every optional method
// that can act as if it were missing. Rows are the driver's own.
//
// A task lasts from its first call until it is put back. database/sql never calls a
// connection, or its statements and transactions, concurrently.
type conn struct {
	*link
	pool *Pool

	idle   bool // it came back in good order, and has not been taken since
	passOn bool // it is being closed only so that the supply gets its link back
	broken bool

	// The current use.
	claimed bool
	waited  time.Duration
	running bool
	pass    core.Pass
	err     error // its first
}

// A directConn also runs statements that have not been prepared. It is a type of its
// own because database/sql converts the arguments differently when it sees these methods.
type directConn struct{ *conn }

func newConn(p *Pool, l *link, waited time.Duration) driver.Conn {
	c := &conn{link: l, pool: p, waited: waited}
	switch l.driver.(type) {
	case driver.ExecerContext, driver.QueryerContext, driver.Execer, driver.Queryer:
		return directConn{c}
	}
	return c
}

// Unwrap returns the driver's connection inside raw, or raw if it is not wrapped.
func Unwrap(ctx context.Context, raw any) (any, error) {
	switch c := raw.(type) {
	case directConn:
		return c.driver, c.start(ctx)
	case *conn:
		return c.driver, c.start(ctx)
	}
	return raw, nil
}

func (c *conn) claim() {
	if c.claimed {
		return
	}
	c.claimed, c.idle = true, false
	c.pool.guard.Wake()
	if waited := c.pool.waits.claim(); waited > 0 {
		c.waited = waited
	}
}

// start begins a task, unless one is running. It blocks only while the pool is paused.
func (c *conn) start(ctx context.Context) error {
	if c.running {
		return nil
	}
	c.claim()
	c.pool.haste.note(ctx, c.waited)
	c.pass = core.Pass{}
	err := c.pool.EnterAfter(ctx, &c.pass, c.waited)
	if err != nil && ctx.Err() != nil && !c.pool.Full() { // what an ended context means is the driver's affair
		err = c.pool.EnterAfter(context.Background(), &c.pass, c.waited)
	}
	c.running = err == nil
	return err
}

func (c *conn) finish() {
	if c.claimed {
		c.pool.waits.release()
	}
	running, err := c.running, c.err
	c.claimed, c.running, c.waited, c.err = false, false, 0, nil
	if running {
		c.losses = c.supply.losses.Load()
		c.pool.Leave(context.Background(), &c.pass, overload.Mark(err))
	}
}

// call makes one call to the driver, as part of a task.
func call[T any](ctx context.Context, c *conn, fn func() (T, error)) (result T, err error) {
	if err := c.start(ctx); err != nil {
		return result, err
	}
	c.pulse.Beat()
	defer c.pulse.Beat()
	result, err = fn()
	if err != nil {
		c.note(err)
	} else if ended := ctx.Err(); ended != nil { // the task may outlast ctx, so this is the time to see if its caller has left
		c.note(ended)
	}
	return result, err
}

func (c *conn) note(err error) {
	if c.noteLoss(err); c.err == nil && err != driver.ErrSkip { //nolint:errorlint // only this very value is a signal
		c.err = err
	}
}

// ResetSession comes when a connection is taken, unless it is new.
func (c *conn) ResetSession(ctx context.Context) error {
	c.claim()
	if isErrand(ctx) {
		return nil
	}
	if c.waited == 0 && c.expired() { // one that was waited for has just passed IsValid, and this may be the caller's last try
		return driver.ErrBadConn
	}
	return c.reset(ctx)
}

// IsValid comes when a connection is put back, unless it is known to be bad.
func (c *conn) IsValid() bool {
	c.claim()
	c.finish()
	if v, ok := c.driver.(driver.Validator); c.broken || ok && !v.IsValid() {
		return false
	}
	c.idle = true
	s := &c.pool.supply
	if c.expired() || c.old.Load() && s.retire(c.link) {
		return false
	}
	if s.wantsBack.Load() || c.pool.overLimit.Load() {
		db := c.pool.peek.Read()
		c.passOn = db.Conns > orUnlimited(db.Open) || s.callBack(db.Waiting)
	}
	return !c.passOn
}

func (c *conn) Close() error {
	c.finish()
	return c.pool.supply.put(c.link, c.idle, c.passOn)
}

func (c *conn) CheckNamedValue(arg *driver.NamedValue) error {
	if checker, ok := c.driver.(driver.NamedValueChecker); ok {
		return checker.CheckNamedValue(arg)
	}
	return driver.ErrSkip
}

func (c *conn) Ping(ctx context.Context) error {
	_, err := call(ctx, c, func() (_ struct{}, err error) {
		if pinger, ok := c.driver.(driver.Pinger); ok {
			err = pinger.Ping(ctx)
		}
		return struct{}{}, err
	})
	return err
}

func (c directConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	return call(ctx, c.conn, func() (driver.Result, error) {
		switch d := c.driver.(type) {
		case driver.ExecerContext:
			return d.ExecContext(ctx, query, args)
		case driver.Execer:
			return callOld(ctx, args, func(args []driver.Value) (driver.Result, error) { return d.Exec(query, args) })
		}
		return nil, driver.ErrSkip
	})
}

func (c directConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	return call(ctx, c.conn, func() (driver.Rows, error) {
		switch d := c.driver.(type) {
		case driver.QueryerContext:
			return d.QueryContext(ctx, query, args)
		case driver.Queryer:
			return callOld(ctx, args, func(args []driver.Value) (driver.Rows, error) { return d.Query(query, args) })
		}
		return nil, driver.ErrSkip
	})
}

// callOld calls a method that takes neither a context nor names.
func callOld[T any](ctx context.Context, args []driver.NamedValue, fn func([]driver.Value) (T, error)) (none T, _ error) {
	values := make([]driver.Value, len(args))
	for i, arg := range args {
		if arg.Name != "" {
			return none, errors.New("sql: the driver has no named parameters")
		}
		values[i] = arg.Value
	}
	if err := ctx.Err(); err != nil {
		return none, err
	}
	return fn(values)
}

func (c *conn) Begin() (driver.Tx, error) { return c.BeginTx(context.Background(), driver.TxOptions{}) }

func (c *conn) BeginTx(ctx context.Context, opts driver.TxOptions) (driver.Tx, error) {
	inner, err := call(ctx, c, func() (driver.Tx, error) {
		if d, ok := c.driver.(driver.ConnBeginTx); ok {
			return d.BeginTx(ctx, opts)
		}
		if opts != (driver.TxOptions{}) {
			return nil, errors.New("sql: the driver has neither isolation levels nor read-only transactions")
		}
		inner, err := c.driver.Begin()
		if err == nil && ctx.Err() != nil {
			return nil, errors.Join(ctx.Err(), inner.Rollback())
		}
		return inner, err
	})
	if err != nil {
		return nil, err
	}
	return &tx{inner, c, ctx}, nil
}

type tx struct {
	inner driver.Tx
	conn  *conn
	ctx   context.Context
}

func (t *tx) Commit() error { return t.end(t.inner.Commit) }

func (t *tx) Rollback() error {
	c := t.conn
	if cause := t.ctx.Err(); cause != nil {
		c.note(cause)
		// database/sql keeps the connection only if it has these two methods, which ours always has.
		_, resets := c.driver.(driver.SessionResetter)
		_, validates := c.driver.(driver.Validator)
		c.broken = c.broken || !resets || !validates
	}
	return t.end(t.inner.Rollback)
}

func (t *tx) end(fn func() error) error {
	t.conn.pulse.Beat()
	defer t.conn.pulse.Beat()
	err := fn()
	t.conn.note(err)
	return err
}
