//nolint:staticcheck // old drivers have only the deprecated interfaces
package sqlpool

import (
	"context"
	"database/sql/driver"
	"errors"
)

// A stmt is one statement of the driver's, whose calls are part of its connection's tasks.
type stmt struct {
	driver.Stmt
	conn *conn
}

// A convertingStmt is one whose driver converts arguments by column.
type convertingStmt struct {
	*stmt
	converter driver.ColumnConverter
}

func (s convertingStmt) ColumnConverter(index int) driver.ValueConverter {
	return s.converter.ColumnConverter(index)
}

func (c *conn) Prepare(query string) (driver.Stmt, error) {
	return c.PrepareContext(context.Background(), query)
}

func (c *conn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	inner, err := call(ctx, c, func() (driver.Stmt, error) {
		if d, ok := c.driver.(driver.ConnPrepareContext); ok {
			return d.PrepareContext(ctx, query)
		}
		inner, err := c.driver.Prepare(query)
		if err == nil && ctx.Err() != nil {
			return nil, errors.Join(ctx.Err(), inner.Close())
		}
		return inner, err
	})
	if err != nil {
		return nil, err
	}
	s := &stmt{inner, c}
	if converter, ok := inner.(driver.ColumnConverter); ok {
		return convertingStmt{s, converter}, nil
	}
	return s, nil
}

func (s *stmt) CheckNamedValue(arg *driver.NamedValue) error {
	if checker, ok := s.Stmt.(driver.NamedValueChecker); ok {
		return checker.CheckNamedValue(arg)
	}
	return s.conn.CheckNamedValue(arg)
}

func (s *stmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return call(ctx, s.conn, func() (driver.Result, error) {
		if d, ok := s.Stmt.(driver.StmtExecContext); ok {
			return d.ExecContext(ctx, args)
		}
		return callOld(ctx, args, s.Exec)
	})
}

func (s *stmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return call(ctx, s.conn, func() (driver.Rows, error) {
		if d, ok := s.Stmt.(driver.StmtQueryContext); ok {
			return d.QueryContext(ctx, args)
		}
		return callOld(ctx, args, s.Query)
	})
}
