// Package source reads workloads' totals from Prometheus.
package source

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	promconfig "github.com/prometheus/common/config"
	"github.com/prometheus/common/model"

	"github.com/tidepool/tidepool/internal/scaling"
	"github.com/tidepool/tidepool/scaler/internal/config"
)

// Connect returns a client for the file's Prometheus. It sends nothing yet.
func Connect(f *config.File) (v1.API, error) {
	client, err := promconfig.NewClientFromConfig(f.PrometheusClient, "tidepool-scaler")
	if err != nil {
		return nil, fmt.Errorf("prometheusClient: %w", err)
	}
	prometheus, err := api.NewClient(api.Config{Address: f.Prometheus, Client: client})
	return v1.NewAPI(prometheus), err
}

// A Source is one workload's metrics. Only [Source.History] may be called concurrently with others.
type Source struct {
	prometheus    v1.API
	interval      time.Duration
	live, history string

	recent []Reading // of the last call of Read, from the first that later scrapes may change
}

// New returns the source of w.
func New(prometheus v1.API, w *config.Workload) *Source {
	return &Source{prometheus: prometheus, interval: w.Interval, live: liveQuery(w.Queries, w.Interval), history: totalsQuery(w.Queries, w.Interval)}
}

// A Reading is the totals at one tick, and how far to trust them.
type Reading struct {
	scaling.Totals
	// Reporting is how many pods have a series of tasks running. It is NaN if that is not checked, or none has.
	Reporting float64
	// HasNaN says that some series was left out for being NaN.
	HasNaN bool
	// Warnings are the server's, which mean that it could not reach all of its data.
	Warnings []string
}

func nothingAt(at time.Time) Reading {
	nan := math.NaN()
	return Reading{Totals: scaling.Totals{Time: at, Running: nan, Waiting: nan, Completed: nan, Scraped: at}, Reporting: nan}
}

// Tick returns the last time, up to now, at which totals can be read.
func (s *Source) Tick(now time.Time) time.Time {
	return time.UnixMilli(now.UnixMilli() - now.UnixMilli()%s.interval.Milliseconds())
}

// Read returns the totals at a tick. With an error, every figure is missing.
//
// A scrape is stored some time after the time that it bears, so tasks can turn up
// in an interval that has been read. Read looks at those again, and counts the difference now.
func (s *Source) Read(ctx context.Context, tick time.Time) (Reading, error) {
	before, from := s.recent, tick
	if s.recent = nil; len(before) > 0 && before[len(before)-1].Time.Add(s.interval).Equal(tick) {
		from = before[0].Time
	} else {
		before = nil
	}
	readings, warnings, err := s.query(ctx, s.live, from, tick)
	if err != nil {
		return nothingAt(tick), err
	}
	last := len(readings) - 1
	now := readings[last]
	now.Completed += max(0, completions(readings[:last])-completions(before))
	now.Warnings = warnings
	settled := func(r Reading) bool { return r.Time.Before(now.Scraped) || tick.Sub(r.Time) > scaling.MaxAge }
	s.recent = append(slices.DeleteFunc(readings[:last], settled), readings[last])
	return now, nil
}

func completions(readings []Reading) (sum float64) {
	for _, r := range readings {
		if !math.IsNaN(r.Completed) {
			sum += r.Completed
		}
	}
	return sum
}

// historyTicks is how many ticks one request asks for: half a day's, by default, and a quarter of what Prometheus allows.
const historyTicks = 2880

// History returns totals from one tick up to at most another, and the tick to go on from.
func (s *Source) History(ctx context.Context, from, to time.Time) (_ []Reading, next time.Time, _ error) {
	if end := from.Add((historyTicks - 1) * s.interval); end.Before(to) {
		to = end
	}
	readings, _, err := s.query(ctx, s.history, from, to)
	return readings, to.Add(s.interval), err
}

// Refused reports whether Prometheus would give the same error again.
func Refused(err error) bool {
	answer, ok := errors.AsType[*v1.Error](err)
	return ok && (answer.Type == v1.ErrBadData || answer.Type == v1.ErrExec)
}

// query returns a reading for each tick, oldest first.
func (s *Source) query(ctx context.Context, query string, from, to time.Time) ([]Reading, []string, error) {
	value, warnings, _, err := s.prometheus.QueryRange(ctx, query, v1.Range{Start: from, End: to, Step: s.interval}, v1.WithLookbackDelta(scaling.MaxAge))
	if err != nil {
		return nil, nil, fmt.Errorf("asking Prometheus: %w", err)
	}
	readings := make([]Reading, to.Sub(from)/s.interval+1)
	for i := range readings {
		readings[i] = nothingAt(from.Add(time.Duration(i) * s.interval))
	}
	matrix, _ := value.(model.Matrix) // anything else has no figures
	for _, series := range matrix {
		name := series.Metric[figureLabel]
		for _, point := range series.Values {
			if i := int(point.Timestamp.Time().Sub(from).Round(s.interval) / s.interval); i >= 0 && i < len(readings) {
				readings[i].set(name, float64(point.Value))
			}
		}
	}
	return readings, warnings, nil
}

func (r *Reading) set(figure model.LabelValue, value float64) {
	switch figure {
	case running:
		r.Running = value
	case waiting:
		r.Waiting = value
	case completed:
		r.Completed = value
	case unfiltered:
		r.HasNaN = math.IsNaN(value)
	case reporting:
		r.Reporting = value
	case scraped:
		r.Scraped = time.UnixMilli(int64(math.Round(1000 * value)))
	}
}
