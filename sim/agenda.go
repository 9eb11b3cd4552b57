package sim

import (
	"math"
	"time"
)

const (
	// never is the time of an event that is not going to happen.
	never = time.Duration(math.MaxInt64)
	// horizon is the longest run. Twice it still fits a Duration, so adding two times is safe.
	horizon = 100 * 365 * 24 * time.Hour
)

// An agenda gives back items earliest first. It is a binary heap of small
// entries that point at the items, since container/heap's boxing and indirect
// calls would be most of the engine's time.
type agenda[T any] struct {
	heap  []entry // entries past its length hold the free slots
	items []T
}

type entry struct {
	at   time.Duration
	slot int
}

func (a *agenda[T]) len() int { return len(a.heap) }

// next is the time of the earliest item.
func (a *agenda[T]) next() time.Duration {
	if len(a.heap) == 0 {
		return never
	}
	return a.heap[0].at
}

// push returns the place for a new item, to be filled in. Items go by pointer
// because copying one that was just written stalls the processor.
func (a *agenda[T]) push(at time.Duration) *T {
	n := len(a.heap)
	if n == len(a.items) {
		a.items, a.heap = append(a.items, *new(T)), append(a.heap, entry{slot: n})
	}
	a.heap = a.heap[:n+1]
	slot := a.heap[n].slot
	rise(a.heap, n, entry{at, slot})
	return &a.items[slot]
}

// pop removes the earliest item, which stays valid until the next push.
func (a *agenda[T]) pop() *T {
	n := len(a.heap) - 1
	top, last := a.heap[0], a.heap[n]
	if n > 0 {
		rise(a.heap, sinkHole(a.heap[:n]), last)
	}
	a.heap[n] = top
	a.heap = a.heap[:n]
	return &a.items[top.slot]
}

// sinkHole moves a hole from the root to a leaf and returns where it ends. The
// entry that fills it nearly always belongs near the bottom, so not looking for
// its place on the way down saves a branch that cannot be predicted.
func sinkHole(heap []entry) int {
	hole := 0
	for child := 1; child < len(heap); child = 2*hole + 1 {
		if child+1 < len(heap) {
			child += int(uint64(heap[child+1].at-heap[child].at) >> 63)
		}
		heap[hole], hole = heap[child], child
	}
	return hole
}

func rise(heap []entry, hole int, e entry) {
	for hole > 0 {
		parent := (hole - 1) / 2
		if heap[parent].at <= e.at {
			break
		}
		heap[hole], hole = heap[parent], parent
	}
	heap[hole] = e
}

// quietDivisor lets a ticker skip one tick in this many of those since a task
// last arrived or ended. A year of silence then costs a few thousand ticks, and
// nothing that a policy does in a silence comes more than 1% late.
const quietDivisor = 128

// A ticker fires on a grid, more and more sparsely while nothing happens.
type ticker struct {
	every, at time.Duration
	activity  int   // the engine's, at the last tick
	quiet     int64 // grid points since that changed
}

// advance moves at to the next tick. It never skips past the last grid point
// before the next event or the alarm, so an interval in which something happens has its usual length.
func (t *ticker) advance(e *engine, alarm time.Duration) {
	if activity := e.source.tries - e.unfinished; activity != t.activity {
		t.activity, t.quiet = activity, 0
	}
	steps := int64(1)
	if t.quiet >= 2*quietDivisor {
		untilWork := int64((min(e.nextWork(), alarm) - t.at - 1) / t.every)
		steps = max(1, min(t.quiet/quietDivisor, untilWork))
	}
	t.quiet += steps
	t.at += t.every * time.Duration(steps)
}
