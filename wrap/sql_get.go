package wrap

import (
	"context"
	"slices"
	"time"

	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/wrap/internal/anydriver"
)

// get returns a working connection for s.
func (p *connPool) get(ctx context.Context, s *session) (*conn, error) {
	var refused *attempt
	for ctx.Err() == nil {
		p.mu.Lock()
		switch i := p.pickIdleLocked(s); {
		case p.closed:
			p.mu.Unlock()
			return nil, ErrClosed

		case i >= 0:
			c := p.idle[i]
			p.idle = slices.Delete(p.idle, i, i+1)
			p.peak = max(p.peak, len(p.all)-len(p.idle))
			// database/sql's last try after a lost connection is on a new session, and
			// counts on that being a new connection.
			suspect := !s.used && c.losses != p.losses
			p.mu.Unlock()
			if !suspect && anydriver.Reset(ctx, c.Conn) {
				return c, nil
			}
			c.broken = true
			p.put(c, false)

		case refused != nil && refused.giveUps != p.refusal.giveUps:
			p.mu.Unlock()
			return nil, refused.err

		case len(p.all)+p.opening+p.closing < min(p.max, p.refusal.room()):
			p.opening++
			p.mu.Unlock()
			var c *conn
			if c, refused = p.open(ctx, s); refused == nil {
				return c, nil
			}
			if refused.final {
				return nil, refused.err
			}

		default:
			p.awaitChangeAndUnlock(ctx)
		}
	}
	return nil, ctx.Err()
}

// pickIdleLocked returns the index of an idle connection for s, or -1. It prefers
// one that s owns: then one that stays idle has an idle owner, and
// SetConnMaxIdleTime reaches it. But it passes over the surplus that lingers after
// the limit fell: taking turns on a hundred cold server processes halves their
// speed. While only observing, nothing is shared.
func (p *connPool) pickIdleLocked(s *session) int {
	for i, c := range slices.Backward(p.idle) {
		if p.max != core.Unlimited && len(p.all)-i > p.limit {
			break
		}
		if c.owner == s {
			return i
		}
	}
	if p.max == core.Unlimited {
		return -1
	}
	return len(p.idle) - 1
}

// An attempt is a failure to open a connection.
type attempt struct {
	err     error
	final   bool   // there is no point in waiting for another connection
	giveUps uint64 // the refusal's count at the time
}

// open opens a connection that has been counted in p.opening.
func (p *connPool) open(ctx context.Context, s *session) (*conn, *attempt) {
	began := time.Now()
	inner, err := p.connector.Connect(ctx)

	p.mu.Lock()
	defer p.mu.Unlock()
	p.opening--
	p.notifyLocked()
	if err != nil {
		final := ctx.Err() != nil || p.max == core.Unlimited || !p.refusal.refused(err, len(p.all)+p.opening)
		return nil, &attempt{err, final, p.refusal.giveUps}
	}
	c := &conn{Conn: inner, owner: s}
	p.all[c] = struct{}{}
	p.peak = max(p.peak, len(p.all)-len(p.idle))
	p.refusal.accepted(len(p.all))
	p.core.Sampler.WorkerStarted(time.Since(began))
	return c, nil
}

func (p *connPool) awaitChangeAndUnlock(ctx context.Context) {
	if p.changed == nil {
		p.changed = make(chan struct{})
	}
	changed := p.changed
	p.mu.Unlock()
	select {
	case <-changed:
	case <-ctx.Done():
	}
}
