# Written by `npm run generate`. Do not edit.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: upbeat
  namespace: "upbeat"
  labels:
    app.kubernetes.io/name: upbeat
spec:
  groups:
  - name: upbeat
    rules:
    - alert: UpbeatDown
      annotations:
        runbook_url: docs/monitoring.md#upbeatdown
        summary: No upbeat replica answers, so workloads hold their counts and none
          wakes from zero.
      expr: absent(up{job="upbeat"} == 1)
      for: 2m
      labels:
        severity: critical
    - alert: UpbeatSingleReplica
      annotations:
        runbook_url: docs/monitoring.md#upbeatsinglereplica
        summary: Only one upbeat replica runs, so its next restart will fail metric
          reads.
      expr: count(up{job="upbeat"} == 1) == 1
      for: 30m
      labels:
        severity: warning
    - alert: UpbeatNoLeader
      annotations:
        runbook_url: docs/monitoring.md#upbeatnoleader
        summary: No replica holds the Lease, so edits, pauses and wakes from zero wait.
      expr: max(upbeat_leader) == 0 and max(upbeat_observing) == 0
      for: 3m
      labels:
        severity: critical
    - alert: UpbeatObservingAfterSwitch
      annotations:
        runbook_url: docs/monitoring.md#upbeatobservingafterswitch
        summary: upbeat has been switched on, but only observes and reconciles nothing.
      expr: |-
        max(upbeat_observing) == 1
        and sum(max_over_time(upbeat_reads_total{result!="refused"}[7d])) > 0
      for: 10m
      labels:
        severity: critical
    - alert: UpbeatStillObserving
      annotations:
        runbook_url: docs/monitoring.md#upbeatstillobserving
        summary: upbeat has only observed for a day.
      expr: max(upbeat_observing) == 1
      for: 1d
      labels:
        severity: info
    - alert: UpbeatReadsFailing
      annotations:
        runbook_url: docs/monitoring.md#upbeatreadsfailing
        summary: '{{ $value | humanizePercentage }} of the HPAs'' metric reads get no
          value.'
      expr: |-
        sum(rate(upbeat_reads_total{result=~"unavailable|unknown"}[5m]))
        / sum(rate(upbeat_reads_total[5m])) > 0.1
        unless on () (sum(upbeat_source_down) > 0.05 * sum(max by (state) (upbeat_objects)))
      for: 10m
      labels:
        severity: critical
    - alert: UpbeatQueriesFailing
      annotations:
        runbook_url: docs/monitoring.md#upbeatqueriesfailing
        summary: '{{ $value | humanizePercentage }} of the queries of {{ $labels.instance
          }} fail.'
      expr: |-
        sum by (instance) (rate(upbeat_queries_total{result="failure"}[5m]))
        / sum by (instance) (rate(upbeat_queries_total[5m])) > 0.1
        unless on (instance) (upbeat_stream_peers > 0 and upbeat_leader == 0)
        unless on () (sum(upbeat_source_down) > 0.05 * sum(max by (state) (upbeat_objects)))
      for: 10m
      labels:
        severity: warning
    - alert: UpbeatQueriesWaiting
      annotations:
        runbook_url: docs/monitoring.md#upbeatquerieswaiting
        summary: Queries of {{ $labels.instance }} keep waiting for a slot, so values
          are getting older.
      expr: upbeat_queries_waiting > 0
      for: 15m
      labels:
        severity: warning
    - alert: UpbeatHpaRoundSlow
      annotations:
        runbook_url: docs/monitoring.md#upbeathparoundslow
        summary: The HPA controller visits each HPA only every {{ $value | humanizeDuration
          }}.
      expr: min(upbeat_hpa_round_seconds > 0) > 40
      for: 30m
      labels:
        severity: warning
    - alert: UpbeatSourceDown
      annotations:
        runbook_url: docs/monitoring.md#upbeatsourcedown
        summary: '{{ $labels.source }} answers no query, so {{ $value }} objects do
          not follow their load.'
      expr: |-
        max by (namespace, source) (label_replace(upbeat_source_down,
          "namespace", "$1", "object_namespace", "(.*)"))
      for: 5m
      labels:
        severity: critical
    - alert: UpbeatObjectsFailing
      annotations:
        runbook_url: docs/monitoring.md#upbeatobjectsfailing
        summary: '{{ $labels.namespace }}/{{ $labels.object }} is not ready, so its
          count is held.'
      expr: |-
        max by (namespace, object) (label_replace(upbeat_object_problem{kind="ScaledObject",problem="failing"},
          "namespace", "$1", "object_namespace", "(.+)"))
      for: 15m
      labels:
        severity: warning
    - alert: UpbeatObjectsInFallback
      annotations:
        runbook_url: docs/monitoring.md#upbeatobjectsinfallback
        summary: '{{ $labels.namespace }}/{{ $labels.object }} runs on its fallback
          and ignores the load.'
      expr: |-
        max by (namespace, object) (label_replace(upbeat_object_problem{problem="fallback"},
          "namespace", "$1", "object_namespace", "(.+)"))
      for: 10m
      labels:
        severity: warning
    - alert: UpbeatCountsHeld
      annotations:
        runbook_url: docs/monitoring.md#upbeatcountsheld
        summary: '{{ $labels.namespace }}/{{ $labels.object }} cannot scale down, as
          a result is empty or partial. Its Held condition gives the remedy.'
      expr: |-
        max by (namespace, object) (label_replace(upbeat_object_problem{problem="held"},
          "namespace", "$1", "object_namespace", "(.+)"))
      for: 15m
      labels:
        severity: warning
    - alert: UpbeatAtMaximum
      annotations:
        runbook_url: docs/monitoring.md#upbeatatmaximum
        summary: '{{ $labels.namespace }}/{{ $labels.object }} asks for more replicas
          than its maximum allows.'
      expr: |-
        max by (namespace, object) (label_replace(upbeat_object_problem{problem="maximum"},
          "namespace", "$1", "object_namespace", "(.+)"))
      for: 30m
      labels:
        severity: warning
    - alert: UpbeatCapacityMissing
      annotations:
        runbook_url: docs/monitoring.md#upbeatcapacitymissing
        summary: '{{ $labels.namespace }}/{{ $labels.object }} has fewer pods ready
          than its count.'
      expr: |-
        max by (namespace, object) (label_replace(upbeat_object_problem{problem="capacity"},
          "namespace", "$1", "object_namespace", "(.+)"))
      for: 15m
      labels:
        severity: warning
    - alert: UpbeatScaledJobsFailing
      annotations:
        runbook_url: docs/monitoring.md#upbeatscaledjobsfailing
        summary: '{{ $labels.namespace }}/{{ $labels.object }} is not ready, and may
          create no Jobs.'
      expr: |-
        max by (namespace, object) (label_replace(upbeat_object_problem{kind="ScaledJob",problem="failing"},
          "namespace", "$1", "object_namespace", "(.+)"))
      for: 15m
      labels:
        severity: warning
    - alert: UpbeatReconcilesFailing
      annotations:
        runbook_url: docs/monitoring.md#upbeatreconcilesfailing
        summary: '{{ $value | humanizePercentage }} of reconciles fail.'
      expr: |-
        sum(rate(upbeat_reconciles_total{result="failure"}[5m]))
        / sum(rate(upbeat_reconciles_total[5m])) > 0.1
      for: 15m
      labels:
        severity: warning
    - alert: UpbeatCertificateExpiring
      annotations:
        runbook_url: docs/monitoring.md#upbeatcertificateexpiring
        summary: The certificate of {{ $labels.instance }} has {{ $value | humanizeDuration
          }} left.
      expr: (upbeat_certificate_expiry_timestamp_seconds > 0) - time() < 7 * 86400
      for: 1h
      labels:
        severity: warning
    - alert: UpbeatCaBundleWrong
      annotations:
        runbook_url: docs/monitoring.md#upbeatcabundlewrong
        summary: upbeat cannot keep a caBundle right, so kube-apiserver may not trust
          it.
      expr: max(upbeat_ca_bundle_problems) > 0
      for: 5m
      labels:
        severity: critical
    - alert: UpbeatStalling
      annotations:
        runbook_url: docs/monitoring.md#upbeatstalling
        summary: '{{ $labels.instance }} keeps stalling for {{ $value | humanizeDuration
          }}, and reads wait.'
      expr: avg_over_time(upbeat_event_loop_delay_max_seconds[5m]) > 1
      for: 10m
      labels:
        severity: warning
