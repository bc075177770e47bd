// The source of the ScaledJob CRD and its types.
import { z } from "zod";
import { scaledObjectSpec, scaledObjectStatus } from "./scaled-object.ts";

const count = z.int32().min(0);

// The fields of a Job change with each Kubernetes release, so all but these pass as they are, for kube-apiserver to judge.
const open = <Shape extends z.ZodRawShape>(
  shape: Shape,
  description: string,
): z.ZodObject<Shape, z.core.$loose> =>
  z.looseObject(shape).meta({ description, "x-kubernetes-preserve-unknown-fields": true });

const container = open({ name: z.string().describe("The container's name.") }, "A container, as in a Pod.");

const template = open(
  {
    metadata: open(
      { labels: z.record(z.string(), z.string()).optional().describe("The pods' labels.") },
      "The pods' labels and annotations.",
    ).optional(),
    spec: open(
      {
        containers: z.array(container).describe("The containers that do the work."),
        restartPolicy: z.string().optional().describe("Never or OnFailure, the default."),
      },
      "The pods' spec. kubectl explain pod.spec has its other fields.",
    ).optional(),
  },
  "The pods that each Job runs.",
);

const rolloutStrategy = z.enum(["gradual", "immediate", "default"]);

const rollout = z
  .object({
    strategy: rolloutStrategy.describe(
      "Unfinished Jobs run on if this is unset or gradual. immediate deletes them, and default is its older name.",
    ),
    propagationPolicy: z
      .enum(["foreground", "background"])
      .describe("With foreground, a deleted Job counts until its pods are gone. Default background."),
  })
  .partial();

const scalingStrategy = z
  .object({
    strategy: z
      .enum(["default", "custom", "accurate", "eager"])
      .describe("How the Jobs that exist are set against the demand."),
    customScalingQueueLengthDeduction: z.int32().describe("Under custom, taken off the demand. Default 0."),
    customScalingRunningJobPercentage: z
      .string()
      .describe('Under custom, the share of unfinished Jobs taken off the demand, such as "0.5".'),
    pendingPodConditions: z
      .array(z.string())
      .describe("A Job is pending until one of its pods has all these conditions. Default: until one runs."),
    multipleScalersCalculation: z
      .enum(["min", "avg", "sum", "max"])
      .describe("How the active triggers are combined. Default max."),
  })
  .partial();

export const scaledJobSpec = z
  .object({
    jobTargetRef: open({ template }, "The spec of each Job. kubectl explain job.spec has its other fields."),
    ...scaledObjectSpec.pick({ pollingInterval: true, triggers: true }).shape,
    minReplicaCount: count.optional().describe("Spare Jobs to keep on top of the demand. Default 0."),
    maxReplicaCount: z.int32().min(1).optional().describe("The most unfinished Jobs. Default 100."),
    successfulJobsHistoryLimit: count.optional().describe("How many completed Jobs to keep. Default 100."),
    failedJobsHistoryLimit: count.optional().describe("How many failed Jobs to keep. Default 100."),
    envSourceContainerName: z
      .string()
      .optional()
      .describe("The container of the template whose environment triggers may read. Default: the first."),
    rollout: rollout.optional().describe("What a change of jobTargetRef does to unfinished Jobs."),
    rolloutStrategy: rolloutStrategy
      .optional()
      .describe("The old form of rollout.strategy, which it outranks."),
    scalingStrategy: scalingStrategy.optional().describe("How values become a number of Jobs."),
  })
  .describe("Which Jobs to create, on which signals and within which bounds.");

export const scaledJobStatus = scaledObjectStatus
  .pick({
    conditions: true,
    externalMetricNames: true,
    triggersActivity: true,
    triggersTypes: true,
    authenticationsTypes: true,
  })
  .extend({
    lastActiveTime: z
      .string()
      .optional()
      .meta({ description: "When activity was last recorded.", format: "date-time" }),
    Paused: z.string().optional().describe("Not in use; see the condition Paused."),
  })
  .describe("What the autoscaler last saw and did.");

export type ScaledJobSpec = z.infer<typeof scaledJobSpec>;
export type ScaledJobStatus = z.infer<typeof scaledJobStatus>;
