import { createHash, randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, rename, writeFile } from "node:fs/promises";
import { delimiter, dirname, join } from "node:path";
import { EnvHttpProxyAgent, fetch } from "undici";

const RELEASE = "https://github.com/mamba-org/micromamba-releases/releases/download/2.3.3-0";
const PLATFORMS: Record<string, string> = {
  "linux-x64": "linux-64",
  "linux-arm64": "linux-aarch64",
  "darwin-x64": "osx-64",
  "darwin-arm64": "osx-arm64",
};

/** The micromamba on `PATH`, or else a copy of its makers' release that is kept in `cache`. */
export async function findMicromamba(cache: string, release = RELEASE): Promise<string> {
  const own = join(cache, "micromamba");
  const onPath = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "micromamba"));
  const found = [...onPath, own].find((file) => existsSync(file));
  if (found) return found;
  await downloadMicromamba(own, release);
  return own;
}

async function downloadMicromamba(file: string, release: string): Promise<void> {
  const machine = `${process.platform}-${process.arch}`;
  const platform = PLATFORMS[machine];
  if (!platform) throw new Error(`the local cluster needs Linux or macOS, and this is ${machine}`);
  const url = `${release}/micromamba-${platform}`;
  const [program, checksum] = await Promise.all([download(url), download(`${url}.sha256`)]);
  const [published] = checksum.toString().trim().split(/\s/);
  if (createHash("sha256").update(program).digest("hex") !== published) {
    throw new Error(`${url} does not match its published checksum; try again, or put micromamba on PATH`);
  }
  // Another process may be doing the same, and must never see half a file.
  const partial = `${file}.${randomUUID()}`;
  await mkdir(dirname(file), { recursive: true });
  await writeFile(partial, program, { mode: 0o755 });
  await rename(partial, file);
}

async function download(url: string): Promise<Buffer> {
  try {
    const reply = await fetch(url, { dispatcher: new EnvHttpProxyAgent() });
    if (!reply.ok) throw new Error(`HTTP ${reply.status}`);
    return Buffer.from(await reply.arrayBuffer());
  } catch (cause) {
    throw new Error(`cannot download ${url} (${String(cause)}); put micromamba on PATH instead`, { cause });
  }
}
