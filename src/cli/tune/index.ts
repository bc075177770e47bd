import { access, chmod, constants, readFile, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { stringify } from "yaml";
import { explainUnknownZone } from "../../lang/cron/zone-names.ts";
import { findZone } from "../../lang/cron/zone.ts";
import { plain } from "../../model/text.ts";
import type { Wish } from "../../replay/tune/verdict.ts";
import { STANDARD_INPUT } from "../check/inputs.ts";
import { assumedCapacity } from "../replay/capacity.ts";
import { readSource, subjectIn } from "../replay/subject.ts";
import { formatNotes, formatTable } from "../replay/text.ts";
import { paint, paragraphs, printJson } from "../terminal.ts";
import { CHOICES, type TuneFlags } from "./flags.ts";
import { diffOf } from "./diff.ts";
import { tuneFolder } from "./folder.ts";
import { showProgress } from "./progress.ts";
import { versionsOf } from "./proposal.ts";
import { adviceOf, jsonOf, methodOf, tableOf, titleOf } from "./report.ts";
import { study, type Study } from "./study.ts";

const BOM = "\ufeff";
const UNEDITABLE = "cannot be edited in place, as when a field comes from a YAML anchor";

function wishesOf({ spend }: TuneFlags): Wish[] {
  if (spend !== undefined) return [{ name: `${Math.round(spend * 100)}%`, spend }];
  return Object.entries(CHOICES).map(([name, spend]) => ({ name, spend }));
}

function formatDiff(diff: string): string {
  const lines = diff
    .trimEnd()
    .split(/\r?\n/)
    .map((line) => line.split("\t").map(plain).join("\t"));
  return lines
    .map((line) =>
      line.startsWith("+") ? paint("green", line) : line.startsWith("-") ? paint("red", line) : line,
    )
    .join("\n");
}

function formatStudy(one: Study, change: string | undefined): string {
  const heading = `${paint("bold", plain(titleOf(one)))}\n${methodOf(one)}`;
  return paragraphs(
    heading,
    formatTable(tableOf(one)),
    formatNotes(one.notes),
    adviceOf(one).join("\n"),
    change,
  );
}

/** A full disk or a kill leaves the old text whole. */
async function replaceFile(path: string, text: string): Promise<void> {
  // A rename would get past a file's own lack of permission.
  await access(path, constants.W_OK);
  const [draft, { mode }] = [`${path}.${process.pid}.tmp`, await stat(path)];
  try {
    await writeFile(draft, text, { mode, flag: "wx" });
    await chmod(draft, mode);
    await rename(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}

async function rewrite(file: string, versions: readonly string[] | undefined): Promise<void> {
  if (!versions) throw new Error(`${file} ${UNEDITABLE}; make the changes by hand`);
  const saved = await readFile(file, "utf8");
  const mark = saved.startsWith(BOM) ? BOM : "";
  if (saved !== mark + versions[0])
    throw new Error(`${file} has changed during the search, and is left alone; run it again`);
  await replaceFile(await realpath(file), mark + versions.at(-1));
  console.error(`Wrote ${plain(file)}`);
}

export async function runTune(file: string, flags: TuneFlags): Promise<void> {
  if (flags.timezone === "Local" || !findZone(flags.timezone))
    throw new Error(`--timezone: ${explainUnknownZone(flags.timezone)}`);
  if (flags.write && file === STANDARD_INPUT)
    throw new Error("--write needs a file; save the manifest first");
  if ((await stat(file).catch(() => undefined))?.isDirectory()) return tuneFolder(file, flags);
  const source = await readSource(file);
  const subject = subjectIn(source, flags.name);
  const one = await study(subject, wishesOf(flags), flags, (share) =>
    showProgress(`Tuning ${subject.object.name}`, share),
  );
  if (!flags.capacity) one.notes.push(...assumedCapacity(one));
  const versions = one.proposed && versionsOf(source.text, one.proposal);
  const diff = versions && diffOf(file, versions);
  const whole = (): string =>
    one.proposal.manifests.map((manifest) => stringify(manifest, { version: "1.1" })).join("---\n");
  const change = diff
    ? formatDiff(diff)
    : one.proposed &&
      `${plain(file)} ${UNEDITABLE}. Its objects should become:\n\n${whole().split("\n").map(plain).join("\n")}`;
  if (flags.output === "json") printJson({ ...jsonOf(one), diff });
  else console.log(formatStudy(one, change));
  if (flags.html !== undefined) {
    await writeFile(flags.html, (await import("./page.ts")).tuningPage(one, diff));
    console.error(`Wrote ${flags.html}`);
  }
  if (flags.write && one.proposed) await rewrite(file, versions);
}
