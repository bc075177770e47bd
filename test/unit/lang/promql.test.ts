import fc from "fast-check";
import { expect, test } from "vitest";
import { parsePromQl, selectorsOf, selectorText } from "../../../src/lang/promql/index.ts";

const selectors = (query: string) =>
  selectorsOf(parsePromQl(query)!).map((one) => [selectorText(one), one.rangeMs, one.offsetMs]);

test.each([
  ["up", [["up", undefined, 0]]],
  [`sum by (a) (rate(x_total{a='b', c=~"d\\\\.e",}[1m30s]))`, [['x_total{a="b",c=~"d\\\\.e"}', 90_000, 0]]],
  ['{__name__="a",b!=`c\\d`} offset 5m', [['a{b!="c\\\\d"}', undefined, 300_000]]],
  ['{"a.b", "c.d"="e"}', [['{__name__="a.b","c.d"="e"}', undefined, 0]]],
  ['{__name__=~"a|b"}', [['{__name__=~"a|b"}', undefined, 0]]],
  ["max_over_time(rate(a[5m] offset 1m)[1h:] offset 1d)", [["a", 300_000, 86_460_000]]],
  ["rate(a[300] @ 1000)", [["a", 300_000, NaN]]],
  [
    "a # why\n / on (x) group_left (y) -b",
    [
      ["a", undefined, 0],
      ["b", undefined, 0],
    ],
  ],
  ["vector(1) + time()", []],
])("the selectors of %s", (query, expected) => {
  expect(selectors(query)).toEqual(expected);
});

test("operators, functions and groupings keep their shape", () => {
  expect(parsePromQl("SUM(a) WITHOUT (pod) > bool 1.5 OR (vector(0))")).toMatchObject({
    operator: "or",
    left: {
      operator: ">",
      bool: true,
      left: { kind: "aggregation", name: "sum", by: undefined, without: ["pod"], args: [{ name: "a" }] },
      right: { kind: "number", value: 1.5 },
    },
    right: { kind: "call", name: "vector", args: [{ value: 0 }] },
  });
});

test.each([
  ["nothing", ""],
  ["an open bracket", "sum(a"],
  ["an open quote", '"abc'],
  ["MetricsQL", "a default 0"],
  ["a range of a sum", "sum(a)[5m]"],
  ["a deep query", `${"(".repeat(5000)}a${")".repeat(5000)}`],
  ["a long sum", Array(4000).fill("a").join("+")],
  ["a long query", `a{b="${"c".repeat(20_000)}"}`],
])("%s gives no tree", (_, query) => {
  expect(parsePromQl(query)).toBeUndefined();
});

test("any selector is read back from its text", () => {
  const text = fc.string({ unit: "grapheme", maxLength: 8 });
  const word = fc.oneof(fc.constantFrom("up", "sum", "on", "a:b", "inf"), text).filter(Boolean);
  const matcher = fc.record({ label: word, operator: fc.constantFrom("=", "!=", "=~", "!~"), value: text });
  const property = fc.property(word, fc.array(matcher, { maxLength: 3 }), (name, matchers) => {
    expect(parsePromQl(selectorText({ name, matchers }))).toMatchObject({ name, matchers });
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("no text makes it throw", () => {
  const piece = fc.constantFrom(
    ..."a sum rate ( ) { } [ ] 5m : , = \" ' offset @ by + - or # 1".split(" "),
    " ",
  );
  const property = fc.property(fc.array(piece, { maxLength: 14 }), (pieces) => {
    expect(() => parsePromQl(pieces.join(""))).not.toThrow();
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
