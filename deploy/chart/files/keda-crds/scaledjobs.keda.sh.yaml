# Written by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: scaledjobs.keda.sh
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: keda.sh
  scope: Namespaced
  names:
    kind: ScaledJob
    listKind: ScaledJobList
    plural: scaledjobs
    singular: scaledjob
    shortNames:
      - sj
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Min
          jsonPath: .spec.minReplicaCount
          type: integer
        - name: Max
          jsonPath: .spec.maxReplicaCount
          type: integer
        - name: Ready
          jsonPath: .status.conditions[?(@.type=="Ready")].status
          type: string
        - name: Active
          jsonPath: .status.conditions[?(@.type=="Active")].status
          type: string
        - name: Paused
          jsonPath: .status.conditions[?(@.type=="Paused")].status
          type: string
        - name: Triggers
          jsonPath: .status.triggersTypes
          type: string
        - name: Authentications
          jsonPath: .status.authenticationsTypes
          type: string
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
        - name: Reason
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
          type: string
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: Creates Jobs on the values of its triggers.
          required:
            - spec
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              properties:
                jobTargetRef:
                  type: object
                  properties:
                    template:
                      type: object
                      properties:
                        metadata:
                          type: object
                          properties:
                            labels:
                              description: The pods' labels.
                              type: object
                              additionalProperties:
                                type: string
                          description: The pods' labels and annotations.
                          x-kubernetes-preserve-unknown-fields: true
                        spec:
                          type: object
                          properties:
                            containers:
                              type: array
                              items:
                                type: object
                                properties:
                                  name:
                                    type: string
                                    description: The container's name.
                                required:
                                  - name
                                description: A container, as in a Pod.
                                x-kubernetes-preserve-unknown-fields: true
                              description: The containers that do the work.
                            restartPolicy:
                              description: Never or OnFailure, the default.
                              type: string
                          required:
                            - containers
                          description: The pods' spec. kubectl explain pod.spec has its other fields.
                          x-kubernetes-preserve-unknown-fields: true
                      description: The pods that each Job runs.
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                    - template
                  description: The spec of each Job. kubectl explain job.spec has its other fields.
                  x-kubernetes-preserve-unknown-fields: true
                pollingInterval:
                  description: The longest time between queries, in seconds. Default 30.
                  type: integer
                  minimum: 1
                  format: int32
                triggers:
                  minItems: 1
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        minLength: 1
                        description: The kind of source, such as prometheus or cron.
                      name:
                        description: The name by which a formula refers to this trigger.
                        type: string
                      metadata:
                        type: object
                        additionalProperties:
                          type: string
                        description: The settings of this trigger type. Quote numbers.
                      metricType:
                        description: AverageValue (the default), Value or, for cpu and memory, Utilization.
                        type: string
                      useCachedMetrics:
                        description: Query only once per pollingInterval.
                        type: boolean
                      authenticationRef:
                        description: Where this trigger's credentials come from.
                        type: object
                        properties:
                          name:
                            type: string
                            description: The name of the object that holds the credentials.
                          kind:
                            description: Its kind. Default TriggerAuthentication.
                            type: string
                            enum:
                              - TriggerAuthentication
                              - ClusterTriggerAuthentication
                        required:
                          - name
                    required:
                      - type
                      - metadata
                  description: The sources that drive scaling.
                minReplicaCount:
                  description: Spare Jobs to keep on top of the demand. Default 0.
                  type: integer
                  minimum: 0
                  format: int32
                maxReplicaCount:
                  description: The most unfinished Jobs. Default 100.
                  type: integer
                  minimum: 1
                  format: int32
                successfulJobsHistoryLimit:
                  description: How many completed Jobs to keep. Default 100.
                  type: integer
                  minimum: 0
                  format: int32
                failedJobsHistoryLimit:
                  description: How many failed Jobs to keep. Default 100.
                  type: integer
                  minimum: 0
                  format: int32
                envSourceContainerName:
                  description: "The container of the template whose environment triggers may read. Default: the first."
                  type: string
                rollout:
                  description: What a change of jobTargetRef does to unfinished Jobs.
                  type: object
                  properties:
                    strategy:
                      type: string
                      enum:
                        - gradual
                        - immediate
                        - default
                      description: Unfinished Jobs run on if this is unset or gradual. immediate deletes them, and default is its older name.
                    propagationPolicy:
                      type: string
                      enum:
                        - foreground
                        - background
                      description: With foreground, a deleted Job counts until its pods are gone. Default background.
                rolloutStrategy:
                  description: The old form of rollout.strategy, which it outranks.
                  type: string
                  enum:
                    - gradual
                    - immediate
                    - default
                scalingStrategy:
                  description: How values become a number of Jobs.
                  type: object
                  properties:
                    strategy:
                      type: string
                      enum:
                        - default
                        - custom
                        - accurate
                        - eager
                      description: How the Jobs that exist are set against the demand.
                    customScalingQueueLengthDeduction:
                      type: integer
                      description: Under custom, taken off the demand. Default 0.
                      format: int32
                    customScalingRunningJobPercentage:
                      type: string
                      description: Under custom, the share of unfinished Jobs taken off the demand, such as "0.5".
                    pendingPodConditions:
                      type: array
                      items:
                        type: string
                      description: "A Job is pending until one of its pods has all these conditions. Default: until one runs."
                    multipleScalersCalculation:
                      type: string
                      enum:
                        - min
                        - avg
                        - sum
                        - max
                      description: How the active triggers are combined. Default max.
              required:
                - jobTargetRef
                - triggers
              description: Which Jobs to create, on which signals and within which bounds.
            status:
              type: object
              properties:
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        description: Ready, Active, Fallback or Paused.
                      status:
                        type: string
                        description: True, False or Unknown.
                      reason:
                        description: The cause, as one word.
                        type: string
                      message:
                        description: The cause, as a sentence.
                        type: string
                    required:
                      - type
                      - status
                  description: The object's state, with reasons.
                externalMetricNames:
                  type: array
                  items:
                    type: string
                  description: The external metrics of the triggers.
                triggersActivity:
                  type: object
                  additionalProperties:
                    type: object
                    properties:
                      isActive:
                        description: Whether it is active.
                        type: boolean
                  description: Activity by trigger.
                triggersTypes:
                  type: string
                  description: The trigger types in use, joined by commas.
                authenticationsTypes:
                  type: string
                  description: The authentication objects in use, joined by commas.
                lastActiveTime:
                  description: When activity was last recorded.
                  format: date-time
                  type: string
                Paused:
                  description: Not in use; see the condition Paused.
                  type: string
              description: What the autoscaler last saw and did.
