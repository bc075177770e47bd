import type { HttpService } from "../../identity/http-service.ts";
import type { Sample } from "../../model/result.ts";
import { SourceError } from "../../net/errors.ts";
import { firstAnswer } from "../../net/first-answer.ts";
import { valueAt } from "../../net/json.ts";
import { numberAt } from "../base/replies.ts";
import type { Server } from "../base/source.ts";

export interface Question {
  queue: string;
  /** The count, the spool's size and the rate. */
  measures: readonly { served: boolean; above: number }[];
}

type Brokers = Server & { nodes: readonly { api: HttpService; vpn: string }[] };

const PLACES = [
  ["collections", "msgs", "count"],
  ["data", "msgSpoolUsage"],
  ["data", "averageRxMsgRate"],
];

export async function read(
  { nodes }: Brokers,
  { queue, measures }: Question,
  signal: AbortSignal,
): Promise<Sample> {
  const reply = await firstAnswer(nodes, signal, async ({ api, vpn }, own) => {
    // A standby broker answers too, with counts of 0.
    if (valueAt(await api.get(`${vpn}?select=state`, own), "data", "state") !== "up") {
      throw new SourceError("serverError", `the message VPN is not up at ${api.origin}`);
    }
    return api.get(
      `${vpn}/queues/${encodeURIComponent(queue)}?select=msgs,msgSpoolUsage,averageRxMsgRate`,
      own,
    );
  });
  const all = measures.map((measure, index) => ({
    ...measure,
    value: numberAt(reply, ...(PLACES[index] ?? [])),
  }));
  return {
    values: all.filter(({ served }) => served).map(({ value }) => value),
    active: all.some(({ value, above }) => value > above),
  };
}
