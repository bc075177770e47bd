# Any metric of Cloud Monitoring, here the depth of a Cloud Tasks queue.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: postman
spec:
  podIdentity:
    provider: gcp
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: postman
spec:
  scaleTargetRef:
    name: postman
  minReplicaCount: 1
  maxReplicaCount: 20
  triggers:
    - type: gcp-stackdriver
      metadata:
        projectId: shop
        filter: metric.type="cloudtasks.googleapis.com/queue/depth" AND resource.labels.queue_id="mail"
        filterDuration: "5"
        targetValue: "50"
      authenticationRef:
        name: postman
