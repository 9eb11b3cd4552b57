//nolint:thelper // the functions passed to inBubble are subtests
package pool_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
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

// With two children to a task, half of the slots are soon held by tasks whose children all run elsewhere.
func TestTasksThatWaitRunTheirGrandchildren(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const depth, size = 11, 50
		p, running, began := newPool(t, upTo(size)), new(gauge.Gauge), time.Now()
		var visit func(depth int) func(context.Context) error
		visit = func(depth int) func(context.Context) error {
			return func(ctx context.Context) error {
				running.Work(time.Millisecond)
				g := p.Group(ctx)
				for range 2 * min(depth, 1) {
					g.Go(visit(depth - 1))
				}
				return g.Wait()
			}
		}
		require.NoError(t, p.Do(t.Context(), visit(depth)))
		assert.Equal(t, []int{2<<depth - 1, size}, []int{running.Total(), running.Peak()})
		assert.Less(t, time.Since(began), time.Duration(depth+running.Total()/size)*time.Millisecond*13/10)
	})
}

type (
	taskFunc = func(context.Context) error
	runMany  = func(ctx context.Context, n int, task taskFunc) error
)

// waysToWait each run n tasks on p, and wait for them.
var waysToWait = map[string]func(ctx context.Context, p *pool.Pool, n int, task taskFunc) error{
	"Do": func(ctx context.Context, p *pool.Pool, n int, task taskFunc) (err error) {
		for range n {
			err = errors.Join(err, p.Do(ctx, task))
		}
		return err
	},
	"a group": func(ctx context.Context, p *pool.Pool, n int, task taskFunc) error {
		g := p.Group(ctx)
		for range n {
			g.Go(task)
		}
		return g.Wait()
	},
	"futures": func(ctx context.Context, p *pool.Pool, n int, task taskFunc) (err error) {
		futures := make([]*pool.Future[int], n)
		for i := range futures {
			futures[i] = pool.Go(ctx, p, func(ctx context.Context) (int, error) { return i, task(ctx) })
		}
		for _, f := range futures {
			_, failure := f.Wait()
			err = errors.Join(err, failure)
		}
		return err
	},
	"a flow": func(ctx context.Context, p *pool.Pool, n int, task taskFunc) error {
		work := func(ctx context.Context, i int) (int, error) { return i, task(ctx) }
		return pool.Stage(count(n, 0, new(atomic.Int64)), p, work).Each(ctx, discard)
	},
}

// eachWayToWait runs test on small pools, and checks how much work was done at once.
func eachWayToWait(t *testing.T, want int, test func(*testing.T, *pool.Pool, runMany, *gauge.Gauge)) {
	for name, way := range waysToWait {
		for _, c := range []struct{ max, queue int }{{1, 0}, {1, 2}, {2, 2}, {3, 20}} {
			inBubble(t, fmt.Sprintf("%s with %+v", name, c), func(t *testing.T) {
				p, running := newPool(t, upTo(c.max), pool.WithQueueSize(c.queue)), new(gauge.Gauge)
				test(t, p, func(ctx context.Context, n int, task taskFunc) error { return way(ctx, p, n, task) }, running)
				assert.Equal(t, want, running.Total())
				assert.LessOrEqual(t, running.Peak(), c.max)
			})
		}
	}
}

func TestGoroutinesInsideNestMayWaitInAnyWay(t *testing.T) {
	eachWayToWait(t, 6*3*5, func(t *testing.T, p *pool.Pool, run runMany, running *gauge.Gauge) {
		work := func(ctx context.Context) error { running.Work(time.Millisecond); return ctx.Err() }
		require.NoError(t, waysToWait["a group"](t.Context(), p, 6, func(ctx context.Context) error {
			return pool.Nest(ctx, func(ctx context.Context) error {
				var goroutines sync.WaitGroup
				for range 3 {
					goroutines.Go(func() { assert.NoError(t, run(ctx, 5, work)) })
				}
				goroutines.Wait()
				return nil
			})
		}))
	})
}

func TestASourceMayEmitFromTasksOfTheStagesPool(t *testing.T) {
	const emitters, values = 6, 10 // more than a stage holds
	for _, flows := range []int{0, 4} {
		eachWayToWait(t, max(1, flows)*emitters*(1+2*values), func(t *testing.T, p *pool.Pool, run runMany, running *gauge.Gauge) {
			work := func(ctx context.Context, n int) (int, error) { running.Work(time.Millisecond); return n, ctx.Err() }
			source := pool.Source(func(ctx context.Context, emit func(int) error) error {
				return run(ctx, emitters, func(context.Context) (err error) {
					running.Work(time.Millisecond)
					for i := range values {
						err = errors.Join(err, emit(i))
					}
					return err
				})
			})
			each := func(ctx context.Context) error {
				return pool.Stage(pool.Stage(source, p, work), p, work).Each(ctx, discard)
			}
			if flows == 0 {
				require.NoError(t, each(t.Context()))
			} else { // each is run by a task
				require.NoError(t, waysToWait["a group"](t.Context(), p, flows, each))
			}
		})
	}
}

func TestAnyMixOfWaitsFinishesWithinMax(t *testing.T) {
	ways := slices.Sorted(maps.Keys(waysToWait))
	for seed := range uint64(100) {
		inBubble(t, fmt.Sprint("seed ", seed), func(t *testing.T) {
			size, running := 1+int(seed%5), new(gauge.Gauge)
			p := newPool(t, upTo(size), pool.WithQueueSize(int(seed%3)*4))
			var task func(depth int, id uint64) taskFunc
			children := func(ctx context.Context, depth int, random *rand.Rand) error {
				var ids atomic.Uint64
				ids.Store(random.Uint64())
				if random.IntN(10) == 0 { // seldom, since a deadline would end a hang
					var cancel context.CancelFunc
					ctx, cancel = context.WithTimeout(ctx, time.Duration(random.IntN(20))*time.Millisecond)
					defer cancel()
				}
				return waysToWait[ways[random.IntN(len(ways))]](ctx, p, 4, func(ctx context.Context) error { return task(depth, ids.Add(1))(ctx) })
			}
			task = func(depth int, id uint64) taskFunc {
				return func(ctx context.Context) error {
					random := rand.New(rand.NewPCG(seed, id))
					running.Work(time.Duration(random.IntN(3)) * time.Millisecond)
					switch n := random.IntN(50); {
					case n == 0:
						return io.EOF
					case depth == 0:
						return nil
					case n < 15:
						return pool.Nest(ctx, func(ctx context.Context) error {
							result := make(chan error)
							go func() { result <- children(ctx, depth-1, random) }()
							return <-result
						})
					}
					return children(ctx, depth-1, random)
				}
			}
			_ = children(t.Context(), 3, rand.New(rand.NewPCG(seed, 0))) // any task may fail or run out of time
			assert.LessOrEqual(t, running.Peak(), size)
		})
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
	inBubble(t, "keeps to Max when the consumer of its flow calls the pool", func(t *testing.T) {
		p, running := newPool(t, upTo(1)), new(gauge.Gauge)
		work := func(ctx context.Context, n int) (int, error) { running.Work(time.Second); return n, ctx.Err() }
		require.NoError(t, p.Do(t.Context(), func(ctx context.Context) error {
			return pool.Stage(pool.Stage(count(10, 0, new(atomic.Int64)), p, work), p, work).Each(ctx, func(int) error {
				return p.Do(ctx, func(context.Context) error { running.Work(time.Second); return nil })
			})
		}))
		assert.Equal(t, []int{30, 1}, []int{running.Total(), running.Peak()})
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
}

func TestATaskThatHasAResource(t *testing.T) {
	inBubble(t, "lends its resource to a child only if no other may be opened", func(t *testing.T) {
		for size, lends := range map[int]bool{1: true, 2: false} {
			p := newResourcePool(t, upTo(size), new(gauge.Gauge), time.Second)
			require.NoError(t, p.Use(t.Context(), func(_ context.Context, own *conn) error {
				assert.Equal(t, lends, own == connOf(t, p))
				return nil
			}))
		}
	})
	inBubble(t, "lends its resource to a stage only while the source is not using it", func(t *testing.T) {
		for _, size := range []int{1, 3} {
			p, users := newResourcePool(t, upTo(size), new(gauge.Gauge), 0), new(gauge.Gauge)
			require.NoError(t, p.Use(t.Context(), func(ctx context.Context, own *conn) error {
				source := pool.Source(func(_ context.Context, emit func(int) error) (err error) {
					for i := range 50 {
						users.Work(time.Millisecond)
						err = errors.Join(err, emit(i))
					}
					return err
				})
				return pool.Stage(source, p.Pool, func(ctx context.Context, n int) (int, error) {
					if p.Resource(ctx) == own {
						users.Work(time.Second)
						return n, nil
					}
					return n, sleep(ctx, time.Second)
				}).Each(ctx, discard)
			}))
			assert.Greater(t, users.Total(), 50)
			assert.Equal(t, 1, users.Peak())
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
	inBubble(t, "that is broken does not wait for its parent's slot", func(t *testing.T) {
		p := newResourcePool(t, upTo(2), new(gauge.Gauge), 0)
		require.ErrorIs(t, p.Do(within(t, time.Hour), func(ctx context.Context) error {
			return p.Do(ctx, func(ctx context.Context) error {
				require.ErrorIs(t, p.Do(ctx, func(context.Context) error { return pool.ErrBroken }), pool.ErrBroken)
				return p.Do(ctx, succeed)
			})
		}), pool.ErrBroken)
	})
	inBubble(t, "gives no child a resource that another child broke", func(t *testing.T) {
		for size, runs := range map[int]bool{1: false, 2: true} {
			p := newResourcePool(t, upTo(size), new(gauge.Gauge), 0)
			require.NoError(t, p.Use(t.Context(), func(ctx context.Context, own *conn) error {
				time.AfterFunc(time.Minute, hold(t, p.Pool, size-1))
				require.ErrorIs(t, p.Do(ctx, func(context.Context) error { return pool.ErrBroken }), pool.ErrBroken)
				for name, way := range waysToWait {
					err := way(ctx, p.Pool, 2, func(ctx context.Context) error {
						assert.NotSame(t, own, p.Resource(ctx), name)
						return nil
					})
					assert.Equal(t, []bool{runs, !runs}, []bool{err == nil, errors.Is(err, pool.ErrBroken)}, name)
				}
				return nil
			}))
		}
	})
}
