# A token from AWS Secrets Manager, read with upbeat's own identity.
# It needs --allow-secret-store=secretsmanager.eu-west-1.amazonaws.com.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: returns
  annotations:
    upbeat.sh/ignore: doubtful-recipient
spec:
  awsSecretManager:
    region: eu-west-1
    podIdentity:
      provider: aws
    secrets:
      - { parameter: bearerToken, name: metrics, secretKey: token }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: returns
spec:
  scaleTargetRef:
    name: returns
  minReplicaCount: 1
  maxReplicaCount: 20
  triggers:
    - type: prometheus
      metadata:
        serverAddress: https://prometheus.example.com
        query: sum(rate(http_requests_total{app="returns"}[2m]))
        threshold: "100"
        authModes: bearer
      authenticationRef:
        name: returns
