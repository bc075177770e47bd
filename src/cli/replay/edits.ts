import { parse } from "yaml";
import type { Path } from "../../model/problem.ts";
import { scaledObjectSpec } from "../../model/schemas/scaled-object.ts";
import { quoted } from "../../model/text.ts";
import { valueAt } from "../../net/json.ts";
import { withValue } from "../../replay/edit.ts";
import { findScaler } from "../../scalers/index.ts";
import { textAt, type Mapping } from "../check/manifest.ts";

const STEP = /\.?([\w-]+)|\[(\d+)\]|\["([^"]+)"\]/gy;
/** Below these the API wants strings, which spares their quotes. */
const ALL_TEXT = ["metadata", "scalingModifiers"];

/** A path as messages write it. `spec.` may be left out, and so may all before a key that only one trigger takes. */
function pathOf(field: string, manifest: Mapping): Path {
  const steps = [...field.matchAll(STEP)];
  const path = steps.map(([, key, index, text]) => key ?? text ?? Number(index));
  if (steps.map(([text]) => text).join("") !== field || path.some((key) => key in Object.prototype))
    throw new Error("this is no field; write one such as maxReplicaCount or triggers[0].metadata.threshold");
  const [first = ""] = path;
  if (first === "spec" || first === "metadata") return path;
  if (path.length > 1 || first in scaledObjectSpec.shape) return ["spec", ...path];
  const takers = (valueAt(manifest, "spec", "triggers") as unknown[]).flatMap((trigger, index) =>
    first in (findScaler(textAt(trigger, "type") ?? "")?.fields ?? {}) ? index : [],
  );
  if (takers.length > 1)
    throw new Error(`several triggers take it; write triggers[${takers[0]}].metadata.${first}`);
  return takers[0] === undefined ? ["spec", first] : ["spec", "triggers", takers[0], "metadata", first];
}

/** A copy of a valid manifest with one `FIELD=VALUE` applied. The value `null` removes a field. */
export function edited(manifest: Mapping, edit: string): Mapping {
  try {
    const [, field, text = ""] = /^([^=]+)=(.*)$/s.exec(edit) ?? [];
    if (!field) throw new Error("write FIELD=VALUE, such as threshold=50");
    const path = pathOf(field, manifest);
    const isText = text !== "null" && path.slice(0, -1).some((key) => ALL_TEXT.includes(`${key}`));
    return withValue(manifest, path, isText ? text : parse(text)) as Mapping;
  } catch (error) {
    throw new Error(`--set ${quoted(edit)}: ${(error as Error).message}`);
  }
}

/** A replay compares one copy, so the first of two values would go unused. */
export function refuseRepeats(manifest: Mapping, edits: readonly string[]): void {
  const seen = new Map<string, string>();
  // Removing `triggers[0]` twice removes two triggers.
  for (const edit of edits.filter((text) => !text.endsWith("]=null"))) {
    const field = JSON.stringify(pathOf(edit.slice(0, edit.indexOf("=")), manifest));
    const earlier = seen.get(field);
    if (earlier !== undefined && earlier !== edit)
      throw new Error(
        `--set ${quoted(earlier)} and ${quoted(edit)} give one field two values; run a replay for each, or let upbeat tune search`,
      );
    seen.set(field, edit);
  }
}
