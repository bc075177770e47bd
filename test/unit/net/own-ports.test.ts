import type { AddressInfo } from "node:net";
import { networkInterfaces } from "node:os";
import { expect, onTestFinished, test } from "vitest";
import { startHealthServer } from "../../../src/telemetry/health-server.ts";
import { createMetrics } from "../../../src/telemetry/metrics.ts";
import { connectPrometheus, failureOf, testNetwork } from "../../support/http-source.ts";

// Resolving opens no connection.
const resolve = (address: string, port: number) =>
  testNetwork({ ownPorts: [6443, 8080], lookup: async () => [address] }).resolve({
    host: "a.test",
    port,
    secure: false,
  });

test("upbeat's ports are refused at each address of its own machine, and only there", async () => {
  const own = Object.values(networkInterfaces()).flatMap((list) => list!.map(({ address }) => address));
  for (const address of ["127.0.0.9", "0.0.0.0", "::", "::1", "::ffff:127.0.0.1", ...own])
    expect((await failureOf(() => resolve(address, 8080))).kind, address).toBe("forbidden");
  expect(await resolve("127.0.0.1", 9090)).toEqual(["127.0.0.1"]);
  expect(await resolve("198.51.100.7", 8080)).toEqual(["198.51.100.7"]);
});

test("a replica that the guard does not know refuses a trigger, whatever headers that sets", async () => {
  const server = await startHealthServer({
    address: "127.0.0.1",
    port: 0,
    metrics: createMetrics(),
    unreadiness: () => undefined,
    scrape: () => [],
    detail: "all",
  });
  onTestFinished(() => server.close().closeAllConnections());
  const serverAddress = `http://upbeat.test:${(server.address() as AddressInfo).port}`;
  const failure = await failureOf(
    connectPrometheus({ serverAddress, customHeaders: "X-Upbeat-Trigger=" }).read,
  );
  expect([failure.kind, failure.message]).toEqual([
    "forbidden",
    expect.stringContaining("a port of upbeat's own"),
  ]);
});
