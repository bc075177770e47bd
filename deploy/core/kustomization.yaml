# Written by `npm run generate`. Do not edit.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - disruption-budget.yaml
  - explain-apiservice.yaml
  - jobs-rbac.yaml
  - namespace.yaml
  - rbac.yaml
  - scale-proxy-crd.yaml
  - scaling-record-crd.yaml
  - scaling-schedule-crd.yaml
  - service.yaml
  - user-roles.yaml
  - webhooks.yaml
