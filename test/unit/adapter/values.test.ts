import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { answerFrom, quantityOf } from "../../../src/adapter/answer.ts";
import { mayServePartial } from "../../../src/adapter/doubt.ts";
import { pollIntervalMs } from "../../../src/adapter/feeds.ts";
import { externalQuestion } from "../../../src/adapter/question.ts";
import { askRound, type Reply } from "../../../src/adapter/round.ts";
import { parseQuantity } from "../../../src/model/quantity.ts";
import { SourceError } from "../../../src/net/errors.ts";
import { binding, question } from "./fixtures.ts";

const reply = (fields: Partial<Reply>): Reply => ({ query: "", askers: [], ...fields });

describe("values", () => {
  test.each([
    [1.2349, "1234m"],
    [2000, "2k"],
    [1500, "1500"],
    [3e9, "3G"],
    [0.0004, "0"],
    [-2.5, "-2500m"],
    [9e15, "9P"],
  ])("%d is spelt %s", (value, spelt) => expect(quantityOf(value)).toBe(spelt));

  test("a quantity is within a thousandth of its value", () => {
    fc.assert(
      fc.property(fc.double({ min: -1e9, max: 1e9, noNaN: true }), (value) => {
        expect(Math.abs(parseQuantity(quantityOf(value))! - value)).toBeLessThan(0.00101);
      }),
      { seed: 1 },
    );
  });

  test("NaN is 0, an infinity is left out, the highest of several wins, and a pod that has gone is dropped", () => {
    const objects = Object.entries({ a: ["NaN"], b: ["+Inf", "1"], c: ["3", "5", "4"], gone: ["9"] }).flatMap(
      ([name, values]) => values.map((value): [string, string] => [name, value]),
    );
    expect(answerFrom(question(), ["a", "b", "c", "new"], reply({ objects }), 0)).toMatchObject({
      items: [
        { name: "a", value: 0 },
        { name: "c", value: 5 },
      ],
      remarks: [
        expect.stringContaining("several samples for b and 1 more"),
        expect.stringContaining("b is infinite"),
      ],
    });
    expect(answerFrom(question({ name: "b" }), ["b"], reply({ objects }), 0).kind).toBe("failed");
    expect(answerFrom(question({ name: "new" }), ["new"], reply({ objects }), 0).kind).toBe("unknown");
  });

  test.each([
    ["NaN", "values"],
    ["-Inf", "failed"],
    ["1e17", "failed"],
  ])("an external %s gives %s", (value, kind) => {
    expect(
      answerFrom(externalQuestion("shop", "x", ""), [], reply({ series: [{ labels: {}, value }] }), 0).kind,
    ).toBe(kind);
  });
});

describe("a partial result", () => {
  const items = (values: number[]) =>
    values.map((value, index) => ({ name: `${index}`, labels: null, value }));
  const values = fc.array(fc.nat(40), { maxLength: 4 });

  test("is served only if it asks for the present count, and is not below the last whole one", () => {
    let served = 0;
    fc.assert(
      fc.property(
        values,
        values,
        fc.integer({ min: 1, max: 6 }),
        fc.constantFrom("pods", "total", "value"),
        (now, before, replicas, type) => {
          const target =
            type === "value" ? { type: "Value", value: "10" } : { type: "AverageValue", averageValue: "10" };
          if (
            !mayServePartial(items(now), items(before), [
              { perPod: type === "pods", target, replicas: () => replicas },
            ])
          )
            return;
          served++;
          const sum = (list: number[]) => list.reduce((a, b) => a + b, 0);
          const ratio = sum(now) / 10 / (type === "pods" ? now.length : type === "total" ? replicas : 1);
          expect(Math.ceil(ratio * replicas - 1e-9)).toBeGreaterThanOrEqual(replicas);
          if (type === "pods")
            now.forEach((value, index) => expect(value).toBeGreaterThanOrEqual(before[index] ?? 0));
          else expect(sum(now)).toBeGreaterThanOrEqual(sum(before));
        },
      ),
      { seed: 1, numRuns: 1000 },
    );
    expect(served).toBeGreaterThan(100);
  });

  test("is not served against a count that is not known", () => {
    const target = { type: "AverageValue", averageValue: "1" };
    expect(mayServePartial(items([500]), [], [{ perPod: false, target, replicas: () => undefined }])).toBe(
      false,
    );
  });
});

describe("a round", () => {
  const { signal } = new AbortController();
  function server(failFor?: string, status = 422) {
    const queries: string[] = [];
    const query = (text: string) => {
      queries.push(text);
      const names = /pod=~?"(.*?)"/.exec(text)![1]!.split("|");
      if (failFor && names.includes(failFor))
        return Promise.reject(new SourceError("rejected", "many-to-many", status));
      return Promise.resolve({
        partial: false,
        samples: [...names, "stranger"].map((pod) => ({ labels: { pod }, value: "1" })),
      });
    };
    return { queries, query };
  }
  const askers = (...groups: string[][]) => groups.map((names) => ({ key: names.join(), names }));

  test("keeps each query short enough for a GET, and each asker whole", async () => {
    const prometheus = server();
    const many = Array.from({ length: 100 }, (_, app) =>
      [0, 1, 2].map((pod) => `a-workload-${app}-5d8f7c9b6-x${pod}`),
    );
    const round = await askRound(prometheus, binding(), question(), askers(...many), signal);
    expect(prometheus.queries.length).toBe(3);
    for (const query of prometheus.queries) expect(encodeURIComponent(query).length).toBeLessThan(4200);
    for (const { askers: keys, objects } of round)
      expect(objects!.map(([name]) => name).sort()).toEqual(keys.join().split(",").sort());
  });

  test("one workload's series do not spoil the others' values", async () => {
    const round = await askRound(server("b"), binding(), question(), askers(["a"], ["b"], []), signal);
    expect(round.map(({ objects, failure }) => failure?.message ?? objects)).toEqual([
      [["a", "1"]],
      "many-to-many",
      [],
    ]);
  });

  test("a failure of the server is not multiplied", async () => {
    const prometheus = server("b", 503);
    await expect(askRound(prometheus, binding(), question(), askers(["a"], ["b"]), signal)).rejects.toThrow();
    expect(prometheus.queries.length).toBe(1);
  });

  test("polls come to at most one query for each HPA in 15 s", () => {
    const interval = (members: number, queries: number, latencyMs = 10) =>
      pollIntervalMs(members, {
        ok: true,
        value: Array(queries).fill(reply({})),
        askedAt: 0,
        waitedMs: 0,
        latencyMs,
      });
    expect([
      interval(1, 1),
      interval(3, 1),
      interval(50, 1),
      interval(50, 50),
      interval(50, 1, 1200),
    ]).toEqual([15_000, 5000, 3000, 15_000, 7500]);
  });
});
