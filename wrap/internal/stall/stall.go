// Package stall lifts a database's lowered limit when callers wait behind it and nothing moves.
// That cannot wait for the controller, since a plain pool would have served them at once.
//
// One cause is code that needs a second connection while it holds one, as when it queries
// inside a loop over rows. What shows is that some connection is held with no call in
// progress. The limit is then doubled, which is cheap if the pause had another cause. If it
// happens again soon, the limit is Max for a while.
//
// The other is calls far longer than those that the limit was found on. If the load
// fits under Max, the limit goes there, and the controller starts afresh.
package stall

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/core"
)

const (
	// lookEvery is the shortest pause that counts as a stall.
	lookEvery = 5 * time.Millisecond
	// unusualGap times the mean gap between two tasks' ends comes by chance once in 20,000.
	unusualGap = 10
	// hiccup is the longest that a sound server or network is expected to pause.
	hiccup = 50 * time.Millisecond
	// raisedFor is how long one stall raises the limit.
	raisedFor = time.Second
	// confirmWithin is how soon another must come to show that the code nests.
	confirmWithin = 10 * time.Second
	// firstLift is how long the limit is then Max. Each later time is twice the last.
	firstLift = time.Minute
)

// A Pulse counts the beginnings and ends of one connection's calls, so it is odd during one.
type Pulse struct{ beats atomic.Uint64 }

// Beat notes that a call begins or ends.
func (p *Pulse) Beat() { p.beats.Add(1) }

// A View is a pool at one instant.
type View struct {
	Held, Waiting int // connections, and callers

	inCall int
	beats  uint64
}

// Add takes in the pulse of a connection.
func (v *View) Add(p *Pulse) {
	beats := p.beats.Load()
	v.beats += beats
	v.inCall += int(beats % 2)
}

// A Guard stands between the controller and one pool. It calls the two functions with its lock held.
type Guard struct {
	Look  func() View
	Apply func(controller.Size) // puts a size in force

	reported atomic.Int64
	asleep   atomic.Bool // the limit is lowered, but no connection is held

	mu            sync.Mutex
	size          controller.Size // zero while the guard is stopped
	mean, longest time.Duration   // of the last run times known
	looking       bool
	beats         uint64
	quiet         time.Duration // counted in looks, since the process itself may have been paused
	floor         int
	floorUntil    time.Time
	nestedUntil   time.Time     // the end of the last floor that was for nesting
	lift          time.Duration // the last
}

// Resize applies size, with a higher limit if a stall calls for one.
func (g *Guard) Resize(size controller.Size) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.size = size
	g.mean, g.longest = cmp.Or(size.RunTimes.Mean(), g.mean), cmp.Or(size.RunTimes.Max, g.longest)
	g.applyLocked()
}

// Refresh applies the last size again.
func (g *Guard) Refresh() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.applyLocked()
}

// Stop applies nothing more until the next [Guard.Resize].
func (g *Guard) Stop() { g.Resize(controller.Size{}) }

// Reported returns the limit to tell the controller of, which ends its experiment
// if that is not the one it asked for. It is 0 while the guard is stopped.
func (g *Guard) Reported() int { return int(g.reported.Load()) }

// Wake must be called whenever a connection is taken.
func (g *Guard) Wake() {
	if g.asleep.Load() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.startLocked()
	}
}

func (g *Guard) applyLocked() {
	size := g.size
	if size.Limit = g.limitLocked(); g.floor >= size.Max {
		g.reported.Store(int64(size.Limit))
	} else {
		g.reported.Store(int64(g.size.Limit))
	}
	if size.Max > 0 {
		g.Apply(size)
	}
	g.startLocked()
}

func (g *Guard) limitLocked() int {
	if !time.Now().Before(g.floorUntil) {
		g.floor = 0
	}
	return min(g.size.Max, max(g.size.Limit, g.floor))
}

func (g *Guard) startLocked() {
	g.asleep.Store(false)
	if !g.looking && g.limitLocked() < g.size.Max {
		g.looking, g.quiet = true, 0
		time.AfterFunc(lookEvery, g.look)
	}
}

func (g *Guard) look() {
	g.mu.Lock()
	defer g.mu.Unlock()
	limit := g.limitLocked()
	g.asleep.Store(limit < g.size.Max) // before looking, so that no Wake is missed
	v, now := g.Look(), time.Now()
	if g.looking = limit < g.size.Max && v.Held > 0; !g.looking {
		return
	}
	g.asleep.Store(false)
	time.AfterFunc(lookEvery, g.look)

	if v.beats != g.beats || v.Waiting == 0 || v.Held < limit {
		g.beats, g.quiet = v.beats, 0
		return
	}
	switch g.quiet += lookEvery; {
	case v.inCall > 0 && g.quiet < unusualGap*g.mean/time.Duration(limit):
		return // calls may be waiting for an idle holder's locks, or may just be slow
	case v.inCall < v.Held && now.Sub(g.nestedUntil) > confirmWithin:
		g.floor, g.floorUntil = 2*v.Held, now.Add(raisedFor)
		g.nestedUntil = g.floorUntil
	case v.inCall < v.Held:
		g.lift = max(firstLift, 2*g.lift)
		g.floor, g.floorUntil = core.Unlimited, now.Add(g.lift)
		g.nestedUntil = g.floorUntil
	case g.size.Tentative && g.longest > 0 && g.quiet > hiccup+g.longest:
		g.floor, g.floorUntil = core.Unlimited, now.Add(raisedFor)
	default:
		return
	}
	g.quiet = 0
	g.applyLocked()
}
