package baseline

import (
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/scaling"
	"github.com/tidepool/tidepool/sim"
)

// KeepAlive starts a worker when a task would wait, reuses the most recent, and lets the rest expire.
type KeepAlive struct{ KeepAlive time.Duration }

// Name implements [Rival].
func (*KeepAlive) Name() string { return "keep-alive" }

func (k *KeepAlive) knobs() []knob { return []knob{keepAliveKnob(&k.KeepAlive)} }

// Policy implements [Rival].
func (k KeepAlive) Policy(cfg controller.Config) sim.Policy {
	return checked(&k, cfg, func(p *sim.Pool) {
		p.Prestart(cfg.Min)
		if p.Slots() > 0 {
			k.attachScaler(p, cfg)
			return
		}
		p.OnQueued = func() { growToDemand(p, cfg.Max) }
		expireIdle(p, k.KeepAlive, cfg.Min, nil)
	})
}

// attachScaler is as near as a scaler can come: it keeps the highest demand that it has seen at a recent tick.
func (k KeepAlive) attachScaler(p *sim.Pool, cfg controller.Config) {
	settings, peak := scaling.FromConfig(cfg, p.Slots(), 0), trailingMax{span: k.KeepAlive}
	p.Every(settings.Interval, func() {
		p.Resize(clamp(peak.add(p.Now(), p.State().Demand()), cfg.Min, settings.Max*p.Slots()))
	})
}

func (*KeepAlive) grid(s extent) []ladder {
	return []ladder{ladderOf(s.keepAlives(), func(t time.Duration) Rival { return &KeepAlive{KeepAlive: t} })}
}

// growToDemand starts a worker for each task that has none coming, up to most.
func growToDemand(p *sim.Pool, most int) { p.Grow(min(most, p.State().Demand())) }

// expireIdle retires each worker that has been idle for keepAlive while more
// than floor are ready, and then calls onExit, if there is one.
func expireIdle(p *sim.Pool, keepAlive time.Duration, floor int, onExit func()) {
	armed := false // one timer is enough, for the worker idle longest
	var expire func()
	expire = func() {
		armed = false
		for since, idle := p.IdleSince(); idle && p.State().Workers > floor; since, idle = p.IdleSince() {
			if due := since + keepAlive; due > p.Now() {
				armed = true
				p.At(due, expire)
				return
			}
			p.Shrink(p.State().Workers - 1)
			if onExit != nil {
				onExit()
			}
		}
	}
	p.OnIdle = func() {
		if !armed {
			expire()
		}
	}
}
