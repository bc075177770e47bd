# One Job for each video that waits in a Redis list. Each Job takes a video, converts it and ends.
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata:
  name: convert
spec:
  jobTargetRef:
    backoffLimit: 2
    template:
      spec:
        restartPolicy: Never
        containers:
          - name: convert
            image: example.com/convert:1.4
            env:
              - name: REDIS_ADDRESS
                value: redis.queues.svc:6379
  pollingInterval: 10
  maxReplicaCount: 20
  successfulJobsHistoryLimit: 5
  # A video leaves the list when a Job takes it.
  scalingStrategy:
    strategy: accurate
  triggers:
    - type: redis
      metadata:
        addressFromEnv: REDIS_ADDRESS
        listName: videos
        listLength: "1"
