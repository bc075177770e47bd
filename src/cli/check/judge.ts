import { error, type Problem } from "../../model/problem.ts";
import { scaledJobSpec } from "../../model/schemas/scaled-job.ts";
import { scaledObjectSpec } from "../../model/schemas/scaled-object.ts";
import { triggerAuthenticationSpec } from "../../model/schemas/trigger-authentication.ts";
import { valueAt } from "../../net/json.ts";
import { nearest } from "../../scalers/fields.ts";
import { authenticationProblems, secretStoreProblems } from "../../spec/authentication.ts";
import { changesFor } from "../../spec/changes/index.ts";
import { reviewScaledObject } from "../../spec/review.ts";
import { reviewScaledJob } from "../../spec/scaled-job.ts";
import type { Judged } from "./judged.ts";
import { textAt, type Manifest } from "./manifest.ts";
import { judgeSchedule } from "./schedules.ts";
import { manifestSchema, readShape } from "./shape.ts";

export type { Judged };

const API_VERSION = "keda.sh/v1alpha1";
const KINDS = ["ScaledObject", "ScaledJob", "TriggerAuthentication", "ClusterTriggerAuthentication"];
const scaledObject = manifestSchema(scaledObjectSpec);
const scaledJob = manifestSchema(scaledJobSpec);
const authentication = manifestSchema(triggerAuthenticationSpec);

function judgeScaledObject(manifest: Manifest, namespace: string, problems: Problem[]): Judged {
  const shaped = readShape(scaledObject, manifest.value, problems);
  if (!shaped) return { manifest, problems };
  const { metadata, spec } = shaped;
  const name = metadata.name ?? metadata.generateName ?? "";
  const object = { name, namespace, spec, annotations: metadata.annotations };
  const review = reviewScaledObject(object, manifest.stored ? object : undefined);
  const changes = manifest.stored ? changesFor({ kind: "ScaledObject", ...object, ...review }) : [];
  return { manifest, problems: [...problems, ...review.problems, ...changes], object, plan: review.plan };
}

function judgeScaledJob(manifest: Manifest, namespace: string, problems: Problem[]): Judged {
  const { metadata, spec } = readShape(scaledJob, manifest.value, problems) ?? {};
  if (!metadata || !spec) return { manifest, problems };
  const { name = metadata.generateName ?? "", annotations } = metadata;
  const object = { name, namespace, spec, annotations };
  const review = reviewScaledJob(object);
  const changes = manifest.stored ? changesFor({ kind: "ScaledJob", ...object, ...review }) : [];
  return { manifest, problems: [...problems, ...review.problems, ...changes], job: review.plan };
}

/** Judges an object by itself. Undefined for one that is not KEDA's. */
export function judge(manifest: Manifest, namespace: string): Judged | undefined {
  const { value } = manifest;
  const [apiVersion = "", kind = ""] = [textAt(value, "apiVersion"), textAt(value, "kind")];
  const problems: Problem[] = [];
  if (!KINDS.includes(kind)) {
    const schedule = judgeSchedule(manifest, namespace);
    if (schedule) return schedule;
    // A misspelt or absent kind must not pass as one of the other kinds.
    const looksOurs =
      /^keda\.(sh|k8s\.io)\//.test(apiVersion) || (!kind && valueAt(value, "spec", "triggers"));
    // KedaController installs KEDA on OpenShift.
    if (!looksOurs || kind === "KedaController") return undefined;
    const guess = nearest(kind, KINDS);
    const message = guess ? `is misspelt; did you mean ${guess}?` : `must be one of ${KINDS.join(", ")}`;
    return { manifest, problems: [error(["kind"], message)] };
  }
  if (apiVersion && apiVersion !== API_VERSION)
    problems.push(error(["apiVersion"], `must be ${API_VERSION}`));
  if (kind === "ScaledObject") return judgeScaledObject(manifest, namespace, problems);
  if (kind === "ScaledJob") return judgeScaledJob(manifest, namespace, problems);

  const spec = readShape(authentication, value, problems)?.spec;
  if (!spec) return { manifest, problems };
  const faults = authenticationProblems(
    spec,
    kind === "TriggerAuthentication" ? kind : "ClusterTriggerAuthentication",
  );
  return {
    manifest,
    problems: [...problems, ...faults, ...secretStoreProblems(spec, kind)],
    authentication: spec,
  };
}
