# The number that a KQL query gives, read with upbeat's own Azure identity.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: portal
spec:
  podIdentity:
    provider: azure-workload
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: portal
spec:
  scaleTargetRef:
    name: portal
  minReplicaCount: 1
  maxReplicaCount: 20
  triggers:
    - type: azure-log-analytics
      metadata:
        workspaceId: 00000000-0000-0000-0000-000000000000
        query: AppRequests | where TimeGenerated > ago(5m) | summarize count()
        threshold: "3000"
      authenticationRef:
        name: portal
