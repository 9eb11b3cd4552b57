// Package metrics exports a pool or a wrapper to Prometheus.
//
// It is a package apart so that only programs that want it compile the
// Prometheus client. docs/metrics.md lists the series.
package metrics

import (
	"cmp"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/estimator"
)

type collector struct {
	stats      func() controller.Stats
	descs      []*prometheus.Desc // one for each of allSeries
	constraint *prometheus.Desc
}

// NewCollector returns a collector that takes one snapshot of source, which is any
// pool or wrapper, at each scrape, and costs nothing in between.
//
// Its series have the label pool, which is [controller.Config.Name] or else
// "default". Register a collector for each source; their names must differ.
func NewCollector(source interface{ Stats() controller.Stats }) prometheus.Collector {
	pool := prometheus.Labels{"pool": strings.ToValidUTF8(cmp.Or(source.Stats().Name, "default"), "\uFFFD")}
	c := &collector{
		stats: source.Stats,
		constraint: prometheus.NewDesc("tidepool_constraint",
			"1 for what decides the size at the moment, 0 for the others.", []string{"constraint"}, pool),
	}
	for _, s := range allSeries {
		c.descs = append(c.descs, prometheus.NewDesc(s.name, s.help, nil, pool))
	}
	return c
}

func (c *collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range c.descs {
		out <- desc
	}
	out <- c.constraint
}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	stats := c.stats()
	for i, s := range allSeries {
		out <- prometheus.MustNewConstMetric(c.descs[i], s.kind(), s.value(&stats))
	}
	for constraint := range estimator.Trial + 1 {
		out <- prometheus.MustNewConstMetric(c.constraint, prometheus.GaugeValue, oneIf(constraint == stats.Reason.Constraint), constraint.String())
	}
}
