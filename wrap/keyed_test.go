//nolint:thelper // the functions passed to synctest.Test are tests
package wrap_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/internal/gauge"
	"github.com/tidepool/tidepool/wrap"
)

// A keyedDo runs fn as one task under key.
type keyedDo func(ctx context.Context, key string, fn func() error) error

func newKeyedGate(tb testing.TB, cfg wrap.Config, opts ...wrap.Option) *wrap.KeyedGate {
	g, err := wrap.NewKeyedGate(cfg, opts...)
	require.NoError(tb, err)
	tb.Cleanup(func() {
		assert.NoError(tb, g.Close(context.Background()))
		s := g.Stats()
		assert.Equal(tb, s.Submitted, s.Completed+s.Rejected)
	})
	return g
}

func requestFor(ctx context.Context, key string, fn func() error) *http.Request {
	return (&http.Request{URL: &url.URL{Host: key}}).WithContext(withTask(ctx, func(context.Context) error { return fn() }))
}

func byRoute(t *testing.T, cfg wrap.Config) keyedDo {
	h, err := wrap.NewHandler(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _ = runTask(r.Context()) }),
		cfg, wrap.WithKey(func(r *http.Request) string { return r.URL.Host }))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, h.Close()) })
	return func(ctx context.Context, key string, fn func() error) error {
		err := wrap.ErrQueueFull
		h.ServeHTTP(httptest.NewRecorder(), requestFor(ctx, key, func() error { err = fn(); return err }))
		return err
	}
}

func byHost(t *testing.T, cfg wrap.Config) keyedDo {
	transport, err := wrap.NewTransport(roundTripper(func(r *http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusNoContent}, runTask(r.Context())
	}), cfg)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, transport.Close()) })
	return func(ctx context.Context, key string, fn func() error) error {
		return second(transport.RoundTrip(requestFor(ctx, key, fn))) //nolint:bodyclose // there is none
	}
}

// A flow is calls of one key that arrive at random.
type flow struct {
	key             string
	rate            float64 // a second
	length, timeout time.Duration
	from, until     time.Duration
	keys            int // if set, each call has one of this many keys
}

// run returns the share of the calls that succeeded in time.
func (f flow) run(do keyedDo, running *gauge.Gauge, seed uint64) float64 {
	var callers sync.WaitGroup
	var calls, successes atomic.Int64
	random, end := rand.New(rand.NewPCG(seed, 0)), time.Now().Add(f.until)
	for time.Sleep(f.from); time.Now().Before(end); time.Sleep(time.Duration(random.ExpFloat64() / f.rate * float64(time.Second))) {
		calls.Add(1)
		key := f.key + fmt.Sprint(random.IntN(max(1, f.keys)))
		callers.Go(func() {
			ctx, cancel := context.WithTimeout(context.Background(), f.timeout)
			defer cancel()
			deadline, _ := ctx.Deadline()
			if do(ctx, key, func() error {
				left := time.Until(deadline)
				if running.Work(min(f.length, left)); f.length > left {
					return context.DeadlineExceeded
				}
				return nil
			}) == nil {
				successes.Add(1)
			}
		})
	}
	callers.Wait()
	return float64(successes.Load()) / float64(calls.Load())
}

func TestWithOneKeyInTroubleTheOthersKeepTheirSuccesses(t *testing.T) {
	const s, ms = time.Second, time.Millisecond
	healthy := func(key string, busy float64, from time.Duration) flow {
		return flow{key, 2 * busy, s / 2, s, from, 15 * s, 0}
	}
	hung := func(key string, from time.Duration) flow { return flow{key, 60, time.Hour, 30 * s, from, 15 * s, 0} }
	subjects := map[string]func(*testing.T, wrap.Config) keyedDo{
		"gate":      func(t *testing.T, cfg wrap.Config) keyedDo { return newKeyedGate(t, cfg).Do },
		"handler":   byRoute,
		"transport": byHost,
	}
	for name, c := range map[string]struct {
		healthy, trouble []flow
		givenKeys        bool // a transport keeps no room for a host that it has not seen
	}{
		"a hang":                 {healthy: []flow{healthy("a", 10, 0), healthy("b", 10, 0), healthy("rare", 0.5, 0)}, trouble: []flow{hung("x", 3*s)}},
		"a hang beside a big":    {healthy: []flow{healthy("a", 60, 0)}, trouble: []flow{hung("x", 3*s)}},
		"two hangs":              {healthy: []flow{healthy("a", 15, 0)}, trouble: []flow{hung("x", 2*s), hung("y", 6*s)}},
		"a hang that came first": {healthy: []flow{healthy("a", 20, 5*s)}, trouble: []flow{hung("x", 0)}, givenKeys: true},
		"a busy key that hangs":  {healthy: []flow{healthy("a", 20, 0)}, trouble: []flow{{"x", 120, s / 2, 30 * s, 0, 6 * s, 0}, {"x", 120, time.Hour, 30 * s, 6 * s, 15 * s, 0}}},
		"a key that half hangs":  {healthy: []flow{healthy("a", 20, 0)}, trouble: []flow{{"x", 60, ms, 30 * s, 0, 15 * s, 0}, hung("x", 0)}},
		"a hang among thousands": {healthy: []flow{{"a", 60, s / 2, s, 0, 15 * s, 5000}}, trouble: []flow{hung("x", 6*s)}},
		"nothing but a busy key": {healthy: []flow{healthy("a", 80, 0), {"quiet", 20, 10 * ms, s, 0, 15 * s, 50}}},
		"a slow flood":           {healthy: []flow{healthy("a", 20, 0)}, trouble: []flow{{"x", 60, 5 * s, 30 * s, 3 * s, 15 * s, 0}}},
		"a quick flood":          {healthy: []flow{healthy("a", 20, 3*s)}, trouble: []flow{{"x", 200, 800 * ms, 5 * s, 0, 15 * s, 0}}, givenKeys: true},
	} {
		for kind, subject := range subjects {
			if c.givenKeys && kind == "transport" || name != "a hang" && kind == "handler" { // a handler's keys are a gate's
				continue
			}
			t.Run(name+" at a "+kind, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					do, running := subject(t, wrap.Config{Max: 100}), new(gauge.Gauge)
					var flows sync.WaitGroup
					for i, f := range slices.Concat(c.healthy, c.trouble) {
						flows.Go(func() {
							if kept := f.run(do, running, uint64(i)); i < len(c.healthy) {
								t.Logf("%s kept %.4f", f.key, kept)
								assert.GreaterOrEqual(t, kept, 0.99, f.key)
							}
						})
					}
					flows.Wait()
					assert.LessOrEqual(t, running.Peak(), 100)
				})
			})
		}
	}
}

func sleeping(running *gauge.Gauge, d time.Duration) func() error {
	return func() error { running.Work(d); return nil }
}

// callers keeps n calls of fn under key going, one after another, for d.
func callers(do keyedDo, key string, n int, d time.Duration, fn func() error) (wait func() int) {
	end := time.Now().Add(d)
	return together(n, func() error {
		for time.Now().Before(end) {
			_ = do(context.Background(), key, fn)
		}
		return nil
	})
}

func TestKeysShareMax(t *testing.T) {
	t.Run("so that one alone has half, and all but a twentieth once its calls end", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			running := new(gauge.Gauge)
			defer callers(newKeyedGate(t, exactly(100)).Do, "a", 200, 3*time.Second, sleeping(running, 730*time.Millisecond))()
			pass(500 * time.Millisecond)
			assert.Equal(t, 50, running.Now())
			pass(time.Second)
			assert.Equal(t, 95, running.Now())
		})
	})
	t.Run("equally, if each wants more", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			g, running := newKeyedGate(t, exactly(100)), make([]gauge.Gauge, 3)
			for i, n := range []int{300, 100, 100} {
				defer callers(g.Do, fmt.Sprint(i), n, 6*time.Second, sleeping(&running[i], 330*time.Millisecond))()
				pass(time.Second)
			}
			pass(2 * time.Second)
			for i := range running {
				assert.InDelta(t, 33, running[i].Now(), 4)
			}
		})
	})
	t.Run("unless they only observe", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			g, running := newKeyedGate(t, observing(2)), new(gauge.Gauge)
			defer callers(g.Do, "a", 5, time.Second, sleeping(running, time.Second))()
			defer callers(g.Do, "b", 5, time.Second, sleeping(running, time.Second))()
			synctest.Wait()
			assert.Equal(t, 10, running.Now())
		})
	})
	t.Run("whatever their tasks do", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			for _, most := range []int{1, 3, 12} {
				g, running := newKeyedGate(t, wrap.Config{Max: most}, wrap.WithMaxKeys(4)), new(gauge.Gauge)
				var seeds atomic.Uint64
				together(20, func() error {
					random := rand.New(rand.NewPCG(seeds.Add(1), 0))
					for range 100 {
						callAtRandom(g, running, random)
					}
					return nil
				})()
				assert.LessOrEqual(t, running.Peak(), most)
				assert.EqualValues(t, running.Total(), g.Stats().Completed)
			}
		})
	})
}

// callAtRandom may time out, and may call again from inside, under another key.
func callAtRandom(g *wrap.KeyedGate, running *gauge.Gauge, random *rand.Rand) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Duration(1+random.IntN(10))*time.Millisecond)
	defer cancel()
	if random.IntN(2) == 0 {
		ctx = context.Background() // so that a lost wake-up is a deadlock
	}
	_ = g.Do(ctx, fmt.Sprint(random.IntN(6)), func() error {
		if running.Work(time.Duration(random.IntN(3)) * time.Millisecond); random.IntN(4) == 0 {
			callAtRandom(g, running, random)
		}
		return nil
	})
}

func TestAKeyThatFillsMaxLosesLittleToQuietOnes(t *testing.T) {
	for most, quietKeys := range map[int]int{2: 0, 4: 1, 50: 20} {
		synctest.Test(t, func(t *testing.T) {
			g, running := newKeyedGate(t, exactly(most)), new(gauge.Gauge)
			wait := callers(g.Do, "busy", 2*most, 10*time.Second, sleeping(running, 97*time.Millisecond))
			flow{"quiet", 0.1 + float64(quietKeys), time.Millisecond, time.Second, 0, 10 * time.Second, quietKeys}.run(g.Do, new(gauge.Gauge), 1)
			wait()
			assert.Greater(t, running.Total(), 92*most)
		})
	}
}

func TestEachKeyFindsItsOwnLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lowest := map[string]int{"contended": 40, "healthy": 40}
		g := newKeyedGate(t, wrap.Config{Max: 40, OnDecision: func(d wrap.Decision) { lowest[d.Key] = min(lowest[d.Key], d.Ceiling) }})
		var inside atomic.Int64
		wait := callers(g.Do, "contended", 80, 2*time.Minute, func() error {
			n := float64(inside.Add(1))
			defer inside.Add(-1)
			time.Sleep(time.Duration((1 + n*n/36) * float64(100*time.Millisecond))) // most gets done at 6
			return nil
		})
		callers(g.Do, "healthy", 2, 2*time.Minute, sleeping(new(gauge.Gauge), time.Second))()
		wait()
		require.NoError(t, g.Close(t.Context()))
		assert.Less(t, lowest["contended"], 16)
		assert.Equal(t, 40, lowest["healthy"])
	})
}

func TestKeysAreBoundedAndIdleOnesAreDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newKeyedGate(t, exactly(10), wrap.WithMaxKeys(2))
		keys := func() []string { return slices.Sorted(maps.Keys(g.StatsByKey())) }
		defer callers(g.Do, "long", 1, time.Second, sleeping(new(gauge.Gauge), 70*time.Second))()
		synctest.Wait()
		for _, key := range []string{"a", "b", "c"} {
			require.NoError(t, g.Do(t.Context(), key, succeed))
		}
		assert.Equal(t, []string{"", "c", "long"}, keys(), "b found the oldest gate busy, and c took over a's")
		assert.EqualValues(t, 1, g.StatsByKey()["c"].Completed)

		pass(61 * time.Second)
		require.NoError(t, g.SetBounds(0, 7))
		require.NoError(t, g.Do(t.Context(), "d", succeed))
		assert.Equal(t, []string{"", "d", "long"}, keys())
		assert.Equal(t, []int{4, 7}, []int{int(g.Stats().Completed), g.StatsByKey()["d"].Max})
	})
}

func TestAKeyHasAQueueOfItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newKeyedGate(t, exactly(10), wrap.WithQueueSize(3))
		wait := together(20, func() error { return g.Do(t.Context(), "flood", sleeping(new(gauge.Gauge), time.Second)) })
		synctest.Wait()
		require.NoError(t, g.Do(t.Context(), "other", succeed))
		assert.Equal(t, 20-5-3, wait())
	})
}

func TestClosingAKeyedGateCountsEveryKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newKeyedGate(t, exactly(2))
		for _, key := range []string{"a", "b"} {
			defer together(3, func() error { return g.Do(t.Context(), key, sleeping(new(gauge.Gauge), 70*time.Second)) })()
		}
		synctest.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		assert.Equal(t, &wrap.CloseError{NotRun: 4, Running: 2, Err: context.DeadlineExceeded}, g.Close(ctx))
	})
}

func TestOptionsForKeysAreRefusedWhereThereAreNone(t *testing.T) {
	require.ErrorContains(t, second(wrap.NewGate(exactly(1), wrap.WithKey(func(*http.Request) string { return "" }))), "WithKey")
	require.ErrorContains(t, second(wrap.NewHandler(http.NewServeMux(), exactly(1), wrap.WithMaxKeys(5))), "add WithKey")
	require.ErrorContains(t, second(wrap.NewKeyedGate(exactly(1), wrap.WithMaxKeys(-1))), "WithMaxKeys is -1")
}
