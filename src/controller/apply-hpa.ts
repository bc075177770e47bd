import type { Hpa, HpaContent } from "../model/hpa.ts";
import { keyOf } from "../model/object.ts";
import { needsProxy, type Target } from "../model/workload.ts";
import { sameHpa } from "../policy/hpa/manifest.ts";
import { proxyMove } from "../policy/claims/proxy.ts";
import { ownHpas, type Context } from "./context.ts";

export function liveHpa({ object: { namespace, hpaName }, memory, caches }: Context): Hpa | undefined {
  const hpa = caches.hpas.get(keyOf({ namespace, name: hpaName }));
  return hpa?.uid === memory.deletedHpaUid ? undefined : hpa;
}

/** Creates, adopts, repairs or renames the HPA. One that is right costs no call. */
export async function applyHpa(context: Context, wanted: HpaContent): Promise<Hpa> {
  const { object, memory, writer } = context;
  // Two HPAs on one workload stop each other, so the old one goes first.
  for (const old of ownHpas(context)) if (old.name !== object.hpaName) await writer.deleteHpa(old);
  const live = liveHpa(context);
  const { altered } = memory;
  const expected = altered && sameHpa(altered.asked, wanted) ? altered.stored : wanted;
  if (live && !memory.hpaInDoubt && sameHpa(live.content, expected)) return live;

  memory.hpaInDoubt = true;
  const hpa = await writer.putHpa(object, wanted, live);
  memory.hpaInDoubt = false;
  memory.altered = sameHpa(hpa.content, wanted) ? undefined : { asked: wanted, stored: hpa.content };
  if (object.warning) writer.notify(object, { reason: "KEDAScalerInfo", note: object.warning });
  return hpa;
}

/** Carries a count between the target and its ScaleProxy: read afresh, write, then record. Gives whether they differed. */
export async function syncProxy(
  { object, caches, writer }: Context,
  cached: Target,
  why: () => string,
): Promise<boolean> {
  const proxy = caches.proxies.get(object.key);
  if (!needsProxy(cached.kind)) {
    if (proxy) await writer.deleteProxy(object, proxy);
    return false;
  }
  if (proxyMove(object, cached, proxy).kind === "none") return false;

  const scale = await caches.targets.readScale(object.key, cached);
  const target = { ...cached, replicas: scale.spec?.replicas ?? 0 };
  const move = proxyMove(object, target, proxy);
  if (move.kind === "follow") await writer.putProxy(object, target, proxy);
  if (move.kind !== "lead") return true;
  await writer.scale(object, target, move.replicas, "proxy", `the HPA asks for it; ${why()}`);
  await writer.recordSync(object, target, move.replicas);
  return true;
}
