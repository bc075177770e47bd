# Events that a consumer group has not checkpointed.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: tracker
spec:
  secretTargetRef:
    - { parameter: connection, name: tracker, key: connection }
    - { parameter: storageConnection, name: tracker, key: storageConnection }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: tracker
spec:
  scaleTargetRef:
    name: tracker
  minReplicaCount: 1
  maxReplicaCount: 20
  triggers:
    - type: azure-eventhub
      metadata:
        consumerGroup: tracking
        checkpointStrategy: blobMetadata
        blobContainer: checkpoints
      authenticationRef:
        name: tracker
