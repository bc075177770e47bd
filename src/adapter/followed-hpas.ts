import pLimit from "p-limit";
import { hasCode } from "../kube/errors.ts";
import { pathOf } from "../kube/resources.ts";
import type { KubeApi } from "../kube/types.ts";
import type { Hpa } from "../model/hpa.ts";
import { keyOf, type ObjectKey } from "../model/object.ts";
import type { Clock } from "../model/time.ts";
import { splitApiVersion, workloadKey } from "../model/workload.ts";
import { messageOf } from "../telemetry/logger.ts";
import type { Use } from "./doubt.ts";
import { KeptMetric, type Keeping } from "./kept-metric.ts";
import type { Kinds } from "./kinds.ts";
import {
  comesFromRules,
  EVERY_OBJECT,
  homeOf,
  NoQuestion,
  questionOfHpa,
  type Question,
} from "./question.ts";

export const MAX_KEPT_METRICS = 50_000;
export const MAX_KEPT_PER_NAMESPACE = 5000;
export const MAX_KEPT_PER_HPA = 100;
/** The least time between two reads of one target's selector. */
export const SELECTOR_RETRY_MS = 30_000;
const CONCURRENT_SCALE_READS = 8;

export interface FollowingOptions extends Keeping {
  kube: Pick<KubeApi, "request">;
  clock: Clock;
  kinds: Pick<Kinds, "ofKind">;
  /** The count of the HPA's target, if that is known without asking. */
  replicasOf(hpa: Hpa): number | undefined;
  /** Starts the watch of pods, which a cluster without Pods metrics is spared. */
  podsListed(): Promise<unknown>;
}

/** One entry of an HPA's `spec.metrics`: kept fresh, or why it is not. */
export type Slot = { kept: KeptMetric; use: Use } | { kept?: undefined; problem: string; isPending: boolean };

interface Followed {
  hpa: Hpa;
  /** Of its target's pods. */
  selector: { text: string } | { problem: string } | undefined;
  selectorAskedAt: number;
  slots: (Slot | undefined)[];
}

/** Keeps fresh just the metrics that HPAs name. */
export class FollowedHpas {
  readonly #options: FollowingOptions;
  readonly #followed = new Map<ObjectKey, Followed>();
  readonly #kept = new Map<string, KeptMetric>();
  readonly #keptIn = new Map<string, number>();
  readonly #limit = pLimit(CONCURRENT_SCALE_READS);

  constructor(options: FollowingOptions) {
    this.#options = options;
  }

  get size(): number {
    return this.#kept.size;
  }

  get isPending(): boolean {
    return [...this.#followed.values()].some(({ slots }) =>
      slots.some((slot) => (slot?.kept ? slot.kept.isPending : slot?.isPending)),
    );
  }

  kept({ key }: Question): KeptMetric | undefined {
    return this.#kept.get(key);
  }

  slotOf(hpa: Hpa, index: number): Slot | undefined {
    return this.#followed.get(keyOf(hpa))?.slots[index];
  }

  follow(key: ObjectKey, hpa: Hpa | undefined): void {
    const old = this.#followed.get(key);
    if (old && old.hpa.content.spec === hpa?.content.spec) return;
    if (!hpa?.content.spec.metrics?.some(comesFromRules)) {
      this.#release(old?.slots ?? []);
      return void this.#followed.delete(key);
    }
    const isSameTarget = old && identityOf(old.hpa) === identityOf(hpa);
    const followed = isSameTarget
      ? Object.assign(old, { hpa })
      : { hpa, selector: undefined, selectorAskedAt: -Infinity, slots: old?.slots ?? [] };
    this.#followed.set(key, followed);
    this.#fill(followed);
    if (!followed.selector) this.#readSelector(followed);
  }

  /**
   * Tries again what could not be worked out. A selector that picks no pods of a running workload is read again too,
   * since the workload may have been made anew with another.
   */
  review(): void {
    for (const followed of this.#followed.values()) {
      const slots = followed.slots.filter((slot) => slot !== undefined);
      if (slots.some(({ kept }) => !kept)) this.#fill(followed);
      const picksNone = slots.some(
        ({ kept }) => kept?.question.name === EVERY_OBJECT && kept.names().length === 0,
      );
      const isUnread = followed.selector && "problem" in followed.selector;
      if (isUnread || (picksNone && this.#options.replicasOf(followed.hpa) !== 0))
        this.#readSelector(followed);
    }
  }

  /** The HPA controller has asked for pods by a selector that no HPA is known to have. */
  noteStranger({ namespace, metric }: Question): void {
    const now = this.#options.clock.now();
    for (const followed of this.#followed.values()) {
      const { hpa, slots } = followed;
      if (hpa.namespace !== namespace) continue;
      const isUnread = (index: number): boolean =>
        now - (slots[index]?.kept?.readAt ?? -Infinity) > 10 * SELECTOR_RETRY_MS;
      if (
        hpa.content.spec.metrics?.some(({ pods }, index) => pods?.metric.name === metric && isUnread(index))
      )
        this.#readSelector(followed);
    }
  }

  close(): void {
    for (const key of this.#followed.keys()) this.follow(key, undefined);
  }

  /** New slots are taken before the old are given up, so that a metric that stays keeps its value. */
  #fill(followed: Followed): void {
    const { hpa, selector, slots: old } = followed;
    followed.slots = (hpa.content.spec.metrics ?? []).map((metric, index): Slot | undefined => {
      const { target } = metric.pods ?? metric.object ?? metric.external ?? {};
      if (!target || !comesFromRules(metric)) return undefined;
      if (index >= MAX_KEPT_PER_HPA)
        return {
          problem: `upbeat keeps only an HPA's first ${MAX_KEPT_PER_HPA} metrics fresh`,
          isPending: false,
        };
      if (metric.pods && !selector)
        return { problem: "its target's selector is being read", isPending: true };
      if (metric.pods && selector && "problem" in selector)
        return { problem: selector.problem, isPending: false };
      try {
        const text = selector && "text" in selector ? selector.text : "";
        const kept = this.#keep(questionOfHpa(hpa.namespace, metric, text, this.#options.kinds));
        const use = {
          perPod: metric.pods !== undefined,
          target,
          replicas: () => this.#options.replicasOf(hpa),
        };
        kept.uses.add(use);
        return { kept, use };
      } catch (error) {
        if (error instanceof NoQuestion) return { problem: error.message, isPending: false };
        throw error;
      }
    });
    this.#release(old);
  }

  #keep(question: Question): KeptMetric {
    let kept = this.#kept.get(question.key);
    if (kept) return kept;
    const inNamespace = this.#keptIn.get(homeOf(question)) ?? 0;
    if (this.#kept.size >= MAX_KEPT_METRICS || inNamespace >= MAX_KEPT_PER_NAMESPACE) {
      const limits = `${MAX_KEPT_PER_NAMESPACE} in a namespace and ${MAX_KEPT_METRICS} in all`;
      throw new NoQuestion("unknown", `upbeat keeps no more metrics fresh than ${limits}`);
    }
    this.#keptIn.set(homeOf(question), inNamespace + 1);
    this.#kept.set(question.key, (kept = new KeptMetric(question, this.#options)));
    return kept;
  }

  #release(slots: Followed["slots"]): void {
    for (const slot of slots) {
      if (!slot?.kept?.uses.delete(slot.use) || slot.kept.uses.size > 0) continue;
      slot.kept.close();
      const { question } = slot.kept;
      this.#kept.delete(question.key);
      const left = (this.#keptIn.get(homeOf(question)) ?? 1) - 1;
      if (left > 0) this.#keptIn.set(homeOf(question), left);
      else this.#keptIn.delete(homeOf(question));
    }
  }

  #readSelector(followed: Followed): void {
    const { hpa } = followed;
    const now = this.#options.clock.now();
    const isNeeded = hpa.content.spec.metrics?.some(({ pods }) => pods);
    if (!isNeeded || now - followed.selectorAskedAt < SELECTOR_RETRY_MS) return;
    followed.selectorAskedAt = now;
    // A first query before the pods are listed would ask for none.
    void Promise.all([this.#limit(() => this.#selectorOf(hpa)), this.#options.podsListed()]).then(
      ([selector]) => {
        if (this.#followed.get(keyOf(hpa)) !== followed) return;
        if ("text" in selector || !followed.selector || "problem" in followed.selector)
          followed.selector = selector;
        this.#fill(followed);
      },
    );
  }

  async #selectorOf({ namespace, content }: Hpa): Promise<NonNullable<Followed["selector"]>> {
    const { apiVersion = "", kind: kindName, name } = content.spec.scaleTargetRef;
    const kind = this.#options.kinds.ofKind(splitApiVersion(apiVersion).group, kindName);
    if (!kind?.namespaced)
      return {
        problem: `the cluster has no kind ${kindName} in ${apiVersion || "v1"}; correct scaleTargetRef`,
      };
    try {
      const path = `${pathOf(kind, namespace, name)}/scale`;
      const { status } = await this.#options.kube.request<{ status?: { selector?: string } }>("GET", path);
      return status?.selector
        ? { text: status.selector }
        : { problem: `the scale of ${kindName} ${name} has no selector` };
    } catch (error) {
      const cause = hasCode(error, 404) ? "does not exist" : `cannot be read: ${messageOf(error)}`;
      return { problem: `${kindName} ${name} ${cause}` };
    }
  }
}

function identityOf({ namespace, uid, content }: Hpa): string {
  return uid + workloadKey(namespace, content.spec.scaleTargetRef);
}
