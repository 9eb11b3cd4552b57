# Prometheus alert rules for Tidepool. Each fires for one pool of one process, and reads that pool's own goal.
# They need a scrape at least once a minute.
groups:
  - name: tidepool
    rules:
      # Widen the ranges if a task may take over five minutes.
      - alert: TidepoolStalled
        expr: |
          rate(tidepool_tasks_completed_total[5m]) == 0
          and min_over_time(tidepool_busy_workers[5m]) > 0
          and (tidepool_queued_tasks > 0 or rate(tidepool_tasks_rejected_total[5m]) > 0)
          and tidepool_paused == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No task of pool {{ $labels.pool }} is ending, and others wait.
          description: The running tasks may hang. Look at a goroutine profile of {{ $labels.instance }}, and give the tasks deadlines.

      - alert: TidepoolWorkersCannotStart
        expr: |
          rate(tidepool_worker_failed_starts_total[3m]) > 0
          and rate(tidepool_worker_starts_total[3m]) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Pool {{ $labels.pool }} cannot start workers or open connections.
          description: The log of {{ $labels.instance }} has the error.

      - alert: TidepoolTasksTimeOut
        expr: |
          (rate(tidepool_tasks_timed_out_total[3m]) + rate(tidepool_tasks_overloaded_total[3m]))
          / rate(tidepool_tasks_completed_total[3m]) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: In pool {{ $labels.pool }}, {{ $value | humanizePercentage }} of the tasks time out or meet an overload.
          description: Look at the downstream of {{ $labels.instance }}. A higher Max, or more replicas, may make it worse.

      - alert: TidepoolRefusingTasks
        expr: |
          rate(tidepool_tasks_rejected_total[3m]) / rate(tidepool_tasks_submitted_total[3m])
          > 1 - tidepool_target_ratio
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Pool {{ $labels.pool }} loses {{ $value | humanizePercentage }} of its tasks before they start.
          description: The queue on {{ $labels.instance }} is full, or callers give up waiting. Shed load or add capacity.

      - alert: TidepoolMissesGoal
        expr: |
          rate(tidepool_tasks_late_total[5m]) / rate(tidepool_task_wait_seconds_count[5m])
          > 2 * (1 - tidepool_target_ratio)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: In pool {{ $labels.pool }}, {{ $value | humanizePercentage }} of the tasks start after the target wait.
          description: >-
            That is over twice what the goal allows. If tidepool_constraint on {{ $labels.instance }} is max, raise Max or add replicas.
            If it is demand, workers start too slowly for the load's bursts, so raise Min.

      - alert: TidepoolLimitLowered
        expr: sum without (constraint) (avg_over_time(tidepool_constraint{constraint=~"downstream|trial"}[5m])) > 0.5
        for: 10m
        labels: {severity: info}
        annotations:
          summary: Pool {{ $labels.pool }} is holding tasks back to protect its downstream.
          description: More tasks at once get no more done on {{ $labels.instance }}. More replicas will not help, but a faster downstream will.
