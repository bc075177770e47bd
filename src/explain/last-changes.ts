import { pathOf, SCALING_RECORDS } from "../kube/resources.ts";
import type { Page } from "../kube/types.ts";
import type { KubeObject } from "../model/object.ts";
import { LAST_CHANGE_ANNOTATION, type RecordedChange } from "../model/scaling-record.ts";
import { within } from "../telemetry/clock.ts";
import type { ExplainerParts } from "./parts.ts";

const METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
const WAIT_MS = 300;

/** By the UID of the ScaledObject. */
export type LastChanges = Map<string, Pick<RecordedChange, "time" | "from" | "to">>;

/** A replica sees every later change itself, so it lists the records once. */
const listings = new WeakMap<ExplainerParts["targets"], { changes: LastChanges; done: Promise<unknown> }>();

/** Each object's last change from before this replica started. In a large fleet, the first question may get only some. */
export async function earlierChanges({ kube, targets, clock }: ExplainerParts): Promise<LastChanges> {
  let listing = listings.get(targets);
  if (!listing) {
    const changes: LastChanges = new Map();
    listing = { changes, done: list(kube, changes).catch(() => listings.delete(targets)) };
    listings.set(targets, listing);
  }
  await within(clock, WAIT_MS, listing.done);
  return listing.changes;
}

async function list(kube: ExplainerParts["kube"], changes: LastChanges): Promise<void> {
  const query = new URLSearchParams({ limit: "500" });
  do {
    const page = await kube.request<Page<KubeObject>>(
      "GET",
      `${pathOf(SCALING_RECORDS)}?${query.toString()}`,
      { accept: METADATA_ONLY },
    );
    for (const { metadata } of page.items) {
      const text = metadata.annotations?.[LAST_CHANGE_ANNOTATION] ?? "";
      const [, time, from, to] = /^\{"time":"([\w:.-]+)","from":(\d+),"to":(\d+)\}$/.exec(text) ?? [];
      const uid = metadata.ownerReferences?.[0]?.uid;
      if (time && uid) changes.set(uid, { time, from: Number(from), to: Number(to) });
    }
    query.set("continue", page.metadata.continue ?? "");
  } while (query.get("continue"));
}
