import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "esbuild";
import { afterAll, expect, test } from "vitest";
import manifest from "../../../package.json" with { type: "json" };
import { bundle, UNUSED } from "../../../scripts/build/bundle.ts";
import { copyLibraries, loadedModules } from "../../../scripts/build/image.ts";
import { NOTICES_FILE, noticesOf } from "../../../scripts/build/notices.ts";

const folder = mkdtempSync(join(tmpdir(), "upbeat-build-"));
afterAll(() => rmSync(folder, { recursive: true }));

const app = join(folder, "app");
const metafile = await bundle(join(app, "dist"));
const { inputs, outputs } = metafile;
const notices = readFileSync(join(app, "dist", NOTICES_FILE), "utf8");
const { packages: locked } = JSON.parse(readFileSync("package-lock.json", "utf8")) as {
  packages: Record<string, { version: string; dev?: boolean }>;
};

const shippedFiles = Object.values(outputs).flatMap((output) =>
  Object.keys(output.inputs).filter((file) => output.inputs[file]!.bytesInOutput > 0),
);
/** Keys of the lockfile. Its order puts a nested package after the one that holds it. */
const lockedPaths = Object.keys(locked).reverse();
const bundled = [
  ...new Set(shippedFiles.flatMap((file) => lockedPaths.find((path) => file.startsWith(`${path}/`)) ?? [])),
];
const nameIn = (specifier: string) => /^(@[^/]+\/)?[^/]+/.exec(specifier)![0];

test("no bundled package counts as a development dependency", () => {
  expect(bundled).toContain("node_modules/fastify");
  expect(bundled.filter((path) => locked[path]!.dev)).toEqual([]);
});

test("each package that our shipped code imports, or that the bundle loads when it runs, is a dependency", () => {
  const ours = shippedFiles.filter((file) => !file.includes("node_modules/"));
  const imported = [
    ...ours.flatMap((file) => inputs[file]!.imports).flatMap(({ original }) => original ?? []),
    ...Object.values(outputs).flatMap(({ imports }) =>
      imports.filter(({ external }) => external).map(({ path }) => path),
    ),
  ];
  const names = new Set(imported.filter((path) => !/^(\.|node:)/.test(path) && !isBuiltin(path)).map(nameIn));
  expect([...names]).toEqual(expect.arrayContaining(["fastify", "yaml"]));
  expect([...names].filter((name) => !(name in manifest.dependencies) && !UNUSED.includes(name))).toEqual([]);
});

/** The files, and the modules outside the bundle, that `serve` reaches by these kinds of import. */
function reachedBy(...kinds: string[]): string[] {
  const starts = Object.keys(outputs).filter((file) =>
    /^src\/cli\/(main|serve\/)/.test(outputs[file]!.entryPoint ?? ""),
  );
  const reached = new Set(starts);
  for (const file of reached) {
    for (const { path, kind } of outputs[file]?.imports ?? []) if (kinds.includes(kind)) reached.add(path);
  }
  return [...reached];
}

test("serve loads no client of a queue or a database before a trigger reads with it", () => {
  const clients = ["@platformatic/kafka", "@rgrove/parse-xml", "amqplib", "ioredis", "mysql2", "pg", "re2js"];
  const packagesBy = (...kinds: string[]) =>
    reachedBy(...kinds)
      .flatMap((file) => Object.keys(outputs[file]?.inputs ?? { [file]: 0 }))
      .map((file) => nameIn(file.split("node_modules/").at(-1)!));
  const atStart = packagesBy("import-statement", "require-call");
  expect(atStart).toContain("fastify");
  expect(clients.filter((name) => atStart.includes(name))).toEqual([]);
  expect(packagesBy("import-statement", "dynamic-import")).toEqual(expect.arrayContaining(clients));
});

test("serve starts on the bundle and Node's own modules alone", () => {
  const outside = reachedBy("import-statement").filter((path) => !(path in outputs));
  expect(outside).toContain("node:crypto");
  expect(outside.filter((path) => !isBuiltin(path))).toEqual([]);
});

test("each bundled package has its licence text in the notices", () => {
  const sections = notices.split(/^={80}\n/m);
  const lacking = bundled.filter((path) => {
    const heading = `${path.split("node_modules/").at(-1)}@${locked[path]!.version} (`;
    return !sections.some((section) => section.startsWith(heading) && /warrant/i.test(section));
  });
  expect(lacking).toEqual([]);
});

test(
  "the image's libraries all load, name every bundled package, and are small",
  { timeout: 240_000 },
  () => {
    copyLibraries(metafile, app);
    const modules = loadedModules(metafile);
    expect(modules).toEqual(expect.arrayContaining(["@azure/identity", "pg"]));
    const code = `for (const name of ${JSON.stringify(modules)}) await import(name);`;
    execFileSync(process.execPath, ["--input-type=module", "-e", code], { cwd: app });
    expect(bundled.filter((path) => !existsSync(join(app, path, "package.json")))).toEqual([]);
    expect(existsSync(join(app, "node_modules/fastify/fastify.js"))).toBe(false);
    const mebibytes = parseInt(execFileSync("du", ["-sm", app], { encoding: "utf8" }));
    expect(mebibytes).toBeLessThanOrEqual(70);
  },
);

test("a bundled package without a licence text stops the build", async () => {
  const bare = join(folder, "node_modules/bare");
  mkdirSync(bare, { recursive: true });
  writeFileSync(join(bare, "package.json"), JSON.stringify({ name: "bare", version: "1.0.0" }));
  writeFileSync(join(bare, "index.js"), "console.log(1);");
  const { metafile } = await build({ entryPoints: [join(bare, "index.js")], metafile: true, write: false });
  expect(() => noticesOf(metafile)).toThrow(/bare .* no licence text.*licences\/bare\.txt/);
});
