// Package stock says how many database connections to have, given the controller's size.
//
// To close an idle connection is to bet that it can be opened again, and in time. The server may
// be full by then, or the password changed. So one that the plain pool would have kept is
// closed only when the limit leaves it no use.
package stock

import (
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/window"
)

const (
	// A connection that was needed is kept for idlePerConnect times as long as a connect
	// takes, within these bounds, so that a load which comes and goes seldom pays twice.
	idlePerConnect      = 2000
	leastIdle, mostIdle = 10 * time.Second, 5 * time.Minute
	// settleTime outlasts the flicker of the limit and of the suggested size.
	settleTime = 2 * time.Second
)

// A Stock follows one pool. It is not safe for concurrent use.
type Stock struct {
	most         int // ever needed at once, which is what the plain pool would have opened
	owed         int // to be open again once the limit allows
	needed, kept window.Peak
}

// Plan comes at each tick, and returns how many connections to have open ahead
// of need, and how many to keep. The plain pool would keep up to plainIdle.
func (s *Stock) Plan(now time.Time, size controller.Size, r window.Reading, plainIdle int) (ahead, keep int) {
	if s.most == 0 { // the pool may have been plain until now
		s.most = max(1, r.Workers)
	}
	if s.most = max(s.most, size.PeakDemand); s.most == 1 {
		size.Suggested = min(size.Suggested, 1) // a program that does one thing at a time may count on its session
	}
	size.Limit = min(size.Max, max(size.Limit, r.Limit)) // a stall may have lifted it
	ahead = size.Workers(r.Demand())

	plain := min(plainIdle, s.most)
	s.needed.Span, s.kept.Span = min(max(leastIdle, idlePerConnect*size.StartDelay), mostIdle), settleTime
	keep = max(ahead, plain, s.needed.Observe(now, size.PeakDemand))
	keep = max(1, s.kept.Observe(now, min(keep, size.Limit+size.Spare)))

	if r.Workers > keep {
		s.owed = max(s.owed, min(plain, r.Workers))
	}
	if min(r.Workers, size.Limit) >= min(s.owed, size.Max) {
		s.owed = 0
	}
	ahead = max(ahead, min(s.owed, size.Limit))
	return min(ahead, r.Workers+(size.Max+1)/2), min(keep, size.Max) // connects may hang, so leave callers room for their own
}
