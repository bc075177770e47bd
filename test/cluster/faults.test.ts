import { PassThrough } from "node:stream";
import { gzipSync } from "node:zlib";
import { Client } from "undici";
import { afterAll, expect } from "vitest";
import { residentMiB } from "../../dev/machine/proc.ts";
import type { Answer } from "../../dev/servers/scripted-source.ts";
import { MAX_SELECTOR_LENGTH } from "../../src/api/parameters.ts";
import { MAX_WEBHOOK_BODY_BYTES } from "../../src/api/webhook-routes.ts";
import { MAX_VALUE_LENGTH } from "../../src/scalers/fields.ts";
import { MAX_TRIGGERS } from "../../src/spec/triggers.ts";
import type { TestNamespace } from "../support/namespace.ts";
import { eventually, issueCertificate, ScriptedSource, stage, stays } from "../support/stage.ts";

const ca = await issueCertificate("sources");
const certified = async (notAfter?: Date) =>
  ScriptedSource.start(await issueCertificate("source", { signer: ca, notAfter }));
const sources = {
  secure: await certified(),
  expired: await certified(new Date(Date.now() - 60_000)),
  bystander: await ScriptedSource.start(),
};
const unlisted = await ScriptedSource.start();
afterAll(() => [...Object.values(sources), unlisted].forEach((server) => server.close()));

const { test, cluster, upbeat, source, namespace } = await stage({
  replicas: 2,
  flags: ({ source }) => [
    ...[source, ...Object.values(sources)].map(({ url }) => `--allow-source=${url}`),
    "--watch-namespace=!left-out",
  ],
});

const failsWith = (ns: TestNamespace, name: string, cause: RegExp) =>
  eventually(async () =>
    expect(await ns.read(name), name).toMatchObject({
      status: 503,
      body: { message: expect.stringMatching(cause) },
    }),
  );

test.concurrent(
  "a source in trouble costs only its own triggers, which hold their count and recover",
  async ({ ns }) => {
    const halfAGibibyte = Buffer.concat(Array(512).fill(gzipSync(Buffer.alloc(1 << 20, " "))));
    const faults: [name: string, answer: Answer, cause: RegExp][] = [
      ["hangs", { fault: "hang" }, /no (complete )?answer/],
      ["resets", { fault: "reset" }, /connection to .* failed/],
      ["drips", { fault: "drip" }, /no (complete )?answer/],
      ["never-ends", { fault: "endless" }, /over 4 MiB/],
      ["inflates", { body: halfAGibibyte, headers: { "content-encoding": "gzip" } }, /over 4 MiB/],
      [
        "redirects",
        { status: 302, headers: { location: `${sources.bystander.url}/moved` } },
        /another origin/,
      ],
      ["loops", { status: 307, headers: { location: "?query=loop" } }, /redirects more than/],
    ];
    source.answer("loop", { status: 307, headers: { location: "?query=loop" } });
    const spec = { minReplicaCount: 0, cooldownPeriod: 1, pollingInterval: 2 };
    const trusting = await ns.credentials("ca", { ca: ca.cert });
    const overTls = (name: string, { url }: ScriptedSource) =>
      ns.app(name, {
        replicas: 3,
        spec: { ...spec, triggers: [ns.trigger(name, { serverAddress: url }, trusting)] },
      });
    sources.secure.otherwise = 40;
    await Promise.all([
      ...faults.map(([name, load]) => ns.app(name, { replicas: 3, load, spec })),
      overTls("expired", sources.expired),
      overTls("secure", sources.secure),
      ns.app("healthy", { load: 20 }),
    ]);

    await Promise.all([
      ...faults.map(([name, , cause]) => failsWith(ns, name, cause)),
      failsWith(ns, "expired", /certificate has expired/),
      ns.scalesTo("secure", 4),
      ns.scalesTo("healthy", 2),
    ]);
    ns.load("healthy", 40);
    await ns.scalesTo("healthy", 4);
    for (const name of [...faults.map(([name]) => name), "expired"])
      expect(await ns.replicas(name), name).toBe(3);
    expect(sources.bystander.requests.filter(({ path }) => path === "/moved")).toEqual([]);
    expect(sources.expired.requests).toEqual([]);
    // Half of the pod's limit.
    for (const { program } of upbeat.replicas) expect(residentMiB([program.pid], "VmHWM")).toBeLessThan(256);

    for (const [name] of faults) ns.load(name, 50);
    await Promise.all(faults.map(([name]) => ns.scalesTo(name, 5)));
  },
);

test.concurrent(
  "a namespace deletes, finalizers, pauses and hung queries notwithstanding",
  async ({ ns }) => {
    const spec = { advanced: { restoreToOriginalReplicaCount: true } };
    const paused = { annotations: { "autoscaling.keda.sh/paused-replicas": "2" } };
    await Promise.all([
      ns.app("running", { load: 30, spec }),
      ns.app("hung", { load: { fault: "hang" }, spec }),
      ns.app("paused", { spec, metadata: paused }),
      ns.create(ns.scaledObject("no-target", spec)),
    ]);
    await ns.scalesTo("running", 3);
    await ns.hpa("hung");
    expect((await ns.object("running")).metadata.finalizers).toEqual(["finalizer.keda.sh"]);
    await cluster.api("DELETE", `/api/v1/namespaces/${ns.name}`);
    await ns.gone(`/api/v1/namespaces/${ns.name}`, { seconds: 120 });
    const asked = ns.queries("running").length;
    await stays(() => expect(ns.queries("running")).toHaveLength(asked), { seconds: 3 });
  },
);

test.concurrent(
  "--allow-source keeps any other address from being called, and the count holds",
  async ({ ns }) => {
    const triggers = [ns.trigger("web", { serverAddress: unlisted.url })];
    await ns.app("web", { replicas: 3, spec: { minReplicaCount: 0, cooldownPeriod: 1, triggers } });
    await failsWith(ns, "web", /not an allowed source.*--allow-source/);
    await ns.staysAt("web", 3, { seconds: 4 });
    expect(unlisted.requests).toEqual([]);
  },
);

test.concurrent("credentials that are bound to an address go to no other", async ({ ns }) => {
  await cluster.api("POST", "/api/v1/namespaces/upbeat/secrets", {
    metadata: { name: "shared" },
    stringData: { token: "only-for-one-source" },
  });
  await cluster.api("POST", "/apis/keda.sh/v1alpha1/clustertriggerauthentications", {
    apiVersion: "keda.sh/v1alpha1",
    kind: "ClusterTriggerAuthentication",
    metadata: { name: "shared", annotations: { "upbeat.sh/allow-source": source.url } },
    spec: { secretTargetRef: [{ parameter: "bearerToken", name: "shared", key: "token" }] },
  });
  const authenticationRef = { kind: "ClusterTriggerAuthentication", name: "shared" };
  for (const [name, { url }] of Object.entries({ meant: source, stray: sources.bystander })) {
    const trigger = ns.trigger(name, { serverAddress: url, authModes: "bearer" }, { authenticationRef });
    await ns.app(name, { load: 20, spec: { triggers: [trigger] } });
  }
  await ns.scalesTo("meant", 2);
  expect(ns.queries("meant")[0]!.headers.authorization).toBe("Bearer only-for-one-source");
  await failsWith(ns, "stray", /not an allowed source.*upbeat\.sh\/allow-source/);
  expect(sources.bystander.requestsFor(ns.query("stray"))).toEqual([]);
  for (const replica of upbeat.replicas) expect(replica.log()).not.toContain("only-for-one-source");
});

test.concurrent("--watch-namespace leaves a namespace unqueried, unchanged and unjudged", async ({ ns }) => {
  const left = await namespace("left-out");
  const { metadata } = await left.app("web", { load: 30 });
  await left.app("invalid", { spec: { triggers: [left.trigger("invalid", { threshold: "many" })] } });
  await ns.app("web", { load: 30 });
  await ns.scalesTo("web", 3);
  expect(await left.read("web")).toMatchObject({
    status: 404,
    body: { message: expect.stringContaining("--watch-namespace") },
  });
  expect(left.queries("web")).toEqual([]);
  expect(await left.findHpa("web")).toBeUndefined();
  expect((await left.object("web")).metadata.resourceVersion).toBe(metadata.resourceVersion);
});

test.concurrent("past a limit the refusal names it, and at the limit all is well", async ({ ns }) => {
  const triggers = Array.from({ length: MAX_TRIGGERS + 1 }, () => ns.trigger("many"));
  expect(await ns.refusal("many", { spec: { triggers } })).toMatch(new RegExp(`triggers.*${MAX_TRIGGERS}`));

  const query = "x".repeat(MAX_VALUE_LENGTH);
  const asking = (text: string) => ({ spec: { triggers: [ns.trigger("long", { query: text })] } });
  expect(await ns.refusal("longer", asking(`${query}x`))).toMatch(new RegExp(`query.*${MAX_VALUE_LENGTH}`));
  source.answer(query, 20);
  await ns.app("long", asking(query));
  await ns.serves("long", 20);

  expect(
    await cluster.send("GET", `${ns.metricPath("long")}${",a".repeat(MAX_SELECTOR_LENGTH / 2)}`),
  ).toMatchObject({
    status: 400,
    body: { message: expect.stringContaining(`the limit is ${MAX_SELECTOR_LENGTH}`) },
  });

  const webhooks = new Client(`https://127.0.0.1:${upbeat.port}`, { connect: { rejectUnauthorized: false } });
  // The body never comes, so the refusal cannot have waited for it.
  const body = new PassThrough();
  body.write("{");
  const reply = await webhooks.request({
    method: "POST",
    path: "/guard-replicas",
    headers: { "content-type": "application/json", "content-length": `${MAX_WEBHOOK_BODY_BYTES + 1}` },
    body,
  });
  expect(await reply.body.json()).toMatchObject({
    code: 413,
    message: expect.stringContaining(`the limit is ${MAX_WEBHOOK_BODY_BYTES}`),
  });
  await webhooks.destroy();
});
