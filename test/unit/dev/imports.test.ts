import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";
import { PACKAGE_ROOT } from "../../../dev/package-root.ts";

/** Each circle that a walk from every file runs into. */
function circlesIn(files: string[], importsOf: (file: string) => string[]) {
  const [circles, done] = [[] as string[], new Set<string>()];
  const visit = (file: string, path: string[]) => {
    if (path.includes(file)) return void circles.push([...path.slice(path.indexOf(file)), file].join(" → "));
    if (done.has(file)) return;
    for (const next of importsOf(file)) visit(next, [...path, file]);
    done.add(file);
  };
  for (const file of files) visit(file, []);
  return circles;
}

test("a circle is found through any number of files", () => {
  const imports: Record<string, string[]> = { a: ["b", "c"], b: ["c"], c: ["d"], d: ["b"] };
  expect(circlesIn(["a"], (file) => imports[file]!)).toEqual(["b → c → d → b"]);
});

test("the imports of src/ have no circle, counting types and import()", () => {
  const root = join(PACKAGE_ROOT, "src");
  const files = readdirSync(root, { recursive: true, encoding: "utf8" }).filter((file) =>
    file.endsWith(".ts"),
  );
  const importsOf = (file: string) =>
    ts
      .preProcessFile(readFileSync(join(root, file), "utf8"))
      .importedFiles.filter(({ fileName }) => /^\..*\.ts$/.test(fileName))
      .map(({ fileName }) => relative(root, join(root, dirname(file), fileName)))
      .filter((found) => files.includes(found));
  expect(files.flatMap(importsOf).length).toBeGreaterThan(files.length);
  expect(circlesIn(files, importsOf)).toEqual([]);
});
