package core

import "github.com/tidepool/tidepool/window"

// An Entry is a task in a driver's own queue, which is first in, first out and needs no lock.
// It is a plain function, or a job of a group whose watch is [Watch.Movable].
type Entry struct {
	Plain  func()
	Job    Job
	Watch  *Watch
	Ticket window.Ticket
}

// MoveLocked offers the oldest tasks to the driver's own queue, for as long as
// they may wait there and take accepts them. It reports whether it moved any.
func (c *Core) MoveLocked(take func(Entry) bool) (moved bool) {
	for ; c.waiting.Len() > c.timed && c.Recorder == nil; moved = true {
		t := c.waiting.Oldest().Value
		movable := t.Plain != nil || t.Watch != nil && t.Watch.Movable()
		if !movable || t.blocked || !take(Entry{t.Plain, t.Job, t.Watch, t.ticket}) {
			break
		}
		c.CountMovedLocked()
		c.dequeueLocked(t)
		c.freeLocked(t)
	}
	return moved
}

// CountMovedLocked notes that a task which had arrived before has entered the driver's own queue.
func (c *Core) CountMovedLocked() { c.counts.moved++ }

// RequeueLocked puts e, which had the number n in the driver's own queue, at the back of the core's.
func (c *Core) RequeueLocked(e *Entry, n uint64) {
	t := c.spareLocked()
	t.take(e, n)
	c.AcceptLocked(t)
}

// RunEntry is [Core.Run] for the job of e, which has a slot. It uses t, which the driver keeps. If it
// reports a success, the driver may tell the job's owner and keep the slot, in place of [Core.FinishLocked].
func (c *Core) RunEntry(t *Task, e *Entry, n uint64) (succeeded bool) {
	t.take(e, n)
	t.kept = true
	c.Run(t.Ctx, t)
	return t.outcome == window.Succeeded
}

func (t *Task) take(e *Entry, n uint64) {
	if t.Plain = e.Plain; e.Plain == nil {
		t.Work = e.Watch.Work(e.Job)
	}
	t.number, t.ticket = n, e.Ticket
}
