import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, onTestFinished, test, vi } from "vitest";
import { Collector } from "../../../src/collector/collector.ts";
import {
  Forwarder,
  MAX_UNNAMED_FORWARDED_KEYS,
  UNREAD_KEY_KEPT_MS,
  type ForwarderOptions,
} from "../../../src/forward/forwarder.ts";
import type { Hpa } from "../../../src/model/hpa.ts";
import { createMetrics } from "../../../src/telemetry/metrics.ts";
import { log } from "../../support/api-server.ts";
import { issue } from "../../support/certificates.ts";
import { startProvider, valueList, type ProviderAnswer } from "../../support/provider.ts";

const ca = await issue();
const folder = mkdtempSync(join(tmpdir(), "upbeat-forward-"));
const caFile = join(folder, "ca.crt");
writeFileSync(caFile, ca.cert);
afterAll(() => rmSync(folder, { recursive: true }));

const echo = (url: URL) => ({
  body: valueList({ metricName: decodeURIComponent(url.pathname + url.search), value: "1" }),
});
const hpaOn = (...metrics: object[]) =>
  ({
    namespace: "shop",
    content: { spec: { metrics: metrics.map((metric) => ({ external: { metric } })) } },
  }) as Hpa;

interface SetUp extends Partial<ForwarderOptions> {
  named?: Hpa[];
  answer?: (url: URL) => ProviderAnswer;
  pair?: { cert: string; key: string };
}

async function start({ named = [], answer = echo, pair, ...options }: SetUp = {}) {
  const provider = await startProvider(pair ?? (await issue({ issuer: ca })), answer);
  const metrics = createMetrics();
  const collector = new Collector({ log, metrics, concurrencyPerOrigin: 8 });
  const forwarder = new Forwarder({
    ...{ url: provider.url, caFile, log, metrics, collector },
    hpas: { synced: Promise.resolve(), values: () => named, onChange: () => undefined },
    ownsObject: (_namespace, name) => name === "ours",
    token: async () => "s3cret",
    ...options,
  });
  const abort = new AbortController();
  const running = forwarder.run(abort.signal);
  onTestFinished(async () => {
    abort.abort();
    await running;
    provider.close();
  });
  await forwarder.warm;
  const read = (metric: string, selector = "", namespace = "shop", reader = "ann") =>
    forwarder.read({ namespace, metric, selector, objectName: undefined, reader });
  return { provider, collector, read };
}

const named = [hpaOn({ name: "lag" })];

test("what HPAs name is there at the first read, and our own objects are left out", async () => {
  const of = (name: string) => ({ matchLabels: { "scaledobject.keda.sh/name": name } });
  const { read, provider } = await start({
    named: [
      hpaOn({ name: "S0-Kafka", selector: of("theirs") }, { name: "s0-prometheus", selector: of("ours") }),
    ],
  });
  expect(read("s0-kafka", "scaledobject.keda.sh/name=theirs").kind).toBe("values");
  expect(provider.requests.map(({ headers }) => headers.authorization)).toEqual(["Bearer s3cret"]);
});

test.each([
  ["system:kube-controller-manager", 1],
  ["system:vpa-recommender", 1],
  ["ann", 0],
])("a read by %s times the next fetch %i times", async (reader, times) => {
  const subscribe = vi.spyOn(Collector.prototype, "subscribe");
  onTestFinished(() => subscribe.mockRestore());
  const { read } = await start({ named });
  const noteRead = vi.spyOn(subscribe.mock.results[0]!.value, "noteRead");
  read("lag", "", "shop", reader);
  expect(noteRead).toHaveBeenCalledTimes(times);
});

test("any other read fails at once and starts a fetch of just that namespace and selector", async () => {
  const { read } = await start({ named });
  for (const [selector, namespace] of [
    ["a=b&c", "shop"],
    ["", "bank"],
  ]) {
    expect(read("lag", selector, namespace)).toMatchObject({ kind: "unavailable" });
    const metricName = expect.stringMatching(
      `/${namespace}/lag${selector && `\\?labelSelector=${selector}`}$`,
    );
    await expect.poll(() => read("lag", selector, namespace)).toMatchObject({ items: [{ metricName }] });
  }
});

test("a name that would lead elsewhere is not sent", async () => {
  const { read, collector } = await start({ named: [hpaOn({ name: "../bank/lag" })] });
  for (const metric of ["..", "../bank/lag", "%2e%2e"]) expect(read(metric).kind).toBe("unknown");
  expect(collector.load().queries).toBe(0);
});

test.each([
  [404, "unknown", "404: bad [token]"],
  [403, "unavailable", "forwarding component"],
  [500, "unavailable", "500: bad [token]"],
])("a %i is passed on with its message, less our token", async (status, kind, message) => {
  const { read } = await start({
    named,
    answer: () => ({ status, body: { kind: "Status", message: "bad s3cret" } }),
  });
  expect(read("lag")).toEqual({ kind, message: expect.stringContaining(message) });
});

test("the token follows no redirect and reaches no server with the wrong certificate", async () => {
  const elsewhere = await start();
  const headers = { location: elsewhere.provider.url };
  const redirecting = await start({ named, answer: () => ({ status: 307, headers, body: {} }) });
  const untrusted = await start({ named, pair: await issue({ issuer: await issue() }) });
  const pair = await issue({ issuer: ca, hosts: ["adapter.example"] });
  const misnamed = await start({ named, pair });
  expect(redirecting.read("lag")).toMatchObject({ message: expect.stringMatching("307") });
  expect(untrusted.read("lag")).toMatchObject({ message: expect.stringMatching("--forward-ca") });
  expect(misnamed.read("lag")).toMatchObject({ message: expect.stringMatching("--forward-server-name") });
  expect([elsewhere, untrusted, misnamed].flatMap(({ provider }) => provider.requests)).toEqual([]);
  expect((await start({ named, pair, serverName: "adapter.example" })).read("lag").kind).toBe("values");
  await expect(start({ url: "http://127.0.0.1:1" })).rejects.toThrow("--forward-url");
});

test("keys that no HPA names are bounded, and all go once they are neither named nor read", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] });
  onTestFinished(() => void vi.useRealTimers());
  const hpas: Hpa[] = [];
  // With no token forthcoming, nothing is sent while the clock runs.
  const { read, collector } = await start({ named: hpas, token: () => new Promise(() => {}) });
  for (let index = 0; index < MAX_UNNAMED_FORWARDED_KEYS; index++) read(`m${index}`);
  expect(read("one-more")).toMatchObject({ message: expect.stringMatching("limits") });
  hpas.push(...named);
  await vi.advanceTimersByTimeAsync(UNREAD_KEY_KEPT_MS / 2);
  expect(collector.load().queries).toBe(MAX_UNNAMED_FORWARDED_KEYS + 1);
  read("m0");
  await vi.advanceTimersByTimeAsync(UNREAD_KEY_KEPT_MS / 2 + 20_000);
  expect(collector.load().queries).toBe(2);
  hpas.pop();
  await vi.advanceTimersByTimeAsync(UNREAD_KEY_KEPT_MS);
  expect(collector.load().queries).toBe(0);
});

test("large replies cannot fill the cache", async () => {
  const body = valueList({ metricName: "x".repeat(3 << 20), value: "1" });
  const hpas = Array.from({ length: 12 }, (_, index) => hpaOn({ name: `m${index}` }));
  const { read } = await start({ named: hpas, answer: () => ({ body }) });
  expect(hpas.filter((_, index) => read(`m${index}`).kind === "values")).toHaveLength(10);
});
