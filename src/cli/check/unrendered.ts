// Files that another tool completes before a cluster sees them. Each gets one warning in place of many false errors.
import { notice, type Path, type Problem } from "../../model/problem.ts";
import { isObject, valueAt } from "../../net/json.ts";
import { textAt, type Manifest } from "./manifest.ts";

const MAX_VARIABLES_NAMED = 5;

export const HELM_TEMPLATE =
  "is a Helm template or the like, so it was not checked; render it first: helm template . | upbeat check -";

export const KUSTOMIZE_PATCH =
  "is a kustomize patch, not a whole object, so it was not checked; build it first: kustomize build . | upbeat check -";

// Alerts, LogQL and Vault use {{ }} too, so within a string only Helm's own words count.
const HELM_ACTION =
  /\{\{(?:-?\s*(?:include|template|tpl)\s|[^{}\n]{0,200}?(?<![\w)])\.(?:Values|Release|Chart)\b)/;
// At the start of a line or of a value, where YAML would read a map in a map.
const BARE_ACTION = /(?:^|^[^#"'\n]{0,200}?[:-] ) *\{\{/m;
const COMMENT = /(?<=^|\s)#.*/g;

/** Where a document's text first shows itself as a template, or -1. */
export function templateAt(source: string, isReadable: boolean): number {
  const text = source.replace(COMMENT, (comment) => " ".repeat(comment.length));
  const bare = isReadable ? null : BARE_ACTION.exec(text);
  return bare ? bare.index + bare[0].length - 2 : text.search(HELM_ACTION);
}

/** The values of an object that upbeat reads. A Job's pods have a shell's variables of their own. */
function* textsIn(value: unknown, path: Path, seen = new Set()): Iterable<[Path, string]> {
  if (typeof value === "string") yield [path, value];
  // An alias can make a value hold itself.
  if (typeof value !== "object" || value === null || seen.has(value) || path.length > 8) return;
  seen.add(value);
  for (const [key, item] of Object.entries(value)) {
    if (key !== "jobTargetRef")
      yield* textsIn(item, [...path, Array.isArray(value) ? Number(key) : key], seen);
  }
  seen.delete(value);
}

function textsOf({ value }: Manifest): [Path, string][] {
  const metadata = [...textsIn(value.metadata, ["metadata"])].filter(
    ([[, field, key]]) => field !== "annotations" || /(keda|upbeat)\.sh\//.test(String(key)),
  );
  return [...metadata, ...textsIn(value.spec, ["spec"])];
}

function variablesIn(text: string): string[] {
  // $${ is Flux's escape, and label_replace writes ${name} for a group (?P<name>…).
  const found = [...text.matchAll(/(?<!\$)\$\{([A-Za-z_]\w{0,99})(?:[^\w{}][^{}]{0,200})?\}/g)];
  const groups = new Set(text.match(/(?<=\(\?P?<)\w+/g));
  return found.flatMap(([, name = ""]) => (groups.has(name) ? [] : `\${${name}}`));
}

export interface Variables {
  problem: Problem;
  /** Whether a finding may come only from a variable's being there. */
  explains(problem: Problem): boolean;
}

const startsWith = (path: Path, start: Path): boolean => start.every((step, at) => path[at] === step);

/** Flux's `${NAME}` in an object from a file. */
export function variablesOf(manifest: Manifest): Variables | undefined {
  const substitutes = ["annotations", "labels"].every(
    (field) =>
      textAt(manifest.value, "metadata", field, "kustomize.toolkit.fluxcd.io/substitute") !== "disabled",
  );
  if (manifest.stored || !substitutes) return undefined;
  const found = textsOf(manifest).flatMap(([path, text]) =>
    variablesIn(text).map((name) => ({ path, name })),
  );
  if (!found[0]) return undefined;
  const names = [...new Set(found.map(({ name }) => name))];
  const listed =
    names.slice(0, MAX_VARIABLES_NAMED).join(", ") + (names.length > MAX_VARIABLES_NAMED ? ", …" : "");
  const paths = [...new Set(found.map(({ path }) => path))];
  return {
    problem: notice(
      "unrendered",
      found[0].path,
      `has Flux's ${names.length > 1 ? "variables" : "variable"} ${listed}, so the object was checked only in part; ` +
        "substitute first: flux envsubst < FILE | upbeat check -",
    ),
    explains: ({ path, severity }) =>
      paths.some((at) => {
        if (startsWith(path, at) || (path.length > 1 && startsWith(at, path))) return true;
        // The keys of one trigger or window are judged together, so an error in one may be due to another.
        return severity === "error" && path[0] === "spec" && startsWith(path, at.slice(0, 3));
      }),
  };
}

/** A patch by its own looks: it has a directive, or names an object and lacks all that the kind requires. */
export function looksLikePatch({ value, stored }: Manifest, problems: readonly Problem[]): boolean {
  if (stored) return false;
  if (problems.some(({ path }) => path.at(-1) === "$patch")) return true;
  const hasFields = isObject(value.spec) || valueAt(value, "metadata", "annotations") !== undefined;
  const lacksAll = ["scaleTargetRef", "jobTargetRef", "triggers"].every(
    (field) => !valueAt(value, "spec", field),
  );
  return (
    /^Scaled(Object|Job)$/.test(String(value.kind)) &&
    hasFields &&
    lacksAll &&
    problems.every(
      ({ path, message }) => path[0] === "spec" && path.length <= 2 && message.startsWith("is required"),
    )
  );
}
