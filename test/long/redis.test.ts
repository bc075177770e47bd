import { createPrivateKey } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { FaultProxy } from "../../dev/faults/fault-proxy.ts";
import { issueCertificate } from "../../dev/cluster/pki.ts";
import { freePort } from "../../dev/machine/ports.ts";
import {
  startValkeyCluster,
  startValkeySentinels,
  Valkey,
  type SentinelGroup,
} from "../../dev/servers/valkey.ts";
import { eventually } from "../../dev/machine/wait.ts";
import { MAX_COUNTED_ENTRIES } from "../../src/scalers/redis/groups.ts";
import { comesTo, oneProcess, outcomeOf, sampleOf } from "../support/stores.ts";

const range = (length: number) => Array.from({ length }, (_, index) => index);

async function own(settings?: (folder: string) => string[]) {
  const server = await Valkey.start(settings);
  onTestFinished(() => server.remove());
  return server;
}

async function fill(server: Valkey, stream: string, entries: number) {
  await Promise.all(range(entries).map((id) => server.call("XADD", stream, `${id + 1}-0`, "a", "b")));
}

describe("one server", () => {
  let server: Valkey;
  beforeAll(async () => void (server = await Valkey.start()));
  afterAll(() => server.remove());
  const list = (listName: string, more = {}) =>
    oneProcess()("redis", { address: server.address, listName, ...more });
  const stream = (name: string, more = {}) =>
    oneProcess()("redis-streams", { address: server.address, stream: name, ...more });
  const LAG = { consumerGroup: "g", lagCount: "1" };

  test("counts a key of each type, as it changes, and no key as 0", async () => {
    const source = list("key");
    const steps = [
      ["RPUSH", "a", "b"],
      ["ZADD", 1, "a"],
      ["SADD", "a", "b", "c"],
      ["HSET", "a", 1],
      ["SET", "a"],
    ];
    const seen = [];
    for (const [command, ...args] of steps) {
      await server.call(`${command}`, "key", ...args);
      seen.push(await outcomeOf(source));
      await server.call("DEL", "key");
    }
    expect(seen).toEqual([2, 1, 3, 1, expect.stringContaining("the key holds another type")]);
    expect(await outcomeOf(source)).toBe(0);
  });

  test("reads the database that it is given, and never another in its place", async () => {
    await server.call("RPUSH", "moved", "a");
    await server.call("MOVE", "moved", 3);
    expect(await outcomeOf(list("moved", { databaseIndex: "3" }))).toBe(1);
    expect(await outcomeOf(list("moved", { databaseIndex: "99" }))).toContain("check databaseIndex");
  });

  test("logs in as an ACL user, and accepts a password that the server does not need", async () => {
    await server.call("ACL", "SETUSER", "reader", "on", ">a b", "~open*", "+llen");
    const login = { username: "reader", password: "a b" };
    expect(await outcomeOf(list("open", login))).toBe(0);
    expect(await outcomeOf(list("closed", login))).toContain("NOPERM");
    expect(await outcomeOf(list("open", { ...login, password: "b" }))).toMatch(/^unauthorized/);
    expect(await outcomeOf(list("open", { password: "spare" }))).toBe(0);
  });

  test("measures a stream's length, pending entries and unfinished ones, and stays active while any are left", async () => {
    const sources = [stream("s"), stream("s", { consumerGroup: "g" }), stream("s", LAG)];
    const all = () => Promise.all(sources.map((source) => outcomeOf(source)));
    const lowerBound = expect.stringContaining("does not exist");
    expect(await all()).toEqual([0, 0, 0]);
    expect(await sampleOf(sources[1]!)).toEqual({ values: [0], lowerBound });
    await fill(server, "s", 8);
    expect(await all()).toEqual([8, 1, 8]);
    expect(await sampleOf(sources[1]!)).toEqual({ values: [1], active: true, lowerBound });
    await server.call("XGROUP", "CREATE", "s", "g", 0);
    expect(await sampleOf(sources[1]!)).toEqual({ values: [1], active: true });
    expect(await sampleOf(stream("s", { consumerGroup: "g", activationLagCount: "8" }))).toEqual({
      values: [0],
    });
    await server.call("XREADGROUP", "GROUP", "g", "c", "COUNT", 3, "STREAMS", "s", ">");
    expect(await all()).toEqual([8, 3, 8]);
    await server.call("XACK", "s", "g", "1-0");
    await server.call("XREADGROUP", "GROUP", "g", "c", "STREAMS", "s", ">");
    expect(await sampleOf(sources[2]!)).toEqual({ values: [7], active: true });
    await server.call("XACK", "s", "g", ...range(8).map((id) => `${id + 1}-0`));
    for (const source of sources.slice(1)) expect(await sampleOf(source)).toEqual({ values: [0] });
  });

  test("a list says that it hides the items that workers hold", async () => {
    expect(await sampleOf(list("none"))).toEqual({ values: [0], hidesHeldWork: true });
  });

  test("trimmed entries are no lag", async () => {
    await server.call("XGROUP", "CREATE", "capped", "g", 0, "MKSTREAM");
    await server.call("XADD", "capped", "*", "a", "b");
    await server.call("XREADGROUP", "GROUP", "g", "c", "NOACK", "STREAMS", "capped", ">");
    await Promise.all(range(1000).map(() => server.call("XADD", "capped", "MAXLEN", 200, "*", "a", "b")));
    const source = stream("capped", LAG);
    expect(await outcomeOf(source)).toBe(200);
    await server.call("XREADGROUP", "GROUP", "g", "c", "NOACK", "STREAMS", "capped", ">");
    expect(await outcomeOf(source)).toBe(0);
    await server.call("XADD", "capped", "*", "a", "b");
    await server.call("XTRIM", "capped", "MAXLEN", 0);
    expect(await outcomeOf(source)).toBe(0);
  });

  test("a refused XINFO is no missing group, and a refused script costs nothing", async () => {
    await fill(server, "guarded", 50);
    await server.call("XGROUP", "CREATE", "guarded", "g", "45-0", "ENTRIESREAD", 45);
    await server.call("ACL", "SETUSER", "narrow", "on", ">a", "~*", "+xlen", "+xpending");
    const login = { username: "narrow", password: "a" };
    expect(await outcomeOf(stream("guarded", { ...LAG, ...login }))).toContain("refused XINFO (NOPERM)");
    expect((await sampleOf(stream("guarded", { consumerGroup: "g", ...login }))).lowerBound).toContain(
      "XINFO GROUPS",
    );
    await server.call("ACL", "SETUSER", "narrow", "+xinfo|groups");
    expect(await outcomeOf(stream("guarded", { ...LAG, ...login }))).toBe(5);
  });

  test.each([
    [9, 6],
    [MAX_COUNTED_ENTRIES + 3, MAX_COUNTED_ENTRIES],
    [MAX_COUNTED_ENTRIES + 4, MAX_COUNTED_ENTRIES + 3],
  ])("where the server cannot tell the lag among %i entries, it is %i", async (entries, lag) => {
    const name = `holes-${entries}`;
    await fill(server, name, entries);
    await server.call("XGROUP", "CREATE", name, "g", "2-0");
    await server.call("XDEL", name, "5-0");
    expect((await server.call<unknown[][]>("XINFO", "GROUPS", name))[0]!.slice(-2)).toEqual(["lag", null]);
    expect(await outcomeOf(stream(name, LAG))).toBe(lag);
  });

  test("replaces a connection that went silent", async () => {
    const proxy = await FaultProxy.start(server.port);
    onTestFinished(() => proxy.close());
    const source = list("none", { address: `127.0.0.1:${proxy.port}` });
    expect(await outcomeOf(source)).toBe(0);
    proxy.silenceOpen();
    expect(await outcomeOf(source, 300)).toMatch(/^timeout/);
    expect(await outcomeOf(source)).toBe(0);
  });
});

test("a thousand triggers share one connection, and send one command each", async () => {
  const [server, connect] = [await own(), oneProcess()];
  await Promise.all(range(1000).map((i) => server.call("RPUSH", `jobs-${i}`, ...range((i % 7) + 1))));
  const sources = range(1000).map((i) =>
    connect("redis", { address: server.address, listName: `jobs-${i}` }),
  );
  const before = await server.info("total_commands_processed");
  expect(await Promise.all(sources.map((one) => outcomeOf(one)))).toEqual(
    range(1000).map((i) => (i % 7) + 1),
  );
  expect((await server.info("total_commands_processed")) - before).toBe(1001);
  expect(await server.clients()).toBe(1);
});

test("heals after a restart, and takes up a rotated password", async () => {
  const [server, connect] = [await own(() => ["requirepass old"]), oneProcess()];
  const using = (password: string) => connect("redis", { address: server.address, listName: "a", password });
  const source = using("old");
  expect(await outcomeOf(source)).toBe(0);
  await server.kill();
  expect(await outcomeOf(source)).toMatch(/^connection/);
  await server.start();
  await comesTo(source, 0);
  await server.call("CONFIG", "SET", "requirepass", "new");
  await server.call("CLIENT", "KILL", "USER", "default");
  await eventually(async () => expect(await outcomeOf(source)).toMatch(/^unauthorized: .*WRONGPASS/));
  expect(await outcomeOf(using("new"))).toBe(0);
});

test("speaks TLS, with a private CA and a client key that has a password", async () => {
  const [ca, port] = [await issueCertificate("ca"), await freePort()];
  const pair = await issueCertificate("valkey", { signer: ca });
  await own((folder) => [
    `tls-port ${port}`,
    ...Object.entries({ "ca-cert": ca.cert, ...pair }).map(([name, pem]) => {
      writeFileSync(join(folder, name), pem);
      return `tls-${name}-file ${join(folder, name)}`;
    }),
  ]);
  const locked = { type: "pkcs8", format: "pem", cipher: "aes-256-cbc", passphrase: "open" } as const;
  const client = {
    cert: pair.cert,
    key: `${createPrivateKey(pair.key).export(locked)}`,
    keyPassword: "open",
  };
  const read = (metadata: object, parameters: Record<string, string>) =>
    outcomeOf(
      oneProcess()("redis", { address: `127.0.0.1:${port}`, listName: "a", ...metadata }, { parameters }),
    );
  expect(await read({}, { tls: "enable", ca: ca.cert, ...client })).toBe(0);
  expect(await read({ enableTLS: "true", unsafeSsl: "true" }, client)).toBe(0);
  expect(await read({ enableTLS: "true" }, client)).toContain("not trusted");
  expect(await read({ enableTLS: "true" }, { ca: ca.cert })).toMatch(/^connection/);
});

describe("a cluster", () => {
  let nodes: Valkey[];
  // By their slots, these keys lie on the first, second and third master.
  const KEYS = ["b", "c", "a"];
  beforeAll(async () => {
    nodes = await startValkeyCluster();
    for (const [at, key] of KEYS.entries()) await nodes[at]!.call("RPUSH", key, ...range(at + 1));
  });
  afterAll(() => Promise.all(nodes.map((node) => node.remove())));
  const on = (...seeds: number[]) => seeds.map((seed) => nodes[seed]!.address).join();

  test("finds each key's node, on one connection to each", async () => {
    const connect = oneProcess();
    const sources = KEYS.map((listName) => connect("redis-cluster", { addresses: on(1), listName }));
    expect(await Promise.all(sources.map((source) => outcomeOf(source)))).toEqual([1, 2, 3]);
    await fill(nodes[2]!, "{a}s", 4);
    const lag = { addresses: on(1), stream: "{a}s", consumerGroup: "g", lagCount: "1" };
    expect(await outcomeOf(connect("redis-cluster-streams", lag))).toBe(4);
    expect(await Promise.all(nodes.map((node) => node.clients()))).toEqual([1, 1, 1, 0]);
    expect(await outcomeOf(connect("redis", { address: on(1), listName: "a" }))).toContain(
      "use redis-cluster",
    );
  });

  test("does not follow a referral to an address that is not allowed", async () => {
    const before = await nodes[2]!.info("total_connections_received");
    const source = oneProcess({ allowedSources: [on(1)] })("redis-cluster", {
      addresses: on(1),
      listName: "a",
    });
    expect(await outcomeOf(source)).toContain(`forbidden: ${on(2)} is not an allowed source`);
    expect(await nodes[2]!.info("total_connections_received")).toBe(before);
  });

  test("follows a key whose slot is half moved", async () => {
    const [, from, to] = nodes as [Valkey, Valkey, Valkey];
    const slot = await from.call<number>("CLUSTER", "KEYSLOT", "c");
    await to.call("CLUSTER", "SETSLOT", slot, "IMPORTING", await from.call("CLUSTER", "MYID"));
    await from.call("CLUSTER", "SETSLOT", slot, "MIGRATING", await to.call("CLUSTER", "MYID"));
    await from.call("MIGRATE", "127.0.0.1", to.port, "c", 0, 30_000);
    const source = oneProcess()("redis-cluster", { addresses: on(0), listName: "c" });
    expect([await outcomeOf(source), await outcomeOf(source)]).toEqual([2, 2]);
  });

  test("passes a frozen node by, and follows a failover", async () => {
    const connect = oneProcess();
    const [lost, other] = ["b", "a"].map((listName) =>
      connect("redis-cluster", { addresses: on(0, 1), listName }),
    );
    expect(await outcomeOf(lost!)).toBe(1);
    await nodes[0]!.call("WAIT", 1, 30_000);
    nodes[0]!.program.signal("SIGSTOP");
    expect(await outcomeOf(other!)).toBe(3);
    expect(await outcomeOf(lost!, 1500)).toMatch(/^timeout/);
    await nodes[3]!.call("CLUSTER", "FAILOVER", "TAKEOVER");
    await nodes[3]!.call("RPUSH", "b", "more");
    await comesTo(lost!, 2);
  });
});

describe("sentinels", () => {
  let group: SentinelGroup;
  beforeAll(async () => {
    group = await startValkeySentinels("watch");
    await group.master.call("RPUSH", "jobs", "a", "b");
  });
  afterAll(() => Promise.all(group.all.map((server) => server.remove())));
  const at = (more = {}) => ({
    addresses: group.sentinels.map(({ address }) => address).join(),
    sentinelMaster: "main",
    sentinelPassword: "watch",
    ...more,
  });

  test("lead to the master, or say what is wrong", async () => {
    const read = (more = {}) => outcomeOf(oneProcess()("redis-sentinel", at({ listName: "jobs", ...more })));
    await fill(group.master, "s", 3);
    expect(await read()).toBe(2);
    expect(await read({ sentinelUsername: "admin", sentinelPassword: "admin" })).toBe(2);
    expect(await outcomeOf(oneProcess()("redis-sentinel-streams", at({ stream: "s" })))).toBe(3);
    expect(await read({ sentinelMaster: "other" })).toContain("check sentinelMaster");
    expect(await read({ sentinelPassword: "wrong" })).toMatch(/^unauthorized/);
  });

  test("cannot lead to an address that is not allowed", async () => {
    const allowedSources = group.sentinels.map(({ address }) => address);
    const source = oneProcess()("redis-sentinel", at({ listName: "jobs" }), { allowedSources });
    expect(await outcomeOf(source)).toContain(`forbidden: ${group.master.address} is not an allowed source`);
  });

  test("are followed through a failover, and are not needed once the master is known", async () => {
    const source = oneProcess()("redis-sentinel", at({ listName: "jobs" }));
    expect(await outcomeOf(source)).toBe(2);
    await group.master.call("WAIT", 1, 30_000);
    await group.sentinels[0]!.kill();
    expect(await outcomeOf(source)).toBe(2);
    await eventually(() => group.sentinels[1]!.call("SENTINEL", "FAILOVER", "main"));
    await eventually(() => group.replica.call("RPUSH", "jobs", "c"));
    await comesTo(source, 3);
    await group.sentinels[1]!.kill();
    await group.replica.call("RPUSH", "jobs", "d");
    expect([await outcomeOf(source), await outcomeOf(source)]).toEqual([4, 4]);
  });
});
