# One agent for each unfinished job of a pool whose demands these agents meet.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: agents
spec:
  secretTargetRef:
    - { parameter: personalAccessToken, name: agents, key: personalAccessToken }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata:
  name: agents
spec:
  maxReplicaCount: 50
  jobTargetRef:
    template:
      spec:
        restartPolicy: Never
        containers:
          - name: runner
            image: agent:1
  triggers:
    - type: azure-pipelines
      metadata:
        organizationURL: https://dev.azure.com/shop
        poolName: linux
        demands: maven,docker
      authenticationRef:
        name: agents
