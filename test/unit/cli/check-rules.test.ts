import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { rule } from "../adapter/fixtures.ts";
import { checkText, said } from "./checking.ts";

const bad = [rule({ metricsQuery: "<<.Serie>>" })];

test.each([
  ["a file", { rules: bad }, "rules[0]"],
  [
    "a ConfigMap",
    { apiVersion: "v1", kind: "ConfigMap", data: { "config.yaml": stringify({ externalRules: bad }) } },
    'data["config.yaml"].externalRules[0]',
  ],
  ["the adapter's values", { rules: { default: false, custom: bad } }, "rules.custom[0]"],
  ["upbeat's values", { adapter: { rules: { external: bad } } }, "adapter.rules.external[0]"],
  [
    "a HelmRelease",
    { kind: "HelmRelease", spec: { values: { rules: { custom: bad } } } },
    "spec.values.rules.custom[0]",
  ],
])("rules are read from %s", async (_, document, field) => {
  expect(await checkText(stringify(document))).toMatchObject({
    usable: false,
    checked: 1,
    problems: [
      {
        code: "invalid-rule",
        field: `${field}.metricsQuery`,
        message: expect.stringContaining("did you mean .Series?"),
      },
    ],
  });
});

test.each([
  [{ rules: [rule({ metricsQuery: "sum(<<.Series>>{<<.LabelMatchers>>}" })] }, "leaves the bracket open"],
  [{ rules: [rule({ resources: {} })] }, "serves nothing"],
  [
    { rules: [rule({ resources: { overrides: { pod: { resource: "pod" } } } })] },
    "maps no label to namespaces",
  ],
  [{ externalRules: [rule({ resources: {} })] }, "set namespaced to false"],
  [{ resourceRules: { cpu: {} } }, "Install metrics-server before"],
])("%j draws a warning", async (document, message) => {
  expect(await said(stringify(document))).toEqual([expect.stringMatching(`warning: .*${message}`)]);
});

test("the chart's default rules are sound, and another tool's rules are passed over", async () => {
  expect(await checkText(readFileSync("deploy/chart/files/default-rules.yaml", "utf8"))).toMatchObject({
    checked: 1,
    problems: [],
  });
  expect(await checkText("rules: [{alert: Down, expr: up == 0}]")).toMatchObject({
    checked: 0,
    problems: [],
  });
});
