{{- if .Values.monitoring.alerts }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: upbeat
  namespace: {{ .Release.Namespace | quote }}
  {{- include "upbeat.metadata" (dict "root" . "labels" .Values.monitoring.labels) | nindent 2 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | replace "runbook_url: docs/monitoring.md" (print "runbook_url: " .Values.monitoring.runbookUrl) | fromYaml | toYaml | nindent 2 }}
{{- end }}
