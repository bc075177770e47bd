import {
  chmodSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, afterEach, expect, test, vi } from "vitest";
import { createProgram } from "../../../src/cli/program.ts";
import { showProgress } from "../../../src/cli/tune/progress.ts";
import { history } from "./history.ts";

const folder = mkdtempSync(join(tmpdir(), "upbeat-tune-"));
vi.setConfig({ testTimeout: 120_000 });
afterAll(() => rmSync(folder, { recursive: true }));
afterEach(() => {
  vi.restoreAllMocks();
  process.exitCode = 0;
});

const manifest = (name = "web", query = "orders", minimum = 1) => `# The shop's front.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: ${name}
  namespace: shop
spec:
  scaleTargetRef: { name: ${name} }
  minReplicaCount: ${minimum}
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.test
        query: ${query}
        threshold: '10' # from the load test
`;

function saved(name: string, text = manifest()) {
  mkdirSync(join(folder, name, ".."), { recursive: true });
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

const office = (second: number) => (second % 86_400 >= 32_400 && second % 86_400 < 61_200 ? 200 : 40);

async function upbeat(...args: string[]) {
  const lines: string[] = [];
  vi.spyOn(console, "log").mockImplementation((line) => lines.push(line));
  vi.spyOn(console, "error").mockImplementation(() => undefined);
  await createProgram().parseAsync(args, { from: "user" });
  return lines.join("\n");
}

async function over(load: (second: number) => number | undefined) {
  const coarse = ["--step", "5m", "--hpa-period", "5m", "--startup", "10m"];
  return ["--prometheus", (await history(load)).url, "--from", "2024-01-01", "--to", "2024-01-06", ...coarse];
}

test("it writes only on request, and what it writes passes check and does in a replay what it said", async () => {
  const original = `\ufeff${manifest().replaceAll("\n", "\r\n")}`;
  const [file, flags] = [saved("web.yaml", original), await over(office)];
  const page = join(folder, "page.html");
  const text = await upbeat("tune", file, ...flags, "--spend", "105%", "--html", page);
  expect(text).toMatch(
    /first 3d.* estimates, from the last 2d[^]*Replica-hours short +[\d.]+ +0 \(-100%\)[^]*^\+kind: ScalingSchedule$/m,
  );
  expect(readFileSync(file, "utf8")).toBe(original);
  const { curves } = JSON.parse(/id="data">(.*?)<\/script>/.exec(readFileSync(page, "utf8"))![1]!);

  const { choices, manifests } = JSON.parse(
    await upbeat("tune", file, ...flags, "--spend", "105", "--write", "-o", "json"),
  );
  const { replicaHours, replicaHoursShort } = choices[0].later;
  expect(curves[1].points[curves[1].marked]).toEqual([replicaHours, replicaHoursShort]);
  expect(manifests).toMatchObject([
    { kind: "ScaledObject" },
    { metadata: { name: "web-tuned", namespace: "shop" } },
  ]);
  const written = readFileSync(file, "utf8");
  expect(written).toMatch(/^\ufeff# The shop's front.\r\n[^]*threshold: '[\d.]+' # from the load test\r\n/);
  expect(written).not.toMatch(/[^\r]\n/);
  expect(JSON.parse(await upbeat("check", file, "-o", "json")).problems).toEqual([]);
  const replayed = JSON.parse(
    await upbeat("replay", file, ...flags, "--from", "2024-01-04", "--capacity", "10", "-o", "json"),
  );
  expect(replayed).toMatchObject({ replicaHours: expect.closeTo(replicaHours, 0), replicaHoursShort });

  await upbeat(
    "tune",
    file,
    ...(await over((second) => office(second + 7200))),
    "--capacity",
    "10",
    "--spend",
    "105%",
    "--write",
  );
  expect(readFileSync(file, "utf8").match(/kind: ScalingSchedule|start: \d+ \d/g)).toEqual([
    "kind: ScalingSchedule",
    expect.stringMatching(/ 6$/),
  ]);
});

test("it renews an earlier schedule that no longer selects the object, and replaces the file whole", async () => {
  const earlier = `apiVersion: upbeat.sh/v1alpha1
kind: ScalingSchedule
metadata: { name: web-tuned }
spec:
  selector:
    matchLabels: { tier: gone }
  windows:
    - { start: 0 1 * * *, end: 0 2 * * *, timezone: UTC, minReplicas: 2 }
`;
  const [file, link] = [saved("again/web.yaml", `${manifest()}---\n${earlier}`), join(folder, "link.yaml")];
  chmodSync(file, 0o660);
  symlinkSync(file, link);
  const before = statSync(file);
  await upbeat("tune", link, ...(await over(office)), "--spend", "105%", "--write");
  expect(readFileSync(file, "utf8").match(/kind: ScalingSchedule|upbeat.sh\/tuned|gone/g)).toEqual([
    "upbeat.sh/tuned",
    "kind: ScalingSchedule",
    "upbeat.sh/tuned",
  ]);
  expect(statSync(file).mode).toBe(before.mode);
  expect(statSync(file).ino).not.toBe(before.ino);
  expect(readdirSync(join(folder, "again"))).toEqual(["web.yaml"]);
});

test("by default it has three choices, and marks a tolerance unless the cluster is too old for one", async () => {
  const wave = (second: number) => 300 - 200 * Math.cos((second / 43_200) * Math.PI);
  const args = [
    "tune",
    saved("wave.yaml"),
    ...(await over(wave)),
    "--to",
    "2024-01-04",
    "--no-schedule",
    "-o",
    "json",
  ];
  const { choices, proposed, notes } = JSON.parse(await upbeat(...args));
  expect(choices).toMatchObject(["same-cost", "cheaper", "safer"].map((name) => ({ name })));
  expect(choices[0]).toMatchObject({ verdict: "holds", needsKubernetes: "1.35" });
  expect(proposed).toBe("same-cost");
  expect(notes.join()).toContain("A tolerance needs Kubernetes 1.35");
  expect(await upbeat(...args, "--spend", "100%", "--kubernetes", "1.33")).not.toMatch(/tolerance/);
});

test("where nothing is gained, it keeps the settings and the file, and it doubts a queue's length", async () => {
  const text = manifest("web", "sum(queue_depth)");
  const file = saved("steady.yaml", text);
  const output = await upbeat("tune", file, ...(await over(() => 40)), "--write");
  expect(output).toMatch(/looks like a backlog[^]*Keep the present settings\.$/);
  expect(readFileSync(file, "utf8")).toBe(text);
});

test("a folder is ranked by what each object could save, and a bad one spoils no other", async () => {
  saved("many/a.yaml", `${manifest("lean")}---\n${manifest("roomy", "orders", 8)}`);
  saved("many/b/c.yaml", manifest("lavish", "orders", 20));
  saved("many/d.yaml", manifest("broken").replace("'10'", "ten"));
  const args = ["tune", join(folder, "many"), ...(await over(() => 40))];
  expect(await upbeat(...args)).toMatch(
    /shop\/lavish .*c.yaml +3360 .*\n +shop\/roomy .* 1344 .*\n +shop\/lean .* 672 +keep it[^]*skipped: .*d.yaml \(broken\)/,
  );
  await expect(upbeat(...args, "--write")).rejects.toThrow(/--write is for one object/);
});

test.each<[RegExp, (second: number) => number | undefined, ...string[]]>([
  [/covers 2 days, and tuning needs 3/, office, "--to", "2024-01-03"],
  [/covers 1.5 days/, (second) => (second < 3.5 * 86_400 ? undefined : 40)],
  [/missing or partial data for 50% of the later days/, (second) => (second > 4 * 86_400 ? undefined : 40)],
  [/shows no load/, () => 0],
  [/--timezone: .*Mars/, office, "--timezone", "Mars/Olympus"],
])("it refuses with %s", async (message, load, ...args) => {
  await expect(upbeat("tune", saved("web.yaml"), ...(await over(load)), ...args)).rejects.toThrow(message);
});

test("only a terminal gets a progress bar, which is erased at the end", () => {
  const write = vi.fn();
  for (const isTTY of [false, true]) {
    vi.spyOn(process, "stderr", "get").mockReturnValue({ isTTY, write } as never);
    for (const share of [0.5, 1]) showProgress("web", share);
  }
  expect(write.mock.calls.flat()).toEqual([expect.stringMatching(/█{15}░{15} 50% +web/), "\r\x1b[K"]);
});
