// Package series is the one table of metrics, with their names in Prometheus and in OpenTelemetry.
package series

import (
	"cmp"
	"iter"
	"strings"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/estimator"
)

// A Kind says how values combine.
type Kind uint8

// The kinds.
const (
	Counter Kind = iota // only rises
	Level               // rises and falls, and its sum over pools means something
	Setting             // has no such sum
)

// A Name is what a metric is called and what it means. The unit is for OpenTelemetry.
type Name struct{ Prometheus, OTel, Unit, Help string }

// A Series is one figure of a snapshot.
type Series struct {
	Name
	Kind  Kind
	Value func(*stats) float64
}

type stats = controller.Stats

// All leaves out rates and means, which a backend derives from the counters, over any window.
var All = []Series{
	{Name{"tidepool_workers", "tidepool.worker.count", "{worker}", "Workers that are ready, whether idle or busy."},
		Level, func(s *stats) float64 { return float64(s.Workers) }},
	{Name{"tidepool_starting_workers", "tidepool.worker.starting", "{worker}", "Workers that were asked for and are not ready yet."},
		Level, func(s *stats) float64 { return float64(s.Starting) }},
	{Name{"tidepool_busy_workers", "tidepool.worker.busy", "{worker}", "Workers that are running a task."},
		Level, func(s *stats) float64 { return float64(s.Busy) }},
	{Name{"tidepool_queued_tasks", "tidepool.task.queued", "{task}", "Tasks that wait, blocked submitters included."},
		Level, func(s *stats) float64 { return float64(s.Queued) }},
	{Name{"tidepool_min_workers", "tidepool.worker.min", "{worker}", "The lower bound on workers."},
		Level, func(s *stats) float64 { return float64(s.Min) }},
	{Name{"tidepool_max_workers", "tidepool.worker.max", "{worker}", "The upper bound on workers."},
		Level, func(s *stats) float64 { return float64(s.Max) }},
	{Name{"tidepool_suggested_workers", "tidepool.worker.suggested", "{worker}", "Workers to keep warm, within the bounds."},
		Level, func(s *stats) float64 { return float64(s.Suggested) }},
	{Name{"tidepool_limit_workers", "tidepool.worker.limit", "{worker}", "The most tasks that may run at once."},
		Level, func(s *stats) float64 { return float64(s.Limit) }},
	{Name{"tidepool_wanted_workers", "tidepool.worker.wanted", "{worker}", "Workers that the load could use if there were no bounds; the limit while the downstream is the constraint."},
		Level, func(s *stats) float64 { return float64(s.Wanted) }},
	{Name{"tidepool_target_ratio", "tidepool.pool.target_share", "1", "The share of tasks that should start within the target wait."},
		Setting, func(s *stats) float64 { return s.TargetShare }},
	{Name{"tidepool_paused", "tidepool.pool.paused", "{pool}", "1 if the pool has been told to start no tasks."},
		Level, func(s *stats) float64 { return oneIf(s.Paused) }},
	{Name{"tidepool_stalled", "tidepool.pool.stalled", "{pool}", "1 if tasks waited and none ended in the last interval."},
		Level, func(s *stats) float64 { return oneIf(s.Stalled) }},
	{Name{"tidepool_tasks_submitted_total", "tidepool.task.submitted", "{task}", "Tasks offered, rejected ones included."},
		Counter, func(s *stats) float64 { return float64(s.Submitted) }},
	{Name{"tidepool_tasks_completed_total", "tidepool.task.completed", "{task}", "Tasks that ended, failed ones included."},
		Counter, func(s *stats) float64 { return float64(s.Completed) }},
	{Name{"tidepool_tasks_failed_total", "tidepool.task.failed", "{task}", "Tasks that failed, overloads and timeouts included."},
		Counter, func(s *stats) float64 { return float64(s.Failed) }},
	{Name{"tidepool_tasks_overloaded_total", "tidepool.task.overloaded", "{task}", "Tasks that failed because the downstream had too much to do."},
		Counter, func(s *stats) float64 { return float64(s.Overloaded) }},
	{Name{"tidepool_tasks_timed_out_total", "tidepool.task.timed_out", "{task}", "Tasks that ran out of time, or ended after their caller's deadline."},
		Counter, func(s *stats) float64 { return float64(s.TimedOut) }},
	{Name{"tidepool_tasks_rejected_total", "tidepool.task.rejected", "{task}", "Tasks refused, or given up on, before they started."},
		Counter, func(s *stats) float64 { return float64(s.Rejected) }},
	{Name{"tidepool_tasks_late_total", "tidepool.task.late", "{task}", "Tasks that started after the target wait."},
		Counter, func(s *stats) float64 { return float64(s.Late) }},
	{Name{"tidepool_tasks_lent_total", "tidepool.task.lent", "{task}", "Tasks run for other pools."},
		Counter, func(s *stats) float64 { return float64(s.Lent) }},
	{Name{"tidepool_tasks_borrowed_total", "tidepool.task.borrowed", "{task}", "Tasks that other pools ran."},
		Counter, func(s *stats) float64 { return float64(s.Borrowed) }},
	{Name{"tidepool_worker_starts_total", "tidepool.worker.starts", "{start}", "Workers that became ready."},
		Counter, func(s *stats) float64 { return float64(s.WorkerStarts) }},
	{Name{"tidepool_worker_failed_starts_total", "tidepool.worker.failed_starts", "{start}", "Attempts to start a worker, or to open a connection, that failed."},
		Counter, func(s *stats) float64 { return float64(s.FailedStarts) }},
	{Name{"tidepool_busy_seconds_total", "tidepool.task.run.time", "s", "Time that tasks spent running."},
		Counter, func(s *stats) float64 { return s.BusySeconds }},
	{Name{"tidepool_wait_seconds_total", "tidepool.task.wait.time", "s", "Time that started tasks spent waiting."},
		Counter, func(s *stats) float64 { return s.WaitSeconds }},
}

var (
	// Constraint has a value for each of [Constraints].
	Constraint = Name{"tidepool_constraint", "tidepool.pool.status", "{pool}", "1 for what decides the size at the moment, 0 for the others."}
	// Waits is the histogram.
	Waits = Name{"tidepool_task_wait_seconds", "tidepool.task.wait.duration", "s", "How long each task waited before it started."}
)

// Constraints yields the name of each constraint, with 1 if it decides the size and 0 if not.
func Constraints(s *stats) iter.Seq2[string, float64] {
	return func(yield func(string, float64) bool) {
		for constraint := range estimator.Trial + 1 {
			if !yield(constraint.String(), oneIf(constraint == s.Reason.Constraint)) {
				return
			}
		}
	}
}

// Pool returns a pool's name as a label may hold it.
func Pool(name string) string { return strings.ToValidUTF8(cmp.Or(name, "default"), "\uFFFD") }

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
