import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "amqplib";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { FaultProxy } from "../../dev/faults/fault-proxy.ts";
import { RabbitMq } from "../../dev/servers/rabbitmq.ts";
import { eventually } from "../../dev/machine/wait.ts";
import type { Source } from "../../src/scalers/index.ts";
import { issue } from "../support/certificates.ts";
import { oneProcess, outcomeOf, sampleOf } from "../support/stores.ts";
import type { Setting } from "../support/triggers.ts";

const ca = await issue();
const { cert, key } = await issue({ issuer: ca });
const rabbit = await RabbitMq.start({ ca: ca.cert, cert, key });
afterAll(() => rabbit.remove());

const trigger = (host: string, queueName: string, metadata = {}, setting?: Setting) =>
  oneProcess()("rabbitmq", { host, queueName, ...metadata }, setting);

const gives = (source: Source, outcome: number | RegExp) =>
  eventually(async () =>
    expect(await outcomeOf(source)).toEqual(
      typeof outcome === "number" ? outcome : expect.stringMatching(outcome),
    ),
  );

async function addUser(name: string, password: string) {
  await rabbit.api("PUT", `users/${name}`, { password, tags: "management" });
  await rabbit.api("PUT", `permissions/%2F/${name}`, { configure: ".*", write: ".*", read: ".*" });
}

test("AMQP counts ready messages, and HTTP also those that are being worked on", async () => {
  await rabbit.publish("orders", 7);
  const consumer = await connect(rabbit.url("amqp"));
  onTestFinished(() => consumer.close());
  await (await consumer.createChannel()).get("orders");
  await gives(trigger(rabbit.url("amqp"), "orders"), 6);
  await gives(trigger(rabbit.url("http"), "orders"), 7);
  await gives(trigger(rabbit.url("http"), "orders", { excludeUnacknowledged: "true" }), 6);
});

test("names with spaces and slashes, and patterns", async () => {
  await rabbit.api("PUT", "vhosts/my%20shop");
  await rabbit.publish("mail in/1", 3, "my shop");
  await rabbit.publish("mail in/2", 0, "my shop");
  for (const scheme of ["amqp", "http"] as const) {
    await gives(trigger(`${rabbit.url(scheme)}my%20shop`, "mail in/1"), 3);
    await gives(trigger(rabbit.url(scheme), "mail in/1", { vhostName: "my shop" }), 3);
  }
  const pattern = { vhostName: "my shop", useRegex: "true", operation: "avg" };
  await gives(trigger(rabbit.url("http"), "^mail in", pattern), 1.5);
  await gives(trigger(rabbit.url("http"), "^mail in", { ...pattern, pageSize: "501" }), 1.5);
  await gives(trigger(rabbit.url("http"), "(", pattern), /valid pattern/);
  await gives(trigger(rabbit.url("http"), "^none", pattern), 0);
  await gives(trigger(rabbit.url("amqp"), "any", { vhostName: "typo" }), /refused the virtual host/);
});

test("a queue with 2,500 consumers has a count and a rate", async () => {
  await rabbit.publish("crowded", 0);
  const consumers = await connect(rabbit.url("amqp"));
  onTestFinished(() => consumers.close());
  const channel = await consumers.createChannel();
  for (let at = 0; at < 2500; at++) await channel.consume("crowded", () => undefined);
  await rabbit.publish("crowded", 3);
  await eventually(async () => {
    const { consumer_details } = await rabbit.api<{ consumer_details: [] }>("GET", "queues/%2F/crowded");
    expect(consumer_details).toHaveLength(2500);
  });
  await gives(trigger(rabbit.url("http"), "crowded"), 3);
  for (const [mode, useRegex] of [
    ["MessageRate", "false"],
    ["DeliverGetRate", "true"],
  ]) {
    const source = trigger(rabbit.url("http"), "crowded", { mode, useRegex, value: "1" });
    await eventually(async () => {
      await rabbit.publish("crowded", 1);
      expect(await outcomeOf(source)).toBeGreaterThan(0);
    });
  }
});

test("a pattern counts the queues of every page, and a new one beside them fails no read", async () => {
  await rabbit.api("PUT", "vhosts/many");
  await rabbit.publish("tenant-z", 2, "many");
  const source = trigger(`${rabbit.url("http")}many`, "^tenant-", { useRegex: "true" });
  await gives(source, 2);
  const client = await connect(`${rabbit.url("amqp")}many`);
  onTestFinished(() => client.close());
  const channel = await client.createChannel();
  for (let at = 0; at < 501; at++) {
    await channel.assertQueue(`tenant-${at}`, { exclusive: true, durable: false });
    if (at % 50 === 0) expect(await outcomeOf(source)).toBe(2);
  }
  channel.sendToQueue("tenant-0", Buffer.from("x"));
  await eventually(async () => expect(await sampleOf(source)).toEqual({ values: [3], active: true }));
});

test("300 triggers share one connection, which a missing queue neither breaks nor fills", async () => {
  await rabbit.publish("shared", 2);
  const proxy = await FaultProxy.start(rabbit.ports.amqp);
  onTestFinished(() => proxy.close());
  const connectTo = oneProcess();
  const host = `amqp://127.0.0.1:${proxy.port}`;
  const sources = Array.from({ length: 300 }, (_, at) =>
    connectTo("rabbitmq", { host, queueName: at % 3 ? "shared" : `typo${at}` }),
  );
  const outcomes = await Promise.all(sources.map((source) => outcomeOf(source, 60_000)));
  expect(outcomes).toEqual(
    sources.map((_, at) => (at % 3 ? 2 : expect.stringMatching(/^rejected: there is no such queue/))),
  );
  expect(proxy.accepted).toBe(1);

  proxy.silenceOpen();
  expect(await outcomeOf(sources[1]!, 500)).toMatch(/^timeout/);
  expect(await outcomeOf(sources[1]!)).toBe(2);
});

test("TLS, with a password or with a client certificate alone", async () => {
  await rabbit.publish("secure", 4);
  await addUser("scaler", "unused");
  const client = await issue({ issuer: ca, commonName: "scaler" });
  const parameters = { tls: "enable", ca: ca.cert };
  await gives(trigger(rabbit.url("amqps"), "secure"), /not trusted/);
  await gives(trigger(rabbit.url("amqps"), "secure", {}, { parameters }), 4);
  await gives(
    trigger(
      rabbit.url("amqps", ""),
      "secure",
      {},
      { parameters: { ...parameters, cert: client.cert, key: client.key } },
    ),
    4,
  );
  await gives(
    trigger(rabbit.url("amqps", ""), "secure", {}, { parameters: { ...parameters, cert, key } }),
    /^unauthorized/,
  );
});

test("after a restart with a rotated password and no statistics, the old one is refused and the new one counts", async () => {
  await rabbit.publish("lasting", 5);
  await addUser("team", "first-secret");
  const both = (password: string) =>
    (["amqp", "http"] as const).map((scheme) => trigger(rabbit.url(scheme, `team:${password}`), "lasting"));
  const [old, guest] = [both("first-secret"), trigger(rabbit.url("amqp"), "lasting")];
  for (const source of [...old, guest]) await gives(source, 5);
  await addUser("team", "second-secret");

  await rabbit.program.stop("SIGTERM");
  for (const source of [...old, guest]) expect(await outcomeOf(source)).toMatch(/^connection: (?!.*secret)/);
  appendFileSync(join(rabbit.folder, "rabbitmq.conf"), "management_agent.disable_metrics_collector = true\n");
  await rabbit.start();
  for (const source of old) await gives(source, /^unauthorized: (?!.*secret)/);
  for (const source of [...both("second-secret"), guest]) await gives(source, 5);
  await gives(trigger(rabbit.url("http"), "^lasting", { useRegex: "true" }), 5);
  await gives(trigger(rabbit.url("http"), "lasting", { mode: "MessageRate", value: "1" }), /no statistics/);
});
