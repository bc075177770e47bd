import type { Plan } from "../../model/plan.ts";
import { isFullyPaused, type ScaledObject } from "../../model/scaled-object.ts";
import type { SchedulePlan } from "../../model/schedule.ts";
import type { ScaledObjectSpec } from "../../model/schemas/scaled-object.ts";
import { quoted } from "../../model/text.ts";
import { toScaledObject } from "../../objects/scaled-object.ts";
import { selects } from "../../policy/schedule/selector.ts";
import { readManifests } from "../check/documents.ts";
import { explainUnreadable, readText } from "../check/inputs.ts";
import { judge, type Judged } from "../check/judge.ts";
import { textAt, type LocatedProblem, type Manifest } from "../check/manifest.ts";
import { problemsOf } from "../check/report.ts";
import { judgeSchedule, labelsOf } from "../check/schedules.ts";
import { HELM_TEMPLATE } from "../check/unrendered.ts";
import { edited, refuseRepeats } from "./edits.ts";

/** A valid ScaledObject to replay. */
export interface Subject {
  /** Tells it from the one that it is compared with. */
  label: string;
  manifest: Manifest;
  object: ScaledObject;
  spec: ScaledObjectSpec;
  plan: Plan;
  /** Those that came with it, whether they select it or not. A namespace that is not named is "". */
  schedules: readonly GivenSchedule[];
}

type GivenSchedule = NonNullable<Judged["schedule"]> & { manifest: Manifest };

/** A file that has no error of syntax. */
export interface Source {
  file: string;
  text: string;
  manifests: Manifest[];
  problems: LocatedProblem[];
}

function refuseErrors(label: string, problems: readonly LocatedProblem[]): void {
  const errors = problems.filter(({ severity }) => severity === "error").slice(0, 5);
  const texts = errors.map(({ line, field, message }) =>
    [line && `line ${line}`, field, message].filter(Boolean).join(": "),
  );
  if (errors.length > 0) throw new Error(`${label}: ${texts.join(". ")}`);
}

export function subjectOf(label: string, manifest: Manifest, schedules: Subject["schedules"]): Subject {
  const judged = judge(manifest, textAt(manifest.value, "metadata", "namespace") ?? "default");
  if (judged) refuseErrors(label, problemsOf(judged));
  if (!judged?.object || !judged.plan)
    throw new Error(`${label}: upbeat cannot run it; upbeat check says why`);
  const { name, namespace, annotations, spec } = judged.object;
  const labels = labelsOf(manifest);
  // An object that has long existed has no initial cooldown left.
  const stored = { uid: name, resourceVersion: "1", creationTimestamp: new Date(0).toISOString() };
  const object = toScaledObject({ metadata: { name, namespace, annotations, labels, ...stored }, spec });
  if (isFullyPaused(object))
    throw new Error(
      `${label}: it is paused, so no load would move it; remove ${object.intent.pausedBy.join(" and ")}`,
    );
  return { label, manifest, object, spec, plan: judged.plan, schedules };
}

export function schedulesIn(file: string, manifests: readonly Manifest[]): GivenSchedule[] {
  return manifests.flatMap((manifest) => {
    const judged = judgeSchedule(manifest, textAt(manifest.value, "metadata", "namespace") ?? "");
    if (judged) refuseErrors(file, problemsOf(judged));
    return judged?.schedule ? { ...judged.schedule, manifest } : [];
  });
}

/** A manifest that names no namespace goes into whichever the other one names. */
export function schedulesBeside({ manifest, schedules }: Subject): GivenSchedule[] {
  const home = textAt(manifest.value, "metadata", "namespace");
  return schedules.filter(({ namespace }) => !home || !namespace || namespace === home);
}

export function schedulesSelecting(subject: Subject): SchedulePlan[] {
  return schedulesBeside(subject).flatMap(({ plan }) =>
    selects(plan.selector, subject.object.labels) ? plan : [],
  );
}

export async function readSource(file: string): Promise<Source> {
  const text = await readText(file, undefined).catch((error: NodeJS.ErrnoException) => {
    if (error.code === "EISDIR") throw new Error(`${file} is a folder; name the manifest in it`);
    throw new Error(`${file}: ${explainUnreadable(error)}`);
  });
  const problems: LocatedProblem[] = [];
  const manifests = [...readManifests(file, text, problems)];
  refuseErrors(file, problems);
  return { file, text, manifests, problems };
}

/** A file of schedules alone gives the `first` subject under them. */
export function subjectIn(
  { file, manifests, problems }: Source,
  name: string | undefined,
  first?: Subject,
): Subject {
  const nameOf = ({ value }: Manifest): string => textAt(value, "metadata", "name") ?? "";
  const ofKind = (kind: string): Manifest[] =>
    manifests.filter((one) => one.value.kind === kind && (name === undefined || nameOf(one) === name));
  const [only, ...others] = ofKind("ScaledObject");
  const schedules = schedulesIn(file, manifests);
  if (only && others.length === 0) return subjectOf(file, only, schedules);
  if (first && schedules.length > 0 && !manifests.some(({ value }) => value.kind === "ScaledObject")) {
    const kept = first.schedules.filter((old) => !schedules.some(({ plan }) => plan.name === old.plan.name));
    return { ...first, label: `with ${file}`, schedules: [...kept, ...schedules] };
  }
  if (only) {
    const names = [only, ...others].slice(0, 10).map(nameOf).join(", ");
    throw new Error(`${file} has several ScaledObjects (${names}); choose one with --name`);
  }
  if (ofKind("ScaledJob").length > 0)
    throw new Error(
      `${file}: a ScaledJob cannot be replayed, since its history does not tell how long each Job would have run; give a ScaledObject`,
    );
  if (problems.some(({ message }) => message === HELM_TEMPLATE))
    throw new Error(`${file} is a Helm template; render it first with helm template`);
  throw new Error(`${file} has no ScaledObject${name === undefined ? "" : ` named ${quoted(name)}`}`);
}

export function withEdits({ manifest, schedules }: Subject, edits: readonly string[]): Subject {
  const value = edits.reduce(edited, manifest.value);
  refuseRepeats(manifest.value, edits);
  return subjectOf(edits.join(" "), { value, stored: false, locate: () => ({}) }, schedules);
}
