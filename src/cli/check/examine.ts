import type { KubeApi } from "../../kube/types.ts";
import { codeOf, notice, type Problem } from "../../model/problem.ts";
import { valueAt } from "../../net/json.ts";
import { annotationsAsLabels, strayAnnotations, WORKLOAD_KINDS } from "../../spec/annotations.ts";
import { unsilenced } from "../../spec/ignoring.ts";
import { queryProblems } from "../../spec/queries.ts";
import { ruleProblems } from "./adapter-rules.ts";
import { judge } from "./judge.ts";
import type { Judged } from "./judged.ts";
import { inputProblem, mappingAt, textAt, type LocatedProblem, type Manifest } from "./manifest.ts";
import { runQueries, surroundingsOf, type Server } from "./query.ts";
import { References } from "./references.ts";
import { Relations } from "./relations.ts";
import { problemsOf, type Report } from "./report.ts";
import { adviseOnSchedules, listWindows } from "./schedules.ts";
import { KUSTOMIZE_PATCH, looksLikePatch, variablesOf } from "./unrendered.ts";

const NOTHING_CHECKED = inputProblem(
  "nothing-checked",
  {},
  "there is no object of upbeat's kinds to check; correct the paths, or what wrote the input",
);

export interface ExamineOptions {
  namespace?: string | undefined;
  query?: boolean;
  strict?: boolean;
  /** The codes to leave out. */
  ignore?: readonly string[];
  /** In place of every prometheus trigger's own. */
  server?: Server | undefined;
}

/** From the manifest, not its plan, so that another fault does not hide a query's. */
function queriesIn({ value }: Manifest): Record<"type" | "query", string | undefined>[] {
  return [valueAt(value, "spec", "triggers")].flat().map((trigger) => ({
    type: textAt(trigger, "type"),
    query: textAt(trigger, "metadata", "query")?.trim(),
  }));
}

/** The problems that remain, and how many do not. */
function sifted(
  ofInput: readonly LocatedProblem[],
  objects: readonly Judged[],
  { ignore = [] }: ExamineOptions,
): Pick<Report, "problems" | "ignored"> {
  const problems = ofInput.filter(({ code }) => !ignore.includes(code));
  let ignored = ofInput.length - problems.length;
  for (const { manifest, problems: all } of objects) {
    const annotations = mappingAt(manifest.value, "metadata", "annotations");
    const left = unsilenced(all, annotations).filter((problem) => !ignore.includes(codeOf(problem)));
    ignored += all.length - left.length;
    problems.push(...problemsOf({ manifest, problems: left }));
  }
  return { problems, ignored };
}

function metadataProblems({ value }: Manifest, judged: Judged | undefined): Problem[] {
  const kind = textAt(value, "kind") ?? "";
  if (!judged && !WORKLOAD_KINDS.includes(kind)) return [];
  const annotations = mappingAt(value, "metadata", "annotations");
  return [
    // Those of the two scaled kinds are in the review that admission shares.
    ...(kind.startsWith("Scale") ? [] : strayAnnotations(kind, annotations)),
    ...annotationsAsLabels(kind, mappingAt(value, "metadata", "labels"), annotations),
  ];
}

/** Judges each object by itself, and then beside the others. `problems` are those of reading them. */
export async function examine(
  manifests: AsyncIterable<Manifest> | Iterable<Manifest>,
  problems: readonly LocatedProblem[],
  options: ExamineOptions,
  cluster?: { kube: KubeApi; hiddenKinds: readonly string[] },
): Promise<Report> {
  const namespaceOf = ({ value }: Manifest): string =>
    textAt(value, "metadata", "namespace") ?? (options.namespace || "default");
  const surroundings = surroundingsOf(cluster?.kube);
  const [relations, references] = [new Relations(), new References(cluster?.hiddenKinds ?? [], surroundings)];
  const objects: Judged[] = [];
  const others: Judged[] = [];
  const rules: Judged[] = [];
  let skipped = 0;
  for await (const manifest of manifests) {
    const namespace = namespaceOf(manifest);
    const judged = judge(manifest, namespace);
    const found = metadataProblems(manifest, judged);
    const isPatch = manifest.isPatch || (judged && looksLikePatch(manifest, judged.problems));
    // A workload's patch can pin its count.
    if (!isPatch || !judged) relations.add(manifest, namespace, judged);
    if (!isPatch) references.add(manifest, namespace, judged);
    if (judged && !isPatch) {
      objects.push(judged);
      judged.problems.push(...found);
      continue;
    }
    if (judged) found.push(notice("unrendered", [], KUSTOMIZE_PATCH));
    if (found.length > 0) others.push({ manifest, problems: found });
    const ofRules = ruleProblems(manifest.value);
    if (ofRules) rules.push({ manifest, problems: ofRules });
    else if (!manifest.stored) skipped++;
  }

  adviseOnSchedules(objects, Date.now());
  const complete: Judged[] = [];
  for (const judged of objects) {
    const { manifest } = judged;
    judged.problems.push(
      ...relations.problemsOf(judged),
      ...references.problemsOf(judged, namespaceOf(manifest)),
      ...queryProblems(queriesIn(manifest)),
    );
    const variables = variablesOf(manifest);
    if (variables)
      judged.problems = [variables.problem, ...judged.problems.filter((one) => !variables.explains(one))];
    else complete.push(judged);
  }
  const values = options.query ? await runQueries(complete, surroundings, options.server) : [];
  const found = [...objects, ...rules, ...others, ...relations.pinnedCounts()];
  let left = sifted(problems, found, options);
  // Ignoring the reason why nothing was checked must not let such a run pass.
  if (options.strict && objects.length + rules.length + left.problems.length === 0)
    left = sifted([...problems, NOTHING_CHECKED], found, options);
  return {
    usable: left.problems.every(({ severity }) => severity !== "error"),
    checked: objects.length + rules.length,
    skipped,
    ...left,
    values,
    windows: listWindows(objects, Date.now()),
  };
}
