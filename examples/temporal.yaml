# Workers for the backlog of a task queue.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: refunds
spec:
  scaleTargetRef:
    name: refunds
  minReplicaCount: 1
  maxReplicaCount: 20
  triggers:
    - type: temporal
      metadata:
        endpoint: temporal-frontend.temporal:7233
        namespace: shop
        taskQueue: refunds
