import fc from "fast-check";
import { expect, test } from "vitest";
import { MAX_VALUE_LENGTH } from "../../../src/scalers/fields.ts";
import { queryDoubts } from "../../../src/spec/queries.ts";

const faultOf = (query, type = "prometheus") =>
  queryDoubts(type, query).find(({ code }) => code === "invalid-query")?.message;
const lines = (text) => text.trim().split(/\n\s*/);

const PROMQL = lines(String.raw`
  sum(rate(http_requests_total{job="api",code=~"5..",}[2m] offset -1h)) or vector(0)
  histogram_quantile(0.99, sum by (le) (rate(job:latency:bucket[5m]))) > bool 1e-3
  max_over_time(sum(queue)[1h:5m] @ end()) * on (a) group_left (b) info
  sum({"http.requests", "k8s.pod"='a\\.b', account="$G", stage="$default"}) # it's (all
  label_replace(up{path=~"\\d+\\)$"}, "a", "$name", "b", "(?P<name>.*)")
  SUM(x) WITHOUT (pod) unless ignoring (on) count
`);
const METRICSQL = lines(String.raw`
  sum(rate(hits)) default 0
  sum(queue.depth{a="b" or c="d"}[1.5h]) if up ifnot down
  topk_max(3, rate(hits[5i]) keep_metric_names, "other",) by (job) limit 1
  median by (job) (lag(up[:1m] @ (end() - 1h))) / 8KiB
  range_median((a, b)) == (1, 2)
  a * on (x) group_left (*) prefix "b_" b{c="d" + "e"}
  WITH (f = {job="api"}, busy(m) = rate(m{f})) sum(busy(hits))
  Rate(длина\-очереди[300]) + xincrease(hits[1m]) + a_function_of_next_year(up)
`);

test.each([...PROMQL, ...METRICSQL])("%s draws nothing", (query) => {
  expect(faultOf(query)).toBeUndefined();
});

test.each([
  ["sum(rate(hits[2m])", /bracket open in "\(rate.*add a \)/],
  ['sum(hits{job="a")', /bracket open in "\{job.*add a \}/],
  ["sum(hits))", /closes a bracket that is not open/],
  ['sum(hits{job="a})', /leaves the quote open/],
  [String.raw`hits{path=~"\d+"}`, /unknown escape \\d/],
  ['hits{pod=~"*web"}', /write \.\* for \*/],
  ["hits{job=api}", /not valid PromQL at "api\}"/],
  ["hits{job=“api”}", /not valid PromQL at "“api/],
  ['hits{job=="api"}', /not valid PromQL at "==/],
  ['hits{a="b" c="d"}', /not valid PromQL at "c=/],
  ["sum(hits) by job", /not valid PromQL at "job"/],
  ["rate(hits[5min])", /not valid PromQL/],
  ['rate(hits[5m]){job="a"}', /not valid PromQL at "\{job/],
  ["a && b", /not valid PromQL at "&& b"/],
  ["sum(hits) /", /ends in the middle/],
  ["sum(rtae(hits[2m]))", /"rtae".*did you mean rate/],
  ["average by (job) (hits)", /did you mean avg/],
  ["(hits[5m])", /a range of values/],
  ['"sum(hits)"', /extra quotes/],
  ["rate(hits[$__rate_interval])", /"\$__rate_interval", a variable/],
  ['hits{namespace="$namespace"}', /"\$namespace", a variable/],
])("%s is faulted", (query, message) => {
  expect(faultOf(query)).toMatch(message);
});

test.each([
  ['sum(http_requests_total{app="web"})', "counter-without-rate"],
  ["histogram_quantile(0.9, sum by (le) (latency_bucket))", "counter-without-rate"],
  ["max_over_time(hits_total[5m]) - 1", "counter-without-rate"],
  ["sum(rate(hits_total))", "rate-without-range"],
  ["rate(sum(hits))", "rate-without-range"],
  ["sum by (pod) (queue_depth)", "several-series"],
  ['ceil(sum(depth{queue=~"a|b"}) by (queue) / 10) or vector(0)', "several-series"],
  ["histogram_quantile(0.9, sum by (le, route) (rate(latency_bucket[2m])))", "several-series"],
  ["sum by (pod) (a) / sum by (pod) (b)", "several-series"],
  ["sum by (pod) (hits_total)", "counter-without-rate,several-series"],
  ["sum(increase(hits_total[2m] offset 1m)) + quantile_over_time(0.9, depth[5m])", ""],
  ["rate(sum(hits_total)[5m:30s])", ""],
  ["sum(produced_total) - sum(consumed_total)", ""],
  ["count(hits_total) + job:hits_total + queue_count", ""],
  ["depth and on () hits_total", ""],
  ['sum by (queue) (depth{queue="mail"})', ""],
  ['sum by (queue) (depth) / sum by (queue) (workers{queue=~"mail"})', ""],
  ["max(sum by (pod) (depth)) + scalar(sum by (a) (b))", ""],
  ["histogram_quantile(0.9, sum by (le) (rate(latency_bucket[2m])))", ""],
])("%s draws %j", (query, codes) => {
  expect(
    queryDoubts("prometheus", query)
      .map(({ code }) => code)
      .join(),
  ).toBe(codes);
});

test("of LogQL, brackets and the lack of a function are faulted", () => {
  const stream = '{app="web"} |~ `\\d(` | json | line_format "{{.a}}"';
  expect(faultOf(`sum(rate(${stream} [5m]))`, "loki")).toBeUndefined();
  expect(faultOf(`sum(rate(${stream} [5m])`, "loki")).toMatch(/bracket open/);
  expect(faultOf(stream, "loki")).toMatch(/log lines/);
});

test("sound queries of both languages stay sound when joined, and not when cut short", () => {
  const { query } = fc.letrec((tie) => ({
    query: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(...PROMQL, ...METRICSQL.filter((one) => !one.startsWith("WITH"))),
      fc.tuple(fc.constantFrom("", "sum", "abs", "range_max"), tie("query")).map(([f, q]) => `${f}(${q}\n)`),
      fc
        .tuple(tie("query"), fc.constantFrom("+", "or", "default", "> bool"), tie("query"))
        .map((all) => all.join("\n")),
    ),
  }));
  fc.assert(
    fc.property(query, (text) => {
      expect(faultOf(text)).toBeUndefined();
      expect(faultOf(`${text}\n*`)).toMatch(/ends in the middle/);
    }),
    { seed: 1, numRuns: 200 },
  );
});

test.each(["(", "-", "a+", "1", '"\\', "f(", "a{", "1.", "$"])(
  "the longest run of %s gets an answer",
  (unit) => {
    const count = Math.floor(MAX_VALUE_LENGTH / (unit.length + 1));
    const closed = unit.repeat(count) + "x" + (unit.endsWith("(") ? ")".repeat(count) : "");
    expect(faultOf(`${closed} &`)).toBeTypeOf("string");
  },
);
