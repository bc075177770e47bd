# Written by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: scalingrecords.upbeat.sh
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: upbeat.sh
  scope: Namespaced
  names:
    kind: ScalingRecord
    listKind: ScalingRecordList
    plural: scalingrecords
    singular: scalingrecord
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
      schema:
        openAPIV3Schema:
          type: object
          description: The changes of count of the ScaledObject of this name, which upbeat explain shows. upbeat makes and owns it.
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
                formatVersion:
                  type: integer
                  minimum: 1
                  description: upbeat leaves a record of a later format alone.
                  format: int32
                changes:
                  type: array
                  items:
                    type: object
                    properties:
                      time:
                        type: string
                        description: When the count changed, or first did so.
                      until:
                        description: When it last did so, for an entry that stands for several changes.
                        type: string
                      steps:
                        description: How many changes such an entry stands for.
                        type: integer
                        minimum: 2
                        format: int32
                      from:
                        type: integer
                        minimum: 0
                        description: The count before.
                        format: int32
                      to:
                        type: integer
                        minimum: 0
                        description: The count after.
                        format: int32
                      reason:
                        type: string
                        description: The reason of the change's Event, which tells who made it.
                      why:
                        type: string
                        description: The values behind the change, or behind the last of several.
                      ramp:
                        description: The schedule and the window whose ramp this is.
                        type: string
                    required:
                      - time
                      - from
                      - to
                      - reason
                      - why
                  description: "Oldest first: those of the last day, and at least the last 100."
              required:
                - formatVersion
                - changes
              description: The changes of one workload's count.
