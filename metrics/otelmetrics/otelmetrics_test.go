package otelmetrics_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/estimator"
	"github.com/tidepool/tidepool/internal/waits"
	"github.com/tidepool/tidepool/metrics/internal/series"
	"github.com/tidepool/tidepool/metrics/otelmetrics"
)

type snapshot controller.Stats

func (s *snapshot) Stats() controller.Stats { return controller.Stats(*s) }

type sdk struct {
	pools    otelmetrics.Producer
	reader   *sdkmetric.ManualReader
	provider *sdkmetric.MeterProvider
}

func newSDK() *sdk {
	s := new(sdk)
	s.reader = sdkmetric.NewManualReader(sdkmetric.WithProducer(&s.pools))
	s.provider = sdkmetric.NewMeterProvider(sdkmetric.WithReader(s.reader))
	return s
}

func (s *sdk) collect(t *testing.T) map[string]metricdata.Metrics {
	t.Helper()
	var all metricdata.ResourceMetrics
	require.NoError(t, s.reader.Collect(t.Context(), &all))
	byName := map[string]metricdata.Metrics{}
	for _, scope := range all.ScopeMetrics {
		for _, m := range scope.Metrics {
			byName[m.Name] = m
		}
	}
	return byName
}

// sums returns the values of a counter by their attributes, and whether it only rises.
func sums(m metricdata.Metrics) (values map[string]float64, monotonic bool) {
	sum, values := m.Data.(metricdata.Sum[float64]), map[string]float64{}
	for _, point := range sum.DataPoints {
		values[point.Attributes.Encoded(attribute.DefaultEncoder())] = point.Value
	}
	return values, sum.IsMonotonic
}

func TestEachKindOfInstrument(t *testing.T) {
	s := newSDK()
	_, err := s.pools.Register(s.provider, &snapshot{
		Name: "p", Workers: 2, FailedStarts: 3, TargetShare: 0.9, WaitSeconds: 4.5, Waits: waits.Histogram{0: 5, 17: 6},
		Reason: estimator.Reason{Constraint: estimator.Max},
	})
	require.NoError(t, err)
	got := s.collect(t)
	assert.Len(t, got, len(series.All)+2)

	values, monotonic := sums(got["tidepool.worker.count"])
	assert.Equal(t, map[string]float64{"tidepool.pool.name=p": 2}, values)
	assert.False(t, monotonic)
	values, monotonic = sums(got["tidepool.worker.failed_starts"])
	assert.Equal(t, map[string]float64{"tidepool.pool.name=p": 3}, values)
	assert.True(t, monotonic)
	values, _ = sums(got["tidepool.pool.status"])
	assert.Len(t, values, 5)
	assert.InDelta(t, 1, values["tidepool.pool.constraint=max,tidepool.pool.name=p"], 0)
	assert.InDelta(t, 0.9, got["tidepool.pool.target_share"].Data.(metricdata.Gauge[float64]).DataPoints[0].Value, 0)

	point := got["tidepool.task.wait.duration"].Data.(metricdata.Histogram[float64]).DataPoints[0]
	assert.Equal(t, []any{uint64(11), 4.5, 0.0001}, []any{point.Count, point.Sum, point.Bounds[0]})
	assert.Equal(t, uint64(6), point.BucketCounts[len(point.Bounds)])
}

func TestNamesFollowOpenTelemetryConventions(t *testing.T) {
	s := newSDK()
	_, err := s.pools.Register(s.provider, &snapshot{})
	require.NoError(t, err)
	for name, m := range s.collect(t) {
		assert.Regexp(t, `^tidepool\.(worker|task|pool)(\.[a-z]+(_[a-z]+)*)+$`, name)
		assert.NotRegexp(t, `total|seconds`, name)
		assert.Regexp(t, `^(s|1|\{[a-z]+[^s]\})$`, m.Unit, name)
		assert.Equal(t, strings.HasSuffix(name, ".time") || strings.HasSuffix(name, ".duration"), m.Unit == "s", name)
	}
}

func TestANameIsTakenUntilItIsUnregistered(t *testing.T) {
	s := newSDK()
	unregister, err := s.pools.Register(s.provider, &snapshot{Workers: 1})
	require.NoError(t, err)
	_, err = s.pools.Register(s.provider, &snapshot{Name: "default"})
	require.ErrorContains(t, err, "Config.Name")
	require.NoError(t, unregister())
	assert.Empty(t, s.collect(t))

	for _, source := range []*snapshot{{Workers: 2}, {Name: "other", Workers: 3}} {
		_, err = s.pools.Register(s.provider, source)
		require.NoError(t, err)
	}
	require.NoError(t, unregister(), "again, which must leave the new one alone")
	got := s.collect(t)
	values, _ := sums(got["tidepool.worker.count"])
	assert.Equal(t, map[string]float64{"tidepool.pool.name=default": 2, "tidepool.pool.name=other": 3}, values)
	assert.Len(t, got["tidepool.task.wait.duration"].Data.(metricdata.Histogram[float64]).DataPoints, 2)
}
