import { hasCode } from "../../src/kube/errors.ts";
import { deployment } from "../cluster/manifests.ts";
import { ScriptedNamespace } from "../cluster/scripted-namespace.ts";
import { eventually } from "../machine/wait.ts";
import type { Disturbances } from "./disturbance.ts";

const range = (length: number): number[] => Array.from({ length }, (_, index) => index);

/** Users try again while kube-apiserver is away. `done` is the refusal that shows an earlier try got through. */
async function insist(write: () => Promise<unknown>, done: number): Promise<void> {
  const attempt = (): Promise<unknown> =>
    write().catch((error: unknown) => {
      if (!hasCode(error, done)) throw error;
    });
  await eventually(attempt, { seconds: 240, everyMs: 1000 });
}

/** Runs another tenant's objects for a while. */
function tenant(specsOf: (ns: ScriptedNamespace) => object[]): Disturbances[string] {
  return async ({ world: { cluster, source }, dice, hold }) => {
    const ns = new ScriptedNamespace(cluster, source, "neighbour");
    await insist(() => ns.open(), 409);
    const names = [];
    for (const [index, spec] of specsOf(ns).entries()) {
      const name = `costly-${index}`;
      names.push(name);
      await insist(() => ns.create(deployment(name, 1)), 409);
      await insist(() => ns.create(ns.scaledObject(name, spec)), 409);
    }
    await hold(dice.between(15, 45));
    for (const name of names) await insist(() => ns.deleteObject(name), 404);
  };
}

export const NEIGHBOUR_FAULTS: Disturbances = {
  "a neighbour's queries hang for an hour": tenant((ns) =>
    range(10).map((group) => ({
      triggers: range(20).map((index) => {
        ns.load(`stuck-${group}-${index}`, { fault: "hang" });
        return ns.trigger(`stuck-${group}-${index}`, { timeout: "1h" });
      }),
    })),
  ),

  "a neighbour has formulas over 200 cron triggers": tenant(() => {
    const triggers = range(200).map((index) => ({
      type: "cron",
      name: `c${index}`,
      metadata: { timezone: "UTC", start: "0 0 * * *", end: "59 23 * * *", desiredReplicas: `${index + 1}` },
    }));
    const formula = `max(${triggers.map(({ name }) => name).join()})`;
    return range(3).map(() => ({ triggers, advanced: { scalingModifiers: { formula, target: "100" } } }));
  }),
};
