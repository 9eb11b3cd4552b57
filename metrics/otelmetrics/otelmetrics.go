// Package otelmetrics exports pools and wrappers to OpenTelemetry. The metrics are those
// of package metrics, named by OpenTelemetry's conventions. docs/metrics.md lists them.
package otelmetrics

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/sdk/instrumentation"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/waits"
	"github.com/tidepool/tidepool/metrics/internal/series"
)

const (
	scope = "github.com/tidepool/tidepool/metrics/otelmetrics"

	nameKey       attribute.Key = "tidepool.pool.name"
	constraintKey attribute.Key = "tidepool.pool.constraint"
)

// A Producer exports the pools that are registered with it. Its zero value is ready, and it is safe for concurrent use.
//
// Give it to the SDK's reader, with WithProducer, or there is no histogram of waits: OpenTelemetry has no instrument
// that takes counts which are already in buckets. That histogram is always cumulative, and views do not apply to it.
type Producer struct {
	mu    sync.Mutex
	pools map[string]pool
}

type pool struct {
	stats func() controller.Stats
	since time.Time
}

// Register reads source, which is any pool or wrapper, whenever provider collects, until unregister is called.
//
// Its metrics have the attribute tidepool.pool.name, which is [controller.Config.Name] or else "default". Names must differ.
func (p *Producer) Register(provider metric.MeterProvider, source interface{ Stats() controller.Stats }) (unregister func() error, err error) {
	name := series.Pool(source.Stats().Name)
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, taken := p.pools[name]; taken {
		return nil, fmt.Errorf("tidepool: a pool named %q is registered already; give each its own Config.Name", name)
	}
	registration, err := observe(provider.Meter(scope), name, source.Stats)
	if err != nil {
		return nil, fmt.Errorf("tidepool: cannot register the metrics of %q: %w", name, err)
	}
	if p.pools == nil {
		p.pools = map[string]pool{}
	}
	p.pools[name] = pool{source.Stats, time.Now()}
	return sync.OnceValue(func() error {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.pools, name)
		return registration.Unregister()
	}), nil
}

func observe(meter metric.Meter, name string, snapshot func() controller.Stats) (metric.Registration, error) {
	status, err := instrument(meter, series.Constraint, series.Level)
	var figures []metric.Float64Observable
	all := []metric.Observable{status}
	for _, s := range series.All {
		figure, failed := instrument(meter, s.Name, s.Kind)
		figures, all, err = append(figures, figure), append(all, figure), errors.Join(err, failed)
	}
	if err != nil {
		return nil, err
	}
	named := []metric.ObserveOption{metric.WithAttributes(nameKey.String(name))}
	return meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		stats := snapshot()
		for i, s := range series.All {
			o.ObserveFloat64(figures[i], s.Value(&stats), named...)
		}
		for constraint, value := range series.Constraints(&stats) {
			o.ObserveFloat64(status, value, metric.WithAttributes(nameKey.String(name), constraintKey.String(constraint)))
		}
		return nil
	}, all...)
}

func instrument(meter metric.Meter, name series.Name, kind series.Kind) (metric.Float64Observable, error) {
	unit, description := metric.WithUnit(name.Unit), metric.WithDescription(name.Help)
	switch kind {
	case series.Counter:
		return meter.Float64ObservableCounter(name.OTel, unit, description)
	case series.Level:
		return meter.Float64ObservableUpDownCounter(name.OTel, unit, description)
	default:
		return meter.Float64ObservableGauge(name.OTel, unit, description)
	}
}

// Produce returns the histogram of waits. It is for the SDK's reader to call.
func (p *Producer) Produce(context.Context) ([]metricdata.ScopeMetrics, error) {
	p.mu.Lock()
	pools := maps.Clone(p.pools)
	p.mu.Unlock()
	if len(pools) == 0 {
		return nil, nil
	}
	var bounds []float64
	for _, bound := range waits.Bounds {
		bounds = append(bounds, bound.Seconds())
	}
	histogram := metricdata.Histogram[float64]{Temporality: metricdata.CumulativeTemporality}
	for name, pool := range pools {
		stats := pool.stats()
		histogram.DataPoints = append(histogram.DataPoints, metricdata.HistogramDataPoint[float64]{
			Attributes: attribute.NewSet(nameKey.String(name)), StartTime: pool.since, Time: time.Now(),
			Count: stats.Waits.Count(), Sum: stats.WaitSeconds, Bounds: bounds, BucketCounts: stats.Waits[:],
		})
	}
	return []metricdata.ScopeMetrics{{
		Scope:   instrumentation.Scope{Name: scope},
		Metrics: []metricdata.Metrics{{Name: series.Waits.OTel, Description: series.Waits.Help, Unit: series.Waits.Unit, Data: histogram}},
	}}, nil
}
