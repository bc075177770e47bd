import type { AddressInfo } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { KEDA_METRICS } from "../../../src/telemetry/catalogue.ts";
import { startHealthServer } from "../../../src/telemetry/health-server.ts";
import { createMetrics } from "../../../src/telemetry/metrics.ts";
import { renderFamilies, type Series } from "../../../src/telemetry/series.ts";

test("the plain port serves liveness, readiness with its cause, and the metrics that name no namespace", async () => {
  const state = { waitingFor: "watches" as string | undefined };
  const metrics = createMetrics();
  metrics.webhookValidations.inc({ namespace: "shop", action: "create" });
  const server = await startHealthServer({
    address: "127.0.0.1",
    port: 0,
    metrics,
    unreadiness: () => state.waitingFor,
    scrape: () => [
      [KEDA_METRICS.triggers, [[['a"b\\c\nd'], 2]]],
      [KEDA_METRICS.paused, [[["shop", "web"], 1]]],
    ],
    detail: "totals",
  });
  onTestFinished(() => server.close().closeAllConnections());
  const get = async (path: string) => {
    const reply = await fetch(`http://127.0.0.1:${(server.address() as AddressInfo).port}${path}`);
    return `${reply.status} ${await reply.text()}`;
  };
  expect(await Promise.all(["/livez", "/readyz", "/"].map(get))).toEqual([
    "200 ok\n",
    "503 watches\n",
    "404 ",
  ]);
  state.waitingFor = undefined;
  expect(await get("/readyz?verbose")).toBe("200 ok\n");
  const text = await get("/metrics");
  expect(text).toMatch(/^upbeat_build_info\{version=".+"\} 1$/m);
  expect(text).toMatch(/^# HELP keda_trigger_registered_total /m);
  expect(text).toContain(String.raw`keda_trigger_registered_total{type="a\"b\\c\nd"} 2`);
  expect(text).not.toContain("shop");
  expect(text).toMatch(/^upbeat_event_loop_delay_max_seconds \d/m);
});

test("a large family is rendered whole, with turns of the event loop in between", async () => {
  const series = Array.from({ length: 10_000 }, (_, index): Series => [["shop", `web-${index}`], 0]);
  let [text, textAtFirstTurn] = ["", ""];
  setImmediate(() => (textAtFirstTurn = text));
  for await (const chunk of renderFamilies([[KEDA_METRICS.paused, series]])) text += chunk;
  expect(text.match(/^keda_scaled_object_paused\{/gm)).toHaveLength(10_000);
  expect(textAtFirstTurn.length).toBeGreaterThan(0);
  expect(textAtFirstTurn.length).toBeLessThan(text.length / 10);
});
