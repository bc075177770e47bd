import { nextFlip, type Edge } from "../lang/cron/window.ts";
import type { TriggerPlan } from "../model/plan.ts";
import { timestampOf } from "../model/time.ts";

export interface CronEdge {
  opens: boolean;
  time: string;
  inSeconds: number;
}

/** When a cron trigger's window next opens or shuts. */
export function nextEdgeOf({ type, config }: TriggerPlan, wallMs: number): CronEdge | undefined {
  const { start, end } = config as Record<"start" | "end", Edge>;
  const flip = type === "cron" ? nextFlip(start, end, wallMs) : undefined;
  if (!flip) return undefined;
  return { opens: flip.opens, time: timestampOf(flip.at), inSeconds: Math.ceil((flip.at - wallMs) / 1000) };
}
