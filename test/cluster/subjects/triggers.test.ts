import { expect } from "vitest";
import { sleep } from "../../support/stage.ts";
import { test } from "../stages/compat.ts";

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;

/** A daily window between two moments, in a zone that is 5:45 ahead of UTC all year. */
function window(startMs: number, endMs: number, desiredReplicas: string) {
  const daily = (ms: number) => {
    const local = new Date(ms + 345 * MINUTE_MS);
    return `${local.getUTCMinutes()} ${local.getUTCHours()} * * *`;
  };
  const metadata = { timezone: "Asia/Kathmandu", start: daily(startMs), end: daily(endMs), desiredReplicas };
  return { type: "cron", metadata };
}

test.concurrent("a cron window opens and closes on its minute, with no poll due", async ({ ns }) => {
  const edge = Math.ceil((Date.now() + 15_000) / MINUTE_MS) * MINUTE_MS;
  const spec = { minReplicaCount: 0, cooldownPeriod: 0, pollingInterval: 3600 };
  await ns.app("opens", { replicas: 0, spec: { ...spec, triggers: [window(edge, edge + HOUR_MS, "2")] } });
  await ns.app("closes", { replicas: 2, spec: { ...spec, triggers: [window(edge - HOUR_MS, edge, "2")] } });
  await sleep(edge - Date.now() - 2000);
  const moved = async (name: string, replicas: number) => {
    await ns.scalesTo(name, replicas, { seconds: 25 });
    expect(Date.now(), `when ${name} moved`).toBeGreaterThanOrEqual(edge);
  };
  await Promise.all([moved("opens", 2), moved("closes", 0)]);
  const woke = Date.parse(String((await ns.object("opens")).status?.lastActiveTime));
  expect(woke).toBeGreaterThanOrEqual(edge);
});

test.concurrent("cron sets a floor that Prometheus can rise above", async ({ ns }) => {
  const triggers = [window(Date.now() - HOUR_MS, Date.now() + HOUR_MS, "2"), ns.trigger("web")];
  await ns.app("web", { replicas: 0, spec: { minReplicaCount: 0, cooldownPeriod: 0, triggers } });
  for (const [load, replicas] of [
    [0, 2],
    [40, 4],
    [0, 2],
  ] as const) {
    ns.load("web", load);
    await ns.scalesTo("web", replicas);
  }
});

test.concurrent("a formula decides both the count and whether the workload is active", async ({ ns }) => {
  const formula = "let jobs = sum([mail, sms]); jobs > 1000 ? 1000 : jobs / 2";
  const advanced = { scalingModifiers: { formula, target: "5", activationTarget: "3" } };
  const triggers = ["mail", "sms"].map((name) => ns.trigger(name, {}, { name }));
  ns.load("mail", 18);
  ns.load("sms", 12);
  await ns.app("web", { replicas: 0, spec: { minReplicaCount: 0, cooldownPeriod: 0, advanced, triggers } });
  await ns.scalesTo("web", 3);
  expect(await ns.metric("web", "composite-metric")).toBe(15);
  ns.load("mail", 4);
  ns.load("sms", 2);
  await ns.scalesTo("web", 0);
});
