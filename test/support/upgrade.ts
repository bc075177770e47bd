import { expect, inject } from "vitest";
import { buildRelease } from "../../dev/cluster/release.ts";
import { definitionOf } from "./kinds.ts";
import { certificatesOf, CRAWLER, everyState } from "./every-state.ts";
import { failedReads } from "./replica-pair.ts";
import { isWrite, stage, stays, UPBEAT_USER } from "./stage.ts";

/** One installation's way from a release to this commit, as steps to be run in order. */
export async function upgradeFrom(commit: string) {
  const release = await buildRelease(commit);
  const staged = await stage({
    replicas: 2,
    bin: release.bin,
    kustomization: release.kustomization,
    before: ({ cluster }) => cluster.apply(definitionOf(CRAWLER)),
    start: false,
  });
  const { cluster, upbeat } = staged;
  const ns = await staged.namespace("shop");
  const objects = everyState(cluster, ns);

  const record = async () => ({
    objects: await objects.snapshot(),
    cooldownStamp: await objects.cooldownStamp(),
    certificates: await certificatesOf(cluster, upbeat.replicas),
    at: Date.now(),
  });
  let released: Awaited<ReturnType<typeof record>>;
  let coolingSince: number;
  let newLeaderSince: number;

  async function expectNothingChanged() {
    await upbeat.leader();
    await objects.settled();
    const sameObjects = async () => expect(await objects.snapshot()).toEqual(released.objects);
    // Several rounds of the HPA controller, and many of any object's polls.
    await stays(sameObjects, { seconds: 8, everyMs: 1000 });
    // Each replica saw the load go at its own poll, and a new leader stores the later time.
    const stamp = await objects.cooldownStamp();
    expect(stamp).toBeGreaterThanOrEqual(released.cooldownStamp);
    expect(stamp).toBeLessThanOrEqual(released.at);
    expect(await certificatesOf(cluster, upbeat.replicas)).toMatchObject(released.certificates);
    const writes = (await cluster.audit(released.at)).filter(
      (entry) => entry.user === UPBEAT_USER && entry.namespace === ns.name && isWrite(entry),
    );
    expect(
      writes.filter(
        ({ resource, subresource }) => resource === "horizontalpodautoscalers" || subresource === "scale",
      ),
    ).toEqual([]);
  }

  async function storeEveryState() {
    // No webhook answers yet, so the refused object gets in.
    await objects.create();
    await upbeat.start();
    coolingSince = await objects.startCooldown();
    await objects.settled();
  }

  async function applyThenRoll() {
    released = await record();
    await upbeat.applyManifests();
    await upbeat.available();
    // The leader goes first, so that the Lease passes to an old replica and then to a new one.
    const leader = await upbeat.leader();
    for (const replica of [leader, ...upbeat.replicas.filter((other) => other !== leader)]) {
      const failures = await failedReads([() => ns.read("running")], async () => {
        newLeaderSince = Date.now();
        expect(await replica.stop()).toBe(0);
        await replica.start({ bin: inject("bin") });
        await expectNothingChanged();
      });
      expect(failures).toEqual([]);
    }
  }

  async function endCooldown() {
    const cooldownPeriod = Math.ceil((Date.now() - coolingSince) / 1000) + 8;
    await ns.patch("cooling", { spec: { cooldownPeriod } });
    await ns.scalesTo("cooling", 0, { seconds: cooldownPeriod });
    const start = Date.now() - cooldownPeriod * 1000;
    // Its stamp is in whole seconds.
    expect(start).toBeGreaterThan(coolingSince - 1000);
    expect(start).toBeLessThan(newLeaderSince);
  }

  async function leaveEveryState() {
    ns.load("running", 60);
    ns.load("asleep", 20);
    ns.load("fallback", 20);
    ns.load("proxied", 50);
    await ns.annotate("paused-at", "paused-replicas", null);
    await ns.annotate("paused", "paused", null);
    await ns.patch("refused", { spec: { triggers: [ns.trigger("refused")] } });
    await ns.deleteObject("restoring");
    const counts = {
      running: 6,
      asleep: 2,
      fallback: 2,
      "paused-at": 9,
      paused: 9,
      refused: 7,
      restoring: 2,
    };
    for (const [name, count] of Object.entries(counts)) await ns.scalesTo(name, count);
    await objects.proxied.scalesTo(5);
    await ns.gone(ns.objectPath("restoring"));
  }

  return { ...staged, release, ns, objects, storeEveryState, applyThenRoll, endCooldown, leaveEveryState };
}
