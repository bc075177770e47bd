// Turns a choice into whole objects, and into an edit of the file that they came from.

import { isDeepStrictEqual } from "node:util";
import { SCALING_SCHEDULE } from "../../model/schedule.ts";
import { applyEdits, editsOf, type Edit, type Knobs, type Workload } from "../../replay/tune/knobs.ts";
import { scheduleNameOf, windowsOf } from "../../replay/tune/windows.ts";
import { readManifests } from "../check/documents.ts";
import { textAt, type Mapping } from "../check/manifest.ts";
import { schedulesBeside, schedulesSelecting, type Subject } from "../replay/subject.ts";
import { withField, withObject } from "./splice.ts";

/** The object's own labels may be its neighbours' too, whose counts the schedule must not touch. */
export const SCHEDULE_LABEL = "upbeat.sh/tuned";

export interface Proposal {
  /** The ScaledObject, and the schedules that select it. */
  manifests: Mapping[];
  changed: { before: Mapping; edits: Edit[]; after: Mapping }[];
  added: Mapping[];
}

function changeOf(before: Mapping, edits: Edit[]): Proposal["changed"][number] {
  // The trip through JSON drops the removed fields.
  return { before, edits, after: JSON.parse(JSON.stringify(applyEdits(before, edits))) as Mapping };
}

export function proposalOf(subject: Subject, workload: Workload, knobs: Knobs): Proposal {
  const { manifest, object } = subject;
  const selecting = schedulesSelecting(subject);
  const given = subject.schedules.filter(({ plan }) => selecting.includes(plan));
  const edits = editsOf(workload, knobs);
  const [changed, added]: [Proposal["changed"], Mapping[]] = [[], []];
  if (knobs.schedule) {
    const name = scheduleNameOf(object.name);
    const windows = windowsOf(knobs.schedule.floors, workload.timezone);
    const earlier = schedulesBeside(subject).find(({ plan }) => plan.name === name);
    const selector = { matchLabels: { [SCHEDULE_LABEL]: object.name } };
    const isSelected = earlier && given.includes(earlier);
    if (!isSelected) edits.push({ path: ["metadata", "labels", SCHEDULE_LABEL], value: object.name });
    if (earlier) {
      const renewal: Edit[] = [{ path: ["spec", "windows"], value: windows }];
      // Someone has removed the label or changed the selector since.
      if (!isSelected) {
        renewal.push({ path: ["spec", "selector"], value: selector });
        given.push(earlier);
      }
      changed.push(changeOf(earlier.manifest.value, renewal));
    } else {
      const namespace = textAt(manifest.value, "metadata", "namespace");
      added.push({
        ...SCALING_SCHEDULE,
        metadata: { name, ...(namespace && { namespace }) },
        spec: { selector, windows },
      });
    }
  }
  changed.push(changeOf(manifest.value, edits));
  const present = [manifest.value, ...given.map((schedule) => schedule.manifest.value)];
  const manifests = present.map((value) => changed.find(({ before }) => before === value)?.after ?? value);
  return { manifests: [...manifests, ...added], changed, added };
}

const objectsIn = (text: string): Mapping[] => [...readManifests("", text, [])].map(({ value }) => value);

/**
 * The text as it is, and after each edit. Undefined unless the last reads back as the proposal and nothing else has
 * changed, as it would through an anchor that another trigger shares.
 */
export function versionsOf(
  text: string,
  { manifests: [object = {}], changed, added }: Proposal,
): string[] | undefined {
  const versions = [text];
  const latest = (): string => versions.at(-1) ?? text;
  try {
    for (const { before, edits } of changed)
      for (const { path, value } of edits) versions.push(withField(latest(), before, path, value));
    for (const one of added) versions.push(withObject(latest(), object, one));
  } catch {
    return undefined;
  }
  const meant = objectsIn(text).map(
    (value) => changed.find(({ before }) => isDeepStrictEqual(before, value))?.after ?? value,
  );
  const isAdded = (value: Mapping): boolean => added.some((one) => isDeepStrictEqual(one, value));
  const got = objectsIn(latest());
  const agrees =
    got.length === meant.length + added.length &&
    isDeepStrictEqual(
      got.filter((value) => !isAdded(value)),
      meant,
    );
  return agrees ? versions : undefined;
}
