package sqlpool

import (
	"cmp"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/internal/stock"
	"github.com/tidepool/tidepool/wrap/internal/sqlpeek"
)

const (
	// setUpTime is for the program to call SetMaxOpenConns and the like. Nothing is opened ahead of need before it is over.
	setUpTime = 50 * time.Millisecond
	// defaultIdle is how many idle connections database/sql keeps unless it is told.
	defaultIdle = 2
)

// steering is the state behind [Pool.Resize].
type steering struct {
	stock               stock.Stock
	ahead, keep, demand int // at the last tick

	own     sqlpeek.Limits // what the user has set
	last    sqlpeek.Limits // what the database had when last seen, so any change is the user's
	steered bool           // a size has been applied
	written bool           // the database has our limits, not the user's

	opened, lastUsed time.Time
}

// Resize implements [controller.Target].
func (p *Pool) Resize(size controller.Size) error {
	if p.blind {
		p.DB.SetMaxOpenConns(min(size.Max, orUnlimited(p.DB.Stats().MaxOpenConnections)))
		return nil
	}
	r := p.Read()
	p.mu.Lock()
	if p.demand = r.Demand(); size.PeakDemand > 0 {
		p.lastUsed = time.Now()
	}
	p.ahead, p.keep = p.stock.Plan(time.Now(), size, r, cmp.Or(p.own.Idle, defaultIdle))
	p.mu.Unlock()

	p.guard.Resize(p.haste.tick(size, r, p.MaxWait))
	// The most recently used connection stays, since a program may count on its session.
	if n := min(p.supply.trim(), p.peek.Read().IdleConns-1); n > 0 {
		go p.closeIdle(n)
	}
	return nil
}

// apply puts size in force, within what the user has set on the database by now.
func (p *Pool) apply(size controller.Size) {
	p.mu.Lock()
	defer p.mu.Unlock()
	db := p.peek.Read()
	p.steered = true
	p.noteUserLocked(db.Limits)
	most, idle := min(size.Max, orUnlimited(p.own.Open)), orUnlimited(p.own.Idle)
	limit := min(size.Limit, most)

	plan := plan{
		active: true, limit: limit, most: most, ahead: min(p.ahead, most), keep: p.keep, idle: max(0, idle),
		lifetime: db.Lifetime, idleTime: db.IdleTime, runTimes: size.RunTimes, tentative: size.Tentative,
	}
	if db.Waiting > 0 { // connections that callers wait for will not be idle
		plan.idle = max(plan.idle, min(limit, p.demand))
	}
	if time.Since(p.opened) < setUpTime || db.IdleTime > 0 && time.Since(p.lastUsed) >= db.IdleTime {
		plan.ahead = 0
	}
	p.supply.setPlan(plan)

	// The user's limits are plain to see until ours are written, so that is left for when it matters.
	if p.written = p.written || db.Conns >= min(limit, defaultIdle+1); !p.written {
		return
	}
	limits := sqlpeek.Limits{Open: limit, Idle: min(limit, idle)}
	if p.supply.boundsWaits() {
		limits.Open = p.own.Open // callers must reach the supply's queue, since database/sql's has no bounds
	}
	p.writeLocked(limits)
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
	p.overLimit.Store(db.Conns > orUnlimited(db.Open))
	if db.Waiting > 0 && db.Conns < orUnlimited(db.Open) || db.IdleConns > 0 && p.supply.wantsBack.Load() {
		go p.wakeWaiters()
	}
}

// Release implements [core.Target]. A database that has been held to Max
// stays a plain pool of Max if it has no limit of its own, since callers would flood the server.
func (p *Pool) Release(cfg controller.Config) {
	p.guard.Stop()
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.steered {
		return
	}
	p.supply.setPlan(noPlan)
	p.noteUserLocked(p.peek.Read().Limits)
	open, idle := p.own.Open, defaultIdle // the default cannot be set again, only its value
	if open == 0 {
		open, idle = cfg.Max, cfg.Max
	}
	p.writeLocked(sqlpeek.Limits{Open: open, Idle: min(open, cmp.Or(p.own.Idle, idle))})
	p.written = true
	p.overLimit.Store(false)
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

func orUnlimited(limit int) int { return cmp.Or(limit, core.Unlimited) }
