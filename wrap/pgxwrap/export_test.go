package pgxwrap

import (
	"github.com/jackc/pgx/v5"

	"github.com/tidepool/tidepool/controller"
)

// Resize applies a size as the controller would.
func (s *Sizer) Resize(size controller.Size) error { return (*target)(s).Resize(size) }

// AsCall runs fn as if conn were waiting for the server meanwhile.
func AsCall(conn *pgx.Conn, fn func() error) error {
	pulse := &linkOf(conn).pulse
	pulse.Beat()
	defer pulse.Beat()
	return fn()
}
