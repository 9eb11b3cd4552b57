//nolint:thelper // the functions passed to inBubble are subtests
package pool_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/gauge"
	"github.com/tidepool/tidepool/pool"
)

func TestClose(t *testing.T) {
	inBubble(t, "runs what was accepted, and refuses the rest", func(t *testing.T) {
		p := newPool(t, upTo(2), pool.WithQueueSize(8))
		var running gauge.Gauge
		for range 10 {
			require.NoError(t, p.Submit(t.Context(), func() { running.Work(time.Second) }))
		}
		blocked := make(chan error, 1)
		go func() { blocked <- p.Submit(t.Context(), func() { running.Work(time.Second) }) }()
		synctest.Wait()

		require.NoError(t, p.Close(t.Context()))
		now, total := running.Now(), running.Total()
		assert.Equal(t, []int{0, 10}, []int{now, total})
		for _, err := range []error{<-blocked, p.Submit(t.Context(), nothing), p.Do(t.Context(), succeed), p.SetBounds(1, 2)} {
			require.ErrorIs(t, err, pool.ErrClosed)
		}
		require.NoError(t, p.Close(t.Context()))
	})
	inBubble(t, "that runs out of time counts what it dropped, and tells the waiters", func(t *testing.T) {
		p := newPool(t, upTo(2))
		release := hold(t, p, 2)
		var ran atomic.Int64
		for range 3 {
			require.NoError(t, p.Submit(t.Context(), counter(&ran)))
		}
		future := pool.Go(t.Context(), p, func(context.Context) (int64, error) { return ran.Add(1), nil })
		patient := make(chan error, 1)
		go func() { patient <- p.Close(t.Context()) }()

		err := p.Close(within(t, time.Second))
		assert.Equal(t, &pool.CloseError{NotRun: 4, Running: 2, Err: context.DeadlineExceeded}, err)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.ErrorContains(t, err, "4 accepted tasks did not run")
		_, err = future.Wait()
		require.ErrorIs(t, err, pool.ErrClosed)

		release()
		assert.Equal(t, &pool.CloseError{NotRun: 4}, <-patient)
		assert.Zero(t, ran.Load())
	})
	inBubble(t, "needs no time if there is no work", func(t *testing.T) {
		require.NoError(t, newPool(t, controller.Config{Min: 50, Max: 50}).Close(within(t, 0)))
	})
	inBubble(t, "waits for a worker to start only if a task needs it", func(t *testing.T) {
		began := time.Now()
		require.NoError(t, newPool(t, controller.Config{Min: 3, Max: 3}, startAfter(time.Minute)).Close(t.Context()))
		assert.Zero(t, time.Since(began))

		p := newPool(t, upTo(3), startAfter(time.Minute))
		require.NoError(t, p.Submit(t.Context(), nothing))
		require.NoError(t, p.Close(t.Context()))
		assert.EqualValues(t, 1, p.Stats().Completed)
	})
	inBubble(t, "waits for a task that is running in its caller", func(t *testing.T) {
		p := newPool(t, upTo(1), pool.WithQueueSize(0), pool.WithFullPolicy(pool.RunInCaller))
		release := hold(t, p, 1)
		began := time.Now()
		go func() { assert.NoError(t, p.Submit(t.Context(), func() { time.Sleep(time.Minute) })) }()
		synctest.Wait()
		release()
		require.NoError(t, p.Close(t.Context()))
		assert.Equal(t, time.Minute, time.Since(began))
	})
}
