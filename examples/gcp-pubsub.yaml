# A replica for every 20 undelivered messages, read with upbeat's own Google identity.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: fulfilment
spec:
  podIdentity:
    provider: gcp
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: fulfilment
spec:
  scaleTargetRef:
    name: fulfilment
  minReplicaCount: 1
  maxReplicaCount: 20
  triggers:
    - type: gcp-pubsub
      metadata:
        subscriptionName: orders
        value: "20"
      authenticationRef:
        name: fulfilment
