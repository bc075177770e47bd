import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import * as grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { freePort } from "../../../dev/machine/ports.ts";
import { eventually } from "../../../dev/machine/wait.ts";
import { CHANNEL_UNUSED_MS, Channels } from "../../../src/scalers/external/channels.ts";
import { external, externalPush } from "../../../src/scalers/external/index.ts";
import { parseAddress, peerAt } from "../../../src/scalers/external/peer.ts";
import { PROTO } from "../../../src/scalers/external/protocol.ts";
import type { Source } from "../../../src/scalers/types.ts";
import { issue } from "../../support/certificates.ts";
import { connectTrigger, parseTrigger, problemsOf, type Setting } from "../../support/triggers.ts";

const EXAMPLE = join(import.meta.dirname, "../../../examples/external-scaler");
const PATIENT = { seconds: 20, everyMs: 20 };

type Answers = Record<string, object | "hangs">;

async function startScaler(
  answers: Answers = {},
  credentials = grpc.ServerCredentials.createInsecure(),
  port = 0,
) {
  const calls: { method: string; request: object; peer: string; host: string }[] = [];
  const streams: grpc.ServerWritableStream<object, object>[] = [];
  const all: Answers = {
    GetMetricSpec: { metricSpecs: [{ metricName: "jobs", targetSize: 10 }] },
    GetMetrics: { metricValues: [{ metricValue: 40 }] },
    IsActive: { result: true },
    ...answers,
  };
  const unary =
    (method: string): grpc.handleUnaryCall<object, object> =>
    (call, reply) => {
      calls.push({ method, request: call.request, peer: call.getPeer(), host: call.getHost() });
      const answer = all[method]!;
      if (answer !== "hangs") reply("code" in answer ? (answer as grpc.StatusObject) : null, answer);
    };
  const server = new grpc.Server();
  server.addService(
    loadSync(join(EXAMPLE, "external-scaler.proto"))["externalscaler.ExternalScaler"] as never,
    {
      ...Object.fromEntries(Object.keys(all).map((method) => [method, unary(method)])),
      StreamIsActive: (stream: (typeof streams)[number]) => streams.push(stream),
    },
  );
  port = await promisify(server.bindAsync.bind(server))(
    `127.0.0.1:${port || (await freePort())}`,
    credentials,
  );
  onTestFinished(() => server.forceShutdown());
  return { server, port, scalerAddress: `127.0.0.1:${port}`, calls, streams, answers: all };
}

async function sample(source: Source, deadlineMs = 10_000) {
  const signal = AbortSignal.timeout(deadlineMs);
  return source.read(signal, await source.describe!(signal));
}

function subscribe(source: Source) {
  const [stop, onActive] = [new AbortController(), vi.fn()];
  onTestFinished(() => stop.abort());
  source.subscribe!(onActive, stop.signal);
  return { stop, onActive };
}

test("the example's .proto is the one in use", async () => {
  await expect(PROTO).toMatchFileSnapshot(join(EXAMPLE, "external-scaler.proto"));
});

test.each([
  ["scaler.jobs:6000", { hostname: "scaler.jobs", port: 6000 }],
  ["dns:///Scaler:80", { hostname: "scaler", port: 80 }],
  ["dns:6000", { hostname: "dns", port: 6000 }],
  ["scaler", { hostname: "scaler", port: 443 }],
  ["[::1]:1", { hostname: "[::1]", port: 1 }],
])("the address %s", (text, address) => {
  expect(parseAddress(text)).toEqual(address);
});

test.each(["http://scaler:80", "unix:///run/a.sock", "dns://resolver/scaler:1", "scaler:70000", "a:1,b:2"])(
  "the address %s is refused",
  (scalerAddress) =>
    expect(problemsOf(external, { scalerAddress })).toMatch(/^error: scalerAddress must be host:port/),
);

test("a read asks for each metric, then for activity, and forwards the metadata", async () => {
  const { scalerAddress, calls } = await startScaler({
    GetMetricSpec: {
      metricSpecs: [
        { metricName: "jobs", targetSize: 10 },
        { metricName: "Age", targetSize: 1, targetSizeFloat: 0.5 },
      ],
    },
    GetMetrics: { metricValues: [{ metricValue: 9, metricValueFloat: 1.5 }, { metricValue: 2 ** 40 }] },
    IsActive: {},
  });
  const metadata = { scalerAddress, queue: " q ", passwordFromEnv: "PASSWORD", userFromEnv: "toString" };
  expect(external.variables!(parseTrigger(external, metadata).config!)).toEqual(["PASSWORD", "toString"]);
  const source = connectTrigger(external, metadata, { environment: { PASSWORD: "p" } });
  const metrics = await source.describe!(AbortSignal.timeout(10_000));
  expect(metrics).toEqual([
    { name: "jobs", target: 10 },
    { name: "Age", target: 0.5 },
  ]);
  const total = 2 ** 40 + 1.5;
  expect(await source.read(AbortSignal.timeout(10_000), metrics)).toEqual({
    values: [total, total],
    active: false,
  });
  const scaledObjectRef = {
    name: "web",
    namespace: "shop",
    scalerMetadata: { scalerAddress, queue: " q ", passwordFromEnv: "p" },
  };
  expect(calls.map(({ method, request }) => [method, request])).toEqual([
    ["GetMetricSpec", scaledObjectRef],
    ["GetMetrics", { scaledObjectRef, metricName: "jobs" }],
    ["GetMetrics", { scaledObjectRef, metricName: "Age" }],
    ["IsActive", scaledObjectRef],
  ]);
});

test("two objects share a connection, but no query", async () => {
  const { scalerAddress, calls } = await startScaler();
  const sources = ["a", "b"].map((objectName) =>
    connectTrigger(external, { scalerAddress }, { context: { objectName } }),
  );
  for (const source of sources) await sample(source);
  expect(new Set(calls.map(({ peer }) => peer)).size).toBe(1);
  expect(sources[0]!.key).not.toBe(sources[1]!.key);
});

test("a channel closes once it has been unused for a while", () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const peer = peerAt({ hostname: "127.0.0.1", port: 1 }, undefined, { parameters: {}, environment: {} });
  const channels = new Channels();
  const acquire = () => channels.acquire(peer, ["127.0.0.1"], undefined);
  const first = acquire();
  const state = () => first.client.getChannel().getConnectivityState(false);
  channels.release(first);
  expect(acquire()).toBe(first);
  vi.advanceTimersByTime(2 * CHANNEL_UNUSED_MS);
  expect(state()).toBe(grpc.connectivityState.IDLE);
  channels.release(first);
  vi.advanceTimersByTime(CHANNEL_UNUSED_MS);
  expect(state()).toBe(grpc.connectivityState.SHUTDOWN);
  expect(acquire()).not.toBe(first);
});

test.each<[Answers, string, string]>([
  [{ GetMetricSpec: {} }, "badReply", "no metric"],
  [{ GetMetricSpec: { metricSpecs: [{ metricName: "jobs" }] } }, "badReply", "a target of 0"],
  [{ GetMetricSpec: { metricSpecs: [{ metricName: "a/b", targetSize: 1 }] } }, "badReply", "metric name"],
  [{ GetMetrics: {} }, "empty", "no value"],
  [{ GetMetrics: { metricValues: [{ metricValueFloat: NaN }] } }, "badReply", "NaN"],
  [{ GetMetrics: { metricValues: [{ metricName: "x".repeat(1e6) }] } }, "badReply", "over 256 KiB"],
  [{ GetMetrics: { code: grpc.status.UNKNOWN, details: "s3cret" } }, "serverError", "GetMetrics"],
  [{ IsActive: { code: grpc.status.UNAUTHENTICATED, details: "s3cret" } }, "unauthorized", "UNAUTHENTICATED"],
])("an unfit answer is an error (%#)", async (answers, kind, message) => {
  const { scalerAddress } = await startScaler(answers);
  const error = await sample(connectTrigger(external, { scalerAddress })).catch((error: Error) => error);
  expect(error).toMatchObject({ kind, message: expect.stringContaining(message) });
  expect(String(error)).not.toContain("s3cret");
});

test("a scaler that falls silent is dialled afresh", async () => {
  const { scalerAddress, calls, answers } = await startScaler();
  const source = connectTrigger(external, { scalerAddress });
  await sample(source);
  answers.IsActive = "hangs";
  await expect(source.read(AbortSignal.timeout(300), [])).rejects.toMatchObject({ kind: "timeout" });
  answers.IsActive = { result: true };
  await sample(source);
  expect(calls.at(-1)!.peer).not.toBe(calls[0]!.peer);
});

test("only addresses that the guard has passed are dialled", async () => {
  const { port, calls } = await startScaler();
  const scalerAddress = `scaler.test:${port}`;
  const lookup = async () => ["127.0.0.1"];
  const settings: Setting[] = [
    { network: { lookup, allowedSources: ["127.0.0.2/32"] } },
    { network: { lookup }, allowedSources: ["other.test"] },
  ];
  for (const setting of settings) {
    await expect(sample(connectTrigger(external, { scalerAddress }, setting))).rejects.toMatchObject({
      kind: "forbidden",
    });
  }
  expect(calls).toEqual([]);
  await sample(
    connectTrigger(external, { scalerAddress }, { network: { lookup, allowedSources: ["scaler.test"] } }),
  );
  expect(calls[0]!.host).toBe(scalerAddress);
});

describe("TLS", async () => {
  const ca = await issue();
  const { cert, key } = await issue({ issuer: ca, hosts: ["scaler.test"] });
  const network = { lookup: async () => ["127.0.0.1"] };
  const start = (mutual: boolean) =>
    startScaler(
      {},
      grpc.ServerCredentials.createSsl(
        Buffer.from(ca.cert),
        [{ cert_chain: Buffer.from(cert), private_key: Buffer.from(key) }],
        mutual,
      ),
    );
  const read = (host: string, port: number, metadata = {}, parameters = {}) =>
    sample(
      connectTrigger(external, { scalerAddress: `${host}:${port}`, ...metadata }, { network, parameters }),
    );
  const good = { values: [40], active: true };

  test("the server's certificate is checked against the CA and the name", async () => {
    const { port } = await start(false);
    expect(await read("scaler.test", port, {}, { caCert: ca.cert })).toEqual(good);
    await expect(read("other.test", port, {}, { caCert: ca.cert })).rejects.toThrow(
      "a certificate was not accepted",
    );
    await expect(read("scaler.test", port, { enableTLS: "true" })).rejects.toThrow(
      "a certificate was not accepted",
    );
    await expect(read("scaler.test", port)).rejects.toThrow("whether the scaler expects TLS");
    expect(await read("other.test", port, { enableTLS: "true", unsafeSsl: "true" })).toEqual(good);
  });

  test("mutual TLS needs the client's pair", async () => {
    const { port } = await start(true);
    expect(
      await read("scaler.test", port, {}, { caCert: ca.cert, tlsClientCert: cert, tlsClientKey: key }),
    ).toEqual(good);
    await expect(read("scaler.test", port, {}, { caCert: ca.cert })).rejects.toMatchObject({
      kind: "connection",
    });
  });

  test("credentials that are missing or broken never mean plain text", () => {
    const connect = (setting: Setting) => () =>
      connectTrigger(external, { scalerAddress: "scaler.test:1" }, setting);
    expect(connect({ missing: { caCert: "the Secret tls is missing" } })).toThrow(
      "the Secret tls is missing",
    );
    expect(connect({ parameters: { tlsClientCert: cert } })).toThrow("tlsClientKey");
    expect(connect({ parameters: { tlsClientCert: cert, tlsClientKey: ca.key } })).toThrow("not a matching");
  });
});

test("pushes arrive, outlive an ended stream and a restart, and stop at the signal", async () => {
  const first = await startScaler();
  const source = connectTrigger(externalPush, { scalerAddress: first.scalerAddress });
  const { stop, onActive } = subscribe(source);
  const pushOn = async (streams: typeof first.streams, index: number, total: number) => {
    await eventually(() => expect(streams).toHaveLength(index + 1), PATIENT);
    for (const result of [false, true]) streams[index]!.write({ result });
    await eventually(() => expect(onActive).toHaveBeenCalledTimes(total), PATIENT);
  };
  await pushOn(first.streams, 0, 1);
  first.streams[0]!.end();
  await pushOn(first.streams, 1, 2);

  first.server.forceShutdown();
  await expect(sample(source)).rejects.toMatchObject({ kind: "connection" });
  const second = await startScaler({}, undefined, first.port);
  await pushOn(second.streams, 0, 3);
  expect(await sample(source)).toEqual({ values: [40], active: true });

  stop.abort();
  await eventually(() => expect(second.streams[0]!.cancelled).toBe(true), PATIENT);
  expect(onActive).toHaveBeenCalledTimes(3);
});

test("the example scaler counts and pushes", async () => {
  const folder = mkdtempSync(join(tmpdir(), "jobs-"));
  const scalerAddress = `127.0.0.1:${await freePort()}`;
  const child = spawn(process.execPath, [join(EXAMPLE, "server.mjs"), folder, scalerAddress], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  onTestFinished(() => {
    child.kill();
    rmSync(folder, { recursive: true });
  });
  await once(child.stdout, "data");
  const source = connectTrigger(externalPush, { scalerAddress, jobsPerReplica: "5" });
  const { onActive } = subscribe(source);
  expect(await source.describe!(AbortSignal.timeout(10_000))).toEqual([{ name: "jobs", target: 5 }]);
  expect(await sample(source)).toEqual({ values: [0], active: false });
  writeFileSync(join(folder, "job"), "");
  await eventually(() => expect(onActive).toHaveBeenCalled(), PATIENT);
  expect(await sample(source)).toEqual({ values: [1], active: true });
});

test("a flood of pushes is merged, and its stream ended", async () => {
  const { scalerAddress, streams } = await startScaler();
  const { onActive } = subscribe(connectTrigger(externalPush, { scalerAddress }));
  await eventually(() => expect(streams).toHaveLength(1), PATIENT);
  let sent = 0;
  await eventually(
    () => {
      for (let count = 0; count < 2000; count++, sent++) streams[0]!.write({ result: true });
      expect(streams[0]!.cancelled).toBe(true);
    },
    { seconds: 20, everyMs: 500 },
  );
  expect(onActive.mock.calls.length).toBeGreaterThan(0);
  expect(onActive.mock.calls.length).toBeLessThan(sent / 10);
});

test("many keys cannot multiply one long variable", () => {
  const keys = Object.fromEntries(Array.from({ length: 190 }, (_, at) => [`key${at}FromEnv`, "V"]));
  const environment = { V: "x".repeat(60_000) };
  expect(() => connectTrigger(external, { scalerAddress: "scaler:80", ...keys }, { environment })).toThrow(
    "send less",
  );
});
