// The part of GJSON's path syntax that leads to one number.
import { BadLocation, type Format, Search } from "./format.ts";
import { Members, readDocument } from "./json-document.ts";

export const MAX_PATH_STEPS = 32;
/** Each can copy the whole reply. */
export const MAX_PATH_MODIFIERS = 4;
const STEPS_PER_COPY = 2;

/** `undefined` where there is nothing. */
type Follow = (value: unknown, search: Search) => unknown;
type Test<T> = (value: T, search: Search) => boolean;

const itemsOf = (value: unknown): unknown[] | undefined => (Array.isArray(value) ? value : undefined);
const same: Follow = (value) => value;

// Many times faster than Array's own `flat`.
function flatten(items: readonly unknown[]): unknown[] {
  const flat: unknown[] = [];
  for (const item of items) {
    if (Array.isArray(item)) for (const inner of item) flat.push(inner);
    else flat.push(item);
  }
  return flat;
}

const MODIFIERS = new Map<string, Follow>([
  ["@this", same],
  ["@reverse", (value) => itemsOf(value)?.toReversed() ?? value],
  ["@flatten", (value) => (Array.isArray(value) ? flatten(value) : value)],
  ["@keys", (value) => (value instanceof Members ? value.flat.filter((_, at) => at % 2 === 0) : undefined)],
  [
    "@values",
    (value) => (value instanceof Members ? value.flat.filter((_, at) => at % 2 === 1) : itemsOf(value)),
  ],
]);
// Any other name that starts with @, such as `@odata\.count`, is a key.
const GJSON_MODIFIER =
  /^@(this|reverse|flatten|keys|values|ugly|pretty|valid|join|tostr|fromstr|group|dig)(?=:|$)/;

export const json: Format = (location) => {
  const follow = parsePath(location);
  return async (body) => follow(await readDocument(body), new Search());
};

export function parsePath(path: string): Follow {
  if (path.startsWith("..")) throw unsupported("JSON Lines (..)");
  if ([...path.matchAll(/@(reverse|flatten|keys|values)\b/g)].length > MAX_PATH_MODIFIERS) {
    throw new BadLocation(`has more than ${MAX_PATH_MODIFIERS} modifiers`);
  }
  return path === "" ? same : stagesOf(path, 0);
}

function unsupported(syntax: string): BadLocation {
  return new BadLocation(`uses ${syntax}, which is not supported; use keys, indexes, # and #(…) queries`);
}

/** The offsets of the characters that are not escaped, nor inside a query's brackets. */
function outerOffsets(text: string): number[] {
  const offsets: number[] = [];
  let [depth, inString] = [0, false];
  for (let i = 0; i < text.length; i++) {
    const character = text.charAt(i);
    if (character === "\\") i++;
    else if (depth > 0 && character === '"') inString = !inString;
    else if (inString) continue;
    else if ((character === "(" || character === "[") && (depth > 0 || text[i - 1] === "#")) depth++;
    else if (depth === 0) offsets.push(i);
    else if (character === ")" || character === "]") depth--;
  }
  if (depth > 0) throw new BadLocation("has a query that is never closed");
  return offsets;
}

function split(text: string, separator: string): string[] {
  if (!text.includes(separator)) return [text];
  const cuts = outerOffsets(text).filter((offset) => text[offset] === separator);
  return [-1, ...cuts].map((cut, i) => text.slice(cut + 1, cuts[i]));
}

/** After a step that gives many items, `.` goes into each of them and `|` takes them as one array. */
function stagesOf(path: string, stepsBefore: number): Follow {
  // For its check that every query is closed.
  if (stepsBefore === 0) outerOffsets(path);
  const stages = split(path, "|").map((stage) => split(stage, "."));
  const steps = stepsBefore + stages.flat().length;
  if (steps > MAX_PATH_STEPS) throw new BadLocation(`has more than ${MAX_PATH_STEPS} steps`);
  const follows = stages.map((stage) =>
    stage.reduceRight((rest, text) => counted(stepOf(text, rest, steps)), same),
  );
  return (value, search) => {
    for (const follow of follows) value = follow(value, search);
    return value;
  };
}

function counted<T>(step: (value: unknown, search: Search) => T): typeof step {
  return (value, search) => {
    search.spend(1);
    return step(value, search);
  };
}

function stepOf(text: string, rest: Follow, steps: number): Follow {
  const inEach = (items: unknown[] | undefined, search: Search): unknown =>
    items?.map((item) => rest(item, search)).filter((item) => item !== undefined);
  const query = /^#[([](.*)[)\]](#?)$/s.exec(text);
  if (query) {
    const holds = counted(conditionOf(query[1] ?? "", steps));
    return (value, search) => {
      const matches = (item: unknown): boolean => holds(item, search);
      return query[2]
        ? inEach(itemsOf(value)?.filter(matches), search)
        : rest(itemsOf(value)?.find(matches), search);
    };
  }
  const modifier = MODIFIERS.get(text);
  if (modifier) {
    return (value, search) => {
      const changed = modifier(value, search);
      if (changed !== value) search.spend((itemsOf(changed)?.length ?? 0) * STEPS_PER_COPY);
      return rest(changed, search);
    };
  }
  const named = GJSON_MODIFIER.exec(text)?.[0];
  if (named) throw unsupported(`the modifier ${named}${MODIFIERS.has(named) ? " with arguments" : ""}`);
  if (/^[[{]/.test(text)) throw unsupported("a multipath ([…] or {…})");
  if (text.startsWith("!")) throw unsupported("a literal (!)");

  const pieces = piecesOf(text);
  const fits = matcherOf(pieces);
  const index = pieces.length === 1 && /^\d+$/.test(pieces[0] ?? "") ? Number(pieces[0]) : undefined;
  return (value, search) => {
    if (Array.isArray(value)) {
      if (text === "#") return rest === same ? value.length : inEach(value, search);
      return index === undefined ? undefined : rest(value[index], search);
    }
    if (!(value instanceof Members)) return undefined;
    for (let at = 0; at < value.flat.length; at += 2) {
      const found = fits(value.flat[at] as string, search) ? rest(value.flat[at + 1], search) : undefined;
      if (found !== undefined) return found;
    }
    return undefined;
  };
}

/** The literal text around each `*` of a pattern. */
function piecesOf(pattern: string): string[] {
  if (split(pattern, "?").length > 1) throw unsupported("the wildcard ?");
  return split(pattern, "*").map((piece) => (piece.includes("\\") ? piece.replace(/\\(.)/gs, "$1") : piece));
}

function matcherOf(pieces: readonly string[]): Test<string> {
  const [first = "", last = ""] = [pieces[0], pieces.at(-1)];
  const middle = pieces.slice(1, -1).filter(Boolean);
  const longest = Math.max(0, ...middle.map(({ length }) => length));
  return (text, search) => {
    search.spend(1);
    if (pieces.length === 1) return text === first;
    if (!text.startsWith(first) || !text.endsWith(last)) return false;
    // At worst, a search compares the whole piece at each place.
    search.spend(Math.min(middle.length, text.length) + (text.length * longest) / 16);
    let from = first.length;
    for (const piece of middle) {
      const at = text.indexOf(piece, from);
      if (at < 0) return false;
      from = at + piece.length;
    }
    return from <= text.length - last.length;
  };
}

const COMPARISONS: Readonly<Record<string, (found: string | number, wanted: string | number) => boolean>> = {
  "==": (found, wanted) => found === wanted,
  "=": (found, wanted) => found === wanted,
  "!=": (found, wanted) => found !== wanted,
  "<": (found, wanted) => found < wanted,
  "<=": (found, wanted) => found <= wanted,
  ">": (found, wanted) => found > wanted,
  ">=": (found, wanted) => found >= wanted,
};

function conditionOf(condition: string, steps: number): Test<unknown> {
  const at = outerOffsets(condition).find((offset) => "!=<>%".includes(condition.charAt(offset)));
  const path = condition.slice(0, at).trim();
  const follow = path === "" ? same : stagesOf(path, steps);
  if (at === undefined) return (item, search) => follow(item, search) !== undefined;

  const [, operator = "", written = ""] = /^([=!<>]=|!%|.)(.*)$/s.exec(condition.slice(at)) ?? [];
  if (written.trim().startsWith("~")) throw unsupported("the ~ operator");
  const wanted = unquote(written.trim());
  if (operator.endsWith("%")) {
    const fits = matcherOf(piecesOf(wanted));
    return (item, search) => {
      const found = follow(item, search);
      return typeof found === "string" && fits(found, search) === (operator === "%");
    };
  }
  const holds = COMPARISONS[operator];
  if (!holds) throw unsupported(`the operator ${operator}`);
  const wantedNumber = Number(wanted);
  return (item, search) => {
    const found = follow(item, search);
    if (typeof found === "number") return holds(found, wantedNumber);
    return (typeof found === "string" || typeof found === "boolean") && holds(String(found), wanted);
  };
}

function unquote(text: string): string {
  try {
    return text.startsWith('"') ? (JSON.parse(text) as string) : text;
  } catch {
    throw new BadLocation("has a query whose value is not one quoted string");
  }
}
