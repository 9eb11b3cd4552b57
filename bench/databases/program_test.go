package databases_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/tidepool/tidepool/wrap"
)

// A run is one program on one database. Its callers work on rows of their own,
// so what each of them sees does not depend on how they interleave.
type run struct {
	engine
	ctx       context.Context
	db, admin *sql.DB
	sizer     *wrap.Database // nil unless it is to be disturbed
	add, sum  *sql.Stmt      // shared by the callers
	nesting   sync.Mutex     // two callers that nest could deadlock a plain database of two connections
}

const (
	addQuery = "UPDATE counters SET n = n + ? WHERE owner = ? AND slot = ?"
	sumQuery = "SELECT sum(n) FROM counters WHERE owner = ?"
	allQuery = "SELECT slot, n, label FROM counters WHERE owner = ? ORDER BY slot"
	slots    = 3
)

// A caller makes random steps, and notes all that it sees.
type caller struct {
	*run
	id     int
	random *rand.Rand
	seen   []string
}

type step func(*caller)

var (
	// orderly steps leave the same connection on top, so a lone caller can count on its session.
	orderly = []step{
		(*caller).statements, (*caller).mistakes, (*caller).prepared, (*caller).transaction,
		(*caller).ownConnection, (*caller).nested, (*caller).endedContext,
	}
	lone       = append([]step{(*caller).session, (*caller).session}, orderly...)
	disorderly = append([]step{(*caller).cancelledQuery, (*caller).cancelledTransaction, (*caller).killed, (*caller).limits, (*caller).bounds}, orderly...)
)

func (c *caller) note(values ...any) { c.seen = append(c.seen, fmt.Sprintln(values...)) }

// A handle is a database, a transaction or a connection.
type handle interface {
	ExecContext(context.Context, string, ...any) (sql.Result, error)
	QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	PrepareContext(context.Context, string) (*sql.Stmt, error)
}

func (c *caller) addArgs() []any { return []any{1 + c.random.IntN(9), c.id, c.random.IntN(slots)} }

func (c *caller) result(r sql.Result, err error) {
	if c.note("exec", err); err == nil {
		c.note(r.RowsAffected())
	}
}

func (c *caller) rows(rows *sql.Rows, err error) {
	if c.note("query", err); err != nil {
		return
	}
	columns, err := rows.ColumnTypes()
	c.note(err)
	values := make([]any, len(columns))
	for i, column := range columns {
		c.note(*column)
		values[i] = new(sql.NullString)
	}
	for rows.Next() {
		c.note(rows.Scan(values...))
		for _, value := range values {
			c.note(*value.(*sql.NullString))
		}
	}
	c.note(rows.NextResultSet(), rows.Err(), rows.Close())
}

func (c *caller) work(h handle) {
	for range 1 + c.random.IntN(3) {
		switch c.random.IntN(4) {
		case 0:
			c.result(h.ExecContext(c.ctx, c.sql(addQuery), c.addArgs()...))
		case 1:
			label := []any{nil, "text", []byte("bytes"), sql.NullString{String: "valuer", Valid: true}, new("pointer")}[c.random.IntN(5)]
			c.result(h.ExecContext(c.ctx, c.sql("UPDATE counters SET label = ? WHERE owner = ? AND slot = ?"), label, int8(c.id), c.random.IntN(slots)))
		case 2:
			c.rows(h.QueryContext(c.ctx, c.sql(allQuery), c.id))
		default:
			stmt, err := h.PrepareContext(c.ctx, c.sql(sumQuery))
			if c.note("prepare", err); err == nil {
				c.rows(stmt.QueryContext(c.ctx, c.id))
				c.note(stmt.Close())
			}
		}
	}
}

func (c *caller) statements() {
	c.note("ping", c.db.PingContext(c.ctx))
	c.work(c.db)
}

func (c *caller) mistakes() {
	c.rows(c.db.QueryContext(c.ctx, "SELECT n FROM missing"))
	c.result(c.db.ExecContext(c.ctx, c.sql("INSERT INTO counters (owner, slot) VALUES (?, 0)"), c.id))
	c.rows(c.sum.QueryContext(c.ctx))
	c.rows(c.sum.QueryContext(c.ctx, struct{}{}))
}

func (c *caller) prepared() {
	c.result(c.add.ExecContext(c.ctx, c.addArgs()...))
	c.rows(c.sum.QueryContext(c.ctx, c.id))
}

func (c *caller) transaction() {
	tx, err := c.db.BeginTx(c.ctx, nil)
	if c.note("begin", err); err != nil {
		return
	}
	c.result(tx.Stmt(c.add).ExecContext(c.ctx, c.addArgs()...))
	if c.work(tx); c.random.IntN(2) == 0 {
		c.note("commit", tx.Commit())
	}
	c.note("rollback", tx.Rollback())
}

func (c *caller) withConn(use func(*sql.Conn)) {
	conn, err := c.db.Conn(c.ctx)
	if c.note("conn", err); err == nil {
		use(conn)
		_ = conn.Close() // whether a dead one has closed itself depends on when the driver finds out
	}
}

func (c *caller) ownConnection() {
	c.withConn(func(conn *sql.Conn) {
		c.note(errorOf(conn.ExecContext(c.ctx, fmt.Sprintf(c.remember, 100+c.random.IntN(900)))))
		c.work(conn)
		c.rows(conn.QueryContext(c.ctx, c.recall))
	})
}

func (c *caller) session() {
	c.rows(c.db.QueryContext(c.ctx, c.recall))
	c.note(errorOf(c.db.ExecContext(c.ctx, fmt.Sprintf(c.remember, 100+c.random.IntN(900)))))
}

func (c *caller) nested() {
	c.nesting.Lock()
	defer c.nesting.Unlock()
	rows, err := c.db.QueryContext(c.ctx, c.sql(allQuery), c.id)
	c.rows(c.sum.QueryContext(c.ctx, c.id))
	c.rows(rows, err)
}

func (c *caller) endedContext() {
	ctx, cancel := context.WithCancel(c.ctx)
	cancel()
	c.result(c.db.ExecContext(ctx, c.sql(addQuery), c.addArgs()...))
	c.note(errorOf(c.db.BeginTx(ctx, nil)))
}

// Only what follows can be compared. Even on a plain database, the cancellation may come too early or too late.
func (c *caller) cancelledQuery() {
	ctx, cancel := context.WithTimeout(c.ctx, time.Duration(c.random.IntN(4000))*time.Microsecond)
	defer cancel()
	if conn, err := c.db.Conn(ctx); err == nil {
		_, _ = conn.ExecContext(ctx, c.slow)
		_ = conn.PingContext(c.ctx) // pgx would put a dead one back, and three of those in a row fail a caller
		_ = conn.Close()
	}
}

func (c *caller) cancelledTransaction() {
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	tx, err := c.db.BeginTx(ctx, nil)
	if c.note("begin", err); err == nil {
		c.result(tx.ExecContext(c.ctx, c.sql(addQuery), c.addArgs()...))
		cancel()
		c.note("commit", tx.Commit() != nil)
	}
}

func (c *caller) killed() {
	if c.kill == "" {
		return
	}
	c.withConn(func(conn *sql.Conn) {
		var id int
		err := errors.Join(conn.QueryRowContext(c.ctx, c.identify).Scan(&id), errorOf(c.admin.ExecContext(c.ctx, fmt.Sprintf(c.kill, id))))
		for alive := 1; err == nil && alive > 0; {
			err = c.admin.QueryRowContext(c.ctx, fmt.Sprintf(c.alive, id)).Scan(&alive)
		}
		c.note("killed", err, errorOf(conn.ExecContext(c.ctx, c.sql(addQuery), c.addArgs()...)) != nil)
		_ = conn.PingContext(c.ctx) // some drivers need a second call to find that it is dead
	})
}

func (c *caller) limits() {
	switch n := c.random.IntN(most); c.random.IntN(3) {
	case 0:
		c.db.SetMaxOpenConns(2 + n)
	case 1:
		c.db.SetMaxIdleConns(n)
	default:
		c.db.SetConnMaxLifetime(time.Duration(n) * 10 * time.Millisecond)
	}
}

func (c *caller) bounds() {
	most, observe := 2+c.random.IntN(most), c.random.IntN(4) == 0
	if c.sizer == nil {
		return
	}
	if err := errors.Join(c.sizer.SetBounds(0, most), c.sizer.SetObserveOnly(observe)); err != nil {
		c.note(err)
	}
}
