// npm run test:node. Arguments go to vitest.
import { writeFileSync } from "node:fs";
import { RESULT } from "./layout.ts";
import { runInSandbox } from "./sandbox.ts";

const REPORT = "--outputFile.json=";

const given = process.argv.slice(2);
const report = given.find((arg) => arg.startsWith(REPORT))?.slice(REPORT.length);
const { code, result } = await runInSandbox([
  ...["node_modules/vitest/vitest.mjs", "run", "--project=node"],
  ...(given.some((arg) => arg.startsWith("--reporter")) ? [] : ["--reporter=verbose"]),
  // node_modules is read-only in there.
  ...["--configLoader=native", "--no-cache"],
  ...given.map((arg) => (arg.startsWith(REPORT) ? REPORT + RESULT : arg)),
]);
if (report && result) writeFileSync(report, result);
process.exitCode = code;
