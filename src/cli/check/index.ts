import type { Readable } from "node:stream";
import { codesIn, explainUnknownCode } from "../../spec/ignoring.ts";
import { withCluster, type ClusterFlags } from "../cluster-flags.ts";
import { serverOf } from "../replay/queries.ts";
import { exitCodeOf, printJson } from "../terminal.ts";
import { githubCommands, sarifOf } from "./ci-formats.ts";
import { listManifests } from "./cluster.ts";
import { readManifests } from "./documents.ts";
import { examine, type ExamineOptions } from "./examine.ts";
import { explainUnreadable, filesAt, readText, STANDARD_INPUT, STDIN_LABEL } from "./inputs.ts";
import { inputProblem, type LocatedProblem, type Manifest } from "./manifest.ts";
import { patchFinder } from "./patches.ts";
import { formatReport, type Report } from "./report.ts";

export interface CheckOptions
  extends Omit<ClusterFlags, "output">, Omit<ExamineOptions, "server" | "namespace"> {
  output?: "text" | "json" | "sarif" | "github";
  prometheus?: string;
  header?: string[];
  token?: string;
  exclude?: readonly string[];
  cluster?: boolean;
  /** What the path `-` reads. */
  stdin?: Readable;
}

async function* fromFiles(
  paths: readonly string[],
  { stdin, exclude }: CheckOptions,
  problems: LocatedProblem[],
): AsyncIterable<Manifest> {
  const unreadable = (file: string, error: unknown): undefined =>
    void problems.push(inputProblem("unreadable-file", { file }, explainUnreadable(error)));
  const seen = new Set<string>();
  const isListedAsPatch = patchFinder();
  for (const path of paths) {
    for (const file of (await filesAt(path, exclude).catch((error) => unreadable(path, error))) ?? []) {
      if (seen.has(file)) continue;
      seen.add(file);
      const label = file === STANDARD_INPUT ? STDIN_LABEL : file;
      const text = await readText(file, stdin).catch((error) => unreadable(label, error));
      if (text === undefined) continue;
      const isPatch = file !== STANDARD_INPUT && (await isListedAsPatch(file));
      for (const manifest of readManifests(label, text, problems)) yield { ...manifest, isPatch };
    }
  }
}

/** Rejects if there is nothing to check, or if the cluster cannot be read. */
export async function check(paths: readonly string[], options: CheckOptions = {}): Promise<Report> {
  const problems: LocatedProblem[] = [];
  if (Boolean(options.cluster) === paths.length > 0) {
    throw new Error("give either files, folders or - for standard input, or else --cluster");
  }
  if (options.cluster && options.exclude) throw new Error("--exclude is for files; with --cluster, use -n");
  const ignore = options.ignore?.flatMap(codesIn) ?? [];
  const unknown = explainUnknownCode(ignore);
  if (unknown) throw new Error(`--ignore: ${unknown}`);
  // A token in the environment may be there for another command.
  const server = options.prometheus === undefined && !options.header ? undefined : serverOf(options);
  const settings = { ...options, ignore, server };
  if (!options.cluster) return examine(fromFiles(paths, options, problems), problems, settings);
  return withCluster({ ...options, output: undefined }, async (kube, namespace) => {
    const scope = options.allNamespaces ? undefined : namespace;
    const { manifests, hiddenKinds } = await listManifests(kube, scope, problems);
    return examine(manifests, problems, settings, { kube, hiddenKinds });
  });
}

/** Prints the report. The exit code is 0 if the manifests pass, 1 if they do not, and 2 if there is no report. */
export function runCheck(paths: string[], options: CheckOptions): Promise<number> {
  return exitCodeOf("check", async () => {
    const report = await check(paths, options);
    if (options.output === "json") printJson(report);
    else if (options.output === "sarif") printJson(sarifOf(report));
    else console.log(options.output === "github" ? githubCommands(report) : formatReport(report));
    const isWarned = report.problems.some(({ severity }) => severity === "warning");
    return report.usable && !(options.strict && isWarned);
  });
}
