import type { Problem } from "../../model/problem.ts";
import { parseQuantity } from "../../model/quantity.ts";
import { quoted } from "../../model/text.ts";
import { badReply } from "../../net/errors.ts";
import { exposition } from "./exposition.ts";
import type { Config } from "./fields.ts";
import { BadLocation, MAX_LOCATION_LENGTH, type Format } from "./format.ts";
import { json } from "./json-path.ts";
import { yaml } from "./yaml.ts";
import { problemAt } from "../fields.ts";

const FORMATS: Record<Config["format"], Format> = { json, yaml, prometheus: exposition };
const MAX_QUANTITY_LENGTH = 100;

/** Rejects with a `SourceError` that repeats nothing of the body. */
export type ReadValue = (body: string) => Promise<number>;

/** Throws a `BadLocation`. */
export function valueReader(format: Config["format"], location: string): ReadValue {
  if (location.length > MAX_LOCATION_LENGTH) {
    throw new BadLocation(`is over ${MAX_LOCATION_LENGTH} characters long; shorten it`);
  }
  const locate = FORMATS[format](location);
  return async (body) => {
    const found: unknown = await locate(body);
    const value =
      typeof found === "string" && found.length <= MAX_QUANTITY_LENGTH ? parseQuantity(found.trim()) : found;
    if (typeof value === "number" && Number.isFinite(value)) return value;
    badReply(`the reply has ${kindOf(found)} at valueLocation ${quoted(location)}`);
  };
}

export function locationProblems(format: Config["format"], location: string): Problem[] {
  try {
    valueReader(format, location);
    return [];
  } catch (error) {
    if (error instanceof BadLocation) return [problemAt("error", "valueLocation", error.message)];
    throw error;
  }
}

function kindOf(found: unknown): string {
  if (found === undefined) return "nothing";
  if (found === null) return "null";
  if (typeof found === "number") return "no finite number";
  if (typeof found === "string") return "a string that is no number or quantity";
  return `${Array.isArray(found) ? "a list" : typeof found === "boolean" ? "a boolean" : "an object"}, not a number,`;
}
