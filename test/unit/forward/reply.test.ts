import fc from "fast-check";
import { expect, test } from "vitest";
import { metricListBody } from "../../../src/api/metric-list.ts";
import { spellSelector } from "../../../src/model/label-selector.ts";
import { valuesIn } from "../../../src/forward/reply.ts";
import { parseQuantity } from "../../../src/model/quantity.ts";
import { SourceError } from "../../../src/net/errors.ts";
import { valueList } from "../../support/provider.ts";

const headers = { date: "Mon, 01 Jan 2001 00:01:00 GMT" };
const parse = (body: unknown) => valuesIn({ status: 200, headers, body: JSON.stringify(body) }, undefined);

test("a selector is spelt as the HPA controller spells it", () => {
  const matchExpressions = [
    { key: "d", operator: "NotIn", values: ["y", "x"] },
    { key: "c", operator: "DoesNotExist" },
    { key: "a", operator: "In", values: ["1"] },
    { key: "Z", operator: "Exists" },
  ];
  expect(spellSelector({ matchLabels: { b: "", a: "1" }, matchExpressions })).toBe(
    "Z,a=1,a in (1),b=,!c,d notin (x,y)",
  );
  expect(spellSelector(undefined)).toBe("");
});

test("a value keeps its spelling, labels and window, and its age by the provider's own clock", () => {
  const item = { metricName: "lag", metricLabels: { topic: "a" }, value: "1536Mi", window: 60 };
  expect(parse(valueList({ ...item, timestamp: "2001-01-01T00:00:40Z" }))).toEqual([
    { ...item, ageMs: 20_000 },
  ]);
  expect(parse({ ...valueList(), items: null })).toEqual([]);
});

test.each([[{}], [[]], [valueList({ value: "1" }, {})], [valueList({ value: "NaN" })]])(
  "%j gives no value",
  (body) => expect(() => parse(body)).toThrow(SourceError),
);

test("whatever else an item holds, what is served is well formed", () => {
  const junk = fc.jsonValue({ maxDepth: 2 });
  const timestamp = fc.oneof(junk, fc.date({ noInvalidDate: true }));
  const item = fc.record({
    metricName: junk,
    metricLabels: junk,
    timestamp,
    window: junk,
    value: fc.integer(),
  });
  const wellFormed = fc.property(item, (given) => {
    const [served] = JSON.parse(metricListBody(parse(valueList(given)), Date.now())).items;
    expect(parseQuantity(served.value)).toBe(given.value);
    expect(served.timestamp).toMatch(/^\d{4}-/);
    for (const text of [served.metricName, ...Object.values(served.metricLabels ?? {})])
      expect(text).toBeTypeOf("string");
    expect(served.window ?? 0).toSatisfy(Number.isSafeInteger);
  });
  fc.assert(wellFormed, { seed: 1, numRuns: 300 });
});
