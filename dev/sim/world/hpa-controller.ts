import type { LabelSelector } from "../../../src/model/hpa.ts";
import { sleep } from "../../../src/telemetry/clock.ts";
import type { Doc } from "../cluster/api.ts";
import type { Dice } from "../dice.ts";
import type { AppHistory, Sync } from "../history.ts";
import {
  afterWrite,
  askedBy,
  decide,
  firstMemory,
  readsMetrics,
  thousandths,
  type HpaRules,
  type Memory,
  type Scale,
} from "./hpa-arithmetic.ts";
import { statusAfter, type HpaStatus } from "./hpa-status.ts";
import type { Replicas } from "./replicas.ts";
import { troublesNow, type Stage } from "./stage.ts";
import type { Scalable, Workload } from "./workloads.ts";

export const HPAS = "horizontalpodautoscalers";

export interface Hpa extends Doc {
  spec: HpaRules & {
    scaleTargetRef: { kind: string };
    metrics: {
      external: {
        metric: { name: string; selector: LabelSelector };
        target: { value?: string; averageValue?: string };
      };
    }[];
  };
  status?: HpaStatus;
}

/** Kubernetes' HPA controller at work on one workload's HPA. */
export class HpaController {
  readonly #stage: Stage;
  readonly #replicas: Replicas;
  readonly #past: AppHistory;
  readonly #workload: Workload;
  readonly #dice: Dice;
  #memory: Memory | undefined;
  #restarts = 0;

  constructor(stage: Stage, replicas: Replicas, past: AppHistory, workload: Workload) {
    this.#stage = stage;
    this.#replicas = replicas;
    this.#past = past;
    this.#workload = workload;
    this.#dice = stage.diceFor(`HPA of ${past.name}`);
  }

  /** Forgets its recommendations and changes, and drops the sync under way. */
  restart(): void {
    this.#memory = undefined;
    this.#restarts++;
  }

  async run(): Promise<never> {
    const { clock, history } = this.#stage;
    const periodMs = history.story.syncSeconds * 1000;
    // A controller that keeps up is punctual. One at its rate limit scatters by a quarter.
    const scatterMs = periodMs > 15_000 ? periodMs / 4 : 40;
    await sleep(clock, this.#dice.between(2000, periodMs));
    for (;;) {
      const next = sleep(clock, periodMs + this.#dice.between(-scatterMs, scatterMs));
      if (troublesNow(this.#stage, "hpaRestart").length === 0) await this.#sync();
      await next;
    }
  }

  async #sync(): Promise<void> {
    const { api, clock, trace } = this.#stage;
    const { name, syncs } = this.#past;
    const hpa = api.get<Hpa>(HPAS, `keda-hpa-${name}`);
    if (!hpa) return this.restart();
    const isProxied = hpa.spec.scaleTargetRef.kind === "ScaleProxy";
    const scale = isProxied ? proxyScale(api.get<Scalable>("scaleproxies", name)) : this.#workload.scale;
    if (!scale) return;
    const { count, pods, ready } = scale;
    const [rules, startedAt, life] = [hpa.spec, clock.now(), this.#restarts];
    const memory = (this.#memory ??= firstMemory(count, startedAt));

    const reads: Sync["reads"] = [];
    const usages: (number | undefined)[] = [];
    for (const { external } of readsMetrics(rules, count) ? rules.metrics : []) {
      const metric = external.metric.name;
      const { replica, served } = await this.#replicas.read(name, external.metric, this.#dice);
      const { value, averageValue } = external.target;
      const usage = served.kind === "values" ? thousandths(served.items[0]?.value ?? "") : undefined;
      usages.push(usage);
      if (served.kind !== "values") reads.push({ metric, replica, failure: served.message });
      else if (value && pods === 0) reads.push({ metric, replica: undefined, failure: "no pod matches" });
      else
        reads.push({
          metric,
          replica,
          ask: askedBy(usage ?? 0, thousandths(value ?? averageValue ?? ""), !value, scale, rules),
        });
    }
    if (life !== this.#restarts) return;
    const outcome = decide(
      rules,
      count,
      reads.map(({ ask }) => ask),
      memory,
      clock.now(),
    );
    const sync: Sync = { ...outcome, at: clock.now(), startedAt, count, pods, ready, rules, reads, memory };
    this.#memory = outcome.memory;
    syncs.push(sync);
    const answers = reads.map(({ replica, ask, failure }) => `${replica}: ${ask ?? failure}`).join("; ");
    trace?.(
      `${name}'s HPA has ${count} (${pods} pods, ${ready} ready), reads [${answers}], wants ${sync.desired}`,
    );

    const isSlow = troublesNow(this.#stage, "hpaSlow").length > 0;
    await sleep(clock, isSlow ? this.#dice.between(500, 8000) : this.#dice.between(3, 60));
    if (life !== this.#restarts) return;
    if (sync.desired !== count) {
      // After a conflict the controller reads the scale again and writes the same count, whatever has happened since.
      if (isProxied) this.#workload.proxied.push(sync);
      if (isProxied) api.edit<Scalable>("scaleproxies", name, ({ spec }) => (spec.replicas = sync.desired));
      else this.#workload.setCount(sync.desired, "hpa", sync);
      this.#memory = afterWrite(rules, outcome.memory, count, sync.desired, clock.now());
      await sleep(clock, this.#dice.between(3, 30));
    }
    // Its status update is lost if the HPA has been edited meanwhile.
    sync.isUnreported = api.get(HPAS, hpa.metadata.name) !== hpa;
    if (sync.isUnreported) return;
    const status = statusAfter(hpa.status, sync, usages, api.timestamp());
    if (JSON.stringify(status) !== JSON.stringify(hpa.status))
      api.edit<Hpa>(HPAS, hpa.metadata.name, (live) => (live.status = status));
  }
}

const proxyScale = (proxy: Scalable | undefined): Scale | undefined =>
  proxy && { count: proxy.spec.replicas ?? 0, pods: proxy.status?.replicas ?? 0, ready: 0 };
