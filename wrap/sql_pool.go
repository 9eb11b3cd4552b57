package wrap

import (
	"database/sql/driver"
	"errors"
	"slices"
	"sync"

	"github.com/tidepool/tidepool/internal/core"
)

// A connPool keeps the real connections. Only a session that holds a slot asks
// it for one, so it seldom makes anyone wait.
type connPool struct {
	connector driver.Connector
	core      *core.Core
	trimming  sync.WaitGroup

	mu               sync.Mutex
	all              map[*conn]struct{} // leased or idle
	idle             []*conn            // the longest idle first
	opening, closing int
	max              int // unlimited while only observing
	limit            int // how many of the most recently used are in service
	peak             int // the most leased at once since the last resize
	losses           uint64
	refusal          refusal
	closed           bool
	changed          chan struct{} // nil unless someone waits
}

// put takes a connection back. Lost says that the driver reported it dead.
func (p *connPool) put(c *conn, lost bool) {
	p.mu.Lock()
	if lost {
		p.losses++
	}
	if c.broken || c.owner.closed || p.closed || len(p.all) > p.max {
		p.dropLocked(c)
		p.mu.Unlock()
		_ = p.hangUp(c) // its user's work is done, and database/sql would not tell either
		return
	}
	defer p.mu.Unlock()
	c.losses = p.losses
	p.idle = append(p.idle, c)
	p.refusal.progress()
	p.notifyLocked()
}

// retire closes the connections that s owns: now if they are idle, or else when they come back.
func (p *connPool) retire(s *session) error {
	p.mu.Lock()
	s.closed = true
	owned := p.dropIdleLocked(func(c *conn) bool { return c.owner == s })
	p.mu.Unlock()
	return p.hangUp(owned...)
}

// resize sets the most connections there may be and the most in service, and closes idle ones above keep.
func (p *connPool) resize(most, limit, keep int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.max, p.limit = most, limit; most == core.Unlimited {
		p.refusal.forget()
	}
	p.notifyLocked() // also because a back-off may have ended
	if surplus := p.dropIdleLocked(func(*conn) bool { return len(p.all) > keep }); len(surplus) > 0 {
		p.trimming.Go(func() { _ = p.hangUp(surplus...) }) // the controller must not wait for the network
	}
}

func (p *connPool) close() error {
	p.mu.Lock()
	p.closed = true
	p.notifyLocked()
	idle := p.dropIdleLocked(func(*conn) bool { return true })
	p.mu.Unlock()
	defer p.trimming.Wait()
	return p.hangUp(idle...)
}

// dropLocked gives c up. It counts against the maximum until hangUp has closed it.
func (p *connPool) dropLocked(c *conn) {
	delete(p.all, c)
	p.closing++
}

func (p *connPool) dropIdleLocked(unwanted func(*conn) bool) (dropped []*conn) {
	p.idle = slices.DeleteFunc(p.idle, func(c *conn) bool {
		if !unwanted(c) {
			return false
		}
		p.dropLocked(c)
		dropped = append(dropped, c)
		return true
	})
	return dropped
}

func (p *connPool) hangUp(dropped ...*conn) (err error) {
	for _, c := range dropped {
		err = errors.Join(err, c.close())
		p.mu.Lock()
		p.closing--
		p.notifyLocked()
		p.mu.Unlock()
	}
	return err
}

func (p *connPool) notifyLocked() {
	if p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
}

// room returns how many connections the server allows, and its error, if it is refusing more.
func (p *connPool) room() (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if room := p.refusal.room(); room != core.Unlimited {
		return room, p.refusal.err
	}
	return core.Unlimited, nil
}

func (p *connPool) count() (open, opening int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.all), p.opening
}

func (p *connPool) takePeak() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	peak := p.peak
	p.peak = len(p.all) - len(p.idle)
	return peak
}

// pulse returns a number that changes with every call to the driver, and whether one is in progress.
func (p *connPool) pulse() (sum uint64, inCall bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for c := range p.all {
		pulse := c.pulse.Load()
		sum, inCall = sum+pulse, inCall || pulse%2 == 1
	}
	return sum, inCall || p.opening > 0
}
