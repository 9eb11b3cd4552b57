package config

// placeholder stands in a query for the workload's selector.
const placeholder = "$selector"

// A preset is the queries for one exporter.
type preset struct {
	Queries
	queueInPods bool
}

var presets = map[string]preset{
	// Package metrics.
	"tidepool": {queueInPods: true, Queries: Queries{
		Running: `tidepool_busy_workers{$selector}`,
		// More replicas would not shorten a queue that the downstream causes.
		Waiting:   `tidepool_queued_tasks{$selector} * ignoring (constraint) (1 - tidepool_constraint{constraint="downstream",$selector})`,
		Completed: `tidepool_tasks_completed_total{$selector}`,
	}},

	// github.com/danihodovic/celery-exporter. Each copy of it reports every worker and queue.
	"celery": {Queries: Queries{
		// It keeps the series of a worker that has gone for ten minutes.
		Running: `max by (hostname) (celery_worker_tasks_active{$selector} and celery_worker_up{$selector} == 1)`,
		Waiting: `max by (queue_name) (celery_queue_length{$selector})`,
		// A worker has no counters before its first task, so its gauge stands in as a zero.
		Completed: `label_replace({__name__=~"celery_task_(succeeded|failed|retried)_total",$selector}, "outcome", "$1", "__name__", "(.+)")` +
			` or 0 * celery_worker_tasks_active{$selector}`,
		PodLabels: []string{"hostname"},
	}},

	// github.com/Strech/sidekiq-prometheus-exporter. Each copy of it reports the totals that are in Redis.
	"sidekiq": {Queries: Queries{
		Running:   `max(sidekiq_busy_workers{$selector})`,
		Waiting:   `max(sidekiq_enqueued_jobs{$selector})`,
		Completed: `max(sidekiq_processed_jobs_total{$selector})`,
		PodLabels: []string{},
	}},

	// vLLM's own server.
	"vllm": {queueInPods: true, Queries: Queries{
		Running:   `vllm:num_requests_running{$selector}`,
		Waiting:   `vllm:num_requests_waiting{$selector}`,
		Completed: `vllm:request_success_total{$selector}`,
	}},
}
