import { afterAll, expect } from "vitest";
import { Mysql } from "../../dev/servers/mysql.ts";
import { Nats } from "../../dev/servers/nats.ts";
import { Postgres } from "../../dev/servers/postgres.ts";
import { startValkeyCluster, startValkeySentinels, Valkey } from "../../dev/servers/valkey.ts";
import { eventually, scaledObject, stage } from "../support/stage.ts";

const PASSWORD = "open-sesame";
const JOBS = 14;

const [valkey, nodes, group, postgres, mysql, nats] = await Promise.all([
  Valkey.start(() => [`requirepass ${PASSWORD}`]),
  startValkeyCluster(),
  startValkeySentinels(),
  Postgres.start(),
  Mysql.start(),
  Nats.start(),
]);
afterAll(() =>
  Promise.all([valkey, ...nodes, ...group.all, postgres, mysql, nats].map((one) => one.remove())),
);
await postgres.sql(
  `create user app password '${PASSWORD}'; create table jobs (id int); grant select on jobs to app`,
);
await mysql.sql(`create database shop; create table shop.jobs (id int);
  create user app identified by '${PASSWORD}'; grant select on shop.* to app`);
await nats.createStream("jobs");

const { test, cluster, upbeat } = await stage({ start: false });
// Node then names each file that it loads.
await upbeat.start({ env: { NODE_DEBUG: "module" } });
const loadedClients = () =>
  ["ioredis", "pg", "mysql2"].filter((name) => upbeat.replica.log().includes(`node_modules/${name}/`));

interface Case {
  type: string;
  metric: string;
  metadata: Record<string, string>;
  parameters?: Record<string, string>;
  fill(): Promise<unknown>;
  drain(): Promise<unknown>;
}

const ids = Array.from({ length: JOBS }, (_, id) => id);
const values = ids.map((id) => `(${id})`).join();
const query = "select count(*) from jobs";

// The keys' slot lies on the cluster's third node.
function redisCases(
  type: string,
  server: Valkey,
  metadata: Case["metadata"],
  parameters?: Case["parameters"],
): Case[] {
  return [
    {
      parameters,
      type,
      metric: "redis-a",
      metadata: { ...metadata, listName: "a" },
      fill: () => server.call("RPUSH", "a", ...ids),
      drain: () => server.call("DEL", "a"),
    },
    {
      parameters,
      type: `${type}-streams`,
      metric: "redis-streams-{a}s",
      metadata: { ...metadata, stream: "{a}s", consumerGroup: "g", lagCount: "5" },
      fill: () => Promise.all(ids.map((id) => server.call("XADD", "{a}s", "*", "id", id))),
      drain: () => server.call("XGROUP", "CREATE", "{a}s", "g", "$"),
    },
  ];
}

const CASES: Case[] = [
  ...redisCases("redis", valkey, { address: valkey.address }, { password: PASSWORD }),
  ...redisCases("redis-cluster", nodes[2]!, { addresses: nodes[0]!.address }),
  ...redisCases("redis-sentinel", group.master, {
    addresses: group.sentinels[0]!.address,
    sentinelMaster: "main",
  }),
  {
    type: "postgresql",
    metric: "postgresql",
    metadata: { query, targetQueryValue: "5" },
    parameters: { connection: `postgres://app:${PASSWORD}@127.0.0.1:${postgres.port}/postgres` },
    fill: () => postgres.sql(`insert into jobs values ${values}`),
    drain: () => postgres.sql("delete from jobs"),
  },
  {
    type: "mysql",
    metric: "mysql-shop?parseTime=true&loc=UTC",
    metadata: { query, queryValue: "5" },
    parameters: {
      connectionString: `app:${PASSWORD}@tcp(127.0.0.1:${mysql.port})/shop?parseTime=true&loc=UTC`,
    },
    fill: () => mysql.sql(`insert into shop.jobs values ${values}`),
    drain: () => mysql.sql("delete from shop.jobs"),
  },
  {
    type: "nats-jetstream",
    metric: "nats-jetstream-jobs",
    metadata: {
      natsServerMonitoringEndpoint: nats.monitoring,
      account: "$G",
      stream: "jobs",
      consumer: "workers",
      lagThreshold: "5",
    },
    fill: () => nats.publish("jobs", JOBS),
    drain: () => nats.api("STREAM.PURGE.jobs"),
  },
];

test("a process that has none of these triggers loads none of their clients", async ({ ns }) => {
  await ns.app("web", { load: 30 });
  await ns.scalesTo("web", 3);
  expect(loadedClients()).toEqual([]);
});

for (const { type, metric, metadata, parameters, fill, drain } of CASES) {
  test.concurrent(
    `${type} scales a workload from zero and back, and explain gives its value`,
    async ({ ns }) => {
      const triggers = [{ type, metadata, ...(parameters && (await ns.credentials("login", parameters))) }];
      await ns.app("worker", { spec: { minReplicaCount: 0, cooldownPeriod: 1, triggers } });
      await ns.scalesTo("worker", 0);
      expect((await ns.hpa("worker")).spec.metrics![0]!.external!.metric.name).toBe(`s0-${metric}`);
      await fill();
      await ns.scalesTo("worker", 3);
      await ns.serves("worker", JOBS, { metric: encodeURIComponent(`s0-${metric}`) });
      const { stdout } = await upbeat.cli(["explain", "worker", "-n", ns.name]);
      expect(stdout).toContain(type);
      expect(stdout).toMatch(new RegExp(`s0-\\S+ +active.*value +${JOBS} `, "s"));
      await drain();
      await ns.scalesTo("worker", 0);
    },
  );
}

test.concurrent("a ScaledJob runs on a trigger whose credentials name its metric", async ({ ns }) => {
  const { type, parameters } = CASES.find(({ type }) => type === "mysql")!;
  const metadata = { query: "select 14", queryValue: "5" };
  await ns.scaledJob("batch", 0, {
    triggers: [{ type, metadata, ...(await ns.credentials("login", parameters!)) }],
  });
  await eventually(async () => expect(await ns.jobs("batch")).toHaveLength(3));
});

test("a wrong password holds the count, is shown nowhere, and a corrected Secret is taken up", async ({
  ns,
}) => {
  const login = (password: string) => ({
    connection: `postgres://app:${password}@127.0.0.1:${postgres.port}/postgres`,
  });
  const metadata = { query: "select 10", targetQueryValue: "5" };
  const triggers = [
    { type: "postgresql", metadata, ...(await ns.credentials("login", login(`${PASSWORD}-old`))) },
  ];
  await ns.app("worker", { replicas: 4, spec: { minReplicaCount: 0, cooldownPeriod: 1, triggers } });
  await ns.reports("worker", "Ready", "False", { message: /check the user and password/ });
  expect(await ns.replicas("worker")).toBe(4);
  const shown = [
    await ns.object("worker"),
    await ns.events("worker"),
    await upbeat.replica.scrape(),
    upbeat.replica.log(),
  ];
  expect(JSON.stringify(shown).includes(PASSWORD)).toBe(false);
  await cluster.api("PATCH", ns.path("v1", "secrets", "login"), { stringData: login(PASSWORD) });
  await ns.serves("worker", 10, { metric: "s0-postgresql" });
  expect(loadedClients()).toEqual(["ioredis", "pg", "mysql2"]);
});

test("check --query reads each type, and ends by itself", async () => {
  const sql = { host: "127.0.0.1", query: "select 7" };
  const triggers = [
    { type: "redis", metadata: { address: group.master.address, listName: "a" } },
    ...CASES.filter(({ parameters }) => !parameters).map(({ type, metadata }) => ({ type, metadata })),
    { type: "mysql", metadata: { ...sql, port: `${mysql.port}`, username: "root", queryValue: "1" } },
    {
      type: "postgresql",
      metadata: {
        ...sql,
        port: `${postgres.port}`,
        userName: "admin",
        dbName: "postgres",
        sslmode: "disable",
        targetQueryValue: "1",
      },
    },
  ];
  const file = cluster.write("all.yaml", scaledObject("all", { triggers }));
  const { code, stdout } = await upbeat.cli(["check", "--query", "-o", "json", file]);
  expect(code, stdout).toBe(0);
  expect(JSON.parse(stdout).values.map(({ value }: { value: number }) => value)).toEqual([
    0, 0, 0, 0, 0, 0, 7, 7,
  ]);
});
