package workload

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tidepool/tidepool/sim/trace"
)

func TestSummaryOfAYearLongGap(t *testing.T) {
	const ms, year = time.Millisecond, 365 * 24 * time.Hour
	s := Summarize([]trace.Task{{Duration: 2 * time.Second}, {Arrival: 500 * ms, Duration: time.Second}, {Arrival: 1500 * ms}, {Arrival: year + 1500*ms, Duration: 5 * time.Second}})
	assert.InEpsilon(t, 4/year.Seconds(), s.MeanRate, 1e-6)
	assert.InEpsilon(t, 8/year.Seconds(), s.MeanConcurrency, 1e-6)
	s.MeanRate, s.MeanConcurrency = 0, 0
	assert.Equal(t, Summary{
		Span: Seconds(year + 1500*ms), WorkSeconds: 8, LongestGap: Seconds(year), LongestGapAt: Seconds(1500 * ms), BusiestSecond: 2, BusiestMinute: 3,
		Mean: Seconds(2 * time.Second), P50: Seconds(time.Second), P90: Seconds(5 * time.Second), P99: Seconds(5 * time.Second), Longest: Seconds(5 * time.Second), PeakConcurrency: 2,
	}, s)
}
