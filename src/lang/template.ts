import { quoted } from "../model/text.ts";

// The Go templates of prometheus-adapter's rules, between << and >>. They insert fields, and do nothing else.

export interface Insertion<Field extends string> {
  field: Field;
  /** Of a map or a list. */
  key: string | undefined;
  /** What Go prints for a key that is missing: nothing through `index`, and a marker through a dot. */
  missing: "" | "<no value>";
}

export type Template<Field extends string> = readonly (string | Insertion<Field>)[];

/** Each field that a template may name, and whether it has keys. */
export type TemplateFields<Field extends string> = Readonly<Record<Field, "text" | "keyed">>;

export class TemplateFault extends Error {
  /** The name that is no field, if that is the fault. */
  readonly unknownField: string | undefined;

  constructor(message: string, unknownField?: string) {
    super(message);
    this.unknownField = unknownField;
  }
}

const FIELD = /^\$?\.(\w+)(?:\.(\w+))?$/;
const INDEX = /^index\s+\$?\.(\w+)\s+(?:"([^"\\]*)"|`([^`]*)`|(\d+))$/;

/** Throws a `TemplateFault` that names what is not supported. */
export function parseTemplate<Field extends string>(
  text: string,
  fields: TemplateFields<Field>,
): Template<Field> {
  const parts: (string | Insertion<Field>)[] = [];
  let [at, trimsNext] = [0, false];
  for (;;) {
    const open = text.indexOf("<<", at);
    const before = text.slice(at, open < 0 ? undefined : open);
    const literal = trimsNext ? before.trimStart() : before;
    if (open < 0) return [...parts, literal].filter(Boolean);
    const close = text.indexOf(">>", open + 2);
    if (close < 0) throw new TemplateFault(`leaves ${quoted(text.slice(open))} open; close it with >>`);
    const action = text.slice(open + 2, close);
    const trimsLast = /^-\s/.test(action);
    trimsNext = /\s-$/.test(action);
    parts.push(trimsLast ? literal.trimEnd() : literal);
    const inner = action.slice(trimsLast ? 1 : 0, trimsNext ? -1 : undefined).trim();
    if (!(inner.startsWith("/*") && inner.endsWith("*/"))) parts.push(insertionOf(inner, fields));
    at = close + 2;
  }
}

function insertionOf<Field extends string>(action: string, fields: TemplateFields<Field>): Insertion<Field> {
  const bare = action.startsWith("(") && action.endsWith(")") ? action.slice(1, -1).trim() : action;
  const indexed = INDEX.exec(bare);
  const [, field, ...keys] = indexed ?? FIELD.exec(bare) ?? [];
  if (field === undefined) throw new TemplateFault(unsupported(action));
  if (!Object.hasOwn(fields, field)) throw new TemplateFault(`has .${field}, which is no field`, field);
  const key = keys.find((one) => one !== undefined);
  if (key !== undefined && fields[field as Field] !== "keyed")
    throw new TemplateFault(`takes ${quoted(key)} from .${field}, which is plain text; write <<.${field}>>`);
  return { field: field as Field, key, missing: indexed ? "" : "<no value>" };
}

function unsupported(action: string): string {
  const word = /^[a-z]\w*/i.exec(action)?.[0];
  const form = word && word !== "index" ? word : action.includes("|") ? "a pipeline" : "a form";
  return (
    `uses ${form} in ${quoted(`<<${action}>>`)}, which upbeat does not support; ` +
    'write <<.FIELD>> or <<index .FIELD "KEY">>'
  );
}

/** `valueOf` also gets the text so far, which tells what a value is inserted into. */
export function fillTemplate<Field extends string>(
  template: Template<Field>,
  valueOf: (insertion: Insertion<Field>, before: string) => string | undefined,
): string {
  return template.reduce<string>(
    (text, part) => text + (typeof part === "string" ? part : (valueOf(part, text) ?? part.missing)),
    "",
  );
}

export function insertionsOf<Field extends string>(template: Template<Field>): Insertion<Field>[] {
  return template.filter((part) => typeof part !== "string");
}
