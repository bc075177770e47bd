import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { HPAS, pathOf, SCALED_OBJECTS } from "../kube/resources.ts";
import type { KubeApi } from "../kube/types.ts";
import type { Hpa, RawHpa } from "../model/hpa.ts";
import { workloadKey } from "../model/workload.ts";
import type { RawScaledObject } from "../objects/scaled-object.ts";
import type { ScaledObjects } from "../objects/scaled-objects.ts";
import { rivalryWithHpa, rivalryWithObject, type Claim, type Rivalry } from "../policy/claims/rivals.ts";
import type { ScaledObjectManifest } from "../spec/review.ts";
import { claimOf } from "../spec/scaled-object.ts";
import { toHpa, type Hpas } from "../targets/hpas.ts";

export const MAX_RECENT_CLAIMS = 4096;
/** Far longer than a watch lags. */
const RECENT_MS = 30_000;
/** The time that a write is given between its admission and its storage. */
const STORAGE_MS = 300;

export interface ClaimSources {
  objects: Pick<ScaledObjects, "targeting" | "wantingHpa">;
  hpas: Pick<Hpas, "targeting" | "get">;
  kube: Pick<KubeApi, "find">;
}

/** Asks kube-apiserver whether a suspected rival is one. */
export type Suspect = () => Promise<Rivalry | undefined>;

/** An HPA that has an owner is this object's own, or its owner is the rival, or it is about to follow its owner away. */
function rivalryWith(hpa: Hpa, manifest: ScaledObjectManifest): Rivalry | undefined {
  return hpa.owner === undefined
    ? rivalryWithHpa({ ...manifest, ...claimOf(manifest) }, hpa, false)
    : undefined;
}

function recentKeys({ namespace, target, hpaName }: Claim): string[] {
  return [workloadKey(namespace, target), `${namespace} hpa ${hpaName}`];
}

/**
 * Finds rivals in memory: in the watches, and among the objects just admitted, which the watches may lack.
 * Memory alone never refuses, since a rival may have been deleted a moment ago, or never stored.
 */
export class Claims {
  readonly #sources: ClaimSources;
  readonly #recent = new LRUCache<string, string>({
    max: MAX_RECENT_CLAIMS,
    ttl: RECENT_MS,
    ttlAutopurge: true,
    maxSize: MAX_RECENT_CLAIMS * 256,
    sizeCalculation: (name, key) => name.length + key.length,
  });

  constructor(sources: ClaimSources) {
    this.#sources = sources;
  }

  remember(manifest: ScaledObjectManifest): void {
    for (const key of recentKeys(claimOf(manifest))) this.#recent.set(key, manifest.name);
  }

  suspects(manifest: ScaledObjectManifest): Suspect[] {
    const { objects, hpas } = this.#sources;
    const { namespace } = manifest;
    const own = claimOf(manifest);
    const watched = [
      ...objects.targeting(namespace, own.target),
      ...objects.wantingHpa(namespace, own.hpaName),
    ];
    const recent = recentKeys(own).flatMap((key) => this.#recent.get(key) ?? []);
    const names = new Set([...watched.map(({ name }) => name), ...recent]);
    names.delete(own.name);
    const nearby = new Set([
      ...hpas.targeting(namespace, own.target),
      hpas.get(`${namespace}/${own.hpaName}`),
    ]);
    return [
      ...[...names].map((name) => () => this.#confirmObject(own, name, recent.includes(name))),
      ...[...nearby].flatMap((hpa) =>
        hpa && rivalryWith(hpa, manifest) ? [() => this.#confirmHpa(manifest, hpa.name)] : [],
      ),
    ];
  }

  async #confirmObject(own: Claim, name: string, inFlight: boolean): ReturnType<Suspect> {
    const { namespace } = own;
    const other = await this.#sources.kube.find<RawScaledObject>(pathOf(SCALED_OBJECTS, namespace, name));
    if (other?.metadata.deletionTimestamp) return undefined;
    const rivalry = other && rivalryWithObject(own, claimOf({ name, namespace, spec: other.spec }));
    if (rivalry || !inFlight) return rivalry;
    await sleep(STORAGE_MS);
    return this.#confirmObject(own, name, false);
  }

  async #confirmHpa(manifest: ScaledObjectManifest, name: string): ReturnType<Suspect> {
    const raw = await this.#sources.kube.find<RawHpa>(pathOf(HPAS, manifest.namespace, name));
    return raw && !raw.metadata.deletionTimestamp ? rivalryWith(toHpa(raw), manifest) : undefined;
  }
}
