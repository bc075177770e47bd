import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import {
  entra,
  googleKey,
  googleSecrets,
  googleTokens,
  keyVault,
} from "../../../dev/servers/vendors/clouds.ts";
import type { Answer, Mock } from "../../../dev/servers/vendors/server.ts";
import { LEAST_STORE_INTERVAL_MS, STORE_INTERVAL_MS } from "../../../src/credentials/stores/cache.ts";
import { fromSecret, resolverOf, type Place } from "../../support/secret-stores.ts";
import { withVendors } from "../../support/vendors.ts";

afterEach(() => void vi.unstubAllEnvs());

async function start(mocks: Mock[], specAt: (url: string) => object, place: Partial<Place> = {}) {
  const { network, url, requests } = await withVendors(mocks);
  return { ...(await resolverOf(specAt(url), { network, ...place })), requests };
}

const PASSWORD = [{ parameter: "password", path: "kv/db", key: "password" }];
const byToken = (address: string) => ({
  hashiCorpVault: { address, authentication: "token", credential: { token: "t" }, secrets: PASSWORD },
});
const stored = (password: string): Answer => ({ json: { data: { password } } });

async function scriptedVault() {
  const vault = { answer: stored("first"), reads: 0 };
  const mock: Mock = ({ method }) => (method === "GET" ? (vault.reads++, vault.answer) : { status: 400 });
  return { vault, ...(await start([mock], byToken)) };
}

test("a store is read once in an interval, and a rotation follows", async () => {
  const { vault, outcome, wait } = await scriptedVault();
  await Promise.all([outcome(), outcome()]);
  vault.answer = stored("second");
  wait(STORE_INTERVAL_MS - 60_000);
  expect([await outcome(), vault.reads]).toEqual([{ password: "first" }, 1]);
  wait(60_000);
  await expect.poll(() => outcome()).toEqual({ password: "second" });
  expect(vault.reads).toBe(2);
});

test("a value that a source refuses is read again soon, but not at each refusal", async () => {
  const { vault, outcome, wait } = await scriptedVault();
  await outcome();
  vault.answer = stored("second");
  wait(LEAST_STORE_INTERVAL_MS);
  expect([await outcome(true), await outcome(true), vault.reads]).toEqual([
    { password: "second" },
    { password: "second" },
    2,
  ]);
});

test("a store that is down leaves the value in use, and one that refuses us ends it", async () => {
  const { vault, outcome, wait } = await scriptedVault();
  await outcome();
  vault.answer = { status: 503 };
  wait(STORE_INTERVAL_MS);
  expect([await outcome(true), await outcome(), vault.reads]).toEqual([
    { password: "first" },
    { password: "first" },
    2,
  ]);
  vault.answer = { status: 403 };
  wait(LEAST_STORE_INTERVAL_MS);
  await expect
    .poll(() => outcome())
    .toMatch(/^credentials: TriggerAuthentication shop\/auth: hashiCorpVault: cannot read "kv\/db": .*403/);
});

test.each<[Answer, RegExp]>([
  [{ status: 503 }, /^connection: .*sealed/],
  [{ status: 404 }, /^credentials: .*no secret at the path/],
  [stored(" "), /^credentials: .*no text under the key "password"/],
  [{ json: { data: { other: "MARKED" } } }, /^credentials: .*no text under the key "password"; [^M]*$/],
])("%j is an error, never an empty password", async (answer, message) => {
  expect(await (await start([() => answer], byToken)).outcome()).toMatch(message);
});

test("upbeat's own token goes to Vault only for an administrator's object, or to an address of their flag", async () => {
  const folder = mkdtempSync(join(tmpdir(), "upbeat-vault-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "token"), "own.signed.token\n");
  writeFileSync(join(folder, "other"), "a private key");
  vi.stubEnv("VAULT_TOKEN", "own-vault-token");
  const mock: Mock = ({ method }) =>
    method === "POST" ? { json: { auth: { client_token: "t" } } } : stored("p");
  const login = (file: string) => ({
    authentication: "kubernetes",
    mount: "k8s",
    role: "r",
    credential: { serviceAccount: join(folder, file) },
  });
  async function sent(how: object, place: Partial<Place>) {
    const { outcome, requests } = await start(
      [mock],
      (address) => ({ hashiCorpVault: { address, secrets: PASSWORD, ...how } }),
      place,
    );
    return [await outcome(), /own\.signed\.token|own-vault-token|private key/.test(JSON.stringify(requests))];
  }
  for (const how of [login("token"), { authentication: "token" }]) {
    expect(await sent(how, {})).toEqual([expect.stringContaining("--allow-secret-store"), false]);
    expect(await sent(how, { allowedStores: ["vault.test"] })).toEqual([
      expect.stringContaining("--allow-secret-store"),
      false,
    ]);
    expect(await sent(how, { allowedStores: ["127.0.0.1"] })).toEqual([{ password: "p" }, true]);
    expect(await sent(how, { cluster: true })).toEqual([{ password: "p" }, true]);
  }
  expect(await sent(login("other"), { cluster: true })).toEqual([
    expect.stringContaining("no ServiceAccount's token"),
    false,
  ]);
  const asUpbeat = { ...login("token"), credential: { serviceAccountName: "upbeat" } };
  expect(await sent(asUpbeat, { cluster: true })).toEqual([expect.stringContaining("pose as upbeat"), false]);
});

test("a token file named like a ServiceAccount does not get that account's login", async () => {
  const mock: Mock = ({ method }) =>
    method === "POST" ? { json: { auth: { client_token: "t" } } } : stored("p");
  const { network, url: address } = await withVendors([mock]);
  async function read(credential: object) {
    const login = { authentication: "kubernetes", mount: "k8s", role: "r", credential };
    const spec = { hashiCorpVault: { address, secrets: PASSWORD, ...login } };
    return (await resolverOf(spec, { network, token: "a.b.c", allowedStores: ["127.0.0.1"] })).outcome();
  }
  expect(await read({ serviceAccountName: "reader" })).toEqual({ password: "p" });
  expect(await read({ serviceAccount: "shop/reader" })).toEqual(
    expect.stringContaining("no ServiceAccount's token"),
  );
});

test.each([
  {
    awsSecretManager: {
      region: "eu-west-1",
      podIdentity: { provider: "aws" },
      secrets: [{ parameter: "token", name: "a" }],
    },
  },
  { gcpSecretManager: { podIdentity: { provider: "gcp" }, secrets: [{ parameter: "token", id: "a" }] } },
  {
    azureKeyVault: {
      vaultUri: "https://a.vault.azure.net",
      podIdentity: { provider: "azure-workload" },
      secrets: [{ parameter: "token", name: "a" }],
    },
  },
])("a tenant cannot read a store with upbeat's cloud identity: %j", async (spec) => {
  const { outcome, requests } = await start([], () => spec);
  expect([await outcome(), requests]).toEqual([
    expect.stringMatching(/^credentials: .*--allow-secret-store/),
    [],
  ]);
});

test("what a ClusterTriggerAuthentication reads from a store is bound like any other secret", async () => {
  const mock: Mock = () => ({ json: { data: { password: "p", host: "db.shop", port: 5432 } } });
  const secrets = ["password", "host", "port"].map((key) => ({ parameter: key, path: "kv/db", key }));
  const { resolve } = await start(
    [mock],
    (url) => ({ hashiCorpVault: { ...byToken(url).hashiCorpVault, secrets } }),
    { cluster: true },
  );
  expect((await resolve()).allowedSources).toEqual(["db.shop:5432"]);
});

test("Key Vault is read as a service principal", async () => {
  const vault =
    (...secrets: object[]) =>
    () => ({
      azureKeyVault: {
        vaultUri: "https://shop.vault.azure.net/",
        credentials: { tenantId: "tenant", clientId: "client", clientSecret: fromSecret("secret") },
        secrets,
      },
    });
  const read = async (spec: () => object, secret = "secret") =>
    (await start([entra, keyVault({ db: "new", "db/v1": "old" })], spec, { login: { secret } })).outcome();
  const both = vault({ parameter: "a", name: "db" }, { parameter: "b", name: "db", version: "v1" });
  expect(await read(both)).toEqual({ a: "new", b: "old" });
  expect(await read(both, "wrong")).toMatch(/^credentials: .*invalid_client/);
  expect(await read(vault({ parameter: "a", name: "gone" }))).toMatch(/^credentials: .*no such secret/);
});

test("Google's Secret Manager is read in the key's project", async () => {
  const login = { key: googleKey() };
  const read = async (...secrets: object[]) => {
    const spec = { gcpSecretManager: { credentials: { clientSecret: fromSecret("key") }, secrets } };
    return (
      await start([googleTokens, googleSecrets({ "db/latest": "new", "db/1": "old" })], () => spec, { login })
    ).outcome();
  };
  expect(await read({ parameter: "a", id: "db" }, { parameter: "b", id: "db", version: "1" })).toEqual({
    a: "new",
    b: "old",
  });
  expect(await read({ parameter: "a", id: "gone" })).toMatch(/^credentials: .*no such secret/);
});
