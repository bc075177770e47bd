import { wire as wireWith } from "../../../dev/sim/cluster/wire.ts";
import { Collector } from "../../../src/collector/collector.ts";
import { Emitter } from "../../../src/model/emitter.ts";
import type { Result } from "../../../src/model/result.ts";
import type { Endpoint } from "../../../src/peers/endpoints.ts";
import { Roster } from "../../../src/peers/roster.ts";
import { Stream } from "../../../src/peers/stream.ts";
import { createMetrics } from "../../../src/telemetry/metrics.ts";
import { systemClock as clock } from "../../../src/telemetry/clock.ts";
import { log, sleep, testSignal } from "../kube/clock.ts";

export const wire = () => wireWith({ silent: false, delayMs: 1, bytes: [] });

export interface Behaviour {
  intervalMs?: number;
  latencyMs?: number;
  value?: unknown;
  error?: Error | undefined;
  local?: boolean;
  matters?: boolean;
  id?: string;
}

/** Replicas with real collectors and streams, a Lease that the test hands out, and no sockets. */
export class Replicas {
  holder: string | undefined;
  /** Whether new connections fail. */
  isCut = false;
  readonly wires: ReturnType<typeof wire>["state"][] = [];
  readonly endpoints = {
    problem: undefined as string | undefined,
    all: [] as Endpoint[],
    list: () => this.endpoints.all,
  };
  readonly #running = new Map<string, Stream<unknown, unknown>>();
  readonly #changes = new Emitter();

  elect(name: string | undefined) {
    this.holder = name;
    this.#changes.emit();
  }

  /** As a firewall would: nothing passes, and neither end is told. */
  cut() {
    this.isCut = true;
    for (const state of this.wires) state.silent = true;
  }

  start(name: string) {
    const self = { name, address: `${name}:6443` };
    const collector = new Collector({ log, metrics: createMetrics(), concurrencyPerOrigin: 128 });
    const holder = () => this.holder;
    const stream = new Stream<unknown, unknown>({
      clock,
      log,
      self,
      collector,
      roster: new Roster({
        endpoints: this.endpoints,
        isVacant: async (address) => !this.#running.has(address),
      }),
      election: {
        get leading() {
          return holder() === name;
        },
        get holder() {
          return holder();
        },
        get holderAddress() {
          return holder() && `${holder()}:6443`;
        },
        onChange: this.#changes.on,
      },
      dial: async (address) => {
        await sleep(5);
        const leader = this.#running.get(address);
        if (!leader || this.isCut) throw new Error("refused");
        const { state, near, far } = wire();
        this.wires.push(state);
        leader.admit({ peer: self, socket: far });
        return { peer: { name: address.split(":")[0]!, address }, socket: near };
      },
    });
    const life = new AbortController();
    const stop = () => {
      this.#running.delete(self.address);
      life.abort();
    };
    testSignal().addEventListener("abort", stop);
    this.#running.set(self.address, stream);
    void stream.run(life.signal);
    return {
      stream,
      collector,
      stop,
      watch: (key: string, behaviour?: Behaviour) => watch(collector, key, behaviour),
    };
  }
}

function watch(collector: Collector, key: string, behaviour: Behaviour = {}) {
  const { intervalMs = 15_000, local, id } = behaviour;
  const [starts, results] = [[] as number[], [] as Result<unknown>[]];
  const run = async () => {
    starts.push(performance.now());
    await sleep(behaviour.latencyMs ?? 200);
    if (behaviour.error) throw behaviour.error;
    return behaviour.value ?? 1;
  };
  const subscription = collector.subscribe(
    { key, origin: "prometheus", timeoutMs: 10_000, local, run },
    {
      intervalMs,
      id,
      followsReads: true,
      namespace: "shop",
      nextFailureMatters: () => behaviour.matters ?? false,
      onResult: (result) => results.push(result),
    },
  );
  const ageMs = () => performance.now() - (subscription.result?.askedAt ?? -Infinity);
  return { behaviour, subscription, starts, results, ageMs };
}
