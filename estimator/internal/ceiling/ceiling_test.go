package ceiling_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tidepool/tidepool/estimator/internal/ceiling"
	"github.com/tidepool/tidepool/window"
)

// A saturated is a pool with endless work, whose downstream runs capacity tasks of 1 ms at once.
type saturated struct {
	capacity int
	window.Sample
}

// next returns the sample of an interval under the given limit.
func (p *saturated) next(limit int) *window.Sample {
	done, busy := int64(100*min(limit, p.capacity)), time.Duration(limit)*interval
	p.Sample = window.Sample{
		End: time.UnixMilli(max(0, p.End.UnixMilli())).Add(interval), Length: interval,
		Completions: done, BusyTime: busy, PeakBusy: limit, PeakDemand: limit + 1000,
		Tasks: window.Timings{Count: done, Total: busy, Max: busy / time.Duration(max(1, done))},
		State: window.State{Workers: limit, Busy: limit, Queued: 1000, Limit: limit},
	}
	return &p.Sample
}

func (p *saturated) drive(f *ceiling.Finder, intervals int) {
	for range intervals {
		f.Update(p.next(f.Limit()))
	}
}

const interval = 100 * time.Millisecond

func upTo(most int) *ceiling.Finder { return ceiling.New(ceiling.Bounds{Max: most}, interval) }

func Example() {
	finder, pool := upTo(1000), saturated{capacity: 100}
	for limit := 0; finder.State() != ceiling.Comparing; finder.Update(pool.next(limit)) {
		if limit != finder.Limit() {
			limit = finder.Limit()
			fmt.Println(limit)
		}
	}
	low, high, _ := finder.Compared()
	fmt.Println("comparing", low, "with", high)
	// Output:
	// 1000
	// 500
	// 250
	// 125
	// 63
	// comparing 125 with 175
}

func TestBounds(t *testing.T) {
	t.Run("a higher Max is the limit at once", func(t *testing.T) {
		f := upTo(2)
		f.SetBounds(0, 64)
		assert.Equal(t, 64, f.Limit())
	})
	t.Run("a limit that was found stays while it is between them", func(t *testing.T) {
		f, pool := upTo(100), saturated{capacity: 4}
		pool.drive(f, 300)
		f.SetBounds(0, 1000)
		assert.LessOrEqual(t, f.Limit(), 8)
		f.SetBounds(50, 1000)
		assert.GreaterOrEqual(t, f.Limit(), 50)
	})
	t.Run("they hold the initial limit too", func(t *testing.T) {
		assert.Equal(t, 40, ceiling.New(ceiling.Bounds{Min: 40, Max: 100, Initial: 8}, interval).Limit())
		assert.Equal(t, 4, ceiling.New(ceiling.Bounds{Max: 4, Initial: 8}, interval).Limit())
	})
}

func TestLearnsNothingFromALimitThatDidNotHold(t *testing.T) {
	// A pool that stays at 8 shows the same throughput whatever the ceiling, as a flat curve would.
	f, pool := upTo(1000), saturated{capacity: 1000}
	for range 1000 {
		f.Update(pool.next(8))
		require.Equal(t, 1000, f.Limit())
	}
}

func TestTasksLeftFromAHigherLimitAreNotEvidenceAboutALowerOne(t *testing.T) {
	f, pool := upTo(64), saturated{capacity: 16}
	for f.Limit() == 64 {
		pool.drive(f, 1)
	}
	for f.Limit() < 64 {
		slow := pool.next(64)
		slow.Limit = f.Limit()
		f.Update(slow)
		require.False(t, f.Proven())
	}
}

func TestALowerLimitEarnsNothingWhileAsManyTimeOut(t *testing.T) {
	// As much gets done at any limit, because a longer queue cuts the tasks that hang shorter.
	f, pool := upTo(64), saturated{capacity: 4}
	tried := false
	for range 300 {
		s := pool.next(f.Limit())
		s.Timeouts = s.Completions / 3
		s.Failures = s.Timeouts
		f.Update(s)
		tried = tried || f.Limit() < 64
		require.False(t, f.Proven())
	}
	assert.True(t, tried)
}

func TestAnySamplesGiveALimitWithinBoundsAndAFiniteReason(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		maxes := rapid.SampledFrom([]int{1, 2, 20, 1000, 1 << 30})
		most, now := maxes.Draw(t, "max"), time.Unix(1e9, 0)
		f := ceiling.New(ceiling.Bounds{Max: most, Initial: rapid.IntRange(0, 2).Draw(t, "initial")}, interval)
		for range 200 {
			if rapid.IntRange(0, 30).Draw(t, "reconfigure") == 30 {
				most = maxes.Draw(t, "max")
				f.SetBounds(0, most)
			}
			length := rapid.SampledFrom([]time.Duration{interval, interval, interval, 0, 1, time.Hour}).Draw(t, "length")
			done, busy := rapid.Int64Range(0, 5000).Draw(t, "done"), min(f.Limit(), rapid.IntRange(0, 2000).Draw(t, "busy"))
			failed := done * rapid.Int64Range(0, 2).Draw(t, "failed halves") / 2
			now = now.Add(length)
			s := window.Sample{
				End: now, Length: length, Completions: done, Failures: failed, Overloads: failed * rapid.Int64Range(0, 1).Draw(t, "overloads"),
				BusyTime: length * time.Duration(busy), PeakBusy: busy, PeakDemand: busy + 5,
				Tasks: window.Timings{Count: done, Total: time.Duration(done * rapid.Int64Range(0, 1e7).Draw(t, "mean"))},
				State: window.State{Busy: busy, Queued: rapid.IntRange(0, 5).Draw(t, "queued"), Limit: f.Limit()},
			}
			f.Update(&s)
			require.True(t, f.Limit() >= 1 && f.Limit() <= most, "limit %d", f.Limit())
			_, _, gain := f.Compared()
			require.True(t, gain >= -1 && !math.IsInf(gain, 0), gain)
		}
	})
}

func TestAStepAllocatesNothing(t *testing.T) {
	f, pool := upTo(1000), saturated{capacity: 64}
	assert.Zero(t, testing.AllocsPerRun(10, func() { pool.drive(f, 100) }))
}

func BenchmarkUpdate(b *testing.B) {
	for name, capacity := range map[string]int{"open": 1000, "comparing": 64} {
		b.Run(name, func(b *testing.B) {
			f, pool := upTo(1000), saturated{capacity: capacity}
			for b.Loop() {
				pool.drive(f, 1)
			}
		})
	}
}

func TestAClimbAtMostQuadruplesTheLimitInAStep(t *testing.T) {
	const most = 100_000
	f, pool := ceiling.New(ceiling.Bounds{Max: most, Initial: 100}, interval), saturated{capacity: most}
	longest := 0.0
	for before := 100; f.State() != ceiling.Open; pool.drive(f, 1) {
		if _, high, _ := f.Compared(); high > 0 {
			longest, before = max(longest, float64(high)/float64(before)), high
		}
	}
	assert.InDelta(t, 4, longest, 0.01)
}

func TestASavedLimit(t *testing.T) {
	found := upTo(1000)
	assert.Zero(t, found.Save(), "Max is not worth saving")
	(&saturated{capacity: 16}).drive(found, 300)
	saved := found.Save()
	require.InDelta(t, 18, saved.Limit, 8)

	resume := func(saved ceiling.Saved) *ceiling.Finder {
		f := upTo(1000)
		f.Resume(saved)
		assert.Equal(t, saved, f.Save(), "a second restart loses nothing")
		assert.True(t, f.Tentative(), "it must cost no caller its turn")
		return f
	}
	intervalsToMax := func(f *ceiling.Finder, sample func(limit int) *window.Sample) (n int) {
		for ; n < 2000 && f.Limit() < 1000; n++ {
			f.Update(sample(f.Limit()))
		}
		return n
	}
	t.Run("spares the same downstream", func(t *testing.T) {
		f, pool := resume(saved), saturated{capacity: 16}
		for range 300 {
			pool.drive(f, 1)
			require.Less(t, f.Limit(), 64)
		}
	})
	t.Run("climbs if nothing contends any more", func(t *testing.T) {
		assert.Less(t, intervalsToMax(resume(saved), (&saturated{capacity: 1000}).next), 20)
	})
	t.Run("is dropped at once for tasks of another length", func(t *testing.T) {
		for _, length := range []time.Duration{100 * time.Microsecond, 10 * time.Millisecond} {
			assert.Equal(t, 1, intervalsToMax(resume(ceiling.Saved{Limit: 16, TaskLength: length}), (&saturated{capacity: 16}).next))
		}
	})
	t.Run("is dropped at once if nothing ends", func(t *testing.T) {
		assert.Equal(t, 1, intervalsToMax(resume(saved), (&saturated{}).next))
	})
	t.Run("waits a minute for its load", func(t *testing.T) {
		idle := func(limit int) *window.Sample {
			return &window.Sample{Length: interval, State: window.State{Limit: limit}}
		}
		assert.InDelta(t, 600, intervalsToMax(resume(saved), idle), 1)
	})
}

func TestALimitThatLongTasksFillGoesBackUp(t *testing.T) {
	f, pool := upTo(100), saturated{capacity: 4}
	pool.drive(f, 300)
	require.Less(t, f.Limit(), 10)
	for range 20 { // quick tasks still end, since those that have waited long start above a tentative limit
		s := pool.next(f.Limit())
		s.Busy, s.PeakBusy = max(s.Busy, 20), max(s.Busy, 21)
		f.Update(s)
	}
	assert.GreaterOrEqual(t, f.Limit(), 20)
}

func TestCallersAreTriedDespiteAPauseOfTheirProcess(t *testing.T) {
	f, pool := upTo(1000), saturated{capacity: 4}
	for i := 0; i < 100 && f.Limit() == 1000; i++ {
		s := pool.next(128)
		s.Queued, s.PeakDemand, s.Limit = 0, 128, 1000
		s.Found.Add(128, 1)
		s.Tasks = variedLengths(s.Tasks)
		if i%10 == 9 {
			s.Busy = 7
		}
		f.Update(s)
	}
	assert.Less(t, f.Limit(), 128)
}

// variedLengths returns timings like those given, half of them twice as long as the rest.
func variedLengths(like window.Timings) window.Timings {
	var now time.Duration
	sampler := window.NewSampler(window.Clock{Elapsed: func() time.Duration { return now }}, 0)
	for n := range uint64(2) {
		run := sampler.ArriveAndStart(n)
		now += like.Mean() * time.Duration(2+2*n) / 3
		sampler.Finish(run, window.Succeeded)
	}
	var pair, all window.Sample
	sampler.Collect(time.Time{}.Add(now), window.Reading{}, &pair)
	for range like.Count / 2 {
		all.Add(&pair)
	}
	return all.Tasks
}
