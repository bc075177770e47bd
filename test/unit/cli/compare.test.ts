import { expect, test } from "vitest";
import { compareAll } from "../../../src/cli/compare/comparison.ts";
import { judge } from "../../../src/cli/compare/verdict.ts";
import { ApiError } from "../../../src/kube/errors.ts";

const values = (given: Record<string, number>) => ({ values: new Map(Object.entries(given)) });
const none = { problem: "404" };

test.each([
  [values({ a: 100 }), [values({ a: 104 })], "same"],
  [values({ a: 100 }), [values({ a: 110 })], "differs"],
  [values({ a: 100 }), [values({ a: 80 }), values({ a: 120 })], "same"],
  [values({ a: 0.0004 }), [values({ a: 0 })], "same"],
  [values({ a: 1 }), [values({ a: 1, b: 1 })], "differs"],
  [values({ a: 1, b: 1 }), [values({ a: 1 })], "differs"],
  [values({ a: 1 }), [none], "differs"],
  [none, [values({ a: 1 })], "differs"],
  [none, [none], "bothFail"],
])("verdict %#", (ours, theirs, verdict) => expect(judge(ours, theirs, 0.05).verdict).toBe(verdict));

test("each metric is read as the HPA reads it, in the provider's version, and only what differs is read again", async () => {
  const names = ["alike", "doubled", "missing"];
  const asked: string[] = [];
  const request = async (_: string, path: string): Promise<never> => {
    if (path.includes("horizontalpodautoscalers")) {
      const metrics = [{ resource: {} }, ...names.map((name) => ({ pods: { metric: { name } } }))];
      return {
        metadata: {},
        items: [{ metadata: { namespace: "shop", name: "web" }, spec: { metrics } }],
      } as never;
    }
    if (path.includes("explanations")) {
      const ours = names.map((name) => {
        const state = name === "missing" ? "lost" : "served";
        return {
          name,
          state,
          path: `/apis/custom.metrics.k8s.io/v1beta1/${name}`,
          values: [{ name: "web-0", value: 2 }],
        };
      });
      return { metrics: [{}, ...ours] } as never;
    }
    asked.push(path.split("k8s.io/")[1]!);
    if (path.endsWith("missing")) throw new ApiError(404, "not found");
    return {
      items: [{ describedObject: { name: "web-0" }, value: path.endsWith("alike") ? "2" : "1" }],
    } as never;
  };
  const versions = { custom: "v1beta2", external: undefined };
  const compared = await compareAll({
    kube: { request },
    namespace: undefined,
    tolerance: 0.05,
    versions,
    pause: async () => {},
  });
  expect(compared.map(({ metric, verdict }) => `${metric} ${verdict}`)).toEqual([
    "alike same",
    "doubled differs",
    "missing bothFail",
  ]);
  expect(asked).toEqual([...names, ...Array(4).fill("doubled")].map((name) => `v1beta2/${name}`));
});
