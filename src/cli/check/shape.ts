import { z } from "zod";
import { error, notice, type Path, type Problem } from "../../model/problem.ts";
import { quoted } from "../../model/text.ts";
import { isObject } from "../../net/json.ts";
import { nearest } from "../../scalers/fields.ts";
import { isObjectName } from "../../spec/scaled-object.ts";

const SET_BY_THE_SERVER = [
  "uid",
  "resourceVersion",
  "generation",
  "creationTimestamp",
  "deletionTimestamp",
  "deletionGracePeriodSeconds",
  "selfLink",
  "ownerReferences",
  "finalizers",
  "managedFields",
];

const objectMeta = z
  .object({
    ...Object.fromEntries(SET_BY_THE_SERVER.map((field) => [field, z.unknown().optional()])),
    name: z
      .string()
      .refine(isObjectName, 'cannot name an object; use lower-case letters, digits, "-" and "."'),
    generateName: z.string(),
    namespace: z.string(),
    labels: z.record(z.string(), z.string()),
    annotations: z.record(z.string(), z.string()),
  })
  .partial()
  .refine(({ name, generateName }) => name ?? generateName, { path: ["name"], error: "is required; add it" });

export interface Shaped<Spec> {
  metadata: z.infer<typeof objectMeta>;
  spec: Spec;
}

export function manifestSchema<Spec>(spec: z.ZodType<Spec>): z.ZodType<Shaped<Spec>> {
  const status = z.unknown().optional();
  return z.object({ apiVersion: z.string(), kind: z.string(), metadata: objectMeta, spec, status });
}

function unknownField(key: string, known: readonly string[], path: Path): Problem {
  const guess = nearest(key, known);
  const advice = guess ? `did you mean ${guess}?` : "check its indentation, or remove it";
  return notice("unknown-field", [...path, key], `${quoted(key)} is not a field here; ${advice}`);
}

/**
 * Does what kube-apiserver does before it validates: drops nulls and fills in defaults. Unknown fields and
 * bare numbers are reported and then mended, so that the faults behind them show in the same run.
 */
function mend(schema: z.core.$ZodType, value: unknown, path: Path, problems: Problem[]): unknown {
  if (schema instanceof z.ZodOptional) return mend(schema.unwrap(), value, path, problems);
  if (schema instanceof z.ZodString && (typeof value === "number" || typeof value === "boolean")) {
    problems.push(error(path, `is a bare ${typeof value}, but the API wants a string; put it in quotes`));
    return String(value);
  }
  if (schema instanceof z.ZodArray && Array.isArray(value)) {
    return value.map((item, index) => mend(schema.element, item, [...path, index], problems));
  }
  if (!isObject(value) || !(schema instanceof z.ZodObject || schema instanceof z.ZodRecord)) return value;

  const shape = schema instanceof z.ZodObject ? (schema.shape as Record<string, z.ZodType>) : {};
  const mended = new Map(Object.entries(shape).map(([key, field]) => [key, field.meta()?.default]));
  for (const [key, item] of Object.entries(value)) {
    const field = schema instanceof z.ZodRecord ? schema.valueType : Object.hasOwn(shape, key) && shape[key];
    if (!field && schema instanceof z.ZodObject && schema.def.catchall) mended.set(key, item);
    else if (!field) problems.push(unknownField(key, Object.keys(shape), path));
    else if (item !== null) mended.set(key, mend(field, item, [...path, key], problems));
  }
  return Object.fromEntries([...mended].filter(([, item]) => item !== undefined));
}

const TYPE_NAMES: Readonly<Record<string, string>> = {
  object: "a block of fields",
  record: "a block of fields",
  array: 'a list whose items start with "- "',
  boolean: "true or false",
  number: "a whole number",
  int: "a whole number",
};

function explainIssue(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined) return "is required; add it";
  switch (issue.code) {
    case "invalid_type": {
      const wasQuoted = typeof issue.input === "string" && /^(-?\d+|true|false)$/.test(issue.input);
      return `must be ${TYPE_NAMES[issue.expected] ?? `a ${issue.expected}`}${wasQuoted ? "; remove the quotes" : ""}`;
    }
    case "invalid_value":
      return `must be one of ${issue.values.filter(Boolean).join(", ")}`;
    case "too_small":
      return typeof issue.input === "number" ? `must be at least ${issue.minimum}` : "must not be empty";
    case "too_big":
      return `must be at most ${issue.maximum}`;
    case "invalid_union":
    case "invalid_format":
      return 'must be a whole number, or a quantity in quotes such as "0.05"';
    default:
      return undefined;
  }
}

/** The value as the API would store it, if it has the schema's shape. Faults are added to `problems`. */
export function readShape<T>(schema: z.ZodType<T>, value: unknown, problems: Problem[]): T | undefined {
  const result = schema.safeParse(mend(schema, value, [], problems), { error: explainIssue });
  for (const { path, message } of result.error?.issues ?? []) problems.push(error(path as Path, message));
  return result.data;
}
