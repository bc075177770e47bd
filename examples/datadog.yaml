# The newest point of a Datadog query.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: resizer
spec:
  secretTargetRef:
    - { parameter: apiKey, name: resizer, key: apiKey }
    - { parameter: appKey, name: resizer, key: appKey }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: resizer
spec:
  scaleTargetRef:
    name: resizer
  minReplicaCount: 1
  maxReplicaCount: 20
  triggers:
    - type: datadog
      metadata:
        query: sum:jobs.waiting{app:shop}
        queryValue: "50"
        age: "120"
      authenticationRef:
        name: resizer
