# Example Prometheus rules for the dashboard's /metrics. They assume a scrape job named duetime.
# Every dashboard of a namespace reports the same figures, so scrape one address for each namespace.

groups:
  - name: duetime
    rules:
      - alert: DuetimeUnseen
        expr: up{job="duetime"} == 0 or absent(up{job="duetime"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The dashboard cannot be scraped, so no other Duetime alert can fire.

      - alert: DuetimeRedisDown
        expr: duetime_redis_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Redis does not answer, so no job can be enqueued or run.

      - alert: DuetimeNoLeader
        expr: duetime_leader == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No daemon leads, so the schedule does not fire.

      - alert: DuetimeLagging
        expr: duetime_lag_seconds > 30
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Due work has waited {{ $value | humanizeDuration }} to be queued.

      - alert: DuetimeEntryOverdue
        expr: duetime_entry_overdue == 1
        labels: {severity: critical}
        annotations:
          summary: The entry {{ $labels.entry }} did not succeed within its expect_within.

      - alert: DuetimeEntryBroken
        expr: duetime_broken_entries > 0
        labels: {severity: warning}
        annotations:
          summary: An entry cannot be read, and does not fire until it is loaded or set again.

      - alert: DuetimeDueTimesMissed
        expr: increase(duetime_outcomes_total{outcome=~"missed|expired"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Runs were {{ $labels.outcome }}. For an entry, its history says which, and offers a backfill.

      - alert: DuetimeQueueUnserved
        expr: duetime_queue_jobs > 0 and duetime_queue_served == 0 and duetime_queue_paused == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The queue {{ $labels.queue }} has jobs and no worker.

      - alert: DuetimeQueueSlow
        expr: duetime_queue_oldest_wait_seconds > 600 and duetime_queue_paused == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A job has waited {{ $value | humanizeDuration }} on the queue {{ $labels.queue }}.

      - alert: DuetimeHooksUnserved
        expr: duetime_hooks_oldest_wait_seconds > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No live worker or daemon runs the queueing hooks of {{ $labels.name }}.

      - alert: DuetimeJobsFailing
        expr: increase(duetime_outcomes_total{outcome="failed"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Jobs have failed for good. The Failed tab has their tracebacks.

      - alert: DuetimeRedisMayEvict
        expr: duetime_redis_may_evict == 1
        labels: {severity: warning}
        annotations:
          summary: Redis may evict jobs when it is full. Set maxmemory-policy to noeviction.
