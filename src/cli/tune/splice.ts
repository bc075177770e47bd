// Edits YAML or JSON as text, so that every other line stays as its author left it.

import {
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  parseAllDocuments,
  stringify,
  visit,
  type Node,
  type Pair,
  type YAMLMap,
  type YAMLSeq,
} from "yaml";
import type { Path } from "../../model/problem.ts";
import { valueAt } from "../../net/json.ts";
import { withValue } from "../../replay/edit.ts";
import type { Mapping } from "../check/manifest.ts";

const startOf = (node: unknown): number =>
  isPair(node) ? startOf(node.key) : ((node as Node).range?.[0] ?? 0);

/** A block's own range takes in the comments below it, which belong to what follows. */
function endOf(node: unknown): number {
  if (isPair(node)) return endOf(node.value ?? node.key);
  return isCollection(node) && !node.flow ? endOf(node.items.at(-1)) : ((node as Node).range?.[1] ?? 0);
}

const lineStart = (text: string, at: number): number => text.lastIndexOf("\n", at - 1) + 1;
const lineEnd = (text: string, at: number): number => at - 1 + text.slice(at - 1).search(/\r?\n|$/);
const newlineOf = (text: string): string => (text.includes("\r\n") ? "\r\n" : "\n");
const spliced = (text: string, from: number, to: number, part: string): string =>
  text.slice(0, from) + part + text.slice(to);
const asYaml = (value: unknown): string => stringify(value, { version: "1.1", lineWidth: 0 }).trimEnd();

/** A line break, and the spaces that lead to the column of `at`. */
const breakTo = (text: string, at: number): string => newlineOf(text) + " ".repeat(at - lineStart(text, at));

/** The node of an object, and the list that holds it, if any. */
function find(text: string, object: Mapping): { node: YAMLMap; list: YAMLSeq | undefined } {
  const identity = [["kind"], ["metadata", "name"], ["metadata", "namespace"]];
  let found: ReturnType<typeof find> | undefined;
  for (const document of parseAllDocuments(text, { uniqueKeys: false }))
    visit(document, {
      Map(_, node, parents) {
        if (!identity.every((path) => node.getIn(path) === valueAt(object, ...path))) return undefined;
        found ??= { node, list: parents.slice(-1).find(isSeq) };
        return visit.BREAK;
      },
    });
  if (!found) throw new Error("its name is not written out");
  return found;
}

/** Adds an entry to a map, or an item to a list. `entry` is a map or list that holds only that. */
function inserted(
  text: string,
  parent: YAMLMap | YAMLSeq,
  entry: unknown,
  after: unknown = parent.items.at(-1),
): string {
  if (!parent.flow) {
    const indent = breakTo(text, startOf(isMap(parent) ? parent.items[0] : parent));
    const at = lineEnd(text, endOf(after));
    return spliced(text, at, at, `\n${asYaml(entry)}`.replaceAll("\n", indent));
  }
  const json = JSON.stringify(entry).slice(1, -1).replaceAll('":', '": ');
  if (!after) return spliced(text, startOf(parent) + 1, startOf(parent) + 1, json);
  if (lineStart(text, startOf(after)) <= startOf(parent))
    return spliced(text, endOf(after), endOf(after), `, ${json}`);
  const lines = JSON.stringify(entry, null, 2)
    .slice(1, -2)
    .replaceAll("\n  ", breakTo(text, startOf(after)));
  return spliced(text, endOf(after), endOf(after), `,${lines}`);
}

function removed(text: string, parent: YAMLMap, pair: Pair): string {
  const index = parent.items.indexOf(pair);
  const [before, next] = [parent.items[index - 1], parent.items[index + 1]];
  const [from, to] = [lineStart(text, startOf(pair)), lineEnd(text, endOf(pair))];
  const hasOwnLine =
    text.slice(from, startOf(pair)).trim() === "" && /^\s*,?\s*(#.*)?$/.test(text.slice(endOf(pair), to));
  if (parent.flow && !hasOwnLine)
    return next
      ? spliced(text, startOf(pair), startOf(next), "")
      : spliced(text, endOf(before), endOf(pair), "");
  // One file may have both kinds of line break.
  const rest = spliced(text, from - (text[from - 2] === "\r" ? 2 : 1), to, "");
  if (!parent.flow || next) return rest;
  // JSON allows no comma after the last entry.
  return rest.slice(0, endOf(before)) + rest.slice(endOf(before)).replace(/^\s*,/, "");
}

function replaced(text: string, node: Node, value: unknown): string {
  const [from, to] = [startOf(node), endOf(node)];
  if (isCollection(node) && !node.flow)
    return spliced(text, from, to, asYaml(value).replaceAll("\n", breakTo(text, from)));
  const singly = isScalar(node) && node.type === "QUOTE_SINGLE" && typeof value === "string";
  return spliced(
    text,
    from,
    to,
    `${text[from - 1] === ":" ? " " : ""}${singly ? `'${value}'` : JSON.stringify(value)}`,
  );
}

/** Sets one field of an object in the text. `null` removes it. */
export function withField(text: string, object: Mapping, path: Path, value: unknown): string {
  let node: unknown = find(text, object).node;
  for (const [depth, key] of path.entries()) {
    const rest = path.slice(depth);
    if (isSeq(node) && typeof key === "number") node = node.items[key];
    else if (!isMap(node)) return replaced(text, node as Node, withValue(undefined, rest, value));
    else {
      const { items } = node;
      const indexOf = (name: unknown): number =>
        items.findLastIndex((pair) => isScalar(pair.key) && pair.key.value === name);
      const pair = items[indexOf(key)];
      // Settings read best above the triggers, which are long.
      if (!pair)
        return inserted(text, node, withValue(undefined, rest, value), items[indexOf("triggers") - 1]);
      if (value === null && rest.length === 1) return removed(text, node, pair);
      node = pair.value;
    }
  }
  if (!isNode(node)) throw new Error("a key has no value");
  return replaced(text, node, value);
}

/** Adds an object to the list that holds `neighbour`, or else to the end. A JSON file holds one value, and becomes a List. */
export function withObject(text: string, neighbour: Mapping, object: Mapping): string {
  const { node, list } = find(text, neighbour);
  if (list) return inserted(text, list, [object]);
  const lines = (part: string): string => part.replaceAll("\n", newlineOf(text));
  if (text.trim() !== text.slice(startOf(node), endOf(node)) || !node.flow)
    return text + lines(`${text.endsWith("\n") ? "" : "\n"}---\n${asYaml(object)}\n`);
  return (
    lines('{"apiVersion": "v1", "kind": "List", "items": [\n') +
    text.trim() +
    lines(`,\n${JSON.stringify(object, null, 2)}\n]}\n`)
  );
}
