import {
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  visit,
  type Document,
  type Node,
  type YAMLError,
} from "yaml";
import type { Path } from "../../model/problem.ts";
import { quoted } from "../../model/text.ts";
import { isObject, valueAt } from "../../net/json.ts";
import { messageOf } from "../../telemetry/logger.ts";
import { inputProblem, textAt, type LocatedProblem, type Manifest, type Place } from "./manifest.ts";
import { documentsIn, TOO_DEEP } from "./syntax.ts";
import { HELM_TEMPLATE, templateAt } from "./unrendered.ts";

/** In one document, both as written and once expanded. */
export const MAX_ALIASES = 1000;
/** Outside its objects, such as broken documents and keys that are given twice. */
export const MAX_FILE_FAULTS = 100;

type Step = { key: unknown; value: unknown };

function stepInto(document: Document, parent: unknown, step: Path[number]): Step | undefined {
  const node = isAlias(parent) ? parent.resolve(document) : parent;
  if (isSeq(node)) return { key: node.items[Number(step)], value: node.items[Number(step)] };
  if (!isMap(node)) return undefined;
  const own = node.items.findLast(({ key }) => isScalar(key) && String(key.value) === step);
  if (own) return own;
  for (const { key, value } of node.items) {
    if (!isScalar(key) || key.source !== "<<") continue;
    for (const merged of isSeq(value) ? value.items : [value]) {
      const found = stepInto(document, merged, step);
      if (found) return found;
    }
  }
  return undefined;
}

function offsetOf(document: Document, path: Path): number {
  let here: Step = { key: document.contents, value: document.contents };
  for (const step of path) {
    const next = stepInto(document, here.value, step);
    if (!isNode(next?.key)) break;
    here = next;
  }
  return (here.key as Node).range?.[0] ?? 0;
}

/** Marks of text that was pasted from a page, which the parser's own message does not point to. */
function pasteHint(line: string): string {
  if (line.startsWith("```")) return "; remove the Markdown fence";
  const invisible = /(?! )[\p{Zs}\p{Cf}]/u.exec(line)?.[0].codePointAt(0);
  const code = invisible?.toString(16).toUpperCase().padStart(4, "0");
  return code ? `; this line holds the invisible character U+${code}, so retype its spaces` : "";
}

function explainSyntax({ code, message }: YAMLError, line: string): string {
  if (code === "RESOURCE_EXHAUSTION") return TOO_DEEP;
  return `is not valid YAML: ${message.slice(0, 200)}${pasteHint(line)}`;
}

/** YAML reads `{{ .Values.name }}` as a map whose key is a map. */
function isReadable(document: Document): boolean {
  let readable = document.errors.length === 0;
  if (!readable) return false;
  visit(document, {
    Pair(_, { key }) {
      readable = !isMap(key);
      return readable ? undefined : visit.BREAK;
    },
  });
  return readable;
}

/** Other tools' objects, such as Argo CD's, may hold templates that are meant to stay. */
const OURS = /^["']?apiVersion["']?: *["']?(keda|upbeat)\.sh\//m;

function templateIn(document: Document, source: string): number {
  if (!source.includes("{{")) return -1;
  const readable = isReadable(document);
  return readable && !OURS.test(source) ? -1 : templateAt(source, readable);
}

interface Fault {
  node: Node;
  code: "invalid-yaml" | "duplicate-key";
  message: string;
}

/** Faults that the parser lets through. */
function inspect(document: Document): Fault[] {
  const faults: Fault[] = [];
  const stop = (node: Node, message: string): symbol => {
    faults.push({ node, code: "invalid-yaml", message });
    return visit.BREAK;
  };
  let aliases = 0;
  visit(document, {
    Alias(_, node) {
      if (++aliases > MAX_ALIASES)
        return stop(node, `has over ${MAX_ALIASES} aliases in one document; split it`);
    },
    Map(_, { items }) {
      const seen = new Set<unknown>();
      for (const { key } of items) {
        if (isMap(key)) return stop(key, "has a map where a key should be; put the value in quotes");
        if (!isScalar(key)) continue;
        if (seen.has(key.value) && (faults.length < MAX_FILE_FAULTS || key.value === "kind")) {
          // Two objects with no --- between them are read as one, so the first would pass unchecked.
          const code = key.value === "kind" ? "invalid-yaml" : "duplicate-key";
          const remedy = key.value === "kind" ? "put a line of --- between two objects" : "remove one";
          const message = `${quoted(String(key.value))} is given twice, and only the last counts; ${remedy}`;
          faults.push({ node: key, code, message });
          if (code === "invalid-yaml" && faults.length > MAX_FILE_FAULTS) return visit.BREAK;
        }
        seen.add(key.value);
      }
    },
  });
  return faults;
}

/** The objects in a document: itself, or the items of a `List` or a bare array. */
function objectsIn(value: unknown, path: Path = []): { value: unknown; path: Path }[] {
  if (Array.isArray(value) && path.length === 0) return value.flatMap((item, at) => objectsIn(item, [at]));
  const items = textAt(value, "kind")?.endsWith("List") ? valueAt(value, "items") : undefined;
  // The bound on the path ends a List that holds itself through an alias.
  if (!Array.isArray(items) || path.length > 2) return [{ value, path }];
  return items.flatMap((item, at) => objectsIn(item, [...path, "items", at]));
}

/** The objects in a YAML or JSON text. A document that cannot be read is added to `problems`, and spoils no other. */
export function* readManifests(file: string, saved: string, problems: LocatedProblem[]): Iterable<Manifest> {
  // YAML counts a lone CR as a line break. The library does not, and would take the whole file for one comment.
  const text = saved.replace(/\r\n?/g, "\n");
  const lines = new LineCounter();
  const placeOf = (offset: number): Place => {
    const { line, col } = lines.linePos(offset);
    return { file, line, column: col };
  };
  const refuse = (offset: number, message: string): void =>
    void problems.push(inputProblem("invalid-yaml", placeOf(offset), message));

  let [empty, isTemplate] = [true, false];
  const giveUp = (message: string): void => {
    empty = false;
    problems.push(inputProblem("invalid-yaml", { file }, message));
  };
  const before = problems.length;
  for (const document of documentsIn(text, lines, giveUp)) {
    if (problems.length - before > MAX_FILE_FAULTS && problems.at(-1)?.severity === "error")
      return giveUp(`has over ${MAX_FILE_FAULTS} faults, so the rest was not read; mend these first`);
    empty &&=
      document.errors.length === 0 &&
      (isScalar(document.contents) ? document.contents.value : document.contents) === null;
    const [start, , end] = document.range;
    const action = templateIn(document, text.slice(start, end));
    if (action >= 0 && !isTemplate)
      problems.push(inputProblem("unrendered", placeOf(start + action), HELM_TEMPLATE));
    isTemplate ||= action >= 0;
    if (action >= 0) continue;
    // Later errors mostly follow from the first.
    const [syntax] = document.errors;
    if (syntax) {
      const { line } = lines.linePos(syntax.pos[0]);
      refuse(
        syntax.pos[0],
        explainSyntax(syntax, text.slice(lines.lineStarts[line - 1], lines.lineStarts[line])),
      );
      continue;
    }
    let root: unknown;
    try {
      const faults = inspect(document);
      for (const { node, code, message } of faults)
        problems.push(inputProblem(code, placeOf(node.range?.[0] ?? 0), message));
      if (faults.some(({ code }) => code === "invalid-yaml")) continue;
      root = document.toJS({ maxAliasCount: MAX_ALIASES });
    } catch (error) {
      refuse(offsetOf(document, []), `cannot be read: ${messageOf(error).slice(0, 200)}`);
    }
    if (root === null || root === undefined) continue;
    if (typeof root !== "object") refuse(offsetOf(document, []), "holds plain text, not a Kubernetes object");
    for (const { value, path } of objectsIn(root)) {
      if (!isObject(value)) continue;
      yield { value, stored: false, locate: (field) => placeOf(offsetOf(document, [...path, ...field])) };
    }
  }
  if (empty) problems.push(inputProblem("nothing-checked", placeOf(0), "is empty; check what wrote it"));
}
