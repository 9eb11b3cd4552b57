package pool

import (
	"context"
	"sync/atomic"

	"github.com/tidepool/tidepool/internal/core"
)

// A stage is one run of a [Stage]. One goroutine feeds it and another drains it.
// They share a list of items, whose last is still empty, and need no lock.
type stage[In, Out any] struct {
	run      *flowRun
	pool     *Pool
	watch    *core.Watch
	fn       func(context.Context, In) (Out, error)
	roomMade chan struct{}
	_        cacheLine

	feederWaits atomic.Bool
	size        int64 // how many values it may hold; the feeder's own
	_           cacheLine

	emitted atomic.Int64
	awaited atomic.Pointer[event] // the last that the drainer had to wait for
}

// An item is the job for one value.
type item[In, Out any] struct {
	stage *stage[In, Out]
	in    In
	out   Out
	next  *item[In, Out] // nil after the last value
	done  event          // never set if the job fails, since the flow then does
}

func (i *item[In, Out]) Run(ctx context.Context) (err error) {
	if i.out, err = i.stage.fn(ctx, i.in); err == nil {
		i.done.set()
		i.stage.wakeFeeder()
	}
	return err
}

// feed makes a job of each value of in, from the given item on. If in fails or panics, so does the flow.
func (s *stage[In, Out]) feed(in Flow[In], last *item[In, Out]) {
	r, err, returned := s.run, error(nil), false
	defer func() {
		if !returned {
			err = core.Recovered(recover())
		}
		s.pool.core.Lock()
		s.pool.inStages -= s.size
		s.pool.core.Unlock()
		r.Ended(err)
		last.done.set() // after the flow has failed, so that a failure is not taken for the end
	}()
	var fed, most int64
	err = in.run(r, r.awaitIdly, func(value In) error {
		if fed >= most {
			most = s.awaitRoom(fed)
		}
		i := last
		last = &item[In, Out]{stage: s}
		i.in, i.next = value, last
		fed++
		r.pending.Add(1)
		if err := s.pool.submitToGroup(s.watch, i, Wait); err != nil {
			r.Ended(err)
		}
		return r.ctx.Err()
	})
	returned = true
}

// awaitRoom returns how many values may have been fed in all, once that is more than fed or the flow has failed.
func (s *stage[In, Out]) awaitRoom(fed int64) (most int64) {
	for shrink := int64(1); ; shrink = 0 {
		emitted := s.emitted.Load()
		s.resize(fed-emitted, shrink)
		switch {
		case emitted+s.size > fed || s.run.ctx.Err() != nil:
			return emitted + s.size
		case s.feederWaits.Swap(true): // otherwise look again, since a change just before the flag woke nobody
			s.run.await(s.run.ctx, s.roomMade)
		}
	}
}

// resize doubles the size if the drainer waits, and the pool's queue is either too short for the controller to see
// that the pool is full, or has more tasks from outside any stage than this one holds. Otherwise more values would only take memory.
func (s *stage[In, Out]) resize(held, shrink int64) {
	c := &s.pool.core
	c.Lock()
	defer c.Unlock()
	limit, queued, size := int64(c.SizeLocked().Limit), int64(c.QueuedLocked()), s.size-shrink
	if e := s.awaited.Load(); held >= size && e != nil && !e.isSet() && (queued < limit || queued > s.pool.inStages+held) {
		size *= 2
	}
	queue := c.QueueSize
	if queue == core.Unlimited {
		queue = core.DefaultQueueSize
	}
	size = limit + max(1, min(size-limit, int64(queue))) // one more, so that the controller sees that work waits
	s.pool.inStages, s.size = s.pool.inStages+size-s.size, size
}

func (s *stage[In, Out]) wakeFeeder() {
	if s.feederWaits.Load() && s.feederWaits.Swap(false) {
		select {
		case s.roomMade <- struct{}{}:
		default:
		}
	}
}

// drain emits the results in order, from i on, until there are no more or the flow fails.
func (s *stage[In, Out]) drain(i *item[In, Out], await awaitFunc, emit func(Out) error) error {
	r := s.run
	for ; ; i, i.next = i.next, nil { // so that a stray item keeps no others alive
		if !i.done.isSet() {
			s.awaited.Store(&i.done)
			s.wakeFeeder()
			await(i.done.channel())
		}
		if !i.done.isSet() || i.next == nil {
			return r.ctx.Err()
		}
		if err := pass(r, i.out, emit); err != nil {
			return err
		}
		s.emitted.Add(1)
		s.wakeFeeder()
	}
}
