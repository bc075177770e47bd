# Whoever has `view` in a namespace may run `upbeat explain`, `top` and `status` there.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: upbeat-explain
  {{- include "upbeat.metadata" (dict "root" . "labels" (dict "rbac.authorization.k8s.io/aggregate-to-view" "true")) | nindent 2 }}
rules:
  - apiGroups: [explain.upbeat.sh]
    resources: [explanations, overviews, surveys]
    verbs: [get]
---
# `upbeat status` shows objects of every namespace, so nobody has this role until it is bound.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: upbeat-status
  {{- include "upbeat.metadata" (dict "root" .) | nindent 2 }}
rules:
  - apiGroups: [explain.upbeat.sh]
    resources: [installations, overviews]
    verbs: [get]
