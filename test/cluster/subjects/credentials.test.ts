import { expect } from "vitest";
import type { SeenRequest } from "../../../dev/servers/scripted-source.ts";
import { startVendors } from "../../../dev/servers/vendors/server.ts";
import type { TestNamespace } from "../../support/namespace.ts";
import { deployment, eventually, issueCertificate, ScriptedSource } from "../../support/stage.ts";
import { cluster, source, test, upbeat } from "../stages/compat.ts";

const BEARER = { authModes: "bearer" };
const fromSecret = (name: string, key = "token") => ({
  secretTargetRef: [{ parameter: "bearerToken", name, key }],
});

const startSource = async (tls?: Parameters<typeof ScriptedSource.start>[0]) => {
  const started = await ScriptedSource.start(tls);
  cluster.onStop(() => started.close());
  return started;
};
const clusterAuthentication = async (name: string, spec: object) => {
  const kind = "ClusterTriggerAuthentication";
  const annotations = { "upbeat.sh/allow-source": source.url };
  const manifest = { apiVersion: "keda.sh/v1alpha1", kind, metadata: { name, annotations }, spec };
  await cluster.api("POST", "/apis/keda.sh/v1alpha1/clustertriggerauthentications", manifest);
  return { authenticationRef: { name, kind } };
};
const firstRequest = async (ns: TestNamespace, name: string) => {
  await eventually(() => expect(ns.queries(name), `queries of ${name}`).not.toHaveLength(0));
  return ns.queries(name)[0]!;
};
const oauth2 = (tokenUrl: string, name: string) => {
  const clientSecret = { valueFrom: { secretKeyRef: { name, key: "token" } } };
  return { oauth2: { clientId: "scaler", clientSecret, tokenUrl, scopes: ["read"] } };
};

test.concurrent("a rotated Secret is used, also while the old token still works", async ({ ns }) => {
  const expired = new Set<string | undefined>();
  const load = ({ headers: { authorization } }: SeenRequest) =>
    expired.has(authorization) ? { status: 401 } : Number(authorization?.at(-1));
  const auth = await ns.credentials("token", { bearerToken: "token-1" });
  const rotate = (bearerToken: string) =>
    cluster.api("PATCH", ns.path("v1", "secrets", "token"), { stringData: { bearerToken } });
  await ns.app("web", { load, spec: { triggers: [ns.trigger("web", BEARER, auth)] } });
  await ns.serves("web", 1);
  await rotate("token-2");
  await ns.serves("web", 2);
  await rotate("token-3");
  expired.add("Bearer token-2");
  // Sooner than the next routine look at the Secret.
  await ns.serves("web", 3, { seconds: 15 });
});

test.concurrent("whatever is missing is named, the count holds, and the object heals", async ({ ns }) => {
  const triggers = [ns.trigger("web", BEARER, { authenticationRef: { name: "login" } })];
  const fallback = { failureThreshold: 0, replicas: 1 };
  await ns.app("web", {
    replicas: 2,
    load: 30,
    spec: { minReplicaCount: 0, cooldownPeriod: 0, fallback, triggers },
  });
  await ns.reports("web", "Ready", "False", { message: /TriggerAuthentication.*login/ });
  await ns.hpa("web");
  await ns.authentication("login", fromSecret("synced", "api-token"));
  await ns.reports("web", "Ready", "False", { message: /Secret.*synced/ });
  await ns.secret("synced", { other: "x" });
  await ns.reports("web", "Ready", "False", { message: /no key.*api-token/ });
  expect([await ns.replicas("web"), ns.queries("web")]).toEqual([2, []]);
  await cluster.api("PATCH", ns.path("v1", "secrets", "synced"), { stringData: { "api-token": "x" } });
  await ns.scalesTo("web", 3);
  await ns.reports("web", "Ready", "True");
});

test.concurrent(
  "a token comes from each kind of source, and no authentication object is written",
  async ({ ns }) => {
    const issuer = await startSource();
    issuer.otherwise = {
      body: JSON.stringify({ access_token: "from-oauth", token_type: "Bearer", expires_in: 3600 }),
    };
    await ns.secret("tokens", { token: "from-secret\n", variable: "from-env" });
    await ns.create({
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { name: "tokens" },
      data: { token: "from-config-map" },
    });
    await ns.create({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "reader" } });
    await cluster.api("POST", "/api/v1/namespaces/upbeat/secrets", {
      metadata: { name: "tokens" },
      stringData: { token: "from-cluster" },
    });
    cluster.write("mounted/login.json", { bearerToken: "from-file" });
    const parameter = "bearerToken";
    const sources = {
      secret: await ns.authentication("secret", fromSecret("tokens")),
      "config-map": await ns.authentication("config-map", {
        configMapTargetRef: [{ parameter, name: "tokens", key: "token" }],
      }),
      env: await ns.authentication("env", { env: [{ parameter, name: "TOKEN" }] }),
      cluster: await clusterAuthentication("from-secret", fromSecret("tokens")),
      file: await clusterAuthentication("from-file", { filePath: "login.json" }),
      oauth: await ns.authentication("oauth", oauth2(`${issuer.url}/token`, "tokens")),
    };
    const bound = await ns.authentication("bound", {
      boundServiceAccountToken: [{ parameter, serviceAccountName: "reader" }],
    });
    const stored = () => cluster.list(ns.path("keda.sh/v1alpha1", "triggerauthentications"));
    const before = await stored();

    await ns.create(deployment("web", 1));
    const env = [{ name: "TOKEN", valueFrom: { secretKeyRef: { name: "tokens", key: "variable" } } }];
    await cluster.api("PATCH", ns.deploymentPath("web"), {
      spec: { template: { spec: { containers: [{ name: "app", image: "app:1", env }] } } },
    });
    const triggers = Object.entries({ ...sources, bound }).map(([name, auth]) =>
      ns.trigger(name, name === "oauth" ? { authModes: "oauth" } : BEARER, auth),
    );
    await ns.create(ns.scaledObject("web", { pollingInterval: 30, triggers }));

    for (const name of Object.keys(sources))
      expect((await firstRequest(ns, name)).headers.authorization).toBe(`Bearer from-${name}`);
    expect(issuer.requests[0]!.params.get("grant_type")).toBe("client_credentials");
    const token = (await firstRequest(ns, "bound")).headers.authorization?.replace("Bearer ", "");
    expect(
      await cluster.api("POST", "/apis/authentication.k8s.io/v1/tokenreviews", { spec: { token } }),
    ).toMatchObject({
      status: { user: { username: `system:serviceaccount:${ns.name}:reader` } },
    });
    await ns.reports("web", "Ready", "True");
    expect(await stored()).toEqual(before);
  },
);

test.concurrent("FromEnv keys are read from the container that the object names", async ({ ns }) => {
  await ns.secret("aws", { ID: "AKIDFROMENV", KEY: "signing-key" });
  await ns.create(deployment("web", 1));
  const containers = [
    { name: "proxy", image: "proxy:1" },
    { name: "app", image: "app:1", envFrom: [{ prefix: "AWS_", secretRef: { name: "aws" } }] },
  ];
  await cluster.api("PATCH", ns.deploymentPath("web"), { spec: { template: { spec: { containers } } } });
  const keys = {
    awsRegion: "eu-north-1",
    awsAccessKeyIDFromEnv: "AWS_ID",
    awsSecretAccessKeyFromEnv: "AWS_KEY",
  };
  const scaleTargetRef = { name: "web", envSourceContainerName: "app" };
  await ns.create(ns.scaledObject("web", { scaleTargetRef, triggers: [ns.trigger("web", keys)] }));
  expect((await firstRequest(ns, "web")).headers.authorization).toMatch(
    /^AWS4-HMAC-SHA256 Credential=AKIDFROMENV\/\d+\/eu-north-1\/aps\//,
  );
});

test.concurrent("basic and custom modes, headers, parameters and a path arrive together", async ({ ns }) => {
  const auth = await ns.credentials("login", {
    username: "ops",
    password: "a:b",
    customAuthHeader: "X-Key",
    customAuthValue: "k",
  });
  const metadata = {
    serverAddress: `${source.url}/prometheus/`,
    authModes: "basic, custom",
    customHeaders: "X-Scope-OrgID=shop",
    queryParameters: "partial_response=false",
  };
  await ns.app("web", { spec: { triggers: [ns.trigger("web", metadata, auth)] } });
  const { path, headers, params } = await firstRequest(ns, "web");
  expect(path).toBe("/prometheus/api/v1/query");
  expect(headers).toMatchObject({
    authorization: `Basic ${btoa("ops:a:b")}`,
    "x-key": "k",
    "x-scope-orgid": "shop",
  });
  expect(params.get("partial_response")).toBe("false");
});

test.concurrent("mutual TLS needs a client certificate, and either the CA or unsafeSsl", async ({ ns }) => {
  const signer = await issueCertificate("private-ca");
  const ca = signer.cert;
  const secure = await startSource({
    ...(await issueCertificate("source", { signer })),
    ca,
    requestCert: true,
  });
  secure.otherwise = 6;
  const client = await issueCertificate("client", { signer });
  const [whole, noCa, onlyCa] = [
    await ns.credentials("whole", { ...client, ca }),
    await ns.credentials("no-ca", { ...client }),
    await ns.credentials("only-ca", { ca }),
  ];
  const tls = { serverAddress: secure.url, authModes: "tls" };
  const triggers = [
    ns.trigger("web", tls, whole),
    ns.trigger("web", { ...tls, unsafeSsl: "true" }, noCa),
    ns.trigger("web", tls, noCa),
    ns.trigger("web", { serverAddress: secure.url }, onlyCa),
  ];
  await ns.app("web", { spec: { pollingInterval: 30, triggers } });
  await ns.serves("web", 6);
  await ns.serves("web", 6, { metric: "s1-prometheus" });
  await ns.reports("web", "Ready", "Unknown", { message: /triggers\[2\].*certificate.*triggers\[3\]/ });
});

test.concurrent("a secret shows nowhere, however its use fails", async ({ ns }) => {
  const marked = "m4rked-s3cret";
  const issuer = await startSource();
  issuer.otherwise = {
    status: 400,
    body: JSON.stringify({ error: "invalid_client", error_description: marked }),
  };
  const echo = ({ headers }: SeenRequest) => ({
    status: 401,
    body: JSON.stringify({ status: "error", error: `rejected: ${headers.authorization}` }),
  });
  ns.load("echo", echo);
  ns.load("page", { body: `<p>${marked}</p>` });
  await ns.secret("marked", { token: marked });
  const token = await ns.authentication("token", fromSecret("marked"));
  const triggers = [
    ns.trigger("echo", BEARER, token),
    ns.trigger("page", BEARER, token),
    ns.trigger(
      "echo",
      { authModes: "basic" },
      await ns.credentials("basic", { username: "me", password: marked }),
    ),
    ns.trigger("echo", BEARER, await ns.credentials("two-lines", { bearerToken: `${marked}\n${marked}` })),
    ns.trigger("echo", { authModes: "tls" }, await ns.credentials("no-pem", { cert: marked, key: marked })),
    ns.trigger(
      "echo",
      { authModes: "oauth" },
      await ns.authentication("oauth", oauth2(issuer.url, "marked")),
    ),
  ];
  await ns.app("web", { spec: { pollingInterval: 5, triggers } });
  await ns.reports("web", "Ready", "False", {
    message: RegExp(triggers.map((_, index) => `triggers\\[${index}\\]`).join(".*")),
  });
  await ns.reports("web", "HPAActive", "False");
  await ns.event("web", "KEDAScalerFailed");
  expect(ns.queries("page")[0]!.headers.authorization).toContain(marked);

  const places = {
    status: await ns.object("web"),
    hpa: await ns.hpa("web"),
    events: await cluster.list(ns.path("events.k8s.io/v1", "events")),
    errors: await Promise.all(triggers.map((_, index) => ns.read("web", `s${index}-prometheus`))),
    metrics: await upbeat.replica.scrape(),
    log: upbeat.replica.log(),
  };
  const spellings = RegExp(
    `.{0,200}(${[marked, btoa(marked), btoa(`me:${marked}`)].join("|").replaceAll("=", "")})`,
  );
  for (const [place, content] of Object.entries(places))
    expect(spellings.exec(JSON.stringify(content))?.[0], place).toBeUndefined();
});

test.concurrent(
  "a store's value reaches the source, but a tenant gets no sign-in as upbeat",
  async ({ ns }) => {
    const vault = await startVendors([() => ({ json: { data: { token: "from-vault" } } })]);
    cluster.onStop(() => vault.close());
    const secrets = [{ parameter: "bearerToken", path: "kv/metrics", key: "token" }];
    const logins = {
      web: { authentication: "token", credential: { token: "own" } },
      stray: { authentication: "kubernetes", mount: "k8s", role: "any" },
    };
    for (const [name, login] of Object.entries(logins)) {
      const auth = await ns.authentication(name, {
        hashiCorpVault: { address: vault.url, secrets, ...login },
      });
      await ns.app(name, { spec: { triggers: [ns.trigger(name, BEARER, auth)] } });
    }
    expect((await firstRequest(ns, "web")).headers.authorization).toBe("Bearer from-vault");
    await ns.reports("stray", "Ready", "False", { message: /hashiCorpVault.*--allow-secret-store/ });
  },
);
