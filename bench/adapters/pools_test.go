// Package adapters_test checks wrap.Ants and wrap.Pond against the real libraries.
package adapters_test

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/alitto/pond/v2"
	"github.com/panjf2000/ants/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/conformance"
	"github.com/tidepool/tidepool/wrap"
)

// A peer is a real pool, as its user had it.
type peer struct {
	wrap   func(controller.Config) (*wrap.Pool, error)
	submit func(func()) error
	size   func() int
}

type newPeer func(testing.TB) peer

func antsPeer(size int, opts ...ants.Option) newPeer {
	return func(tb testing.TB) peer {
		tb.Helper()
		p, err := ants.NewPool(size, append(opts, ants.WithPanicHandler(func(any) {}))...)
		require.NoError(tb, err)
		tb.Cleanup(p.Release)
		return peer{func(cfg controller.Config) (*wrap.Pool, error) { return wrap.Ants(p, cfg) }, p.Submit, p.Cap}
	}
}

func antsMultiPeer(tb testing.TB) peer {
	tb.Helper()
	p, err := ants.NewMultiPool(5, 10, ants.RoundRobin, ants.WithPanicHandler(func(any) {}))
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, p.ReleaseTimeout(time.Minute)) })
	return peer{func(cfg controller.Config) (*wrap.Pool, error) { return wrap.Ants(p, cfg) }, p.Submit, p.Cap}
}

func pondPeer(size int, opts ...pond.Option) newPeer {
	return func(tb testing.TB) peer {
		tb.Helper()
		ctx, stop := context.WithCancel(context.Background())
		tb.Cleanup(stop)
		p := pond.NewPool(size, append(opts, pond.WithContext(ctx))...)
		return peer{func(cfg controller.Config) (*wrap.Pool, error) { return wrap.Pond(p, cfg) }, p.Go, p.MaxConcurrency}
	}
}

var peers = map[string]newPeer{
	"ants":              antsPeer(50),
	"ants non-blocking": antsPeer(50, ants.WithNonblocking(true)),
	"ants PreAlloc":     antsPeer(50, ants.WithPreAlloc(true)),
	"ants unlimited":    antsPeer(0),
	"ants MultiPool":    antsMultiPeer,
	"pond":              pondPeer(50),
	"pond no queue":     pondPeer(50, pond.WithQueueSize(0)),
	"pond non-blocking": pondPeer(50, pond.WithQueueSize(0), pond.WithNonBlocking(true)),
	"pond unlimited":    pondPeer(0),
}

func exactly(n int) controller.Config { return controller.Config{Max: n, NoCeiling: true} }

// onEveryPeer runs test in virtual time, and checks that Close then restores the pool's size.
func onEveryPeer(t *testing.T, cfg controller.Config, test func(*testing.T, *wrap.Pool, peer)) {
	t.Helper()
	for name, create := range peers {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				inner := create(t)
				own := inner.size()
				p, err := inner.wrap(cfg)
				require.NoError(t, err)
				test(t, p, inner)
				require.NoError(t, p.Close(t.Context()))
				assert.Equal(t, own, inner.size())
			})
		})
	}
}

// start submits n tasks of a second each, and returns the count of those that have started.
func start(t *testing.T, p *wrap.Pool, n int) *atomic.Int32 {
	t.Helper()
	started := new(atomic.Int32)
	for range n {
		require.NoError(t, p.Submit(t.Context(), func() { started.Add(1); time.Sleep(time.Second) }))
	}
	synctest.Wait()
	return started
}

func TestRaisingMaxStartsWaitingTasksAtOnce(t *testing.T) {
	onEveryPeer(t, controller.Config{Max: 2}, func(t *testing.T, p *wrap.Pool, _ peer) {
		t.Helper()
		started := start(t, p, 22)
		assert.EqualValues(t, 2, started.Load())
		require.NoError(t, p.SetBounds(0, 32))
		synctest.Wait()
		assert.EqualValues(t, 22, started.Load())
	})
}

func TestTaskStartsBesideFortyThatNeverEnd(t *testing.T) {
	onEveryPeer(t, controller.Config{Max: 50}, func(t *testing.T, p *wrap.Pool, _ peer) {
		t.Helper()
		never := make(chan struct{})
		defer close(never)
		for range 40 {
			require.NoError(t, p.Submit(t.Context(), func() { <-never }))
		}
		started := start(t, p, 1)
		time.Sleep(10 * time.Second)
		assert.EqualValues(t, 1, started.Load())
	})
}

func TestIdleWorkersDoNotRunPastALoweredMax(t *testing.T) {
	onEveryPeer(t, exactly(50), func(t *testing.T, p *wrap.Pool, _ peer) {
		t.Helper()
		start(t, p, 50)
		time.Sleep(time.Second)
		synctest.Wait()
		assert.Zero(t, p.Stats().Busy)
		require.NoError(t, p.SetBounds(0, 5))
		began := time.Now()
		assert.EqualValues(t, 5, start(t, p, 50).Load())
		require.NoError(t, p.Close(t.Context()))
		assert.InDelta(t, 10, time.Since(began).Seconds(), 0.1)
	})
}

func TestPanicAndGoexitStrandNoTask(t *testing.T) {
	onEveryPeer(t, exactly(1), func(t *testing.T, p *wrap.Pool, _ peer) {
		t.Helper()
		start(t, p, 1)
		require.NoError(t, p.Submit(t.Context(), func() { panic("boom") }))
		require.NoError(t, p.Submit(t.Context(), runtime.Goexit))
		last := start(t, p, 1)
		time.Sleep(2 * time.Second)
		assert.EqualValues(t, 1, last.Load())
		assert.EqualValues(t, 2, p.Stats().Failed)
	})
}

func TestObservingChangesNeitherSizeNorTiming(t *testing.T) {
	onEveryPeer(t, controller.Config{Max: 2, ObserveOnly: true}, func(t *testing.T, p *wrap.Pool, inner peer) {
		t.Helper()
		own := inner.size()
		for range 10 {
			assert.EqualValues(t, 40, start(t, p, 40).Load())
			time.Sleep(time.Minute)
			assert.Equal(t, own, inner.size())
		}
	})
}

func TestEveryTaskRunsOnceWhileTheBoundsFlip(t *testing.T) {
	onEveryPeer(t, controller.Config{Max: 8}, func(t *testing.T, p *wrap.Pool, _ peer) {
		t.Helper()
		const submitters, each = 4, 25_000
		var runs [submitters * each]atomic.Int32
		var group errgroup.Group
		for s := range submitters {
			group.Go(func() (err error) {
				for i := 0; i < each && err == nil; i++ {
					err = p.Submit(t.Context(), func() { runs[s*each+i].Add(1) })
					if i%50 == 0 {
						err = errors.Join(err, p.SetBounds(0, 1+7*(i/50%2)))
					}
				}
				return err
			})
		}
		require.NoError(t, group.Wait())
		require.NoError(t, p.Close(t.Context()))
		for i := range runs {
			require.EqualValues(t, 1, runs[i].Load(), "task %d", i)
		}
	})
}

func TestPreAllocBelowMaxIsRefused(t *testing.T) {
	for size := 1; size < 32; size++ {
		_, err := antsPeer(size, ants.WithPreAlloc(true))(t).wrap(controller.Config{Max: 32})
		require.ErrorIs(t, err, wrap.ErrNotResized, "size %d", size)
		assert.ErrorContains(t, err, "PreAlloc")
	}
}

func TestNilOrClosedPoolIsAnError(t *testing.T) {
	_, err := wrap.Ants((*ants.Pool)(nil), exactly(1))
	require.ErrorIs(t, err, controller.ErrInvalidConfig)

	stopped := pond.NewPool(4)
	stopped.StopAndWait()
	p, err := wrap.Pond(stopped, exactly(1))
	require.NoError(t, err)
	require.ErrorIs(t, p.Submit(t.Context(), func() {}), wrap.ErrClosed)
	require.NoError(t, p.Close(t.Context()))
}

func TestSubmitDoesNotWaitForWorkThatWentStraightToThePool(t *testing.T) {
	onEveryPeer(t, exactly(1), func(t *testing.T, p *wrap.Pool, inner peer) {
		t.Helper()
		began := time.Now()
		require.NoError(t, inner.submit(func() { time.Sleep(time.Second) }))
		started := start(t, p, 3)
		assert.Zero(t, time.Since(began))
		require.NoError(t, p.Close(t.Context()))
		assert.EqualValues(t, 3, started.Load())
	})
}

// A pond with no queue does not wake a blocked submitter when it grows.
func TestRaisingMaxStartsTasksThatWaitForAFullPool(t *testing.T) {
	onEveryPeer(t, exactly(1), func(t *testing.T, p *wrap.Pool, inner peer) {
		t.Helper()
		require.NoError(t, inner.submit(func() { time.Sleep(time.Second) }))
		started := start(t, p, 20)
		require.NoError(t, p.SetBounds(0, 32))
		time.Sleep(time.Millisecond) // a pool that never blocks is asked again
		synctest.Wait()
		assert.EqualValues(t, 20, started.Load())
	})
}

func TestObservingBlamesNoDownstream(t *testing.T) {
	onEveryPeer(t, controller.Config{Max: 200, ObserveOnly: true}, func(t *testing.T, p *wrap.Pool, _ peer) {
		t.Helper()
		for range 30 {
			start(t, p, 40)
			time.Sleep(time.Second)
			synctest.Wait()
		}
		s := p.Stats()
		assert.GreaterOrEqual(t, s.Wanted, 40, s.Reason)
	})
}

func TestAntsAndPondConform(t *testing.T) {
	for _, name := range []string{"ants", "pond"} {
		t.Run(name, func(t *testing.T) {
			conformance.Run(t, func(t *testing.T, cfg controller.Config) conformance.Subject {
				t.Helper()
				p, err := peers[name](t).wrap(cfg)
				require.NoError(t, err)
				return conformance.Subject{Controls: p.Controls, Do: p.Do, Close: p.Close}
			})
		})
	}
}

func TestASubpoolUnderASmallerParentReportsTheLimitThatHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		parent := pond.NewPool(4)
		p, err := wrap.Pond(parent.NewSubpool(2), exactly(50))
		require.NoError(t, err)
		start(t, p, 40)
		for range 6 {
			time.Sleep(750 * time.Millisecond)
			synctest.Wait()
			s := p.Stats()
			assert.Equal(t, []int{4, 4}, []int{s.Busy, s.Limit})
		}
		require.NoError(t, p.Close(t.Context()))
		assert.Equal(t, 50, p.Stats().Limit)
	})
}

// The subpool accepts what its parent refuses, and counts a worker that never comes.
func TestTasksRunAlthoughASubpoolsParentIsFullForAWhile(t *testing.T) {
	for _, size := range []int{1, 4} {
		synctest.Test(t, func(t *testing.T) {
			parent := pond.NewPool(4, pond.WithQueueSize(0), pond.WithNonBlocking(true))
			for range 4 {
				require.NoError(t, parent.Go(func() { time.Sleep(time.Second) }))
			}
			p, err := wrap.Pond(parent.NewSubpool(size), exactly(size))
			require.NoError(t, err)
			began, started := time.Now(), start(t, p, 10)
			require.NoError(t, p.Close(t.Context()))
			assert.EqualValues(t, 10, started.Load())
			assert.Less(t, time.Since(began), time.Duration(4+10/size)*time.Second)
		})
	}
}
