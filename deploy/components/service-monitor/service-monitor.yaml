# Written by `npm run generate`. Do not edit.
# Prometheus scrapes as this account, which may do nothing else.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: upbeat-scraper
  namespace: "upbeat"
  labels:
    app.kubernetes.io/name: upbeat
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: upbeat-scraper
  namespace: "upbeat"
  annotations:
    kubernetes.io/service-account.name: upbeat-scraper
  labels:
    app.kubernetes.io/name: upbeat
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: upbeat-scraper
  labels:
    app.kubernetes.io/name: upbeat
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: upbeat-scraper
  labels:
    app.kubernetes.io/name: upbeat
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: upbeat-scraper
subjects:
  - kind: ServiceAccount
    name: upbeat-scraper
    namespace: "upbeat"
---
# The job label is the Service's name, upbeat, which the alerts and the dashboard rely on.
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: upbeat
  namespace: "upbeat"
  labels:
    app.kubernetes.io/name: upbeat
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: upbeat
  endpoints:
    - port: https
      scheme: https
      path: /metrics
      interval: 30s
      authorization:
        credentials: { name: upbeat-scraper, key: token }
      tlsConfig:
        serverName: upbeat.upbeat.svc
        ca:
          secret: { name: "upbeat-tls", key: ca.crt }
