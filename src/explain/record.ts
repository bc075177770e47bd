import { pages } from "../kube/list.ts";
import { EVENTS, pathOf } from "../kube/resources.ts";
import type { KubeApi } from "../kube/types.ts";
import { CHANGE_REASONS, readScaledNote } from "../model/count-change.ts";
import type { ScaledObject } from "../model/scaled-object.ts";
import type { RecordedChange } from "../model/scaling-record.ts";
import { plain } from "../model/text.ts";
import { fetchRecord } from "../objects/scaling-record.ts";
import { endOf, MOST_CHANGES } from "../policy/record.ts";
import { messageOf } from "../telemetry/logger.ts";
import type { Explanation } from "./answers.ts";

export const CHANGES_SHOWN = 20;
/** Events come in no order of time, so all must be read. An hour of flapping leaves about 140. */
export const MAX_EVENTS_READ = 4000;
const READ_MS = 5000;
const NOTE_LENGTH = 1024;
const REASONS: readonly string[] = Object.values(CHANGE_REASONS);

interface StoredEvent {
  reason?: string;
  note?: string;
  eventTime?: string | null;
}

type Kube = Pick<KubeApi, "request" | "find">;

type Changes = Pick<Explanation, "changes" | "changesProblem">;

/** An object's changes since a time, or else its latest. An answer can do without them, so a failure is only named. */
export async function readChanges(kube: Kube, object: ScaledObject, sinceWallMs?: number): Promise<Changes> {
  const [stored, events] = await Promise.all([fromRecord(kube, object), fromEvents(kube, object)]);
  // Events add what came before the record was made, and what has yet to reach it.
  const [first, last] = [stored.changes[0], stored.changes.at(-1)];
  const all = [
    ...events.changes.filter(({ time }) => !first || time < first.time),
    ...stored.changes,
    ...events.changes.filter(({ time }) => last && Date.parse(time) > endOf(last)),
  ];
  return {
    changes:
      sinceWallMs === undefined
        ? all.slice(-CHANGES_SHOWN)
        : all.filter((change) => endOf(change) >= sinceWallMs),
    changesProblem: stored.changesProblem ?? (first ? undefined : events.changesProblem),
  };
}

async function fromRecord(kube: Kube, object: ScaledObject): Promise<Changes> {
  try {
    const { changes, laterFormat } = await fetchRecord(kube, object);
    if (laterFormat)
      return {
        changes: [],
        changesProblem: `its ScalingRecord is of format ${laterFormat}, from a later upbeat`,
      };
    return {
      changes: changes.map((change) => ({ ...change, why: plain(change.why) })),
      changesProblem: undefined,
    };
  } catch (error) {
    return { changes: [], changesProblem: `cannot read its ScalingRecord: ${messageOf(error)}` };
  }
}

async function fromEvents(kube: Kube, { namespace, uid }: ScaledObject): Promise<Changes> {
  const query = { fieldSelector: `regarding.uid=${uid}` };
  let changes: RecordedChange[] = [];
  let read = 0;
  try {
    const signal = AbortSignal.timeout(READ_MS);
    for await (const { items } of pages<StoredEvent>(kube, pathOf(EVENTS, namespace), query, signal)) {
      changes = [...changes, ...items.flatMap((event) => changeOf(event) ?? [])]
        .sort((a, b) => Date.parse(a.time) - Date.parse(b.time))
        .slice(-MOST_CHANGES);
      if ((read += items.length) > MAX_EVENTS_READ)
        return {
          changes,
          changesProblem: `it has over ${MAX_EVENTS_READ} Events, so some changes may be missing`,
        };
    }
    return { changes, changesProblem: undefined };
  } catch (error) {
    return { changes: [], changesProblem: `cannot list Events: ${messageOf(error)}` };
  }
}

/** Anyone who may write Events in the namespace could have written this one. */
function changeOf({ reason = "", note = "", eventTime }: StoredEvent): RecordedChange | undefined {
  const scaled = REASONS.includes(reason) ? readScaledNote(note.slice(0, NOTE_LENGTH)) : undefined;
  const wallMs = Date.parse(eventTime ?? "");
  if (!scaled || Number.isNaN(wallMs)) return undefined;
  const { from, to, why } = scaled;
  return { time: new Date(wallMs).toISOString(), from, to, reason, why: plain(why) };
}
