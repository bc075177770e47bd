{{- $extraCAs := or .Values.extraCAs.configMap .Values.extraCAs.secret -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: upbeat
  namespace: {{ .Release.Namespace | quote }}
  {{- include "upbeat.metadata" (dict "root" .) | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "upbeat.labels" . | nindent 6 }}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      {{- if .Values.hostNetwork }}
      # A new pod cannot start beside an old one that holds the node's ports.
      maxSurge: 0
      maxUnavailable: 1
      {{- else }}
      maxSurge: 1
      maxUnavailable: 0
      {{- end }}
  template:
    metadata:
      {{- include "upbeat.metadata" (dict "root" . "labels" .Values.podLabels "annotations" .Values.podAnnotations) | nindent 6 }}
    spec:
      serviceAccountName: {{ include "upbeat.serviceAccount" . }}
      {{- if not .Values.serviceAccount.create }}
      # An account made elsewhere may have this off, and upbeat needs its token.
      automountServiceAccountToken: true
      {{- end }}
      # Flags also read UPBEAT_* variables, and the Service called upbeat would define some.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      {{- end }}
      {{- with .Values.dnsPolicy | default (ternary "ClusterFirstWithHostNet" "" .Values.hostNetwork) }}
      dnsPolicy: {{ . }}
      {{- end }}
      {{- with .Values.dnsConfig }}
      dnsConfig:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.hostAliases }}
      hostAliases:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- include "upbeat.placement" . | trim | nindent 6 }}
      {{- $ours := dict "labelSelector" (dict "matchLabels" (include "upbeat.labels" . | fromYaml)) "matchLabelKeys" (list "pod-template-hash") }}
      {{- $spread := .Values.topologySpreadConstraints }}
      {{- if not (kindIs "slice" $spread) }}
      {{- $spread = list (dict "topologyKey" "kubernetes.io/hostname") (dict "topologyKey" "topology.kubernetes.io/zone") }}
      {{- end }}
      {{- with $spread }}
      topologySpreadConstraints:
        {{- range . }}
        {{- $defaults := dict "maxSkew" 1 "whenUnsatisfiable" "ScheduleAnyway" }}
        - {{ merge (deepCopy .) $defaults (ternary dict $ours (hasKey . "labelSelector")) | toYaml | indent 10 | trim }}
        {{- end }}
      {{- end }}
      containers:
        - name: upbeat
          image: {{ include "upbeat.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --namespace={{ .Release.Namespace }}
            - --secure-port={{ .Values.ports.secure }}
            - --metrics-port={{ .Values.ports.metrics }}
            {{- if $extraCAs }}
            - --ca-dir=/etc/upbeat/ca
            {{- end }}
            {{- range .Values.allowCloudIdentity }}
            - {{ printf "--allow-cloud-identity=%s" . | quote }}
            {{- end }}
            {{- if .Values.adapter.enabled }}
            - --adapter-config=/etc/upbeat/adapter/config.yaml
            {{- with .Values.adapter.prometheus }}
            - {{ printf "--prometheus-url=%s%s%s" (tpl .url $) (ternary (printf ":%v" .port) "" (not (empty .port))) (.path | default "") | quote }}
            {{- end }}
            - --metrics-relist-interval={{ .Values.adapter.metricsRelistInterval }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ . | quote }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: https
              containerPort: {{ .Values.ports.secure }}
              protocol: TCP
            - name: metrics
              containerPort: {{ .Values.ports.metrics }}
              protocol: TCP
          # A slow start on a busy node is no freeze.
          startupProbe:
            httpGet:
              path: /livez
              port: metrics
            periodSeconds: 1
            timeoutSeconds: 2
            failureThreshold: 120
          # A frozen replica leaves the Service within 8 s: up to 2 s until the next probe, and three timeouts.
          readinessProbe:
            httpGet:
              path: /readyz
              port: metrics
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 3
          # Only its end frees the HPA workers whose reads it holds. It cannot answer SIGTERM, so it gets no grace.
          livenessProbe:
            httpGet:
              path: /livez
              port: metrics
            periodSeconds: 4
            timeoutSeconds: 4
            failureThreshold: 5
            terminationGracePeriodSeconds: 1
          {{- include "upbeat.confinement" . | trim | nindent 10 }}
          {{- if or $extraCAs .Values.adapter.enabled .Values.extraVolumeMounts }}
          volumeMounts:
            {{- if $extraCAs }}
            - name: extra-cas
              mountPath: /etc/upbeat/ca
              readOnly: true
            {{- end }}
            {{- if .Values.adapter.enabled }}
            - name: adapter-rules
              mountPath: /etc/upbeat/adapter
              readOnly: true
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- end }}
      {{- if or $extraCAs .Values.adapter.enabled .Values.extraVolumes }}
      volumes:
        {{- if $extraCAs }}
        - name: extra-cas
          projected:
            sources:
              {{- with .Values.extraCAs.configMap }}
              - configMap:
                  name: {{ . | quote }}
              {{- end }}
              {{- with .Values.extraCAs.secret }}
              - secret:
                  name: {{ . | quote }}
              {{- end }}
        {{- end }}
        {{- if .Values.adapter.enabled }}
        - name: adapter-rules
          configMap:
            name: {{ .Values.adapter.rules.existing | default "upbeat-adapter" | quote }}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- end }}
