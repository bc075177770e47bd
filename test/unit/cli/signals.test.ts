import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, open, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { freePort } from "../../../dev/machine/ports.ts";
import { listen } from "../../support/http-source.ts";

test("serve ends well at a SIGTERM that comes while it is still starting", { timeout: 120_000 }, async () => {
  const { url: server } = await listen((_, response) => response.writeHead(503).end());
  const folder = await mkdtemp(join(tmpdir(), "upbeat-signal-"));
  // Reading a pipe holds the start until this test has written to it.
  const kubeconfig = join(folder, "config");
  execFileSync("mkfifo", [kubeconfig]);
  const ports = [`--secure-port=${await freePort()}`, `--metrics-port=${await freePort()}`];
  const flags = [`--kubeconfig=${kubeconfig}`, "--bind-address=127.0.0.1", ...ports];
  const child = spawn(process.execPath, ["--import", "tsx", "src/cli/main.ts", "serve", ...flags], {
    stdio: "ignore",
  });
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await rm(folder, { recursive: true });
  });
  const exit = once(child, "exit");
  const pipe = await open(kubeconfig, "w");
  child.kill("SIGTERM");
  const config = {
    clusters: [{ name: "a", cluster: { server } }],
    users: [{ name: "a", user: { token: "token" } }],
    contexts: [{ name: "a", context: { cluster: "a", user: "a" } }],
    "current-context": "a",
  };
  await pipe.writeFile(JSON.stringify(config)).finally(() => pipe.close());
  expect(await exit).toEqual([0, null]);
});
