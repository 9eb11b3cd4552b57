// Package sqlpool sizes the pool inside a [sql.DB].
//
// database/sql keeps the connections, the statements and the rows, and callers wait in its
// queue. The limit is its SetMaxOpenConns. This package adds only what it lacks:
//
//   - conn.go and stmt.go pass each call on to the driver, and measure tasks.
//   - waits.go works out who waited inside database/sql, and for how long.
//   - supply.go and dial.go open connections ahead of need, and keep those that an experiment spares.
//   - steer.go applies the controller's size, within the user's own settings, and haste.go within callers' deadlines.
//
// Locks are taken in this order: the controller's, the guard's, the pool's or that of the
// waits, the database's, a connection's, the supply's. database/sql calls ResetSession and
// IsValid only on a connection that is out, so these two may lock the database.
package sqlpool

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/window"
	"github.com/tidepool/tidepool/wrap/internal/overload"
	"github.com/tidepool/tidepool/wrap/internal/sqlpeek"
	"github.com/tidepool/tidepool/wrap/internal/stall"
)

// A Pool is a database under a controller. Its core only counts and pauses: it sets no limit.
type Pool struct {
	core.Core
	DB *sql.DB

	peek   sqlpeek.DB
	blind  bool // database/sql cannot be read, so nothing is steered
	supply supply
	waits  waits
	haste  haste
	guard  stall.Guard
	// overLimit says that database/sql has more connections than its limit, so it will close the next that come back.
	overLimit atomic.Bool

	boundsMu sync.Mutex        // comes before the controller's lock
	cfg      controller.Config // as the user gave it

	mu sync.Mutex
	steering
}

// Open returns a started pool, given settings that are valid.
func Open(c driver.Connector, cfg controller.Config, o core.Options) (*Pool, error) {
	p := &Pool{cfg: cfg}
	p.DB = sql.OpenDB(connector{c, p})
	peek, peekErr := sqlpeek.New(p.DB)
	p.peek, p.blind = peek, peekErr != nil
	p.supply.init(c, &p.Core, p.guard.Refresh)
	p.waits.pool = p
	p.guard.Look, p.guard.Apply = p.look, p.apply
	p.opened, p.lastUsed = time.Now(), time.Now()
	if err := p.Start(cfg, o, p, nil); err != nil {
		return nil, err
	}
	if p.blind {
		p.Log(slog.LevelError, "this release of Go needs a newer Tidepool; until then the database is a plain pool of Max", "cause", peekErr)
	}
	time.AfterFunc(setUpTime, p.guard.Refresh)
	return p, nil
}

// Read implements [controller.Target].
func (p *Pool) Read() window.Reading {
	r := p.Core.Read() // first: to wait for the database's lock is to wait until callers have piled up unseen behind it
	hidden, rejected := p.waits.count()
	r.Arrivals, r.Rejections = r.Arrivals+rejected, r.Rejections+rejected
	var asking int
	r.Workers, r.Starting, asking = p.supply.count()
	waiting := hidden + asking
	if hidden > 0 && asking > 0 {
		waiting-- // database/sql's own goroutine, connecting for one of the hidden
	}
	r.Queued, r.Arrivals = r.Queued+waiting, r.Arrivals+uint64(waiting)
	if r.Limit = p.guard.Reported(); r.Limit == 0 {
		r.Limit = p.peek.Read().Open
	}
	return r
}

func (p *Pool) look() stall.View {
	db := p.peek.Read()
	v := p.supply.view()
	v.Held, v.Waiting = v.Held-db.IdleConns, v.Waiting+db.Waiting
	if p.Full() { // paused, so those who hold connections are stopped on purpose
		v.Waiting = 0
	}
	return v
}

// A connector is the driver's, as database/sql sees it.
type connector struct {
	driver.Connector
	pool *Pool
}

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	if isErrand(ctx) {
		return nil, errNoneIdle
	}
	p, began := c.pool, time.Now()
	p.guard.Refresh() // the user may have changed a limit since the last tick
	l, err := p.supply.get(ctx)
	switch {
	case err == nil:
		p.guard.Wake()
		return newConn(p, l, time.Since(began)), nil
	case !errors.Is(err, core.ErrClosed) && !p.IsOverload(overload.Mark(err)): // which the supply has counted
		p.RejectAfter(time.Since(began))
	}
	return nil, err
}

// Close is called by [sql.DB.Close].
func (c connector) Close() error {
	err := c.pool.supply.close()
	c.pool.Detach()
	if closer, ok := c.Connector.(io.Closer); ok {
		return errors.Join(err, closer.Close())
	}
	return err
}
