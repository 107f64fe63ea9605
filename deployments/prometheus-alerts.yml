# Example alerts for a Roost pool. docs/metrics.md describes each metric.
# They assume one pool, scraped as the Prometheus job "roost". Every gateway
# reports the same queue, hence max() and not sum().
groups:
  - name: roost-servers
    rules:
      - alert: RoostServerDown
        expr: up{job="roost"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: RoostNoLeader
        expr: max(roost_leader) == 0 or absent(roost_leader)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No controller leads. Running jobs run on, but none is accepted or started.

      - alert: RoostLeaderFlapping
        expr: max(increase(roost_events_total{type="controller.elected"}[15m])) > 3
        labels: {severity: warning}
        annotations:
          summary: The controller was elected more than three times in 15 minutes.

      - alert: RoostSlowCommits
        expr: histogram_quantile(0.99, sum by (le) (rate(roost_commit_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Commits take {{ $value | humanizeDuration }} at p99. Look at the log's disk and the network between servers.

      - alert: RoostProjectionLagging
        expr: roost_projection_lag_events > 10000
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is {{ $value }} events behind the log."

      - alert: RoostHistoryLagging
        expr: roost_history_lag_events > 100000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot list finished jobs: its cache is behind."

      - alert: RoostDiskFull
        expr: sum(rate(roost_http_requests_total{code="507"}[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: The log's disk is full, and submissions are refused.

      - alert: RoostOverloaded
        expr: sum(rate(roost_http_requests_total{code="429"}[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Clients are being told to slow down.

  - name: roost-pool
    rules:
      - alert: RoostHostsAbsent
        expr: max(roost_hosts{state="Absent"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} hosts are silent. `roost status` names them."

      - alert: RoostHostsUnhealthy
        expr: max(roost_hosts{state="Unhealthy"}) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} hosts have a fault, and take no jobs. `roost status` gives the reasons."

      - alert: RoostSlowStarts
        expr: histogram_quantile(0.9, sum by (le) (rate(roost_job_start_seconds_bucket[10m]))) > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Hosts take {{ $value | humanizeDuration }} to accept a match at p90.

      - alert: RoostQueueStuck
        expr: max(roost_jobs{state="idle"}) > 0 and max(roost_jobs{state="running"}) == 0 and max(roost_cpus{use="free"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Jobs wait on an idle pool. `roost why` gives the reason for each.

      - alert: RoostManyHeldJobs
        expr: max(delta(roost_jobs{state="held"}[30m])) > 100
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} more jobs are held than half an hour ago."

      - alert: RoostLimitSaturated
        expr: max by (limit) (roost_limit_in_use) >= max by (limit) (roost_limit > 0)
        for: 6h
        labels: {severity: info}
        annotations:
          summary: The limit {{ $labels.limit }} has been used up for six hours.
