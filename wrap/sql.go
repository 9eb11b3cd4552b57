package wrap

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/wrap/internal/sqlpool"
)

// A Database sizes the connections behind a [sql.DB].
//
// A task is one use of a connection: a statement until its rows are closed, a
// transaction, or a [sql.Conn] from its first use until it is closed. The limit
// caps those, and open connections never exceed Max, unless it only observes.
//
// Whatever is set on the sql.DB itself still holds: its limits on open and
// idle connections, their lifetime and their idle time. The lower of Max and
// SetMaxOpenConns is the Max in Stats. Once the database has been unused for
// its idle time, not even Min is kept open.
//
// With [WithQueueSize] or [WithMaxWait], callers wait in order and the time to connect counts.
// A statement from [sql.DB.Prepare] is then prepared again for each caller who has waited.
//
// Rows are the driver's own, so an error that comes only while they are read is not counted as a
// failure. [sql.DB.Stats] leaves out the connections that were opened ahead of need.
//
// It has the methods of [controller.Controls], such as Stats and Reconfigure.
type Database struct {
	*controller.Controls
	pool *sqlpool.Pool
}

// Open is [sql.Open] with a pool that sizes itself. Closing the [sql.DB] closes both.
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

// OpenDB is [sql.OpenDB] with a pool that sizes itself. Closing the [sql.DB] closes both.
func OpenDB(connector driver.Connector, cfg Config, opts ...Option) (*sql.DB, *Database, error) {
	if connector == nil {
		return nil, nil, core.Invalid("the connector is nil")
	}
	o := options{QueueSize: core.Unlimited}.with(opts)
	if err := errors.Join(o.Validate(), cfg.Validate()); err != nil {
		return nil, nil, err
	}
	pool, err := sqlpool.Open(connector, cfg, o)
	if err != nil {
		return nil, nil, err
	}
	return pool.DB, &Database{controller.NewControls(cfg, pool), pool}, nil
}

// Close stops the controller and gives the [sql.DB], which stays open, its own
// limits on connections back. If it has none, it is left a plain pool of Max,
// unless it was only ever observed. Switching to ObserveOnly does the same.
func (w *Database) Close() error {
	w.pool.Detach()
	return nil
}

// DriverConn returns the driver's own connection, given the value that [sql.Conn.Raw]
// passes to its function. It also works on a database that is not wrapped.
func DriverConn(ctx context.Context, raw any) (any, error) { return sqlpool.Unwrap(ctx, raw) }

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
