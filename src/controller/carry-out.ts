// Each kind of write as its calls. A reply goes straight into the caches, so the next decision need not wait for a watch.

import { hasCode } from "../kube/errors.ts";
import { HPAS, pathOf, SCALE_PROXIES, SCALED_OBJECTS } from "../kube/resources.ts";
import type { KubeApi } from "../kube/types.ts";
import type { Hpa, HpaContent, RawHpa } from "../model/hpa.ts";
import { SCALE_PROXY } from "../model/workload.ts";
import type { RawScaledObject } from "../objects/scaled-object.ts";
import { proxyAt } from "../policy/claims/proxy.ts";
import { ownerReference, sameMetrics } from "../policy/hpa/manifest.ts";
import { namingGeneration } from "../policy/object/edits.ts";
import type { Write } from "../policy/object/writes.ts";
import { toHpa } from "../targets/hpas.ts";
import { requireCount, writeCount, type Visit } from "./write-count.ts";
import { JSON_PATCH, outdated } from "./writer.ts";

/** Rejects if the write failed. Gives the HPA as it was stored, if it wrote one. */
export async function carryOut(write: Write, visit: Visit & { kube: KubeApi }): Promise<Hpa | undefined> {
  const { object, writer, objects, hpas, proxies, fleet, steps, kube } = visit;
  const { key, namespace, name } = object;
  switch (write.kind) {
    case "count":
      await writeCount(write, visit);
      return;
    case "status":
      objects.observe(await writer.patchStatus(SCALED_OBJECTS, object, write.status));
      return;
    case "metadata": {
      const { finalizers, annotations } = write;
      const reply = await writer.patchMetadata<RawScaledObject>(SCALED_OBJECTS, object, {
        finalizers,
        annotations,
      });
      if (!reply.metadata.deletionTimestamp) objects.observe(reply);
      return;
    }
    case "hpa": {
      const { content, live } = write;
      // Tries come more often than a cached metric's readings.
      fleet.tellMinimum(fleet.readFacts(key));
      // A new HPA is not kept waiting. The word is sent at once, and has far less of a way to go than its first read.
      if (!live) void steps.publishEdit(object);
      const isHeard =
        !live || sameMetrics(live.content.spec, content.spec) || (await steps.publishEdit(object));
      const spec = isHeard ? content.spec : namingGeneration(content.spec, object);
      const reply = await putHpa({ ...content, spec }, live, visit);
      hpas.observe(reply);
      return toHpa(reply);
    }
    case "deleteHpa":
      await writer.delete(pathOf(HPAS, namespace, write.hpa.name), write.hpa.uid);
      return;
    case "proxy": {
      const { target, live } = write;
      await requireCount(target, target.replicas, visit);
      const metadata = {
        name,
        resourceVersion: live?.resourceVersion,
        ownerReferences: [ownerReference(object)],
      };
      const body = { ...SCALE_PROXY, metadata, ...proxyAt(object, target, target.replicas) };
      proxies.observe(
        await writer.send(live ? "PATCH" : "POST", pathOf(SCALE_PROXIES, namespace, live && name), { body }),
      );
      return;
    }
    case "proxySynced": {
      // The spec is left alone, where the HPA may already have asked for more.
      const body = { status: proxyAt(object, write.target, write.replicas).status };
      proxies.observe(await writer.send("PATCH", pathOf(SCALE_PROXIES, namespace, name), { body }));
      return;
    }
    case "deleteProxy":
      await writer.delete(pathOf(SCALE_PROXIES, namespace, name), write.proxy.uid);
      return;
    case "confirm": {
      const { count } = write;
      const [raw] = await Promise.all([
        kube.find<RawHpa>(pathOf(HPAS, namespace, object.hpaName)),
        count && requireCount(count.target, count.replicas, visit),
      ]);
      if (raw) hpas.observe(raw);
      if (raw && toHpa(raw).owner === name) throw outdated("its HPA still exists");
      return;
    }
    case "refresh":
      fleet.refresh(key, write.since);
      return;
    case "report":
      return;
  }
}

/** Trying again will not help until someone changes something. */
export const isRefusal = (error: unknown): boolean => hasCode(error, 400, 403, 422);

/** An update names no resource version, which the HPA controller's status writes would keep outdating. */
function putHpa(
  { spec, ...metadata }: HpaContent,
  live: Hpa | undefined,
  { object, writer }: Visit,
): Promise<RawHpa> {
  const { namespace, hpaName: name } = object;
  if (!live) {
    const body = {
      apiVersion: "autoscaling/v2",
      kind: "HorizontalPodAutoscaler",
      metadata: { name, ...metadata },
      spec,
    };
    return writer.send("POST", pathOf(HPAS, namespace), { body });
  }
  const body = [
    { op: "replace", path: "/metadata/uid", value: live.uid },
    ...Object.entries(metadata).map(([field, value]) => ({ op: "add", path: `/metadata/${field}`, value })),
    { op: "replace", path: "/spec", value: spec },
  ];
  return writer.send("PATCH", pathOf(HPAS, namespace, name), { body, contentType: JSON_PATCH });
}
