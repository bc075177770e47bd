# A token from Vault, which a ServiceAccount of this namespace signs in to.
# It needs the opt-in rule in deploy/components/service-account-tokens.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: pricing
spec:
  hashiCorpVault:
    address: https://vault.example.com:8200
    authentication: kubernetes
    mount: kubernetes
    role: pricing
    credential:
      serviceAccountName: pricing
    secrets:
      - { parameter: bearerToken, path: secret/data/metrics, key: token }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: pricing
spec:
  scaleTargetRef:
    name: pricing
  minReplicaCount: 1
  maxReplicaCount: 20
  triggers:
    - type: prometheus
      metadata:
        serverAddress: https://prometheus.example.com
        query: sum(rate(http_requests_total{app="pricing"}[2m]))
        threshold: "100"
        authModes: bearer
      authenticationRef:
        name: pricing
