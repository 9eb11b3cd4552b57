package core

import (
	"context"

	"github.com/tidepool/tidepool/internal/list"
)

// A family is a group's place in the tree of those that tasks wait for. Its parent is
// the group that its context comes from. Whoever waits for a group waits for all the jobs
// below it, so to run one of them delays nothing. To run any other job could deadlock.
type family struct {
	context.Context // the group's
	core            *Core
	watch           *Watch

	parent   *Watch // nil unless a task waits for the group
	children list.List[*Watch]
	link     list.Link[*Watch]
	joined   chan struct{} // closed when there is a job here or below; nil unless someone has waited for one
}

type familyKey struct{ core *Core }

func (f *family) Value(key any) any {
	if key == (familyKey{f.core}) {
		return f.watch
	}
	return f.Context.Value(key)
}

// WatchGroup makes w the watch of a new group.
func (c *Core) WatchGroup(ctx context.Context, w *Watch, owner Owner) {
	w.family = family{Context: ctx, core: c, watch: w}
	w.Ctx, w.Owner = &w.family, owner
}

// joinParent reports whether the group has a parent, and was not yet among its children.
func (f *family) joinParent() bool {
	if f.parent != nil {
		return false
	}
	if f.parent, _ = f.Context.Value(familyKey{f.core}).(*Watch); f.parent != nil {
		f.parent.children.Push(&f.link, f.watch)
	}
	return f.parent != nil
}

func (f *family) leaveParent() {
	f.link.Remove()
	f.parent = nil
}

// firstJob returns a waiting job of the group's, or else of one below it, or nil.
func (f *family) firstJob() *Task {
	t := f.watch.jobs.Front()
	for child := f.children.Front(); t == nil && child != nil; child = child.link.Next() {
		t = child.firstJob()
	}
	return t
}

func (f *family) whenJobJoins() <-chan struct{} {
	if f.joined == nil {
		f.joined = make(chan struct{})
	}
	return f.joined
}

// wakeWaiters wakes the tasks that wait for the group, or for one above it. W may be nil.
func (w *Watch) wakeWaiters() {
	for ; w != nil; w = w.parent {
		if w.joined != nil {
			close(w.joined)
			w.joined = nil
		}
	}
}
