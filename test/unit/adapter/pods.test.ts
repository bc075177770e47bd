import { on, EventEmitter } from "node:events";
import fc from "fast-check";
import { pino } from "pino";
import { expect, test } from "vitest";
import { Pods } from "../../../src/adapter/pods.ts";
import { parseTerms } from "../../../src/adapter/selector.ts";
import type { KubeApi } from "../../../src/kube/types.ts";
import { systemClock } from "../../../src/telemetry/clock.ts";

type Labels = Partial<Record<"app" | "tier", string>>;

const SELECTORS: Record<string, (labels: Labels) => boolean> = {
  "": () => true,
  "app=a": ({ app }) => app === "a",
  "tier=b,app=a": ({ app, tier }) => app === "a" && tier === "b",
  "app!=a,tier": ({ app, tier }) => app !== "a" && tier !== undefined,
  "app in (a,b),!tier": ({ app, tier }) => app !== undefined && tier === undefined,
};

test("after any changes, a selector picks just the pods that have its labels now", async () => {
  const letter = fc.constantFrom("a", "b");
  const labels = fc.record({ app: letter, tier: letter }, { requiredKeys: [] });
  const change = fc.tuple(letter, fc.constantFrom("p", "q", "r"), fc.option(labels));
  await fc.assert(
    fc.asyncProperty(fc.array(change, { maxLength: 15 }), async (changes) => {
      const [watch, ended] = [new EventEmitter(), new AbortController()];
      const events = on(watch, "line", { signal: ended.signal });
      const kube = {
        clock: systemClock,
        request: async () => ({ metadata: { resourceVersion: "1" }, items: [] }),
        async *lines() {
          for await (const [line] of events) {
            yield line;
            watch.emit("taken");
          }
        },
      };
      const pods = new Pods(kube as unknown as KubeApi, pino({ level: "silent" }));
      const running = pods.run(ended.signal);
      const truth = new Map<string, Labels>();
      for (const [index, [namespace, name, now]] of changes.entries()) {
        if (namespace === "a" && now) truth.set(name, now);
        else if (namespace === "a") truth.delete(name);
        const metadata = { namespace, name, labels: now, resourceVersion: `${index + 2}` };
        watch.emit("line", JSON.stringify({ type: now ? "MODIFIED" : "DELETED", object: { metadata } }));
        await EventEmitter.once(watch, "taken");
        for (const [text, picks] of Object.entries(SELECTORS))
          expect(pods.select("a", parseTerms(text))).toEqual(
            [...truth.keys()].filter((pod) => picks(truth.get(pod)!)).sort(),
          );
      }
      ended.abort();
      await running;
    }),
    { seed: 1, numRuns: 40 },
  );
});
