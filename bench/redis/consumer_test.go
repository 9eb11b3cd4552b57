package redis_test

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/bench/internal/server"
	"github.com/tidepool/tidepool/pool"
)

const (
	workers  = 50
	burst    = 2300
	patience = time.Minute
	poll     = 10 * time.Millisecond
	// consumerOf names the variable that makes this program a consumer of the Redis at its address.
	consumerOf = "TIDEPOOL_TEST_REDIS"
)

func TestMain(m *testing.M) {
	if address := os.Getenv(consumerOf); address != "" {
		log.Fatal(consumeUntilKilled(address))
	}
	m.Run()
}

// consumeUntilKilled notes in Redis when each job starts and ends. From the middle of the burst on they last a minute.
func consumeUntilKilled(address string) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	client := redis.NewClient(&redis.Options{Addr: address, PoolSize: 2 * workers})
	p, err := pool.New(pool.Config{Min: workers, Max: workers})
	if err != nil {
		return err
	}
	return pool.Consume(ctx, p, brokerOf(client), func(ctx context.Context, message string) error {
		client.Incr(ctx, "started")
		if j, _ := decode(message); j.ID >= burst/2 {
			time.Sleep(patience)
		}
		return client.Incr(ctx, "ended").Err()
	})
}

func push(tb testing.TB, client *redis.Client, n int, enqueued time.Time) {
	tb.Helper()
	jobs := make([]any, n)
	for i := range jobs {
		var err error
		jobs[i], err = json.Marshal(job{i, enqueued})
		require.NoError(tb, err)
	}
	require.NoError(tb, client.RPush(tb.Context(), "jobs", jobs...).Err())
}

func TestKilledInABurstItHoldsOnlyTheJobsThatItRuns(t *testing.T) {
	client := server.StartRedis(t)
	push(t, client, burst, time.Now())
	count := func(key string) int { n, _ := client.Get(t.Context(), key).Int(); return n }

	consumer := exec.CommandContext(t.Context(), os.Args[0])
	consumer.Env, consumer.Stderr = append(os.Environ(), consumerOf+"="+client.Options().Addr), os.Stderr
	require.NoError(t, consumer.Start())
	require.Eventually(t, func() bool { return count("started") >= burst/2+workers && count("ended") == burst/2 }, patience, poll)
	require.NoError(t, consumer.Process.Kill())
	require.Error(t, consumer.Wait())

	left := int(client.LLen(t.Context(), "jobs").Val())
	held, running := burst-left-count("ended"), count("started")-count("ended")
	t.Logf("%d jobs are still in Redis; the consumer held %d, and was running %d", left, held, running)
	assert.Equal(t, []int{workers, workers}, []int{held, running})
}

func TestItSeesTheBacklogAndTheTrueWaitAndLosesNothingWhenStopped(t *testing.T) {
	client := server.StartRedis(t)
	push(t, client, burst, time.Now().Add(-time.Minute))
	p, err := pool.New(pool.Config{Min: workers, Max: workers})
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	release, result := make(chan struct{}), make(chan error, 1)
	go func() {
		result <- pool.Consume(ctx, p, brokerOf(client), func(context.Context, string) error { <-release; return nil })
	}()

	require.EventuallyWithT(t, func(t *assert.CollectT) {
		s := p.Stats()
		assert.Equal(t, []int{workers, burst - workers, workers}, []int{s.Busy, s.Queued, int(s.Late)})
		assert.GreaterOrEqual(t, s.WaitSeconds, workers*time.Minute.Seconds())
		assert.Greater(t, s.Wanted, 2*workers)
	}, patience, poll)

	close(release)
	require.Eventually(t, func() bool { return p.Stats().Completed > burst/4 }, patience, time.Millisecond)
	stop()
	require.ErrorIs(t, <-result, context.Canceled)
	assert.EqualValues(t, burst, int64(p.Stats().Completed)+client.LLen(t.Context(), "jobs").Val())
	require.NoError(t, p.Close(t.Context()))
}

// BenchmarkDrain empties a list with the consumer, and with as many plain goroutines that each pop for themselves.
func BenchmarkDrain(b *testing.B) {
	client := server.StartRedis(b)
	broker, blind := brokerOf(client), pool.Broker[string]{Fetch: brokerOf(client).Fetch}
	for _, length := range []time.Duration{0, 5 * time.Millisecond} {
		b.Run(length.String(), func(b *testing.B) {
			var plain, told, untold time.Duration
			for b.Loop() {
				plain += drain(b, client, length, func(ctx context.Context, handle handler) { popAlone(ctx, broker, handle) })
				told += drain(b, client, length, consume(b, broker))
				untold += drain(b, client, length, consume(b, blind))
			}
			b.ReportMetric(plain.Seconds()/told.Seconds(), "x-plain")
			b.ReportMetric(plain.Seconds()/untold.Seconds(), "x-plain-without-backlog")
		})
	}
}

type handler = func(context.Context, string) error

// drain returns how long it takes run to handle a burst of jobs of the given length.
func drain(b *testing.B, client *redis.Client, length time.Duration, run func(context.Context, handler)) (took time.Duration) {
	b.Helper()
	const jobs = 10_000
	push(b, client, jobs, time.Now())
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	var handled atomic.Int64
	began := time.Now()
	run(ctx, func(context.Context, string) error {
		if time.Sleep(length); handled.Add(1) == jobs {
			took = time.Since(began)
			stop()
		}
		return nil
	})
	return took
}

func popAlone(ctx context.Context, broker pool.Broker[string], handle handler) {
	var all sync.WaitGroup
	for range workers {
		all.Go(func() {
			for ctx.Err() == nil {
				if j, ok, _ := broker.Fetch(ctx); ok {
					_ = handle(ctx, j)
				}
			}
		})
	}
	all.Wait()
}

func consume(b *testing.B, broker pool.Broker[string]) func(context.Context, handler) {
	b.Helper()
	return func(ctx context.Context, handle handler) {
		p, err := pool.New(pool.Config{Max: workers})
		require.NoError(b, err)
		require.ErrorIs(b, errors.Join(pool.Consume(ctx, p, broker, handle), p.Close(b.Context())), context.Canceled)
	}
}
