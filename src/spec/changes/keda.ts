// What else can change a count on a move from KEDA. docs/differences.md has a line for each.

import { INTENT_ANNOTATIONS, isOn, readIntent } from "../intent.ts";
import { usesModifiers } from "../modifiers.ts";
import { servesMetrics } from "../scaled-object.ts";
import { isTrue } from "../triggers.ts";
import { annotations, differs, scaledJobs, scaledObjects, triggers, type Change } from "./change.ts";

const { pausedReplicas, scaleOutPaused, earlyScaleUp } = INTENT_ANNOTATIONS;

export const KEDA_DIFFERENCES: readonly Change[] = [
  differs(
    `upbeat raises the count without waiting for the HPA's next round; to leave it to the HPA, annotate with ${earlyScaleUp}: "false"`,
    scaledObjects(
      [],
      (spec, object) => servesMetrics(spec) && object.annotations?.[earlyScaleUp] === undefined,
    ),
  ),
  differs(
    "The workload will rest at this count, which KEDA does not hold; to sleep at zero, write 0",
    scaledObjects(["idleReplicaCount"], ({ idleReplicaCount }) => idleReplicaCount),
  ),
  differs(
    "This wait also holds for an object that has been active; if that is too long, shorten it",
    scaledObjects(["initialCooldownPeriod"], ({ initialCooldownPeriod }) => initialCooldownPeriod),
  ),
  differs(
    "Only failed queries start a fallback, and missing credentials hold the count instead; to fall back as soon as before, lower failureThreshold",
    scaledObjects(["fallback"], ({ fallback }) => fallback),
  ),
  differs(
    "A result that is NaN or infinite holds the count, and a negative one is 0; guard any division by a trigger",
    scaledObjects(["advanced", "scalingModifiers"], usesModifiers),
  ),
  differs(
    'KEDA pauses for text that is no count, and upbeat does not; write a whole number such as "0"',
    annotations(
      [pausedReplicas],
      (text) => readIntent({ [pausedReplicas]: text }).pause.kind === "unreadable",
    ),
  ),
  differs(
    "This pause also keeps the workload from being raised to its minimum; remove it to let that happen",
    annotations([scaleOutPaused], isOn),
  ),
  differs(
    "Triggers are compared by the Jobs that they ask for, not by their raw values; check each trigger's target",
    scaledJobs(
      ["triggers"],
      (spec) =>
        spec.triggers.length > 1 && !/sum|avg/.test(spec.scalingStrategy?.multipleScalersCalculation ?? ""),
    ),
  ),
  differs(
    "Unfinished Jobs never pass this maximum, which includes the minimum and is 100 if unset; raise it if you need more",
    scaledJobs(
      ["maxReplicaCount"],
      ({ minReplicaCount: min = 0, maxReplicaCount: max, scalingStrategy }) =>
        scalingStrategy?.strategy === "custom" || min > (max ?? 0),
    ),
  ),
  differs(
    "Lag counts as persistent only after 5 minutes without a commit; no edit is needed",
    triggers("(apache-)?kafka", ({ excludePersistentLag }) => isTrue(excludePersistentLag)),
  ),
  differs(
    "Only the topics on which the group has commits are measured, and with none the count holds; name the topic",
    triggers("(apache-)?kafka", ({ topic, topicFromEnv }) => !topic && !topicFromEnv),
  ),
  differs(
    "An average keeps its fraction, so one message in any queue wakes the workload; to sleep through it, raise the activation value",
    triggers(
      "rabbitmq|azure-servicebus",
      ({ useRegex, operation }) => isTrue(useRegex) && operation === "avg",
    ),
  ),
  differs(
    "Jobs that an agent has taken count too, as they did before KEDA 2.20; in a ScaledJob, use the strategy default",
    triggers("azure-pipelines", () => true),
  ),
  differs(
    "One job wakes the runners, where KEDA waits for as many as the target; no edit is needed",
    triggers("github-runner", ({ targetWorkflowQueueLength }) => Number(targetWorkflowQueueLength) > 1),
  ),
  differs(
    'Workers stay while a workflow of the task queue runs, even one that sleeps; to let them go, set includeRunningWorkflowCount: "false"',
    triggers("temporal", ({ includeRunningWorkflowCount }) => !includeRunningWorkflowCount),
  ),
  differs(
    'A result with no number holds the count; if it means 0, set noDataError: "false"',
    triggers("new-relic", ({ noDataError }) => !noDataError),
  ),
  differs(
    "A ClusterTriggerAuthentication reads its Secrets from upbeat's namespace; copy them there, or set --cluster-secret-namespace",
    triggers(
      ".*",
      (_, __, { authenticationRef }) => authenticationRef?.kind === "ClusterTriggerAuthentication",
    ),
  ),
];
