package pool

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/tidepool/tidepool/internal/core"
)

// A worker that is due no longer counts toward the workers wanted, so another starts. It goes on
// taking tasks until the pool has enough without it, or it reaches its most uses or longest life.

// Workers come due between these shares of their life, which leaves time to open a replacement.
const earliestDue, latestDue = 0.6, 0.9

// WithMaxUses lets a worker of a [ResourcePool] run at most n tasks with its resource. See [WithMaxLifetime].
func WithMaxUses(n int) Option { return func(o *options) { o.maxUses = n } }

// WithMaxLifetime gives a resource of a [ResourcePool] no task once it has been open for d.
//
// Each resource is replaced somewhere between 60% and 90% of that, so that they do not all end together, and
// is used until its replacement is ready. If Max are open, they are released and replaced one at a time.
func WithMaxLifetime(d time.Duration) Option { return func(o *options) { o.maxLifetime = d } }

// Retire replaces the resource of the task that was given ctx, once that task has
// ended. The task does not fail for it. For any other context it does nothing.
func (p *ResourcePool[R]) Retire(ctx context.Context) {
	if w := p.workerOf(ctx); w != nil {
		p.core.Lock()
		defer p.core.DispatchAndUnlock()
		p.endLocked(w)
	}
}

// ReplaceAll replaces each resource that is open or opening now, one at a time, as after a change
// of credentials. Each is used until its replacement is ready, unless Max are open. It returns when
// the last has been released. If ctx ends first it goes no further, and the error says why it was held up.
func (p *ResourcePool[R]) ReplaceAll(ctx context.Context) error {
	if p.core.Inside() {
		return errors.New("tidepool: ReplaceAll was called from a task, whose own resource it would wait for; use Retire")
	}
	p.core.Lock()
	lastOld := p.asked
	p.core.Unlock()
	return p.await(ctx, func() bool {
		if len(p.owners) == 0 || p.owners[0].number > lastOld {
			return true
		}
		if oldest := p.owners[0]; oldest.state == lasting {
			p.moveLocked(oldest, due)
		}
		return false
	})
}

// planLifeLocked says when w, which has just become ready, comes due and when it ends.
func (p *Pool) planLifeLocked(w *worker) {
	_, spread := math.Modf(float64(w.number) * math.Phi) // these fall evenly, however many there are
	share := earliestDue + (latestDue-earliestDue)*spread
	w.dueAfter = int(math.Ceil(share * float64(p.maxUses)))
	if p.maxLifetime == 0 {
		return
	}
	dueIn := time.Duration(share * float64(p.maxLifetime))
	w.lifeTimers = []*time.Timer{p.afterLocked(dueIn, p.comeDueLocked, w), p.afterLocked(p.maxLifetime, p.endLocked, w)}
}

func (p *Pool) afterLocked(d time.Duration, changeLocked func(*worker), w *worker) *time.Timer {
	return time.AfterFunc(d, func() {
		p.core.Lock()
		defer p.core.DispatchAndUnlock()
		changeLocked(w)
	})
}

func (p *Pool) comeDueLocked(w *worker) {
	if w.state == lasting {
		p.moveLocked(w, due)
	}
}

// endLocked gives w, if it is still ready, no further task.
func (p *Pool) endLocked(w *worker) {
	if i := slices.Index(p.idle, w); i >= 0 {
		p.idle = slices.Delete(p.idle, i, i+1)
		p.retireLocked(w)
	} else if w.state != retired {
		p.moveLocked(w, ending)
	}
}

// spentLocked reports whether w, which has ended a task and is not idle yet, is to retire.
func (p *Pool) spentLocked(w *worker) bool {
	if p.maxUses > 0 && w.uses >= w.dueAfter {
		p.comeDueLocked(w)
	}
	switch w.state {
	case lasting:
		return w.broken || p.in[lasting] > p.mostWorkersLocked()
	case due:
		return w.broken || p.maxUses > 0 && w.uses >= p.maxUses || p.canSpareDueLocked()
	default:
		return true
	}
}

// canSpareDueLocked reports whether a worker that is due may go: there are enough
// others, or its place is needed for its replacement and no other is being replaced.
func (p *Pool) canSpareDueLocked() bool {
	working := p.in[lasting] + p.in[due]
	return working > p.wantedLocked() || working == p.alive && p.alive >= p.core.SizeLocked().Max
}

// renewLocked retires the idle workers that are due and can be spared.
func (p *Pool) renewLocked() {
	for p.in[due] > 0 && p.canSpareDueLocked() {
		i := slices.IndexFunc(p.idle, func(w *worker) bool { return w.state == due })
		if i < 0 {
			return
		}
		p.endLocked(p.idle[i])
	}
}

func (o *options) validateResources() error {
	switch {
	case o.startTimeout < 0:
		return core.Invalid("WithStartTimeout is %v; it must be 0 or more", o.startTimeout)
	case o.checkEvery < 0:
		return core.Invalid("the interval of WithHealthCheck is %v; it must be 0 or more", o.checkEvery)
	case o.maxUses < 0:
		return core.Invalid("WithMaxUses is %d; it must be 0 or more", o.maxUses)
	case o.maxLifetime < 0:
		return core.Invalid("WithMaxLifetime is %v; it must be 0 or more", o.maxLifetime)
	case o.open == nil && (o.typedCheck != nil || o.maxUses > 0 || o.maxLifetime > 0):
		return core.Invalid("WithHealthCheck, WithMaxUses and WithMaxLifetime are for NewResourcePool")
	case o.typedCheck != nil && o.check == nil:
		return core.Invalid("WithHealthCheck was given a %T, which does not take this pool's type of resource", o.typedCheck)
	}
	return nil
}
