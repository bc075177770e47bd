import { readFile, stat } from "node:fs/promises";
import { isAbsolute, join } from "node:path";
import { unusable } from "../net/errors.ts";
import { isTextMap } from "../net/json.ts";

/** As much as a Secret holds. */
export const MAX_FILE_BYTES = 1024 * 1024;

/** The parameters in a ClusterTriggerAuthentication's `filePath`. */
export async function readParameterFile(
  root: string | undefined,
  path: string,
): Promise<Record<string, string>> {
  if (!root) unusable("filePath is turned off; an administrator can set --filepath-auth-root-path");
  if (isAbsolute(path) || path.includes("..")) unusable('filePath must be relative and hold no ".."');
  const file = join(root, path);
  const unreadable = ({ code }: NodeJS.ErrnoException): never => {
    unusable(`filePath ${path} cannot be read (${code}); mount it under --filepath-auth-root-path`);
  };
  const found = await stat(file).catch(unreadable);
  if (!found.isFile() || found.size > MAX_FILE_BYTES) {
    unusable(`filePath ${path} must be a file of at most ${MAX_FILE_BYTES} bytes`);
  }
  const text = new TextDecoder().decode(await readFile(file).catch(unreadable));
  let content: unknown;
  try {
    content = JSON.parse(text);
  } catch {
    // The parser's message would quote the file.
  }
  if (isTextMap(content)) return content;
  unusable(`filePath ${path} must hold a JSON object whose values are all strings`);
}
