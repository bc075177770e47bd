import { pathOf, SCALING_RECORDS } from "../kube/resources.ts";
import type { KubeApi } from "../kube/types.ts";
import type { KubeObject } from "../model/object.ts";
import type { ScaledObject } from "../model/scaled-object.ts";
import { RECORD_FORMAT, type ScalingRecordSpec } from "../model/scaling-record.ts";
import type { RecordedChange } from "../model/schemas/scaling-record.ts";

interface Fetched {
  /** The record of that name, even if it is another object's. */
  live: KubeObject | undefined;
  changes: RecordedChange[];
  /** Set if a later upbeat wrote it, which must then be neither read nor written. */
  laterFormat: number | undefined;
}

export async function fetchRecord(kube: Pick<KubeApi, "find">, object: ScaledObject): Promise<Fetched> {
  const { namespace, name, uid } = object;
  const live = await kube.find<KubeObject & { spec: ScalingRecordSpec }>(
    pathOf(SCALING_RECORDS, namespace, name),
  );
  // That of an earlier object of this name is about to be deleted.
  const own = live?.metadata.ownerReferences?.[0]?.uid === uid ? live.spec : undefined;
  const laterFormat = own && own.formatVersion > RECORD_FORMAT ? own.formatVersion : undefined;
  return { live, changes: own?.changes ?? [], laterFormat };
}
