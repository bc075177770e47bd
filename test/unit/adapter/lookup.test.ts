import { expect, test } from "vitest";
import { lookUp } from "../../../src/adapter/lookup.ts";
import { parsePromQl, selectorsOf, type Selector } from "../../../src/lang/promql/index.ts";
import { SourceError } from "../../../src/net/errors.ts";
import { systemClock } from "../../../src/telemetry/clock.ts";
import { INGRESS, kinds, POD, rule, ruleSet } from "./fixtures.ts";

type Labels = Record<string, string>;
type Series = Pick<Selector, "name" | "matchers">;

/** A series with the label `ended` has had no sample for a while, and one with `status` fails its requests. */
function find(series: Labels[], rules: object[], metric: string, kind = POD) {
  const matching = ({ name, matchers }: Series) => {
    const found = series.filter(
      (labels) =>
        (name ?? labels.__name__) === labels.__name__ &&
        matchers.every(({ label, operator, value }) => {
          const has = labels[label] ?? "";
          return (
            (operator.endsWith("~") ? new RegExp(`^(${value})$`).test(has) : has === value) !==
            operator.startsWith("!")
          );
        }),
    );
    const status = found.find((labels) => labels.status)?.status;
    if (status) throw new SourceError("rejected", `answered ${status}`, Number(status));
    return found;
  };
  const prometheus = {
    names: async (selector: Series) => [...new Set(matching(selector).map((labels) => labels.__name__!))],
    labels: async (selector: Series) => [...new Set(matching(selector).flatMap(Object.keys))],
    query: async (text: string) => ({
      partial: false,
      samples: matching(selectorsOf(parsePromQl(text)!)[0]!).flatMap((labels) =>
        labels.ended ? [] : { labels, value: "1" },
      ),
    }),
  };
  return lookUp(
    { metric, kind },
    ruleSet(...rules),
    { prometheus, kinds, clock: systemClock, maxAgeMs: 60_000 },
    new AbortController().signal,
  );
}

const of = (__name__: string, more: Labels = {}) => ({ __name__, namespace: "shop", pod: "web", ...more });
const gauges = rule({ seriesQuery: '{namespace!=""}', seriesFilters: [{ isNot: "_total$" }] });
const counters = rule({ seriesQuery: '{namespace!=""}', name: { matches: "(.*)_total$" } });

test("the last rule that has a series wins, unless that series has ended", async () => {
  const seriesFor = async (...series: Labels[]) =>
    (await find(series, [gauges, counters], "hits")).found?.series;
  expect(await seriesFor(of("hits"), of("hits_total"))).toBe("hits_total");
  expect(await seriesFor(of("hits"))).toBe("hits");
  expect(await seriesFor(of("hits"), of("hits_total", { ended: "1" }))).toBe("hits");
  expect(await seriesFor(of("hits_total", { ended: "1" }))).toBe("hits_total");
});

test("a name is served only for the resources that its series has labels for", async () => {
  expect((await find([of("hits")], [gauges], "hits", INGRESS)) as object).toMatchObject({
    lost: expect.stringContaining("label ingress, which hits lacks"),
  });
  expect((await find([of("hits", { ingress: "front" })], [gauges], "hits", INGRESS)).found?.label).toBe(
    "ingress",
  );
});

test("of two labels for one resource, the series' own is used, and an override outranks the template", async () => {
  const overrides = {
    a_pod: { resource: "pod" },
    z_pod: { resource: "pods" },
    team: { resource: "namespace" },
  };
  const rules = [rule({ resources: { template: "<<.Resource>>", overrides } })];
  expect((await find([of("busy", { z_pod: "web" })], rules, "busy")).found).toMatchObject({
    label: "z_pod",
    namespaceLabel: "team",
  });
});

test("a seriesQuery that is refused hides nothing, but a failure never hands a name to an earlier rule", async () => {
  const rules = [rule(), rule({ seriesQuery: "other", name: { as: "busy" } })];
  expect((await find([of("busy"), of("other", { status: "400" })], rules, "busy")).found?.series).toBe(
    "busy",
  );
  await expect(find([of("busy"), of("other", { status: "503" })], rules, "busy")).rejects.toThrow("503");
});

test("a rule with an error keeps its name", async () => {
  const rules = [rule(), rule({ metricsQuery: "<<if>>" })];
  expect((await find([of("busy")], rules, "busy")).found?.rule).toBe(ruleSet(...rules).custom[1]!.id);
});
