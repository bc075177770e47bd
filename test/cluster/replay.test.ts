import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, inject, test } from "vitest";
import { scaledObject } from "../../dev/cluster/manifests.ts";
import { freePort, LOOPBACK } from "../../dev/machine/ports.ts";
import { answersOk, asFlags, Program } from "../../dev/machine/program.ts";
import { installTools } from "../../dev/machine/tools.ts";

// PromQL makes a history out of time() alone, so this needs a Prometheus and no data or control plane.
const folder = mkdtempSync(join(tmpdir(), "upbeat-replay-"));
const address = `${LOOPBACK}:${await freePort()}`;
let prometheus: Program;

beforeAll(async () => {
  writeFileSync(join(folder, "config"), "{}");
  const flags = {
    "config.file": join(folder, "config"),
    "storage.tsdb.path": join(folder, "data"),
    "web.listen-address": address,
  };
  prometheus = Program.start(join(await installTools(), "prometheus"), asFlags(flags), join(folder, "log"));
  await prometheus.until("ready", () => answersOk(`http://${address}/-/ready`));
});
afterAll(async () => {
  await prometheus.stop();
  rmSync(folder, { recursive: true });
});

function replay(query: string, ...args: string[]) {
  const metadata = { serverAddress: `http://${address}`, query, threshold: "10" };
  const spec = {
    triggers: [{ type: "prometheus", metadata }],
    fallback: { failureThreshold: 3, replicas: 4 },
  };
  const range = ["--from", "2025-03-01", "--to", "2025-03-31"];
  const run = promisify(execFile)(process.execPath, [inject("bin"), "replay", "-", ...range, ...args]);
  run.child.stdin!.end(JSON.stringify(scaledObject("web", spec)));
  return run;
}

test("thirty days come in pieces, with progress, and give the counts of each day", async () => {
  const { stdout, stderr } = await replay("20 + 60 * (hour() >= bool 9) * (hour() < bool 17)", "-o", "json");
  expect(stderr).toContain("Fetched 35 of 35 pieces");
  const { replicaHours, changes, notes } = JSON.parse(stdout);
  // Each rise spends 15 s at 4 replicas, and each descent comes 285 s late.
  expect(replicaHours).toBeCloseTo(30 * (16 * 2 + 8 * 8 + (6 * 285 - 4 * 15) / 3600));
  expect(changes).toHaveLength(90);
  expect(changes.at(-1)).toEqual({ at: "2025-03-30T17:04:45Z", from: 8, to: 2, cause: "hpa" });
  expect(notes).toEqual([]);
});

test("a gap starts the fallback, and shows in the chart", async () => {
  const { stdout } = await replay("vector(20) unless (day_of_month() == 10)", "--gaps", "outage");
  expect(stdout).toMatch(/█·+█[^]*Most replicas +4\n +Changes +2\n[^]*no data for 3.3% of the time/);
});

test.each([
  ["sum(absent_metric)", /has no data/],
  ["sum(", /answered 400: .*parse error/],
  ['vector(1) or label_replace(vector(2), "a", "b", "", "")', /several series/],
])("%s is an error", async (query, message) => {
  await expect(replay(query)).rejects.toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringMatching(message),
  });
});
