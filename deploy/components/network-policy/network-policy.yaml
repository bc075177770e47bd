# Written by `npm run generate`. Do not edit.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: upbeat
  namespace: "upbeat"
  labels:
    app.kubernetes.io/name: upbeat
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: upbeat
  policyTypes: [Ingress]
  ingress:
    # kube-apiserver calls this port, from addresses that differ by cluster.
    - ports:
        - port: https
    # Followers call the leader for its stream.
    - ports:
        - port: https
      from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: upbeat
    - ports:
        - port: metrics
        - port: https
      from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
