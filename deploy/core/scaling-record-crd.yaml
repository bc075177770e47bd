# Written by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: scalingrecords.upbeat.sh
spec:
  group: upbeat.sh
  names:
    kind: ScalingRecord
    listKind: ScalingRecordList
    plural: scalingrecords
    singular: scalingrecord
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: The changes of count of the ScaledObject of this name, which
          upbeat explain shows. upbeat makes and owns it.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The changes of one workload's count.
            properties:
              changes:
                description: 'Oldest first: those of the last day, and at least the
                  last 100.'
                items:
                  properties:
                    from:
                      description: The count before.
                      format: int32
                      minimum: 0
                      type: integer
                    ramp:
                      description: The schedule and the window whose ramp this is.
                      type: string
                    reason:
                      description: The reason of the change's Event, which tells who
                        made it.
                      type: string
                    steps:
                      description: How many changes such an entry stands for.
                      format: int32
                      minimum: 2
                      type: integer
                    time:
                      description: When the count changed, or first did so.
                      type: string
                    to:
                      description: The count after.
                      format: int32
                      minimum: 0
                      type: integer
                    until:
                      description: When it last did so, for an entry that stands for
                        several changes.
                      type: string
                    why:
                      description: The values behind the change, or behind the last
                        of several.
                      type: string
                  required:
                  - time
                  - from
                  - to
                  - reason
                  - why
                  type: object
                type: array
              formatVersion:
                description: upbeat leaves a record of a later format alone.
                format: int32
                minimum: 1
                type: integer
            required:
            - formatVersion
            - changes
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
