{{- /* Runs `upbeat cleanup` once Helm has deleted everything else, so a failure here keeps nothing installed. */}}
{{- if .Values.cleanup.install }}
{{- $name := "upbeat-cleanup" }}
{{- $hook := dict "helm.sh/hook" "post-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- $metadata := include "upbeat.metadata" (dict "root" . "annotations" $hook) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  {{- $metadata | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  {{- $metadata | nindent 2 }}
rules:
  # Patches release the finalizer.
  - apiGroups: [keda.sh]
    resources: [scaledjobs, scaledobjects, triggerauthentications, clustertriggerauthentications]
    verbs: [list, patch]
  # To see that upbeat is gone, and whether KEDA is there.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [list]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1beta1.external.metrics.k8s.io, v1beta1.custom.metrics.k8s.io, v1beta2.custom.metrics.k8s.io]
    verbs: [delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  {{- $metadata | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [upbeat-tls, upbeat-stream]
    verbs: [get, delete]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [upbeat]
    verbs: [get, delete]
{{- range list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ . }}Binding
metadata:
  name: {{ $name }}
  {{- if eq . "Role" }}
  namespace: {{ $.Release.Namespace | quote }}
  {{- end }}
  {{- $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ . }}
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  {{- include "upbeat.metadata" (dict "root" . "annotations" (merge (dict "helm.sh/hook-weight" "1") $hook)) | nindent 2 }}
spec:
  backoffLimit: 2
  activeDeadlineSeconds: 240
  # A failed one stays this long, for its log.
  ttlSecondsAfterFinished: 3600
  template:
    metadata:
      {{- /* Its own name keeps upbeat's selectors off it, and a mesh's sidecar would keep it from ending. */}}
      {{- $own := dict "labels" (dict "app.kubernetes.io/name" $name "sidecar.istio.io/inject" "false") "annotations" (dict "linkerd.io/inject" "disabled") }}
      {{- $pods := include "upbeat.metadata" (dict "root" . "labels" .Values.podLabels "annotations" .Values.podAnnotations) | fromYaml }}
      {{- merge $own $pods | toYaml | nindent 6 }}
    spec:
      serviceAccountName: {{ $name }}
      restartPolicy: Never
      enableServiceLinks: false
      {{- include "upbeat.placement" . | trim | nindent 6 }}
      containers:
        - name: cleanup
          image: {{ include "upbeat.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [cleanup, {{ printf "--namespace=%s" .Release.Namespace | quote }}]
          {{- include "upbeat.confinement" . | trim | nindent 10 }}
{{- end }}
