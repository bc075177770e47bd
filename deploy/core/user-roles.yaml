# Written by `npm run generate`. Do not edit.
# Whoever has `view` in a namespace may run `upbeat explain`, `top` and `status` there.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: upbeat-explain
  labels:
    app.kubernetes.io/name: upbeat
    rbac.authorization.k8s.io/aggregate-to-view: "true"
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
  labels:
    app.kubernetes.io/name: upbeat
rules:
  - apiGroups: [explain.upbeat.sh]
    resources: [installations, overviews]
    verbs: [get]
