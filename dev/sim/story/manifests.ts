import type { JobSpec, Kind, Pause, Series, Spec } from "./story.ts";

export const NAMESPACE = "shop";
export const JOB_THRESHOLD = 10;

export const KINDS: Record<Kind, { apiVersion: string; resource: string }> = {
  Deployment: { apiVersion: "apps/v1", resource: "deployments" },
  StatefulSet: { apiVersion: "apps/v1", resource: "statefulsets" },
  Rollout: { apiVersion: "argoproj.io/v1alpha1", resource: "rollouts" },
  Pool: { apiVersion: "example.com/v1", resource: "pools" },
};

export const seriesOf = ({ shape }: Spec): Series[] =>
  shape === "one" || shape === "value" ? ["a"] : ["a", "b"];
export const hasFormula = ({ shape }: Spec): boolean => shape === "sum" || shape === "difference";

const prometheus = (query: string, threshold: number, activation = 0): object => ({
  type: "prometheus",
  metadata: {
    serverAddress: "http://prometheus.test",
    query,
    threshold: `${threshold}`,
    activationThreshold: `${activation}`,
  },
});

export function scaledObjectSpec(name: string, kind: Kind, spec: Spec): object {
  const { shape, unit = 1, activation = 0, cron, up, down } = spec;
  const triggers: object[] = seriesOf(spec).map((series) => ({
    ...prometheus(
      `${name}_${series}${unit > 1 ? ` * ${unit}` : ""}`,
      spec.threshold * unit,
      activation * unit,
    ),
    name: series,
    useCachedMetrics: spec.cached,
    metricType: shape === "value" ? "Value" : undefined,
  }));
  if (cron) {
    const [start, end] = [cron.start, cron.end].map((minute) => `${minute} 9 * * *`);
    triggers.push({
      type: "cron",
      metadata: { timezone: "UTC", start, end, desiredReplicas: `${cron.replicas}` },
    });
  }
  const scalingModifiers = {
    formula: shape === "sum" ? "a + b" : "a - b",
    target: `${spec.threshold * unit}`,
    activationTarget: `${activation * unit}`,
  };
  return {
    scaleTargetRef: { apiVersion: KINDS[kind].apiVersion, kind, name },
    minReplicaCount: spec.min,
    maxReplicaCount: spec.max,
    idleReplicaCount: spec.idle,
    pollingInterval: spec.polling,
    cooldownPeriod: spec.cooldown,
    fallback: spec.fallback,
    triggers,
    advanced: {
      ...(hasFormula(spec) && { scalingModifiers }),
      ...((up ?? down) && { horizontalPodAutoscalerConfig: { behavior: { scaleUp: up, scaleDown: down } } }),
    },
  };
}

export function annotationsOf(spec: Spec, pause: Pause | undefined): Record<string, string> {
  const key =
    typeof pause === "number" ? "paused-replicas" : pause === "all" ? "paused" : `paused-scale-${pause}`;
  return {
    ...(pause !== undefined && {
      [`autoscaling.keda.sh/${key}`]: typeof pause === "number" ? `${pause}` : "true",
    }),
    ...(spec.noEarlySteps && { "upbeat.sh/early-scale-up": "false" }),
  };
}

export function scaledJobSpec(name: string, { strategy, max, polling, image, rollout }: JobSpec): object {
  return {
    jobTargetRef: { template: { spec: { containers: [{ name, image }] } } },
    maxReplicaCount: max,
    pollingInterval: polling,
    successfulJobsHistoryLimit: 2,
    scalingStrategy: { strategy },
    rollout: rollout && { strategy: rollout },
    triggers: [prometheus(`${name}_a`, JOB_THRESHOLD)],
  };
}
