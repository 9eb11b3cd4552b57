package pool

import (
	"math/bits"
	"runtime"
	"sync/atomic"

	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/window"
)

// A ring is a bounded first-in, first-out queue for many submitters and many
// workers, after Dmitry Vyukov's. It is the only lock-free structure in the pool.
//
// Tasks are numbered from 0. The tail is the next number to give out and the
// head the next to take; task n lives in slot n mod len(slots).
//
// Invariants:
//
//  1. head ≤ tail ≤ head + len(slots). Both only grow, and neither wraps: 2^63
//     tasks are three centuries at a nanosecond each.
//  2. A slot's turn is vacant(n) until task n is published there, vacant(n)+1
//     until it is taken, and then vacant(n+len(slots)).
//  3. Whoever moves an end from n to n+1 owns slot n's task until it advances
//     the turn. So each task is written once and taken once.
//  4. The latch is part of an end's word, so no swap that began before it was
//     set can succeed. A latched end is moved only by the holder of the
//     pool's lock, who alone sets and clears latches.
//
// Nobody waits for anybody. Instead, claim fails while a worker still owns the
// slot, and the submitter takes the lock; pop fails while a submitter still
// does, and that submitter wakes a worker after it has published.
type ring struct {
	slots      []slot
	jobs       []groupJob // for each slot; apart, since larger slots make plain functions a tenth slower
	tail, head end
	_          cacheLine
}

type slot struct {
	turn   atomic.Uint64
	fn     func() // nil if the slot has a group's job
	ticket window.Ticket
}

type groupJob struct {
	job   core.Job
	watch *core.Watch
}

// An end is a task's number, and a latch in the top bit.
type end struct {
	_    cacheLine
	word atomic.Uint64
}

// A cacheLine keeps apart fields that different cores write.
type cacheLine [64]byte

const latch = 1 << 63

// init makes the most slots, in a power of two, that do not exceed size; at least one.
func (r *ring) init(size int) {
	size = 1 << (bits.Len(uint(max(1, size))) - 1)
	r.slots, r.jobs = make([]slot, size), make([]groupJob, size)
}

func (r *ring) jobAt(n uint64) *groupJob { return &r.jobs[n&uint64(len(r.jobs)-1)] }

// at returns task n's slot, and the turn at which it is vacant for that task.
func (r *ring) at(n uint64) (s *slot, vacant uint64) {
	mask := uint64(len(r.slots) - 1)
	return &r.slots[n&mask], 2 * (n &^ mask)
}

// claim reserves the next number and its slot, in which the caller must then
// publish a task. The slot is nil if the ring is full or latched.
func (r *ring) claim(holdsLock bool) (s *slot, n uint64) {
	for {
		word := r.tail.word.Load()
		s, vacant := r.at(word &^ latch)
		if (word&latch != 0 && !holdsLock) || s.turn.Load() < vacant {
			return nil, 0
		}
		if r.tail.word.CompareAndSwap(word, word+1) {
			return s, word &^ latch
		}
		runtime.Gosched() // two cores on one end are slower than one
	}
}

// publish puts task n in its slot: fn, or else j.
func (r *ring) publish(s *slot, n uint64, fn func(), j groupJob, ticket window.Ticket) {
	if s.fn, s.ticket = fn, ticket; fn == nil {
		*r.jobAt(n) = j
	}
	s.turn.Add(1)
}

// pop moves the oldest task to t, unless the ring is empty or latched.
func (r *ring) pop(t *task, holdsLock bool) bool {
	for {
		word := r.head.word.Load()
		s, vacant := r.at(word &^ latch)
		if (word&latch != 0 && !holdsLock) || s.turn.Load() <= vacant {
			return false
		}
		if r.head.word.CompareAndSwap(word, word+1) {
			t.Plain, t.Watch, t.job, t.n, t.Ticket, t.handed, t.lent = s.fn, nil, nil, word&^latch, s.ticket, false, false
			if s.fn = nil; t.Plain == nil {
				j := r.jobAt(t.n)
				t.Job, t.Watch, *j = j.job, j.watch, groupJob{}
			}
			s.turn.Store(vacant + 2*uint64(len(r.slots)))
			return true
		}
		if !holdsLock {
			runtime.Gosched()
		}
	}
}

// counts returns how many tasks have entered the ring, and how many of those are still in it.
func (r *ring) counts() (entered uint64, waiting int) {
	entered = r.tail.word.Load() &^ latch
	taken := r.head.word.Load() &^ latch
	return max(entered, taken), int(entered - min(entered, taken))
}

// clear reports whether the ring is empty and its tail unlatched, so that no task waits anywhere.
func (r *ring) clear() bool { return r.tail.word.Load() == r.head.word.Load()&^latch }

func (e *end) setLatch(on bool) {
	switch isOn := e.word.Load()&latch != 0; {
	case on && !isOn:
		e.word.Or(latch)
	case isOn && !on:
		e.word.And(latch - 1)
	}
}
