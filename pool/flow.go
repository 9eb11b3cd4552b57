package pool

import (
	"context"
	"errors"
	"sync"

	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/internal/deque"
)

// A Flow is a source of values and the stages that they pass through, in order.
// Nothing runs until [Flow.Each].
type Flow[T any] struct {
	// run calls emit with each value, one call at a time, and starts its goroutines in g.
	run func(g *Group, emit func(T) error) error
}

// Source begins a flow with the values that produce emits. Emit blocks while
// the first stage is full, and fails once the flow has; produce should then
// return. It may be called from several goroutines, until produce returns.
func Source[T any](produce func(ctx context.Context, emit func(T) error) error) Flow[T] {
	if produce == nil {
		return Flow[T]{}
	}
	return Flow[T]{func(g *Group, emit func(T) error) error {
		turn := make(chan struct{}, 1) // held for too long to be a mutex
		return produce(g.ctx, func(value T) error {
			turn <- struct{}{}
			defer func() { <-turn }()
			return pass(g, value, emit)
		})
	}}
}

// Stage passes each value of in through fn, on p's workers, and keeps their order.
//
// A stage holds as many values as p can run and queue (with an unbounded queue,
// 1,024 beyond the limit), and then holds back the stage before it.
// A finished value waits without its worker, so a stage that is held back does
// not look busy, and only the slow stage's pool grows.
func Stage[In, Out any](in Flow[In], p *Pool, fn func(context.Context, In) (Out, error)) Flow[Out] {
	if in.run == nil || p == nil || fn == nil {
		return Flow[Out]{}
	}
	return Flow[Out]{func(g *Group, emit func(Out) error) error {
		s := &stage[In, Out]{group: g, pool: p, fn: fn}
		s.changed.L = &s.mu
		g.pending.Add(1)
		go s.feed(in)
		return s.drain(emit)
	}}
}

// Each runs the flow and calls consume with each value. When the source ends,
// the stages finish one after another. The first error anywhere, or the end of
// ctx, cancels them all. Either way Each returns when nothing of the flow is
// running, and leaves the pools open.
func (f Flow[T]) Each(ctx context.Context, consume func(T) error) (err error) {
	if f.run == nil || consume == nil {
		return errors.New("tidepool: the flow has a nil source, pool or function")
	}
	g := newGroup(ctx, nil)
	defer func() {
		g.cancel(nil) // in case consume panicked
		err = g.Wait()
	}()
	if err := f.run(g, consume); err != nil {
		g.fail(err)
	}
	return nil
}

// pass emits value, unless the flow has failed. If it does not get through, the
// flow fails, even if the caller should hide the error.
func pass[T any](g *Group, value T, emit func(T) error) error {
	err := g.ctx.Err()
	if err == nil {
		err = emit(value)
	}
	if err != nil {
		g.fail(err)
	}
	return err
}

// A stage is one run of a [Stage]. One goroutine feeds it and another drains it.
type stage[In, Out any] struct {
	group *Group // the whole flow's
	pool  *Pool
	fn    func(context.Context, In) (Out, error)
	watch core.Watch

	mu      sync.Mutex // comes before the pool's
	changed sync.Cond
	held    deque.Deque[*item[In, Out]] // queued, running or finished, in order
	stopped bool                        // feeding or draining has ended
}

// An item is the job for one value.
type item[In, Out any] struct {
	stage *stage[In, Out]
	in    In
	out   Out
	done  event
}

func (i *item[In, Out]) Run(ctx context.Context) (err error) {
	i.out, err = i.stage.fn(ctx, i.in)
	return err
}

// Ended fails the flow at once on an error, not when the item's turn comes.
func (i *item[In, Out]) Ended(err error) {
	i.stage.group.taskEnded(err)
	i.done.set()
}

// feed submits each value of in. If that fails or panics, so does the flow.
func (s *stage[In, Out]) feed(in Flow[In]) {
	defer s.stop() // after the flow has failed, so that a failure is not taken for the end
	returned := false
	defer func() {
		if !returned {
			s.group.taskEnded(core.Recovered(recover()))
		}
	}()
	s.group.taskEnded(in.run(s.group, s.submit))
	returned = true
}

// submit waits for room, and makes a task of value.
func (s *stage[In, Out]) submit(value In) error {
	i, ctx := &item[In, Out]{stage: s, in: value}, s.group.ctx
	s.mu.Lock()
	for !s.stopped && s.isFullLocked() {
		s.changed.Wait()
	}
	s.held.PushBack(i)
	s.changed.Broadcast()
	s.mu.Unlock()

	s.group.pending.Add(1)
	if _, err := s.pool.submit(ctx, &core.Work{Ctx: ctx, Job: i, Owner: i, Watch: &s.watch}, Wait); err != nil {
		i.Ended(err)
	}
	return ctx.Err()
}

// isFullLocked reports whether the stage holds as many values as its pool can run and
// queue. A pool with no queue is given one more, so that its controller sees that work waits.
func (s *stage[In, Out]) isFullLocked() bool {
	c := &s.pool.core
	queue := max(1, c.QueueSize)
	if queue == core.Unlimited {
		queue = core.DefaultQueueSize
	}
	if s.held.Len() <= queue {
		return false
	}
	c.Lock()
	defer c.Unlock()
	return s.held.Len()-queue >= c.SizeLocked().Limit
}

// drain emits the results in order, until there are no more or the flow fails.
func (s *stage[In, Out]) drain(emit func(Out) error) error {
	defer s.stop()
	for i := s.oldest(false); i != nil; i = s.oldest(true) {
		if !i.done.isSet() {
			s.pool.core.AwaitGroup(i.done.channel(), &s.watch)
		}
		if err := pass(s.group, i.out, emit); err != nil { // also if the item has failed the flow
			return err
		}
	}
	return nil
}

// oldest waits for a value to be held, after letting go of the last one if that was
// emitted. It returns nil if no more will be held.
func (s *stage[In, Out]) oldest(emitted bool) *item[In, Out] {
	s.mu.Lock()
	defer s.mu.Unlock()
	if emitted {
		s.held.PopFront()
		s.changed.Broadcast()
	}
	for s.held.Len() == 0 {
		if s.stopped {
			return nil
		}
		s.changed.Wait()
	}
	return *s.held.At(0)
}

func (s *stage[In, Out]) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped = true
	s.changed.Broadcast()
}
