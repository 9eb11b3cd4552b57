// Package stock says how many database connections to have, given the controller's size.
// A connection is more than a worker: it has a session, and the server pays to open it.
package stock

import (
	"sync/atomic"
	"time"

	"github.com/tidepool/tidepool/controller"
)

// surplusFor is how long a connection must be surplus to be closed, so that a size that flickers opens none twice.
const surplusFor = 400 * time.Millisecond

// A Stock follows one pool. Only [Stock.InUse] is safe for concurrent use.
type Stock struct {
	shared atomic.Bool // two connections have been needed at once

	surplus      int // the least since surplusSince
	surplusSince time.Time
}

// InUse notes how many connections are needed at this moment.
func (s *Stock) InUse(n int) {
	if n > 1 && !s.shared.Load() {
		s.shared.Store(true)
	}
}

// Wanted returns how many to have open. A program that does one thing at a time
// gets no more than Min, or one: it may count on having the same session each time.
func (s *Stock) Wanted(size controller.Size, demand int) int {
	if s.InUse(demand); !s.shared.Load() {
		size.Suggested = min(size.Suggested, 1)
	}
	return min(size.Max, size.Workers(demand))
}

// ToClose is given the surplus at each tick, and returns how much of it to close now.
func (s *Stock) ToClose(surplus int) int {
	now := time.Now()
	if s.surplus = min(s.surplus, surplus); s.surplus <= 0 {
		s.surplus, s.surplusSince = surplus, now
	}
	if s.surplus <= 0 || now.Sub(s.surplusSince) < surplusFor {
		return 0
	}
	n := s.surplus
	s.surplus, s.surplusSince = surplus-n, now
	return n
}
