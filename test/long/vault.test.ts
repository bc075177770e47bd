import { afterAll, expect, test } from "vitest";
import { Vault, VAULT_ROOT_TOKEN } from "../../dev/servers/vault.ts";
import { startVendors, type Mock } from "../../dev/servers/vendors/server.ts";
import { STORE_INTERVAL_MS } from "../../src/credentials/stores/cache.ts";
import { testNetwork } from "../support/http-source.ts";
import { resolverOf } from "../support/secret-stores.ts";

const vault = await Vault.start();
afterAll(() => vault.remove());
await vault.write("sys/mounts/old", { type: "kv", options: { version: "1" } });
await vault.write("old/db", { password: "from-v1" });
await vault.write("secret/data/db", { data: { password: "from-v2", username: "shop" } });
await vault.write("sys/policies/acl/reader", { policy: 'path "secret/data/db" { capabilities = ["read"] }' });

const row = (parameter: string, path: string, key = parameter, more = {}) => ({
  parameter,
  path,
  key,
  ...more,
});
const resolver = (secrets: object[], how: object = {}, token?: string) =>
  resolverOf(
    {
      hashiCorpVault: {
        address: vault.url,
        authentication: "token",
        credential: { token: VAULT_ROOT_TOKEN },
        secrets,
        ...how,
      },
    },
    { network: testNetwork(), token },
  );

test("both versions of KV are read, with or without a type", async () => {
  const rows = [
    row("a", "old/db", "password"),
    row("b", "/secret/data/db", "password"),
    row("username", "secret/data/db", "username", { type: "secretV2" }),
  ];
  expect(await (await resolver(rows)).outcome()).toEqual({ a: "from-v1", b: "from-v2", username: "shop" });
});

test("a wrong path, key or token is an error", async () => {
  expect(await (await resolver([row("password", "secret/db")])).outcome()).toMatch(
    /^credentials: .*has data\/ after the mount/,
  );
  expect(await (await resolver([row("other", "old/db")])).outcome()).toMatch(
    /^credentials: .*no text under the key "other"/,
  );
  expect(
    await (await resolver([row("password", "old/db")], { credential: { token: "wrong" } })).outcome(),
  ).toMatch(/^credentials: .*403/);
});

test("a certificate and its key come from one request, and serve for half their life", async () => {
  await vault.write("sys/mounts/pki", { type: "pki" });
  await vault.write("pki/root/generate/internal", { common_name: "shop", key_type: "ec", ttl: "48h" });
  await vault.write("pki/roles/client", { allow_any_name: true, key_type: "ec" });
  const issued = { type: "pki", pkiData: { commonName: "scaler", ttl: "1h" } };
  const { resolve, wait } = await resolver([
    row("cert", "pki/issue/client", "certificate", issued),
    row("key", "pki/issue/client", "private_key", issued),
    row("ca", "pki/issue/client", "ca_chain", issued),
  ]);
  const { parameters } = await resolve();
  await expect(testNetwork().secureContext(parameters)).resolves.toBeDefined();
  wait(2 * STORE_INTERVAL_MS);
  expect((await resolve()).parameters).toEqual(parameters);
  wait(1_800_000);
  await expect
    .poll(async () => (await resolve()).parameters.cert, { timeout: 30_000 })
    .not.toBe(parameters.cert);
});

test("a ServiceAccount signs in once, and reads only what its role may", async () => {
  const username = "system:serviceaccount:shop:reader";
  const review: Mock = () => ({ json: { status: { authenticated: true, user: { username, uid: "1" } } } });
  const apiServer = await startVendors([review]);
  await vault.write("sys/auth/k8s", { type: "kubernetes" });
  await vault.write("auth/k8s/config", { kubernetes_host: apiServer.url, disable_local_ca_jwt: true });
  await vault.write("auth/k8s/role/reader", {
    bound_service_account_names: "reader",
    bound_service_account_namespaces: "shop",
    token_policies: "reader",
  });
  const claims = {
    sub: username,
    iat: Math.floor(Date.now() / 1000),
    exp: 4e9,
    "kubernetes.io": { namespace: "shop", serviceaccount: { name: "reader", uid: "1" } },
  };
  const token = [{ alg: "RS256" }, claims, "signature"]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  const read = async (path: string, role = "reader") =>
    (
      await resolver(
        [row("password", path)],
        { authentication: "kubernetes", mount: "k8s", role, credential: { serviceAccountName: "reader" } },
        token,
      )
    ).outcome();
  try {
    expect([await read("secret/data/db"), await read("secret/data/db")]).toEqual([
      { password: "from-v2" },
      { password: "from-v2" },
    ]);
    expect(apiServer.requests).toHaveLength(1);
    expect(await read("old/db")).toMatch(/^credentials: .*policies do not cover/);
    expect(await read("secret/data/db", "other")).toMatch(/^credentials: .*check mount and role/);
  } finally {
    apiServer.close();
  }
});
