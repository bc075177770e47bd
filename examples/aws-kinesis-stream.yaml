# A replica for every two open shards.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: clicks
spec:
  podIdentity:
    provider: aws
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: clicks
spec:
  scaleTargetRef:
    name: clicks
  minReplicaCount: 1
  maxReplicaCount: 20
  triggers:
    - type: aws-kinesis-stream
      metadata:
        streamName: clicks
        shardCount: "2"
        awsRegion: eu-west-1
      authenticationRef:
        name: clicks
