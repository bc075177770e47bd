{{- if .Values.monitoring.serviceMonitor }}
# The job label is the Service's name, upbeat, which the alerts and the dashboard rely on.
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: upbeat
  namespace: {{ .Release.Namespace | quote }}
  {{- include "upbeat.metadata" (dict "root" . "labels" .Values.monitoring.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "upbeat.labels" . | nindent 6 }}
  endpoints:
    - port: https
      scheme: https
      path: /metrics
      interval: 30s
      authorization:
        credentials: { name: upbeat-scraper, key: token }
      tlsConfig:
        serverName: upbeat.{{ .Release.Namespace }}.svc
        ca:
          secret: { name: {{ .Values.monitoring.caSecret | quote }}, key: ca.crt }
---
# Prometheus scrapes as this account, which may do nothing else.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: upbeat-scraper
  namespace: {{ .Release.Namespace | quote }}
  {{- include "upbeat.metadata" (dict "root" .) | nindent 2 }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: upbeat-scraper
  namespace: {{ .Release.Namespace | quote }}
  {{- include "upbeat.metadata" (dict "root" . "annotations" (dict "kubernetes.io/service-account.name" "upbeat-scraper")) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: upbeat-scraper
  {{- include "upbeat.metadata" (dict "root" .) | nindent 2 }}
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: upbeat-scraper
  {{- include "upbeat.metadata" (dict "root" .) | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: upbeat-scraper
subjects:
  - kind: ServiceAccount
    name: upbeat-scraper
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
