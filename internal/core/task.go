package core

import (
	"context"
	"errors"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/list"
	"github.com/tidepool/tidepool/internal/queue"
	"github.com/tidepool/tidepool/internal/recorder"
	"github.com/tidepool/tidepool/internal/row"
	"github.com/tidepool/tidepool/window"
)

// Work is what a task is to do: either a plain function, or a job with a context and an error.
type Work struct {
	Plain func() // once accepted, it runs whatever becomes of Ctx

	Ctx   context.Context
	Job   Job
	Owner Owner
	Watch *Watch // set if the job is one of a group
}

// A Job is the body of a task.
type Job interface {
	Run(context.Context) error
}

// Func is a function as a [Job].
type Func func(context.Context) error

// Run calls f.
func (f Func) Run(ctx context.Context) error { return f(ctx) }

// An Owner is told, once, how an accepted job ended or why it was dropped. It is told
// with the lock held, so that a caller who submits again finds the job's slot free.
type Owner interface {
	Ended(error)
}

// A Task is work that has arrived. The core reuses it once it has ended or been rejected.
type Task struct {
	Work
	Pass
	Err error // how it ended

	place    queue.Waiter[*Task]
	line     *queue.Queue[*Task] // nil unless it waits
	caller   *caller             // set while a goroutine is blocked for it
	blocked  bool                // there is no room for it yet
	reserves bool                // at a gate, it does not start as soon as it has a slot
	kept     bool                // it is the driver's, so the core does not reuse it
	link     list.Link[*Task]    // in Core.blocked, its watch's jobs or Core.spare
}

// A Pass is what a task carries from its arrival to its end, to be measured by.
type Pass struct {
	number  uint64
	ticket  window.Ticket
	outcome window.Outcome
	seat    seat
	turn    chan struct{} // to receive from when it ends, if its slot is borrowed through [Nest]
	direct  bool          // it did not wait, so the sampler hears of its arrival when it starts
	timed   bool          // it waited, and its caller could have given up
	left    bool          // its caller gave up before it ended

	// Set only if it is timed or recorded.
	arrived, started time.Duration
	timeout          time.Duration // from its arrival; 0 if it has no deadline
	concurrency      int
}

// A seat says whose slot a running task uses.
type seat uint8

const (
	ownSlot     seat = iota
	parentsSlot      // that of a task which waits for it
	noSlot           // it runs in a lender, or in its submitter
)

// OrBackground makes a nil context harmless.
func OrBackground(ctx context.Context) context.Context {
	if ctx == nil {
		return context.Background()
	}
	return ctx
}

// NewTaskLocked counts the arrival of w. Direct says that it is about to start.
func (c *Core) NewTaskLocked(w *Work, direct bool) *Task {
	t := c.spareLocked()
	t.Work = *w
	c.arriveLocked(&t.Pass, direct)
	return t
}

func (c *Core) spareLocked() *Task {
	t := c.spare.Front()
	if t == nil {
		return new(Task)
	}
	t.link.Remove()
	return t
}

// freeLocked keeps t for reuse. A sync.Pool would cost more than the rest of a submit.
func (c *Core) freeLocked(t *Task) {
	kept := t.kept
	*t = Task{}
	if !kept && c.spare.Len() < 2*DefaultQueueSize { // enough for a full queue and the tasks that run
		c.spare.Push(&t.link, t)
	}
}

func (c *Core) arriveLocked(p *Pass, direct bool) {
	c.counts.arrived++
	p.number, p.direct = c.counts.arrived, direct
	if !direct {
		p.ticket = c.Sampler.Arrive(p.number)
	}
	if c.Recorder != nil {
		p.arrived = c.clock.Elapsed()
	}
}

// Backdate says that a task which is not direct had already waited for d, somewhere else, when it arrived.
func (p *Pass) Backdate(d time.Duration) { p.ticket, p.arrived = p.ticket.Earlier(d), p.arrived-d }

// TakeSlotLocked takes a slot for the task with pass p, or for one that the driver accounts for if p is nil.
func (c *Core) TakeSlotLocked(p *Pass) {
	c.held++
	if p != nil {
		p.concurrency = c.busyLocked() + c.counts.away
	}
}

// FreeSlotLocked frees a slot that was taken without a pass.
func (c *Core) FreeSlotLocked() { c.held-- }

// HandOffLocked takes a slot for a plain function that starts at once and needs no [Task].
// It returns the number for [window.Sampler.ArriveAndStart].
func (c *Core) HandOffLocked() uint64 {
	c.held++
	c.counts.arrived++
	return c.counts.arrived
}

// SendAwayLocked notes that t runs without a slot: in a lender, or in its submitter.
func (c *Core) SendAwayLocked(t *Task) {
	c.counts.away++
	t.seat, t.concurrency = noSlot, c.busyLocked()+c.counts.away
}

// Begin notes that a task starts now. The lock may be held or not.
func (c *Core) Begin(p *Pass) {
	switch {
	case p.seat == noSlot:
	case p.direct:
		p.ticket = c.Sampler.ArriveAndStart(p.number)
	default:
		p.ticket = c.Sampler.Start(p.number, p.ticket)
	}
	if c.Recorder != nil {
		p.started = c.clock.Elapsed()
	}
}

// End notes that a task has just ended with err. It calls a user's function, so the lock must not be held.
func (c *Core) End(ctx context.Context, p *Pass, err error) {
	defer func() { // even if that function ends the goroutine
		if p.seat != noSlot {
			c.Sampler.Finish(p.ticket, p.outcome)
		}
		if c.Recorder != nil {
			c.record(p, c.clock.Elapsed()-p.started, recorded[p.outcome])
		}
	}()
	ended := ctx.Err()
	if err == nil && ended == nil {
		return
	}
	p.outcome = window.Failed
	switch {
	case err != nil && c.IsOverload(err):
		p.outcome = window.Overloaded
	case isTimeout(err) || pastDeadline(ctx):
		p.outcome = window.TimedOut
	case err == nil:
		p.outcome = window.Succeeded
	}
	p.left = p.outcome == window.TimedOut || ended != nil || errors.Is(err, context.Canceled)
}

// IsOverload reports whether err is an overload. It calls a user's function, so the lock must not be held.
func (c *Core) IsOverload(err error) bool {
	defer c.Catch(new(error))
	usersTest := c.cfg.Load().IsOverload
	return errors.Is(err, controller.ErrOverload) || usersTest != nil && usersTest(err)
}

// isTimeout knows context.DeadlineExceeded and the errors of package net by the method that they share.
func isTimeout(err error) bool {
	e, ok := errors.AsType[interface {
		error
		Timeout() bool
	}](err)
	return ok && e.Timeout() || errors.Is(err, context.DeadlineExceeded)
}

// pastDeadline reads the clock, since another timer for the same instant may have fired before ctx's.
func pastDeadline(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ok && !time.Now().Before(deadline)
}

// Run runs t between its hooks, and leaves in it how it ended, even if by a panic or runtime.Goexit.
func (c *Core) Run(ctx context.Context, t *Task) {
	running := true
	defer func() {
		if running {
			t.Err = Recovered(recover())
		}
		c.End(ctx, &t.Pass, t.Err)
		if running {
			c.ReportPanic(t.Err)
		}
		c.CallAfter(t.Err)
	}()
	c.Begin(&t.Pass)
	if c.Before == nil {
		t.call(ctx)
	} else {
		c.CallBefore(func() { t.call(ctx) })
	}
	running = false
}

func (t *Task) call(ctx context.Context) {
	if t.Plain != nil {
		t.Plain()
	} else {
		t.Err = t.Job.Run(ctx)
	}
}

// Context returns the context in which t runs.
func (t *Task) Context() context.Context { return OrBackground(t.Ctx) }

// CallBefore calls the hook that comes before a task, and then the task, however the hook ends.
func (c *Core) CallBefore(task func()) {
	defer task()
	defer c.Catch(new(error))
	c.Before()
}

// CallAfter calls the hook that comes after a task, if there is one.
func (c *Core) CallAfter(err error) {
	if c.After != nil {
		c.callAfter(err) // apart, so that the check is inlined
	}
}

func (c *Core) callAfter(err error) {
	defer c.Catch(new(error))
	c.After(err)
}

// FinishLocked frees what t held, and tells its owner how it ended.
func (c *Core) FinishLocked(t *Task) {
	c.LeaveLocked(&t.Pass)
	if t.Owner != nil {
		t.Owner.Ended(t.Err)
	}
	c.freeLocked(t)
}

// Finish is [Core.FinishLocked] for a goroutine that takes no further task.
func (c *Core) Finish(t *Task) {
	c.Lock()
	defer c.DispatchAndUnlock()
	c.FinishLocked(t)
}

// CountFailure counts a plain function that had no [Task], and did not return.
func (c *Core) CountFailure() {
	c.Lock()
	defer c.Unlock()
	c.counts.failed++
}

// LeaveLocked frees the slot of a task that has ended, and counts its outcome.
func (c *Core) LeaveLocked(p *Pass) {
	switch p.seat {
	case ownSlot:
		c.held--
	case parentsSlot:
		if c.counts.nested--; p.turn != nil {
			<-p.turn
		}
	case noSlot:
		c.counts.away--
		c.counts.endedAway++
	}
	if p.outcome != window.Succeeded {
		c.counts.failed++
	}
	if !p.left {
		c.counts.inTime++
	}
	if p.outcome == window.Overloaded {
		c.counts.overloaded++
	}
	switch {
	case p.timed && p.left:
		c.waiting.Abandoned(p.started-p.arrived, c.clock.Elapsed()-p.started, p.timeout)
	case p.timed:
		c.waiting.Served(c.clock.Elapsed() - p.started)
	}
}

// rejectLocked counts a task that will never start.
func (c *Core) rejectLocked(p *Pass) {
	c.counts.rejected++
	if c.Recorder != nil {
		p.started, p.concurrency = c.clock.Elapsed(), 0
		c.record(p, 0, row.Rejected)
	}
}

var recorded = [...]row.Outcome{
	window.Succeeded:  row.OK,
	window.Failed:     row.Error,
	window.Overloaded: row.Overload,
	window.TimedOut:   row.Error,
}

func (c *Core) record(p *Pass, ran time.Duration, outcome row.Outcome) {
	(*recorder.Recorder)(c.Recorder).Add(c.clock.Origin, row.Task{
		Arrival:     p.arrived,
		Wait:        p.started - p.arrived,
		Duration:    ran,
		Outcome:     outcome,
		Concurrency: int32(p.concurrency),
	})
}
