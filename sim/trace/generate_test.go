package trace_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/internal/concurrency"
	"github.com/tidepool/tidepool/internal/source"
	"github.com/tidepool/tidepool/internal/workload"
	"github.com/tidepool/tidepool/sim/trace"
)

func TestShapesPutTheirLoadWhereTheySay(t *testing.T) {
	const length = 300 * time.Second
	bursts, err := workload.Repeat(workload.Bursts(0, 200, 100*time.Second), length)
	require.NoError(t, err)
	type stretch struct{ from, to, rate float64 }
	for name, c := range map[string]struct {
		load []trace.Segment
		want []stretch
	}{
		"steady": {workload.Steady(20, length), []stretch{{0, 300, 20}, {300, 400, 0}}},
		"step":   {workload.Step(20, 200, length), []stretch{{0, 100, 20}, {100, 200, 200}, {200, 300, 20}}},
		"spike":  {workload.Spike(20, 200, length), []stretch{{0, 147, 20}, {147, 153, 200}, {153, 300, 20}}},
		"daily":  {workload.Daily(20, 200, length), []stretch{{0, 5, 20}, {70, 80, 110}, {145, 155, 200}}},
		"bursts": {bursts, []stretch{{0, 20, 200}, {20, 100, 0}, {200, 220, 200}}},
	} {
		got, err := trace.Generate(c.load, oneSecond.Service, 1)
		require.NoError(t, err)
		for _, s := range c.want {
			want := s.rate * (s.to - s.from)
			assert.InDelta(t, want, count(got, time.Duration(s.from*1e9), time.Duration(s.to*1e9)), 4*math.Sqrt(want), "%s, %v", name, s)
		}
	}
}

func TestServicesHaveTheirMeanAndMedian(t *testing.T) {
	for text, median := range map[string]float64{
		"1s": 1, "uniform:1s": 1, "exp:1s": math.Ln2, "lognormal:1s": math.Exp(-0.5),
		"lognormal:1s:0.5": math.Exp(-0.125), "pareto:1s:3": math.Cbrt(2) * 2 / 3,
	} {
		service, err := trace.ParseService(text)
		require.NoError(t, err)

		got, err := trace.Generate(workload.Steady(30_000, time.Second), service, 1)
		require.NoError(t, err)
		s := workload.Summarize(got)
		assert.InDelta(t, 1, time.Duration(s.Mean).Seconds(), 0.03, text)
		assert.InDelta(t, median, time.Duration(s.P50).Seconds(), 0.03, text)
	}
	for _, text := range []string{"", "200", "0s", "gamma:1s", "exp:1s:2", "lognormal:1s:NaN", "pareto:1s:1"} {
		_, err := trace.ParseService(text)
		assert.Error(t, err, text)
	}
}

func TestImpossibleLoadsAreRefused(t *testing.T) {
	for _, load := range [][]trace.Segment{
		nil, workload.Steady(0, time.Hour), workload.Steady(math.NaN(), time.Hour), workload.Steady(1, -time.Hour),
		workload.Steady(1e15, time.Hour), workload.Steady(1e-9, source.MaxSpan+1),
	} {
		_, err := trace.Generate(load, oneSecond.Service, 1)
		assert.Error(t, err, load)
	}
}

func TestScalingKeepsBurstsAndLulls(t *testing.T) {
	load, err := workload.Repeat(workload.Bursts(0, 200, 50*time.Second), 150*time.Second)
	require.NoError(t, err)
	original, err := trace.Generate(load, trace.Exponential(100*ms), 1)
	require.NoError(t, err)
	for _, factor := range []float64{0.5, 1, 2, 3.5} {
		scaled, err := trace.Scale(original, factor, 1)
		require.NoError(t, err)
		assert.Zero(t, scaled[0].Arrival)
		assert.InEpsilon(t, factor*workload.Summarize(original).WorkSeconds, workload.Summarize(scaled).WorkSeconds, 0.05)
		assert.InEpsilon(t, factor*2000, count(scaled, 50*time.Second, 60*time.Second), 0.1)
		assert.Zero(t, count(scaled, 11*time.Second, 49*time.Second))
		for i := range len(scaled) - 1 {
			require.LessOrEqual(t, scaled[i].Arrival, scaled[i+1].Arrival)
		}
	}
}

func TestScaledTrafficPeaksLikeIndependentTraffic(t *testing.T) {
	steady := func(rate float64) []trace.Task {
		list, err := trace.Generate(workload.Steady(rate, 20*time.Minute), trace.Lognormal(time.Second, 1), 1)
		require.NoError(t, err)
		return list
	}
	scaled, err := trace.Scale(steady(20), 5, 1)
	require.NoError(t, err)
	assert.InEpsilon(t, concurrency.Peak(steady(100)), concurrency.Peak(scaled), 0.1)
}

func TestScalingKeepsASmallBatchAmongSteadyTraffic(t *testing.T) {
	text := "arrival,duration\n" + strings.Repeat("300.5,1\n", 20)
	for second := range 600 {
		text += fmt.Sprintf("%d,1\n", second)
	}
	scaled, err := read(text, trace.Options{Scale: 3})
	require.NoError(t, err)
	assert.InDelta(t, 60, count(scaled.Tasks, 300400*ms, 300600*ms), 8)
}

func TestScalingInventsNoBurstAtEitherEnd(t *testing.T) {
	original, err := trace.Generate(workload.Steady(1, time.Minute), trace.Constant(ms), 1)
	require.NoError(t, err)
	scaled, err := trace.Scale(original, 100, 1)
	require.NoError(t, err)
	assert.Less(t, concurrency.Peak(scaled), 10)
}
