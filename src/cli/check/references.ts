import { Multimap } from "../../kube/multimap.ts";
import type { AuthenticationReference, TriggerPlan } from "../../model/plan.ts";
import { notice, type Problem } from "../../model/problem.ts";
import { quoted } from "../../model/text.ts";
import type { Surroundings } from "../../scalers/index.ts";
import { missingAuthentication } from "../../spec/authentication.ts";
import { recipientProblems } from "../../spec/changes/recipients.ts";
import { misspellingOf } from "../../lang/spelling.ts";
import { triggersOf, type Judged } from "./judged.ts";
import { mappingAt, textAt, type Manifest } from "./manifest.ts";
import { misspeltParameters, unmetNeeds } from "../../spec/parameters.ts";

const SHARED = "ClusterTriggerAuthentication";

function keyOf(namespace: string, { kind, name }: { kind: string; name: string }): string {
  return `${kind} ${kind === SHARED ? "" : namespace}/${name}`;
}

function identityOf({ value }: Manifest): { kind: string; name: string } {
  return { kind: textAt(value, "kind") ?? "", name: textAt(value, "metadata", "name") ?? "" };
}

/** From triggers to authentication objects, and from those to Secrets and ConfigMaps. */
export class References {
  /** Several have one name when a run holds several environments. */
  readonly #authentications = new Multimap<Judged>();
  readonly #users = new Multimap<TriggerPlan>();
  /** The keys of Secrets and ConfigMaps, without their values. */
  readonly #keys = new Multimap<readonly string[]>();
  readonly #hiddenKinds: readonly string[];
  readonly #surroundings: Surroundings;

  /** An object of a hidden kind may exist unseen. */
  constructor(hiddenKinds: readonly string[], surroundings: Surroundings) {
    this.#hiddenKinds = hiddenKinds;
    this.#surroundings = surroundings;
  }

  add(manifest: Manifest, namespace: string, judged: Judged | undefined): void {
    const own = identityOf(manifest);
    if (own.kind === "Secret" || own.kind === "ConfigMap") {
      const keys = ["data", "stringData"].flatMap((field) => Object.keys(mappingAt(manifest.value, field)));
      this.#keys.add(keyOf(namespace, own), keys);
    }
    if (!judged) return;
    if (own.kind.endsWith("TriggerAuthentication")) this.#authentications.add(keyOf(namespace, own), judged);
    for (const trigger of triggersOf(judged)) {
      if (trigger.authentication) this.#users.add(keyOf(namespace, trigger.authentication), trigger);
    }
  }

  /** Call it after every `add`. */
  problemsOf(judged: Judged, namespace: string): Problem[] {
    const { manifest, authentication } = judged;
    if (!authentication) {
      return triggersOf(judged).flatMap((trigger) => [
        ...(trigger.authentication
          ? this.#ofTrigger(trigger, trigger.authentication, namespace, manifest.stored)
          : []),
        ...(manifest.stored ? this.#recipients(trigger, namespace) : []),
      ]);
    }
    const users = this.#users.get(keyOf(namespace, identityOf(manifest)));
    return [...misspeltParameters(authentication, users), ...this.#misspeltKeys(judged, namespace)];
  }

  #recipients(trigger: TriggerPlan, namespace: string): Problem[] {
    const [found] = trigger.authentication
      ? this.#authentications.get(keyOf(namespace, trigger.authentication))
      : [];
    const authentication = found?.authentication && {
      spec: found.authentication,
      annotations: mappingAt(found.manifest.value, "metadata", "annotations"),
    };
    return recipientProblems(trigger, authentication, this.#surroundings);
  }

  #ofTrigger(
    trigger: TriggerPlan,
    reference: AuthenticationReference,
    namespace: string,
    stored: boolean,
  ): Problem[] {
    const { kind, name } = reference;
    const path = ["spec", "triggers", trigger.index, "authenticationRef"];
    const found = this.#authentications.get(keyOf(namespace, reference));
    if (found.length === 0) {
      if (this.#hiddenKinds.includes(kind)) return [];
      const message = `${kind} ${name} was not found, but a ${SHARED} was; add kind: ${SHARED}`;
      if (this.#authentications.get(keyOf(namespace, { kind: SHARED, name })).length > 0)
        return [notice("missing-credentials", path, message)];
      // A file need not hold what it refers to, but a cluster must.
      return stored ? [missingAuthentication(trigger.index, reference)] : [];
    }
    const spec = found.at(-1)?.authentication;
    return spec && found.length === 1 ? unmetNeeds(trigger, spec, this.#surroundings) : [];
  }

  /** Something else may add keys to a Secret, so only a near miss counts. */
  #misspeltKeys({ manifest, authentication }: Judged, namespace: string): Problem[] {
    if (identityOf(manifest).kind === SHARED) return [];
    const lists = [
      ["secretTargetRef", "Secret"],
      ["configMapTargetRef", "ConfigMap"],
    ] as const;
    return lists.flatMap(([list, kind]) =>
      (authentication?.[list] ?? []).flatMap(({ name, key }, at) => {
        const meant = misspellingOf(key, this.#keys.get(keyOf(namespace, { kind, name })).flat());
        const message = `${kind} ${name} has no key ${quoted(key)}; did you mean ${meant}?`;
        return meant ? notice("misspelt-credential", ["spec", list, at, "key"], message) : [];
      }),
    );
  }
}
