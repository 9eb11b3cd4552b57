package sim

import (
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/window"
)

// A database is a target that treats workers as a wrapped sql.DB treats connections: it opens none ahead
// of need, a caller who finds none idle waits for its own to open, and surplus ones linger.
type database struct {
	target
	needed window.Peak
	peak   int // the most busy since the last resize
}

func (d *database) attach(minWorkers int) {
	p := d.pool
	d.needed.Span = 5 * time.Second // as in package wrap
	p.Prestart(min(1, minWorkers))  // as by the Ping with which programs begin
	p.OnQueued = d.connect
	p.OnCompletion = func(Completion) { d.peak = max(d.peak, p.busy+1) }
}

func (d *database) Resize(size controller.Size) error {
	p := d.pool
	d.size = size
	p.SetLimit(size.Limit)
	p.Keep(size.Max)
	p.Shrink(min(size.Max, d.needed.Observe(epoch.Add(p.Now()), max(d.wanted()+size.Spare, d.peak))))
	d.peak = 0
	d.serveQueue()
	return nil
}

// serveQueue opens connections for those whom a limit had kept waiting.
func (d *database) serveQueue() {
	if p := d.pool; p.queue.Len() > 0 {
		p.Grow(min(d.size.Limit, p.busy+p.starting+p.queue.Len()))
	}
}

func (d *database) connect() {
	p := d.pool
	if p.queue.Len() > 1 || p.busy+p.starting >= d.size.Limit {
		return
	}
	caller := p.queue.popOldest()
	p.Grow(p.ready() + p.starting + 1)
	p.At(p.Now()+p.engine.model.StartDelay, func() {
		p.account()
		if p.canStart() {
			p.start(caller)
		} else { // the limit has fallen meanwhile
			p.queue.push(caller, p.engine.model.Deadline)
			p.watchDeadline()
		}
	})
}
