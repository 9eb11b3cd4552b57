package main

import (
	"cmp"
	"encoding/csv"
	"io"
	"strconv"
	"time"

	"github.com/tidepool/tidepool/internal/simrun"
	"github.com/tidepool/tidepool/sim/baseline"
)

var timelineHeader = []string{"time", "workers", "busy", "queued", "worker_throughput", "suggested", "ceiling", "starting", "arrivals", "completions", "limited_by"}

// A timeline writes a row for each interval, and only the first of a stretch in which nothing happens.
type timeline struct {
	csv      *csv.Writer
	adaptive bool
	most     int // workers, over all replicas

	previous simrun.Snapshot
	row      timelineRow
	written  time.Duration // the time of the last row
}

type timelineRow struct {
	workers, busy, queued        int
	workerThroughput             float64
	suggested, ceiling, starting int
	arrivals, completions        int
	limitedBy                    string
}

func newTimeline(w io.Writer, p baseline.Problem, adaptive bool) *timeline {
	t := &timeline{csv: csv.NewWriter(w), adaptive: adaptive, most: p.Config.Max * p.Model.Replicas, written: -1}
	_ = t.csv.Write(timelineHeader) // the writer keeps its first error for close
	return t
}

func (t *timeline) add(s simrun.Snapshot) {
	workers := s.Workers + s.Starting
	row := timelineRow{
		workers: workers, busy: s.Busy, queued: s.Queued, starting: s.Starting,
		suggested: workers, ceiling: cmp.Or(s.Limit, max(t.most, workers)),
		arrivals: s.Arrivals - t.previous.Arrivals, completions: s.Completions - t.previous.Completions,
	}
	if busy := s.BusySeconds - t.previous.BusySeconds; busy > 0 {
		row.workerThroughput = float64(row.completions) / busy
	}
	if t.adaptive {
		row.suggested, row.limitedBy = s.Suggested, s.Reason.Constraint.String()
	}
	quiet := row == t.row && row.arrivals+row.completions == 0
	t.previous, t.row = s, row
	if !quiet && s.Time > t.written {
		t.write()
	}
}

func (t *timeline) write() {
	r, n := &t.row, strconv.Itoa
	t.written = t.previous.Time
	_ = t.csv.Write([]string{ // the writer keeps its first error for close
		strconv.FormatFloat(float64(t.written)/float64(time.Second), 'f', -1, 64), n(r.workers), n(r.busy), n(r.queued),
		strconv.FormatFloat(r.workerThroughput, 'g', 6, 64), n(r.suggested), n(r.ceiling),
		n(r.starting), n(r.arrivals), n(r.completions), r.limitedBy,
	})
}

// close makes sure of a row for the end of the run.
func (t *timeline) close() error {
	if t.written < t.previous.Time {
		t.write()
	}
	t.csv.Flush()
	return t.csv.Error()
}
