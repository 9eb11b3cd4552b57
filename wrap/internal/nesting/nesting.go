// Package nesting keeps a lowered limit from stalling code that needs a second
// connection while it holds one, as when it queries inside a loop over rows.
//
// Such a caller looks like any other, and may be on another goroutine than the holder.
// What shows is the effect: callers wait, no call to the server begins or ends, and some
// connection is held with no call in progress. The limit is then doubled, which is cheap
// if the pause had another cause. If it happens again soon, the limit is Max for a while.
package nesting

import (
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
	// doubledFor is how long one stall raises the limit.
	doubledFor = time.Second
	// confirmWithin is how soon another must come, after the limit is back down, to show that the code nests.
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

// A Guard watches one pool while its limit is below Max.
type Guard struct {
	// Look returns the pool's state. It is called with the guard locked.
	Look func() View
	// Raise is called, on a goroutine of its own, when [Guard.Limit] has a higher answer.
	Raise func()

	reported atomic.Int64
	asleep   atomic.Bool // the limit is lowered, but no connection is held

	mu         sync.Mutex
	size       controller.Size
	looking    bool
	beats      uint64
	quietSince time.Time
	floor      int
	floorUntil time.Time
	lift       time.Duration // the last
}

// Limit returns the limit to put in force for size. The zero size stops the guard.
func (g *Guard) Limit(size controller.Size) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.size = size
	g.startLocked()
	inForce, reported := g.limitLocked(), size.Limit
	if g.floor >= size.Max {
		reported = inForce
	}
	g.reported.Store(int64(reported))
	return inForce
}

// Reported returns the limit to tell the controller of, which ends its experiment
// if that is not the one it asked for. It is 0 while the pool is only observed.
func (g *Guard) Reported() int { return int(g.reported.Load()) }

// Wake must be called whenever a connection is taken.
func (g *Guard) Wake() {
	if g.asleep.Load() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.startLocked()
	}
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
		g.looking, g.quietSince = true, time.Now()
		time.AfterFunc(lookEvery, g.look)
	}
}

func (g *Guard) look() {
	if g.stalled() {
		g.Raise()
	}
}

func (g *Guard) stalled() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	limit := g.limitLocked()
	g.asleep.Store(limit < g.size.Max) // before looking, so that no Wake is missed
	v, now := g.Look(), time.Now()
	if g.looking = limit < g.size.Max && v.Held > 0; !g.looking {
		return false
	}
	g.asleep.Store(false)
	time.AfterFunc(lookEvery, g.look)

	if v.beats != g.beats || v.Waiting == 0 || v.Held < limit || v.inCall >= v.Held {
		g.beats, g.quietSince = v.beats, now
		return false
	}
	// Calls in progress may be waiting for an idle holder's locks, or may just be slow.
	if v.inCall > 0 && now.Sub(g.quietSince) < unusualGap*g.size.RunTimes.Mean()/time.Duration(limit) {
		return false
	}
	if g.quietSince = now; now.Sub(g.floorUntil) > confirmWithin {
		g.floor, g.floorUntil = 2*v.Held, now.Add(doubledFor)
	} else {
		g.lift = max(firstLift, 2*g.lift)
		g.floor, g.floorUntil = core.Unlimited, now.Add(g.lift)
	}
	return true
}
