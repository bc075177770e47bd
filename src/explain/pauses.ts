import type { ScaledJob } from "../model/scaled-job.ts";
import type { ScaledObject } from "../model/scaled-object.ts";
import type { Pause } from "./answers.ts";

/** Undefined for an object that asks for no pause of any kind. */
export function pauseOf(
  object: Pick<ScaledObject, "namespace" | "name" | "intent" | "pausedAtWallMs">,
  wallMs: number,
): Pause | undefined {
  const { namespace, name, intent, pausedAtWallMs } = object;
  const { pause, pausedBy, scaleInPaused, scaleOutPaused } = intent;
  const ways = [scaleInPaused && "in", scaleOutPaused && "out"].filter(Boolean).join(" and ");
  if (pausedBy.length === 0 && !ways) return undefined;
  const whole = pause.kind === "atCount" ? `paused at ${pause.replicas}` : "paused";
  const message = pausedBy.length > 0 ? whole : `scaling ${ways} paused`;
  return { namespace, name, message, ageSeconds: ageOf(pausedAtWallMs, wallMs) };
}

export function jobPauseOf({ namespace, name, pausedAtWallMs }: ScaledJob, wallMs: number): Pause {
  return { namespace, name, message: "a ScaledJob, paused", ageSeconds: ageOf(pausedAtWallMs, wallMs) };
}

function ageOf(since: number | undefined, wallMs: number): number | undefined {
  return since === undefined ? undefined : Math.max(0, Math.floor((wallMs - since) / 1000));
}
