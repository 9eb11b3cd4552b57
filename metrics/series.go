package metrics

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tidepool/tidepool/controller"
)

// A series is one figure of a snapshot.
type series struct {
	name, help string
	value      func(*stats) float64
}

type stats = controller.Stats

// Rates and means are left out: Prometheus derives them from the counters, over any window.
var allSeries = []series{
	{"tidepool_workers", "Workers that are ready, whether idle or busy.",
		func(s *stats) float64 { return float64(s.Workers) }},
	{"tidepool_starting_workers", "Workers that were asked for and are not ready yet.",
		func(s *stats) float64 { return float64(s.Starting) }},
	{"tidepool_busy_workers", "Workers that are running a task.",
		func(s *stats) float64 { return float64(s.Busy) }},
	{"tidepool_queued_tasks", "Tasks that wait, blocked submitters included.",
		func(s *stats) float64 { return float64(s.Queued) }},
	{"tidepool_min_workers", "The lower bound on workers.",
		func(s *stats) float64 { return float64(s.Min) }},
	{"tidepool_max_workers", "The upper bound on workers.",
		func(s *stats) float64 { return float64(s.Max) }},
	{"tidepool_suggested_workers", "Workers to keep warm, within the bounds.",
		func(s *stats) float64 { return float64(s.Suggested) }},
	{"tidepool_limit_workers", "The most tasks that may run at once.",
		func(s *stats) float64 { return float64(s.Limit) }},
	{"tidepool_wanted_workers", "Workers that the load could use if there were no bounds; the ceiling while the downstream is the constraint.",
		func(s *stats) float64 { return float64(s.Wanted) }},
	{"tidepool_paused", "1 if the pool has been told to start no tasks.",
		func(s *stats) float64 { return oneIf(s.Paused) }},
	{"tidepool_stalled", "1 if tasks waited and none ended in the last interval.",
		func(s *stats) float64 { return oneIf(s.Stalled) }},
	{"tidepool_tasks_submitted_total", "Tasks offered, rejected ones included.",
		func(s *stats) float64 { return float64(s.Submitted) }},
	{"tidepool_tasks_completed_total", "Tasks that ended, failed ones included.",
		func(s *stats) float64 { return float64(s.Completed) }},
	{"tidepool_tasks_failed_total", "Tasks that failed, overloads and timeouts included.",
		func(s *stats) float64 { return float64(s.Failed) }},
	{"tidepool_tasks_overloaded_total", "Tasks that failed because the downstream had too much to do.",
		func(s *stats) float64 { return float64(s.Overloaded) }},
	{"tidepool_tasks_rejected_total", "Tasks refused, or given up on, before they started.",
		func(s *stats) float64 { return float64(s.Rejected) }},
	{"tidepool_tasks_late_total", "Tasks that started after the target wait.",
		func(s *stats) float64 { return float64(s.Late) }},
	{"tidepool_tasks_lent_total", "Tasks run for other pools.",
		func(s *stats) float64 { return float64(s.Lent) }},
	{"tidepool_tasks_borrowed_total", "Tasks that other pools ran.",
		func(s *stats) float64 { return float64(s.Borrowed) }},
	{"tidepool_worker_starts_total", "Workers that became ready.",
		func(s *stats) float64 { return float64(s.WorkerStarts) }},
	{"tidepool_busy_seconds_total", "Time that tasks spent running.",
		func(s *stats) float64 { return s.BusySeconds }},
	{"tidepool_wait_seconds_total", "Time that started tasks spent waiting.",
		func(s *stats) float64 { return s.WaitSeconds }},
}

// kind follows from the name, as Prometheus's conventions have it.
func (s series) kind() prometheus.ValueType {
	if strings.HasSuffix(s.name, "_total") {
		return prometheus.CounterValue
	}
	return prometheus.GaugeValue
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
