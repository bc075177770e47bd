{{- $budget := .Values.podDisruptionBudget }}
{{- $bound := pick $budget "minAvailable" "maxUnavailable" }}
{{- if gt (len $bound) 1 }}
{{- fail "podDisruptionBudget takes minAvailable or maxUnavailable; remove one" }}
{{- end }}
{{- if $budget.enabled }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: upbeat
  namespace: {{ .Release.Namespace | quote }}
  {{- include "upbeat.metadata" (dict "root" .) | nindent 2 }}
spec:
  {{- $bound | default (dict "maxUnavailable" 1) | toYaml | nindent 2 }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "upbeat.labels" . | nindent 6 }}
{{- end }}
