package stress_test

import (
	"context"
	"math/rand/v2"
	"runtime"
	"sync/atomic"

	"github.com/tidepool/tidepool/pool"
)

type task struct {
	subject *subject
	plain   bool  // it has no waiter, so only Close can report that it was dropped
	err     error // what its submitter or waiter was told
	runs    atomic.Int32
}

// offer submits t to s in one of the ways there are.
func (r *round) offer(t *task, s *subject, random *rand.Rand) {
	t.subject = s
	ending := random.IntN(100)
	call := func(ctx context.Context) error { return t.run(ctx, ending) }
	plain := func() { _ = call(context.Background()) }

	ctx := context.Background()
	if random.IntN(10) == 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		go cancel()
	}
	switch way := random.IntN(100); {
	case way >= s.jobPercent && way%4 == 0:
		t.plain, t.err = true, s.pool.TrySubmit(plain)
	case way >= s.jobPercent:
		t.plain, t.err = true, s.pool.Submit(ctx, plain)
	case way%4 == 1 && s.owner != nil && ending != 1: // Goexit would end the submitter
		t.err = s.owner.Use(ctx, func(ctx context.Context, _ *resource) error { return call(ctx) })
	case way%4 == 0:
		t.err = s.pool.Do(ctx, call)
	case way%8 == 2:
		r.offerGroup(ctx, t, random)
	default:
		f := pool.Go(ctx, s.pool, func(ctx context.Context) (struct{}, error) { return struct{}{}, call(ctx) })
		r.waiters.Go(func() { _, t.err = f.Wait() })
	}
}

// offerGroup submits first, and some of the tasks that come next, as one group.
func (r *round) offerGroup(ctx context.Context, first *task, random *rand.Rand) {
	g, members := first.subject.pool.Group(ctx), []*task{first}
	for range random.IntN(20) {
		if n := int(r.next.Add(1) - 1); n < len(r.tasks) {
			r.tasks[n].subject = first.subject
			members = append(members, &r.tasks[n])
		}
	}
	for _, t := range members {
		ending := random.IntN(100)
		g.Go(func(ctx context.Context) error { return t.run(ctx, ending) })
	}
	r.waiters.Go(func() {
		failed := g.Wait() != nil
		for _, t := range members {
			if failed && t.runs.Load() == 0 {
				t.err = pool.ErrClosed // or any other reason: the group tells only the first
			}
		}
	})
}

// run ends in the way that ending, a number below 100, picks.
func (t *task) run(ctx context.Context, ending int) error {
	t.runs.Add(1)
	s := t.subject
	defer s.enter(ctx)()
	switch {
	case ending == 0:
		s.panics.Add(1)
		panic("on purpose")
	case ending == 1 && !s.runsInCaller:
		runtime.Goexit()
	case ending == 2:
		return pool.ErrBroken
	case ending == 3 && s.owner != nil:
		s.owner.Retire(ctx)
	case ending < 30:
		runtime.Gosched()
	}
	return nil
}
