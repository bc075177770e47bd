import { appendFileSync } from "node:fs";
import { keyOf } from "../../src/model/object.ts";
import { sleep as pause, systemClock } from "../../src/telemetry/clock.ts";
import { Cluster } from "../cluster/cluster.ts";
import { forEachApp } from "../cluster/fleet.ts";
import { watchReplicas, type ReplicaChange } from "../cluster/replica-watch.ts";
import { eventually, sleep } from "../machine/wait.ts";
import type { ChaosApp } from "./app.ts";
import { CONTROL_PLANE_FAULTS } from "./control-plane-faults.ts";
import { Dice } from "./dice.ts";
import type { Disturbances } from "./disturbance.ts";
import { lowestJustified } from "./justification.ts";
import { NEIGHBOUR_FAULTS } from "./neighbour-faults.ts";
import { REPLICA_FAULTS } from "./replica-faults.ts";
import { SOURCE_FAULTS } from "./source-faults.ts";
import { createWorld, LOADS, type World, type WorldOptions } from "./world.ts";

const CONVERGE_SECONDS = 180;

const LOAD_CHANGES: Disturbances = {
  "loads change"({ world: { apps }, dice }) {
    for (const app of dice.shuffle(apps).slice(0, Math.ceil(apps.length / 5))) app.load = dice.pick(LOADS);
    return Promise.resolve();
  },
};

/** The lanes run side by side. Each plays one disturbance at a time, and rests for some seconds between. */
const LANES: Record<string, { disturbances: Disturbances; rest: [number, number] }> = {
  source: { disturbances: SOURCE_FAULTS, rest: [1, 5] },
  replicas: { disturbances: REPLICA_FAULTS, rest: [10, 30] },
  "control plane": { disturbances: CONTROL_PLANE_FAULTS, rest: [10, 90] },
  neighbours: { disturbances: NEIGHBOUR_FAULTS, rest: [10, 40] },
  loads: { disturbances: LOAD_CHANGES, rest: [2, 5] },
};

export interface ChaosOptions extends WorldOptions {
  seed: number;
  minutes: number;
  say(message: string): void;
}

export interface ChaosReport {
  /** How often each disturbance was played. */
  played: Record<string, number>;
  /** How many scale-downs were judged. */
  shrinks: number;
  violations: string[];
  /** The folder of the timeline and every log, kept if there is a violation. */
  logs?: string;
}

/** The seed fixes each lane's choices. How the lanes interleave depends on timing. */
export async function runChaos(options: ChaosOptions): Promise<ChaosReport> {
  const cluster = await Cluster.start();
  const report = await cluster.orStop(async () => {
    const world = await createWorld(cluster, new Dice(`${options.seed}`), options);
    return new ChaosRun(world, options).run();
  });
  if (report.violations.length > 0) report.logs = cluster.keepLogs();
  await cluster.stop();
  return report;
}

class ChaosRun {
  readonly #world: World;
  readonly #options: ChaosOptions;
  readonly #report: ChaosReport = { played: {}, shrinks: 0, violations: [] };
  readonly #ended = new AbortController();

  constructor(world: World, options: ChaosOptions) {
    this.#world = world;
    this.#options = options;
  }

  async run(): Promise<ChaosReport> {
    const { cluster, apps } = this.#world;
    const byKey = new Map(apps.map((app) => [keyOf({ namespace: app.ns.name, name: app.name }), app]));
    await watchReplicas(cluster, (change) => {
      const app = byKey.get(change.key);
      if (app) this.#judge(app, change);
    });
    this.#options.say(`waiting for ${apps.length} objects to settle`);
    await this.#converge();

    const timer = setTimeout(() => this.#ended.abort(), this.#options.minutes * 60_000);
    await Promise.all(Object.entries(LANES).map(([name, lane]) => this.#play(name, lane)));
    clearTimeout(timer);

    if (this.#report.violations.length === 0) {
      this.#options.say("the faults are over; waiting for every object to converge");
      await this.#converge();
    }
    return this.#report;
  }

  async #play(lane: string, { disturbances, rest }: (typeof LANES)[string]): Promise<void> {
    const { signal } = this.#ended;
    const { played } = this.#report;
    const dice = new Dice(`${this.#options.seed}/${lane}`);
    const hold = (seconds: number): Promise<void> => pause(systemClock, seconds * 1000, signal);
    await hold(dice.between(0, rest[0]));
    for (const [name, disturb] of dice.deal(Object.entries(disturbances))) {
      if (signal.aborted) return;
      played[name] = (played[name] ?? 0) + 1;
      if (disturbances !== LOAD_CHANGES) this.#options.say(name);
      this.#record(name);
      // Only this lane stops replicas, and it starts them again before its next turn.
      if (disturbances === REPLICA_FAULTS) this.#checkAlive();
      try {
        await disturb({
          world: this.#world,
          dice,
          hold,
          note: (detail) => this.#record(`${name}: ${detail}`),
        });
      } catch (error) {
        this.#violation(`no recovery from "${name}": ${String(error)}`);
      }
      this.#record(`${name}: over`);
      await hold(dice.between(...rest));
    }
  }

  #judge(app: ChaosApp, { key, from, to, writer, at }: ReplicaChange): void {
    const change = `${key} went from ${from} to ${to} replicas at ${new Date(at).toISOString()}, by ${writer}`;
    this.#record(change);
    if (to > from) return;
    this.#report.shrinks++;
    const lowest = lowestJustified(app.readings, app.bounds, at);
    if (to >= lowest) return;
    // Its conditions say why a trigger failed, and will not for long.
    void app.ns.object(app.name).then(
      ({ status }) => this.#record(`${key} has the status ${JSON.stringify(status)}`),
      () => undefined,
    );
    this.#violation(`unjustified shrink: ${change}, and no reading allowed fewer than ${lowest}`);
  }

  #checkAlive(): void {
    for (const { name, alive } of this.#world.upbeat.replicas) {
      if (!alive) this.#violation(`${name} exited by itself`);
    }
  }

  /** Ends only on a pass in which every object is right. */
  async #converge(): Promise<void> {
    let faults: string[] = [];
    const pass = async (): Promise<void> => {
      faults = [];
      await forEachApp(this.#world.apps, async (app) => {
        const fault = await app.divergence().catch(String);
        if (fault) faults.push(fault);
      });
      if (faults.length > 0) throw new Error(faults[0]);
    };
    await eventually(pass, { seconds: CONVERGE_SECONDS, everyMs: 2000 }).catch(() => {
      for (const fault of faults) this.#violation(fault);
    });
    this.#checkAlive();
    // Lets the watch deliver the last changes.
    await sleep(500);
  }

  #violation(message: string): void {
    this.#report.violations.push(message);
    this.#record(`VIOLATION ${message}`);
    this.#ended.abort();
  }

  #record(line: string): void {
    appendFileSync(this.#world.cluster.file("timeline.log"), `${new Date().toISOString()} ${line}\n`);
  }
}
