package sim

import "time"

// quietDivisor lets a ticker skip one tick in this many of those since a task
// last arrived or ended. A year of silence then costs a few thousand ticks, and
// nothing that a policy does in a silence comes more than 1% late.
const quietDivisor = 128

// A ticker fires on a grid, more and more sparsely while nothing happens.
type ticker struct {
	every, at time.Duration
	activity  int   // the engine's, at the last tick
	quiet     int64 // grid points since that changed
}

// advance moves at to the next tick. It never skips past the last grid point
// before the next event or the alarm, so an interval in which something happens has its usual length.
func (t *ticker) advance(e *engine, alarm time.Duration) {
	if activity := e.source.tries - e.unfinished; activity != t.activity {
		t.activity, t.quiet = activity, 0
	}
	steps := int64(1)
	if t.quiet >= 2*quietDivisor {
		untilWork := int64((min(e.nextWork(), alarm) - t.at - 1) / t.every)
		steps = max(1, min(t.quiet/quietDivisor, untilWork))
	}
	t.quiet += steps
	t.at += t.every * time.Duration(steps)
}

// Every calls tick at each multiple of interval on the replica's clock. In a
// long silence it skips ticks, so a policy should go by [Pool.Now], not by counting them.
func (p *Pool) Every(interval time.Duration, tick func()) {
	t := ticker{every: interval, at: p.Now() + interval - (p.Now()+p.skew)%interval}
	var fire func()
	fire = func() {
		tick()
		alarm := never
		if prepare := p.suggestion.Prepare; !prepare.IsZero() {
			alarm = prepare.Sub(p.origin())
		}
		t.advance(p.engine, alarm)
		p.At(t.at, fire)
	}
	p.At(t.at, fire)
}

// At calls f once, at the given time or at once if that has passed.
func (p *Pool) At(at time.Duration, f func()) { *p.engine.timers.push(max(at, p.Now())) = f }
