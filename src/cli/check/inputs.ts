import { createReadStream } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { dirname, join, relative, resolve, sep } from "node:path";
import { buffer } from "node:stream/consumers";
import type { Readable } from "node:stream";
import ignore from "ignore";

export const MAX_FILE_BYTES = 16 << 20;
export const MAX_FILES = 50_000;
export const STANDARD_INPUT = "-";
export const STDIN_LABEL = "<stdin>";

const MANIFEST_NAME = /\.(ya?ml|json)$/i;

type Excluded = (path: string, isFolder: boolean) => boolean;

/** Patterns count from the current folder or, for a `root` outside it, from there. A plain path works anywhere. */
function excluding(patterns: readonly string[], root: string): Excluded {
  const rules = ignore({ ignoreCase: false, allowRelativePaths: true }).add(
    patterns.map((pattern) => pattern.replace(/^\.\//, "/")),
  );
  const paths = patterns.filter(Boolean).map((pattern) => resolve(pattern) + sep);
  const base = relative(".", root).split(sep)[0] === ".." ? root : ".";
  return (path, isFolder) => {
    const name = relative(base, path);
    if (paths.some((one) => (resolve(path) + sep).startsWith(one))) return true;
    return name !== "" && rules.ignores(isFolder ? `${name}/` : name);
  };
}

/** An excluded file or folder gives undefined. */
async function* walk(folder: string, excluded: Excluded): AsyncIterable<string | undefined> {
  const entries = await readdir(folder, { withFileTypes: true });
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    if (entry.name.startsWith(".") || entry.name === "node_modules") continue;
    const path = join(folder, entry.name);
    if (excluded(path, entry.isDirectory())) yield undefined;
    // A link to a folder is not followed, so the walk cannot loop.
    else if (entry.isDirectory()) yield* walk(path, excluded);
    else if (MANIFEST_NAME.test(entry.name)) yield path;
  }
}

/** The path itself or, for a folder, the manifests below it. */
export async function filesAt(path: string, exclude: readonly string[] = []): Promise<string[]> {
  if (path === STANDARD_INPUT) return [path];
  if (!(await stat(path)).isDirectory()) return excluding(exclude, dirname(path))(path, false) ? [] : [path];
  const files: string[] = [];
  let isEmpty = true;
  for await (const file of walk(path, excluding(exclude, path))) {
    isEmpty = false;
    if (file !== undefined && files.push(file) > MAX_FILES)
      throw new Error(`holds over ${MAX_FILES} files; name a smaller folder`);
  }
  if (isEmpty) throw new Error("holds no .yaml, .yml or .json file; name another folder");
  return files;
}

async function* capped(stream: Readable): AsyncIterable<Buffer> {
  let bytes = 0;
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    if (bytes > MAX_FILE_BYTES)
      throw new Error(`is over ${MAX_FILE_BYTES >> 20} MiB; split it, or use --cluster`);
    yield chunk;
  }
}

export async function readText(file: string, stdin: Readable | undefined): Promise<string> {
  const bytes = await buffer(
    capped(file === STANDARD_INPUT ? (stdin ?? process.stdin) : createReadStream(file)),
  );
  return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
}

const CAUSES: Readonly<Record<string, string>> = {
  ENOENT: "does not exist; check the path",
  EACCES: "may not be read; check its permissions",
  ERR_ENCODING_INVALID_ENCODED_DATA: "is not UTF-8 text; save it as UTF-8",
};

export function explainUnreadable(error: unknown): string {
  const { code = "", message } = error as NodeJS.ErrnoException;
  return CAUSES[code] ?? message;
}
