# One runner for each queued or running job of an organisation that asks for the label gpu.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: gpu-runners
spec:
  secretTargetRef:
    - { parameter: personalAccessToken, name: gpu-runners, key: personalAccessToken }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata:
  name: gpu-runners
spec:
  maxReplicaCount: 50
  jobTargetRef:
    template:
      spec:
        restartPolicy: Never
        containers:
          - name: runner
            image: runner:1
  triggers:
    - type: github-runner
      metadata:
        owner: shop
        runnerScope: org
        labels: gpu
      authenticationRef:
        name: gpu-runners
