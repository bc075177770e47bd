import pLimit from "p-limit";
import { sum } from "../../model/lists.ts";
import type { Sample } from "../../model/result.ts";
import type { Connection } from "../../net/connections.ts";
import { badReply, SourceError } from "../../net/errors.ts";
import { parseJson, valueAt } from "../../net/json.ts";
import type { Storage } from "../azure/storage.ts";
import type { Server } from "../base/source.ts";
import type { Hubs, Partition } from "./hubs.ts";

const CONCURRENT_READS = 8;

export interface Question {
  namespace: string;
  hub: string;
  group: string;
  container: string | undefined;
  strategy: "azureFunction" | "blobMetadata" | "goSdk" | "dapr" | undefined;
  target: number;
  activeAbove: number;
  mostAhead: number;
}

function blobOf({ namespace, hub, group, container, strategy }: Question, id: string): string[] {
  if (strategy === "azureFunction" || !container)
    return ["azure-webjobs-eventhub", namespace, hub, group, id];
  if (strategy === "blobMetadata")
    return [container, ...[namespace, hub, group].map((part) => part.toLowerCase()), "checkpoint", id];
  if (strategy === "dapr") return [container, `dapr-${hub}-${group}-${id}`];
  return strategy === "goSdk" ? [container, id] : [container, group, id];
}

/** The sequence number of the last event that was processed, or undefined if none was. */
async function checkpointOf(
  storage: Storage,
  question: Question,
  id: string,
  signal: AbortSignal,
): Promise<number | undefined> {
  const path = blobOf(question, id)
    .map((part) => encodeURIComponent(part).replaceAll("%2F", "/"))
    .join("/");
  const reply = await storage
    .get(path, "", signal)
    .catch((error: SourceError) => (error.status === 404 ? undefined : Promise.reject(error)));
  if (!reply) return undefined;
  const blob = parseJson(reply.body);
  const given =
    reply.headers["x-ms-meta-sequencenumber"] ??
    valueAt(blob, "checkpoint", "sequenceNumber") ??
    valueAt(blob, "SequenceNumber") ??
    valueAt(blob, "sequenceNumber") ??
    valueAt(blob, "sequence_number");
  // A consumer writes its lease before its first checkpoint, with no sequence number or with 0 and no offset.
  const offsets = [valueAt(blob, "checkpoint", "offset"), valueAt(blob, "Offset"), valueAt(blob, "offset")];
  const isFresh =
    given === 0 && offsets.some((offset) => offset === null || offset === "" || offset === "-1");
  if (given === undefined || given === null || isFresh) return undefined;
  if (Number.isInteger(Number(given))) return Number(given);
  badReply("a checkpoint has no sequence number; check checkpointStrategy");
}

export function lagOf(
  { first, last, isEmpty }: Partition,
  checkpoint: number | undefined,
  mostAhead: number,
): number {
  if (isEmpty) return 0;
  const kept = last - first + 1;
  if (checkpoint === undefined || checkpoint - last > mostAhead) return kept;
  // The end is read first, so a busy consumer may be past it. Expired events wait for nobody.
  return Math.max(0, Math.min(kept, last - checkpoint));
}

export async function read(
  { connection, storage }: Server & { connection: Connection<Hubs>; storage: Storage },
  question: Question,
  signal: AbortSignal,
): Promise<Sample> {
  const partitions = await connection.use(signal, (hubs) => hubs.partitionsOf(question.hub, signal));
  const limit = pLimit(CONCURRENT_READS);
  const lags = await Promise.all(
    partitions.map(async (partition) => {
      const checkpoint = partition.isEmpty
        ? undefined
        : await limit(() => checkpointOf(storage, question, partition.id, signal));
      return lagOf(partition, checkpoint, question.mostAhead);
    }),
  );
  const lag = sum(lags);
  // A partition has one consumer at a time.
  const most = question.target > 0 ? partitions.length * question.target : Infinity;
  return {
    values: [Math.min(lag, most)],
    active: lag > question.activeAbove,
    ...(lag >= most && { exact: true }),
  };
}
