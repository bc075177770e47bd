# Documents that wait or are being worked on.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: bookkeeper
spec:
  secretTargetRef:
    - { parameter: connectionString, name: bookkeeper, key: connectionString }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: bookkeeper
spec:
  scaleTargetRef:
    name: bookkeeper
  minReplicaCount: 1
  maxReplicaCount: 20
  triggers:
    - type: mongodb
      metadata:
        dbName: shop
        collection: jobs
        query: '{"state": {"$in": ["waiting", "running"]}}'
        queryValue: "10"
      authenticationRef:
        name: bookkeeper
