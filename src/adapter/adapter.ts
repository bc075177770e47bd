import type { Collector } from "../collector/collector.ts";
import { untilAborted } from "../kube/backoff.ts";
import type { KubeApi } from "../kube/types.ts";
import { targetOf, type Hpa } from "../model/hpa.ts";
import type { MetricRead, Served } from "../model/metric-read.ts";
import { keyOf } from "../model/object.ts";
import type {
  CustomRead,
  CustomServed,
  MetricTrace,
  RuleReader,
  RulesReport,
  RulesView,
} from "../model/plain-hpa.ts";
import { describeProblem } from "../model/problem.ts";
import type { Clock } from "../model/time.ts";
import type { Hpas } from "../targets/hpas.ts";
import type { Targets } from "../targets/targets.ts";
import { sleep, within } from "../telemetry/clock.ts";
import { messageOf, type Logger } from "../telemetry/logger.ts";
import type { Metrics } from "../telemetry/metrics.ts";
import { Feeds } from "./feeds.ts";
import { FollowedHpas, SELECTOR_RETRY_MS } from "./followed-hpas.ts";
import { Kinds } from "./kinds.ts";
import { emptyListing, listMetrics, type Listing } from "./listing.ts";
import { mayName, type Catalogue } from "./lookup.ts";
import { Names } from "./names.ts";
import { OnDemand } from "./on-demand.ts";
import { Pods } from "./pods.ts";
import { RULE_QUERY_TIMEOUT_MS, type Prometheus } from "./prometheus.ts";
import { readCustom, readExternal, type ReaderParts } from "./reader.ts";
import type { RulesFile } from "./rules-file.ts";
import { whyLost } from "./why-lost.ts";

/** The file is read rather than watched, since a kubelet swaps a ConfigMap's whole folder. */
export const RULES_RELOAD_MS = 2000;
export const LISTING_KEPT_MS = 30_000;
const LISTING_WAIT_MS = 8000;
const KINDS_KEPT_MS = 5 * 60_000;
const WARM_UP_MS = 30_000;

export interface AdapterOptions {
  kube: KubeApi;
  log: Logger;
  metrics: Metrics;
  clock: Clock;
  collector: Pick<Collector, "subscribe">;
  hpas: Pick<Hpas, "values" | "onChange">;
  targets: Pick<Targets, "countsOf">;
  file: RulesFile;
  prometheus: Pick<Prometheus, "origin" | "query" | "probe" | "names" | "labels">;
  relistMs: number;
  maxAgeMs: number;
  partialResult: string;
}

export type AdapterFactory = (
  parts: Pick<AdapterOptions, "metrics" | "collector" | "hpas" | "targets">,
) => Adapter;

/** Serves prometheus-adapter's rules. It writes nothing to the cluster. */
export class Adapter implements RuleReader, RulesView {
  /** Resolves once every metric that an HPA names has a value or a cause, or after 30 s. */
  readonly warm: Promise<void>;
  readonly #options: AdapterOptions;
  readonly #parts: ReaderParts & { kinds: Kinds; followed: FollowedHpas; onDemand: OnDemand };
  readonly #catalogue: Catalogue;
  readonly #names: Names;
  readonly #pods: Pods;
  #markWarm!: () => void;
  #needPods!: () => void;
  readonly #podsNeeded = new Promise<void>((resolve) => (this.#needPods = resolve));
  #listing = emptyListing();
  #relisting: { at: number; done: Promise<unknown> } | undefined;

  constructor(options: AdapterOptions) {
    const { kube, log, clock, collector, file, prometheus, maxAgeMs } = options;
    const [kinds, pods] = [new Kinds(kube, clock), new Pods(kube, log)];
    const catalogue = { prometheus, kinds, clock, maxAgeMs };
    const shared = { ...options, catalogue, kinds, pods, rules: () => file.rules };
    const names = new Names({ ...shared, origin: prometheus.origin });
    const podsListed = (): Promise<unknown> => {
      this.#needPods();
      return pods.isSynced ? pods.synced : within(clock, WARM_UP_MS, pods.synced);
    };
    const replicasOf = (hpa: Hpa): number | undefined =>
      options.targets.countsOf(hpa.namespace, targetOf(hpa))?.replicas;
    const followed = new FollowedHpas({
      ...shared,
      names,
      replicasOf,
      feeds: new Feeds(collector, prometheus),
      podsListed,
    });
    this.#parts = { clock, kinds, followed, onDemand: new OnDemand({ ...shared, names }) };
    [this.#options, this.#catalogue, this.#names, this.#pods] = [options, catalogue, names, pods];
    this.warm = new Promise((resolve) => (this.#markWarm = resolve));
  }

  /** To be called once the HPAs are synced. */
  async run(signal: AbortSignal): Promise<void> {
    const { hpas, clock } = this.#options;
    const { followed } = this.#parts;
    const podsWatched = Promise.race([this.#podsNeeded, untilAborted(signal)]).then(() =>
      this.#pods.run(signal),
    );
    while (!signal.aborted && !(await this.#readKinds(0))) await sleep(clock, 1000, signal);
    hpas.onChange((key, hpa) => signal.aborted || followed.follow(key, hpa));
    for (const hpa of hpas.values()) followed.follow(keyOf(hpa), hpa);
    await Promise.all([podsWatched, this.#warmUp(signal), this.#reload(signal), this.#review(signal)]);
    followed.close();
  }

  readCustom(read: CustomRead): CustomServed | Promise<CustomServed> {
    return readCustom(this.#parts, read);
  }

  readExternal(read: MetricRead): Served | Promise<Served> {
    return readExternal(this.#parts, read);
  }

  /** Whether the external rules serve this name, or may yet turn out to. */
  mayServe(metric: string): boolean {
    const known = this.#names.known({ metric, kind: undefined });
    return known?.phase !== "lost" && this.#options.file.rules.external.some((rule) => mayName(rule, metric));
  }

  async list(): ReturnType<RuleReader["list"]> {
    const { custom, external } = await this.#freshListing();
    return {
      custom: [...custom].flatMap(([{ id, namespaced }, metrics]) =>
        Array.from(metrics, (metric) => ({ name: `${id}/${metric}`, namespaced })),
      ),
      external: Array.from(external, (name) => ({ name, namespaced: true })),
    };
  }

  trace(hpa: Hpa, index: number): MetricTrace | undefined {
    const slot = this.#parts.followed.slotOf(hpa, index);
    if (!slot || slot.kept) return slot?.kept.trace(this.#options.clock.now());
    return { state: slot.isPending ? "pending" : "failed", problem: slot.problem, values: [], remarks: [] };
  }

  async whyLost(hpa: Hpa, index: number): Promise<string[]> {
    const question = this.#parts.followed.slotOf(hpa, index)?.kept?.question;
    if (!question) return [];
    const listing = await this.#freshListing();
    return this.#parts.onDemand
      .run(LISTING_WAIT_MS, (signal) =>
        whyLost(question, this.#options.file.rules, listing, this.#catalogue, signal),
      )
      .catch((error: unknown) => [`No more could be learnt: ${messageOf(error)}`]);
  }

  report(): RulesReport {
    const { file } = this.#options;
    return {
      file: file.path,
      custom: file.rules.custom.length,
      external: file.rules.external.length,
      metrics: this.#parts.followed.size,
      problems: file
        .problems(this.#parts.kinds)
        .map((one) => ({ severity: one.severity, message: describeProblem(one) })),
    };
  }

  async #freshListing(): Promise<Listing> {
    const { clock, file } = this.#options;
    if (!this.#relisting || clock.now() - this.#relisting.at > LISTING_KEPT_MS) {
      const done = this.#parts.onDemand
        .run(RULE_QUERY_TIMEOUT_MS, (signal) => listMetrics(file.rules, this.#catalogue, signal))
        .then(
          (listing) => (this.#listing = listing),
          () => undefined,
        );
      this.#relisting = { at: clock.now(), done };
    }
    await within(clock, LISTING_WAIT_MS, this.#relisting.done);
    return this.#listing;
  }

  async #warmUp(signal: AbortSignal): Promise<void> {
    const { clock } = this.#options;
    const deadline = clock.now() + WARM_UP_MS;
    while (this.#parts.followed.isPending && clock.now() < deadline && !signal.aborted)
      await sleep(clock, 100, signal);
    this.#markWarm();
  }

  async #reload(signal: AbortSignal): Promise<void> {
    const { clock, file, metrics } = this.#options;
    while (!signal.aborted) {
      if (await file.reload()) {
        this.#relisting = undefined;
        this.#names.rulesChanged();
      }
      metrics.ruleErrors.set(file.errors);
      await sleep(clock, RULES_RELOAD_MS, signal);
    }
  }

  async #review(signal: AbortSignal): Promise<void> {
    const { followed } = this.#parts;
    while (!signal.aborted) {
      await sleep(this.#options.clock, 2 * SELECTOR_RETRY_MS, signal);
      if (signal.aborted) return;
      await this.#readKinds(KINDS_KEPT_MS);
      followed.review();
    }
  }

  #readKinds(maxAgeMs: number): Promise<boolean> {
    return this.#parts.kinds.refresh(maxAgeMs).then(
      () => true,
      (error: unknown) => {
        this.#options.log.warn({ cause: messageOf(error) }, "could not read the cluster's resources");
        return false;
      },
    );
  }
}
