import { pages } from "../kube/list.ts";
import { onlyMetadata } from "../kube/only-metadata.ts";
import { pathOf, SCALING_RECORDS } from "../kube/resources.ts";
import type { KubeApi } from "../kube/types.ts";
import { LAST_CHANGE_ANNOTATION } from "../model/scaling-record.ts";
import { within } from "../telemetry/clock.ts";
import type { ExplainerParts, LastChanges } from "./parts.ts";

const WAIT_MS = 300;

/** Each object's last change from before this replica started. In a large fleet, the first question may get only some. */
export async function earlierChanges({ kube, kept, clock }: ExplainerParts): Promise<LastChanges> {
  // A replica sees every later change itself, so it lists the records once.
  if (!kept.lastChanges) {
    const changes: LastChanges = new Map();
    kept.lastChanges = { changes, done: list(kube, changes).catch(() => (kept.lastChanges = undefined)) };
  }
  const { changes, done } = kept.lastChanges;
  await within(clock, WAIT_MS, done);
  return changes;
}

async function list(kube: KubeApi, changes: LastChanges): Promise<void> {
  for await (const { items } of pages(onlyMetadata(kube), pathOf(SCALING_RECORDS)))
    for (const { metadata } of items) {
      const text = metadata.annotations?.[LAST_CHANGE_ANNOTATION] ?? "";
      const [, time, from, to] = /^\{"time":"([\w:.-]+)","from":(\d+),"to":(\d+)\}$/.exec(text) ?? [];
      const uid = metadata.ownerReferences?.[0]?.uid;
      if (time && uid) changes.set(uid, { time, from: Number(from), to: Number(to) });
    }
}
