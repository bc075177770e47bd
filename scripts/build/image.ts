// What the image holds beside dist/: the packages that the bundle loads, and a manifest of each that it contains.
import { cpSync, existsSync, readFileSync, statSync } from "node:fs";
import { isBuiltin } from "node:module";
import { basename, dirname, join } from "node:path";
import type { Metafile } from "esbuild";
import { UNUSED } from "./bundle.ts";
import { bundledPackages, LEGAL_FILE } from "./notices.ts";

/** Types, sources, maps and docs. */
const NEVER_LOADED = /\.([cm]?ts|map|md|markdown|tsbuildinfo)$/i;
/** The same code once more, for bundlers and other runtimes. */
const OTHER_BUILDS =
  /^node_modules\/(@(aws|aws-sdk|smithy)\/[^/]+\/dist-(es|types)|@azure\/[^/]+\/dist\/(browser|react-native|workerd)|@typespec\/[^/]+\/dist\/(browser|react-native))$/;

interface Manifest {
  dependencies?: Record<string, string>;
  optionalDependencies?: Record<string, string>;
  peerDependencies?: Record<string, string>;
  peerDependenciesMeta?: Record<string, { optional?: boolean }>;
}

/** What the bundle imports when it runs, such as `mysql2/promise`. */
export function loadedModules({ outputs }: Metafile): string[] {
  const paths = Object.values(outputs).flatMap(({ imports }) => imports.filter(({ external }) => external));
  return [...new Set(paths.map(({ path }) => path))].filter(
    (path) => !path.startsWith("node:") && !isBuiltin(path) && !UNUSED.includes(path),
  );
}

export function copyLibraries(metafile: Metafile, app: string): void {
  const names = loadedModules(metafile).map((path) => /^(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? path);
  const loaded = new Set(names.map((name) => locate(name, ".")));
  // A Set's loop also visits what is added on the way.
  for (const folder of loaded) for (const name of needsOf(folder)) loaded.add(locate(name, folder));
  for (const folder of loaded) {
    const filter = (path: string): boolean => path !== join(folder, "node_modules") && isNeeded(path);
    cpSync(folder, join(app, folder), { recursive: true, filter });
  }
  // Scanners, and the bill of materials, know a package by this file.
  for (const folder of bundledPackages(metafile))
    cpSync(join(folder, "package.json"), join(app, folder, "package.json"));
}

function isNeeded(path: string): boolean {
  if (statSync(path).isDirectory()) return !OTHER_BUILDS.test(path);
  return !NEVER_LOADED.test(path) || LEGAL_FILE.test(basename(path));
}

/** Only optional packages have native code. Without them, one build serves every platform. */
function needsOf(folder: string): string[] {
  const manifest = JSON.parse(readFileSync(join(folder, "package.json"), "utf8")) as Manifest;
  const { dependencies, peerDependencies, optionalDependencies = {}, peerDependenciesMeta = {} } = manifest;
  return Object.keys({ ...dependencies, ...peerDependencies }).filter(
    (name) =>
      !name.startsWith("@types/") &&
      !(name in optionalDependencies) &&
      (dependencies?.[name] !== undefined || !peerDependenciesMeta[name]?.optional),
  );
}

/** As Node does: in the nearest node_modules that has it. */
function locate(name: string, from: string): string {
  const folder = join(from, "node_modules", name);
  if (existsSync(folder)) return folder;
  if (from === ".") throw new Error(`${name} is not installed; run npm ci`);
  return locate(name, dirname(from));
}
