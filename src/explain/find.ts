import { keyOf } from "../model/object.ts";
import type { ScaledObject } from "../model/scaled-object.ts";
import { splitApiVersion } from "../model/workload.ts";
import type { ExplainerParts } from "./parts.ts";

/** kubectl's short names for the kinds that matter here. */
const SHORT_NAMES = new Map([
  ["so", "scaledobject"],
  ["hpa", "horizontalpodautoscaler"],
  ["deploy", "deployment"],
  ["sts", "statefulset"],
  ["rs", "replicaset"],
  ["rc", "replicationcontroller"],
  ["ro", "rollout"],
]);

/** `wanted` is a ScaledObject's name, or `KIND:NAME` of its workload or HPA, with the kind as kubectl takes it. */
export function findObject(
  { objects, hpas, targets }: Pick<ExplainerParts, "objects" | "hpas" | "targets">,
  namespace: string,
  wanted: string,
): ScaledObject | undefined {
  const named = (name: string): ScaledObject | undefined => objects.get(keyOf({ namespace, name }));
  const [, spelling, group, name = ""] = /^([^.:]+)(?:\.([^:]+))?:(.+)$/.exec(wanted) ?? [];
  if (!spelling) return named(wanted);
  const kind = SHORT_NAMES.get(spelling.toLowerCase()) ?? spelling.toLowerCase();
  const means = (singular: string, plural = `${singular}s`): boolean => kind === singular || kind === plural;
  if (means("scaledobject")) return named(name);
  if (means("horizontalpodautoscaler")) {
    const owner = hpas.get(keyOf({ namespace, name }))?.owner;
    // A paused object has no HPA, and is still known by its name.
    return owner === undefined ? objects.wantingHpa(namespace, name)[0] : named(owner);
  }
  const matches = [...objects.values()].filter(({ key, namespace: home, target }) => {
    if (home !== namespace || target.name !== name) return false;
    const state = targets.stateOf(key);
    const plural = state.phase === "found" ? state.target.kind.resource : undefined;
    return (
      means(target.kind.toLowerCase(), plural) &&
      (!group || group === splitApiVersion(target.apiVersion).group)
    );
  });
  // Of rivals for one workload, the one that has the HPA explains its count.
  return matches.find(({ key }) => hpas.ownedBy(key).length > 0) ?? matches[0];
}
