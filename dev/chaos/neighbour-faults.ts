import { deployment } from "../cluster/manifests.ts";
import { ScriptedNamespace } from "../cluster/scripted-namespace.ts";
import type { Disturbances, Turn } from "./disturbance.ts";
import { insist } from "./user-actions.ts";

const POLICIES = "/apis/admissionregistration.k8s.io/v1";
const range = (length: number): number[] => Array.from({ length }, (_, index) => index);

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

async function freezeHpas({ world: { cluster, apps }, dice, hold, note }: Turn): Promise<void> {
  const { ns } = dice.pick(apps);
  const metadata = { name: "freeze" };
  const resourceRules = [
    {
      apiGroups: ["autoscaling"],
      apiVersions: ["*"],
      operations: ["UPDATE"],
      resources: ["horizontalpodautoscalers"],
    },
  ];
  const parts = {
    validatingadmissionpolicies: {
      matchConstraints: { resourceRules },
      validations: [{ expression: `request.namespace != '${ns.name}'` }],
    },
    validatingadmissionpolicybindings: { policyName: metadata.name, validationActions: ["Deny"] },
  };
  note(ns.name);
  for (const [resource, spec] of Object.entries(parts))
    await insist(() => cluster.api("POST", `${POLICIES}/${resource}`, { metadata, spec }), 409);
  await hold(3);
  for (const app of dice.shuffle(apps.filter((one) => one.ns === ns)).slice(0, 5)) {
    app.ask({ unit: app.intent.unit === 1 ? 100 : 1 });
    await insist(() => ns.patch(app.name, app.manifest(null)));
  }
  await hold(dice.between(15, 30));
  for (const resource of Object.keys(parts))
    await insist(() => cluster.api("DELETE", `${POLICIES}/${resource}/${metadata.name}`), 404);
}

export const NEIGHBOUR_FAULTS: Disturbances = {
  "HPAs are frozen while their queries change": freezeHpas,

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
