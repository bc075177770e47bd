import type { Call, ClientOptions, Trouble } from "../cluster/client.ts";
import type { Dice } from "../dice.ts";
import type { ApiFault } from "../story/story.ts";
import { troublesNow, type Stage } from "./stage.ts";

const FAULTS: Partial<Record<ApiFault, (dice: Dice, isWrite: boolean) => Trouble | false>> = {
  slow: (dice) => ({
    inMs: dice.between(100, dice.pick([1000, 4000, 12_000])),
    outMs: dice.between(50, 2000),
  }),
  down: () => ({ code: 503 }),
  conflicts: (dice, isWrite) => isWrite && dice.chance(0.7) && { code: 409 },
  throttles: (dice) => dice.chance(0.7) && { code: 429, retryAfterMs: 1000 * dice.between(1, 3) },
  losesReplies: (dice, isWrite) => isWrite && dice.chance(0.6) && { lost: true },
};

/** What happens to each call of a replica. */
export function callFaults(stage: Stage): (call: Call) => Trouble {
  const dice = stage.diceFor("kube-apiserver");
  return ({ method, path, by }) => {
    const trouble: Trouble = { inMs: dice.between(1, 15), outMs: dice.between(1, 15) };
    for (const { how } of troublesNow(stage, "api", by))
      Object.assign(trouble, FAULTS[how]?.(dice, method !== "GET"));
    const isHpaWrite = method !== "GET" && path.includes("/horizontalpodautoscalers");
    if (isHpaWrite && troublesNow(stage, "hpaRefused").length > 0) trouble.code = 403;
    // kube-apiserver gives up on a call at the deadline that the client names.
    const deadlineMs = Number(/[?&]timeout=(\d+)ms/.exec(path)?.[1] ?? Infinity);
    if ((trouble.inMs ?? 0) > deadlineMs) return { inMs: deadlineMs, code: 504 };
    return trouble;
  };
}

/** What happens to each event of a replica's watches. */
export function watchFaultFor(stage: Stage, replica: string): ClientOptions["watchFault"] {
  const dice = stage.diceFor(`watches of ${replica}`);
  return () => {
    const [trouble] = troublesNow(stage, "api", replica);
    if (trouble?.how === "down" || (trouble?.how === "dropsWatches" && dice.chance(0.5))) return "drop";
    if (trouble?.how === "lags") return dice.between(0, trouble.until - stage.clock.now());
    return dice.between(0, trouble?.how === "slow" ? 2000 : 20);
  };
}
