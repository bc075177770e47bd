import { badReply } from "./errors.ts";

/** Of a JSON or YAML reply. */
export const MAX_REPLY_DEPTH = 100;
/** Each can cost far more memory and time than its few bytes of text, most of all under a key that is new. */
export const MAX_JSON_VALUES = 50_000;

type JsonObject = Readonly<Record<string, unknown>>;

/** Undefined for text that is not JSON: the parser's message would quote it. Throws a `SourceError` past a limit. */
export function parseJson(text: string, mostValues?: number): unknown {
  checkText(text, mostValues);
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** For a user's text, which is refused alike whether it is malformed or past a limit. */
export function isJsonObject(text: string): boolean {
  try {
    return isObject(parseJson(text));
  } catch {
    return false;
  }
}

export function isTextMap(value: unknown): value is Record<string, string> {
  return isObject(value) && Object.values(value).every((field) => typeof field === "string");
}

/** No fields for a value that is no object. */
export function fieldsOf(value: unknown): JsonObject {
  return isObject(value) ? value : {};
}

export function valueAt(document: unknown, ...path: string[]): unknown {
  return path.reduce((value, key) => fieldsOf(value)[key], document);
}

/** Throws a `SourceError` once a reply has shown too many values, or too deep a one. */
export function checkShape(values: number, depth: number, mostValues = MAX_JSON_VALUES): void {
  if (depth > MAX_REPLY_DEPTH) {
    badReply(`the reply is nested more than ${MAX_REPLY_DEPTH} deep`);
  }
  if (values > mostValues) {
    badReply(`the reply has more than ${mostValues} values; ask for less`);
  }
}

function checkText(text: string, mostValues: number | undefined): void {
  let [depth, values, inString] = [0, 0, false];
  for (let i = 0; i < text.length; i++) {
    const character = text[i];
    if (character === "\\") i++;
    else if (character === '"') inString = !inString;
    else if (inString) continue;
    else if (character === "]" || character === "}") depth--;
    else if (character === "[" || character === "{") checkShape(++values, ++depth, mostValues);
    else if (character === ",") checkShape(++values, depth, mostValues);
  }
}
