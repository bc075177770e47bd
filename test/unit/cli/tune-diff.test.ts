import fc from "fast-check";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { diffOf } from "../../../src/cli/tune/diff.ts";
import { versionsOf } from "../../../src/cli/tune/proposal.ts";
import { withValue } from "../../../src/replay/edit.ts";
import type { Edit } from "../../../src/replay/tune/knobs.ts";

const SCHEDULE = {
  kind: "ScalingSchedule",
  metadata: { name: "web-tuned" },
  spec: { windows: [{ start: "0 8 * * *" }] },
};
const THRESHOLD = { path: ["spec", "triggers", 0, "metadata", "threshold"], value: "8" };
const EDITS: Edit[] = [
  THRESHOLD,
  { path: ["spec", "minReplicaCount"], value: 3 },
  { path: ["spec", "cooldownPeriod"], value: null },
  { path: ["spec", "advanced", "behavior", "tolerance"], value: "0.05" },
  { path: ["spec", "advanced", "behavior", "policies"], value: [{ type: "Pods", value: 1 }] },
  { path: ["metadata", "labels", "upbeat.sh/tuned"], value: "no" },
];

function versions(
  text: string,
  before: Record<string, unknown>,
  edits: Edit[],
  added: Record<string, unknown>[] = [],
) {
  const after = JSON.parse(
    JSON.stringify(
      edits.reduce<unknown>((root, { path, value }) => withValue(root, path, value ?? undefined), before),
    ),
  );
  return versionsOf(text, { manifests: [after], changed: [{ before, edits, after }], added });
}

/** As `patch` would, it checks each line that the diff says is there. */
function patched(text: string, diff: string) {
  const lines = text.match(/[^\n]*\n|[^\n]+/g)!;
  for (const hunk of diff
    .replaceAll("\n\\ No newline at end of file\n", "\0")
    .split(/^(?=@@)/m)
    .slice(1)
    .reverse()) {
    const [head, ...rows] = hunk.match(/[^\n\0]*[\n\0]/g)!.map((row) => row.replace("\0", ""));
    const [from, count] = head!.match(/\d+/g)!.map(Number);
    const without = (mark: string) => rows.filter((row) => row[0] !== mark).map((row) => row.slice(1));
    expect(lines.splice(from! - 1, count!, ...without("-"))).toEqual(without("+"));
  }
  return lines.join("");
}

test("comments, quotes and indentation stay", () => {
  const text = `kind: ScaledObject
metadata: { name: web }
spec:
    cooldownPeriod: 60 # gone with its field
    maxReplicaCount: 9   # the database's limit

    # What drives it.
    triggers:
    -   metadata:
            query: |
                sum(orders)
            threshold: '10'  # measured
`;
  expect(diffOf("web.yaml", versions(text, parse(text), EDITS.slice(0, 4))!)).toBe(`--- web.yaml
+++ web.yaml
@@ -1,12 +1,15 @@
 kind: ScaledObject
 metadata: { name: web }
 spec:
-    cooldownPeriod: 60 # gone with its field
     maxReplicaCount: 9   # the database's limit
+    minReplicaCount: 3
+    advanced:
+      behavior:
+        tolerance: "0.05"
 
     # What drives it.
     triggers:
     -   metadata:
             query: |
                 sum(orders)
-            threshold: '10'  # measured
+            threshold: '8'  # measured
`);
});

test.each([
  ["mixed line breaks", "\r\n  a: 9 # at most 90\n  cooldownPeriod: 60\n", "\r\n  a: 9 # at most 90\n"],
  ["braces, first", " {\n  cooldownPeriod: 60,\n  # why\n  a: 9\n }", " {\n  # why\n  a: 9\n }"],
  ["braces, last", " {\n  a: 9, # why\n  cooldownPeriod: 60\n }", " {\n  a: 9 # why\n }"],
])("a field that is removed leaves its neighbours' comments whole: %s", (_, spec, left) => {
  const head = "kind: ScaledObject\nmetadata: { name: web }\nspec:";
  const edits = [{ path: ["spec", "cooldownPeriod"], value: null }];
  expect(versions(head + spec, parse(head + spec), edits)?.at(-1)).toBe(head + left);
});

test("a field that another trigger shares through an anchor is not edited", () => {
  const text = `kind: ScaledObject\nmetadata: { name: web }\nspec:\n  triggers:\n    - metadata: &m { threshold: "10" }\n    - metadata: *m\n`;
  expect(versions(text, parse(text), [THRESHOLD])).toBeUndefined();
});

test("however a manifest is saved, the edits read back, and the diff leads from the old text to the new", () => {
  const behaviors = fc.record(
    { tolerance: fc.constant("0.1"), policies: fc.constantFrom([], [{ type: "Percent" }]) },
    { requiredKeys: [] },
  );
  const specs = fc.record(
    {
      minReplicaCount: fc.nat(20),
      triggers: fc.constant([{ metadata: { threshold: "10", query: "a\nb\n" } }]),
      advanced: fc.option(fc.record({ behavior: behaviors }, { requiredKeys: [] })),
      cooldownPeriod: fc.nat(),
    },
    { requiredKeys: ["triggers", "cooldownPeriod"] },
  );
  const other = { kind: "Deployment", metadata: { name: "web" } };
  const styles = fc.constantFrom<(object: object) => string>(
    (object) => stringify(object),
    (object) => stringify(object).trimEnd() + (stringify(object).endsWith("b\n") ? "\n" : ""),
    (object) => `# first\n---\n${stringify(object, { indent: 4, indentSeq: false })}---\n${stringify(other)}`,
    (object) => `${stringify(other)}---\n${stringify(object, { collectionStyle: "flow" })}`,
    (object) => stringify({ kind: "List", items: [object, other] }),
    (object) => JSON.stringify(object),
    (object) => `${JSON.stringify(object, null, 2)}\n`,
    (object) => JSON.stringify({ kind: "List", items: [other, object] }, null, 4),
  );
  const holds = fc.property(
    specs,
    styles,
    fc.boolean(),
    fc.shuffledSubarray(EDITS),
    (spec, style, crlf, edits) => {
      const object = JSON.parse(JSON.stringify({ kind: "ScaledObject", metadata: { name: "web" }, spec }));
      const text = style(object).replaceAll("\n", crlf ? "\r\n" : "\n");
      const all = versions(text, object, edits, [SCHEDULE]);
      expect(all, text).toBeDefined();
      // YAML forgives a trailing comma, and kubectl's JSON reader does not.
      if (text.startsWith("{")) expect(() => JSON.parse(all!.at(-1)!), text).not.toThrow();
      expect(patched(text, diffOf("f", all!))).toBe(all!.at(-1));
    },
  );
  fc.assert(holds, { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 150) });
});
