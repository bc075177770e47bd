// The chart's values schema. Unknown keys are refused, so that a misspelt value cannot pass unseen.
import { z } from "zod";

const strings = z.record(z.string(), z.string());
/** A piece of a Kubernetes object, which kube-apiserver checks. */
const passedOn = z.looseObject({});
const named = z.array(z.looseObject({ name: z.string() }));
const install = z.strictObject({ install: z.boolean() });
// The container has no right to bind a lower port.
const port = z.int().min(1024).max(65535);
const countOrPercent = z.union([z.int().min(0), z.string().regex(/^\d+%$/)]);

export const chartValues = z.strictObject({
  image: z.strictObject({
    repository: z.string().min(1),
    tag: z.string(),
    digest: z.string().regex(/^(sha256:[0-9a-f]{64})?$/),
    pullPolicy: z.enum(["Always", "IfNotPresent", "Never"]),
    pullSecrets: z.array(z.string()),
  }),
  replicas: z.int().min(0).max(100),
  resources: z.strictObject({ requests: passedOn, limits: passedOn }).partial(),
  crds: install,
  apiService: install,
  // Helm removes a value that is set to null, as users of prometheus-adapter's chart do.
  adapter: z.strictObject({
    enabled: z.boolean(),
    apiService: install,
    prometheus: z.strictObject({
      url: z.string().min(1),
      port: z.union([z.int().min(0).max(65535), z.string().regex(/^\d*$/)]).nullish(),
      path: z.string().nullish(),
    }),
    metricsRelistInterval: z.string().regex(/^([\d.]+(ms|s|m|h))+$/),
    rules: z.strictObject({
      default: z.boolean().nullish(),
      custom: z.array(passedOn).nullish(),
      external: z.array(passedOn).nullish(),
      resource: passedOn.nullish(),
      existing: z.string().nullish(),
    }),
  }),
  cleanup: install,
  commonLabels: strings,
  commonAnnotations: strings,
  serviceAccount: z.strictObject({
    create: z.boolean(),
    name: z.string(),
    annotations: strings,
  }),
  podLabels: strings,
  podAnnotations: strings,
  podSecurityContext: passedOn,
  priorityClassName: z.string(),
  nodeSelector: strings,
  tolerations: z.array(passedOn),
  affinity: passedOn,
  topologySpreadConstraints: z.array(z.looseObject({ topologyKey: z.string() })).nullish(),
  podDisruptionBudget: z.strictObject({
    enabled: z.boolean(),
    minAvailable: countOrPercent.optional(),
    maxUnavailable: countOrPercent.optional(),
  }),
  hostNetwork: z.boolean(),
  dnsPolicy: z.enum(["", "ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"]),
  dnsConfig: passedOn,
  hostAliases: z.array(passedOn),
  ports: z.strictObject({ secure: port, metrics: port }),
  extraCAs: z.strictObject({ configMap: z.string(), secret: z.string() }),
  allowCloudIdentity: z.array(z.string().min(1)),
  extraArgs: z.array(z.string()),
  extraEnv: named,
  extraVolumes: named,
  extraVolumeMounts: named,
  extraObjects: z.array(z.union([passedOn, z.string()])),
  rbac: z.strictObject({
    jobs: z.boolean(),
    pods: z.boolean(),
    endpointSlices: z.boolean(),
    serviceAccountTokens: z.boolean(),
    forwarding: z.boolean(),
  }),
  networkPolicy: z.strictObject({
    enabled: z.boolean(),
    secureFrom: z.array(passedOn),
    metricsFrom: z.array(passedOn),
    egress: z.array(passedOn),
  }),
  monitoring: z.strictObject({
    serviceMonitor: z.boolean(),
    caSecret: z.string().min(1),
    alerts: z.boolean(),
    runbookUrl: z.string().regex(/^[^\s#]+$/),
    dashboard: z.boolean(),
    labels: strings,
  }),
  // For a parent chart: Helm passes on its globals, and its condition usually names `enabled`.
  global: passedOn.optional(),
  enabled: z.boolean().optional(),
});

export function valuesSchema(): object {
  return z.toJSONSchema(chartValues, { target: "draft-7" });
}
