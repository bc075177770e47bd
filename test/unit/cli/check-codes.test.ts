import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { LineCounter } from "yaml";
import { githubCommands, sarifOf } from "../../../src/cli/check/ci-formats.ts";
import { check, runCheck } from "../../../src/cli/check/index.ts";
import { formatReport } from "../../../src/cli/check/report.ts";
import { documentsIn, MAX_DOCUMENT_TOKENS } from "../../../src/cli/check/syntax.ts";
import { authentication, BAD, checkText, folderWith, GOOD, stdin, withSpec } from "./checking.ts";

const WARNED = `${GOOD}        colour: red\n`;
const NOTED = withSpec("minReplicaCount: 1\n  cooldownPeriod: 60");
const ignoring = (codes, text) =>
  text.replace("metadata:", `metadata:\n  annotations: {upbeat.sh/ignore: "${codes}"}`);
const codesOf = async (text, options?) => (await checkText(text, options)).problems.map(({ code }) => code);

function exitOf(text, options) {
  const spies = (["log", "error"] as const).map((method) => vi.spyOn(console, method).mockReturnValue());
  onTestFinished(() => spies.forEach((spy) => spy.mockRestore()));
  return runCheck(["-"], { stdin: stdin(text), ...options });
}

test.each([
  ["invalid-yaml", "a: ["],
  ["nothing-checked", ""],
  ["duplicate-key", `${GOOD}        threshold: "5"\n`],
  ["invalid-field", withSpec("maxReplicaCount: 0")],
  ["unknown-field", withSpec("maxReplicas: 3")],
  ["invalid-trigger", BAD],
  ["unsupported-trigger", GOOD.replace("type: prometheus", "type: pulsar")],
  ["misspelt-key", `${GOOD}        activationTreshold: "5"\n`],
  ["unknown-key", WARNED],
  ["invalid-formula", withSpec('advanced: {scalingModifiers: {formula: "1 +", target: "1"}}')],
  ["rival-autoscaler", `${GOOD}---\n${GOOD.replace("name: web", "name: other")}`],
  [
    "doubtful-recipient",
    authentication(
      "{hashiCorpVault: {address: 'http://a', authentication: token, secrets: [{parameter: a, path: b, key: c}]}}",
    ),
  ],
  ["counter-without-rate", GOOD.replace("sum(up)", "sum(hits_total)")],
  ["unused-cooldown", NOTED],
])("the code %s stays as pipelines know it", async (code, text) => {
  expect(await codesOf(text)).toEqual([code]);
});

test("--strict passes a note, and a warning that is ignored", async () => {
  expect(await exitOf(NOTED, { strict: true })).toBe(0);
  expect(await exitOf(WARNED, { strict: true, ignore: ["no-effect"] })).toBe(1);
  expect(await exitOf(WARNED, { strict: true, ignore: ["no-effect,unknown-key"] })).toBe(0);
  expect(await exitOf(BAD, { ignore: ["invalid-trigger"] })).toBe(0);
  expect(await exitOf("kind: {{ .Values.kind }}", { strict: true, ignore: ["unrendered"] })).toBe(1);
  await expect(checkText(GOOD, { ignore: ["unknown-keys"] })).rejects.toThrow("did you mean unknown-key?");
});

test("the annotation silences its own object, but no error", async () => {
  const other = WARNED.replaceAll("name: web", "name: api");
  const report = await checkText(`${ignoring("no-effect, unknown-key", WARNED)}---\n${other}`);
  expect(formatReport(report)).toMatch(/^.*ScaledObject api.* \[unknown-key\]\n.*1 warning, 1 ignored\.$/);
  expect(await codesOf(ignoring("invalid-trigger", BAD))).toEqual(["invalid-trigger"]);
  expect(await codesOf(ignoring("unknown-kye", GOOD))).toEqual(["doubtful-annotation"]);
});

test("SARIF gives each problem its rule, level and place", async () => {
  const folder = await folderWith({ "a b#.yaml": BAD });
  const report = await check([join(folder, "a b#.yaml"), "examples/absent.yaml"]);
  const { version, runs } = JSON.parse(JSON.stringify(sarifOf(report)));
  const at = (uri, more = {}) => [{ physicalLocation: { artifactLocation: { uri }, ...more } }];
  expect(version).toBe("2.1.0");
  expect(runs[0].results).toMatchObject([
    { ruleId: "unreadable-file", level: "error", locations: at("examples/absent.yaml") },
    {
      ruleId: "invalid-trigger",
      message: { text: expect.stringMatching(/^ScaledObject web: .*threshold: must be a number/) },
      locations: at(`file://${folder}/a%20b%23.yaml`, { region: { startLine: 13, startColumn: 9 } }),
    },
  ]);
  expect(runs[0].tool.driver.rules).toContainEqual(expect.objectContaining({ id: "invalid-trigger" }));
});

test("a manifest's text cannot start another command of GitHub's", async () => {
  const folder = await folderWith({
    "a,b.yaml": `${NOTED}        "100%\\n::error::x": y\n`.replace(": y", ": z"),
  });
  const [note, warning, summary, ...rest] = githubCommands(await check([folder])).split("\n");
  expect(note).toMatch(
    /^::notice file=\S+a%2Cb\.yaml,line=7,col=3,title=unused-cooldown::ScaledObject web: /,
  );
  expect(warning).toMatch(/^::warning .*title=unknown-key::.*100%25/);
  expect([summary, rest]).toEqual(["Checked 1 object: 0 errors, 1 warning, 1 note.", []]);
});

test.each([`[${",".repeat(5000)}]`, "]".repeat(5000), `a: "${"\\q".repeat(5000)}"`])(
  "%#: of a document's many faults only the first is kept, and the next document is still read",
  (text) => {
    const documents = [...documentsIn(`${text}\n---\na: [\n`, new LineCounter(), () => {})];
    expect(Math.max(...documents.map(({ errors }) => errors.length))).toBeLessThanOrEqual(2);
    expect(documents.at(-1)!.errors).not.toEqual([]);
  },
);

test("a file of countless broken documents is given up", async () => {
  const { problems } = await checkText("x\n---\n".repeat(5000));
  expect([problems.length, problems.at(-1)!.message]).toEqual([
    102,
    expect.stringMatching(/rest was not read/),
  ]);
});

test("a document of too many tokens is refused", { timeout: 60_000 }, async () => {
  const { problems } = await checkText(`items: [${"1,".repeat(MAX_DOCUMENT_TOKENS)}]`);
  expect(problems).toMatchObject([
    { code: "invalid-yaml", message: expect.stringMatching(/tokens; split it/) },
  ]);
});
