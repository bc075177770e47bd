import { EventEmitter, on } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { CredentialResolver } from "../../../src/credentials/resolver.ts";
import { ApiError } from "../../../src/kube/errors.ts";
import type { KubeApi } from "../../../src/kube/types.ts";
import { createLogger } from "../../../src/telemetry/logger.ts";
import { systemClock as clock } from "../../../src/telemetry/clock.ts";
import { issue } from "../../support/certificates.ts";
import { failureOf, testNetwork } from "../../support/http-source.ts";

const secret = (data: Record<string, string>) => ({
  data: Object.fromEntries(Object.entries(data).map(([key, value]) => [key, btoa(value)])),
});
const row = (parameter: string, name: string, key = parameter) => ({ parameter, name, key });

async function start(
  spec: object,
  { cluster = false, annotations = {}, pod = {}, filePathRoot = "", held = [] as string[] } = {},
) {
  const objects: Record<string, object> = {
    "shop/secrets/login": secret({ token: " MARKED\n", blank: " " }),
    "upbeat/secrets/login": secret({ token: "central" }),
    "shop/configmaps/settings": { data: { token: "plain", user: "ann" } },
    "shop/serviceaccounts/reader": {
      metadata: { uid: "1", annotations: { "eks.amazonaws.com/role-arn": "arn:role" } },
    },
  };
  const object = {
    metadata: { name: "auth", namespace: cluster ? undefined : "shop", resourceVersion: "1", annotations },
    spec,
  };
  const kind = cluster ? "ClusterTriggerAuthentication" : "TriggerAuthentication";
  const mine = (path: string) => path.includes(`/${kind.toLowerCase()}s`);
  const events = new EventEmitter();
  const calls = { reads: 0, tokens: 0, tokenError: undefined as Error | undefined };
  const kube = {
    clock,
    async request(method: string, path: string) {
      if (method === "GET") return { metadata: { resourceVersion: "1" }, items: mine(path) ? [object] : [] };
      if (calls.tokenError) throw calls.tokenError;
      return { spec: {}, status: { token: `bound-${++calls.tokens}` } };
    },
    async find(path: string) {
      calls.reads++;
      const found = objects[path.replace("/api/v1/namespaces/", "")];
      if (found instanceof Error) throw found;
      return found;
    },
    async *lines(path: string, signal: AbortSignal) {
      for await (const [event] of on(events, mine(path) ? "event" : "none", { signal }))
        yield JSON.stringify(event);
    },
  } as KubeApi;
  const podTemplateOf = async () => ({ spec: pod });
  const resolver = new CredentialResolver({
    kube,
    network: testNetwork(),
    allowedStores: [],
    log: createLogger("silent"),
    own: { namespace: "upbeat", name: "upbeat", held: async () => held },
    clusterSecretNamespace: "upbeat",
    filePathRoot,
    podTemplateOf,
  });
  const stop = new AbortController();
  void resolver.run(stop.signal);
  onTestFinished(() => stop.abort());
  await resolver.synced;
  const target = { apiVersion: "apps/v1", kind: "Deployment", name: "web" };
  const resolve = (more = {}) =>
    resolver.resolve({
      namespace: "shop",
      target,
      reference: { kind, name: "auth" },
      envSourceContainerName: undefined,
      variables: [],
      ...more,
    });
  return { resolver, resolve, objects, object, calls, events };
}

test("later sources overwrite earlier ones, and a key that is missing is only noted", async () => {
  const { resolve } = await start(
    {
      env: [
        { parameter: "token", name: "A" },
        { parameter: "password", name: "A", containerName: "side" },
      ],
      configMapTargetRef: [row("token", "settings"), row("username", "settings", "user")],
      secretTargetRef: [row("token", "login"), row("ca", "login")],
      oauth2: {
        clientId: "c",
        tokenUrl: "https://id.test",
        scopes: ["a", "b"],
        tokenUrlParams: { audience: "x y" },
      },
    },
    { pod: { containers: [{ name: "app" }, { name: "side", env: [{ name: "A", value: "side" }] }] } },
  );
  expect(await resolve()).toEqual({
    parameters: {
      token: "MARKED",
      username: "ann",
      password: "side",
      clientID: "c",
      oauthTokenURI: "https://id.test",
      scopes: "a,b",
      endpointParams: "audience=x+y",
    },
    missing: { ca: expect.stringContaining("Secret shop/login has no key ca") },
    environment: {},
  });
});

test.each([
  [{ secretTargetRef: [row("token", "gone")] }, /Secret shop\/gone does not exist/],
  [{ secretTargetRef: [row("token", "login", "constructor")] }, /has no key constructor/],
  [{ secretTargetRef: [row("blank", "login")] }, /is empty/],
  [{ env: [{ parameter: "token", name: "A" }] }, /variable A/],
  [
    { boundServiceAccountToken: [{ parameter: "token", serviceAccountName: "gone" }] },
    /ServiceAccount shop\/gone/,
  ],
  [
    { hashiCorpVault: { credential: { token: "MARKED" }, secrets: [{}] } },
    /hashiCorpVault.address: must be an address/,
  ],
  [{ filePath: "a.json" }, /only in a ClusterTriggerAuthentication/],
  [{ podIdentity: { provider: "aws", identityOwner: "workload", roleArn: "a" } }, /both roleArn/],
])("%j is refused by name", async (spec, message) => {
  const error = await failureOf((await start(spec)).resolve);
  expect([error.kind, error.message]).toEqual(["credentials", expect.stringMatching(message)]);
  expect(error.message).toMatch(/^TriggerAuthentication shop\/auth: /);
  expect(error.message).not.toContain("MARKED");
});

test("reads are shared but not kept, and an outage is no missing Secret", async () => {
  const { resolve, objects, calls } = await start({ secretTargetRef: [row("token", "login")] });
  await Promise.all([resolve(), resolve()]);
  expect(calls.reads).toBe(1);
  objects["shop/secrets/login"] = secret({ token: "rotated" });
  await expect.poll(async () => (await resolve()).parameters.token).toBe("rotated");
  objects["shop/secrets/login"] = new ApiError(503, "unavailable");
  await expect.poll(() => resolve().catch((error) => error.kind)).toBe("connection");
});

test("a bound token lasts until its ServiceAccount is replaced, and a 403 names the rule", async () => {
  const { resolve, objects, calls } = await start({
    boundServiceAccountToken: [{ parameter: "token", serviceAccountName: "reader" }],
  });
  expect([(await resolve()).parameters.token, (await resolve()).parameters.token]).toEqual([
    "bound-1",
    "bound-1",
  ]);
  expect((await resolve()).boundTo).toEqual({ token: "shop/reader" });
  objects["shop/serviceaccounts/reader"] = { metadata: { uid: "2" } };
  calls.tokenError = new ApiError(403, "forbidden");
  await expect
    .poll(() => resolve().catch((error) => error.message))
    .toEqual(expect.stringContaining("create on serviceaccounts/token"));
});

test("only a cluster object reads the central namespace and binds addresses", async () => {
  const spec = { secretTargetRef: [row("token", "login")] };
  const annotations = { "upbeat.sh/allow-source": "a.test, *.b.test" };
  expect(await (await start(spec, { cluster: true, annotations })).resolve()).toMatchObject({
    parameters: { token: "central" },
    allowedSources: ["a.test", "*.b.test"],
  });
  expect((await (await start(spec, { annotations })).resolve()).allowedSources).toBeUndefined();
  expect((await (await start(spec, { cluster: true })).resolve()).allowedSources).toEqual([]);
  const pod = { containers: [{ name: "app", env: [{ name: "HOST", value: "tenant.test" }] }] };
  const steered = { ...spec, env: [{ parameter: "host", name: "HOST" }] };
  expect(await (await start(steered, { cluster: true, pod })).resolve()).toMatchObject({
    parameters: { host: "tenant.test" },
    allowedSources: [],
  });
  for (const rules of ["", "a/b"]) {
    const { resolve } = await start(spec, {
      cluster: true,
      annotations: { "upbeat.sh/allow-source": rules },
    });
    await expect(resolve()).rejects.toThrow("upbeat.sh/allow-source");
  }
});

test("a file replaces every row, stays under its root and is never quoted", async () => {
  const filePathRoot = await mkdtemp(join(tmpdir(), "upbeat-auth-"));
  onTestFinished(() => rm(filePathRoot, { recursive: true }));
  await writeFile(join(filePathRoot, "good"), '\uFEFF{"username": " ann "}\r\n');
  await writeFile(join(filePathRoot, "bad"), "MARKED");
  const read = async (filePath: string) =>
    (
      await start({ filePath, secretTargetRef: [row("token", "login")] }, { cluster: true, filePathRoot })
    ).resolve();
  expect((await read("good")).parameters).toEqual({ username: "ann" });
  await expect(read("a/../good")).rejects.toThrow("must be relative");
  await expect(read("bad")).rejects.toThrow(/must hold a JSON object whose values are all strings$/);
});

test("the workload's role comes from its ServiceAccount", async () => {
  const { resolve } = await start(
    { podIdentity: { provider: "aws-eks" } },
    { pod: { serviceAccountName: "reader" } },
  );
  expect((await resolve()).parameters).toEqual({ awsRoleArn: "arn:role" });
});

test("variables resolve as in a pod, and an unrelated missing Secret does no harm", async () => {
  const env = [
    { name: "BROKEN", valueFrom: { secretKeyRef: { name: "gone", key: "a" } } },
    { name: "C_user", valueFrom: { secretKeyRef: { name: "gone", key: "a", optional: true } } },
    { name: "URL", value: "$(C_user):$$(C_user):$(LATER)" },
    { name: "LATER", value: "x" },
    { name: "NODE", valueFrom: { fieldRef: {} } },
    { name: "HUGE", value: "x" },
    ...Array.from({ length: 40 }, () => ({ name: "HUGE", value: "$(HUGE)$(HUGE)" })),
  ];
  const envFrom = [{ prefix: "C_", configMapRef: { name: "settings" } }];
  const { resolve } = await start({}, { pod: { containers: [{ name: "app", env, envFrom }] } });
  expect((await resolve({ variables: ["URL", "NODE", "C_token"] })).environment).toEqual({
    URL: "ann:$(C_user):$(LATER)",
    C_token: "plain",
  });
  await expect(resolve({ variables: ["BROKEN"] })).rejects.toThrow("Secret shop/gone");
  await expect(resolve({ variables: ["HUGE"] })).rejects.toThrow("expands to over");
  await expect(resolve({ variables: ["URL"], envSourceContainerName: "other" })).rejects.toThrow(
    "no container other",
  );
});

test("edits and deletions are announced, but status writes are not", async () => {
  const { resolver, resolve, object, events } = await start({});
  const listener = vi.fn();
  resolver.onChange(listener);
  const send = (type: string, resourceVersion: string, more = {}) =>
    events.emit("event", {
      type,
      object: { ...object, ...more, metadata: { ...object.metadata, resourceVersion } },
    });
  await expect.poll(() => events.listenerCount("event")).toBe(1);
  send("MODIFIED", "2", { status: { scaledobjects: "web" } });
  await expect.poll(() => [...resolver.authentications()][0]?.resourceVersion).toBe("2");
  expect(listener).not.toHaveBeenCalled();
  send("MODIFIED", "3", { spec: { env: [] } });
  send("DELETED", "4");
  await expect
    .poll(() => listener.mock.calls)
    .toEqual(Array(2).fill(["TriggerAuthentication", "shop", "auth"]));
  await expect(resolve()).rejects.toThrow("TriggerAuthentication shop/auth does not exist");
});

const bySecret = { secretTargetRef: [row("token", "login")] };

test.each<[string, object, boolean, object, boolean]>([
  ["one Secret, for another target", bySecret, false, { target: { name: "api" } }, true],
  ["one Secret, from another namespace", bySecret, false, { namespace: "bank" }, false],
  ["a cluster's Secret, from another namespace", bySecret, true, { namespace: "bank" }, true],
  [
    "a cluster's Secret and a namesake",
    bySecret,
    true,
    { reference: { kind: "TriggerAuthentication", name: "auth" } },
    false,
  ],
  ["one Secret, with a variable", bySecret, false, { variables: ["A"] }, false],
  [
    "the target's environment",
    { env: [{ parameter: "token", name: "A" }] },
    true,
    { namespace: "bank" },
    false,
  ],
  ["an aws-eks role", { podIdentity: { provider: "aws-eks" } }, false, { target: { name: "api" } }, false],
  [
    "a workload's role",
    { podIdentity: { provider: "aws", identityOwner: "workload" } },
    true,
    { namespace: "bank" },
    false,
  ],
  ["our own role", { podIdentity: { provider: "aws" } }, true, { namespace: "bank" }, true],
])("requests share a look-up only if they resolve alike: %s", async (_, spec, cluster, change, shared) => {
  const { resolver } = await start(spec, { cluster });
  const request = {
    namespace: "shop",
    target: { apiVersion: "apps/v1", kind: "Deployment", name: "web" },
    reference: { kind: cluster ? "ClusterTriggerAuthentication" : "TriggerAuthentication", name: "auth" },
    envSourceContainerName: undefined,
    variables: [],
  } as const;
  expect(resolver.sharingKey(request) === resolver.sharingKey({ ...request, ...change })).toBe(shared);
});

const NEVER = "would let a source pose as upbeat";
const ownToken = `header.${btoa('{"sub":"system:serviceaccount:upbeat:renamed"}')}.signature`;

test("upbeat's own keys reach no trigger, by any name or route, though its certificates may", async () => {
  const serving = await issue({ issuer: await issue(), hosts: ["upbeat.upbeat.svc"] });
  const [mounted, client] = [await issue(), await issue({ issuer: await issue() })];
  const tokenOf = (account: string) => ({
    ...secret({ token: "long-lived" }),
    metadata: { annotations: { "kubernetes.io/service-account.name": account } },
  });
  const secrets = {
    "upbeat-tls": secret({ "ca.key": "k", "tls.key": "k", "ca.crt": "public" }),
    "upbeat-ca": secret({ "tls.key": "k" }),
    "upbeat-serving-cert": secret({ "tls.key": "k" }),
    "upbeat-stream": secret({ key: "k" }),
    renewed: secret({ "tls.crt": serving.cert, "tls.key": serving.key }),
    copy: secret({ pem: mounted.cert + mounted.key.replaceAll("\n", "\r\n"), header: `Bearer ${ownToken}` }),
    legacy: tokenOf("upbeat"),
    "legacy-renamed": tokenOf("renamed"),
    reader: tokenOf("reader"),
    client: secret({ "tls.crt": client.cert, "tls.key": client.key }),
  };
  const secretTargetRef = Object.entries(secrets).flatMap(([name, { data }]) =>
    Object.keys(data).map((key) => row(`${name}/${key}`, name, key)),
  );
  const boundServiceAccountToken = ["upbeat", "renamed"].map((name) => ({
    parameter: name,
    serviceAccountName: name,
  }));
  const { resolve, objects, calls } = await start(
    { secretTargetRef, boundServiceAccountToken },
    { cluster: true, held: [mounted.key, ownToken] },
  );
  for (const [name, object] of Object.entries(secrets)) objects[`upbeat/secrets/${name}`] = object;
  const { parameters, missing } = await resolve();
  expect(Object.keys(parameters)).toEqual([
    "upbeat-tls/ca.crt",
    "renewed/tls.crt",
    "reader/token",
    "client/tls.crt",
    "client/tls.key",
  ]);
  for (const why of Object.values(missing!)) expect(why).toContain(NEVER);
  expect(calls.tokens).toBe(0);
});

test("nor do they through a workload's variables in upbeat's namespace, or a file", async () => {
  const filePathRoot = await mkdtemp(join(tmpdir(), "upbeat-auth-"));
  onTestFinished(() => rm(filePathRoot, { recursive: true }));
  await writeFile(join(filePathRoot, "auth.json"), JSON.stringify({ token: ownToken }));
  const env = [
    { name: "KEY", valueFrom: { secretKeyRef: { name: "upbeat-tls", key: "ca.key", optional: true } } },
    { name: "WRAPPED", value: "x$(KEY)" },
  ];
  const pod = { containers: [{ name: "app", env, envFrom: [{ secretRef: { name: "upbeat-tls" } }] }] };
  const { resolve, objects } = await start(
    { filePath: "auth.json" },
    { cluster: true, pod, filePathRoot, held: [ownToken] },
  );
  objects["upbeat/secrets/upbeat-tls"] = objects["shop/secrets/upbeat-tls"] = secret({ "ca.key": "k" });
  await expect(resolve()).rejects.toThrow(NEVER);
  for (const name of ["KEY", "WRAPPED", "ca.key"]) {
    const request = { reference: undefined, variables: [name] };
    await expect(resolve({ ...request, namespace: "upbeat" })).rejects.toThrow(NEVER);
    expect((await resolve(request)).environment[name]).toMatch(/k$/);
  }
});

test("a trigger's credentials have a limit in all, past which no more is read", async () => {
  const secretTargetRef = Array.from({ length: 100 }, (_, at) => row(`p${at}`, `large-${at}`, "value"));
  const env = Array.from({ length: 100 }, (_, at) => ({
    name: `V${at}`,
    value: at ? "$(V0)" : "x".repeat(1000),
  }));
  const envFrom = Array.from({ length: 5000 }, () => ({ secretRef: { name: "login" } }));
  const { resolve, objects, calls } = await start(
    { secretTargetRef },
    { pod: { containers: [{ name: "app", env, envFrom }] } },
  );
  for (const { name } of secretTargetRef)
    objects[`shop/secrets/${name}`] = secret({ value: "x".repeat(300_000) });
  await expect(resolve()).rejects.toThrow("come to over 524288 characters");
  expect(calls.reads).toBeLessThan(20);
  const asking = (variables: string[]) => resolve({ reference: undefined, variables });
  await expect(asking(env.map(({ name }) => name))).rejects.toThrow("expands to over");
  await expect(asking(["ABSENT"])).rejects.toThrow("envFrom look-ups");
});
