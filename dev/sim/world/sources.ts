import type { Clock } from "../../../src/model/time.ts";
import { SourceError } from "../../../src/net/errors.ts";
import type { Reply } from "../../../src/net/exchange.ts";
import { refusal, vectorReply, type Answer } from "../cluster/network.ts";
import { mixed } from "../dice.ts";
import { stateAt, type AppHistory, type JobHistory, type Reading, type Sourced } from "../history.ts";
import type { Series, SourceFault } from "../story/story.ts";
import { troublesNow, type Stage } from "./stage.ts";

/** Noise takes a new value this often, as if at each scrape. */
export const NOISE_MS = 5000;
/** How fast the two counters of a difference grow. */
export const GROWTH_PER_SECOND = 2;
const QUERY = /^([a-z]+)_([ab])(?: \* (\d+))?$/;

/** The true load. */
export function loadAt({ name, loads }: Sourced, series: Series, at: number): number {
  const { level, noise } = stateAt(loads[series], at);
  if (!noise) return level;
  const salt = name.charCodeAt(1) * 1e6 + series.charCodeAt(0) * 1e4;
  return Math.round(level * (1 + noise * (2 * mixed(salt + Math.floor(at / NOISE_MS)) - 1)));
}

/** Prometheus as one replica reaches it. Anything but a trigger's own query finds no series. */
export function prometheusFor(stage: Stage, replica: string, clock: Clock): Answer {
  const { kernel, history } = stage;
  const dice = stage.diceFor(`sources of ${replica}`);
  const owners = new Map<string, AppHistory | JobHistory>(
    [...history.apps, ...history.jobs].map((one) => [one.name, one]),
  );

  return (query, signal) => {
    const [, name = "", letter, unit = "1"] = QUERY.exec(query) ?? [];
    const [owner, series, askedAt] = [owners.get(name), letter as Series, kernel.now];
    const faults = troublesNow(stage, "source", replica)
      .filter((one) => (one.app ?? name) === name && (one.series ?? series) === series)
      .map(({ how }) => how);
    const has = (how: SourceFault): boolean => faults.includes(how);
    const isDifference = owner && "kind" in owner.app && owner.app.spec.shape === "difference";
    const load = !owner || (isDifference && series === "b") ? 0 : loadAt(owner, series, askedAt);
    const counter = isDifference ? 1000 + GROWTH_PER_SECOND * Math.floor(askedAt / 1000) : 0;

    let [reply, quality, value]: [Reply, Reading["quality"], number] = [
      vectorReply((counter + load) * Number(unit)),
      "whole",
      load,
    ];
    if (has("down") || (has("flaky") && dice.chance(0.5))) [reply, quality] = [refusal(503), "failed"];
    else if (has("blind") || !owner) [reply, quality, value] = [vectorReply(undefined), "lowerBound", 0];
    else if (has("partial"))
      [reply, quality, value] = [
        vectorReply(((counter + load) / 2) * Number(unit), ["a store is away"]),
        "lowerBound",
        load / 2,
      ];

    return new Promise((resolve, reject) => {
      const end = (outcome: Reading["quality"]): void => {
        clock.cancel(timer);
        signal.removeEventListener("abort", giveUp);
        owner?.readings[series].push({ at: kernel.now, askedAt, replica, quality: outcome, value });
        stage.trace?.(`${replica} asked ${query} ${kernel.now - askedAt} ms ago: ${outcome} ${value}`);
      };
      const giveUp = (): void => {
        end("failed");
        reject(new SourceError("timeout", "the source gave no answer in time"));
      };
      const latencyMs = has("hangs")
        ? 600_000
        : has("slow")
          ? dice.between(1000, 8000)
          : dice.between(5, 120);
      const timer = clock.after(latencyMs, () => {
        end(quality);
        resolve(reply);
      });
      signal.addEventListener("abort", giveUp);
    });
  };
}
