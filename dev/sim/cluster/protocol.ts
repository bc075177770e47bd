import { LRUCache } from "lru-cache";
import type { KubeObject } from "../../../src/model/object.ts";

const PATH =
  /^\/(?:apis\/[^/]+|api)\/[^/]+(?:\/namespaces\/([^/]+))?\/([^/?]+)(?:\/([^/?]+))?(?:\/(\w+))?(?:\?(.*))?$/;

/** What a trip through JSON leaves of a value. */
export function copy<T>(value: T): T {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(copy) as T;
  const fields: Tree = {};
  for (const key in value) if (value[key] !== undefined) fields[key] = copy(value[key]);
  return fields as T;
}

/** Of two values that `copy` gave. */
export function isSame(a: unknown, b: unknown): boolean {
  if (typeof a !== "object" || typeof b !== "object" || !a || !b) return a === b;
  for (const key in a) if (!isSame((a as Tree)[key], (b as Tree)[key])) return false;
  return Object.keys(a).length === Object.keys(b).length;
}

/** What a request's path names. */
export interface Place {
  namespace: string | undefined;
  resource: string;
  name: string;
  subresource: string | undefined;
  query: URLSearchParams;
  /** Whether an object is in the namespace, and fits the selectors. Each may have one term. */
  selects: (object: KubeObject) => boolean;
}

type Tree = Record<string, unknown>;

/** The same few paths come again and again. */
const places = new LRUCache<string, Place>({ max: 200, memoMethod: placeOf });
export const parsePath = (path: string): Place => places.memo(path);

function placeOf(path: string): Place {
  const [, namespace, resource = "", name = "", subresource, search] = PATH.exec(path) ?? [];
  const query = new URLSearchParams(search);
  const [label, text] = query.get("labelSelector")?.split("=") ?? [];
  const [field, value] = query.get("fieldSelector")?.split("=") ?? [];
  const selects = (object: KubeObject): boolean => {
    const { labels = {}, namespace: home } = object.metadata;
    if (namespace && home !== namespace) return false;
    if (label && (text === undefined ? !(label in labels) : labels[label] !== text)) return false;
    return !field || field.split(".").reduce<unknown>((part, key) => (part as Tree)[key], object) === value;
  };
  return { namespace, resource, name, subresource, query, selects };
}

/** A merge patch, or a JSON patch that adds, replaces or removes. */
export function applyPatch(object: object, patch: unknown): void {
  const tree = object as Tree;
  if (Array.isArray(patch)) {
    for (const { path, value } of patch as { path: string; value: unknown }[]) {
      const keys = path.split("/").map((key) => key.replaceAll("~1", "/"));
      const parent = keys.slice(1, -1).reduce((part, key) => part[key] as Tree, tree);
      parent[keys.at(-1) ?? ""] = value;
    }
    return;
  }
  for (const [key, value] of Object.entries(patch as Tree)) {
    if (value && typeof value === "object" && !Array.isArray(value)) applyPatch((tree[key] ??= {}), value);
    else tree[key] = value ?? undefined;
  }
}
