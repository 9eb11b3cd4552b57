package sqlpeek

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A conn is its own connector.
type conn struct{ driver.Conn }

func (c conn) Connect(context.Context) (driver.Conn, error) { return c, nil }
func (conn) Driver() driver.Driver                          { return nil }
func (conn) Close() error                                   { return nil }

// This fails on a release of Go that has changed one of the fields, or its meaning.
func TestReadsWhatWasSetAndWhoWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := sql.OpenDB(conn{})
		peek, err := New(db)
		require.NoError(t, err)
		assert.Equal(t, State{}, peek.Read())
		db.SetMaxIdleConns(0)
		assert.Negative(t, peek.Read().Idle)

		db.SetMaxOpenConns(1)
		db.SetMaxIdleConns(1)
		db.SetConnMaxLifetime(time.Hour)
		db.SetConnMaxIdleTime(time.Minute)
		held, err := db.Conn(t.Context())
		require.NoError(t, err)
		for range 2 {
			go func() { assert.NoError(t, db.Ping()) }()
		}
		synctest.Wait()
		want := State{Limits: Limits{1, 1}, Lifetime: time.Hour, IdleTime: time.Minute, Conns: 1, Waiting: 2}
		assert.Equal(t, want, peek.Read())

		require.NoError(t, held.Close())
		synctest.Wait()
		want.IdleConns, want.Waiting, want.Waited = 1, 0, 2
		assert.Equal(t, want, peek.Read())
		require.NoError(t, db.Close())
	})
}

func TestAChangedFieldIsAnError(t *testing.T) {
	peek, err := find(reflect.ValueOf(&struct{ maxOpen int32 }{}).Elem())
	require.ErrorContains(t, err, "no field maxOpen of type int")
	assert.Equal(t, State{}, peek.Read())
}
