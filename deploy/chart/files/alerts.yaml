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
          runbook_url: docs/monitoring.md#upbeatdown
      - alert: UpbeatSingleReplica
        expr: count(up{job="upbeat"} == 1) == 1
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Only one upbeat replica runs, so its next restart will fail metric reads.
          runbook_url: docs/monitoring.md#upbeatsinglereplica
      - alert: UpbeatNoLeader
        expr: max(upbeat_leader) == 0 and max(upbeat_observing) == 0
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: No replica holds the Lease, so edits, pauses and wakes from zero wait.
          runbook_url: docs/monitoring.md#upbeatnoleader
      # HPAs read from upbeat only once the APIService has pointed at it, which a trial never does.
      - alert: UpbeatObservingAfterSwitch
        expr: |-
          max(upbeat_observing) == 1
          and sum(max_over_time(upbeat_reads_total{result!="refused"}[7d])) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: upbeat has been switched on, but only observes and reconciles nothing.
          runbook_url: docs/monitoring.md#upbeatobservingafterswitch
      - alert: UpbeatStillObserving
        expr: max(upbeat_observing) == 1
        for: 1d
        labels: { severity: info }
        annotations:
          summary: upbeat has only observed for a day.
          runbook_url: docs/monitoring.md#upbeatstillobserving
      - alert: UpbeatReadsFailing
        expr: |-
          sum(rate(upbeat_reads_total{result=~"unavailable|unknown"}[5m]))
          / sum(rate(upbeat_reads_total[5m])) > 0.1
          unless on () (sum(upbeat_source_down) > 0.05 * sum(max by (state) (upbeat_objects)))
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the HPAs' metric reads get no value."
          runbook_url: docs/monitoring.md#upbeatreadsfailing
      - alert: UpbeatQueriesFailing
        expr: |-
          sum by (instance) (rate(upbeat_queries_total{result="failure"}[5m]))
          / sum by (instance) (rate(upbeat_queries_total[5m])) > 0.1
          unless on (instance) (upbeat_stream_peers > 0 and upbeat_leader == 0)
          unless on () (sum(upbeat_source_down) > 0.05 * sum(max by (state) (upbeat_objects)))
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the queries of {{ $labels.instance }} fail."
          runbook_url: docs/monitoring.md#upbeatqueriesfailing
      - alert: UpbeatQueriesWaiting
        expr: upbeat_queries_waiting > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Queries of {{ $labels.instance }} keep waiting for a slot, so values are getting older.
          runbook_url: docs/monitoring.md#upbeatquerieswaiting
      - alert: UpbeatHpaRoundSlow
        expr: min(upbeat_hpa_round_seconds > 0) > 40
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: The HPA controller visits each HPA only every {{ $value | humanizeDuration }}.
          runbook_url: docs/monitoring.md#upbeathparoundslow
      # The objects behind such a source raise no alert of their own.
      - alert: UpbeatSourceDown
        expr: |-
          max by (namespace, source) (label_replace(upbeat_source_down,
            "namespace", "$1", "object_namespace", "(.*)"))
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.source }} answers no query, so {{ $value }} objects do not follow their load."
          runbook_url: docs/monitoring.md#upbeatsourcedown
      - alert: UpbeatObjectsFailing
        expr: |-
          max by (namespace, object) (label_replace(upbeat_object_problem{kind="ScaledObject",problem="failing"},
            "namespace", "$1", "object_namespace", "(.+)"))
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.object }} is not ready, so its count is held."
          runbook_url: docs/monitoring.md#upbeatobjectsfailing
      - alert: UpbeatObjectsInFallback
        expr: |-
          max by (namespace, object) (label_replace(upbeat_object_problem{problem="fallback"},
            "namespace", "$1", "object_namespace", "(.+)"))
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.object }} runs on its fallback and ignores the load."
          runbook_url: docs/monitoring.md#upbeatobjectsinfallback
      - alert: UpbeatCountsHeld
        expr: |-
          max by (namespace, object) (label_replace(upbeat_object_problem{problem="held"},
            "namespace", "$1", "object_namespace", "(.+)"))
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.object }} cannot scale down, as a result is empty or partial. Its Held condition gives the remedy."
          runbook_url: docs/monitoring.md#upbeatcountsheld
      - alert: UpbeatAtMaximum
        expr: |-
          max by (namespace, object) (label_replace(upbeat_object_problem{problem="maximum"},
            "namespace", "$1", "object_namespace", "(.+)"))
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.object }} asks for more replicas than its maximum allows."
          runbook_url: docs/monitoring.md#upbeatatmaximum
      - alert: UpbeatCapacityMissing
        expr: |-
          max by (namespace, object) (label_replace(upbeat_object_problem{problem="capacity"},
            "namespace", "$1", "object_namespace", "(.+)"))
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.object }} has fewer pods ready than its count."
          runbook_url: docs/monitoring.md#upbeatcapacitymissing
      - alert: UpbeatScaledJobsFailing
        expr: |-
          max by (namespace, object) (label_replace(upbeat_object_problem{kind="ScaledJob",problem="failing"},
            "namespace", "$1", "object_namespace", "(.+)"))
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.object }} is not ready, and may create no Jobs."
          runbook_url: docs/monitoring.md#upbeatscaledjobsfailing
      - alert: UpbeatReconcilesFailing
        expr: |-
          sum(rate(upbeat_reconciles_total{result="failure"}[5m]))
          / sum(rate(upbeat_reconciles_total[5m])) > 0.1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of reconciles fail."
          runbook_url: docs/monitoring.md#upbeatreconcilesfailing
      - alert: UpbeatCertificateExpiring
        expr: (upbeat_certificate_expiry_timestamp_seconds > 0) - time() < 7 * 86400
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: The certificate of {{ $labels.instance }} has {{ $value | humanizeDuration }} left.
          runbook_url: docs/monitoring.md#upbeatcertificateexpiring
      - alert: UpbeatCaBundleWrong
        expr: max(upbeat_ca_bundle_problems) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: upbeat cannot keep a caBundle right, so kube-apiserver may not trust it.
          runbook_url: docs/monitoring.md#upbeatcabundlewrong
      - alert: UpbeatStalling
        expr: avg_over_time(upbeat_event_loop_delay_max_seconds[5m]) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps stalling for {{ $value | humanizeDuration }}, and reads wait."
          runbook_url: docs/monitoring.md#upbeatstalling
