// Package overload recognises the errors that concurrency itself causes in a database,
// without importing any driver.
package overload

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/tidepool/tidepool/controller"
)

var (
	// A serialization failure, a deadlock, a lock not granted, too many connections.
	sqlStates = []string{"40001", "40P01", "55P03", "53300"}
	// A deadlock, a lock wait that timed out, a lock not granted, and too many connections: in all, and for one user.
	mysqlNumbers = []uint64{1213, 1205, 3572, 1040, 1203, 1226}
	// SQLite's drivers share no type, but all give its own words for SQLITE_BUSY and SQLITE_LOCKED.
	sqliteTexts = []string{"database is locked", "database table is locked"}
)

// Mark returns err, wrapped in [controller.ErrOverload] if it is an overload.
func Mark(err error) error {
	if err != nil && (postgres(err) || mysql(err) || sqlite(err)) {
		return fmt.Errorf("%w: %w", controller.ErrOverload, err)
	}
	return err
}

type (
	stateError interface { // pgx and lib/pq
		error
		SQLState() string
	}
	fieldError interface { // bun's pgdriver
		error
		Field(byte) string
	}
)

func postgres(err error) bool {
	if e, ok := errors.AsType[stateError](err); ok {
		return slices.Contains(sqlStates, e.SQLState())
	}
	e, ok := errors.AsType[fieldError](err)
	return ok && slices.Contains(sqlStates, e.Field('C'))
}

// mysql looks for go-sql-driver's error, which has fields and no methods.
func mysql(err error) bool {
	for ; err != nil; err = errors.Unwrap(err) {
		if e := reflect.Indirect(reflect.ValueOf(err)); e.Kind() == reflect.Struct {
			if f, ok := e.Type().FieldByName("Number"); ok && len(f.Index) == 1 && f.Type.Kind() == reflect.Uint16 {
				return slices.Contains(mysqlNumbers, e.Field(f.Index[0]).Uint())
			}
		}
	}
	return false
}

func sqlite(err error) bool {
	message := err.Error()
	return slices.ContainsFunc(sqliteTexts, func(text string) bool { return strings.Contains(message, text) })
}
