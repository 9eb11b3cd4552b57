package window_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/tidepool/tidepool/window"
)

func TestAWindowSumsItsNewestSamples(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size, n := rapid.IntRange(1, 12).Draw(t, "size"), rapid.IntRange(0, 20).Draw(t, "n")
		counts := rapid.SliceOf(rapid.IntRange(0, 1000)).Draw(t, "counts")
		w := window.New(size)
		for _, c := range counts {
			w.Push(&window.Sample{Length: time.Second, Arrivals: int64(c), PeakBusy: c, State: window.State{Busy: c}})
		}

		var want window.Sample
		for _, c := range counts[len(counts)-min(n, size, len(counts)):] {
			want.Length += time.Second
			want.Arrivals += int64(c)
			want.PeakBusy, want.Busy = max(want.PeakBusy, c), c
		}
		require.Equal(t, want, w.Last(n))
	})
}

func TestRunTimesOutlastTheSamplesAndThenFollowNewTasks(t *testing.T) {
	w := window.New(2)
	serve := func(tasks int, each time.Duration) {
		for range tasks {
			w.Push(&window.Sample{Successes: window.Timings{Count: 1, Total: each, Min: each, Max: each}})
			w.Push(&window.Sample{})
		}
	}
	serve(1, time.Second)
	serve(99, time.Minute)
	assert.Equal(t, time.Second, w.RunTimes().Min)
	serve(100, time.Minute)
	assert.Equal(t, time.Minute, w.RunTimes().Min)
}

func TestAPeakLastsFromOneSpanToTwo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const span = 10
		p, now := window.Peak{Span: span * time.Second}, 0
		seen := map[int]int{}
		for range 30 {
			now += rapid.IntRange(1, 25).Draw(t, "seconds")
			seen[now] = rapid.IntRange(0, 100).Draw(t, "value")
			within := func(seconds int) (most int) {
				for at := now; at > now-seconds; at-- {
					most = max(most, seen[at])
				}
				return most
			}
			peak := p.Observe(time.Unix(int64(now), 0), seen[now])
			require.GreaterOrEqual(t, peak, within(span))
			require.LessOrEqual(t, peak, within(2*span))
		}
	})
}

func TestSumsOfTimeDoNotOverflow(t *testing.T) {
	s := window.Sample{BusyTime: math.MaxInt64 - 1}
	s.Add(&window.Sample{BusyTime: time.Hour})
	assert.EqualValues(t, math.MaxInt64, s.BusyTime)
}

func TestMomentsGiveTheWeightedMeanAndVariance(t *testing.T) {
	values, weights := []float64{3, 8, 1, 20}, []float64{1, 4, 2, 0.5}
	var m window.Moments
	assert.Zero(t, m.Mean()+m.Variance())
	for i, x := range values {
		m.Add(x, weights[i])
	}
	mean, variance := stat.PopMeanVariance(values, weights)
	assert.InDelta(t, mean, m.Scaled(0.3).Mean(), 1e-9)
	assert.InDelta(t, variance, m.Scaled(0.3).Variance(), 1e-9)
}
