import { pino } from "pino";
import { Collector } from "../../src/collector/collector.ts";
import type { TriggerPlan } from "../../src/model/plan.ts";
import { Readings, type TriggerList } from "../../src/readings/readings.ts";
import type { Scaler, Surroundings } from "../../src/scalers/types.ts";
import { systemClock as clock } from "../../src/telemetry/clock.ts";
import { createMetrics } from "../../src/telemetry/metrics.ts";

export const newCollector = () =>
  new Collector({ log: pino({ level: "silent" }), metrics: createMetrics(), concurrencyPerOrigin: 128 });

/** Real readings over a real collector, for triggers of one scaler that need no credentials. */
export function readingsOf(
  scaler: Pick<Scaler<never>, "connect" | "selectsAlike">,
  surroundings: Partial<Surroundings> = {},
  collector = newCollector(),
) {
  const readings = new Readings({
    collector,
    clock,
    scalerOf: () => scaler,
    surroundings: { emptyResult: "hold", partialResult: "hold", ...surroundings },
  } as never);

  /** Each call of `edit` is a new generation of the object. */
  function object(
    name: string,
    configs: object[],
    settings: Partial<TriggerList> & { running?: boolean } = {},
  ) {
    let { running = true } = settings;
    let list: TriggerList;
    const set = () => readings.set(name, "shop", list, running);
    const edit = (...all: object[]) => {
      const description = { kind: "external", metric: { name: "load", target: 1 }, activationThreshold: 0 };
      const triggers = all.map(
        (config, index) =>
          ({ index, type: "any", config, description, useCachedMetrics: "cached" in config }) as TriggerPlan,
      );
      const target = { apiVersion: "apps/v1", kind: "Deployment", name };
      list = { triggers, target, pollingIntervalMs: 30_000, envSourceContainerName: undefined, ...settings };
      set();
    };
    edit(...configs);
    const all = () => readings.of(name, clock.now());
    return {
      edit,
      all,
      run: (now: boolean) => ((running = now), set()),
      /** The first trigger's value, the reason why it is a lower bound, or what else it is. */
      state() {
        const { outcome } = all()[0]!;
        if (outcome.kind !== "value") return `${outcome.kind}: ${outcome.message}`;
        return outcome.sample.lowerBound ?? outcome.sample.values[0];
      },
    };
  }
  return { readings, collector, object };
}
