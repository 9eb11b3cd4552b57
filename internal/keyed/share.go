package keyed

import (
	"math"
	"sync"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/internal/list"
)

// Of the keys that wait, the one that holds the fewest slots goes first. That would be enough if
// slots always came back, but a task may hang. So keys also leave slots free for each other:
//
//   - Any key may take half of what the others leave, and its first task may take the last slot.
//     An implied key may take more, if that leaves room for the keys that succeed to double.
//   - Beyond that a key pays with credit, which it earns as its tasks end in time. A key whose
//     tasks hang soon has none.
//   - Even then it leaves what the others use on average, and the largest key leaves a spare part of Max.
const (
	// spareDivisor makes a twentieth of Max spare.
	spareDivisor = 20
	// creditPerTask pays for the task's successor and one more, so a key can double in a task's length.
	creditPerTask = 2
	// useSpan is the memory of a key's average. It is short, because the room is lost to the others if the key has finished.
	useSpan = 2 * time.Second
)

// A whole is the slots of all keys. Its lock comes after those of the gates.
type whole struct {
	mu      sync.Mutex
	mode    Mode
	max     int
	spare   int
	alone   bool             // there is one implied key at most
	sum     part             // over the gates
	waiting list.List[*gate] // those that were refused a slot, the earliest first
}

// A part is what a gate adds to the whole.
type part struct {
	taken int     // the slots that it holds, and those promised
	use   float64 // the average of that, if its tasks succeed
	kept  float64 // how far it is below that average, unless it waits: then it takes its turn
}

// A share is a gate's account with the whole, whose lock guards it.
type share struct {
	part
	wants    int // slots for tasks that could start
	promised int // those of them that it has been given, and has yet to take
	credit   int
	inTime   uint64 // as of its last claim
	average  float64
	span     time.Duration // of the average
	ticked   time.Time
	succeeds bool // some task has, in the controller's window
	turn     list.Link[*gate]
}

func (w *whole) set(most, keys int, mode Mode) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.mode, w.max, w.alone = mode, most, mode == Implied && keys <= 1
	if w.spare = 0; !w.alone && most != core.Unlimited {
		w.spare = (most + spareDivisor/2) / spareDivisor
	}
	w.handOutLocked(nil)
}

// Resize is also the gate's tick.
func (k *gate) Resize(size controller.Size) error {
	now := time.Now()
	k.whole.mu.Lock()
	if passed := min(useSpan, now.Sub(k.ticked)); !k.ticked.IsZero() && passed > 0 {
		k.span = min(useSpan, k.span+passed) // so that a new key's average does not start from zero
		k.average += (float64(k.taken) - k.average) * float64(passed) / float64(k.span)
	}
	k.ticked, k.succeeds = now, size.RunTimes.Count > 0
	k.countLocked(k.taken)
	k.whole.mu.Unlock()
	return k.Core.Resize(size)
}

// Release leaves no room kept for a gate that has no more ticks.
func (k *gate) Release(cfg controller.Config) {
	k.whole.mu.Lock()
	k.succeeds = false
	k.countLocked(k.taken)
	k.whole.mu.Unlock()
	k.Core.Release(cfg)
}

// ClaimLocked implements [core.Share].
func (k *gate) ClaimLocked(held int, inTime uint64, more bool) bool {
	w := k.whole
	w.mu.Lock()
	defer w.mu.Unlock()
	k.credit, k.inTime = min(k.credit+creditPerTask*int(inTime-k.inTime), creditPerTask+w.spare), inTime
	if k.wants = 0; more {
		k.wants = max(1, min(k.BacklogLocked(), k.FreeLocked()))
	}
	k.promised = min(k.promised, k.wants)
	switch waits := k.wants > k.promised; {
	case waits && !k.turn.Listed():
		w.waiting.Push(&k.turn, k)
	case !waits && k.turn.Listed():
		k.turn.Remove()
	}
	k.countLocked(held + k.promised)
	if w.handOutLocked(k); k.promised > 0 {
		k.wants--
		k.promised--
		return true
	}
	if limit := k.SizeLocked().Limit; more && held > limit/2 {
		// Only a full gate is tried with a lower limit, and this one is as full as it may be.
		k.Sampler.Load(limit, k.BacklogLocked())
	}
	return false
}

// countLocked notes how many slots k has.
func (k *gate) countLocked(taken int) {
	now := part{taken: taken}
	if k.succeeds {
		now.use = k.average
	}
	if k.succeeds && !k.turn.Listed() {
		now.kept = k.average - float64(taken)
	}
	sum := &k.whole.sum
	sum.taken += now.taken - k.taken
	sum.use += now.use - k.use
	sum.kept += now.kept - k.kept
	k.part = now
}

// handOutLocked promises slots to the waiting gates that may have them, and wakes all but the asker.
func (w *whole) handOutLocked(asker *gate) {
	for k := w.nextLocked(); k != nil; k = w.nextLocked() {
		if !w.fitsLocked(k, false) {
			k.credit--
		}
		k.turn.Remove()
		if k.promised++; k.promised < k.wants {
			w.waiting.Push(&k.turn, k)
		}
		k.countLocked(k.taken + 1)
		if k != asker && k.promised == 1 {
			go k.Dispatch() // its lock cannot be taken under another gate's
		}
	}
}

// nextLocked returns the waiting gate whose turn it is, or nil if none may have a slot.
func (w *whole) nextLocked() (next *gate) {
	for k := w.waiting.Front(); k != nil && w.sum.taken < w.max; k = k.turn.Next() {
		if (next == nil || k.taken < next.taken) && w.fitsLocked(k, k.credit > 0) {
			next = k
		}
	}
	return next
}

// fitsLocked reports whether k, which waits, would leave enough free if it took another slot.
func (w *whole) fitsLocked(k *gate, onCredit bool) bool {
	free := w.max - w.sum.taken
	if free > k.taken {
		return true
	}
	leave := int(math.Round(max(0, w.sum.kept)))
	switch {
	case w.alone:
		leave = 0
	case onCredit && 2*k.taken > w.sum.taken:
		leave += w.spare
	case onCredit:
	case w.mode == Implied:
		leave += int(math.Round(w.sum.use-k.use)) + max(1, w.spare)
	default:
		return false
	}
	return free > leave
}
