import fc from "fast-check";
import { pino } from "pino";
import { describe, expect, test } from "vitest";
import { NoQuestion } from "../../../src/adapter/question.ts";
import { RulesFile } from "../../../src/adapter/rules-file.ts";
import { keepsObjectsApart } from "../../../src/adapter/rules/apart.ts";
import { queryFor } from "../../../src/adapter/rules/query.ts";
import { parseRuleSet, readRulesText } from "../../../src/adapter/rules/rule-set.ts";
import { parsePromQl, selectorsOf } from "../../../src/lang/promql/index.ts";
import { describeProblem } from "../../../src/model/problem.ts";
import { binding, kinds, question, rule, ruleSet, SUM } from "./fixtures.ts";

const namingOf = (fields: object) => ruleSet(rule(fields)).custom[0]!.naming;

describe("names", () => {
  test.each([
    [{}, "http_total", "http_total"],
    [{ matches: "^(.*)_total$" }, "http_total", "http"],
    [{ matches: "_total" }, "http_total", "_total"],
    [{ matches: "^(.*)_total$", as: "${1}_per_second" }, "http_total", "http_per_second"],
    [{ matches: "^(.*)_total$", as: "$1_per_second" }, "http_total", ""],
    [{ matches: "(?P<what>h.*)_(t)", as: "$2-${what}$$" }, "http_total", "t-http$"],
    [{ matches: "^x" }, "http_total", undefined],
  ])("%j makes of %s the name %j", (name, series, metric) =>
    expect(namingOf({ name }).metricOf(series)).toBe(metric),
  );

  test("every filter must pass", () => {
    const naming = namingOf({ seriesFilters: [{ is: "^http" }, { isNot: "_total$" }] });
    expect(["http_open", "http_total", "grpc_open"].map((name) => naming.metricOf(name))).toEqual([
      "http_open",
      undefined,
      undefined,
    ]);
  });

  test("a series always contains the fragment by which it is searched for", () => {
    const word = fc.string({ unit: fc.constantFrom("a", "b", "_"), maxLength: 6 });
    const matches = fc.constantFrom(".*", "^(.*)_a$", "(a+)_?(b*)", "_(.)", "(b)|a");
    const as = fc.array(fc.constantFrom("${0}", "${1}", "${2}", "a", "_"), { minLength: 1, maxLength: 3 });
    fc.assert(
      fc.property(matches, as, word, (pattern, pieces, series) => {
        const naming = namingOf({ name: { matches: pattern, as: pieces.join("") } });
        const metric = naming.metricOf(series);
        if (metric !== undefined) expect(series).toContain(naming.fragmentFor(metric) ?? "no fragment");
      }),
      { seed: 1, numRuns: 500 },
    );
  });
});

describe("the query", () => {
  test("has the selector by key, then the namespace, then the objects", () => {
    const asked = question({ metricSelector: "verb=GET,code in (500,4.0),a!=b,!gone,here,z notin (x)" });
    expect(queryFor(binding(), asked, ["web-0", "web.1"])).toBe(
      String.raw`sum(busy{a!="b",code=~"4\\.0|500",gone="",here!="",verb="GET",z!~"x",namespace="shop",pod=~"web-0|web\\.1"}) by (pod)`,
    );
  });

  test("escapes a value's dots only within a pattern", () => {
    const query = `x{a='<<index .LabelValuesByName "pod">>',b=~'<<.LabelValuesByName.pod>>-.*'}`;
    expect(queryFor(binding(query), question(), ["a.b"])).toBe("x{a='a.b',b=~'a[.]b-.*'}");
  });

  test("keeps its shape whatever a request holds", () => {
    const text = fc.string({ unit: fc.constantFrom(..."ab.-=,\"'`\\{}()|! \n#/", " in "), maxLength: 8 });
    const bound = binding('sum(<<.Series>>{<<.LabelMatchers>>,x="<<index .LabelValuesByName "pod">>"})');
    let asked = 0;
    fc.assert(
      fc.property(text, text, text, (namespace, name, metricSelector) => {
        for (const part of [{ namespace }, { name }, { metricSelector }]) {
          let one;
          try {
            one = question({ name: "web", ...part });
          } catch (error) {
            expect(error).toBeInstanceOf(NoQuestion);
            continue;
          }
          asked++;
          const [only, ...others] = selectorsOf(parsePromQl(queryFor(bound, one, [one.name]))!);
          expect(others).toEqual([]);
          expect(only!.matchers.slice(-3).map(({ value }) => value)).toEqual([
            one.namespace,
            one.name,
            one.name,
          ]);
        }
      }),
      { seed: 1, numRuns: 1000 },
    );
    expect(asked).toBeGreaterThan(100);
  });

  const X = "<<.Series>>{<<.LabelMatchers>>}";
  test.each([
    [SUM, true],
    [`round(max without (container) (rate(${X}[1m])), 0.1) > 0`, true],
    [`histogram_quantile(0.9, sum by (le, <<.GroupBy>>) (rate(${X}[1m])))`, true],
    [`${X} / on (namespace, pod) group_left limits`, true],
    ["sum(busy) by (pod)", true],
    [`sum(${X})`, false],
    [`topk(1, ${X})`, false],
    [`sum without (pod) (${X})`, false],
    [`${X} / scalar(count(${X}))`, false],
    [`${X} / on (namespace) group_left ${X}`, false],
    [`${X} / ignoring (pod) group_left ${X}`, false],
    [`label_replace(${X}, "pod", "$1", "peer", "(.*)")`, false],
    [`${X} or absent(${X})`, false],
    ['busy{pod="<<index .LabelValuesByName "pod">>"}', false],
    [`${X} default 0`, false],
  ])("%s may be shared: %s", (query, isApart) =>
    expect(keepsObjectsApart(binding(query), question())).toBe(isApart),
  );
});

describe("the file", () => {
  test.each([
    [{ seriesQuery: "sum(busy)" }, "rules[1].seriesQuery: is no series selector"],
    [{ seriesFilters: [{ is: "a", isNot: "b" }] }, "rules[1].seriesFilters[0]: must have exactly one"],
    [{ name: { matches: "(?=a)" } }, "rules[1].name.matches: is no RE2"],
    [{ name: { matches: "(a)(b)" } }, "rules[1].name.as: is required"],
    [{ name: { matches: "(a)", as: "$1_x" } }, "write ${1}_x"],
    [{ name: "busy" }, "rules[1].name: must be a map"],
    [{ metricQuery: SUM }, "did you mean metricsQuery?"],
    [{ metricsQuery: "" }, "rules[1].metricsQuery: is missing"],
    [{ metricsQuery: "<<.Serie>>" }, "did you mean .Series?"],
    [{ resources: { template: "pod" } }, "lacks <<.Resource>>"],
    [{ resources: { overrides: { b: { resource: "pods" }, a: { resource: "pod" } } } }, "a wins"],
  ])("%j is reported, and harms no other rule", (fields, message) => {
    const { set, problems } = parseRuleSet({ rules: [rule({ seriesQuery: "other" }), rule(fields)] });
    expect(problems.map(describeProblem).join()).toContain(message);
    expect(set!.custom[0]).toMatchObject({ title: "rules[0]", error: undefined });
  });

  test("is read alike with CRLF, a BOM, anchors and YAML 1.1's booleans", () => {
    const text =
      "\uFEFF# c\r\nexternalRules:\r\n- &a\r\n  seriesQuery: busy\r\n  resources: {namespaced: no}\r\n  metricsQuery: <<.Series>>\r\n- <<: *a\r\n  name: {as: 7}\r\n---\r\n";
    const { set, problems } = parseRuleSet(readRulesText(text));
    expect(problems).toEqual([]);
    expect(set!.external.map(({ namespaced, naming }) => [namespaced, naming.metricOf("busy")])).toEqual([
      [false, "busy"],
      [false, "7"],
    ]);
  });

  test("any value gives problems or rules, and never an exception", () => {
    const keys = fc.constantFrom(
      "seriesQuery",
      "name",
      "as",
      "matches",
      "resources",
      "overrides",
      "seriesFilters",
      "metricsQuery",
    );
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof({ maxDepth: 3 }, fc.jsonValue({ maxDepth: 1 }), fc.dictionary(keys, tie("value"))),
    }));
    fc.assert(
      fc.property(fc.array(value, { maxLength: 3 }), (rules) => {
        const { set, problems } = parseRuleSet({ rules });
        expect(set!.custom.length + problems.length).toBeGreaterThanOrEqual(rules.length);
      }),
      { seed: 1, numRuns: 300 },
    );
  });

  test("a broken file or rule leaves in force what was there", async () => {
    let text = JSON.stringify({ rules: [rule(), rule({ seriesQuery: "idle" })] });
    const file = new RulesFile("rules.yaml", () => Promise.resolve(text), pino({ level: "silent" }));
    await file.reload();
    const [busy] = file.rules.custom;
    for (text of ["", "rules: [", "rule: []", "rules: {}"]) {
      expect(await file.reload()).toBe(false);
      expect(file.problems(kinds).map(describeProblem)).toEqual([
        expect.stringContaining("the last good rules"),
      ]);
    }
    const stranger = { resources: { overrides: { x: { resource: "rollout" } } } };
    text = JSON.stringify({
      rules: [rule({ seriesQuery: "new", ...stranger }), rule({ metricsQuery: "<<if>>" })],
      resourceRules: { cpu: {} },
    });
    expect(await file.reload()).toBe(true);
    expect(file.rules.custom.map(({ seriesQuery }) => seriesQuery.name)).toEqual(["new", "busy"]);
    expect(file.rules.custom[1]!.id).toBe(busy!.id);
    expect(file.problems(kinds).map(describeProblem).join("\n")).toMatch(
      /metrics-server[^]*uses if[^]*before the edit[^]*rollout, which the cluster lacks/,
    );
  });
});
