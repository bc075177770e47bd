import { writeFile } from "node:fs/promises";
import { isDeepStrictEqual } from "node:util";
import { replay } from "../../replay/figures.ts";
import { needOf, thresholdsOf } from "../../replay/need.ts";
import { printJson } from "../terminal.ts";
import { assumedCapacity, capacitiesOf } from "./capacity.ts";
import type { ReplayFlags } from "./flags.ts";
import { fetchCases, type Case } from "./history.ts";
import { contentOf, jsonOf, type Report, type Run } from "./report.ts";
import { readSource, subjectIn, withEdits, type Subject } from "./subject.ts";
import { formatReport } from "./text.ts";

async function subjectsOf(file: string, other: string | undefined, flags: ReplayFlags): Promise<Subject[]> {
  if (other !== undefined && flags.set)
    throw new Error("compare with either a second file or --set, not both");
  const first = subjectIn(await readSource(file), flags.name);
  if (flags.set) return [first, withEdits(first, flags.set)];
  return other === undefined ? [first] : [first, subjectIn(await readSource(other), flags.name, first)];
}

async function replayFiles(file: string, other: string | undefined, flags: ReplayFlags): Promise<Report> {
  const cases = await fetchCases(await subjectsOf(file, other, flags), flags);
  const [first, second] = cases as [Case, Case?];
  // Both are held against the first one's load. By its own threshold, a higher one would seem to fall less short.
  const need = needOf(first.scenario, capacitiesOf(first.scenario, flags.capacity));
  const runs = cases.map(({ subject: { label, object }, scenario, loads }): Run => ({
    label,
    object: object.name,
    loads,
    ...replay(scenario, need),
  }));
  const notes = cases.flatMap((one) => one.notes);
  const thresholds = cases.map(({ scenario }) => thresholdsOf(scenario.plan, scenario.series));
  if (second && !flags.capacity && !isDeepStrictEqual(thresholds[0], thresholds[1]))
    notes.push(...assumedCapacity(first));
  return { span: need.span, runs, notes: [...new Set(notes)] };
}

export async function runReplay(file: string, other: string | undefined, flags: ReplayFlags): Promise<void> {
  const report = await replayFiles(file, other, flags);
  if (flags.output === "json") printJson(jsonOf(report));
  else console.log(formatReport(report, process.stdout.columns));
  if (flags.html === undefined) return;
  await writeFile(flags.html, (await import("./page.ts")).pageOf(contentOf(report)));
  console.error(`Wrote ${flags.html}`);
}
