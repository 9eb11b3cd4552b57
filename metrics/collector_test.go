package metrics_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/estimator"
	"github.com/tidepool/tidepool/metrics"
	"github.com/tidepool/tidepool/metrics/internal/series"
	"github.com/tidepool/tidepool/wrap"
)

type snapshot controller.Stats

func (s *snapshot) Stats() controller.Stats { return controller.Stats(*s) }

// scrape returns each series's value, by its name and the values of its labels.
func scrape(t *testing.T, sources ...interface{ Stats() controller.Stats }) map[string]float64 {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	for _, source := range sources {
		require.NoError(t, registry.Register(metrics.NewCollector(source)))
	}
	families, err := registry.Gather()
	require.NoError(t, err)
	values := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			key := []string{strings.TrimPrefix(family.GetName(), "tidepool_")}
			for _, label := range metric.GetLabel() {
				key = append(key, label.GetValue())
			}
			values[strings.Join(key, " ")] = metric.GetGauge().GetValue() + metric.GetCounter().GetValue()
		}
	}
	return values
}

func TestEachSeriesHasItsOwnFigure(t *testing.T) {
	assert.Equal(t, map[string]float64{
		"workers p": 2, "starting_workers p": 3, "busy_workers p": 4, "queued_tasks p": 5,
		"min_workers p": 6, "max_workers p": 7, "suggested_workers p": 8, "limit_workers p": 9, "wanted_workers p": 10,
		"tasks_submitted_total p": 11, "tasks_completed_total p": 12, "tasks_rejected_total p": 13,
		"tasks_lent_total p": 14, "tasks_borrowed_total p": 15, "tasks_failed_total p": 16, "tasks_overloaded_total p": 17,
		"tasks_late_total p": 18, "worker_starts_total p": 19, "busy_seconds_total p": 20.5, "wait_seconds_total p": 21.5,
		"worker_failed_starts_total p": 22, "tasks_timed_out_total p": 23, "target_ratio p": 0.9, "task_wait_seconds p": 0,
		"stalled p": 1, "paused p": 0, "constraint max p": 1, "constraint min p": 0, "constraint demand p": 0, "constraint downstream p": 0, "constraint trial p": 0,
	}, scrape(t, &snapshot{
		Name: "p", Workers: 2, Starting: 3, Busy: 4, Queued: 5, Min: 6, Max: 7, Suggested: 8, Limit: 9, Wanted: 10,
		Submitted: 11, Completed: 12, Rejected: 13, Lent: 14, Borrowed: 15, Stalled: true,
		Failed: 16, Overloaded: 17, Late: 18, WorkerStarts: 19, BusySeconds: 20.5, WaitSeconds: 21.5, FailedStarts: 22, TimedOut: 23, TargetShare: 0.9,
		Reason: estimator.Reason{Constraint: estimator.Max},
	}))
}

func TestTheHistogramHasEveryWaitOfEveryKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, err := wrap.NewKeyedGate(wrap.Config{Max: 1}, wrap.WithMaxKeys(2))
		require.NoError(t, err)
		for _, key := range []string{"a", "b", "c", "d"} {
			for range 2 { // the second waits for the first
				go func() { _ = gate.Do(t.Context(), key, func() error { time.Sleep(250 * time.Millisecond); return nil }) }()
			}
			time.Sleep(time.Second)
		}
		time.Sleep(2 * time.Minute) // the keys are dropped
		require.NoError(t, gate.Close(t.Context()))

		registry := prometheus.NewRegistry()
		registry.MustRegister(metrics.NewCollector(gate))
		families, err := registry.Gather()
		require.NoError(t, err)
		within := map[float64]uint64{}
		for _, family := range families {
			if h := family.GetMetric()[0].GetHistogram(); h != nil {
				assert.Equal(t, []any{uint64(8), 1.0}, []any{h.GetSampleCount(), h.GetSampleSum()})
				for _, bucket := range h.GetBucket() {
					within[bucket.GetUpperBound()] = bucket.GetCumulativeCount()
				}
			}
		}
		assert.Subset(t, within, map[float64]uint64{0.0001: 4, 0.1: 4, 0.25: 8, 300: 8})
	})
}

func TestAnyNameMakesALabel(t *testing.T) {
	values := scrape(t, &snapshot{}, &snapshot{Name: "a\"}\n"}, &snapshot{Name: "\xff"})
	for _, label := range []string{"default", "a\"}\n", "\uFFFD"} {
		assert.Contains(t, values, "workers "+label)
	}
}

func TestTwoPoolsOfOneNameAreRefused(t *testing.T) {
	registry := prometheus.NewRegistry()
	require.NoError(t, registry.Register(metrics.NewCollector(&snapshot{})))
	assert.ErrorAs(t, registry.Register(metrics.NewCollector(&snapshot{})), new(prometheus.AlreadyRegisteredError))
}

func TestNamesFollowPrometheusConventions(t *testing.T) {
	problems, err := testutil.CollectAndLint(metrics.NewCollector(&snapshot{}))
	require.NoError(t, err)
	assert.Empty(t, problems)
}

func TestManualListsEverySeries(t *testing.T) {
	manual, err := os.ReadFile("../docs/metrics.md")
	require.NoError(t, err)
	names := []series.Name{series.Constraint, series.Waits}
	for _, s := range series.All {
		names = append(names, s.Name)
	}
	for _, name := range names {
		row := "`" + strings.TrimPrefix(name.Prometheus, "tidepool_") + "`.*`" + strings.TrimPrefix(name.OTel, "tidepool.") + "`"
		assert.NotEmpty(t, regexp.MustCompile(row).Find(manual), row)
	}
}
