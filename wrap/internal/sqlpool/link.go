package sqlpool

import (
	"context"
	"database/sql/driver"
	"errors"
	"sync/atomic"
	"time"

	"github.com/tidepool/tidepool/wrap/internal/stall"
)

// trustedFor is how long a connection may lie in reserve and be handed out without a ping.
const trustedFor = time.Second

// A link is one connection of the driver's, from when it is opened until it is closed.
type link struct {
	driver driver.Conn
	supply *supply
	born   time.Time
	pulse  stall.Pulse
	old    atomic.Bool // it is near its lifetime
	losses uint64      // the supply's count when it was last known to work

	// Set as it goes into the reserve.
	used    bool
	shelved time.Time
}

// expired is needed because database/sql counts the lifetime from when it was given the connection.
func (l *link) expired() bool {
	lifetime := time.Duration(l.supply.lifetime.Load())
	return lifetime > 0 && time.Since(l.born) > lifetime
}

func (l *link) reset(ctx context.Context) error {
	resetter, ok := l.driver.(driver.SessionResetter)
	if !ok {
		return nil
	}
	l.pulse.Beat()
	defer l.pulse.Beat()
	err := resetter.ResetSession(ctx)
	l.noteLoss(err)
	return err
}

func (l *link) noteLoss(err error) {
	if err != nil && errors.Is(err, driver.ErrBadConn) {
		l.supply.losses.Add(1)
	}
}

// fit readies a link from the reserve, and reports whether it is as good as new. It has to be:
// after two bad connections, database/sql asks for a new one and does not try again.
func (l *link) fit(ctx context.Context) bool {
	if l.expired() || l.used && errors.Is(l.reset(ctx), driver.ErrBadConn) {
		return false
	}
	lostSince := l.losses != l.supply.losses.Load()
	if pinger, ok := l.driver.(driver.Pinger); ok && (lostSince || time.Since(l.shelved) > trustedFor) {
		return pinger.Ping(ctx) == nil
	}
	return !lostSince
}
