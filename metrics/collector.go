// Package metrics exports a pool or a wrapper to Prometheus. Below it, otelmetrics
// does the same for OpenTelemetry, and debugpage shows every pool in a browser.
//
// It is a package apart so that only programs that want it compile the
// Prometheus client. docs/metrics.md lists the series.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/waits"
	"github.com/tidepool/tidepool/metrics/internal/series"
)

type collector struct {
	stats             func() controller.Stats
	descs             []*prometheus.Desc // one for each of series.All
	constraint, waits *prometheus.Desc
}

// NewCollector returns a collector that takes one snapshot of source, which is any
// pool or wrapper, at each scrape, and costs nothing in between.
//
// Its series have the label pool, which is [controller.Config.Name] or else
// "default". Register a collector for each source; their names must differ.
func NewCollector(source interface{ Stats() controller.Stats }) prometheus.Collector {
	pool := prometheus.Labels{"pool": series.Pool(source.Stats().Name)}
	describe := func(name series.Name, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc(name.Prometheus, name.Help, labels, pool)
	}
	c := &collector{stats: source.Stats, constraint: describe(series.Constraint, "constraint"), waits: describe(series.Waits)}
	for _, s := range series.All {
		c.descs = append(c.descs, describe(s.Name))
	}
	return c
}

func (c *collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range c.descs {
		out <- desc
	}
	out <- c.constraint
	out <- c.waits
}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	stats := c.stats()
	for i, s := range series.All {
		kind := prometheus.GaugeValue
		if s.Kind == series.Counter {
			kind = prometheus.CounterValue
		}
		out <- prometheus.MustNewConstMetric(c.descs[i], kind, s.Value(&stats))
	}
	for constraint, value := range series.Constraints(&stats) {
		out <- prometheus.MustNewConstMetric(c.constraint, prometheus.GaugeValue, value, constraint)
	}
	buckets, within := make(map[float64]uint64, len(waits.Bounds)), uint64(0)
	for i, bound := range waits.Bounds {
		within += stats.Waits[i]
		buckets[bound.Seconds()] = within
	}
	out <- prometheus.MustNewConstHistogram(c.waits, stats.Waits.Count(), stats.WaitSeconds, buckets)
}
