# Prometheus alert rules. Every server on one database reports the same backlog, hence `max`.
groups:
  - name: redrive
    rules:
      - alert: RedriveDeadLettersPilingUp
        expr: |
          max by (queue) (sum by (queue, instance) (redrive_dead_letters))
          - (
            max by (queue) (sum by (queue, instance) (redrive_dead_letters offset 10m))
            or 0 * max by (queue) (redrive_dead_letters)
          ) > 100
        labels: {severity: page}
        annotations:
          summary: "{{ $value }} more dead letters in {{ $labels.queue }} within ten minutes"
          description: Run `redrive groups` to see what broke.
      - alert: RedriveDeadLetterForgotten
        expr: max by (queue, kind) (redrive_oldest_dead_letter_age_seconds) > 86400
        labels: {severity: ticket}
        annotations:
          summary: "A dead {{ $labels.kind }} in {{ $labels.queue }} is over a day old"
      - alert: RedriveStreamBlocked
        expr: max by (queue) (redrive_blocked_streams) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $value }} streams of {{ $labels.queue }} are blocked"
          description: Run `redrive streams blocked`.
      - alert: RedriveQueueUnclaimed
        expr: max by (queue) (redrive_queue_unclaimed) == 1
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Work is due in {{ $labels.queue }}, and no worker claims it"
          description: Start a worker, or check the queue's name. Run `redrive status`.
      - alert: RedriveWorkRunsLong
        expr: max by (queue) (redrive_longest_run_seconds) > 900
        labels: {severity: page}
        annotations:
          summary: "A worker has held work of {{ $labels.queue }} for over 15 minutes"
          description: Its handler may hang. Run `redrive status`.
      - alert: RedriveWorkWaitsLong
        expr: |
          max by (queue) (redrive_longest_wait_seconds) > 900
          unless max by (queue) (redrive_queue_paused + redrive_queue_unclaimed) > 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "Work in {{ $labels.queue }} has been due for over 15 minutes"
          description: Its workers are behind. Run `redrive list --state pending`.
      - alert: RedriveTaskPaused
        expr: max(redrive_tasks{state="paused"}) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: A redrive is paused and waits for someone
          description: Run `redrive tasks`.
      - alert: RedriveDatabaseDown
        expr: redrive_database_up == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot read its database"
      - alert: RedriveCallsRefused
        expr: sum by (reason) (rate(redrive_refusals_total[5m])) > 1
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "Calls keep being refused as {{ $labels.reason }}; the server's log says whose"
