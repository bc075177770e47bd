# Messages in a Solace queue.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: dispatcher
spec:
  secretTargetRef:
    - { parameter: username, name: dispatcher, key: username }
    - { parameter: password, name: dispatcher, key: password }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: dispatcher
spec:
  scaleTargetRef:
    name: dispatcher
  minReplicaCount: 1
  maxReplicaCount: 20
  triggers:
    - type: solace-event-queue
      metadata:
        solaceSempBaseURL: https://broker.example.com:1943
        messageVpn: shop
        queueName: orders
        messageCountTarget: "20"
      authenticationRef:
        name: dispatcher
