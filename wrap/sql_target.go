package wrap

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/window"
)

const (
	// spareSessions is how many idle sessions database/sql may keep beyond Max.
	// They are small, and closing one closes the connections that it opened.
	spareSessions = 1024
	// linger is how long a connection must have been surplus before it is closed.
	// It outlasts the gaps between bursts, and between the ceiling's phases.
	linger = 5 * time.Second
	// defaultIdleConns is database/sql's own default.
	defaultIdleConns = 2
)

// A sqlTarget applies a size to the gate and the connections, and keeps
// database/sql's own limits out of their way.
type sqlTarget struct {
	db     *sql.DB
	core   *core.Core
	conns  *connPool
	unseen unseenQueue

	active      atomic.Bool
	handingBack atomic.Bool // released, but the gate is not open yet

	mu         sync.Mutex // held to change those, and for the rest
	ownMaxOpen int
	nesting    nesting
	needed     window.Peak // connections
}

func (t *sqlTarget) Read() window.Reading {
	r := t.core.Read()
	r.Workers, r.Starting = t.conns.count()
	if !t.active.Load() {
		stats := t.db.Stats()
		r.Limit = stats.MaxOpenConnections
		r.Queued += t.unseen.length(stats)
	}
	return r
}

// noteReturn is called as a session goes back to database/sql. It locks the
// sql.DB, which would deadlock with closing a statement if a session's Close did it.
func (t *sqlTarget) noteReturn() {
	if t.active.Load() {
		return
	}
	t.unseen.serveOne(t.db.Stats())
	if t.handingBack.Load() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if !t.active.Load() {
			t.handBackLocked()
		}
	}
}

func (t *sqlTarget) Resize(size controller.Size) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.active.Store(true)
	now, reading := time.Now(), t.Read()

	needed := max(size.Workers(reading.Demand())+size.Spare, t.conns.takePeak())
	t.conns.resize(size.Max, size.Limit, min(size.Max, t.needed.Observe(now, needed)))

	room, refusal := t.conns.room()
	carried := size
	carried.Max = min(size.Max, room)
	carried.Limit = min(carried.Max, max(size.Limit, t.nesting.floor(now, reading, t.conns)))
	_ = t.core.Resize(carried) // a bare gate cannot fail
	t.liftLimits(size.Max)
	if refusal != nil {
		return fmt.Errorf("%w: the server refuses more connections: %w", ErrNotResized, refusal)
	}
	return nil
}

// liftLimits runs at every step, because programs set their limits after they open the database.
func (t *sqlTarget) liftLimits(most int) {
	if stats := t.db.Stats(); stats.MaxOpenConnections > 0 {
		t.ownMaxOpen = stats.MaxOpenConnections
		t.db.SetMaxOpenConns(0)
		if stats.Idle == 0 {
			wakeWaiters(t.db)
		}
	}
	t.db.SetMaxIdleConns(most + spareSessions)
}

// wakeWaiters discards a session. Raising the limit wakes nobody who waits inside
// database/sql, but losing a connection makes it open one for each of them.
func wakeWaiters(db *sql.DB) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Millisecond) // in case a limit is back already
	defer cancel()
	if c, err := db.Conn(ctx); err == nil {
		_ = c.Raw(func(any) error { return driver.ErrBadConn }) // this closes c
	}
}

func (t *sqlTarget) Release(Config) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.active.Swap(false) {
		if t.db.Stats().MaxOpenConnections == 0 {
			t.db.SetMaxOpenConns(t.ownMaxOpen)
		}
		t.db.SetMaxIdleConns(max(t.ownMaxOpen, defaultIdleConns)) // the old value cannot be read
		t.ownMaxOpen = 0
		t.handingBack.Store(true) // first, so that no return is missed
		t.handBackLocked()
	}
}

// handBackLocked opens the gate. But those who wait at it are already past
// database/sql's limit, so while they are too many, the gate keeps that limit for it.
func (t *sqlTarget) handBackLocked() {
	limit := core.Unlimited
	if stats := t.db.Stats(); stats.InUse > unlimitedIfZero(stats.MaxOpenConnections) {
		limit = stats.MaxOpenConnections
	}
	t.handingBack.Store(limit != core.Unlimited)
	t.conns.resize(limit, limit, limit)
	_ = t.core.Resize(core.Fixed(limit))
}
