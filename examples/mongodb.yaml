# Documents that wait or are being worked on.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: importer
spec:
  secretTargetRef:
    - { parameter: connectionString, name: importer, key: connectionString }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: importer
spec:
  scaleTargetRef:
    name: importer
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
        name: importer
