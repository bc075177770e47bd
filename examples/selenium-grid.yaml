# One node for each Chrome session that runs or waits.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: chrome
spec:
  scaleTargetRef:
    name: chrome
  minReplicaCount: 1
  maxReplicaCount: 20
  triggers:
    - type: selenium-grid
      metadata:
        url: http://selenium-hub.selenium:4444/graphql
        browserName: chrome
        platformName: linux
