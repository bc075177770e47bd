import { isDeepStrictEqual } from "node:util";
import type { Subscription } from "../collector/query.ts";
import type { CredentialRequest } from "../credentials/resolver.ts";
import type { ExternalMetric, TriggerPlan } from "../model/plan.ts";
import type { Reading, TriggerOutcome } from "../model/reading.ts";
import { failureOf, type Result, type Sample } from "../model/result.ts";
import type { Clock } from "../model/time.ts";
import { SourceError } from "../scalers/index.ts";
import type { Source } from "../scalers/types.ts";
import { forTrigger } from "./empty-result.ts";
import type { RoundFeed, TriggerInterest } from "./round-feed.ts";
import { connect, NO_CREDENTIALS, SourceLink, type LinkContext } from "./source-link.ts";
import { SourceQuery } from "./source-query.ts";
import { NO_STATE, stateAfter, type TriggerEvent, type TriggerState } from "./trigger-state.ts";

const DESCRIBE_INTERVAL_MS = 60_000;
const NOT_YET: TriggerOutcome = { kind: "pending", message: "its first query has not finished yet" };
const TOO_OLD: TriggerOutcome = {
  kind: "pending",
  message: "its last value is too old, and a newer query has not finished",
};

export interface FeedContext extends LinkContext {
  clock: Clock;
}

/** What follows from whether its workload has replicas. */
export interface Pace {
  intervalMs: number;
  /** Whether a 0 could take replicas away, so that an empty result must be checked. */
  thorough: boolean;
}

export interface FeedOptions {
  /** The key of whatever has the trigger, alike on every replica. */
  owner: string;
  plan: TriggerPlan;
  namespace: string;
  request: CredentialRequest | undefined;
  pace: Pace;
  /** Present under a formula. */
  round?: RoundFeed | undefined;
  /** The failures in a row past which its owner acts on them. */
  failureThreshold?: number | undefined;
  /** The same trigger before an edit, whose record goes on. */
  predecessor?: Pick<TriggerFeed, "plan" | "state"> | undefined;
  onEvent: (event: TriggerEvent) => void;
}

/** Keeps one trigger queried, from its credentials through its description, and folds all that happens into its state. */
export class TriggerFeed implements TriggerInterest {
  readonly id: string;
  readonly plan: TriggerPlan;
  readonly namespace: string;
  readonly link: SourceLink | undefined;
  state: TriggerState;
  intervalMs: number;
  /** Since when it is thorough. Infinity while it is not. */
  #thoroughSince: number;
  readonly #context: FeedContext;
  readonly #round: RoundFeed | undefined;
  readonly #failureThreshold: number | undefined;
  readonly #onEvent: FeedOptions["onEvent"];
  #describing: Subscription<readonly ExternalMetric[]> | undefined;
  #querying: Subscription<Sample> | undefined;
  #inUse: AbortController | undefined;
  #origin: string | undefined;

  constructor(options: FeedOptions, context: FeedContext) {
    const { plan, request, predecessor, pace } = options;
    const { key, log, countedAt, expectsData } = predecessor?.state ?? NO_STATE;
    this.id = `${options.owner} ${plan.index}`;
    this.plan = plan;
    this.namespace = options.namespace;
    this.intervalMs = pace.intervalMs;
    this.#thoroughSince = pace.thorough ? context.clock.now() : Infinity;
    this.#round = options.round;
    this.#context = context;
    this.#failureThreshold = options.failureThreshold;
    this.#onEvent = options.onEvent;
    this.link =
      request && new SourceLink(plan, request, context, (source, shared) => this.#use(source, shared));
    const metrics = plan.description.kind === "external" ? this.#named([plan.description.metric]) : undefined;
    const isAlike = (before: TriggerPlan): boolean =>
      context.scalerOf(plan).selectsAlike?.(before.config, plan.config) ?? true;
    const stillExpectsData = expectsData && predecessor !== undefined && isAlike(predecessor.plan);
    this.state = { ...NO_STATE, key, log, countedAt, metrics, expectsData: stillExpectsData };
  }

  get index(): number {
    return this.plan.index;
  }

  get thorough(): boolean {
    return this.#thoroughSince < Infinity;
  }

  get followsReads(): boolean {
    return !this.plan.useCachedMetrics;
  }

  get nextReadAt(): number | undefined {
    return this.#querying?.nextReadAt;
  }

  nextFailureMatters(): boolean {
    return this.state.log.failures === this.#failureThreshold;
  }

  open(): void {
    if (this.link) this.link.open();
    else this.#use(connect(this.plan, NO_CREDENTIALS, this.#context));
  }

  close(): void {
    this.link?.close();
    this.#disconnect();
  }

  reading(now: number): Reading {
    const { metrics, pushedAt, log } = this.state;
    return {
      plan: this.plan,
      metrics,
      outcome: this.#outcome(now),
      origin: this.#origin,
      pushed: pushedAt !== undefined,
      log,
    };
  }

  noteRead(now: number): void {
    this.#querying?.noteRead(now);
  }

  refresh(since: number): void {
    if (this.followsReads) this.#querying?.refresh(since);
  }

  setPace({ intervalMs, thorough }: Pace): void {
    this.intervalMs = intervalMs;
    this.#querying?.setInterval(intervalMs);
    this.#thoroughSince = thorough ? Math.min(this.#thoroughSince, this.#context.clock.now()) : Infinity;
    this.#checkEmpty();
  }

  inherit(result: Result<Sample> | undefined): void {
    this.#take({ kind: "inherited", result });
  }

  onResult(result: Result<Sample>): void {
    if (!result.ok && result.error.kind === "unauthorized") this.link?.refresh();
    this.#take({
      kind: "result",
      result,
      intervalMs: this.intervalMs,
      failureThreshold: this.#failureThreshold,
      wasStale: this.#outcome(this.#context.clock().now) === TOO_OLD,
    });
  }

  #take(event: TriggerEvent): void {
    this.state = stateAfter(this.state, event, this.#context.clock().now);
    this.#checkEmpty();
    this.#onEvent(event);
  }

  /** A workload that has just woken holds its count on an empty result that nobody has checked, but not for long. */
  #checkEmpty(): void {
    const { latest } = this.state;
    if (this.thorough && latest?.ok && latest.value.absence?.kind === "unchecked")
      this.#querying?.refresh(this.#thoroughSince + 1);
  }

  #outcome(now: number): TriggerOutcome {
    const { latest, expectsData } = this.state;
    if (!latest) return NOT_YET;
    const { askedAt, latencyMs } = latest;
    if (!latest.ok)
      return { kind: "failed", cause: latest.error.kind, message: latest.error.message, askedAt, latencyMs };
    if (!this.#querying?.isFresh(askedAt, now)) return TOO_OLD;
    const sample = forTrigger(latest.value, this.thorough, expectsData);
    return { kind: "value", sample, askedAt, latencyMs, scrape: latest.scrape };
  }

  #use(source: Source | SourceError, sharedKey?: string): void {
    if (source instanceof SourceError) {
      this.#disconnect();
      return this.#take({ kind: "unusable", error: failureOf(source) });
    }
    this.#origin = source.origin;
    const key = sharedKey ?? source.key;
    this.#take({ kind: "source", key, follows: this.#querying !== undefined });
    const old = this.#inUse;
    this.#inUse = source.subscribe || source.retain ? new AbortController() : undefined;
    if (this.#inUse) {
      source.retain?.(this.#inUse.signal);
      source.subscribe?.(() => this.#onPush(), this.#inUse.signal);
    }
    old?.abort();
    if (this.plan.description.kind === "external") this.#query(source, key, [this.plan.description.metric]);
    else this.#describe(source, key);
  }

  #describe(source: Source, key: string): void {
    let known: readonly ExternalMetric[] | undefined;
    const onResult = (result: Result<readonly ExternalMetric[]>): void => {
      if (!result.ok) return known ? undefined : this.onResult(result);
      this.#describing?.setInterval(DESCRIBE_INTERVAL_MS);
      if (isDeepStrictEqual(result.value, known)) return;
      known = result.value;
      this.#take({ kind: "described", metrics: this.#named(known) });
      this.#query(source, key, known);
    };
    const { key: revision, origin, timeoutMs } = source;
    const run = async (signal: AbortSignal): Promise<readonly ExternalMetric[]> =>
      (await source.describe?.(signal)) ?? [];
    const old = this.#describing;
    this.#describing = this.#context.collector.subscribe(
      { key: `describe ${key}`, revision, origin, timeoutMs, run },
      {
        intervalMs: this.intervalMs,
        followsReads: false,
        namespace: this.namespace,
        onResult,
        nextFailureMatters: () => !known && this.nextFailureMatters(),
      },
    );
    old?.close();
    if (this.#describing.result) onResult(this.#describing.result);
  }

  #query(source: Source, key: string, metrics: readonly ExternalMetric[]): void {
    const old = this.#querying;
    const query = new SourceQuery(source, key, metrics, this.link, this.#context.surroundings.partialResult);
    this.#querying = (this.#round ?? this.#context.collector).subscribe(query, this);
    old?.close();
    this.inherit(this.#querying.result);
  }

  #onPush(): void {
    const { latest, pushedAt } = this.state;
    // A stream may repeat itself many times a second; only the first push of a run draws a query.
    if (pushedAt !== undefined || (latest?.ok && latest.value.active)) return;
    this.#take({ kind: "pushed" });
    const wasRefuted = latest !== undefined && this.#context.clock().now - latest.askedAt < 1000;
    if (!wasRefuted) this.#querying?.refresh();
  }

  #disconnect(): void {
    this.#describing?.close();
    this.#querying?.close();
    this.#inUse?.abort();
    this.#describing = this.#querying = this.#inUse = undefined;
  }

  #named(metrics: readonly ExternalMetric[]): ExternalMetric[] {
    return metrics.map(({ name, target }) => ({ name: `s${this.plan.index}-${name}`, target }));
  }
}
