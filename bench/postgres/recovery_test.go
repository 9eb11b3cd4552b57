//nolint:thelper // the functions passed to onEveryAdapter are the tests
package postgres_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/bench/internal/server"
	"github.com/tidepool/tidepool/controller"
)

const (
	runs = 10 // in the benchmark
	// giveUpAfter is generous, since a loaded machine is slow without being wrong.
	giveUpAfter = 20 * time.Second
)

func lockTable(pg *server.Postgres) { pg.Exec("BEGIN; LOCK TABLE hot; SELECT pg_sleep(1); COMMIT") }

func restart(pg *server.Postgres) {
	pg.Stop()
	pg.Start()
}

// A stream sends hot-row updates at a steady rate, however many are unanswered.
type stream struct {
	rate              float64
	succeeded, failed atomic.Int64
	inFlight          atomic.Int64
}

func (s *stream) start(db client) (stop func()) {
	var stopped atomic.Bool
	var group sync.WaitGroup
	group.Go(func() {
		for n, began := 0, time.Now(); !stopped.Load(); n++ {
			time.Sleep(time.Until(began.Add(time.Duration(float64(n) / s.rate * float64(time.Second)))))
			s.inFlight.Add(1)
			group.Go(func() {
				defer s.inFlight.Add(-1)
				if hotRows(db, n) == nil {
					s.succeeded.Add(1)
				} else {
					s.failed.Add(1)
				}
			})
		}
	})
	return func() {
		stopped.Store(true)
		group.Wait()
	}
}

// untilHealthy returns how long it takes to end a 100 ms stretch in which
// queries succeed and none fails, with at most 50 ms of arrivals unanswered.
func (s *stream) untilHealthy() (took time.Duration, ok bool) {
	began := time.Now()
	for !ok && took < giveUpAfter {
		succeeded, failed := s.succeeded.Load(), s.failed.Load()
		time.Sleep(100 * time.Millisecond)
		ok = s.succeeded.Load() > succeeded && s.failed.Load() == failed && float64(s.inFlight.Load()) <= s.rate/20
		took = time.Since(began)
	}
	return took, ok
}

// disturb upsets the server under a stream, and measures the recovery from when that ends.
func disturb(pg *server.Postgres, db client, s *stream, upset func(*server.Postgres)) (took time.Duration, ok bool) {
	defer s.start(db)()
	s.untilHealthy()
	upset(pg)
	return s.untilHealthy()
}

func TestRecoversFromATableLockAndLosesNothing(t *testing.T) {
	onEveryAdapter(t, func(t *testing.T, a adapter) {
		pg := startServer(t)
		db, sizer := a.wrapped(t, pg, controller.Config{Max: callers})
		s := &stream{rate: 500}
		for range 3 {
			_, ok := disturb(pg, db, s, lockTable)
			require.True(t, ok, "%+v", sizer.Stats())
		}
		assert.EqualValues(t, s.succeeded.Load(), count(t, db, "SELECT sum(n) FROM hot"))
		assert.Zero(t, s.failed.Load())
	})
}

func TestRecoversFromARestart(t *testing.T) {
	onEveryAdapter(t, func(t *testing.T, a adapter) {
		pg := startServer(t)
		db, sizer := a.wrapped(t, pg, controller.Config{Max: callers})
		for range 3 {
			_, ok := disturb(pg, db, &stream{rate: 500}, restart)
			require.True(t, ok, "%+v", sizer.Stats())
		}
		awaitRest(t, sizer)
	})
}

// BenchmarkRecovery is the two tests at half of what the server can do, where too
// many connections make a backlog last. It reports the worst of the runs.
func BenchmarkRecovery(b *testing.B) {
	for _, a := range adapters {
		for name, upset := range map[string]func(*server.Postgres){"lock": lockTable, "restart": restart} {
			b.Run(a.name+"/"+name, func(b *testing.B) { measureRecovery(b, a, upset) })
		}
	}
}

func measureRecovery(b *testing.B, a adapter, upset func(*server.Postgres)) {
	b.Helper()
	pg := startServer(b)
	fixed := a.fixed(b, pg, 8)
	rate := drive(fixed, 2**turn, hotRows).rate() / 2
	wrapped, _ := a.wrapped(b, pg, controller.Config{Max: callers})
	for name, db := range map[string]client{"wrapped": wrapped, "fixed-8": fixed} {
		var recovered float64
		var worst time.Duration
		for range runs {
			took, _ := disturb(pg, db, &stream{rate: rate}, upset)
			if worst = max(worst, took); took <= 5*time.Second {
				recovered++
			}
		}
		b.ReportMetric(recovered, name+"-within-5s")
		b.ReportMetric(worst.Seconds(), name+"-worst-s")
	}
	b.ReportMetric(rate, "arrivals/s")
	b.ReportMetric(0, "ns/op")
}
