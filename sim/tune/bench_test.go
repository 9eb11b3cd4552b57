package tune_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/tracetest"
	"github.com/tidepool/tidepool/internal/workload"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/report"
	"github.com/tidepool/tidepool/sim/tune"
)

// BenchmarkTune tunes 400,000 tasks over 115,000 intervals, and writes the page.
func BenchmarkTune(b *testing.B) {
	tr := tracetest.Generate(b, workload.Daily(3, 25, 8*time.Hour), 2*time.Second, 1)
	opts := tune.Options{
		Config: controller.Config{Min: 1, TargetWait: 200 * time.Millisecond, Interval: 250 * time.Millisecond},
		Model:  sim.Model{StartDelay: 2 * time.Second},
	}
	var page bytes.Buffer
	for b.Loop() {
		result, err := tune.Tune(b.Context(), tr, opts)
		require.NoError(b, err)
		page.Reset()
		require.NoError(b, report.Report{Result: result}.WriteHTML(&page))
	}
	b.ReportMetric(float64(page.Len())/1000, "kB/page")
}
