package scenarios_test

import (
	"context"
	"errors"
	"log/slog"
	"sort"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/estimator"
	"github.com/tidepool/tidepool/internal/monitor"
	"github.com/tidepool/tidepool/pool"
	"github.com/tidepool/tidepool/wrap"
)

func TestAHealthyPoolIsSilent(t *testing.T) {
	for name, c := range map[string]struct {
		cfg             controller.Config
		callers         int
		length, between time.Duration
	}{
		"idle":                       {cfg: controller.Config{Min: 2, Max: 8}},
		"steady":                     {controller.Config{Max: 8}, 3, time.Second, 0},
		"full, and within its goal":  {controller.Config{Max: 2, TargetWait: time.Minute}, 6, time.Second, 0},
		"tasks that take minutes":    {controller.Config{Max: 8}, 3, 2 * time.Minute, 0},
		"a burst to Max each minute": {controller.Config{Max: 2}, 10, time.Second, time.Minute},
		"experiments on long tasks":  {controller.Config{Max: 64}, 16, 5 * time.Second, 0},
		"a queue of long tasks":      {controller.Config{Max: 2, TargetWait: 4 * time.Minute}, 3, 2 * time.Minute, 0},
		"starting with care":         {controller.Config{Max: 64, InitialLimit: 4}, 3, time.Second, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				gate, log := newGate(t, c.cfg)
				call(c.callers, 3*time.Minute, func() { _ = gate.Do(t.Context(), sleep(c.length)); time.Sleep(c.between) })
				time.Sleep(time.Minute)
				assert.Empty(t, log.with(""))
			})
		})
	}
}

func TestALimitThatFallsAndComesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, log := newGate(t, controller.Config{Max: 32})
		task := crowded()
		call(40, 10*time.Minute, func() { _ = gate.Do(t.Context(), task) })
		falls := log.with("the limit is down")
		require.NotEmpty(t, falls)
		assert.Regexp(t, `level=WARN .* pool=p limit=\d+ max=32 reason="held by`, falls[0])

		call(3, 16*time.Minute, func() { _ = gate.Do(t.Context(), task) })
		lines := log.with("limit")
		assert.Regexp(t, `level=INFO .* no longer keeps the limit down`, lines[len(lines)-1])
	})
}

func TestADownstreamThatOnlyTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, log := fake(t, func(s *controller.Stats, age time.Duration) {
			s.Completed, s.TimedOut, s.Busy = s.Completed+4, s.TimedOut+4, 200
			if age > time.Minute { // the tasks above the limit have ended by the next look, and no verdict comes
				s.Reason.Constraint, s.Limit, s.Busy = estimator.Trial, 4, 4
			}
		})
		time.Sleep(5 * time.Minute)
		assert.Contains(t, log.one(t, "tasks time out"), "percent=100")
		assert.Contains(t, log.one(t, "the limit is down"), "limit=4 max=500")
	})
}

func TestAPoolThatIsLateAtMax(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, log := newGate(t, controller.Config{Max: 2, NoCeiling: true})
		call(10, 2*time.Minute, func() { _ = gate.Do(t.Context(), sleep(3*time.Second)) })
		assert.Contains(t, log.one(t, ""), `is at Max, and misses its goal" pool=p max=2 late_percent=100 target_wait=10ms`)
		time.Sleep(2 * time.Minute)
		log.one(t, "no longer misses")
	})
}

func TestRefusals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, log := newGate(t, controller.Config{Max: 1}, wrap.WithQueueSize(0))
		call(3, 10*time.Second, func() { _ = gate.Do(t.Context(), sleep(time.Second)); time.Sleep(300 * time.Millisecond) })
		log.one(t, "tasks are refused")
		time.Sleep(2 * time.Minute)
		log.one(t, "no longer refused")
	})
}

func TestAPauseAndThenAStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, log := newGate(t, controller.Config{Max: 1})
		require.NoError(t, gate.Do(t.Context(), sleep(time.Second)))
		for range 2 {
			go func() { _ = gate.Do(t.Context(), sleep(3*time.Minute)) }()
		}
		time.Sleep(time.Second)
		require.NoError(t, gate.Pause())
		time.Sleep(time.Minute)
		assert.Contains(t, log.one(t, ""), "is paused, and tasks wait")
		require.NoError(t, gate.Resume())
		time.Sleep(time.Minute)
		assert.Contains(t, log.one(t, "WARN"), `none has ended for a long time" pool=p for=30s running=1 queued=1`)
		time.Sleep(3 * time.Minute)
		log.one(t, "no longer stalled")
	})
}

func TestWorkersThatCannotStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg, log := logged(controller.Config{Min: 5, Max: 8})
		var failures atomic.Uint64
		mended := time.Now().Add(50 * time.Second)
		p, err := pool.NewResourcePool(cfg, func(context.Context) (int, error) {
			if time.Now().Before(mended) {
				failures.Add(1)
				return 0, errors.New("no route")
			}
			return 1, nil
		}, func(int) error { return nil })
		require.NoError(t, err)
		defer func() { _ = p.Close(t.Context()) }()

		time.Sleep(2 * time.Minute)
		assert.Contains(t, log.one(t, "cannot start a worker"), `error="no route"`)
		log.one(t, "no longer fail to start")
		assert.Equal(t, failures.Load(), p.Stats().FailedStarts)
	})
}

func TestAChangeOfConfigThatComesTooSoonIsLoggedLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, log := newGate(t, controller.Config{Max: 500})
		for _, most := range []int{500, 1, 2, 3} {
			require.NoError(t, gate.SetBounds(0, most))
			time.Sleep(5 * time.Second)
		}
		assert.Contains(t, log.one(t, ""), `pool=p max="500 to 1"`+"\n")
		time.Sleep(time.Minute)
		log.one(t, `max="1 to 3"`)
	})
}

func TestKeysShareOneLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg, log := logged(controller.Config{Max: 1000, Interval: time.Second})
		gate, err := wrap.NewKeyedGate(cfg, wrap.WithMaxWait(time.Second))
		require.NoError(t, err)
		require.NoError(t, gate.Pause())
		for i := range 200 {
			go func() { _ = gate.Do(t.Context(), strconv.Itoa(i%30), sleep(0)) }()
		}
		time.Sleep(5 * time.Second)
		assert.Contains(t, log.one(t, ""), "rejected=7 queued=0 limit=1000 key=0 keys_affected=30")
		require.NoError(t, gate.Close(t.Context()))
	})
}

// fake monitors a pool whose snapshot is changed by step before each look.
func fake(t *testing.T, step func(s *controller.Stats, age time.Duration)) (*monitor.Monitor, *log) {
	t.Helper()
	cfg, log := logged(controller.Config{Max: 500})
	m, s, began := monitor.New(func() *controller.Config { return &cfg }), controller.Stats{Max: 500, Limit: 500}, time.Now()
	m.Start(func() (controller.Stats, map[string]controller.Stats) { step(&s, time.Since(began)); return s, nil })
	t.Cleanup(m.Stop)
	return m, log
}

func TestALimitIsLoggedAgainOnlyWhenItHalvesOrAnHourPasses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, log := fake(t, func(s *controller.Stats, age time.Duration) {
			s.Reason.Constraint, s.Limit = estimator.Downstream, []int{100, 140, 70}[age/monitor.Period%3]
			if age > 90*time.Minute {
				s.Limit = 1
			}
		})
		time.Sleep(89 * time.Minute)
		assert.Len(t, log.with(""), 2)
		time.Sleep(2 * time.Minute)
		log.one(t, "limit=1 ")
	})
}

func TestTroubleThatComesAndGoesIsBoundedInEveryHour(t *testing.T) {
	for _, period := range []time.Duration{4 * time.Second, 26 * time.Second, 3 * time.Minute, 31 * time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			var refusedAt []time.Time
			_, log := fake(t, func(s *controller.Stats, age time.Duration) {
				if age%period < monitor.Period && age > 0 && age < 3*time.Hour {
					refusedAt = append(refusedAt, time.Now())
					s.Submitted, s.Rejected = s.Submitted+10, s.Rejected+10
				}
			})
			time.Sleep(3*time.Hour + 16*time.Minute)
			assert.GreaterOrEqual(t, len(log.with("are refused")), 3, period)
			assert.Contains(t, log.lines[len(log.lines)-1], "no longer refused")
			for _, at := range refusedAt {
				last := sort.Search(len(log.times), func(i int) bool { return log.times[i].After(at) }) - 1
				require.Contains(t, log.lines[last], "are refused", "the last word at %v", at)
			}
			for i := 14; i < len(log.times); i++ {
				assert.GreaterOrEqual(t, log.times[i].Sub(log.times[i-14]), time.Hour-time.Minute, period)
			}
		})
	}
}

func TestWarningsArePacedAndErrorsAreNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, log := fake(t, func(*controller.Stats, time.Duration) {})
		for range 360 {
			m.Log(slog.LevelWarn, "again")
			m.Log(slog.LevelError, "lost")
			time.Sleep(10 * time.Second)
		}
		require.Len(t, log.with("again"), 7)
		assert.Contains(t, log.with("again")[1], "skipped=5")
		assert.Len(t, log.with("lost"), 360)
	})
}

type blocked chan struct{}

func (b blocked) Write(line []byte) (int, error) { <-b; return len(line), nil }

func TestALoggerThatBlocksHoldsUpNeitherTasksNorClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		output := make(blocked)
		defer close(output)
		gate, err := wrap.NewGate(wrap.Config{Max: 1, Logger: slog.New(slog.NewTextHandler(output, nil))}, wrap.WithQueueSize(0))
		require.NoError(t, err)
		call(2, 10*time.Second, func() { _ = gate.Do(t.Context(), sleep(time.Second)); time.Sleep(time.Millisecond * 300) })
		assert.Greater(t, gate.Stats().Completed, uint64(5))
		began := time.Now()
		require.NoError(t, gate.Close(t.Context()))
		assert.Equal(t, time.Second, time.Since(began))
	})
}

func TestAFailureToResizeIsLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg, log := logged(controller.Config{Max: 8})
		var size atomic.Int64
		p, err := wrap.NewPool(wrap.Hooks{
			Submit: func(task func()) error { go task(); return nil },
			Size:   func() int { return int(size.Load()) },
			Resize: func(n int) { size.CompareAndSwap(0, int64(n)) },
		}, cfg)
		require.NoError(t, err)
		size.Store(2)
		time.Sleep(time.Minute)
		assert.Contains(t, log.one(t, "cannot resize"), "level=ERROR")
		require.NoError(t, p.Close(t.Context()))
	})
}
