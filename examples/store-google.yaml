# A token from Google Secret Manager, read with a service account's key.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: stock
spec:
  gcpSecretManager:
    credentials:
      clientSecret:
        valueFrom:
          secretKeyRef: { name: google, key: key.json }
    secrets:
      - { parameter: bearerToken, id: metrics-token }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: stock
spec:
  scaleTargetRef:
    name: stock
  minReplicaCount: 1
  maxReplicaCount: 20
  triggers:
    - type: prometheus
      metadata:
        serverAddress: https://prometheus.example.com
        query: sum(rate(http_requests_total{app="stock"}[2m]))
        threshold: "100"
        authModes: bearer
      authenticationRef:
        name: stock
