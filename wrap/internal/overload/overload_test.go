package overload_test

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/wrap/internal/overload"
)

// These have the shapes of the drivers' errors. bench/databases has the real ones.
type (
	pgxError   string
	bunError   string
	mysqlError struct{ Number uint16 }
)

func (pgxError) Error() string      { return "pgx" }
func (e pgxError) SQLState() string { return string(e) }
func (bunError) Error() string      { return "bun" }
func (*mysqlError) Error() string   { return "mysql" }

func (e bunError) Field(key byte) string { return map[byte]string{'C': string(e)}[key] }

func TestMarksOnlyWhatConcurrencyCauses(t *testing.T) {
	for err, want := range map[error]bool{
		pgxError("40001"): true, pgxError("53300"): true, pgxError("23505"): false,
		bunError("40P01"): true, bunError("42601"): false,
		&mysqlError{1213}: true, &mysqlError{1205}: true, &mysqlError{1040}: true, &mysqlError{1062}: false, (*mysqlError)(nil): false,
		errors.New("database is locked (5) (SQLITE_BUSY)"): true, io.EOF: false,
	} {
		marked := overload.Mark(fmt.Errorf("in a query: %w", err))
		assert.Equal(t, want, errors.Is(marked, controller.ErrOverload), "%#v", err)
		require.ErrorIs(t, marked, err)
	}
	assert.NoError(t, overload.Mark(nil))
}
