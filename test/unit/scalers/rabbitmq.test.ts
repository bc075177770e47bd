import fc from "fast-check";
import { expect, test } from "vitest";
import { hostIn } from "../../../src/scalers/rabbitmq/host.ts";
import { rabbitmq } from "../../../src/scalers/rabbitmq/index.ts";
import { measure } from "../../../src/scalers/rabbitmq/modes.ts";
import { scriptedAmqp } from "../../support/scripted-servers.ts";
import { oneProcess, outcomeOf, sampleOf, serveBytes } from "../../support/stores.ts";
import { parseTrigger, problemsOf, serve, type Setting } from "../../support/triggers.ts";

async function answering(
  body: unknown,
  metadata: object = {},
  { path = "/", ...setting }: Setting & { path?: string } = {},
) {
  const requests: { url?: string; authorization?: string }[] = [];
  const origin = await serve(({ url, headers }, response) => {
    requests.push({ url: url!.split("?")[0], authorization: headers.authorization });
    response.end(JSON.stringify(body));
  });
  const host = origin.replace("//", "//user:p%40ss@") + path;
  return { requests, source: oneProcess()("rabbitmq", { host, queueName: "orders", ...metadata }, setting) };
}

// prettier-ignore
test.each([
  // The mode, then messages, published and delivered, then the value and the activity at a threshold of 1.
  ["QueueLength", [1, 9, 9], [1, false]],
  ["MessageRate", [2, 0, 0], [0, true]],
  ["MessageRate", [0, 3, 0], [3, true]],
  ["DeliverGetRate", [5, 0, 4], [4, true]],
  ["DeliverGetRate", [0, 0, 0], [0, false]],
  ["DeliverGetRate", [5, 0, 0], "stalled"],
  ["PublishedToDeliveredRatio", [0, 6, 4], [1.5, true]],
  ["PublishedToDeliveredRatio", [0, 6, 0], [1, true]],
  ["PublishedToDeliveredRatio", [5, 0, 0], "stalled"],
  ["ExpectedQueueConsumptionTime", [10, 6, 4], [3, true]],
  ["ExpectedQueueConsumptionTime", [0, 0, 0], [0, false]],
  ["ExpectedQueueConsumptionTime", [5, 6, 0], "stalled"],
] as const)("%s of %j is %j", (mode, [messages, published, delivered], expected) => {
  const stalled = { values: [0], active: true, lowerBound: expect.stringContaining("none is delivered") };
  const sample = expected === "stalled" ? stalled : { values: [expected[0]], active: expected[1] };
  expect(measure(mode, { messages, published, delivered }, 1)).toEqual(sample);
});

test("consumers that outrun the publishers stay awake while they have messages", () => {
  const state = { messages: 5, published: 0, delivered: 10 };
  expect(measure("ExpectedQueueConsumptionTime", state, 0).active).toBe(true);
  expect(measure("PublishedToDeliveredRatio", state, 0).active).toBe(true);
  expect(measure("PublishedToDeliveredRatio", state, 1).active).toBe(false);
});

const useRegex = "true";
const page = (...items: object[]) => ({ items, page_count: 1 });

test.each([
  [{ messages: 40, messages_ready: 30 }, {}, 40],
  [{ messages: 40, messages_ready: 30 }, { excludeUnacknowledged: "true" }, 30],
  [
    { messages: 1, message_stats: { publish_details: { rate: 2.5 } } },
    { mode: "MessageRate", value: "1" },
    2.5,
  ],
  [{ messages: 1 }, { mode: "MessageRate", value: "1" }, 0],
  [{ name: "orders" }, {}, /no count for the queue yet/],
  [page({ messages: 1 }, { messages: 0 }), { useRegex, operation: "avg" }, 0.5],
  [page({ messages: 1 }, { messages: 4 }), { useRegex, operation: "max" }, 4],
  [page({ name: "new" }), { useRegex }, /no count for the queue yet/],
  [{ items: [], page_count: 21 }, { useRegex }, /over 10000 queues/],
  [{}, { useRegex }, /not a list of queues/],
])("%j with %j gives %s", async (body, metadata, outcome) => {
  const { source } = await answering(body, metadata);
  expect(await outcomeOf(source)).toEqual(
    typeof outcome === "number" ? outcome : expect.stringMatching(outcome),
  );
});

test.each([
  ["sum", 500],
  ["avg", 250],
])("beside a queue with no count, the %s is a lower bound", async (operation, value) => {
  const { source } = await answering(page({ messages: 500 }, { name: "new" }), { useRegex, operation });
  const lowerBound = expect.stringContaining("have no count");
  expect(await sampleOf(source)).toEqual({ values: [value], active: true, caveat: "partial", lowerBound });
});

test("every page is read, and a list that changes between two of them is a lower bound", async () => {
  let [queues, going] = [1200, 0];
  const host = await serve(({ url }, response) => {
    const query = new URLSearchParams(url!.split("?")[1]);
    const [number, size] = [Number(query.get("page")), Number(query.get("page_size"))];
    const items = Array(queues)
      .fill({ messages: 1 })
      .slice((number - 1) * size, number * size);
    response.end(JSON.stringify({ items, page_count: Math.ceil(queues / size), filtered_count: queues }));
    queues -= going;
  });
  const source = oneProcess()("rabbitmq", { host, queueName: "^a", useRegex, pageSize: "5000" });
  expect(await sampleOf(source)).toEqual({ values: [1200], active: true });
  going = 1;
  expect((await sampleOf(source)).lowerBound).toContain("between two pages");
});

test("a count of ready messages alone says that it hides held work", async () => {
  const amqp = oneProcess()("rabbitmq", {
    host: `amqp://127.0.0.1:${await scriptedAmqp(0)}`,
    queueName: "q",
  });
  const body = { messages: 1, messages_ready: 0 };
  const [ready, all] = [await answering(body, { excludeUnacknowledged: "true" }), await answering(body)];
  const samples = await Promise.all([amqp, ready.source, all.source].map((source) => sampleOf(source)));
  expect(samples.map(({ hidesHeldWork }) => hidesHeldWork)).toEqual([true, true, undefined]);
});

test("whatever a login holds, it goes to the host after it, or the URL is refused", () => {
  const text = fc.string({ unit: fc.constantFrom(..."\\/?#@:%. \t1a[]") });
  const property = fc.property(fc.constantFrom("amqp", "https"), text, text, (scheme, user, password) => {
    const host = hostIn(`${scheme}://${user}:${password}@mq.test:1/shop`);
    if (/[/?#]/.test(user + password)) expect(host).toBeTypeOf("string");
    else expect(host).toMatchObject({ url: { host: "mq.test:1", pathname: "/shop" } });
  });
  fc.assert(property, { seed: 22, numRuns: 1000 });
});

test("a Windows domain stays in the user's name, and a login goes nowhere in the clear once tls is on", async () => {
  let authorization;
  const origin = await serve(({ headers }, response) => {
    ({ authorization } = headers);
    response.end('{"messages":1}');
  });
  const metadata = { host: origin.replace("//", "//CORP\\robot:pw@"), queueName: "q" };
  await sampleOf(oneProcess()("rabbitmq", metadata));
  expect(authorization).toBe(`Basic ${btoa("CORP\\robot:pw")}`);
  expect(() => oneProcess()("rabbitmq", metadata, { parameters: { tls: "enable" } })).toThrow("use https://");
});

test("a pattern that matches nothing is a reported 0", async () => {
  expect(await sampleOf((await answering(page(), { useRegex })).source)).toEqual({
    values: [0],
    caveat: "empty",
  });
});

test.each([
  ["", {}, "/api/queues/%2F/orders"],
  ["//", {}, "/api/queues/%2F/orders"],
  ["/rabbit/a%2Fb", {}, "/rabbit/api/queues/a%2Fb/orders"],
  ["/shop", { vhostName: "my shop", queueName: "a b/?" }, "/api/queues/my%20shop/a%20b%2F%3F"],
])("the path %j with %j asks for %s", async (path, metadata, url) => {
  const { source, requests } = await answering({ messages: 0 }, metadata, { path });
  await sampleOf(source);
  expect(requests).toEqual([{ url, authorization: `Basic ${btoa("user:p@ss")}` }]);
});

test("a login or an OAuth client overrides the URL's, and upbeat's Azure identity needs an administrator", async () => {
  const oauthTokenURI = await serve((_, response) => response.end('{"access_token":"issued"}'));
  const sent = async (metadata: object, setting: Setting) => {
    const { source, requests } = await answering({ messages: 0 }, metadata, setting);
    await sampleOf(source);
    return requests[0]!.authorization;
  };
  expect(
    await sent({ passwordFromEnv: "P" }, { parameters: { username: "a" }, environment: { P: "b" } }),
  ).toBe(`Basic ${btoa("a:b")}`);
  expect(await sent({}, { parameters: { oauthTokenURI, clientID: "a", clientSecret: "b" } })).toBe(
    "Bearer issued",
  );
  await expect(sent({}, { parameters: { username: "a" } })).rejects.toThrow("go together");
  const azure = {
    parameters: { workloadIdentityResource: "api://rabbit" },
    podIdentity: { provider: "azure-workload" as const },
  };
  await expect(sent({}, azure)).rejects.toThrow("an administrator can allow it");
});

test("an AMQP URL cannot name a file, pass the guard, or hang a read", async () => {
  const port = await serveBytes((socket) => socket.resume());
  const host = `amqp://user:secret@127.0.0.1:${port}/`;
  const trigger = (address: string, network = {}) =>
    oneProcess(network)("rabbitmq", { host: address, queueName: "orders" });
  expect(() => trigger(`${host}?keyfile=/etc/key.pem`)).toThrow("upbeat reads no file");
  expect(await outcomeOf(trigger(host, { allowedSources: ["rabbit.test"] }))).toMatch(/^forbidden/);
  expect(await outcomeOf(trigger(host), 300)).toBe(
    `timeout: amqp://127.0.0.1:${port} gave no complete answer in time`,
  );
});

test.each([
  ["a reply of another protocol", Buffer.from("HTTP/1.1 400 Bad Request\r\n\r\n")],
  ["a frame that is cut short inside", Buffer.from([1, 0, 0, 0, 0, 0, 5, 0, 10, 0, 10, 0, 0xce])],
  ["an unknown method", Buffer.from([1, 0, 0, 0, 0, 0, 4, 9, 9, 9, 9, 0xce])],
  ["a huge frame", Buffer.from([1, 0, 0, 0x7f, 0, 0, 0, 0])],
])("%s over AMQP is a failed read", async (_name, bytes) => {
  const port = await serveBytes((socket) => socket.once("data", () => socket.write(bytes)));
  const source = oneProcess()("rabbitmq", { host: `amqp://127.0.0.1:${port}`, queueName: "orders" });
  expect(await outcomeOf(source)).toMatch(/^connection/);
});

const AMQP = { host: "amqp://user:secret@rabbit/", queueName: "orders" };

test.each([
  [
    { host: "rabbit:secret@host" },
    /^error: host must be a URL that starts with amqp:\/\/, amqps:\/\/, http:\/\/ or https:\/\/$/,
  ],
  [{ host: "amqp://robot:blue#sky@rabbit/" }, /^error: host (?!.*(blue|sky)).*percent-encode/],
  [{ mode: "MessageRate", value: "1" }, /error: mode needs the management API/],
  [{ useRegex }, /error: useRegex needs the management API/],
  [{ mode: "QueueLength" }, /value is required/],
  [{ value: "3" }, /mode is required/],
  [{ queueLength: "3", value: "3" }, /older form/],
  [{ protocol: "http" }, /host is an amqp URL/],
  [{}, /^warning: host is AMQP, which does not count unacknowledged/],
])("%j is a problem", (metadata, problem) => {
  expect(problemsOf(rabbitmq, { ...AMQP, ...metadata }, { reachesZero: true })).toMatch(problem);
});

test("the metric has KEDA's name", () => {
  const { config } = parseTrigger(rabbitmq, { ...AMQP, queueName: "^mail .*~" });
  expect(rabbitmq.describe(config!)).toMatchObject({
    metric: { name: "rabbitmq--5Email+--2A~", target: 20 },
  });
});
