package wrap

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"

	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/window"
)

// A Database sizes the connections behind a [sql.DB].
//
// A task is one use of a connection: a statement until its rows are closed, a
// transaction, or a [sql.Conn] from its first use until it is closed. The limit
// caps those, and open connections never exceed Max.
//
// A Database that is not observing takes over SetMaxOpenConns and
// SetMaxIdleConns. SetConnMaxLifetime and SetConnMaxIdleTime work as before.
type Database struct {
	wrapper
	core       core.Core
	sizer      sqlTarget
	conns      connPool
	statements statements
}

// Open is [sql.Open] with a gate inside. Closing the [sql.DB] closes both.
func Open(driverName, dataSourceName string, cfg Config, opts ...Option) (*sql.DB, *Database, error) {
	plain, err := sql.Open(driverName, dataSourceName) // the only way to look a driver up; it does not connect
	if err != nil {
		return nil, nil, err
	}
	d := plain.Driver()
	if err := plain.Close(); err != nil {
		return nil, nil, err
	}
	var connector driver.Connector = dsnConnector{d, dataSourceName}
	if d, ok := d.(driver.DriverContext); ok {
		if connector, err = d.OpenConnector(dataSourceName); err != nil {
			return nil, nil, err
		}
	}
	db, database, err := OpenDB(connector, cfg, opts...)
	if err != nil {
		err = errors.Join(err, closeConnector(connector))
	}
	return db, database, err
}

// OpenDB is [sql.OpenDB] with a gate inside. Closing the [sql.DB] closes both.
func OpenDB(connector driver.Connector, cfg Config, opts ...Option) (*sql.DB, *Database, error) {
	if connector == nil {
		return nil, nil, core.Invalid("the connector is nil")
	}
	o := options{QueueSize: core.Unlimited}.with(opts)
	if err := errors.Join(o.Validate(), cfg.Validate()); err != nil {
		return nil, nil, err
	}
	d := new(Database)
	d.settings = &d.core
	db := sql.OpenDB(sessionConnector{d})
	d.conns = connPool{connector: connector, core: &d.core, all: map[*conn]struct{}{}, max: core.Unlimited}
	d.statements.texts = map[string]*text{}
	d.sizer = sqlTarget{db: db, core: &d.core, conns: &d.conns, needed: window.Peak{Span: linger}}
	return db, d, d.core.Start(cfg, o, &d.sizer, nil)
}

// Stats returns a snapshot of the work and of the decision in force. Workers
// are open connections. A task for which none could be opened counts as rejected.
func (w *Database) Stats() Stats {
	stats := w.wrapper.Stats()
	stats.WaitSeconds += w.sizer.db.Stats().WaitDuration.Seconds()
	room, _ := w.conns.room()
	stats.Wanted = min(stats.Wanted, room) // more replicas would be refused too
	return stats
}

// Close stops the controller and gives the [sql.DB], which stays open, its own
// limit on connections back.
func (w *Database) Close() error {
	w.core.Detach()
	return nil
}

// DriverConn returns the driver's own connection, given the value that
// [sql.Conn.Raw] passes to its function. It waits for a slot if the Conn has not
// been used yet. It also works on a database that is not wrapped.
func DriverConn(ctx context.Context, raw any) (any, error) {
	s, wrapped := raw.(*session)
	if !wrapped {
		return raw, nil
	}
	if err := s.lease(ctx); err != nil {
		return nil, err
	}
	return s.conn.Conn, nil
}

// A sessionConnector gives database/sql sessions in place of connections.
type sessionConnector struct{ database *Database }

func (c sessionConnector) Connect(context.Context) (driver.Conn, error) {
	return &session{database: c.database}, nil
}

func (c sessionConnector) Driver() driver.Driver { return c.database.conns.connector.Driver() }

// Close is called by [sql.DB.Close].
func (c sessionConnector) Close() error {
	err := c.database.conns.close() // first, or the opened gate would let every waiter connect
	c.database.core.Detach()
	c.database.core.Release(Config{}) // they fail now, and not when their turn comes
	return errors.Join(err, closeConnector(c.database.conns.connector))
}

func closeConnector(connector driver.Connector) error {
	if closer, ok := connector.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

// A dsnConnector is the connector of a driver that has none.
type dsnConnector struct {
	driver driver.Driver
	dsn    string
}

func (c dsnConnector) Connect(context.Context) (driver.Conn, error) { return c.driver.Open(c.dsn) }
func (c dsnConnector) Driver() driver.Driver                        { return c.driver }
