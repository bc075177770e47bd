import { pathOf, SCALING_RECORDS } from "../kube/resources.ts";
import type { KubeApi } from "../kube/types.ts";
import type { KubeObject } from "../model/object.ts";
import type { ScaledObject } from "../model/scaled-object.ts";
import { RECORD_FORMAT, type ScalingRecordSpec } from "../model/scaling-record.ts";

/** What an object's ScalingRecord holds. One of a `laterFormat` must be neither read nor written. */
export async function fetchRecord(kube: Pick<KubeApi, "find">, { namespace, name, uid }: ScaledObject) {
  const live = await kube.find<KubeObject & { spec: ScalingRecordSpec }>(
    pathOf(SCALING_RECORDS, namespace, name),
  );
  // That of an earlier object of this name is about to be deleted.
  const own = live?.metadata.ownerReferences?.[0]?.uid === uid ? live.spec : undefined;
  const laterFormat = own && own.formatVersion > RECORD_FORMAT ? own.formatVersion : undefined;
  return { live, changes: own?.changes ?? [], laterFormat };
}
