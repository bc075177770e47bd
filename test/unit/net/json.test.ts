import fc from "fast-check";
import { expect, test } from "vitest";
import { valuesIn } from "../../../src/forward/reply.ts";
import { MAX_JSON_VALUES, MAX_REPLY_DEPTH, parseJson } from "../../../src/net/json.ts";
import { readToken } from "../../../src/identity/oauth.ts";
import { parsePrometheusReply } from "../../../src/scalers/prometheus-reply.ts";

test("JSON within the limits parses as usual, whatever its strings hold", () => {
  const property = fc.property(fc.json({ maxDepth: 5 }), (text) => {
    expect(parseJson(text)).toEqual(JSON.parse(text));
  });
  fc.assert(property, { seed: 1 });
  const brackets = `"${"[".repeat(2 * MAX_REPLY_DEPTH)}`;
  expect(parseJson(JSON.stringify(brackets))).toBe(brackets);
  expect(parseJson("<html>")).toBeUndefined();
});

test.each<[string, (body: string) => unknown]>([
  ["Prometheus", parsePrometheusReply],
  ["a token endpoint", (body) => readToken({ status: 200, headers: {}, body }, "https://id.test")],
  ["another provider", (body) => valuesIn({ status: 200, headers: {}, body }, undefined)],
])("a reply of %s that would be costly to parse is refused unparsed", (_, read) => {
  expect(() => read("[".repeat(MAX_REPLY_DEPTH + 1))).toThrow(/nested more than/);
  expect(() => read(`[${"0,".repeat(MAX_JSON_VALUES)}0]`)).toThrow(/more than \d+ values/);
});
