package pool

import (
	"runtime"
	"time"

	"github.com/tidepool/tidepool/internal/core"
)

// A busy worker takes task after task from the ring without the lock. Workers
// become busy or idle only under the lock, which is how the limit is kept.
//
// Idle workers are woken one at a time, each waking the next before it runs its
// task. So a burst of short tasks does not wake a thousand workers, and a task
// never waits behind a long one while a worker is idle. No wake-up is lost,
// because all three parties write first and look second:
//
//	a submitter      publishes its task,  then reads spare and waking
//	a woken worker   clears waking,       then reads spare and the ring
//	the lock holder  sets spare,          then reads waking and the ring
//
// Whichever comes last sees a waiting task, room to run it and nobody on the way, and dispatches.

// mayWake reports whether there is room to run another task, and nobody on the way to take it.
func (p *Pool) mayWake() bool { return p.spare.Load() && !p.waking.Load() }

// A driver is a Pool as its core and its controller see it.
type driver Pool

func (d *driver) OwnQueue() (accepted uint64, waiting int) { return d.ring.counts() }

func (d *driver) FinishedLocked() bool {
	if d.alive > 0 {
		return false
	}
	(*Pool)(d).releaseThreadsLocked()
	return true
}

func (d *driver) DispatchLocked() (wake chan<- struct{}) {
	p := (*Pool)(d)
	p.signalLocked()
	changed := p.core.MoveLocked(p.refillLocked)
	p.renewLocked()
	if p.core.Cause != nil && p.in[lasting] >= max(1, p.wantedLocked()) && !time.Now().Before(p.backoff.Until) {
		p.forgetFailuresLocked() // no start is needed, so none will succeed and clear them
	}
	p.growLocked()
	if p.check != nil {
		p.checkForTasksLocked()
	} else if len(p.idle) > 0 && !p.waking.Load() {
		changed, wake = true, p.assignLocked()
	}
	if len(p.consumers) > 0 {
		changed = true
		p.fetchLocked()
	}
	if changed {
		p.signalLocked()
	}
	if p.core.ClosedLocked() {
		p.windDownLocked()
	}
	return wake
}

// assignLocked gives waiting tasks to idle workers, until one of those has to be woken.
func (p *Pool) assignLocked() (wake chan<- struct{}) {
	var t task
	for len(p.idle) > 0 && p.takeLocked(&t) {
		if !t.job.RunsInCaller() {
			w := p.engageLocked()
			w.task = t
			return w.wake
		}
		p.core.PassLocked(t.job, p.popIdleLocked())
	}
	return nil
}

func (p *Pool) windDownLocked() {
	p.changedLocked()
	if p.queuedLocked() > 0 {
		return
	}
	for len(p.idle) > 0 {
		p.retireLocked(p.popIdleLocked())
	}
	if p.alive == p.in[starting]+p.in[overdue] {
		p.endOpening()
	}
}

// signalLocked tells those who do not hold the lock whether they need it.
func (p *Pool) signalLocked() {
	c := &p.core
	if spare := c.FreeLocked() > 0; spare != p.spare.Load() {
		p.spare.Store(spare)
	}
	bypassed := c.QueueSize == 0 || c.Recorder != nil || len(p.lenders) > 0
	p.ring.tail.setLatch(bypassed || c.ClosedLocked() || c.BacklogLocked() > 0)
	p.ring.head.setLatch(c.BlockedLocked() > 0 || c.OverdueLocked() || c.HeldLocked() > c.LimitLocked() ||
		p.in[lasting] > p.mostWorkersLocked() || p.in[due]+p.in[ending] > 0)
}

// refillLocked moves a task to the ring, so that one overflow does not leave a saturated pool on the lock for good.
func (p *Pool) refillLocked(e core.Entry) bool {
	s, n := p.ring.claim(true)
	if s != nil {
		p.ring.publish(s, n, e.Plain, groupJob{e.Job, e.Watch}, e.Ticket)
	}
	return s != nil
}

// RecallLocked takes each task from the ring once, and puts the others back in their order. It
// waits only for those who are in the middle of a push or a pop, and they need no lock to finish.
func (d *driver) RecallLocked(w *core.Watch) {
	if w != nil && w.Owner.(*jobs).pending.Load() == 0 {
		return
	}
	d.ring.tail.setLatch(true)
	d.ring.head.setLatch(true)
	var t task
	for _, left := d.ring.counts(); left > 0; left-- {
		for !d.ring.pop(&t, true) {
			runtime.Gosched()
		}
		if w == nil || t.Watch == w {
			d.core.RequeueLocked(&t.Entry, t.n)
			continue
		}
		for !(*Pool)(d).refillLocked(t.Entry) {
			runtime.Gosched()
		}
		d.core.CountMovedLocked()
	}
}

// takeLocked gives a slot to the task whose turn it is, and moves it to t.
func (p *Pool) takeLocked(t *task) bool {
	c := &p.core
	if c.HeldLocked() < c.LimitLocked() && !c.OverdueLocked() && p.ring.pop(t, true) {
		c.TakeSlotLocked(nil)
		return true
	}
	*t = task{job: c.NextLocked()}
	return t.job != nil
}

// popIdleLocked takes the most recently idle worker.
func (p *Pool) popIdleLocked() *worker {
	last := len(p.idle) - 1
	w := p.idle[last]
	p.idle[last], p.idle = nil, p.idle[:last]
	p.beginLocked(w)
	return w
}

func (p *Pool) beginLocked(w *worker) {
	p.given++
	w.began = p.given
}

// engageLocked returns an idle worker, for a task that has a slot. The caller must wake it.
func (p *Pool) engageLocked() *worker {
	w := p.popIdleLocked()
	if p.core.HeldLocked() > 1 { // a single worker starts sooner without the flag
		p.waking.Store(true)
	}
	return w
}

// woke passes the turn to wake on to the next idle worker, if there is work for it.
func (p *Pool) woke() {
	if p.waking.Load() {
		p.waking.Store(false)
	}
	if p.spare.Load() && !p.ring.clear() {
		p.core.Dispatch()
	}
}

// next replaces t, which w has run, with w's next task. If there is none, w is idle or retired.
func (p *Pool) next(w *worker, t *task) bool {
	p.core.Lock()
	fit := p.check == nil || t.check
	p.finishLocked(t)
	p.beginLocked(w)
	*t = task{}
	switch {
	case p.spentLocked(w):
		p.retireLocked(w)
	case !fit || !p.takeLocked(t):
		p.idleAndUnlock(w)
		return false
	case t.job.RunsInCaller():
		p.core.PassLocked(t.job, w)
		t.job = nil
	default:
		p.core.DispatchAndUnlock()
		return true
	}
	p.core.DispatchAndUnlock()
	return false
}

// idleAndUnlock makes w idle. It skips the dispatch if there is plainly nothing to do:
// while spare is set, whoever submits without the lock will dispatch.
func (p *Pool) idleAndUnlock(w *worker) {
	p.idle = append(p.idle, w)
	if w.state == lasting && p.spare.Load() && p.queuedLocked()+len(p.consumers) == 0 && !p.core.ClosedLocked() {
		p.core.Unlock()
	} else {
		p.core.DispatchAndUnlock()
	}
}

func (p *Pool) finishLocked(t *task) {
	switch {
	case t.job != nil:
		p.core.FinishLocked(t.job)
		return
	case t.check:
		return
	case t.Watch != nil: // its context ended before it could start, so the core will drop it
		p.core.RequeueLocked(&t.Entry, t.n)
	case t.fetch != nil:
		p.fetching--
		p.core.OnLoan--
	case t.lent:
		p.core.OnLoan--
	}
	p.core.FreeSlotLocked()
}
