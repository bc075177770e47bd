# A token from Azure Key Vault, read as a service principal.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: vouchers
spec:
  azureKeyVault:
    vaultUri: https://shop.vault.azure.net
    credentials:
      tenantId: 00000000-0000-0000-0000-000000000000
      clientId: 00000000-0000-0000-0000-000000000000
      clientSecret:
        valueFrom:
          secretKeyRef: { name: azure, key: secret }
    secrets:
      - { parameter: bearerToken, name: metrics-token }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: vouchers
spec:
  scaleTargetRef:
    name: vouchers
  minReplicaCount: 1
  maxReplicaCount: 20
  triggers:
    - type: prometheus
      metadata:
        serverAddress: https://prometheus.example.com
        query: sum(rate(http_requests_total{app="vouchers"}[2m]))
        threshold: "100"
        authModes: bearer
      authenticationRef:
        name: vouchers
