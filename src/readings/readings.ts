import { intervalOf } from "../collector/schedule.ts";
import type { CredentialRequest } from "../credentials/resolver.ts";
import { Emitter } from "../model/emitter.ts";
import type { TriggerPlan } from "../model/plan.ts";
import type { Reading } from "../model/reading.ts";
import { SCALED_JOB } from "../model/scaled-job.ts";
import type { TargetReference } from "../model/workload.ts";
import { RoundFeed } from "./round-feed.ts";
import { TriggerFeed, type FeedContext, type Pace } from "./trigger-feed.ts";
import type { TriggerEvent } from "./trigger-state.ts";

/** A list of triggers, with what their queries need from whoever owns it. */
export interface TriggerList {
  triggers: readonly TriggerPlan[];
  pollingIntervalMs: number;
  fallback?: { failureThreshold: number } | undefined;
  /** Present if a formula combines the triggers. */
  modifiers?: object | undefined;
  /** The workload whose container has the `…FromEnv` variables. */
  target: TargetReference;
  envSourceContainerName: string | undefined;
}

interface Entry {
  list: TriggerList;
  feeds: readonly TriggerFeed[];
}

/** Keeps lists of triggers queried, each under its owner's key, and gives their readings. */
export class Readings {
  readonly #context: FeedContext;
  readonly #entries = new Map<string, Entry>();
  readonly #changes = new Emitter<[owner: string, trigger: TriggerPlan, event: TriggerEvent]>();
  /** Announces all that happens to a trigger, except while `set` is opening it. */
  readonly onChange = this.#changes.on;

  constructor(context: FeedContext) {
    this.#context = context;
  }

  set(owner: string, namespace: string, list: TriggerList, running: boolean): void {
    const old = this.#entries.get(owner);
    const paceOf = ({ useCachedMetrics: cached }: TriggerPlan): Pace => ({
      intervalMs: intervalOf(list.pollingIntervalMs, { running, cached }),
      // Jobs may be at work at any time.
      thorough: running || list.target.kind === SCALED_JOB.kind,
    });
    if (old?.list === list) return old.feeds.forEach((feed) => feed.setPace(paceOf(feed.plan)));

    const plans = list.triggers.filter(({ description }) => description.kind !== "resource");
    // Events wait here while several triggers change as one. Those of the opening are never announced.
    let held: [TriggerPlan, TriggerEvent][] | undefined = [];
    const together = (change: () => void): void => {
      if (held) return change();
      const events = (held = [] as [TriggerPlan, TriggerEvent][]);
      change();
      held = undefined;
      for (const [plan, event] of events) this.#changes.emit(owner, plan, event);
    };
    // A trigger whose cached value the user has asked for is not queried at the pace of the others.
    const rounds = [false, true].map((cached) =>
      list.modifiers && plans.filter(({ useCachedMetrics }) => useCachedMetrics === cached).length > 1
        ? new RoundFeed({ ...this.#context, id: owner, namespace, followsReads: !cached, together })
        : undefined,
    );
    // No closure may name `old`, or each generation of an object would keep the one before it in memory.
    const feeds: TriggerFeed[] = [];
    for (const plan of plans) {
      const options = {
        owner,
        plan,
        namespace,
        request: this.#requestOf(plan, namespace, list),
        pace: paceOf(plan),
        round: rounds[Number(plan.useCachedMetrics)],
        failureThreshold: list.fallback?.failureThreshold,
        predecessor: old?.feeds.find(
          (feed) => feed.plan.index === plan.index && feed.plan.type === plan.type,
        ),
        onEvent: (event: TriggerEvent): void =>
          void (held ? held.push([plan, event]) : this.#changes.emit(owner, plan, event)),
      };
      feeds.push(new TriggerFeed(options, this.#context));
    }
    // The new feeds open before the old ones close, so a query that the edit left alone keeps its value.
    for (const feed of feeds) feed.open();
    for (const round of rounds) round?.open();
    this.delete(owner);
    // An array that grew by `push` has room for 17, and a copy has none to spare.
    this.#entries.set(owner, { list, feeds: feeds.slice() });
    held = undefined;
  }

  delete(owner: string): void {
    for (const feed of this.#feedsOf(owner)) feed.close();
    this.#entries.delete(owner);
  }

  /** Of all triggers but cpu and memory, which are not queried. */
  of(owner: string, now: number): Reading[] {
    return this.#feedsOf(owner).map((feed) => feed.reading(now));
  }

  /** Asks for values queried at `since` or later. */
  refresh(owner: string, since: number): void {
    for (const feed of this.#feedsOf(owner)) feed.refresh(since);
  }

  /** Notes a read by the reader that queries are timed to: of one trigger, or of all. */
  noteRead(owner: string, index: number | undefined, now: number): void {
    for (const feed of this.#feedsOf(owner))
      if (index === undefined || index === feed.plan.index) feed.noteRead(now);
  }

  /** When that reader is next expected, if its reads are regular. */
  nextReadAt(owner: string): number | undefined {
    return this.#feedsOf(owner).find((feed) => feed.nextReadAt !== undefined)?.nextReadAt;
  }

  authenticationChanged(kind: string, namespace: string | undefined, name: string): void {
    for (const { feeds } of this.#entries.values()) {
      for (const { link } of feeds) {
        const { reference, namespace: home } = link?.request ?? {};
        if (reference?.name === name && reference.kind === kind && (!namespace || namespace === home))
          link?.open();
      }
    }
  }

  #feedsOf(owner: string): readonly TriggerFeed[] {
    return this.#entries.get(owner)?.feeds ?? [];
  }

  #requestOf(plan: TriggerPlan, namespace: string, list: TriggerList): CredentialRequest | undefined {
    const variables = this.#context.scalerOf(plan).variables?.(plan.config) ?? [];
    if (!plan.authentication && variables.length === 0) return undefined;
    const { target, envSourceContainerName } = list;
    return { namespace, target, reference: plan.authentication, envSourceContainerName, variables };
  }
}
