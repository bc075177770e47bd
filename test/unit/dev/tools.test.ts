import { createHash } from "node:crypto";
import { mkdtemp, readdir, readFile, realpath, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { findMicromamba } from "../../../dev/machine/micromamba.ts";
import { listen } from "../../../dev/machine/ports.ts";
import { cacheFolder, installTools } from "../../../dev/machine/tools.ts";

let folder: string;

beforeEach(async () => {
  folder = await mkdtemp(join(tmpdir(), "upbeat-tools-"));
  vi.stubEnv("XDG_CACHE_HOME", folder);
});

afterEach(async () => {
  vi.unstubAllEnvs();
  await rm(folder, { recursive: true });
});

describe("without micromamba on PATH", () => {
  const program = "#!/bin/sh\n";
  const checksum = createHash("sha256").update(program).digest("hex");

  async function release(published: string | undefined) {
    vi.stubEnv("PATH", folder);
    vi.stubEnv("no_proxy", "*");
    const asked: string[] = [];
    const server = createServer(({ url }, response) => {
      asked.push(url!);
      if (!url!.endsWith(".sha256")) response.end(program);
      else response.writeHead(published ? 200 : 404).end(published);
    });
    onTestFinished(() => server.close().closeAllConnections());
    return { url: `http://127.0.0.1:${await listen(server)}`, asked };
  }

  test.each([checksum, `${checksum}  micromamba\n`])("it is downloaded once, given %j", async (published) => {
    const { url, asked } = await release(published);
    const file = await findMicromamba(cacheFolder(), url);
    expect(await readFile(file, "utf8")).toBe(program);
    expect(await findMicromamba(cacheFolder(), url)).toBe(file);
    expect(asked).toHaveLength(2);
  });

  test.each([
    ["differs", "0".repeat(64), /does not match its published checksum/],
    ["is missing", undefined, /cannot download .*404/],
  ])("nothing is kept if the checksum %s", async (_, published, message) => {
    const { url } = await release(published);
    await expect(findMicromamba(cacheFolder(), url)).rejects.toThrow(message);
    expect(await readdir(folder)).toEqual([]);
  });
});

describe("installing", () => {
  /** A micromamba that makes one program, slowly, and then ends with `code`. */
  async function micromamba(code: number) {
    const script = `#!/bin/sh
      all="$*"; while [ "$1" != --prefix ]; do shift; done
      mkdir -p "$2/bin"; sleep 0.2; echo "$all" > "$2/bin/tool"; exit ${code}`;
    await writeFile(join(folder, "micromamba"), script, { mode: 0o755 });
    vi.stubEnv("PATH", `${folder}:${process.env.PATH}`);
  }

  test("installs that start together share one result, from conda-forge alone", async () => {
    await micromamba(0);
    const [first, ...others] = await Promise.all([1, 2, 3].map(() => installTools(["tool=1"])));
    expect(others).toEqual([first, first]);
    expect(await readFile(join(first!, "tool"), "utf8")).toContain(
      "--override-channels --channel conda-forge",
    );
    expect((await readdir(cacheFolder())).filter((name) => name.startsWith("install-"))).toHaveLength(1);
  });

  test("an install whose folder was deleted is made again", async () => {
    await micromamba(0);
    await rm(await realpath(join(await installTools(["tool"]), "..")), { recursive: true });
    expect(await readdir(await installTools(["tool"]))).toEqual(["tool"]);
  });

  test("a failed install is not taken for a whole one", async () => {
    await micromamba(1);
    await expect(installTools(["tool"])).rejects.toThrow();
    expect(await readdir(cacheFolder())).toEqual([]);
  });
});
