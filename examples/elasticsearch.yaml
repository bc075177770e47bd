# The number of documents that a search finds.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: crawler
spec:
  secretTargetRef:
    - { parameter: username, name: crawler, key: username }
    - { parameter: password, name: crawler, key: password }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: crawler
spec:
  scaleTargetRef:
    name: crawler
  minReplicaCount: 1
  maxReplicaCount: 20
  triggers:
    - type: elasticsearch
      metadata:
        addresses: https://search.example.com:9200
        index: tasks
        query: '{"size": 0, "track_total_hits": true, "query": {"term": {"done": false}}}'
        valueLocation: hits.total.value
        targetValue: "100"
      authenticationRef:
        name: crawler
