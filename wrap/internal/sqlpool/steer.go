package sqlpool

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/wrap/internal/sqlpeek"
)

const (
	// setUpTime is for the program to call SetMaxOpenConns and the like. Nothing is opened ahead of need before it is over.
	setUpTime = 50 * time.Millisecond
	// defaultIdle is how many idle connections database/sql keeps unless it is told.
	defaultIdle = 2
	// errandTime ends an errand that has found the connections taken after all.
	errandTime = 10 * time.Millisecond
)

// steering is the state behind [Pool.Resize].
type steering struct {
	active bool
	size   controller.Size
	demand int // tasks running or waiting at the last tick

	own     sqlpeek.Limits // what the user has set
	last    sqlpeek.Limits // what the database had when last seen, so any change is the user's
	written bool           // the database has our limits, not the user's

	opened, lastUsed time.Time
	arrivals         uint64 // at lastUsed
}

// Resize implements [controller.Target].
func (p *Pool) Resize(size controller.Size) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.blind {
		p.DB.SetMaxOpenConns(min(size.Max, orUnlimited(p.DB.Stats().MaxOpenConnections)))
		return nil
	}
	r := p.Read()
	if r.Arrivals != p.arrivals {
		p.arrivals, p.lastUsed = r.Arrivals, time.Now()
	}
	p.active, p.size, p.demand = true, p.haste.tick(size, r, p.MaxWait), r.Demand()
	p.steerLocked()
	// The most recently used connection stays, since a program may count on its session.
	if n := min(p.supply.trim(), p.peek.Read().IdleConns-1); n > 0 {
		go p.closeIdle(n)
	}
	if refusal := p.supply.state().refusal; refusal != nil {
		return fmt.Errorf("the server refuses more connections: %w (%w)", refusal, core.ErrNotResized)
	}
	return nil
}

// refresh applies the last size again.
func (p *Pool) refresh() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.active {
		p.steerLocked()
	}
}

func (p *Pool) steerLocked() {
	db := p.peek.Read()
	p.noteUserLocked(db.Limits)
	size := p.size
	size.Max = min(size.Max, orUnlimited(p.own.Open))
	size.Limit = min(size.Limit, size.Max)
	limit := p.guard.Limit(size)
	size.Limit = limit
	p.supply.setPlan(p.planLocked(size, db))

	// The user's limits are plain to see until ours are written, so that is left for when it matters.
	if p.written = p.written || db.Conns >= min(limit, defaultIdle+1); !p.written {
		return
	}
	limits := sqlpeek.Limits{Open: limit, Idle: min(limit, orUnlimited(p.own.Idle))}
	if p.supply.boundsWaits() {
		limits.Open = p.own.Open // callers must reach the supply's queue, since database/sql's has no bounds
	}
	p.writeLocked(limits)
}

func (p *Pool) planLocked(size controller.Size, db sqlpeek.State) plan {
	wanted := p.supply.stock.Wanted(size, p.demand)
	plan := plan{
		active: true, limit: size.Limit, most: size.Max,
		ahead: wanted, keep: max(1, wanted+size.Spare), idle: max(0, orUnlimited(p.own.Idle)),
		lifetime: db.Lifetime, idleTime: db.IdleTime, runTimes: size.RunTimes, tentative: size.Tentative,
	}
	if db.Waiting > 0 { // connections that callers wait for will not be idle
		plan.idle = max(plan.idle, min(size.Limit, p.demand))
	}
	if time.Since(p.opened) < setUpTime || db.IdleTime > 0 && time.Since(p.lastUsed) >= db.IdleTime {
		plan.ahead = 0
	}
	return plan
}

// noteUserLocked takes any limit that has changed for the user's own.
func (p *Pool) noteUserLocked(now sqlpeek.Limits) {
	if now.Idle != p.last.Idle {
		p.own.Idle = now.Idle
	}
	if now.Open != p.last.Open {
		p.own.Open = now.Open
		go p.updateBounds() // the controller may be locked
	}
	p.last = now
}

func (p *Pool) writeLocked(limits sqlpeek.Limits) {
	if limits != p.last {
		p.DB.SetMaxOpenConns(limits.Open) // this may lower the other
		p.DB.SetMaxIdleConns(limits.Idle)
		p.last = limits
	}
	db := p.peek.Read()
	p.overLimit.Store(p.active && db.Conns > orUnlimited(db.Open))
	if db.Waiting > 0 && db.Conns < orUnlimited(db.Open) {
		go p.wakeWaiters()
	}
}

// Release implements [core.Target].
func (p *Pool) Release(controller.Config) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.active {
		return
	}
	p.active = false
	p.noteUserLocked(p.peek.Read().Limits)
	p.guard.Limit(controller.Size{})
	p.supply.setPlan(noPlan)
	if p.written {
		limits := p.own
		if limits.Idle == 0 { // the default cannot be set again, only its value
			limits.Idle = defaultIdle
		}
		limits.Idle = min(limits.Idle, orUnlimited(limits.Open))
		p.writeLocked(limits)
		p.written = false
	}
}

// Reconfigure puts cfg in force, unless it returns an error.
func (p *Pool) Reconfigure(cfg controller.Config) error {
	p.boundsMu.Lock()
	defer p.boundsMu.Unlock()
	err := p.configureLocked(cfg)
	if err == nil {
		p.cfg = cfg
	}
	return err
}

func (p *Pool) updateBounds() {
	p.boundsMu.Lock()
	defer p.boundsMu.Unlock()
	_ = p.configureLocked(p.cfg) // fails only once the pool is closed
}

// configureLocked makes the user's limit the controller's Max, if it is lower.
// The controller tries no lower limit on a pool that cannot carry its Max.
func (p *Pool) configureLocked(cfg controller.Config) error {
	p.mu.Lock()
	most := orUnlimited(p.own.Open)
	p.mu.Unlock()
	return p.Core.Reconfigure(core.AtMost(cfg, most))
}

func orUnlimited(limit int) int {
	if limit == 0 {
		return core.Unlimited
	}
	return limit
}

// An errand is the pool's own call of [sql.DB.Conn]. It neither opens nor resets a connection.
type errandKey struct{}

var errNoneIdle = errors.New("no connection is idle")

func isErrand(ctx context.Context) bool { return ctx.Value(errandKey{}) != nil }

// takeIdle returns up to n idle connections, the most recently used first.
func (p *Pool) takeIdle(n int) (taken []*sql.Conn) {
	ctx, cancel := context.WithTimeout(context.WithValue(context.Background(), errandKey{}, true), errandTime)
	defer cancel()
	for range n {
		c, err := p.DB.Conn(ctx)
		if err != nil {
			if errors.Is(err, context.DeadlineExceeded) {
				p.waits.claim() // it was no caller who gave up
				p.waits.release()
			}
			break
		}
		taken = append(taken, c)
	}
	return taken
}

// wakeWaiters follows a raise of the limit, which wakes nobody. A failure to connect
// does: database/sql then opens a connection for each waiter that there is room for.
func (p *Pool) wakeWaiters() {
	for _, c := range p.takeIdle(1) {
		_ = c.Close() // only puts it back
	}
}

// closeIdle closes n idle connections, but not the most recently used, as SetMaxIdleConns would.
func (p *Pool) closeIdle(n int) {
	for i, c := range p.takeIdle(n + 1) {
		if i == 0 {
			_ = c.Close() // only puts it back
		} else {
			_ = c.Raw(func(any) error { return driver.ErrBadConn }) // this closes c
		}
	}
}
