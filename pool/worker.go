package pool

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/internal/stack"
	"github.com/tidepool/tidepool/window"
)

// A task is what a worker is to do next: a job of the core's, or else an entry like those in the ring.
type task struct {
	job *core.Task

	core.Entry
	n      uint64 // its number, for the sampler
	handed bool   // it went straight to an idle worker, who tells the sampler that it arrived
	lent   bool   // it runs another pool's task, which that pool counts

	// In place of a task, one of these may be set.
	check bool
	fetch *fetch
}

// A worker is a goroutine that runs tasks.
type worker struct {
	pool  *Pool
	wake  chan struct{} // closed to retire it
	task  task          // what it is woken for, written by whoever engages it; quicker than sending it
	state state         // guarded by the pool's lock
	job   core.Task     // for the jobs that it takes from the ring

	// For a worker that starts slowly.
	number  uint64
	asked   time.Time
	timeout time.Duration
	isRetry bool // it was asked for while starts were failing
	ctx     context.Context
	cancel  context.CancelCauseFunc

	// For one that has a resource. Only the goroutine that is using the resource changes these.
	resource    any
	mark        *stack.Mark // so that a nested task can find the resource
	opened      bool
	broken      bool // the resource is unfit for use
	lastContext *taskContext
	uses        int
	dueAfter    int // uses
	lifeTimers  []*time.Timer

	// The pool's lock guards these.
	began      uint64 // orders the workers by when they were last given a task
	check      check
	checkBegan time.Time
	checkTimer *time.Timer
}

// A state is a stage in a worker's life. It only moves forward.
type state uint8

const (
	starting state = iota
	overdue        // it has been starting for so long that the pool no longer counts on it
	lasting        // ready, as are the next two
	due            // it works until it has been replaced
	ending         // it takes no further task
	retired
)

func (p *Pool) moveLocked(w *worker, to state) {
	p.in[w.state]--
	p.in[to]++
	w.state = to
	p.changedLocked()
}

// retireLocked ends a worker that has no task and is not among the idle.
func (p *Pool) retireLocked(w *worker) {
	p.moveLocked(w, retired)
	close(w.wake)
}

// work is a worker's whole life. Each step is undone by a deferred call, since
// any function of the user's may end the goroutine with runtime.Goexit.
func (p *Pool) work(w *worker) {
	defer func() {
		p.core.Lock()
		defer p.core.DispatchAndUnlock()
		p.alive--
		p.in[retired]--
		p.changedLocked()
		if p.open != nil {
			p.owners = slices.DeleteFunc(p.owners, func(other *worker) bool { return other == w })
			p.marks = append(p.marks, w.mark)
		}
	}()
	// This also sheds the labels of whichever submitter caused the start.
	pprof.SetGoroutineLabels(pprof.WithLabels(context.Background(), pprof.Labels("pool", p.name)))
	if p.pinned {
		runtime.LockOSThread() // never unlocked, so whatever tasks leave on the thread ends with it
	}
	if p.startsSlowly() {
		defer w.cancel(nil)
		defer p.releaseResource(w)
		if !p.prepare(w) {
			return
		}
	}
	p.marked(w, func() { p.serve(w) })
}

// marked calls fn so that it is known to be inside this pool, and on w if that has a resource.
func (p *Pool) marked(w *worker, fn func()) {
	if p.open == nil {
		p.core.Mark.Call(fn)
	} else {
		p.core.Mark.Call(func() { w.mark.Call(fn) })
	}
}

func (p *Pool) releaseResource(w *worker) {
	for _, timer := range w.lifeTimers {
		timer.Stop()
	}
	if !w.opened {
		return
	}
	if err := p.guard(func() error { return p.release(w.resource) }); err != nil {
		p.core.Log(slog.LevelWarn, "cannot release a worker's resource", "error", err)
	}
}

// guard calls a function of the user's, and turns its panic into an error.
func (p *Pool) guard(fn func() error) (err error) {
	defer p.core.Catch(&err)
	return fn()
}

// serve runs tasks until w is retired, or a task ends its goroutine.
func (p *Pool) serve(w *worker) {
	var t task
	defer func() {
		if t.Plain != nil || t.Watch != nil || t.job != nil || t.check || t.fetch != nil { // w leaves while busy
			p.core.Lock()
			defer p.core.DispatchAndUnlock()
			p.finishLocked(&t)
			p.retireLocked(w)
		}
	}()
	for range w.wake {
		t, w.task = w.task, task{}
		p.woke()
		for more := true; more; more = p.next(w, &t) {
			if t.fetch != nil {
				t.fetch.run(w, &t)
			}
			switch {
			case t.job != nil:
				p.runJob(w, t.job)
			case t.fetch != nil: // it has no job to run
			case t.check:
				p.checkHealth(w)
			case t.lent:
				t.Plain()
			default:
				p.runEntries(w, &t)
			}
		}
	}
}

// runEntries runs t, and goes on with tasks from the ring until none is left or one fails.
// Plain functions share a deferred call, which would be an eighth of each one's cost.
func (p *Pool) runEntries(w *worker, t *task) {
	c := &p.core
	var ticket window.Ticket
	running := false
	defer func() {
		if running {
			err := core.Recovered(recover())
			w.broken = p.open != nil
			c.Sampler.Finish(ticket, window.Failed)
			c.CountFailure()
			c.ReportPanic(err)
			c.CallAfter(err)
		}
	}()
	for {
		if group := t.Watch; group != nil {
			if group.Ctx.Err() != nil {
				return
			}
			t.job = &w.job
			if !c.RunEntry(t.job, &t.Entry, t.n) || !p.ring.pop(t, false) {
				return
			}
			w.job.Work = core.Work{}
			group.Owner.Ended(nil) // only now that the slot is the next task's, so that the counts show it
			continue
		}
		if t.handed {
			ticket = c.Sampler.ArriveAndStart(t.n)
		} else {
			ticket = c.Sampler.Start(t.n, t.Ticket)
		}
		running = true
		if c.Before == nil {
			t.Plain()
		} else {
			c.CallBefore(t.Plain)
		}
		running = false
		c.Sampler.Finish(ticket, window.Succeeded)
		c.CallAfter(nil)
		if w.broken || !p.ring.pop(t, false) {
			return
		}
	}
}

// runJob runs t, with w's resource if workers have one.
func (p *Pool) runJob(w *worker, t *core.Task) {
	if p.open == nil {
		p.core.Run(t.Context(), t)
		return
	}
	if w.uses++; w.broken { // a task that waits for this one still holds the resource
		t.Job = core.Func(func(context.Context) error { return errOnlyBroken })
	}
	defer func() {
		if t.Err != nil && breaksResource(t.Err) {
			w.broken = true
			p.core.Lock()
			defer p.core.Unlock()
			p.endLocked(w)
		}
	}()
	p.core.Run(w.contextFor(t.Context()), t)
}

var errOnlyBroken = fmt.Errorf("%w, and cannot be replaced until the task that waits for this one has ended", ErrBroken)

func breaksResource(err error) bool {
	_, panicked := errors.AsType[*PanicError](err)
	return panicked || errors.Is(err, ErrBroken) || errors.Is(err, ErrGoexit)
}

// holdsSpentLocked reports whether the calling task's resource is to take no further task, and a slot is sure to come
// free for a better one. Tasks that began earlier may be waiting for the caller, so their slots do not count.
func (p *Pool) holdsSpentLocked() bool {
	if p.in[ending] == 0 {
		return false
	}
	own, unsure := p.callingOwnerLocked(), 0
	for _, w := range p.owners {
		if w.began <= own.began {
			unsure++
		}
	}
	return own.state == ending && unsure < p.core.LimitLocked()
}

// RunHere runs t on a goroutine that was not given it as a worker: in a task that
// waits for it, in its submitter, or in a lender.
func (d *driver) RunHere(t *core.Task) {
	p := (*Pool)(d)
	defer p.core.Finish(t)
	w := p.callingOwner()
	p.marked(w, func() { p.runJob(w, t) })
}

// callingOwner returns the worker on whose goroutine it is called, or nil if workers have no resource.
func (p *Pool) callingOwner() *worker {
	if p.open == nil {
		return nil
	}
	p.core.Lock()
	defer p.core.Unlock()
	return p.callingOwnerLocked()
}

func (p *Pool) callingOwnerLocked() *worker {
	return p.owners[findCalling(p.owners, func(w *worker) *stack.Mark { return w.mark })]
}

// findCalling returns the index of the innermost of places that the calling goroutine is inside, or -1.
func findCalling[T any](places []T, markOf func(T) *stack.Mark) int {
	marks := make([]*stack.Mark, len(places))
	for i, place := range places {
		marks[i] = markOf(place)
	}
	return stack.Find(marks...)
}
