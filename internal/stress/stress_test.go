// Package stress_test does everything to a set of pools at once, and checks their promises.
package stress_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tidepool/tidepool/pool"
)

const (
	submitters = 6
	// roundTasks is small, so that a long run holds thousands of starts and closes.
	roundTasks = 5000
	// hangsAfter is far beyond the milliseconds that a round takes.
	hangsAfter = time.Minute
)

var tasks = flag.Int64("tasks", 100_000, "how many tasks must have run before the test stops")

func TestEveryPromiseHoldsAndNothingLeaks(t *testing.T) {
	defer goleak.VerifyNone(t)
	var totals tallies
	for seed := uint64(1); totals.Ran.Load() < *tasks; seed++ {
		require.NoError(t, runRound(seed, roundTasks, &totals))
	}
	t.Log(&totals)
	require.Positive(t, min(totals.Refused.Load(), totals.Cancelled.Load(), totals.Dropped.Load(), totals.Borrowed.Load()))
}

// tallies say what became of the tasks, to show that each path was taken.
type tallies struct {
	Offered, Refused, Ran, Cancelled, Dropped, Panicked, Borrowed, Resources atomic.Int64
}

func (t *tallies) String() string {
	return fmt.Sprintf("%d offered: %d ran (%d panicked, %d on borrowed workers), %d refused, %d cancelled, %d dropped by Close; %d resources opened",
		t.Offered.Load(), t.Ran.Load(), t.Panicked.Load(), t.Borrowed.Load(), t.Refused.Load(), t.Cancelled.Load(), t.Dropped.Load(), t.Resources.Load())
}

// A round is the life of a few pools.
type round struct {
	totals   *tallies
	subjects []*subject
	tasks    []task
	next     atomic.Int64 // the first task not yet offered
	waiters  sync.WaitGroup

	mu       sync.Mutex
	failures []error
}

// runRound makes pools with random settings and offers them n tasks, which may
// panic, exit or be cancelled, while the bounds change and the pools are closed.
// It returns every broken promise. The seed fixes the choices, but not the interleaving.
func runRound(seed uint64, n int, totals *tallies) error {
	r := &round{totals: totals, tasks: make([]task, n)}
	if err := r.makeSubjects(rand.New(rand.NewPCG(seed, 0))); err != nil {
		return err
	}
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		r.run(seed)
		r.check()
	}()
	select {
	case <-finished:
	case <-time.After(hangsAfter):
		stacks := make([]byte, 1<<20)
		r.failf("the round hangs:\n%s", stacks[:runtime.Stack(stacks, true)])
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := errors.Join(r.failures...); err != nil {
		return fmt.Errorf("seed %d: %w", seed, err)
	}
	return nil
}

func (r *round) run(seed uint64) {
	var all sync.WaitGroup
	for i := range uint64(submitters) {
		all.Go(func() {
			random := rand.New(rand.NewPCG(seed, 1+i))
			for n := int(r.next.Add(1) - 1); n < len(r.tasks); n = int(r.next.Add(1) - 1) {
				s := r.subjects[random.IntN(len(r.subjects))]
				r.offer(&r.tasks[n], s, random)
				s.disturb(random, float64(n)/float64(len(r.tasks)))
			}
		})
	}
	all.Wait()
	r.waiters.Wait()
	for _, s := range r.subjects {
		s.awaitQueue()
		s.close(context.Background())
	}
}

func (r *round) check() {
	for i := range r.tasks {
		r.tally(i, &r.tasks[i])
	}
	var lent, borrowed uint64
	for _, s := range r.subjects {
		stats := s.check()
		lent, borrowed = lent+stats.Lent, borrowed+stats.Borrowed
	}
	if lent != borrowed {
		r.failf("%d tasks were lent, but %d borrowed", lent, borrowed)
	}
	r.totals.Borrowed.Add(int64(borrowed))
}

// tally checks a task against what its submitter was told.
func (r *round) tally(i int, t *task) {
	r.totals.Offered.Add(1)
	runs, toldNotRun := t.runs.Load(), true
	switch {
	case errors.Is(t.err, context.Canceled):
		r.totals.Cancelled.Add(1)
	case errors.Is(t.err, pool.ErrQueueFull), errors.Is(t.err, pool.ErrClosed):
		r.totals.Refused.Add(1)
	default:
		toldNotRun = false
	}
	switch {
	case runs > 1, runs == 1 && toldNotRun, runs == 0 && !toldNotRun && !t.plain:
		r.failf("task %d ran %d times, and its caller was told %v", i, runs, t.err)
	case runs == 1:
		r.totals.Ran.Add(1)
		t.subject.ran++
	case !toldNotRun:
		t.subject.plainLost++
	case errors.Is(t.err, pool.ErrClosed) && !t.plain:
		t.subject.toldClosed++
	}
}

func (r *round) failf(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failures = append(r.failures, fmt.Errorf(format, args...))
}
