package pool

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/internal/stack"
	"github.com/tidepool/tidepool/window"
)

// A task is what a worker is to do next: a job of the core's, or else a plain function.
type task struct {
	job *core.Task

	fn     func()
	n      uint64 // its number, for the sampler
	ticket window.Ticket
	handed bool // it went straight to an idle worker, who tells the sampler that it arrived
	lent   bool // it runs another pool's task, which that pool counts
}

// A worker is a goroutine that runs tasks.
type worker struct {
	wake chan struct{} // closed to retire it
	task task          // what it is woken for, written by whoever engages it; quicker than sending it

	resource any
	mark     *stack.Mark // set if it has a resource, so that a nested task can find that
	broken   bool        // a task has left the resource unfit for use

	// For a worker that starts slowly.
	asked   time.Time
	isRetry bool // it was asked for while starts were failing
}

func (w *worker) retire() { close(w.wake) }

// startLocked adds a worker, and reports whether it could.
func (p *Pool) startLocked() bool {
	// A retired worker may still hold a connection or a thread, and Max bounds those too.
	if p.startsSlowly() && (p.alive >= p.core.SizeLocked().Max || p.backoff.Failing() && !p.backOffLocked()) {
		return false
	}
	w := &worker{wake: make(chan struct{}, 1)}
	if p.startsSlowly() {
		w.asked, w.isRetry = time.Now(), p.backoff.Failing()
		p.starting++
	} else {
		p.idle = append(p.idle, w)
		p.core.Sampler.WorkerStarted(0)
	}
	p.alive++
	p.peak = max(p.peak, p.readyLocked()+p.starting)
	go p.work(w)
	return true
}

// backOffLocked begins the next pause between attempts to start a worker, unless one is going on.
func (p *Pool) backOffLocked() bool {
	if !p.backoff.Next() {
		return false
	}
	time.AfterFunc(p.backoff.Pause, p.core.Dispatch)
	return true
}

// work is a worker's whole life. Each step is undone by a deferred call, since
// any function of the user's may end the goroutine with runtime.Goexit.
func (p *Pool) work(w *worker) {
	defer func() {
		p.core.Lock()
		defer p.core.DispatchAndUnlock()
		p.alive--
		p.owners = slices.DeleteFunc(p.owners, func(other *worker) bool { return other == w })
	}()
	// This also sheds the labels of whichever submitter caused the start.
	pprof.SetGoroutineLabels(pprof.WithLabels(context.Background(), pprof.Labels("pool", p.name)))
	if p.pinned {
		runtime.LockOSThread() // never unlocked, so whatever tasks leave on the thread ends with it
	}
	if p.startsSlowly() && !p.prepare(w) {
		return
	}
	if p.release != nil {
		defer p.releaseResource(w)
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

// prepare runs the user's start-up functions, and makes w ready if they succeed.
func (p *Pool) prepare(w *worker) bool {
	err := ErrGoexit
	defer func() { p.prepared(w, err) }()
	err = p.guard(func() (err error) {
		if p.start != nil {
			err = p.start(p.opening)
		}
		if p.open != nil && err == nil {
			w.mark = stack.NewMark()
			w.resource, err = p.open(p.opening)
		}
		return err
	})
	return err == nil
}

func (p *Pool) prepared(w *worker, err error) {
	c := &p.core
	c.Lock()
	p.starting--
	// Workers asked for before the first failure say nothing new, however they fare.
	affectsBackoff := w.isRetry || !p.backoff.Failing()
	switch {
	case err == nil:
		if affectsBackoff {
			p.backoff = core.Backoff{}
		}
		if p.open != nil {
			p.owners = append(p.owners, w)
		}
		p.idle = append(p.idle, w)
		c.Sampler.WorkerStarted(time.Since(w.asked))
	case !p.backoff.Failing():
		p.backOffLocked()
	}
	c.Starved = p.backoff.Failing()
	c.DispatchAndUnlock()
	if err != nil && affectsBackoff && p.opening.Err() == nil {
		c.Log(slog.LevelWarn, "cannot start a worker; will try again", "error", err)
	}
}

func (p *Pool) releaseResource(w *worker) {
	if err := p.guard(func() error { return p.release(w.resource) }); err != nil {
		p.core.Log(slog.LevelWarn, "cannot release a worker's resource", "error", err)
	}
}

// guard calls a function of the user's, and turns its panic into an error.
func (p *Pool) guard(fn func() error) (err error) {
	defer p.core.Catch(&err)
	return fn()
}

// serve runs tasks until w is retired, or a task leaves it unfit for more.
func (p *Pool) serve(w *worker) {
	var t task
	defer func() {
		if t.fn != nil || t.job != nil { // w leaves while busy; the dispatch replaces it
			p.core.Lock()
			defer p.core.DispatchAndUnlock()
			p.finishLocked(&t)
		}
	}()
	for range w.wake {
		t, w.task = w.task, task{}
		p.woke()
		for more := true; more; more = p.next(w, &t) {
			switch {
			case t.job != nil:
				p.runJob(w, t.job)
			case t.lent:
				t.fn()
			default:
				p.runPlain(w, &t)
			}
			if w.broken {
				return
			}
		}
	}
}

// runPlain runs t, and goes on with tasks from the ring until none is left or
// one panics. They share a deferred call, which would be an eighth of each one's cost.
func (p *Pool) runPlain(w *worker, t *task) {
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
	if t.handed {
		ticket = c.Sampler.ArriveAndStart(t.n)
	} else {
		ticket = c.Sampler.Start(t.n, t.ticket)
	}
	for {
		running = true
		if c.Before == nil {
			t.fn()
		} else {
			c.CallBefore(t.fn)
		}
		running = false
		c.Sampler.Finish(ticket, window.Succeeded)
		c.CallAfter(nil)
		if w.broken || !p.ring.pop(t, false) {
			return
		}
		ticket = c.Sampler.Start(t.n, t.ticket)
	}
}

// runJob runs t, with w's resource if workers have one.
func (p *Pool) runJob(w *worker, t *core.Task) {
	if p.open == nil {
		p.core.Run(t.Context(), t)
		return
	}
	p.core.Run(context.WithValue(t.Context(), resourceKey{p}, w.resource), t)
	if t.Err != nil {
		_, panicked := errors.AsType[*PanicError](t.Err)
		w.broken = w.broken || panicked || errors.Is(t.Err, ErrBroken)
	}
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
	marks := make([]*stack.Mark, len(p.owners))
	for i, w := range p.owners {
		marks[i] = w.mark
	}
	return p.owners[stack.Find(marks...)]
}
