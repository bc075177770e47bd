import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Metafile } from "esbuild";

export const NOTICES_FILE = "THIRD-PARTY-NOTICES.txt";

type Manifest = Record<"name" | "version" | "license", string>;

const INTRODUCTION = `The files in this folder contain code of the packages below.
upbeat's other dependencies are installed in node_modules, each with its own licence.`;
const RULE = `\n\n${"=".repeat(80)}\n`;

const PACKAGE_FOLDER = /^.*node_modules\/(@[^/]+\/)?[^/]+/;
export const LEGAL_FILE = /^(licen[cs]e|copying|notice)([.-]|$)/i;

/** The folder of every package that has code in the bundle. */
export function bundledPackages({ outputs }: Metafile): string[] {
  const folders = Object.values(outputs)
    .flatMap(({ inputs }) => Object.entries(inputs))
    .filter(([, { bytesInOutput }]) => bytesInOutput > 0)
    .flatMap(([path]) => PACKAGE_FOLDER.exec(path)?.[0] ?? []);
  return [...new Set(folders)];
}

export function noticesOf(metafile: Metafile): string {
  const notices = new Set(bundledPackages(metafile).map(noticeOf));
  return `${[INTRODUCTION, ...[...notices].sort()].join(RULE)}\n`;
}

function noticeOf(folder: string): string {
  const read = (path: string): string => readFileSync(path, "utf8").trim();
  const { name, version, license } = JSON.parse(read(join(folder, "package.json"))) as Manifest;
  const own = readdirSync(folder)
    .filter((file) => LEGAL_FILE.test(file))
    .map((file) => join(folder, file));
  const supplied = `scripts/build/licences/${name}.txt`;
  if (own.length === 0 && !existsSync(supplied))
    throw new Error(`${name} is bundled but comes with no licence text. Put its text in ${supplied}`);
  const texts = (own.length > 0 ? own : [supplied]).map(read);
  return [`${name}@${version} (${license})`, ...texts].join("\n\n");
}
