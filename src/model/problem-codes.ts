/** An error cannot run. A warning is likely to be a mistake. A note is harmless. */
export type Severity = "error" | "warning" | "note";

interface Entry {
  severity: Severity;
  meaning: string;
}

const error = (meaning: string): Entry => ({ severity: "error", meaning });
const warning = (meaning: string): Entry => ({ severity: "warning", meaning });
const note = (meaning: string): Entry => ({ severity: "note", meaning });

/** Users name these in pipelines and annotations, so a code is never renamed, or given another meaning. */
export const PROBLEM_CODES = {
  "unreadable-file": error("A file or folder is missing, too large or not UTF-8."),
  "invalid-yaml": error("A document is not YAML, holds no object or is past a limit."),
  "invalid-field": error("A field is missing, or has a value that cannot run."),
  "unknown-field": error("The kind has no such field."),
  "misspelt-key": error("A key of a trigger is one slip from a real one."),
  "invalid-trigger": error("A trigger lacks a key, or has a value that cannot run."),
  "unsupported-trigger": error("upbeat has no trigger of this type."),
  "invalid-formula": error("`scalingModifiers` cannot run."),
  "rival-autoscaler": error("Another ScaledObject or HPA has the same workload, or the same HPA name."),
  "unbound-credentials": error(
    "With `--cluster`, a ClusterTriggerAuthentication's secrets may go to no address.",
  ),
  "invalid-rule": error("One of prometheus-adapter's rules, or their file, cannot be loaded."),
  "query-failed": error("With `--query`, the source gave no value."),

  "duplicate-key": warning("A key is given twice, and only the last counts."),
  "nothing-checked": warning("The input is empty, or under `--strict` has none of upbeat's objects."),
  unrendered: warning(
    "A Helm template, a kustomize patch or a Flux variable kept an object from being checked.",
  ),
  "not-allowed": warning("With `--cluster`, you may not list a kind."),
  "more-problems": warning("An object has more problems than are shown."),
  "unknown-key": warning("A trigger has a key that it does not read."),
  "ignored-setting": warning("A setting is ignored, and the count may differ from what it asks."),
  "doubtful-trigger": warning("A trigger's settings run, but seldom as their author meant."),
  "doubtful-address": warning("A server's address ends in a path that upbeat adds itself."),
  "hidden-work": warning(
    "A trigger cannot see the work that consumers hold, and the workload can reach zero.",
  ),
  "doubtful-formula": warning("A formula leaves a trigger out, or reads one that does not exist."),
  "doubtful-annotation": warning("An annotation is misspelt, in the wrong place, or has an unclear value."),
  "unknown-job-field": warning("`jobTargetRef` has a field that only a newer Kubernetes could know."),
  "job-strategy": warning("A ScaledJob's strategy does not suit what its triggers count."),
  "unreachable-count": warning("The bounds rule out a count that the manifest names."),
  "pinned-replicas": warning("A workload that is scaled sets `replicas`."),
  "missing-requests": warning("A cpu or memory trigger's container is missing, or requests nothing."),
  "missing-target": warning("On apply, the workload or its kind was not found."),
  "missing-credentials": warning("An authentication object is missing, or lacks what a trigger reads."),
  "misspelt-credential": warning("A parameter, or a key of a Secret or ConfigMap, is close to a real one."),
  "doubtful-recipient": warning(
    "With `--cluster`, a shared secret or the cloud identity may not go to a trigger's address.",
  ),
  "needs-edit": warning(
    "With `--cluster`, an object that the last release or KEDA runs will not scale as it does there.",
  ),
  "invalid-query": warning(
    "A query is one that its source would refuse, or a `valueLocation` is in another syntax.",
  ),
  "counter-without-rate": warning("A query uses a counter's total, which only grows."),
  "rate-without-range": warning("A query gives no range, such as `[2m]`, to a function that needs one."),
  "several-series": warning(
    "A query gives a series for each value of a label, and a trigger needs one number.",
  ),
  "doubtful-result": warning("With `--query`, the result is empty or incomplete."),
  "doubtful-rule": warning("One of prometheus-adapter's rules loads, but seldom serves what was meant."),
  "resource-rules": warning("`resourceRules` are not served, so cpu and memory need metrics-server."),
  "cron-edges": warning("A cron window starts again without having ended."),
  "cron-value": warning("A cron trigger has `metricType: Value`, which multiplies the count."),
  "fixed-zone": warning("A time zone has no summer time, unlike the place that it suggests."),
  "schedule-selects-nothing": warning("A schedule's selector matches no ScaledObject."),
  "schedule-minimum-cut": warning("A window's minimum is above an object's maximum."),
  "schedule-conflict": warning("A window's maximum overrides a minimum, or gives way to another window's."),
  "schedule-without-ramp": warning("A window's maximum would cut a workload at once."),

  "unused-cooldown": note("`cooldownPeriod` is set for a workload that never goes idle."),
  "no-effect": note("A setting has no effect, and nothing depends on it."),
  "outdated-field": note("A field works, but has a newer form."),
  "cron-extra-end": note("A cron window ends again while it is shut."),
  "past-window": note("A schedule's window is over."),
  changed: note(
    "With `--cluster`, this release treats an object differently from the last one, and from KEDA.",
  ),
  "differs-from-keda": note(
    "With `--cluster`, upbeat treats an object differently from KEDA, as it always has.",
  ),
  "not-queried": note("With `--query`, a trigger needs credentials or a cluster, and was not run."),
} as const;

export type ProblemCode = keyof typeof PROBLEM_CODES;

export function isProblemCode(text: string): text is ProblemCode {
  return Object.hasOwn(PROBLEM_CODES, text);
}
