//nolint:thelper // the functions passed to inBubble are subtests
package pool_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/internal/gauge"
	"github.com/tidepool/tidepool/pool"
)

// A tree has ten children to a task, and 11,111 tasks of a millisecond in all.
type tree struct {
	pool    *pool.Pool
	running gauge.Gauge
}

const treeDepth, treeTasks = 4, 11_111

// visit does one task's work, and returns the number of its children.
func (tr *tree) visit(depth int) int {
	tr.running.Work(time.Millisecond)
	return min(depth, 1) * 10
}

func (tr *tree) bySubmit(ctx context.Context) error {
	var pending sync.WaitGroup
	var submit func(depth int)
	submit = func(depth int) {
		pending.Add(1)
		_ = tr.pool.Submit(ctx, func() { // a refusal would leave pending above 0
			for range tr.visit(depth) {
				submit(depth - 1)
			}
			pending.Done()
		})
	}
	submit(treeDepth)
	pending.Wait()
	return nil
}

func (tr *tree) byOneGroup(ctx context.Context) error {
	g := tr.pool.Group(ctx)
	var add func(depth int)
	add = func(depth int) {
		g.Go(func(context.Context) error {
			for range tr.visit(depth) {
				add(depth - 1)
			}
			return nil
		})
	}
	add(treeDepth)
	return g.Wait()
}

func (tr *tree) byGroups(depth int) func(context.Context) error {
	return func(ctx context.Context) error {
		g := tr.pool.Group(ctx)
		for range tr.visit(depth) {
			g.Go(tr.byGroups(depth - 1))
		}
		return g.Wait()
	}
}

func (tr *tree) byFutures(ctx context.Context, depth int) *pool.Future[int] {
	return pool.Go(ctx, tr.pool, func(ctx context.Context) (int, error) {
		children := make([]*pool.Future[int], tr.visit(depth))
		for i := range children {
			children[i] = tr.byFutures(ctx, depth-1)
		}
		for _, child := range children {
			if _, err := child.Wait(); err != nil {
				return 0, err
			}
		}
		return 0, nil
	})
}

func TestATreeOfTasksFinishesAndKeepsEveryWorkerBusy(t *testing.T) {
	for name, grow := range map[string]func(*tree, context.Context) error{
		"Submit":    (*tree).bySubmit,
		"one group": (*tree).byOneGroup,
		"groups":    func(tr *tree, ctx context.Context) error { return tr.pool.Do(ctx, tr.byGroups(treeDepth)) },
		"futures":   func(tr *tree, ctx context.Context) error { _, err := tr.byFutures(ctx, treeDepth).Wait(); return err },
	} {
		for _, c := range []struct{ max, queue int }{{1, 0}, {1, 1024}, {2, 1024}, {16, 0}, {16, 1024}, {200, 1024}} {
			inBubble(t, fmt.Sprintf("%s with %+v", name, c), func(t *testing.T) {
				tr, began := &tree{pool: newPool(t, upTo(c.max), pool.WithQueueSize(c.queue))}, time.Now()
				require.NoError(t, grow(tr, t.Context()))
				assert.Equal(t, treeTasks, tr.running.Total())
				assert.LessOrEqual(t, tr.running.Peak(), c.max)
				ideal := treeTasks * time.Millisecond / time.Duration(c.max)
				t.Logf("%.2f of the ideal time", float64(time.Since(began))/float64(ideal))
				assert.Less(t, time.Since(began), 3*ideal)
			})
		}
	}
}

func TestATaskOfThePool(t *testing.T) {
	inBubble(t, "that submits without end is held to a bounded queue", func(t *testing.T) {
		p := newPool(t, upTo(1))
		var ran atomic.Int64
		require.NoError(t, p.Do(t.Context(), func(ctx context.Context) error {
			for range 100_000 {
				require.NoError(t, p.Submit(ctx, counter(&ran)))
			}
			assert.Less(t, p.Stats().Queued, 70_000)
			return nil
		}))
		synctest.Wait()
		assert.EqualValues(t, 100_000, ran.Load())
	})
	inBubble(t, "is held back by another pool like any submitter", func(t *testing.T) {
		p, other := newPool(t, upTo(1)), newPool(t, upTo(1), pool.WithQueueSize(0))
		hold(t, other, 1)
		err := p.Do(within(t, time.Second), func(ctx context.Context) error { return other.Submit(ctx, nothing) })
		require.ErrorIs(t, err, context.DeadlineExceeded)
	})
	inBubble(t, "runs no child while the pool is paused", func(t *testing.T) {
		p, began := newPool(t, upTo(1)), time.Now()
		time.AfterFunc(time.Minute, func() { assert.NoError(t, p.Resume()) })
		require.NoError(t, p.Do(t.Context(), func(ctx context.Context) error {
			require.NoError(t, p.Pause())
			return p.Do(ctx, succeed)
		}))
		assert.Equal(t, time.Minute, time.Since(began))
	})
	inBubble(t, "runs what joins its group after it has begun to wait", func(t *testing.T) {
		p := newPool(t, upTo(2))
		require.NoError(t, p.Do(t.Context(), func(ctx context.Context) error {
			g, joined := p.Group(ctx), make(chan struct{})
			g.Go(func(context.Context) error {
				time.Sleep(time.Second)
				g.Go(func(context.Context) error { close(joined); return nil })
				<-joined
				return nil
			})
			return g.Wait()
		}))
	})
	inBubble(t, "lends no slot to a goroutine that merely has its context", func(t *testing.T) {
		p, running := newPool(t, upTo(1)), new(gauge.Gauge)
		work := func(ctx context.Context) error { running.Work(time.Second); return ctx.Err() }
		var strays sync.WaitGroup
		require.NoError(t, p.Do(t.Context(), func(ctx context.Context) error {
			strays.Go(func() { assert.NoError(t, p.Do(ctx, work)) })
			require.NoError(t, pool.Nest(ctx, func(ctx context.Context) error {
				for range 3 { // these outlive the call
					strays.Go(func() { assert.NoError(t, p.Do(ctx, work)) })
				}
				synctest.Wait()
				return nil
			}))
			return work(ctx)
		}))
		strays.Wait()
		assert.Equal(t, []int{5, 1}, []int{running.Total(), running.Peak()})
	})
	inBubble(t, "runs a flow with stages on it and on another, even if the queue is full", func(t *testing.T) {
		p, other, running := newPool(t, upTo(1), pool.WithQueueSize(2)), newPool(t, upTo(1)), new(gauge.Gauge)
		work := func(_ context.Context, n int) (int, error) { running.Work(time.Second); return n, nil }
		flow := pool.Stage(pool.Stage(count(10, time.Millisecond, new(atomic.Int64)), p, work), p, work)
		g, seen := p.Group(t.Context()), 0
		for range 5 {
			g.Go(func(ctx context.Context) error {
				return pool.Stage(flow, other, taking(always(time.Second))).Each(ctx, func(int) error { seen++; return nil })
			})
		}
		require.NoError(t, g.Wait())
		assert.Equal(t, []int{50, 1}, []int{seen, running.Peak()})
	})
	inBubble(t, "lends its resource to a child only if no other may be opened", func(t *testing.T) {
		for size, lends := range map[int]bool{1: true, 2: false} {
			p := newResourcePool(t, upTo(size), new(gauge.Gauge), time.Second)
			require.NoError(t, p.Use(t.Context(), func(_ context.Context, own *conn) error {
				assert.Equal(t, lends, own == connOf(t, p))
				return nil
			}))
		}
	})
	inBubble(t, "loses a resource that its child broke", func(t *testing.T) {
		p := newResourcePool(t, upTo(1), new(gauge.Gauge), 0)
		first := connOf(t, p)
		require.NoError(t, p.Do(t.Context(), func(ctx context.Context) error {
			require.ErrorIs(t, p.Do(ctx, func(context.Context) error { return pool.ErrBroken }), pool.ErrBroken)
			return nil
		}))
		assert.NotSame(t, first, connOf(t, p))
	})
}
