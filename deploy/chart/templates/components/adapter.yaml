{{- with .Values.adapter }}
{{- if .enabled }}
# For --adapter-config.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: upbeat-adapter
  {{- include "upbeat.metadata" (dict "root" $) | nindent 2 }}
rules:
  # A Pods metric needs each pod's name and labels.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  # For a read of several of these at once, which no HPA makes.
  - apiGroups: [""]
    resources: [namespaces, nodes, services]
    verbs: [list]
  # upbeat keeps its own caBundles right.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1beta1.custom.metrics.k8s.io, v1beta2.custom.metrics.k8s.io]
    verbs: [get, list, watch, patch, update]
---
{{ include "upbeat.binding" (dict "root" $ "name" "upbeat-adapter") }}
{{- if and .apiService.install (or .rules.default .rules.custom .rules.existing) }}
---
# A cluster has one of these. Applying it moves every HPA's Pods and Object metrics to upbeat.
{{ include "upbeat.apiService" (dict "root" $ "group" "custom.metrics.k8s.io" "version" "v1beta1") }}
---
# The HPA controller stays with v1beta1, so it loses no read while this one comes or goes.
{{ include "upbeat.apiService" (dict "root" $ "group" "custom.metrics.k8s.io" "version" "v1beta2" "priority" 90) }}
{{- end }}
{{- end }}
{{- end }}
