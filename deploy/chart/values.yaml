# A value that is misspelt or has the wrong type stops the install.
# A cluster has one upbeat, so the objects' names do not follow the release's.
image:
  # Where you pushed the image.
  repository: upbeat
  # The chart's version if empty.
  tag: ""
  # Wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# Replicas share one set of queries, so more of them add no load on your sources.
replicas: 2
# For large fleets, see "Sizing" in docs/performance.md.
resources:
  requests:
    cpu: 100m
    memory: 160Mi
  limits:
    memory: 512Mi

# The keda.sh CRDs, which an uninstall keeps. Set false beside KEDA.
crds:
  install: true
# The external-metrics APIService. Without it upbeat only observes. Set false beside another provider.
apiService:
  install: true
# A Job that runs `upbeat cleanup` after an uninstall. Set false if you apply the output of `helm template`.
cleanup:
  install: true

# Serve prometheus-adapter's rules to plain HPAs. See docs/plain-hpas.md.
adapter:
  enabled: false
  # The custom-metrics APIServices. Set false while another provider has them.
  apiService:
    install: true
  # The rest is as in prometheus-adapter's chart. Its extraArguments go in extraArgs.
  prometheus:
    # A Helm template. The port, if any, and the path are added to it.
    url: http://prometheus.default.svc
    port: 9090
    path: ""
  metricsRelistInterval: 1m
  rules:
    # Puts six rules before yours, which serve every series that has a namespace.
    default: true
    custom: []
    external: []
    # These are not served: metrics.k8s.io is left to metrics-server.
    resource: {}
    # A ConfigMap in upbeat's namespace, with the key config.yaml, in the place of all the above.
    existing: ""

# For every object of the chart, and the pods. An object's own win, and selectors do not change.
commonLabels: {}
commonAnnotations: {}

serviceAccount:
  # With false, you make the account. The chart binds its roles to the name either way.
  create: true
  name: upbeat
  # For a cloud identity, such as eks.amazonaws.com/role-arn.
  annotations: {}
# Such as azure.workload.identity/use: "true".
podLabels: {}
podAnnotations: {}
# Where the platform assigns IDs, set runAsUser and runAsGroup to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault

# As in a pod.
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# Unset, replicas prefer different nodes and zones. Your list replaces that. Each entry needs only a
# topologyKey: it gets upbeat's pods as its selector, maxSkew: 1 and ScheduleAnyway unless you say otherwise.
topologySpreadConstraints: null
podDisruptionBudget:
  enabled: true
  # Set one of these, to a count or a percentage. With neither, one replica may be unavailable.
  # minAvailable: 1
  # maxUnavailable: 1

# For a control plane that cannot reach pod addresses. The pod then fails the baseline Pod Security Standard,
# each replica needs its own node, and the nodes must reach each other on the secure port.
hostNetwork: false
# As in a pod.
dnsPolicy: ""
dnsConfig: {}
hostAliases: []
# The container's ports. The Service's stay 443 and 8080.
ports:
  secure: 6443
  metrics: 8080

# The name of an object in upbeat's namespace whose values are PEM certificates to trust for sources.
extraCAs:
  configMap: ""
  secret: ""
# Rules, or [none], for where else upbeat's cloud identity may go. See docs/security.md.
allowCloudIdentity: []
# Flags of `upbeat serve`, such as --replica-guard=all-hpas. See docs/reference.md.
extraArgs: []
# As in a pod.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
# More objects for the release. One given as a string is a Helm template; others are taken as they are.
extraObjects: []

rbac:
  # Run ScaledJobs. This lets upbeat create Jobs and list pods in every namespace.
  jobs: true
  # List pods, for the kubernetes-workload trigger.
  pods: false
  # List EndpointSlices, for a metrics-api trigger that asks every pod of a Service.
  endpointSlices: false
  # Request a token of any ServiceAccount, for boundServiceAccountToken.
  serviceAccountTokens: false
  # Read external metrics, for --forward-url.
  forwarding: false

networkPolicy:
  enabled: false
  # Peers that may call the secure port; anyone if empty. Include every kube-apiserver. upbeat's pods always may.
  secureFrom: []
  # Peers that may scrape; nobody if empty.
  metricsFrom:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: monitoring
  # Egress rules; no limit if empty. Allow DNS, kube-apiserver and your sources. Traffic between replicas is added.
  egress: []

monitoring:
  # A ServiceMonitor and a PrometheusRule, for the Prometheus Operator.
  serviceMonitor: false
  alerts: false
  # The Secret whose ca.crt the ServiceMonitor trusts. Change it if upbeat's certificate comes from files.
  caSecret: upbeat-tls
  # Where your copy of docs/monitoring.md is. Each alert's runbook_url starts with it.
  runbookUrl: docs/monitoring.md
  # A ConfigMap for Grafana's sidecar.
  dashboard: false
  # Labels by which your Prometheus selects these, such as release.
  labels: {}
