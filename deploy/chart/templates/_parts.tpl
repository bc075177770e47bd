{{/* Names do not follow the release: a cluster has one upbeat, which finds its own parts by name. */}}
{{- define "upbeat.labels" -}}
app.kubernetes.io/name: upbeat
{{- end }}

{{/* Takes root, and an object's own labels and annotations, which win over the common ones. */}}
{{- define "upbeat.metadata" -}}
{{- $own := dict "labels" (merge (include "upbeat.labels" . | fromYaml) (.labels | default dict)) }}
{{- with .annotations }}{{ $_ := set $own "annotations" . }}{{ end }}
{{- merge (deepCopy $own) (include "upbeat.common" .root | fromYaml) | toYaml }}
{{- end }}

{{/* Takes root and a whole object, and gives the object with the common labels and annotations. */}}
{{- define "upbeat.object" -}}
{{- merge (deepCopy .object) (dict "metadata" (include "upbeat.common" .root | fromYaml)) | toYaml }}
{{- end }}

{{- define "upbeat.common" -}}
{{- with .Values.commonLabels }}
labels: {{ toJson . }}
{{- end }}
{{- with .Values.commonAnnotations }}
annotations: {{ toJson . }}
{{- end }}
{{- end }}

{{/* Takes root and the path of a file in the chart. */}}
{{- define "upbeat.crd" -}}
{{- include "upbeat.object" (dict "root" .root "object" (.root.Files.Get .path | fromYaml)) }}
{{- end }}

{{- define "upbeat.serviceAccount" -}}
{{- .Values.serviceAccount.name | default "upbeat" | toYaml }}
{{- end }}

{{- define "upbeat.service" -}}
name: upbeat
namespace: {{ .Release.Namespace | quote }}
port: 443
{{- end }}

{{- define "upbeat.image" -}}
{{- with .Values.image }}
{{- if .digest }}{{ .repository }}@{{ .digest }}{{ else }}{{ .repository }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}

{{/* Takes root, group, version and, unless it is 100, priority. It has no caBundle, because upbeat writes that. */}}
{{- define "upbeat.apiService" -}}
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: {{ .version }}.{{ .group }}
  {{- include "upbeat.metadata" (dict "root" .root) | nindent 2 }}
spec:
  group: {{ .group }}
  version: {{ .version }}
  groupPriorityMinimum: 100
  versionPriority: {{ .priority | default 100 }}
  service:
    {{- include "upbeat.service" .root | nindent 4 }}
{{- end }}
