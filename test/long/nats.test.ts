import { expect, onTestFinished, test } from "vitest";
import { Nats } from "../../dev/servers/nats.ts";
import { eventually, Hopeless } from "../../dev/machine/wait.ts";
import { comesTo, oneProcess, outcomeOf } from "../support/stores.ts";

function trigger({ monitoring }: Nats, more = {}, connect = oneProcess()) {
  const metadata = {
    natsServerMonitoringEndpoint: monitoring,
    account: "$G",
    stream: "orders",
    consumer: "workers",
  };
  return connect("nats-jetstream", { ...metadata, ...more });
}

test("counts waiting and unacknowledged messages, through a restart, and never a stream that is gone", async () => {
  const server = await Nats.start();
  onTestFinished(() => server.remove());
  const source = trigger(server);
  await server.createStream("orders");
  await server.publish("orders", 5);
  await comesTo(source, 5);
  const [acknowledge] = [await server.take("orders"), await server.take("orders")];
  expect(await outcomeOf(trigger(server))).toBe(5);
  await acknowledge();
  await comesTo(source, 4);
  expect(await outcomeOf(trigger(server, { consumer: "others" }))).toContain("no such consumer");
  expect(await outcomeOf(trigger(server, { account: "other" }))).toMatch(/^rejected/);

  await server.program.stop("SIGINT");
  await eventually(async () => expect(await outcomeOf(source)).toMatch(/^connection/));
  await server.start();
  await comesTo(source, 4);
  await server.api("STREAM.DELETE.orders");
  await eventually(async () => expect(await outcomeOf(source)).toContain("no such stream"));
});

test("in a cluster, reads from the consumer's leader, if it is allowed, and follows a failover", async () => {
  const servers = await Nats.startCluster();
  onTestFinished(async () => void (await Promise.all(servers.map((server) => server.remove()))));
  await servers[0]!.createStream("orders", 3);
  await servers[0]!.createStream("lonely");
  await servers[0]!.publish("orders", 7);
  await servers[0]!.publish("lonely", 2);
  for (const server of servers) await comesTo(trigger(server), 7);
  for (const server of servers) await comesTo(trigger(server, { stream: "lonely" }), 2);

  const { cluster } = await servers[0]!.api<{ cluster: { leader: string } }>("CONSUMER.INFO.orders.workers");
  const [leader, follower] = [true, false].map((leads) =>
    servers.find(({ name }) => (name === cluster.leader) === leads)!,
  );
  const guarded = trigger(follower!, {}, oneProcess({ allowedSources: [follower!.monitoring] }));
  expect(await outcomeOf(guarded)).toMatch(/^forbidden: .*is not an allowed source/);

  const source = trigger(follower!);
  expect(await outcomeOf(source)).toBe(7);
  leader!.program.signal("SIGSTOP");
  await eventually(async () => {
    const outcome = await outcomeOf(source, 3000);
    if (typeof outcome === "number" && outcome !== 7)
      throw new Hopeless(`a follower's count, ${outcome}, was served`);
    expect(outcome).toBe(7);
  });
});
