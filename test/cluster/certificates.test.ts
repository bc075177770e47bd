import { X509Certificate } from "node:crypto";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { parseAllDocuments } from "yaml";
import { PACKAGE_ROOT } from "../../dev/package-root.ts";
import { freePort } from "../../dev/machine/ports.ts";
import {
  API_SERVICES,
  EXPLAIN_API_SERVICE,
  EXTERNAL_METRICS_API_SERVICE,
  pathOf,
} from "../../src/kube/resources.ts";
import { authoritiesIn, HOLDERS, slotsOf, type RawHolder } from "../../src/tls/bundle-holders.ts";
import type { CertificateOptions } from "../../src/tls/certificates.ts";
import { call, startSecuredServer } from "../support/api-server.ts";
import {
  eventually,
  EXTERNAL_METRICS,
  FaultProxy,
  issueCertificate,
  sleep,
  stage,
  stays,
} from "../support/stage.ts";

const SECRET = "/api/v1/namespaces/upbeat/secrets/upbeat-tls";
const EXTERNAL = pathOf(API_SERVICES, undefined, EXTERNAL_METRICS_API_SERVICE);
const DEPTH = `${EXTERNAL_METRICS}/namespaces/default/depth`;
const hosts = ["upbeat.upbeat.svc"];

const { test, cluster, upbeat } = await stage({ start: false, controllers: false });
type Server = Awaited<ReturnType<typeof startSecuredServer>>;
let endpoints: Server[] = [];
let turn = 0;
const service = await FaultProxy.start(() => endpoints[turn++ % endpoints.length]?.port, upbeat.port);
cluster.onStop(() => service.close());

async function start(count: number, options?: Partial<CertificateOptions>) {
  const one = async () => startSecuredServer(upbeat.replica.kubeconfig, await freePort(), options);
  const servers = await Promise.all(Array.from({ length: count }, one));
  onTestFinished(async () => void (await Promise.all(servers.map((server) => server.stop()))));
  endpoints = servers;
  await upbeat.available();
  // "Available" may be left from the test before, while kube-apiserver has yet to learn of a first CA.
  await eventually(async () => expect((await cluster.send("GET", DEPTH)).status).toBe(200));
  return servers as [Server, ...Server[]];
}

async function secretText(key: string) {
  return atob((await cluster.api<{ data: Record<string, string> }>("GET", SECRET)).data[key]!);
}

async function bundles() {
  const holders = HOLDERS.map(({ resource, name }) =>
    cluster.api<RawHolder>("GET", pathOf(resource, undefined, name)),
  );
  const slots = (await Promise.all(holders)).flatMap((raw) =>
    slotsOf(raw, { namespace: "upbeat", name: "upbeat" }),
  );
  expect(slots.length).toBeGreaterThanOrEqual(HOLDERS.length);
  return slots.map(({ bundle }) => authoritiesIn(bundle));
}

/** Reads through kube-apiserver all the while. With `handshakes`, every read needs a new connection. */
async function underLoad(work: () => Promise<unknown>, { handshakes = true } = {}) {
  if (handshakes) for (const server of endpoints) server.drain();
  const outcomes: string[] = [];
  let running = true;
  const readers = [0, 1].map(async () => {
    for (; running; await sleep(25)) {
      const { status, body } = await cluster.send("GET", DEPTH);
      outcomes.push(status === 200 ? "ok" : `${status} ${JSON.stringify(body)}`);
    }
  });
  await work().finally(() => (running = false));
  await Promise.all(readers);
  expect(new Set(outcomes)).toEqual(new Set(["ok"]));
}

const serves = (servers: Server[], cert: string) =>
  eventually(() => servers.forEach(({ certificate }) => expect(certificate.current().cert).toBe(cert)));

test("replicas that start together agree on one CA and publish it everywhere", async () => {
  const servers = await start(3);
  await serves(servers, await secretText("tls.crt"));
  const ca = authoritiesIn(await secretText("ca.crt"));
  for (const bundle of await bundles()) expect(bundle).toEqual(ca);
  expect(servers[0].certificate.report()).toMatchObject({ source: "secret", caBundleProblems: [] });
});

test("a caBundle is repaired only where the Service is ours, and a rival writer is reported", async () => {
  const [{ certificate }] = await start(1);
  const spec = async (path = EXTERNAL) => (await cluster.api<RawHolder>("GET", path)).spec!;
  const { caBundle } = await spec();
  const spoil = () =>
    cluster.api("PATCH", EXTERNAL, { spec: { caBundle: null, insecureSkipTLSVerify: true } });
  await spoil();
  await eventually(async () => expect(await spec()).toMatchObject({ caBundle }));
  expect((await spec()).insecureSkipTLSVerify).toBeUndefined();

  const explain = pathOf(API_SERVICES, undefined, EXPLAIN_API_SERVICE);
  await cluster.api("PATCH", explain, { spec: { service: { name: "another" }, caBundle: null } });
  await stays(async () => expect((await spec(explain)).caBundle).toBeUndefined(), { seconds: 1 });
  await cluster.api("PATCH", explain, { spec: { service: { name: "upbeat" } } });

  await eventually(async () => {
    await spoil();
    expect(certificate.report().caBundleProblems).toEqual([
      expect.stringMatching(/another writer.*external\.metrics/),
    ]);
  });
  await stays(async () => expect((await spec()).caBundle).toBeUndefined(), { seconds: 1 });
  await eventually(async () => expect(await spec()).toMatchObject({ caBundle }));
});

test("a deleted Secret is replaced without waiting for a poll, and with no failed read", async () => {
  const servers = await start(2);
  // By then each replica has settled, and looks again only after a minute.
  await sleep(3000);
  const leaked = await secretText("ca.crt");
  await underLoad(async () => {
    await cluster.api("DELETE", SECRET);
    await eventually(async () => expect(await secretText("ca.crt")).not.toBe(leaked), { seconds: 40 });
    await serves(servers, await secretText("tls.crt"));
  });
});

test("the serving certificate and then the CA rotate with no failed read", async () => {
  await cluster.api("DELETE", SECRET);
  const servers = await start(2, { lifetimeMs: 18_000 });
  const first = await secretText("ca.crt");
  const served = new Set<string>();
  const isUnderFirst = (cert: string) =>
    new X509Certificate(cert).verify(new X509Certificate(first).publicKey);
  await underLoad(() =>
    eventually(
      async () => {
        const current = servers.map(({ certificate }) => certificate.current().cert);
        for (const cert of current) served.add(cert);
        expect(current.filter(isUnderFirst)).toEqual([]);
        expect((await bundles()).flat()).not.toContain(authoritiesIn(first)[0]);
      },
      { seconds: 180 },
    ),
  );
  expect([...served].filter(isUnderFirst).length).toBeGreaterThan(1);
});

test("files are reloaded, under a new CA too, and a half-written set is passed over", async () => {
  const [oldCa, newCa] = [await issueCertificate("old-ca"), await issueCertificate("new-ca")];
  const first = await issueCertificate("upbeat", { signer: oldCa, hosts });
  const next = await issueCertificate("upbeat", { signer: newCa, hosts });
  const { certFile, keyFile } = cluster.writeKeyPair("own", first);
  const files = { cert: certFile, key: keyFile, ca: cluster.write("own-ca.crt", oldCa.cert) };
  const servers = await start(2, { files, lifetimeMs: 15_000 });
  await underLoad(async () => {
    cluster.write("own.crt", next.cert);
    await eventually(() => expect(servers[0].certificate.report().renewalProblem).toMatch("own.key is not"));
    await serves(servers, first.cert);
    cluster.write("own.key", next.key);
    cluster.write("own-ca.crt", newCa.cert);
    await serves(servers, next.cert);
    await sleep(500);
  });
});

test("a replica that drains and stops fails no read", async () => {
  const [leaving] = await start(1);
  const staying = await startSecuredServer(upbeat.replica.kubeconfig, await freePort());
  onTestFinished(staying.stop);
  await underLoad(
    async () => {
      await sleep(500);
      leaving.drain();
      endpoints = [staying];
      await sleep(500);
      await leaving.stop();
      await sleep(500);
    },
    { handshakes: false },
  );
});

test("the front-proxy CA rotates with no failed read, and the old one then vouches for nobody", async () => {
  const [{ port }] = await start(1);
  const { "front-proxy-ca": oldCa, "front-proxy-client": oldClient } = cluster.certificates;
  const newCa = await issueCertificate("front-proxy-ca");
  const newClient = await issueCertificate("front-proxy-client", { signer: newCa });
  const headers = { "x-remote-user": "admin", "x-remote-group": "system:masters" };
  const gets = (client: object, status: number) =>
    eventually(async () =>
      expect((await call({ port, path: DEPTH, headers, ...client })).status).toBe(status),
    );
  await gets(newClient, 401);
  await underLoad(
    async () => {
      cluster.write("front-proxy-ca.crt", oldCa.cert + newCa.cert);
      await gets(newClient, 200);
      cluster.writeKeyPair("front-proxy-client", newClient);
      cluster.write("front-proxy-ca.crt", newCa.cert);
      await sleep(3000);
      // kube-apiserver leaves a CA in the ConfigMap until it expires.
      await eventually(async () => {
        await cluster.api(
          "PATCH",
          "/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication",
          {
            data: { "requestheader-client-ca-file": newCa.cert },
          },
        );
        expect((await call({ port, path: DEPTH, headers, ...oldClient })).status).toBe(401);
      });
      await sleep(500);
    },
    { handshakes: false },
  );
});

test.each(["cert-manager", "bring-your-own"])(
  "the %s overlay mounts the files that its flags name",
  async (name) => {
    const { stdout } = await cluster.kubectl(["kustomize", join(PACKAGE_ROOT, "certs", name)]);
    const objects = parseAllDocuments(stdout).map((document) => document.toJS());
    const { containers, volumes } = objects.find(({ kind }) => kind === "Deployment").spec.template.spec;
    const volume = volumes.find((it: { secret?: object }) => it.secret);
    const { mountPath } = containers[0].volumeMounts.find((it: { name: string }) => it.name === volume.name);
    const flags = [
      `--tls-cert-file=${mountPath}/tls.crt`,
      `--tls-key-file=${mountPath}/tls.key`,
      `--tls-ca-file=${mountPath}/ca.crt`,
    ];
    expect(containers[0].args).toEqual(expect.arrayContaining(["serve", ...flags]));
    const issued = objects.filter(({ spec }) => spec?.secretName === volume.secret.secretName);
    expect(issued.map(({ spec }) => spec.dnsNames)).toEqual(name === "cert-manager" ? [hosts] : []);
  },
);
