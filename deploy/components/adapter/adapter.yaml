# Written by `npm run generate`. Do not edit.
# For --adapter-config.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: upbeat-adapter
  labels:
    app.kubernetes.io/name: upbeat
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
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: upbeat-adapter
  labels:
    app.kubernetes.io/name: upbeat
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: upbeat-adapter
subjects:
  - kind: ServiceAccount
    name: upbeat
    namespace: "upbeat"
---
# A cluster has one of these. Applying it moves every HPA's Pods and Object metrics to upbeat.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1beta1.custom.metrics.k8s.io
  labels:
    app.kubernetes.io/name: upbeat
spec:
  group: custom.metrics.k8s.io
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 100
  service:
    name: upbeat
    namespace: "upbeat"
    port: 443
---
# The HPA controller stays with v1beta1, so it loses no read while this one comes or goes.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1beta2.custom.metrics.k8s.io
  labels:
    app.kubernetes.io/name: upbeat
spec:
  group: custom.metrics.k8s.io
  version: v1beta2
  groupPriorityMinimum: 100
  versionPriority: 90
  service:
    name: upbeat
    namespace: "upbeat"
    port: 443
