// Package sqlpeek reads what a [sql.DB] knows and does not tell: three settings that have no
// getter, and how many callers wait. A user's limit cannot be kept without knowing it.
//
// It reads unexported fields, under the database's own lock, and never writes one. Each is
// checked by name and type, so a release of Go that changes one gives an error, not a wrong value.
package sqlpeek

import (
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"time"
)

// Limits are the settings of SetMaxOpenConns and SetMaxIdleConns. Zero means that there is none.
// Idle is negative if no connection may be idle.
type Limits struct{ Open, Idle int }

// A State is a database at one instant.
type State struct {
	Limits
	Lifetime, IdleTime time.Duration // 0 is for ever

	Conns, IdleConns int   // the first includes those being opened
	Waiting          int   // callers
	Waited           int64 // callers whose wait is over, served or not
}

// A DB reads one database. The zero value reads as empty.
type DB struct {
	mu                      *sync.Mutex
	maxOpen, maxIdle, conns *int
	lifetime, idleTime      *time.Duration
	waits                   *int64
	idle, waiting           reflect.Value // slices
}

// New returns a reader for db.
func New(db *sql.DB) (DB, error) { return find(reflect.ValueOf(db).Elem()) }

func find(db reflect.Value) (DB, error) {
	var d DB
	err := errors.Join(
		pointTo(&d.mu, db, "mu"),
		pointTo(&d.maxOpen, db, "maxOpen"),
		pointTo(&d.maxIdle, db, "maxIdleCount"),
		pointTo(&d.conns, db, "numOpen"),
		pointTo(&d.lifetime, db, "maxLifetime"),
		pointTo(&d.idleTime, db, "maxIdleTime"),
		pointTo(&d.waits, db, "waitCount"),
	)
	d.idle, d.waiting = field(db, "freeConn"), field(field(db, "connRequests"), "s")
	if d.idle.Kind() != reflect.Slice || d.waiting.Kind() != reflect.Slice {
		err = errors.Join(err, errors.New("sql.DB has no slices freeConn and connRequests.s"))
	}
	if err != nil {
		return DB{}, err
	}
	return d, nil
}

func field(v reflect.Value, name string) reflect.Value {
	if v.Kind() != reflect.Struct {
		return reflect.Value{}
	}
	return v.FieldByName(name)
}

func pointTo[T any](pointer **T, db reflect.Value, name string) error {
	f := field(db, name)
	if !f.IsValid() || f.Type() != reflect.TypeFor[T]() {
		return fmt.Errorf("sql.DB has no field %s of type %v", name, reflect.TypeFor[T]())
	}
	*pointer = (*T)(f.Addr().UnsafePointer())
	return nil
}

// Read locks the database, so a driver must not call it while it closes a connection or a statement.
func (d *DB) Read() State {
	if d.mu == nil {
		return State{}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	waiting := d.waiting.Len()
	return State{
		Limits:   Limits{Open: *d.maxOpen, Idle: *d.maxIdle},
		Lifetime: *d.lifetime, IdleTime: *d.idleTime,
		Conns: *d.conns, IdleConns: d.idle.Len(),
		Waiting: waiting, Waited: *d.waits - int64(waiting),
	}
}

// Waiters returns [State.Waiting] and [State.Waited] alone, in less time.
func (d *DB) Waiters() (waiting int, waited int64) {
	if d.mu == nil {
		return 0, 0
	}
	d.mu.Lock()
	waiting, waited = d.waiting.Len(), *d.waits
	d.mu.Unlock()
	return waiting, waited - int64(waiting)
}
