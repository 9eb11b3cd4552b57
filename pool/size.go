package pool

import (
	"slices"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/stack"
	"github.com/tidepool/tidepool/window"
)

// workers are those of a pool.
type workers struct {
	in     [retired + 1]int // how many are in each state; a retired one until it has exited
	alive  int              // their sum
	asked  uint64           // for in all, if they start slowly
	given  uint64           // tasks; see worker.began
	peak   int              // the most that have been ready or starting
	idle   []*worker        // the longest idle first
	owners []*worker        // all that have a resource or are opening one, the oldest first
	marks  []*stack.Mark    // of owners that have gone; each new mark is slower than the last

	checkingForTasks int
	checksPlanned    bool
	changed          chan struct{} // closed when a worker changes state; nil unless someone waits
	starts
}

func (p *Pool) readyLocked() int { return p.in[lasting] + p.in[due] + p.in[ending] }

// wantedLocked is how many workers should be ready or starting.
func (p *Pool) wantedLocked() int {
	c := &p.core
	size, queued := c.SizeLocked(), p.queuedLocked()
	least, suggested, absorbed := size.Min, size.Suggested, size.Absorbed
	if c.HeldLocked() == p.fetching {
		absorbed = 0
	}
	switch {
	case c.ClosedLocked() && queued == 0:
		return 0
	case c.ClosedLocked():
		least, suggested = 0, 0
	case p.lazy && suggested <= least:
		least, suggested = min(least, p.peak), 0
	}
	if !c.ClosedLocked() {
		queued += p.consumersWantLocked()
	}
	bounds := controller.Size{Min: least, Suggested: suggested, Limit: p.mostRunningLocked()}
	return bounds.Workers(c.HeldLocked() + min(max(0, queued-absorbed), c.FreeLocked()))
}

// mostRunningLocked is the limit, or more while overdue tasks may start above it.
func (p *Pool) mostRunningLocked() int {
	c := &p.core
	if c.OverdueLocked() {
		return min(c.SizeLocked().Max, max(c.SizeLocked().Limit, c.HeldLocked()+c.FreeLocked()))
	}
	return c.SizeLocked().Limit
}

// mostWorkersLocked is the number above which a worker retires as its task
// ends. Below it workers retire only at ticks, as the next task may be a moment away.
func (p *Pool) mostWorkersLocked() int { return p.mostRunningLocked() + p.core.SizeLocked().Spare }

func (p *Pool) growLocked() {
	coming := p.in[lasting] + p.in[starting]
	if coming >= p.mostWorkersLocked() {
		return
	}
	for range p.wantedLocked() - coming {
		if !p.startLocked() {
			return
		}
	}
}

// shrinkLocked retires idle workers, the longest idle first, until only n are ready.
func (p *Pool) shrinkLocked(n int) {
	surplus := max(0, min(len(p.idle), p.in[lasting]-n))
	for _, w := range p.idle[:surplus] {
		p.retireLocked(w)
	}
	p.idle = slices.Delete(p.idle, 0, surplus)
}

func (d *driver) Read() window.Reading {
	d.core.Lock()
	defer d.core.Unlock()
	r := d.core.ReadLocked()
	r.Workers, r.Starting = (*Pool)(d).readyLocked(), d.in[starting]+d.in[overdue]
	counted, guessed := (*Pool)(d).inBrokersLocked()
	r.Queued += counted + guessed
	r.Arrivals += uint64(counted)
	return r
}

// Resize applies a size, and retires the idle workers above it.
func (d *driver) Resize(size controller.Size) error {
	p := (*Pool)(d)
	p.core.Lock()
	defer p.core.DispatchAndUnlock()
	p.core.SetSizeLocked(size)
	p.changedLocked()
	p.shrinkLocked(p.wantedLocked() + p.core.SizeLocked().Spare)
	return nil
}

// Release makes the pool a plain one of Max workers.
func (d *driver) Release(cfg Config) {
	_ = d.Resize(controller.Size{Min: cfg.Min, Max: cfg.Max, Limit: cfg.Max})
	(*Pool)(d).leaveLendersIfClosed()
}

// Stats adds loans, and the jobs that wait in brokers, to the core's.
func (d *driver) Stats() Stats {
	p := (*Pool)(d)
	s := p.core.Stats()
	p.core.Lock()
	defer p.core.Unlock()
	s.Lent, s.Borrowed = p.lent, p.borrowed
	s.Busy = min(s.Workers, s.Busy+max(0, p.core.OnLoan-p.fetching))
	if s.Queued > 0 && p.consumed { // jobs in a broker may go to another consumer, and a total must not fall
		own := p.core.ReadLocked()
		counted, _ := p.inBrokersLocked()
		s.Submitted, s.Queued = own.Arrivals, own.Queued+counted
	}
	return s
}

// Reconfigure refuses a Max that there are no threads for.
func (d *driver) Reconfigure(cfg Config) (err error) {
	d.core.Lock()
	if !d.core.ClosedLocked() {
		err = (*Pool)(d).reserveThreadsLocked(cfg.Max)
	}
	d.core.Unlock()
	if err != nil {
		return err
	}
	return d.core.Reconfigure(cfg)
}

func (d *driver) SetPaused(paused bool) error { return d.core.SetPaused(paused) }
