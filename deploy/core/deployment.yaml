# Written by `npm run generate`. Do not edit.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: upbeat
  namespace: "upbeat"
  labels:
    app.kubernetes.io/name: upbeat
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: upbeat
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: upbeat
    spec:
      serviceAccountName: upbeat
      # Flags also read UPBEAT_* variables, and the Service called upbeat would define some.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
        - labelSelector:
            matchLabels:
              app.kubernetes.io/name: upbeat
          matchLabelKeys:
          - pod-template-hash
          maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
        - labelSelector:
            matchLabels:
              app.kubernetes.io/name: upbeat
          matchLabelKeys:
          - pod-template-hash
          maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: ScheduleAnyway
      containers:
        - name: upbeat
          image: "upbeat:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --namespace=upbeat
            - --secure-port=6443
            - --metrics-port=8080
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
          ports:
            - name: https
              containerPort: 6443
              protocol: TCP
            - name: metrics
              containerPort: 8080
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
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 100m
              memory: 160Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
