//nolint:thelper // the functions passed to inBubble are subtests
package pool_test

import (
	"context"
	"io"
	"runtime"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/gauge"
	"github.com/tidepool/tidepool/pool"
)

func sharing(t *testing.T, borrower, lender controller.Config, opts ...pool.Option) (_, _ *pool.Pool) {
	t.Helper()
	b, l := newPool(t, borrower, opts...), newPool(t, lender)
	require.NoError(t, pool.Share(b, l, b))
	return b, l
}

func TestLending(t *testing.T) {
	inBubble(t, "begins at Max, and ends where the lender has under a tenth to spare", func(t *testing.T) {
		borrower, lender := sharing(t, upTo(2), upTo(30), pool.WithQueueSize(1))
		hold(t, borrower, 2)
		assert.Zero(t, borrower.Stats().Borrowed)

		hold(t, borrower, 29)
		require.ErrorIs(t, borrower.TrySubmit(nothing), pool.ErrQueueFull)
		b, l := borrower.Stats(), lender.Stats()
		assert.Equal(t, []int{2, 1, 28}, []int{b.Busy, b.Queued, int(b.Borrowed)})
		assert.Equal(t, []int{28, 28}, []int{l.Busy, int(l.Lent)})
	})
	inBubble(t, "does not inflate the lender's estimate", func(t *testing.T) {
		borrower, lender := sharing(t, upTo(1), upTo(30))
		time.Sleep(30 * time.Millisecond) // so that nothing happens at the instant of a tick, when the order is chance
		for range 1000 {
			require.NoError(t, borrower.Submit(t.Context(), func() { time.Sleep(990 * time.Millisecond) }))
			time.Sleep(100 * time.Millisecond)
		}
		l := lender.Stats()
		assert.Greater(t, l.Lent, uint64(800))
		assert.Zero(t, l.Suggested+l.Wanted+int(l.Submitted))
		assert.Greater(t, borrower.Stats().Wanted, 1)
	})
	inBubble(t, "is spread over the lenders", func(t *testing.T) {
		borrower, a, b := newPool(t, upTo(1)), newPool(t, upTo(200)), newPool(t, upTo(200))
		require.NoError(t, pool.Share(borrower, a, b))
		hold(t, borrower, 101)
		assert.Greater(t, min(a.Stats().Lent, b.Stats().Lent), uint64(15))
	})
	inBubble(t, "leaves a task its own pool's hooks, counts and Close", func(t *testing.T) {
		var hooked error
		borrower, _ := sharing(t, upTo(1), upTo(2), pool.WithAfterTask(func(err error) {
			if err != nil {
				hooked = err
			}
		}))
		release := hold(t, borrower, 1)
		f := pool.Go(t.Context(), borrower, func(context.Context) (int, error) { time.Sleep(time.Minute); return 7, io.EOF })
		release()
		require.NoError(t, borrower.Close(t.Context()))
		assert.Equal(t, io.EOF, hooked)
		value, _ := f.Wait()
		assert.Equal(t, 7, value)
		s := borrower.Stats()
		assert.Equal(t, []uint64{2, 1, 1}, []uint64{s.Completed, s.Failed, s.Borrowed})
	})
}

func TestNoLending(t *testing.T) {
	inBubble(t, "by a pool that is closed", func(t *testing.T) {
		borrower, lender := sharing(t, upTo(1), upTo(8))
		require.NoError(t, lender.Close(t.Context()))
		hold(t, borrower, 3)
		assert.Equal(t, 2, borrower.Stats().Queued)
	})
	inBubble(t, "of workers that a pool expects to need", func(t *testing.T) {
		borrower, _ := sharing(t, upTo(1), controller.Config{Min: 19, Max: 20})
		hold(t, borrower, 3)
		assert.Equal(t, 2, borrower.Stats().Queued)
	})
	inBubble(t, "above the lender's ceiling", func(t *testing.T) {
		borrower, lender := sharing(t, upTo(1), controller.Config{Max: 100, InitialLimit: 16})
		hold(t, borrower, 200)
		l := lender.Stats()
		assert.Equal(t, l.Limit, l.Busy)
	})
	inBubble(t, "to a pool that its ceiling holds", func(t *testing.T) {
		borrower, _ := sharing(t, controller.Config{Max: 100, InitialLimit: 16}, upTo(100))
		hold(t, borrower, 200)
		assert.Zero(t, borrower.Stats().Borrowed)
	})
	inBubble(t, "of workers that own a resource", func(t *testing.T) {
		owner := newResourcePool(t, upTo(1), new(gauge.Gauge), 0)
		require.ErrorContains(t, pool.Share(newPool(t, upTo(1)), owner.Pool), "pools[1]: its workers own a resource")
		require.ErrorContains(t, pool.Share(nil), "nil")
	})
}

func TestAClosedLenderIsForgotten(t *testing.T) {
	p := newPool(t, upTo(1))
	lender, err := pool.New(upTo(1))
	require.NoError(t, err)
	require.NoError(t, pool.Share(p, lender))
	require.NoError(t, lender.Close(t.Context()))
	forgotten := weak.Make(lender)
	for range 100 { // its last goroutine may take a moment to exit
		if runtime.GC(); forgotten.Value() == nil {
			return
		}
	}
	t.Error("the open pool keeps the closed one in memory")
}
