{{- with .Values.adapter }}
{{- if and .enabled (not .rules.existing) }}
{{- $defaults := ternary ($.Files.Get "files/default-rules.yaml" | fromYaml).rules list (not (empty .rules.default)) }}
{{- $config := dict "rules" (concat $defaults (.rules.custom | default list) | default list) }}
{{- with .rules.external }}{{ $_ := set $config "externalRules" . }}{{ end }}
{{- with .rules.resource }}{{ $_ := set $config "resourceRules" . }}{{ end }}
# upbeat reads an edit by itself, so none restarts its pods.
apiVersion: v1
kind: ConfigMap
metadata:
  name: upbeat-adapter
  namespace: {{ $.Release.Namespace | quote }}
  {{- include "upbeat.metadata" (dict "root" $) | nindent 2 }}
data:
  config.yaml: |
    {{- toYaml $config | nindent 4 }}
{{- end }}
{{- end }}
