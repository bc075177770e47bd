// Ranks the objects of a folder by what they could save.

import { DAY_MS, HOUR_MS } from "../../lang/cron/expression.ts";
import { plain } from "../../model/text.ts";
import { messageOf } from "../../telemetry/logger.ts";
import { explainUnreadable, filesAt } from "../check/inputs.ts";
import { textAt, type Manifest } from "../check/manifest.ts";
import { amount, changeIn } from "../replay/report.ts";
import { readSource, schedulesIn, schedulesSelecting, subjectOf, type Subject } from "../replay/subject.ts";
import { formatNotes, formatTable } from "../replay/text.ts";
import { paint, paragraphs, printJson } from "../terminal.ts";
import { CHOICES, type TuneFlags } from "./flags.ts";
import { showProgress } from "./progress.ts";
import { jsonOf } from "./report.ts";
import { study, TOLERANCE_SINCE, usesTolerance, type Study } from "./study.ts";

/** These speak of one object. */
const NOT_FOR_FOLDERS = ["spend", "choice", "write", "html", "capacity", "query", "replicas"] as const;
/** The second search starts from the first one's result, as it does for a file. */
const WISHES = (["same-cost", "cheaper"] as const).map((name) => ({ name, spend: CHOICES[name] }));

/** Replica-hours are by the week. It keeps no history, so that a large folder takes little memory. */
interface Ranked {
  file: string;
  name: string;
  present: number;
  saved: number;
  needsNewer: boolean;
  notes: string[];
  manifests: object[];
  json: object;
}

function rank(file: string, one: Study): Ranked {
  const { subject, later, present, proposed } = one;
  const weekly = (cost: number): number => (cost / HOUR_MS) * ((7 * DAY_MS) / (later.to - later.from));
  const namespace = textAt(subject.manifest.value, "metadata", "namespace");
  return {
    file,
    name: [namespace, subject.object.name].filter(Boolean).join("/"),
    present: weekly(present.later.cost),
    saved: weekly(present.later.cost - (proposed ?? present).later.cost),
    needsNewer: proposed !== undefined && usesTolerance(proposed),
    notes: one.notes,
    manifests: one.proposal.manifests,
    json: jsonOf(one),
  };
}

/** A file or object that cannot be used goes to `skipped`, and spoils no other. */
async function subjectsAt(
  folder: string,
  name: string | undefined,
  skipped: string[],
): Promise<[string, Subject][]> {
  const files = await filesAt(folder).catch((error) => {
    throw new Error(`${folder}: ${explainUnreadable(error)}`);
  });
  const objects: [string, Manifest][] = [];
  const schedules: Subject["schedules"][number][] = [];
  for (const file of files) {
    try {
      const { manifests } = await readSource(file);
      schedules.push(...schedulesIn(file, manifests));
      for (const manifest of manifests)
        if (manifest.value.kind === "ScaledObject") objects.push([file, manifest]);
    } catch (error) {
      skipped.push(messageOf(error));
    }
  }
  return objects.flatMap(([file, manifest]): [string, Subject][] => {
    const own = textAt(manifest.value, "metadata", "name");
    try {
      return name === undefined || name === own
        ? [[file, subjectOf(`${file} (${own})`, manifest, schedules)]]
        : [];
    } catch (error) {
      skipped.push(messageOf(error));
      return [];
    }
  });
}

function formatRanking(ranking: readonly Ranked[], skipped: readonly string[]): string {
  const widest = ranking.reduce((most, { name }) => Math.max(most, name.length), 0);
  const rows = ranking.map(({ file, name, present, saved, needsNewer }) => [
    `${name.padEnd(widest)}   ${file}`,
    amount(present),
    saved > 0 ? `${amount(saved)} (${changeIn(present, present - saved)})` : "keep it",
    needsNewer ? `1.${TOLERANCE_SINCE}+` : "",
  ]);
  // A note that holds for all is said once.
  const notes = ranking.flatMap(({ name, notes: own }) =>
    own.map((note) => (ranking.every((other) => other.notes.includes(note)) ? note : `${name}: ${note}`)),
  );
  return paragraphs(
    paint("bold", "Replica-hours a week that could be saved, at the present shortage"),
    formatTable([["", "present", "saved", "Kubernetes"], ...rows], Infinity),
    "The figures are estimates, from days that the search never saw, and take a replica to carry its threshold.\nFor a diff, run upbeat tune FILE --choice cheaper.",
    formatNotes([...new Set(notes)]),
    skipped.map((why) => `${paint("yellow", "skipped")}: ${plain(why)}`).join("\n"),
  );
}

export async function tuneFolder(folder: string, flags: TuneFlags): Promise<void> {
  const misplaced = NOT_FOR_FOLDERS.find((flag) => flags[flag] !== undefined);
  if (misplaced) throw new Error(`--${misplaced} is for one object; name its file instead of a folder`);
  const skipped: string[] = [];
  const subjects = await subjectsAt(folder, flags.name, skipped);
  const ranking: Ranked[] = [];
  for (const [index, [file, subject]] of subjects.entries()) {
    const report = (share: number): void => showProgress(subject.label, (index + share) / subjects.length);
    // Another object's schedule is not worth a note.
    const alone = {
      ...subject,
      schedules: subject.schedules.filter(({ plan }) => schedulesSelecting(subject).includes(plan)),
    };
    try {
      ranking.push(rank(file, await study(alone, WISHES, { ...flags, choice: "cheaper" }, report)));
    } catch (error) {
      const message = messageOf(error);
      skipped.push(message.startsWith(subject.label) ? message : `${subject.label}: ${message}`);
    }
  }
  showProgress("", 1);
  if (ranking.length === 0)
    throw new Error(
      `${folder} has no ScaledObject that can be tuned${skipped
        .slice(0, 3)
        .map((why) => `. ${why}`)
        .join("")}`,
    );
  ranking.sort((a, b) => b.saved - a.saved);
  if (flags.output === "text") return console.log(formatRanking(ranking, skipped));
  const objects = ranking.map(({ file, saved, json }) => ({ file, replicaHoursSavedWeekly: saved, ...json }));
  printJson({ objects, skipped, manifests: [...new Set(ranking.flatMap(({ manifests }) => manifests))] });
}
