package sim

import (
	"time"

	"github.com/tidepool/tidepool/window"
)

// A waiter is a task in a queue.
type waiter struct {
	try     try
	arrived time.Duration
	ticket  window.Ticket
}

// A job is a task that is running.
type job struct {
	arrived, started time.Duration
	ticket           window.Ticket
	try              try
	among            int32
	outcome          window.Outcome
	refused          bool // by the downstream
}

func (p *Pool) offer(t try) {
	p.account()
	p.totals.Arrivals++
	w := waiter{try: t, arrived: p.Now()}
	if p.sampler != nil {
		w.ticket = p.sampler.Arrive(uint64(p.totals.Arrivals))
	}
	switch limit := p.engine.model.QueueLimit; {
	case p.Admit != nil && !p.Admit(), limit > 0 && p.queue.Len() >= limit+p.spare:
		p.reject(w)
	case p.queue.Len() == 0 && p.canStart():
		p.start(w)
	default:
		if p.Ahead {
			p.queue.insert(w, p.starting-1)
		} else {
			p.queue.push(w, p.engine.model.Deadline)
		}
		p.noteLoad()
		p.watchDeadline()
		if p.OnQueued != nil {
			p.OnQueued()
		}
	}
}

func (p *Pool) canStart() bool {
	return p.idle.Len() > 0 && (p.busy < p.limit || p.queue.excused() > 0)
}

func (p *Pool) dispatch() {
	for p.queue.Len() > 0 && p.canStart() {
		p.account()
		if w, hopeless := p.queue.next(p.Now()); hopeless {
			p.reject(w)
		} else {
			p.start(w)
		}
	}
}

func (p *Pool) start(w waiter) {
	if p.OldestFirst {
		p.idle.PopFront()
	} else {
		p.idle.PopBack()
	}
	p.busy++
	e := p.engine
	if e.now-w.arrived > e.model.TargetWait {
		p.totals.Late++
	}
	j := e.downstream.start(e.now, min(horizon, e.source.tasks[w.try.task].Duration))
	j.arrived, j.started, j.try, j.among = w.arrived, e.now, w.try, int32(p.busy)
	if p.sampler != nil {
		j.ticket = p.sampler.Start(uint64(p.totals.Completions+p.busy), w.ticket)
		p.noteLoad()
	}
	e.waitEnded(w, false)
}

func (p *Pool) complete(j *job) {
	p.account()
	e := p.engine
	if e.model.Deadline > 0 && e.now-j.arrived > e.model.Deadline && j.outcome == window.Succeeded {
		j.outcome = window.TimedOut
	}
	p.totals.Completions++
	if j.outcome != window.Succeeded {
		p.totals.Failures++
	}
	if p.sampler != nil {
		p.sampler.Finish(j.ticket, j.outcome)
	}
	if callers := p.queue.callers; callers != nil && j.started > j.arrived {
		if j.outcome == window.TimedOut {
			callers.Abandoned(j.started-j.arrived, e.now-j.started, e.model.Deadline)
		} else {
			callers.Served(e.now - j.started)
		}
	}
	e.runEnded(j)
	p.busy--
	if p.ready() < p.keep {
		p.idle.PushBack(e.now)
	} else {
		e.score.workersChanged(-1)
	}
	t, served := j.try, j.outcome == window.Succeeded || j.outcome == window.Failed
	if p.OnCompletion != nil { // the last use of j: the hook may start a task in its place
		p.OnCompletion(Completion{Ran: e.now - j.started, Outcome: j.outcome, Among: int(j.among)})
	}
	e.tryEnded(t, served)
	p.workerFreed()
}

func (p *Pool) workerFreed() {
	if p.queue.Len() > 0 { // saves a call for most tasks
		p.dispatch()
	}
	if p.OnIdle != nil && p.idle.Len() > 0 {
		p.OnIdle()
	}
}

func (p *Pool) reject(w waiter) {
	p.totals.Rejections++
	p.engine.waitEnded(w, true)
	p.engine.tryEnded(w.try, false)
}

func (p *Pool) noteLoad() {
	if p.sampler != nil {
		p.sampler.Load(p.busy, p.queue.Len())
	}
}

// watchDeadline keeps one timer set, for the task that has waited longest.
func (p *Pool) watchDeadline() {
	if deadline := p.engine.model.Deadline; deadline > 0 && !p.expiring && p.queue.Len() > 0 {
		p.expiring = true
		p.At(p.queue.since()+deadline, p.expire)
	}
}

func (p *Pool) expire() {
	p.account()
	for p.queue.Len() > 0 && p.Now()-p.queue.since() >= p.engine.model.Deadline {
		p.reject(p.queue.popOldest())
	}
	p.expiring = false
	p.watchDeadline()
}
