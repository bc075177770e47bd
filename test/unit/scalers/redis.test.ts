import fc from "fast-check";
import { expect, test } from "vitest";
import { findScaler } from "../../../src/scalers/index.ts";
import { replyWeigher } from "../../../src/scalers/redis/weigh.ts";
import { scriptedRedis } from "../../support/scripted-servers.ts";
import { oneProcess, outcomeOf, serveBytes } from "../../support/stores.ts";
import { parseTrigger, problemsOf, type Setting } from "../../support/triggers.ts";

type Metadata = Record<string, string>;

const address = "redis.shop:6379";
const problems = (type: string, metadata: Metadata) =>
  problemsOf(findScaler(type)!, metadata, { hasAuthentication: false });

/** A server that gives each packet the reply of the script. */
async function scripted(reply: (request: string) => string | Buffer) {
  const port = await serveBytes((socket) => socket.on("data", (data) => socket.write(reply(`${data}`))));
  return `127.0.0.1:${port}`;
}

test.each<[string, Metadata, string, number]>([
  ["redis", { listName: "mail:out/a.b" }, "redis-mail-out-a-b", 5],
  ["redis-cluster", { listName: "jobs", listLength: "7" }, "redis-jobs", 7],
  ["redis-streams", { stream: "a:b", streamLength: "2", lagCount: "9" }, "redis-streams-a-b", 2],
  ["redis-streams", { stream: "s", consumerGroup: "g", lagCount: "0" }, "redis-streams-s", 5],
  ["redis-sentinel-streams", { stream: "s", consumerGroup: "g", lagCount: "9" }, "redis-streams-s", 9],
])("%s with %o names its metric as KEDA does", (type, metadata, name, target) => {
  const scaler = findScaler(type)!;
  expect(scaler.describe(parseTrigger(scaler, metadata).config)).toMatchObject({ metric: { name, target } });
});

test.each<[string, Metadata, string]>([
  ["redis", {}, "address is required"],
  ["redis", { host: "redis" }, "address is required"],
  ["redis", { address: "redis" }, "must be a host and a port"],
  ["redis", { address: "redis://:hunter2@redis:6379" }, "with no redis://"],
  ["redis", { address: "/run/redis.sock:1" }, "must be a host and a port"],
  ["redis-cluster", { hosts: "a,b", ports: "1" }, "not 1 for 2"],
  ["redis-cluster", { addresses: "a:1,".repeat(101) }, "over 100 servers"],
  ["redis-sentinel", { address }, "sentinelMaster is required"],
  ["redis", { address, databaseIndex: "-1" }, "0 or more"],
  ["redis", { address, listLength: "0" }, "listLength is required and must be above 0"],
])("%s refuses %o", (type, metadata, message) => {
  const found = problems(type, { listName: "jobs", ...metadata });
  expect(found).toContain(message);
  expect(found).not.toContain("hunter2");
});

test.each([
  // The lag that the server reports, the entries after the last delivered one, and the stream's length.
  [900, 0, 100, 0],
  [50, 7, 100, 7],
  [-3, 200, 500, 200],
  [900, 101, 500, 500],
  [300, 101, 500, 300],
  [900, "-NOPERM", 100, 100],
  [-3, "-NOPERM", 100, "rejected"],
])("a reported lag of %i, with %s entries to read among %i, is %s", async (lag, after, length, outcome) => {
  const replies: Metadata = {
    XINFO: `*1\r\n*6\r\n+name\r\n+g\r\n+pending\r\n:0\r\n+lag\r\n:${lag}`,
    EVAL: typeof after === "number" ? `:${after}` : after,
    XLEN: `:${length}`,
  };
  const server = `127.0.0.1:${await scriptedRedis((name) => replies[name]!)}`;
  const source = oneProcess()("redis-streams", {
    address: server,
    stream: "s",
    consumerGroup: "g",
    lagCount: "1",
  });
  expect(`${await outcomeOf(source)}`.split(":")[0]).toBe(`${outcome}`);
});

test("each key is taken from KEDA's first place for it", () => {
  const connect = oneProcess();
  const keyOf = (metadata: Metadata, setting?: Setting) =>
    connect("redis", { listName: "jobs", ...metadata }, setting).key;
  const plain = keyOf({ address, password: "right" });
  const variables = { addressesFromEnv: "A", passwordFromEnv: "P" };
  const both = { parameters: { address, password: "wrong" }, environment: { A: "wrong:1", P: " right\n" } };
  expect(keyOf(variables, both)).toBe(plain);
  expect(keyOf({ host: "redis.shop", password: "right" }, { parameters: { ports: "6379" } })).toBe(plain);
  expect(keyOf({ address, password: "right", listLength: "9" })).toBe(plain);
  for (const other of [{ databaseIndex: "1" }, { enableTLS: "true" }, { username: "u" }, { listName: "b" }]) {
    expect(keyOf({ address, password: "right", ...(other as Metadata) })).not.toBe(plain);
  }
  const scaler = findScaler("redis")!;
  expect(scaler.variables!(parseTrigger(scaler, { listName: "a", ...variables }).config)).toEqual(["A", "P"]);
});

test.each<[Metadata, Setting, string]>([
  [{ addressFromEnv: "A" }, {}, "addressFromEnv names A, which the target's container does not set"],
  [{ address, enableTLS: "false" }, { parameters: { tls: "enable" } }, "remove one"],
  [{ address }, { parameters: { tls: "true" } }, "enable or disable"],
  [{ address }, { missing: { tls: "the Secret is gone" } }, "the Secret is gone"],
  [{ address }, { parameters: { tls: "enable", Cert: "x" } }, "needs the parameter key"],
  [{ address }, { parameters: { tls: "enable", cert: "x", key: "y", keyPassword: "z" } }, "does not open"],
])("credentials that will not do are named: %o %o", (metadata, setting, message) => {
  expect(() => oneProcess()("redis", { listName: "jobs", ...metadata }, setting)).toThrow(message);
});

test.each([
  ["HTTP/1.1 400 Bad Request\r\n\r\n", "is malformed"],
  ["*30000000\r\n".repeat(200), "is over 1024 KiB"],
  ["*zzzzzz\r\n".repeat(200), "is malformed"],
  [`$9000000\r\n${"x".repeat(2_000_000)}`, "is over 1024 KiB"],
  [":-1\r\n", "not a count"],
  ["+OK\r\n", "not a count"],
  ["$-1\r\n$-1\r\n", "not a count"],
])("a reply that is no count is a failed read (%#)", async (reply, message) => {
  const source = oneProcess()("redis", { address: await scripted(() => reply), listName: "jobs" });
  expect(await outcomeOf(source)).toMatch(new RegExp(`^badReply: .*${message}`));
});

test("no sequence of replies ends the process or gives a value that is no count", async () => {
  const parts = [
    "*1",
    "*2",
    "*0",
    "*-1",
    "$-1",
    "$1\r\na",
    ":3",
    "+OK",
    "-ERR x",
    "-MOVED 1 :0",
    ">1",
    "_",
    "",
  ];
  let script = "";
  const server = await scripted(() => script);
  const property = fc.asyncProperty(fc.array(fc.constantFrom(...parts)), async (lines) => {
    script = `${lines.join("\r\n")}\r\n`;
    const metadata = { address: server, stream: "s", consumerGroup: "g", lagCount: "1" };
    const outcome = await outcomeOf(oneProcess()("redis-cluster-streams", metadata), 50);
    expect(typeof outcome === "string" || outcome === 3).toBe(true);
  });
  await fc.assert(property, { seed: 15, numRuns: 60 });
});

test("a reply weighs the same however it is cut into chunks", () => {
  const reply = Buffer.from("*2\r\n$8\r\n*99999\r\n\r\n*3\r\n:1\r\n$-1\r\n-ERR *9\r\n");
  const property = fc.property(fc.array(fc.nat(reply.length)), (cuts) => {
    const [weigh, edges] = [replyWeigher(), [0, ...cuts.toSorted((a, b) => a - b)]];
    const costs = edges.map((from, at) => weigh(reply.subarray(from, edges[at + 1])));
    expect(costs.reduce((sum, cost) => sum + cost)).toBe(reply.length + 5 * 16);
  });
  fc.assert(property, { seed: 15 });
});

test("a refusal's text is not repeated, and a missing password is named", async () => {
  const server = await scripted((request) => `-ERR unknown command ${request.replace(/\r\n/g, " ")}\r\n`);
  const outcome = await outcomeOf(
    oneProcess()("redis", { address: server, listName: "a", password: "hunter2" }),
  );
  expect(outcome).toBe(`unauthorized: ${server} refused AUTH (ERR); check the username and password`);
  const locked = { address: await scripted(() => "-NOAUTH no\r\n"), listName: "a" };
  const source = oneProcess()("redis", locked, { missing: { password: "the Secret is gone" } });
  expect(await outcomeOf(source)).toMatch(/^credentials: .*the Secret is gone/);
});

test("a cluster that refers us round in a circle is a failed read", async () => {
  const server: string = await scripted(() => `-MOVED 1 :${server.split(":")[1]}\r\n`);
  expect(await outcomeOf(oneProcess()("redis-cluster", { address: server, listName: "a" }))).toContain(
    "5 times",
  );
});

test("a sentinel that names a replica is not believed", async () => {
  const replica = await scripted((request) => (request.includes("ROLE") ? "*1\r\n+slave\r\n" : ":0\r\n"));
  const sentinel = await scripted(() => `*2\r\n+${replica.replace(":", "\r\n+")}\r\n`);
  const source = oneProcess()("redis-sentinel", { address: sentinel, sentinelMaster: "m", listName: "a" });
  expect(await outcomeOf(source)).toContain("no longer the master");
});

test("reads that are due together leave in one packet", async () => {
  const packets: number[] = [];
  const server = await scripted((request) => {
    packets.push(request.match(/llen/gi)!.length);
    return ":1\r\n".repeat(packets.at(-1)!);
  });
  const connect = oneProcess();
  const sources = Array.from({ length: 50 }, (_, i) =>
    connect("redis", { address: server, listName: `${i}` }),
  );
  await Promise.all(sources.map((source) => outcomeOf(source)));
  expect(packets).toEqual([50]);
});
