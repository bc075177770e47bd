import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFile, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { AuditReader } from "../../../dev/cluster/audit.ts";
import { FaultProxy } from "../../../dev/faults/fault-proxy.ts";
import { freePort } from "../../../dev/machine/ports.ts";
import { connectionsOf } from "../../../dev/machine/proc.ts";
import { answersOk } from "../../../dev/machine/program.ts";
import { ScriptedSource } from "../../../dev/servers/scripted-source.ts";
import { eventually } from "../../../dev/machine/wait.ts";

async function scratchFile() {
  const folder = await mkdtemp(join(tmpdir(), "upbeat-harness-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  return join(folder, "log");
}

async function startSource() {
  const source = await ScriptedSource.start();
  onTestFinished(() => source.close());
  return source;
}

test("the audit reader gives each entry once, with microseconds, and waits for a line's end", async () => {
  const file = await scratchFile();
  const reader = new AuditReader(file);
  const pass = async (written: string) => {
    await appendFile(file, written);
    const entries = [];
    for await (const { user, ms } of reader.next()) entries.push([user, Number(ms.toFixed(2))]);
    return entries;
  };
  const line = (username: string) =>
    `${JSON.stringify({
      user: { username },
      requestReceivedTimestamp: "2026-01-01T00:00:00.999500Z",
      stageTimestamp: "2026-01-01T00:00:01.000750Z",
    })}\n`;
  expect(await pass(line("zoë") + line("second").slice(0, 30))).toEqual([["zoë", 1.25]]);
  expect(await pass(line("second").slice(30))).toEqual([["second", 1.25]]);
  expect(await pass("")).toEqual([]);
});

test("the proxy passes, resets and goes silent", async () => {
  const source = await startSource();
  const proxy = await FaultProxy.start(source.port);
  onTestFinished(() => proxy.close());
  const ask = (ms = 20_000) => fetch(`${proxy.url}/?query=up`, { signal: AbortSignal.timeout(ms) });

  expect((await (await ask()).json()).status).toBe("success");
  proxy.set("silent");
  await expect(ask(300)).rejects.toMatchObject({ name: "TimeoutError" });
  proxy.set("reset");
  await expect(ask()).rejects.toThrow("fetch failed");
  expect(source.requestsFor("up")).toHaveLength(1);
  proxy.set("pass");
  expect((await eventually(ask)).status).toBe(200);
});

test("a connection is traced to the process that made it", async () => {
  const source = await startSource();
  await fetch(source.url);
  const { clientPort } = source.requests[0]!;
  expect(connectionsOf(process.pid, source.port)(clientPort)).toBe(true);
  expect(connectionsOf(process.ppid, source.port)(clientPort)).toBe(false);
});

test.each(["SIGINT", "SIGKILL"] as const)(
  "a program ends when its starter gets %s",
  async (signal) => {
    const port = await freePort();
    const args = ["-e", `http.createServer((_, response) => response.end()).listen(${port}, "127.0.0.1")`];
    const script = `const { Program } = await import("./dev/machine/program.ts");
    Program.start(process.execPath, ${JSON.stringify(args)}, ${JSON.stringify(await scratchFile())});`;
    const starter = spawn(process.execPath, ["--import=tsx", "--input-type=module", "-e", script]);
    onTestFinished(() => void starter.kill());
    const answers = (wanted: boolean) =>
      eventually(async () => expect(await answersOk(`http://127.0.0.1:${port}`)).toBe(wanted));
    await answers(true);
    starter.kill(signal);
    await once(starter, "exit");
    await answers(false);
  },
  120_000,
);
