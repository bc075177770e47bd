import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { BUILTINS } from "../../../src/lang/formula/builtins.ts";
import { compileFormula } from "../../../src/lang/formula/index.ts";
import { findScaler, SCALERS } from "../../../src/scalers/index.ts";
import { problemsOf } from "../../support/triggers.ts";

const page = (name: string) => readFileSync(new URL(`../../../docs/${name}.md`, import.meta.url), "utf8");

test("the triggers in the manual draw no problem", () => {
  const triggers = [...page("triggers").matchAll(/```yaml\n([^]*?)```/g)].flatMap(([, text]) => parse(text!));
  expect(triggers.length).toBeGreaterThan(0);
  for (const { type, metadata, metricType, authenticationRef } of triggers) {
    expect(
      problemsOf(findScaler(type)!, metadata, { metricType, hasAuthentication: Boolean(authenticationRef) }),
      type,
    ).toBe("");
  }
});

test("every trigger type and every function is documented", () => {
  expect(SCALERS.filter(({ type }) => !page("triggers").includes(`\`${type}\``))).toEqual([]);
  expect([...BUILTINS.keys()].filter((name) => !page("formulas").includes(`\`${name}\``))).toEqual([]);
});

test("the recipes for formulas compile", () => {
  const recipes = /## Recipes\s+```text\n([^]*?)\n```/.exec(page("formulas"))![1]!.split("\n");
  expect(recipes.length).toBeGreaterThan(1);
  for (const text of recipes) {
    const names = ["queue", "rate", "errors", "requests", "window", "queue-depth"];
    expect(compileFormula(text, names), text).toMatchObject({ ok: true });
  }
});
