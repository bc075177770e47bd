# A plain Prometheus rule file. docs/monitoring.md has a runbook entry under each alert's name.
groups:
  - name: upbeat
    rules:
      - alert: UpbeatDown
        expr: absent(up{job="upbeat"} == 1)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No upbeat replica answers, so workloads hold their counts and none wakes from zero.
      - alert: UpbeatSingleReplica
        expr: count(up{job="upbeat"} == 1) == 1
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Only one upbeat replica runs, so its next restart will fail metric reads.
      - alert: UpbeatNoLeader
        expr: max(upbeat_leader) == 0 and max(upbeat_observing) == 0
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: No replica holds the Lease, so edits, pauses and wakes from zero wait.
      # HPAs read from upbeat only once the APIService has pointed at it, which a trial never does.
      - alert: UpbeatObservingAfterSwitch
        expr: |-
          max(upbeat_observing) == 1
          and sum(max_over_time(upbeat_reads_total{result!="refused"}[7d])) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: upbeat has been switched on, but only observes and reconciles nothing.
      - alert: UpbeatStillObserving
        expr: max(upbeat_observing) == 1
        for: 1d
        labels: { severity: info }
        annotations:
          summary: upbeat has only observed for a day.
      - alert: UpbeatReadsFailing
        expr: |-
          sum(rate(upbeat_reads_total{result=~"unavailable|unknown"}[5m]))
          / sum(rate(upbeat_reads_total[5m])) > 0.1
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the HPAs' metric reads get no value."
      - alert: UpbeatQueriesFailing
        expr: |-
          sum by (instance) (rate(upbeat_queries_total{result="failure"}[5m]))
          / sum by (instance) (rate(upbeat_queries_total[5m])) > 0.1
          unless on (instance) (upbeat_stream_peers > 0 and upbeat_leader == 0)
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the queries of {{ $labels.instance }} fail."
      - alert: UpbeatQueriesWaiting
        expr: upbeat_queries_waiting > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Queries of {{ $labels.instance }} keep waiting for a slot, so values are getting older.
      - alert: UpbeatHpaRoundSlow
        expr: min(upbeat_hpa_round_seconds > 0) > 40
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: The HPA controller visits each HPA only every {{ $value | humanizeDuration }}.
      - alert: UpbeatObjectsFailing
        expr: max(upbeat_objects{state="failing"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "ScaledObjects that are not ready: {{ $value }}."
      - alert: UpbeatObjectsInFallback
        expr: max(upbeat_objects{state="fallback"}) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "ScaledObjects that run on their fallback and ignore the load: {{ $value }}."
      - alert: UpbeatCountsHeld
        expr: max(upbeat_objects_held) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "ScaledObjects that cannot scale down, as a result is empty or partial: {{ $value }}. upbeat status gives the remedy."
      - alert: UpbeatScaledJobsFailing
        expr: max(upbeat_scaled_jobs{state="failing"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "ScaledJobs that are not ready: {{ $value }}."
      - alert: UpbeatReconcilesFailing
        expr: |-
          sum(rate(upbeat_reconciles_total{result="failure"}[5m]))
          / sum(rate(upbeat_reconciles_total[5m])) > 0.1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of reconciles fail."
      - alert: UpbeatCertificateExpiring
        expr: (upbeat_certificate_expiry_timestamp_seconds > 0) - time() < 7 * 86400
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: The certificate of {{ $labels.instance }} has {{ $value | humanizeDuration }} left.
      - alert: UpbeatCaBundleWrong
        expr: max(upbeat_ca_bundle_problems) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: upbeat cannot keep a caBundle right, so kube-apiserver may not trust it.
      - alert: UpbeatStalling
        expr: avg_over_time(upbeat_event_loop_delay_max_seconds[5m]) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps stalling for {{ $value | humanizeDuration }}, and reads wait."
