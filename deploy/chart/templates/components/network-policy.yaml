{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: upbeat
  namespace: {{ .Release.Namespace | quote }}
  {{- include "upbeat.metadata" (dict "root" .) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "upbeat.labels" . | nindent 6 }}
  policyTypes: [Ingress{{ if .Values.networkPolicy.egress }}, Egress{{ end }}]
  ingress:
    # kube-apiserver calls this port, from addresses that differ by cluster.
    - ports:
        - port: https
      {{- with .Values.networkPolicy.secureFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    # Followers call the leader for its stream.
    - ports:
        - port: https
      from:
        - podSelector:
            matchLabels:
              {{- include "upbeat.labels" . | nindent 14 }}
    {{- with .Values.networkPolicy.metricsFrom }}
    - ports:
        - port: metrics
        - port: https
      from:
        {{- toYaml . | nindent 8 }}
    {{- end }}
  {{- with .Values.networkPolicy.egress }}
  egress:
    - ports:
        - port: https
      to:
        - podSelector:
            matchLabels:
              {{- include "upbeat.labels" $ | nindent 14 }}
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
