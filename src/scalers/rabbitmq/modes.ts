import type { Sample } from "../../model/result.ts";
import type { Config } from "./fields.ts";

/** Rates are messages a second. */
export interface QueueState {
  messages: number;
  published: number;
  delivered: number;
  /** Why some of a pattern's queues are left out, with the remedy. */
  gap?: string | undefined;
}

const STALLED = "messages wait and none is delivered, so the mode has no value; check the consumers";

export function measure(
  mode: NonNullable<Config["mode"]>,
  { messages, published, delivered }: QueueState,
  threshold: number,
): Sample {
  // A rate or a time can be 0 or less while consumers are busy, and only a written threshold lets them sleep then.
  const isBusy = threshold === 0 && messages > 0;
  const plain = (value: number): Sample => ({ values: [value], active: value > threshold || isBusy });
  if (mode === "QueueLength") return plain(messages);
  if (mode === "MessageRate")
    return { values: [published], active: Math.max(published, messages) > threshold };
  if (delivered === 0) {
    if (messages > 0) return { values: [0], active: true, lowerBound: STALLED };
    return mode === "DeliverGetRate" || published === 0 ? plain(0) : { values: [threshold], active: true };
  }
  if (mode === "DeliverGetRate") return plain(delivered);
  if (mode === "PublishedToDeliveredRatio") return plain(published / delivered);
  return plain((published - delivered + messages) / delivered);
}
