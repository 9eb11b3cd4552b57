package keyed

import (
	"sync"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/internal/list"
	"github.com/tidepool/tidepool/window"
)

// A task that hangs never gives its slot back, so taking turns is not enough: room must be kept.
//
//   - A key leaves free what the other keys have used of late, and a spare part of Max for
//     keys that come or grow.
//   - It never has to leave more free than it holds. So a key's first task may take the last
//     slot, and any key may take half of what the others leave.
//   - While none of its tasks succeeds, that half is all that it gets. An implied key then only
//     leaves room for those that do succeed to double, and the spare part is at most a slot a key.
//   - Of the keys that wait, the one that holds the fewest goes first.
const (
	// spareDivisor makes a tenth of Max spare.
	spareDivisor = 10
	// useSpan is how long, and up to twice how long, room is kept for a key's peak. It is
	// short, because the room is lost to the other keys if this one has finished.
	useSpan = 2 * time.Second
)

// A whole is the slots of all keys. Its lock comes after those of the gates.
type whole struct {
	mu      sync.Mutex
	max     int
	spare   int
	mode    Mode
	taken   int              // the sum over the gates
	kept    int              // likewise
	useful  int              // likewise
	waiting list.List[*gate] // those that were refused a slot, the earliest first
}

// A gate is one key's.
type gate struct {
	core.Core
	whole *whole
	used  bool // since the last sweep; guarded by the lock of the Gates

	// The whole's lock guards what follows.
	taken    int  // the slots that it holds, and the one promised
	promised bool // it has been given a slot, and has yet to hear so
	kept     int  // the room that other keys leave for it
	useful   int  // its need if it succeeds, or else 0
	need     int  // the most taken of late
	peak     int  // the most taken since the last tick
	recent   window.Peak
	succeeds bool // some task has, in the controller's window
	link     list.Link[*gate]
}

func (w *whole) set(most, keys int, mode Mode) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.max, w.spare, w.mode = most, (most-1)/spareDivisor+1, mode
	if mode == Implied {
		w.spare = min(w.spare, max(0, keys-1))
	}
	w.handOutLocked(nil)
}

// Resize is also the gate's tick.
func (k *gate) Resize(size controller.Size) error {
	k.whole.mu.Lock()
	k.recent.Span = useSpan
	k.need, k.peak, k.succeeds = k.recent.Observe(time.Now(), k.peak), 0, size.RunTimes.Count > 0
	k.countLocked(k.taken)
	k.whole.mu.Unlock()
	return k.Core.Resize(size)
}

// Release leaves no room kept for a gate that has no more ticks.
func (k *gate) Release(cfg controller.Config) {
	k.whole.mu.Lock()
	k.need, k.peak = 0, 0
	k.countLocked(k.taken)
	k.whole.mu.Unlock()
	k.Core.Release(cfg)
}

// ClaimLocked implements [core.Share].
func (k *gate) ClaimLocked(held int, more bool) (granted bool) {
	w := k.whole
	w.mu.Lock()
	defer w.mu.Unlock()
	granted, k.promised = more && k.promised, false
	switch {
	case granted:
		held++
	case more && !k.link.Listed():
		w.waiting.Push(&k.link, k)
	case !more && k.link.Listed():
		k.link.Remove()
	}
	k.countLocked(held)
	granted = w.handOutLocked(k) || granted
	if limit := k.SizeLocked().Limit; more && !granted && held > limit/2 {
		// Only a full gate is tried with a lower limit, and this one is as full as it may be.
		k.Sampler.Load(limit, k.BacklogLocked())
	}
	return granted
}

// countLocked notes how many slots k has. No room is kept for a key that waits: it takes its turn.
func (k *gate) countLocked(taken int) {
	k.need, k.peak = max(k.need, taken), max(k.peak, taken)
	kept, useful := k.need-taken, k.need
	if k.link.Listed() {
		kept = 0
	}
	if !k.succeeds {
		useful = 0
	}
	k.whole.taken += taken - k.taken
	k.whole.kept += kept - k.kept
	k.whole.useful += useful - k.useful
	k.taken, k.kept, k.useful = taken, kept, useful
}

// handOutLocked gives a slot to each waiting gate that may have one, and reports whether the asker is among them.
func (w *whole) handOutLocked(asker *gate) (granted bool) {
	for k := w.nextLocked(); k != nil; k = w.nextLocked() {
		k.link.Remove()
		k.countLocked(k.taken + 1)
		if k == asker {
			granted = true
		} else {
			k.promised = true
			go k.Dispatch() // its lock cannot be taken under another gate's
		}
	}
	return granted
}

// nextLocked returns the waiting gate whose turn it is, or nil if none may have a slot.
func (w *whole) nextLocked() (next *gate) {
	free := w.max - w.taken
	for k := w.waiting.Front(); k != nil && free > 0; k = k.link.Next() {
		leave := k.taken
		switch {
		case k.succeeds:
			leave = min(leave, w.kept+w.spare)
		case w.mode == Implied:
			leave = min(leave, w.kept+w.spare+w.useful)
		}
		if free > leave && (next == nil || k.taken < next.taken) {
			next = k
		}
	}
	return next
}
