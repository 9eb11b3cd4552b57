package core

import (
	"context"
	"sync/atomic"

	"github.com/tidepool/tidepool/internal/list"
)

// A Watch drops the waiting jobs of one context when it ends. Jobs that follow each other
// with one context share a watch, since setting one up costs more than the rest of a
// submit. A group has a watch of its own, which is also how its jobs are found.
type Watch struct {
	// [Core.WatchGroup] sets these, which are those of all the group's jobs.
	Ctx   context.Context
	Owner Owner

	movable  atomic.Bool
	recalled bool // it will never be movable again
	jobs     list.List[*Task]
	done     <-chan struct{} // of the context, unless the watch is a group's
	stop     func() bool
	family
}

// Work returns job as one of the group's.
func (w *Watch) Work(job Job) Work { return Work{Ctx: w.Ctx, Job: job, Owner: w.Owner, Watch: w} }

// Movable reports whether the group's jobs may wait in the driver's own queue: they have no deadline to be served
// by, and nobody is looking for them. Whoever puts one there without the lock must ask again afterwards, and
// call [Core.Recall] if the answer has changed.
func (w *Watch) Movable() bool { return w.movable.Load() && w.Ctx.Err() == nil }

// Recall brings the jobs of w, which is no longer movable, back from the driver's own queue.
func (c *Core) Recall(w *Watch) {
	c.Lock()
	defer c.DispatchAndUnlock()
	c.driver.RecallLocked(w)
}

func (c *Core) recallLocked(w *Watch) {
	if w.recalled = true; w.movable.Swap(false) {
		c.driver.RecallLocked(w)
	}
}

func (c *Core) watchLocked(t *Task) {
	if t.Plain != nil || t.Ctx.Done() == nil {
		return
	}
	w := t.Watch
	if w == nil {
		if w = c.lastWatch; w == nil || w.done != t.Ctx.Done() {
			w = &Watch{done: t.Ctx.Done()}
		}
		t.Watch = w
	}
	c.setLastWatchLocked(w)
	if w.stop == nil {
		c.startWatchLocked(t.Ctx, w)
		w.movable.Store(w.Ctx != nil && !w.recalled && !t.timed && !c.OwnWorkers)
	}
	w.jobs.Push(&t.link, t)
	w.wakeWaiters()
}

func (c *Core) startWatchLocked(ctx context.Context, w *Watch) {
	w.stop = context.AfterFunc(ctx, func() {
		c.Lock()
		defer c.DispatchAndUnlock()
		for c.recallLocked(w); w.jobs.Len() > 0; {
			c.dropLocked(w.jobs.Front(), ctx.Err())
		}
		w.stop = nil
	})
}

func (c *Core) unwatchLocked(t *Task) {
	if w := t.Watch; w != nil {
		if t.link.Remove(); w != c.lastWatch {
			w.stopIfEmpty()
		}
	}
}

// setLastWatchLocked keeps w running even while it is empty, since the next job may join it.
func (c *Core) setLastWatchLocked(w *Watch) {
	if c.lastWatch != w && c.lastWatch != nil {
		c.lastWatch.stopIfEmpty()
	}
	c.lastWatch = w
}

func (w *Watch) stopIfEmpty() {
	if w.jobs.Len() == 0 && w.stop != nil && !w.movable.Load() {
		w.stop()
		w.stop = nil
	}
}
