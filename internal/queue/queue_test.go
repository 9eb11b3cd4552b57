package queue_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tidepool/tidepool/internal/queue"
	"github.com/tidepool/tidepool/window"
)

const ms = time.Millisecond

type waiter = queue.Waiter[int]

func runTimes(count int64, shortest, mean time.Duration) window.Timings {
	return window.Timings{Count: count, Min: shortest, Max: 2*mean - shortest, Total: mean * time.Duration(count)}
}

// fill returns a queue of waiters like w, named for the millisecond in which they arrive.
// One task runs at a time, for 100 ms on average and 50 at least. That is below Max, so an overload turns the order at once.
func fill(w waiter, arrivals ...int) *queue.Queue[int] {
	q := new(queue.Queue[int])
	q.Served(100 * ms)
	q.SetPace(runTimes(100, 50*ms, 100*ms), 1, true)
	q.Push(&waiter{Arrived: -time.Second})
	q.Next(0) // takes in that run time
	for _, at := range arrivals {
		next := w
		next.Value, next.Arrived = at, time.Duration(at)*ms
		q.Push(&next)
	}
	return q
}

func drain(q *queue.Queue[int], now time.Duration) (served, refused []int) {
	for w, hopeless := q.Next(now); w != nil; w, hopeless = q.Next(now) {
		if hopeless {
			refused = append(refused, w.Value)
		} else {
			served = append(served, w.Value)
		}
	}
	return served, refused
}

func TestOrder(t *testing.T) {
	timed := waiter{Timeout: 500 * ms}
	for name, c := range map[string]struct {
		like                      waiter
		arrivals, served, refused []int
	}{
		"all have time":             {timed, []int{610, 700, 800, 900, 950, 990}, []int{610, 700, 800, 900, 950, 990}, nil},
		"no deadline":               {waiter{Cancellable: true}, []int{0, 1, 990}, []int{0, 1, 990}, nil},
		"one is late":               {timed, []int{590, 700, 900}, []int{700, 900, 590}, nil},
		"overloaded":                {timed, []int{590, 700, 740, 800, 900, 990}, []int{990, 900, 800, 740, 700, 590}, nil},
		"none can finish":           {timed, []int{530, 540}, []int{540, 530}, nil},
		"one cannot finish":         {timed, []int{540, 900}, []int{900}, []int{540}},
		"quicker than any task yet": {waiter{Timeout: 40 * ms}, []int{985, 990}, []int{985, 990}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			served, refused := drain(fill(c.like, c.arrivals...), time.Second)
			assert.Equal(t, c.served, served)
			assert.Equal(t, c.refused, refused)
		})
	}
}

func TestShortDeadlinesKeepTheirTurnAmongLongOnes(t *testing.T) {
	for _, other := range []waiter{{}, {Cancellable: true}, {Timeout: time.Minute}} {
		for first, want := range map[int][]int{590: {900, 590, 600}, 540: {900, 600}} {
			q := fill(waiter{Timeout: 500 * ms}, first)
			other.Value, other.Arrived = 600, 600*ms
			q.Push(&other)
			q.Push(&waiter{Value: 900, Arrived: 900 * ms, Timeout: 500 * ms})
			served, _ := drain(q, time.Second)
			assert.Equal(t, want, served)
		}
	}
}

func TestVariedRunTimesNeedMoreTimeLeft(t *testing.T) {
	first := func(short, long, now time.Duration) int {
		var at time.Duration
		sampler := window.NewSampler(window.Clock{Elapsed: func() time.Duration { return at }}, 0)
		for n, d := range append(slices.Repeat([]time.Duration{short}, 9), long) {
			run := sampler.ArriveAndStart(uint64(n))
			at += d
			sampler.Finish(run, window.Succeeded)
		}
		var sample window.Sample
		sampler.Collect(time.Time{}.Add(at), window.Reading{}, &sample)
		q := fill(waiter{Timeout: time.Second}, 0, 500)
		q.SetPace(sample.Successes, 1, true)
		w, _ := q.Next(now)
		return w.Value
	}
	assert.Zero(t, first(100*ms, 100*ms, 890*ms))
	// The mean is still 100 ms, and the deviation is 150.
	assert.Zero(t, first(50*ms, 550*ms, 590*ms))
	assert.Equal(t, 500, first(50*ms, 550*ms, 610*ms))
}

func TestAFewRunTimesRefuseNobody(t *testing.T) {
	q := fill(waiter{Timeout: 500 * ms}, 0)
	q.SetPace(runTimes(19, 400*ms, 400*ms), 1, false)
	_, refused := drain(q, 200*ms)
	assert.Empty(t, refused)
}

// history tells q of tasks that waited, and timed out in half of their run, and then of others that were served.
func history(q *queue.Queue[int], waited time.Duration, timeouts, served int) *queue.Queue[int] {
	for range timeouts {
		q.Abandoned(waited, 50*ms, waited+25*ms)
	}
	for range served {
		q.Served(100 * ms)
	}
	return q
}

func TestFrequentTimeoutsShowOverload(t *testing.T) {
	overloaded := func(rounds, timeouts, served int) bool {
		q := fill(waiter{Timeout: 500 * ms}, 0, 200)
		for range rounds {
			history(q, 350*ms, timeouts, served)
		}
		w, _ := q.Next(300 * ms)
		return w.Value != 0
	}
	assert.False(t, overloaded(1, 7, 0))
	assert.True(t, overloaded(1, 8, 0))
	assert.True(t, overloaded(100, 1, 9), "one in ten")
	assert.False(t, overloaded(100, 1, 19), "one in twenty")
	assert.False(t, overloaded(1, 1000, 40), "after a stall")
}

// overloaded returns a queue in which tasks with a second each have come every 20 ms, and the oldest has 20 ms left.
func overloaded(lowered bool, learn func(*queue.Queue[int])) *queue.Queue[int] {
	var arrivals []int
	for at := 20; at < 1000; at += 20 {
		arrivals = append(arrivals, at)
	}
	q := fill(waiter{Timeout: time.Second}, arrivals...)
	learn(q)
	q.SetPace(runTimes(100, 10*ms, 250*ms), 1, lowered)
	return q
}

func TestTheOldestWithTheTimeThatTasksNeedGoesFirst(t *testing.T) {
	for name, c := range map[string]struct {
		quick, slow time.Duration // four tasks in five, and the fifth
		ranLate     time.Duration // what a task with 100 ms left ran
		first       int           // has this many milliseconds left
	}{
		"a few are far slower":        {15 * ms, 490 * ms, 100 * ms, 20},
		"the quick ones need more":    {30 * ms, 490 * ms, 100 * ms, 40},
		"all are alike":               {100 * ms, 110 * ms, 100 * ms, 140},
		"they ignore their deadlines": {15 * ms, 490 * ms, 490 * ms, 540},
	} {
		w, _ := overloaded(false, func(q *queue.Queue[int]) {
			for range 50 {
				for _, took := range []time.Duration{c.quick, c.quick, c.quick, c.quick, c.slow} {
					q.Served(took)
				}
			}
			q.Abandoned(900*ms, c.ranLate, time.Second)
			q.Served(c.quick)
		}).Next(time.Second)
		assert.Equal(t, c.first, w.Value, name)
	}
}

func TestTheNewestGoesFirstOnceAnOverloadHasLasted(t *testing.T) {
	q := overloaded(false, func(*queue.Queue[int]) {})
	w, _ := q.Next(time.Second)
	assert.Equal(t, 120, w.Value)
	w, _ = history(q, 0, 0, 2*q.Len()+1).Next(time.Second)
	assert.Equal(t, 980, w.Value)
}

func TestTheNewestIsTriedWhenNothingEndsInTime(t *testing.T) {
	hang := func(q *queue.Queue[int]) {
		for range 512 { // so that no success is remembered
			q.Abandoned(980*ms, 20*ms, time.Second)
		}
	}
	served, _ := drain(overloaded(false, hang), time.Second)
	assert.Equal(t, []int{980, 20, 40}, served[:3], "once, at Max")
	served, _ = drain(overloaded(true, hang), time.Second)
	assert.Equal(t, []int{980, 960, 940}, served[:3], "each time, under a lower limit")
}

func TestPatience(t *testing.T) {
	fresh := func() *queue.Queue[int] { return fill(waiter{Cancellable: true}, 100, 650, 900) }
	taught := func(patience time.Duration) *queue.Queue[int] { return history(fresh(), patience, 8, 200) }
	order := func(q *queue.Queue[int]) []int { served, _ := drain(q, time.Second); return served }
	inOrder, passedOver := []int{100, 650, 900}, []int{100, 900, 650}

	t.Run("stands in for a deadline, but not for one who outlasts it twice", func(t *testing.T) {
		assert.Equal(t, passedOver, order(taught(400*ms)))
	})
	t.Run("is not learnt from a few, nor from tasks that ran long", func(t *testing.T) {
		q := history(fresh(), 400*ms, 7, 0)
		for range 8 {
			q.Abandoned(400*ms, 500*ms, 0)
		}
		assert.Equal(t, inOrder, order(q))
	})
	t.Run("follows the many, not the one", func(t *testing.T) {
		q := history(taught(400*ms), 800*ms, 1, 0)
		assert.Equal(t, passedOver, order(history(q, 400*ms, 50, 200)))
	})
	t.Run("is corrected, but not begun, by those who leave the queue", func(t *testing.T) {
		q := fresh()
		q.Left(400 * ms)
		assert.Equal(t, inOrder, order(q))

		q = taught(400 * ms)
		q.Left(2000 * ms)
		assert.Equal(t, inOrder, order(q))
	})
	t.Run("is forgotten when the queue empties", func(t *testing.T) {
		q := taught(400 * ms)
		order(q)
		q.Push(&waiter{Value: 1, Arrived: 650 * ms, Cancellable: true})
		q.Push(&waiter{Value: 2, Arrived: 900 * ms, Cancellable: true})
		assert.Equal(t, []int{1, 2}, order(q))
	})
}

// Whatever happens, each waiter leaves once, those that cannot give up leave in
// order, and Overdue finds a waiter exactly when one has used a quarter of its time.
func TestInvariants(t *testing.T) {
	span := rapid.Map(rapid.IntRange(0, 10), func(n int) time.Duration { return time.Duration(n) * 100 * ms })
	rapid.Check(t, func(t *rapid.T) {
		var (
			q       queue.Queue[int]
			in      []*waiter
			now     time.Duration
			refused bool // the last turn went unused
		)
		stays := func(w *waiter) bool { return w.Timeout == 0 && !w.Cancellable }
		due := func(w *waiter) bool {
			used := 4 * (now - w.Arrived)
			return w.Timeout > 0 && used >= w.Timeout || w.MaxWait > 0 && used >= w.MaxWait
		}
		left := func(w *waiter) {
			i := slices.Index(in, w)
			require.GreaterOrEqual(t, i, 0)
			require.False(t, w.Queued())
			in = slices.Delete(in, i, i+1)
		}
		t.Repeat(map[string]func(*rapid.T){
			"wait":    func(t *rapid.T) { now += span.Draw(t, "time") / 4 },
			"pace":    func(t *rapid.T) { d := span.Draw(t, "run"); q.SetPace(runTimes(50, d/2, d), 2, d > 500*ms) },
			"abandon": func(t *rapid.T) { history(&q, span.Draw(t, "waited"), 8, 0) },
			"push": func(t *rapid.T) {
				w := &waiter{Arrived: now, Timeout: span.Draw(t, "timeout"), MaxWait: span.Draw(t, "wait"), Cancellable: rapid.Bool().Draw(t, "cancellable")}
				q.Push(w)
				in = append(in, w)
			},
			"remove": func(t *rapid.T) {
				if len(in) > 0 {
					w := in[rapid.IntRange(0, len(in)-1).Draw(t, "index")]
					q.Remove(w)
					left(w)
				}
			},
			"next": func(t *rapid.T) {
				w, hopeless := q.Next(now)
				require.Equal(t, len(in) == 0, w == nil)
				if w != nil {
					passed := slices.ContainsFunc(in[:slices.Index(in, w)], stays)
					require.False(t, passed && (stays(w) || stays(in[0]) && !refused), "took the turn of one that cannot give up")
					refused = hopeless
					require.False(t, hopeless && w.Timeout == 0)
					left(w)
				}
			},
			"overdue": func(t *rapid.T) {
				some := slices.ContainsFunc(in, due)
				require.False(t, some && q.Due() > now)
				w := q.Overdue(now)
				require.Equal(t, some, w != nil)
				if some {
					require.True(t, due(w))
					left(w)
				} else {
					require.Greater(t, q.Due(), now)
				}
			},
			"": func(t *rapid.T) {
				require.Equal(t, len(in), q.Len())
				if len(in) > 0 {
					require.Equal(t, in[0].Arrived, q.Oldest().Arrived)
				}
			},
		})
	})
}
