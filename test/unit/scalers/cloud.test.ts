import { generateKeyPairSync } from "node:crypto";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeEach, expect, test, vi } from "vitest";
import { sign } from "../../../src/identity/sigv4.ts";
import { issue } from "../../support/certificates.ts";
import { connectPrometheus, failureOf, listen, testNetwork, vector } from "../../support/http-source.ts";

vi.setConfig({ testTimeout: 60_000 });

const trusting = (url: string) => ({ network: testNetwork({ identityRecipients: [url] }) });

let home: string;
const stub = (variables: Record<string, string>) =>
  Object.entries(variables).forEach(([name, value]) => vi.stubEnv(name, value));

// The libraries must find none of the machine's own credentials, and probe for none.
beforeEach(async () => {
  home = await mkdtemp(join(tmpdir(), "upbeat-cloud-"));
  await writeFile(join(home, "token"), "federated");
  for (const name of Object.keys(process.env)) {
    if (/^(AWS|AZURE|GOOGLE|GCE|GCLOUD|CLOUDSDK)_|_PROXY$/i.test(name)) vi.stubEnv(name, undefined);
  }
  stub({
    HOME: home,
    AWS_EC2_METADATA_DISABLED: "true",
    METADATA_SERVER_DETECTION: "none",
    GOOGLE_CLOUD_PROJECT: "p",
  });
  return () => {
    vi.unstubAllEnvs();
    return rm(home, { recursive: true });
  };
});

// From the AWS Signature Version 4 test suite: get-vanilla-query-order-key-case and post-x-www-form-urlencoded.
test.each([
  [
    { method: "GET", path: "/?Param2=value2&Param1=value1", headers: {} },
    "b97d918cfa904a5beff61c982a1b6f458b799221646efd99d3219ec94cdf2500",
  ],
  [
    {
      method: "POST",
      path: "/",
      headers: { "content-type": "application/x-www-form-urlencoded" },
      body: "Param1=value1",
    },
    "ff11897932ad3f4e8b18135d722051e5ac45fc38421b1da7b9d196a0fe09473a",
  ],
] as const)("SigV4 matches published vector %#", async (request, signature) => {
  const credentials = {
    accessKeyId: "AKIDEXAMPLE",
    secretAccessKey: "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY",
  };
  const scope = {
    credentials,
    region: "us-east-1",
    service: "service",
    date: new Date("2015-08-30T12:36:00Z"),
  };
  expect((await sign("https://example.amazonaws.com", request, scope)).authorization).toContain(
    `Signature=${signature}`,
  );
});

test("AWS keys sign for aps, and half a key is named", async () => {
  const { url, requests } = await listen();
  const metadata = { serverAddress: url, awsRegion: "eu-west-1" };
  await connectPrometheus(metadata, {
    parameters: { awsAccessKeyId: "ID", awsSecretAccessKey: "s", awsSessionToken: "t" },
  }).read();
  await connectPrometheus(
    { ...metadata, awsAccessKeyID: "ID", awsSecretAccessKeyFromEnv: "KEY" },
    { environment: { KEY: "s" } },
  ).read();
  for (const { headers } of requests)
    expect(headers.authorization).toMatch(/Credential=ID\/\d{8}\/eu-west-1\/aps\//);
  expect(requests.map(({ headers }) => headers["x-amz-security-token"])).toEqual(["t", undefined]);
  expect(() => connectPrometheus(metadata, { parameters: { awsAccessKeyID: "ID" } })).toThrow(
    "awsSecretAccessKey",
  );
});

test.each(["AssumeRoleWithWebIdentity", "AssumeRole"])("an AWS role is taken once by %s", async (action) => {
  const sts = await listen(({ form }, response) => {
    if (form.get("Action") !== action)
      return response
        .writeHead(403)
        .end("<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>");
    const expiry = new Date(Date.now() + 3_600_000).toISOString();
    const keys = `<AccessKeyId>ROLE</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken><Expiration>${expiry}</Expiration>`;
    return response.end(
      `<${action}Response><${action}Result><Credentials>${keys}</Credentials></${action}Result></${action}Response>`,
    );
  });
  stub({
    AWS_ENDPOINT_URL: sts.url,
    AWS_WEB_IDENTITY_TOKEN_FILE: join(home, "token"),
    AWS_ACCESS_KEY_ID: "OWN",
    AWS_SECRET_ACCESS_KEY: "s",
  });
  const { url, requests } = await listen();
  const podIdentity = { provider: "aws", roleArn: `arn:aws:iam::123456789012:role/${action}` } as const;
  const source = connectPrometheus(
    { serverAddress: url, awsRegion: "eu-west-1" },
    { podIdentity },
    trusting(url),
  );
  await source.read();
  await source.read();
  expect(requests[1]!.headers.authorization).toContain("Credential=ROLE/");
  expect(
    sts.requests.filter(({ form }) => form.get("Action") === action).map(({ form }) => form.get("RoleArn")),
  ).toEqual([podIdentity.roleArn]);
});

test.each([
  ["aws", "aps-workspaces.eu-west-1.amazonaws.com", "aps-workspaces.s3-eu-west-1.amazonaws.com"],
  ["gcp", "monitoring.googleapis.com", "monitoring.storage.googleapis.com"],
  ["azure-workload", "a-1b2c.eastus.prometheus.monitor.azure.com", "a.prometheus.monitor.azure.com.test"],
] as const)("our %s identity is bound to its own hosts", (provider, own, foreign) => {
  // Connecting does no I/O, and nothing is read.
  const connect = (serverAddress: string) =>
    connectPrometheus({ serverAddress }, { podIdentity: { provider } });
  expect(connect(`https://${own}`).origin).toBe(`https://${own}`);
  const unchecked = [
    () =>
      connectPrometheus(
        { serverAddress: `https://${own}`, unsafeSsl: "true" },
        { podIdentity: { provider } },
      ),
    () =>
      connectPrometheus(
        { serverAddress: `https://${own}` },
        { podIdentity: { provider }, parameters: { ca: "pem" } },
      ),
  ];
  for (const one of unchecked) expect(one).toThrow("no ca or unsafeSsl");
  expect(() => connect(`http://${own}`)).toThrow("--allow-cloud-identity");
  expect(() => connect(`https://${foreign}`)).toThrow("--allow-cloud-identity");
});

test("a Google key is exchanged for a token, from a parameter or a file", async () => {
  const google = await listen(() => ({ access_token: "issued", expires_in: 3600 }));
  const { url, requests } = await listen();
  const private_key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({
    type: "pkcs8",
    format: "pem",
  });
  const json = JSON.stringify({
    type: "service_account",
    client_email: "a@b.test",
    private_key,
    token_uri: google.url,
  });
  await connectPrometheus(
    { serverAddress: url },
    { parameters: { GoogleApplicationCredentials: json } },
  ).read();
  const claims = JSON.parse(
    Buffer.from(google.requests[0]!.form.get("assertion")!.split(".")[1]!, "base64url").toString(),
  );
  expect(claims).toMatchObject({ iss: "a@b.test", scope: "https://www.googleapis.com/auth/monitoring.read" });

  await writeFile(join(home, "key.json"), json);
  const fromFile = (surroundings = {}) =>
    connectPrometheus(
      { serverAddress: url, credentialsFromEnvFile: "KEY" },
      { environment: { KEY: join(home, "key.json") } },
      surroundings,
    );
  expect(fromFile).toThrow("--allow-cloud-identity");
  await fromFile(trusting(url)).read();
  expect(requests.map(({ headers }) => headers.authorization)).toEqual(["Bearer issued", "Bearer issued"]);
});

test.each(['{"type":"external_account","audience":"MARKED"}', "MARKED"])(
  "%s is no Google key",
  async (json) => {
    const { message } = await failureOf(() =>
      connectPrometheus({}, { parameters: { GoogleApplicationCredentials: json } }),
    );
    expect(message).toMatch(/not a service account's JSON key/);
    expect(message).not.toContain("MARKED");
  },
);

test("Google's pod identity comes from the metadata server, past any proxy", async () => {
  const proxy = await listen();
  stub({ HTTPS_PROXY: proxy.url, NO_PROXY: "", no_proxy: "corp.test" });
  const metadata = await listen((_, response) => {
    response.setHeader("metadata-flavor", "Google");
    return { access_token: "own", expires_in: 3600 };
  });
  stub({ GCE_METADATA_HOST: `127.0.0.1:${metadata.port}`, METADATA_SERVER_DETECTION: "assume-present" });
  const { url, requests } = await listen();
  await connectPrometheus({ serverAddress: url }, { podIdentity: { provider: "gcp" } }, trusting(url)).read();
  expect(requests[0]!.headers.authorization).toBe("Bearer own");
  expect(proxy.sockets.opened).toBe(0);
  expect(process.env.NO_PROXY).toContain("corp.test,169.254.169.254,metadata.google.internal.");
});

test("Azure's workload identity asks for the cloud's scope, at the pod's own sign-in host", async () => {
  const entra = await listen(
    ({ method, headers }) => {
      if (method === "POST") return { access_token: "issued", token_type: "Bearer", expires_in: 3600 };
      const base = `https://${headers.host}/tenant`;
      return {
        issuer: `${base}/v2.0`,
        token_endpoint: `${base}/token`,
        authorization_endpoint: `${base}/authorize`,
        jwks_uri: `${base}/keys`,
      };
    },
    await issue({ issuer: await issue() }),
  );
  stub({
    AZURE_AUTHORITY_HOST: entra.url,
    AZURE_TENANT_ID: "tenant",
    AZURE_FEDERATED_TOKEN_FILE: join(home, "token"),
    NODE_TLS_REJECT_UNAUTHORIZED: "0",
  });
  const { url, requests } = await listen();
  const podIdentity = {
    provider: "azure-workload",
    identityId: "client",
    identityAuthorityHost: url,
  } as const;
  await connectPrometheus(
    { serverAddress: url, cloud: "AzureChinaCloud" },
    { podIdentity },
    trusting(url),
  ).read();
  expect(requests.map(({ headers }) => headers.authorization)).toEqual(["Bearer issued"]);
  expect(Object.fromEntries(entra.requests.at(-1)!.form)).toMatchObject({
    client_id: "client",
    client_assertion: "federated",
    scope: expect.stringContaining("https://prometheus.monitor.azure.cn/.default"),
  });
});

test("any identityOwner but pod selects our own AWS identity, as in KEDA", () => {
  // Connecting does no I/O, and nothing is read.
  for (const identityOwner of ["operator", "keda"]) {
    expect(() => connectPrometheus({ identityOwner })).toThrow("upbeat's AWS identity goes only");
  }
  expect(connectPrometheus({ identityOwner: "pod" }).origin).toBe("http://prometheus.test");
});

test("a list of allowed sources, or an annotation, opens nothing to our identity", () => {
  const allowedSources = ["*.test"];
  const credentials = { podIdentity: { provider: "gcp" }, allowedSources } as const;
  expect(() => connectPrometheus({}, credentials, { network: testNetwork({ allowedSources }) })).toThrow(
    "--allow-cloud-identity",
  );
});

test("our Azure identity asks only for a scope that upbeat knows, or that an administrator allows", () => {
  const connect = (azureManagedPrometheusResourceURL: string, identityScopes: string[] = []) =>
    connectPrometheus(
      { cloud: "Private", azureManagedPrometheusResourceURL },
      { podIdentity: { provider: "azure-workload" } },
      { network: testNetwork({ identityRecipients: ["prometheus.test"], identityScopes }) },
    ).origin;
  expect(() => connect("https://management.azure.com/.default")).toThrow("--allow-cloud-scope");
  expect(connect("https://prometheus.monitor.azure.us/.default")).toBe("http://prometheus.test");
  expect(connect("api://metrics/.default", ["api://metrics"])).toBe("http://prometheus.test");
});

test("our own AWS session has one name at every renewal", async () => {
  const sts = await listen((_, response) => response.writeHead(403).end("<ErrorResponse/>"));
  stub({
    AWS_ENDPOINT_URL: sts.url,
    AWS_WEB_IDENTITY_TOKEN_FILE: join(home, "token"),
    AWS_ROLE_ARN: "arn:aws:iam::123456789012:role/upbeat",
  });
  const { url } = await listen();
  const metadata = { serverAddress: url, awsRegion: "eu-south-2", identityOwner: "operator" };
  await failureOf(connectPrometheus(metadata, {}, trusting(url)).read);
  expect(sts.requests[0]!.form.get("RoleSessionName")).toBe("upbeat");
});

test.each([
  ["none", "https://aps-workspaces.eu-west-1.amazonaws.com", true],
  ["none", "http://prometheus.shop.svc", false],
  ["none", "http://none", false],
  ["https://gateway.monitoring.svc", "https://gateway.monitoring.svc", true],
  ["https://gateway.monitoring.svc", "http://gateway.monitoring.svc", false],
  ["10.0.0.0/8", "http://10.1.2.3", true],
  ["10.0.0.0/8", "http://prometheus.shop.svc", false],
])("--allow-cloud-identity=%s lets our identity go to %s: %s", (rule, serverAddress, allowed) => {
  const allowedSources = ["*.svc", "0.0.0.0/0"];
  const network = testNetwork({ allowedSources, identityRecipients: [rule] });
  // Connecting does no I/O, and nothing is read.
  const connect = () =>
    connectPrometheus(
      { serverAddress, awsRegion: "eu-west-1" },
      { podIdentity: { provider: "aws" }, allowedSources },
      { network },
    );
  if (allowed) expect(connect().origin).toBe(serverAddress);
  else expect(connect).toThrow("--allow-cloud-identity");
});

test("a 403 renews the AWS session, and only AWS's own words are repeated", async () => {
  stub({ AWS_ACCESS_KEY_ID: "OLD", AWS_SECRET_ACCESS_KEY: "s", AWS_SESSION_TOKEN: "old-session" });
  let marks: Record<string, string> = { "x-amzn-errortype": "ExpiredTokenException" };
  const { url } = await listen(({ headers }, response) =>
    headers.authorization!.includes("Credential=NEW/")
      ? vector("7")
      : response.writeHead(403, marks).end('{"message":"The token old-session is expired"}'),
  );
  const source = connectPrometheus(
    { serverAddress: url, awsRegion: "eu-north-1" },
    { podIdentity: { provider: "aws" } },
    trusting(url),
  );
  await expect(source.read()).rejects.toThrow(/answered 403: The token \[hidden\] is expired$/);
  marks = {};
  await expect(source.read()).rejects.toThrow(/answered 403$/);
  stub({ AWS_ACCESS_KEY_ID: "NEW" });
  const later = vi.spyOn(performance, "now").mockReturnValue(performance.now() + 6000);
  const reading = source.read().finally(() => later.mockRestore());
  expect((await reading).values).toEqual([7]);
});
