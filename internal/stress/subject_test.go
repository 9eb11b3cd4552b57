package stress_test

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/pool"
)

// A subject is a pool, and what has been seen of it from outside.
type subject struct {
	round        *round
	pool         *pool.Pool
	owner        *pool.ResourcePool[*resource] // nil unless its workers own one
	max          int                           // the highest Max it is ever given
	jobPercent   int                           // of its tasks that have a result
	closesAt     float64                       // the share of the round after which it is closed
	runsInCaller bool

	// Shared by pools that lend to each other, since their tasks run on each other's workers.
	running *atomic.Int64
	mayRun  int64

	closing                               sync.Once
	open, panics, handled, notRun, checks atomic.Int64
	ran, plainLost, toldClosed            int64 // set after the round
}

type resource struct{ inUse, closed atomic.Bool }

// makeSubjects makes a pool alone, a pool of resources and two pools that share.
func (r *round) makeSubjects(random *rand.Rand) error {
	for i := range 4 {
		s := &subject{
			round: r, max: 1 + random.IntN(20), running: new(atomic.Int64),
			jobPercent: pick(random, 0, 2, 50), closesAt: 0.8 + 0.4*random.Float64(),
			runsInCaller: i == 0 && random.IntN(4) == 0,
		}
		s.mayRun = int64(s.max)
		if err := s.makePool(random, i == 1); err != nil {
			return err
		}
		r.subjects = append(r.subjects, s)
	}
	a, b := r.subjects[2], r.subjects[3]
	a.running, a.mayRun, b.mayRun = b.running, a.mayRun+b.mayRun, a.mayRun+b.mayRun
	return pool.Share(a.pool, b.pool)
}

func (s *subject) makePool(random *rand.Rand, owns bool) (err error) {
	cfg := controller.Config{
		Max: s.max, NoCeiling: random.IntN(2) == 0, Logger: slog.New(slog.DiscardHandler),
		Interval: pick(random, time.Millisecond, time.Hour), // with no ticks, nothing covers for a lost wake-up
	}
	whenFull := pick(random, pool.Wait, pool.Wait, pool.Reject)
	if s.runsInCaller {
		whenFull = pool.RunInCaller
		s.mayRun += submitters
	}
	opts := []pool.Option{
		pick(random, pool.WithQueueSize(0), pool.WithQueueSize(1), pool.WithQueueSize(5), pool.WithUnboundedQueue(), nil),
		pool.WithFullPolicy(whenFull),
		pick(random, pool.WithLazyStart(), nil),
		pool.WithPanicHandler(func(*pool.PanicError) { s.handled.Add(1) }),
	}
	if !owns {
		s.pool, err = pool.New(cfg, opts...)
		return err
	}
	opts = append(opts, pick(random, pool.WithPinnedThreads(), nil, nil, nil),
		pick(random, pool.WithHealthCheck(time.Millisecond, s.checkResource), nil),
		pick(random, pool.WithMaxUses(20), pool.WithMaxLifetime(5*time.Millisecond), nil))
	if s.owner, err = pool.NewResourcePool(cfg, s.openResource, s.releaseResource, opts...); err == nil {
		s.pool = s.owner.Pool
	}
	return err
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (s *subject) openResource(context.Context) (*resource, error) {
	if s.round.totals.Resources.Add(1)%2000 == 0 {
		return nil, errors.New("refused on purpose")
	}
	if n := s.open.Add(1); n > int64(s.max) {
		s.round.failf("%d resources are open, with Max %d", n, s.max)
	}
	return new(resource), nil
}

func (s *subject) checkResource(_ context.Context, r *resource) error {
	if r.inUse.Load() || r.closed.Load() {
		s.round.failf("a resource was checked while in use, or after its release")
	}
	if s.checks.Add(1)%500 == 0 {
		return errors.New("unhealthy on purpose")
	}
	return nil
}

func (s *subject) releaseResource(r *resource) error {
	if r.closed.Swap(true) || r.inUse.Load() {
		s.round.failf("a resource was released twice, or while in use")
	}
	s.open.Add(-1)
	return nil
}

// enter checks that a task may run now, and returns what to call when it ends.
func (s *subject) enter(ctx context.Context) (leave func()) {
	if n := s.running.Add(1); n > s.mayRun {
		s.round.failf("%d tasks are running, where %d may", n, s.mayRun)
	}
	var r *resource
	if s.owner != nil {
		r = s.owner.Resource(ctx)
	}
	if r != nil && (r.inUse.Swap(true) || r.closed.Load()) {
		s.round.failf("a task was given a resource that is in use or released")
	}
	return func() {
		if r != nil {
			r.inUse.Store(false)
		}
		s.running.Add(-1)
	}
}

// disturb now and then changes the bounds, reads the statistics or closes the pool.
func (s *subject) disturb(random *rand.Rand, progress float64) {
	switch chance := random.IntN(200); {
	case progress > s.closesAt:
		s.closing.Do(func() {
			ctx, cancel := context.WithTimeout(context.Background(), pick(random, 0, 100*time.Microsecond, hangsAfter))
			defer cancel()
			s.close(ctx)
		})
	case chance == 0:
		most := 1 + random.IntN(s.max)
		if err := s.pool.SetBounds(random.IntN(most+1), most); err != nil && !errors.Is(err, pool.ErrClosed) {
			s.round.failf("SetBounds: %w", err)
		}
	case chance == 1:
		if stats := s.pool.Stats(); stats.Busy > s.max || stats.Workers > s.max || stats.Busy < 0 || stats.Queued < 0 {
			s.round.failf("with Max %d, the statistics are %+v", s.max, stats)
		}
	}
}

// awaitQueue returns when the queue has emptied by itself, since Close would start a stranded task.
func (s *subject) awaitQueue() {
	for s.pool.Stats().Queued > 0 {
		runtime.Gosched()
	}
}

func (s *subject) close(ctx context.Context) {
	if e, ok := errors.AsType[*pool.CloseError](s.pool.Close(ctx)); ok {
		s.notRun.Add(int64(e.NotRun))
	}
}

// check compares the closed pool's own account with what was seen.
func (s *subject) check() controller.Stats {
	stats, r := s.pool.Stats(), s.round
	// A waiter cannot tell being dropped by Close from being refused after it.
	if n := s.notRun.Load(); n < s.plainLost || n > s.plainLost+s.toldClosed {
		r.failf("Close reported %d tasks as not run, but %d plain ones did not, and %d waiters were told", n, s.plainLost, s.toldClosed)
	}
	if int64(stats.Completed) != s.ran || stats.Workers+stats.Starting+stats.Busy+stats.Queued != 0 {
		r.failf("%d tasks ran, but the final statistics are %+v", s.ran, stats)
	}
	if s.open.Load() != 0 || s.panics.Load() != s.handled.Load() {
		r.failf("%d resources are still open, and %d of %d panics were handled", s.open.Load(), s.handled.Load(), s.panics.Load())
	}
	r.totals.Dropped.Add(s.notRun.Load())
	r.totals.Panicked.Add(s.panics.Load())
	return stats
}
