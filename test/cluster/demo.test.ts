import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { expect, inject, onTestFinished, test } from "vitest";
import { answersOk } from "../../dev/machine/program.ts";
import { eventually } from "../../dev/machine/wait.ts";

test("the demo scales from zero up and back, can be explored, and leaves nothing after Ctrl-C", async () => {
  const demo = spawn(process.execPath, [inject("bin"), "demo", "--keep"], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  onTestFinished(() => void demo.kill());
  let output = "";
  for await (const line of createInterface({ input: demo.stdout })) {
    output += `${line}\n`;
    if (line.startsWith("Prometheus is at")) break;
  }

  // Rows of time, load, served value and replicas in which all three agree.
  const settled = [...output.matchAll(/ s +(\d+) +\1 +(\d+)/g)]
    .filter(([, load, replicas]) => Number(load) === Number(replicas) * 10)
    .map(([, , replicas]) => Number(replicas));
  expect(settled, output).toEqual([0, 1, 4, 8, 2, 0]);
  const recorded = [...output.matchAll(/^ +\S+Z +(\d+ → \d+)/gm)].map(([, change]) => change);
  expect(recorded, output).toEqual(expect.arrayContaining(["0 → 1", "1 → 4", "4 → 8", "8 → 2"]));
  expect(recorded.at(-1)).toMatch(/→ 0$/);
  const [, replayed, doubled] = /Replica-hours +([\d.]+) +([\d.]+)/.exec(output)!.map(Number);
  expect(doubled).toBeLessThan(replayed!);
  expect(output).toMatch(/Most replicas +8 +4/);

  const [exports, curl, kubectl] = [/^ +export .*/gm, /^ +curl .*/gm, /^ +kubectl .*/gm].map((lines) =>
    output.match(lines)!.join("\n"),
  );
  const [, load, url] = /curl -d (\d+) (\S+)/.exec(curl!)!;
  await fetch(url!, { method: "POST", body: load });
  await eventually(
    async () => {
      const { stdout } = await promisify(execFile)("sh", ["-ec", `${exports}\n${kubectl}`]);
      expect(stdout).toMatch(/deployment.apps\/worker +0\/5/);
      expect(stdout).toMatch(/EarlyScaleUp .* from 1 to 4/);
    },
    { everyMs: 2000 },
  );

  const kubeconfig = /KUBECONFIG='(.*)'/.exec(output)![1]!;
  const apiServer: string = JSON.parse(readFileSync(kubeconfig, "utf8")).clusters[0].cluster.server;
  const prometheus = `${/Prometheus is at (\S+),/.exec(output)![1]}/-/ready`;
  expect(await answersOk(prometheus)).toBe(true);
  demo.kill("SIGINT");
  await once(demo, "exit");
  expect(existsSync(kubeconfig)).toBe(false);
  await eventually(async () => {
    expect(await answersOk(prometheus)).toBe(false);
    await expect(fetch(apiServer)).rejects.toMatchObject({ cause: { code: "ECONNREFUSED" } });
  });
});
