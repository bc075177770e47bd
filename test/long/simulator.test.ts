import { execFile } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { PACKAGE_ROOT } from "../../dev/package-root.ts";
import { PLANTS } from "../../dev/sim/plants.ts";

const STORIES = "test/long/stories";

function simulate(...flags: string[]) {
  return new Promise<{ code: unknown; text: string }>((resolve) =>
    execFile("npm", ["run", "-s", "simulate", "--", ...flags], { cwd: PACKAGE_ROOT }, (error, text, errors) =>
      resolve({ code: error?.code ?? 0, text: text || errors }),
    ),
  );
}

test("some fixed hours show no violation", async () => {
  const { code, text } = await simulate("--seed=1", "--hours=6");
  expect(text).toMatch(/^Seed 1, 6 hours: \d{2,} faults, \d{3,} changes of a count, no violation; digest/);
  expect(code).toBe(0);
});

test("a seed gives the same writes each time", async () => {
  const [first, second] = await Promise.all([1, 2].map(() => simulate("--seed=7", "--hours=1")));
  expect(first!.text).toMatch(/digest [0-9a-f]{16}\n$/);
  expect(second).toEqual(first);
});

test("no story that once failed does so again", async () => {
  const files = readdirSync(`${PACKAGE_ROOT}/${STORIES}`).map((name) => `${STORIES}/${name}`);
  const text = files.map((file) => `${file}: 0 violations\n`).join("");
  expect(await simulate("--story", ...files)).toEqual({ code: 0, text });
});

// Chance takes long to draw these, so a rule that was loosened too far would not show otherwise.
test.concurrent.each(
  Object.keys(PLANTS).filter((name) => existsSync(`${PACKAGE_ROOT}/${STORIES}/${name}.json`)),
)("the planted fault %s fails its own story", async (plant) => {
  const { text } = await simulate(`--plant=${plant}`, "--story", `${STORIES}/${plant}.json`);
  expect(text).toContain("VIOLATION");
});

// The rule reads the Events' wording, and would pass in silence if that changed.
test("a wrong reason on record is noticed", async () => {
  const { text } = await simulate(
    "--plant=wrong-limit-named",
    "--story",
    `${STORIES}/peak-ends-at-maximum.json`,
  );
  expect(text).toContain("VIOLATION (reason)");
});

test.each([
  ["formula-mixes-times", "readings|excess|steady|outcome"],
  ["lower-bound-lowers", "readings"],
])("the planted fault %s is found, and told in a few lines", async (plant, rule) => {
  const { code, text } = await simulate("--seed=1", "--hours=20", `--plant=${plant}`);
  expect(text).toMatch(new RegExp(`VIOLATION \\((${rule})\\)`));
  expect([code, text.split("\n").length < 16]).toEqual([1, true]);
});
