import type { LabelSelector } from "../../../src/model/hpa.ts";
import { spellSelector } from "../../../src/model/label-selector.ts";
import { pino } from "pino";
import type { Served } from "../../../src/model/metric-read.ts";
import { sleep, within } from "../../../src/telemetry/clock.ts";
import { Installation, type Replica } from "../cluster/installation.ts";
import { ScriptedNetwork } from "../cluster/network.ts";
import type { Dice } from "../dice.ts";
import type { History } from "../history.ts";
import { NAMESPACE } from "../story/manifests.ts";
import type { Who } from "../story/story.ts";
import { Process } from "../time/kernel.ts";
import { watchFaultFor } from "./api-faults.ts";
import { prometheusFor } from "./sources.ts";
import { troublesNow, type Stage } from "./stage.ts";

const HPA_CONTROLLER = "system:serviceaccount:kube-system:horizontal-pod-autoscaler";
const SHUTDOWN_DELAY_MS = 5000;
/** How long the kubelet's probes take to notice a pod that has frozen, and the endpoints one that has gone. */
const UNREADY_MS = 10_000;
const UNLISTED_MS = 1000;
const READ_TIMEOUT_MS = 30_000;

export interface Pod {
  name: string;
  process: Process;
  /** Undefined for the first moment of its process. */
  replica?: Replica;
  life: History["lives"][number];
  /** Whether the Service sends it reads. */
  isRouted: boolean;
  isLeaving: boolean;
}

/** upbeat's Deployment and Service. */
export class Replicas {
  readonly pods = new Set<Pod>();
  readonly #stage: Stage;
  readonly #installation: Installation;
  #started = 0;

  constructor(stage: Stage) {
    const dice = stage.diceFor("the stream");
    this.#stage = stage;
    this.#installation = new Installation(stage.api);
    this.#installation.wayBetween = () => ({
      delayMs: dice.between(1, 20),
      get silent(): boolean {
        return troublesNow(stage, "cut").length > 0;
      },
    });
  }

  /** Resolves once the new pod is ready. */
  start(): Promise<void> {
    const stage = this.#stage;
    const { kernel, api, history, trace } = stage;
    const name = `upbeat-${this.#started++}`;
    const process = new Process(kernel, name);
    const { clock } = process;
    const life = { name, from: Infinity, until: Infinity };
    const pod: Pod = { name, process, life, isRouted: false, isLeaving: false };
    history.lives.push(life);
    this.pods.add(pod);
    this.#installation.list(name, false);
    const write = (line: string): void => {
      trace?.(`${name} logs ${line.trim()}`);
      if (/^\{"level":[56]0/.test(line)) kernel.onError(line);
    };
    return new Promise((resolve) =>
      clock.after(0, () => {
        pod.replica = this.#installation.start({
          name,
          kube: api.client({ name, clock, watchFault: watchFaultFor(stage, name) }),
          network: new ScriptedNetwork(prometheusFor(stage, name, clock)),
          log: pino({ level: trace ? "info" : "error", base: null, timestamp: false }, { write }),
          onFatal: kernel.onError,
        });
        void pod.replica.ready.then(() =>
          stage.clock.after(500, () => {
            if (this.pods.has(pod)) life.from = kernel.now;
            this.#route(pod, true);
            resolve();
          }),
        );
      }),
    );
  }

  choose(who: Who): Pod[] {
    const pods = [...this.pods].filter(({ isLeaving }) => !isLeaving);
    if (who === "all") return pods;
    const fitting = pods.filter(
      ({ replica }) => Boolean(replica?.parts.election.leading) === (who === "leader"),
    );
    return (fitting.length > 0 ? fitting : pods).slice(0, 1);
  }

  crash(pod: Pod, awayMs: number): void {
    this.#end(pod);
    this.#stage.clock.after(awayMs, () => void this.start());
  }

  freeze(pod: Pod, ms: number): void {
    const { clock } = this.#stage;
    const { process } = pod;
    process.frozenUntil = Math.max(process.frozenUntil, clock.now() + ms);
    const probe = (): void =>
      this.#route(pod, pod.life.from < clock.now() && process.frozenUntil <= clock.now());
    if (ms > UNREADY_MS) for (const delay of [UNREADY_MS, ms + 1000]) clock.after(delay, probe);
  }

  /** As the Deployment does it: a new pod, and once that is ready, SIGTERM to an old one. */
  async roll(): Promise<void> {
    const { clock } = this.#stage;
    const old = this.choose("all");
    for (const pod of old) pod.isLeaving = true;
    for (const pod of old) {
      await within(clock, 60_000, this.start());
      pod.process.clock.after(0, () => pod.replica?.resign());
      clock.after(UNLISTED_MS, () => (pod.isRouted = false));
      await sleep(clock, SHUTDOWN_DELAY_MS);
      this.#end(pod);
    }
  }

  /** One read by the HPA controller, from any replica that the Service lists. */
  async read(
    app: string,
    metric: { name: string; selector: LabelSelector },
    dice: Dice,
  ): Promise<{ replica: string | undefined; served: Served }> {
    const { clock } = this.#stage;
    const routed = [...this.pods].filter(({ isRouted }) => isRouted);
    const pod = routed.length > 0 ? dice.pick(routed) : undefined;
    const read = {
      namespace: NAMESPACE,
      objectName: app,
      metric: metric.name.toLowerCase(),
      selector: spellSelector(metric.selector),
      reader: HPA_CONTROLLER,
    };
    const served = await new Promise<Served | undefined>((resolve) => {
      const timer = clock.after(pod ? READ_TIMEOUT_MS : 5, () => resolve(undefined));
      pod?.process.clock.after(dice.between(2, 20), () => {
        const answer = pod.replica?.parts.reader.read(read);
        clock.cancel(timer);
        clock.after(2, () => resolve(answer));
      });
    });
    return served
      ? { replica: pod?.name, served }
      : { replica: undefined, served: { kind: "unavailable", message: "no replica answered" } };
  }

  #route(pod: Pod, isRouted: boolean): void {
    if (!this.pods.has(pod)) return;
    pod.isRouted = isRouted;
    this.#installation.list(pod.name, isRouted);
  }

  #end(pod: Pod): void {
    const { clock } = this.#stage;
    this.pods.delete(pod);
    pod.life.until = clock.now();
    pod.process.isDead = true;
    pod.replica?.disconnect();
    clock.after(UNLISTED_MS, () => this.#installation.list(pod.name, undefined));
  }
}
