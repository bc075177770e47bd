import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { WriteStream } from "node:tty";
import { afterAll, afterEach, expect, test, vi } from "vitest";
import { sparkline } from "../../../src/cli/explain/report.ts";
import { createProgram } from "../../../src/cli/program.ts";

const CODES = "\u001b[2J\u009b\u202e\r";
const trigger = {
  label: CODES,
  name: CODES,
  query: CODES,
  state: "failed",
  metrics: [],
  remark: CODES,
  history: [1, null],
};
const explanation = {
  replica: CODES,
  summary: CODES,
  triggers: [trigger],
  target: {},
  proposals: [],
  changes: [],
  findings: [],
};
const findings = Array.from({ length: 35 }, (_, n) => ({
  kind: "source",
  namespace: "shop",
  name: `${n}`,
  message: CODES + n,
}));
const installation = {
  replica: CODES,
  objects: { shop: 35, calm: 2 },
  scaledJobs: {},
  pauses: [],
  collecting: { by: CODES, for: [] },
  ownership: [],
  certificate: {},
  keda: {},
  findings,
};

const paths: string[] = [];
const server = createServer(({ url = "" }, response) => {
  paths.push(url);
  const holds = [{ kind: "failure", message: CODES }];
  if (url.endsWith("/installations/upbeat")) return response.end(JSON.stringify(installation));
  if (/explanations\/(well|ill)$/.test(url))
    return response.end(JSON.stringify({ ...explanation, holds, troubled: url.endsWith("/ill") }));
  response
    .writeHead(url.includes("apiservices") ? 403 : 404)
    .end(JSON.stringify({ message: `upbeat knows no ${CODES}` }));
});
await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));

const folder = mkdtempSync(join(tmpdir(), "upbeat-output-"));
const kubeconfig = join(folder, "config");
const cluster = {
  server: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
  "insecure-skip-tls-verify": true,
};
const contexts = ["home", "away"].map((name) => ({
  name,
  context: { cluster: "one", user: "me", namespace: name },
}));
const users = [{ name: "me", user: { token: "none" } }];
writeFileSync(
  kubeconfig,
  JSON.stringify({ clusters: [{ name: "one", cluster }], users, contexts, "current-context": "home" }),
);

const { isTTY } = process.stdout;
afterEach(() => {
  process.stdout.isTTY = isTTY;
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});
afterAll(() => {
  server.close();
  rmSync(folder, { recursive: true });
});

async function run(...args: string[]) {
  const lines: string[] = [];
  for (const stream of ["log", "error"] as const)
    vi.spyOn(console, stream).mockImplementation((line) => lines.push(line));
  vi.stubEnv("KUBECONFIG", kubeconfig);
  await createProgram().parseAsync(args, { from: "user" });
  const code = process.exitCode;
  process.exitCode = undefined;
  return { code, text: lines.join("\n") };
}

function spawn(...args: string[]) {
  return new Promise<{ code: number | null; text: string }>((resolve) => {
    const child = execFile(process.execPath, ["--import", "tsx", "src/cli/main.ts", ...args], (_, out, err) =>
      resolve({ code: child.exitCode, text: out + err }),
    );
  });
}

test.each([
  [[], "home"],
  [["--context", "away"], "away"],
  [["--kubeconfig", kubeconfig, "-n", "shop"], "shop"],
])("explain %j looks in %s", async (flags, namespace) => {
  await run("explain", "well", ...flags);
  expect(paths.at(-1)).toBe(`/apis/explain.upbeat.sh/v1alpha1/namespaces/${namespace}/explanations/well`);
});

test.each([
  ["explain well", 0],
  ["explain ill", 1],
  ["explain ill -o json", 1],
  ["explain absent", 2],
  ["explain ..", 2],
  ["explain well --context absent", 2],
  ["status", 1],
  ["status -o json", 1],
  ["status -n calm", 0],
  ["status -n calm -A", 1],
])("%s exits %d, and prints no control code", async (line, expected) => {
  const { code, text } = await run(...line.split(" "));
  expect(code).toBe(expected);
  expect(text.replaceAll("\n", "")).toMatch(/^[^\p{Cc}\p{Bidi_Control}]+$/u);
});

test("text cuts a long list short, and JSON keeps all of it unchanged", async () => {
  expect((await run("status")).text).toContain("and 5 more");
  expect(JSON.parse((await run("status", "-o", "json")).text).findings).toEqual(findings);
});

test.each([
  ["a terminal", {}, true],
  ["a terminal", { NO_COLOR: "1" }, false],
  ["a terminal", { TERM: "dumb" }, false],
  ["a pipe", {}, false],
  ["a pipe", { FORCE_COLOR: "1" }, true],
])("%s with %j gets colour: %s", async (output, variables, coloured) => {
  const getColorDepth = () => WriteStream.prototype.getColorDepth({ TERM: "xterm", ...variables });
  Object.assign(process.stdout, { isTTY: output === "a terminal", getColorDepth });
  vi.stubEnv("NO_COLOR", undefined);
  vi.stubEnv("NODE_DISABLE_COLORS", undefined);
  vi.stubEnv("FORCE_COLOR", "FORCE_COLOR" in variables ? variables.FORCE_COLOR : undefined);
  expect((await run("status")).text.includes("\u001b[31m")).toBe(coloured);
});

test("a short flag may be joined to its value by =, as in kubectl", async () => {
  const { text } = await spawn("explain", "well", `--kubeconfig=${kubeconfig}`, "-n=shop", "-o=json");
  expect(paths.at(-1)).toContain("/namespaces/shop/");
  expect(JSON.parse(text).troubled).toBe(false);
});

test("--version and --help exit 0, and a wrong flag 2", async () => {
  const { version, bin } = JSON.parse(readFileSync("package.json", "utf8"));
  expect(
    await Promise.all([spawn("--version"), spawn("explain", "--help"), spawn("status", "-o", "xml")]),
  ).toEqual([
    { code: 0, text: `${version}\n` },
    { code: 0, text: expect.stringContaining("Examples:\n  upbeat explain orders -n shop") },
    { code: 2, text: expect.stringContaining("text, json") },
  ]);
  expect(bin["kubectl-upbeat"]).toBe(bin.upbeat);
});

test("a sparkline starts at zero and marks failures", () => {
  expect([sparkline([0, 35, null, 70, -5]), sparkline([0, 0])]).toEqual(["▁▅×█▁", "▁▁"]);
});
