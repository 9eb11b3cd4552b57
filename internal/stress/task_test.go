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
	default:
		f := pool.Go(ctx, s.pool, func(ctx context.Context) (struct{}, error) { return struct{}{}, call(ctx) })
		r.waiters.Go(func() { _, t.err = f.Wait() })
	}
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
