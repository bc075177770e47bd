import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Readable } from "node:stream";
import { onTestFinished } from "vitest";
import { check } from "../../../src/cli/check/index.ts";
import { formatReport } from "../../../src/cli/check/report.ts";

export const GOOD = `apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: web
spec:
  scaleTargetRef:
    name: web
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus:9090
        query: sum(up)
        threshold: "10"
`;
export const BAD = GOOD.replace('"10"', "ten");
export const withSpec = (line) => GOOD.replace("spec:\n", `spec:\n  ${line}\n`);
export const authentication = (spec) =>
  `apiVersion: keda.sh/v1alpha1\nkind: TriggerAuthentication\nmetadata: {name: a}\nspec: ${spec}\n`;

export const stdin = (text) => Readable.from([Buffer.from(text)]);
export const checkText = (text, options = {}) => check(["-"], { stdin: stdin(text), ...options });
/** Without the summary and the codes. */
export const linesOf = (report) =>
  formatReport(report)
    .replace(/ \[[a-z-]+\]$/gm, "")
    .split("\n")
    .slice(0, -1);
export const said = async (text, options?) => linesOf(await checkText(text, options));

export async function folderWith(files) {
  const folder = await mkdtemp(join(tmpdir(), "check-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  for (const [name, text] of Object.entries(files)) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), text);
  }
  return folder;
}
