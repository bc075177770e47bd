import { once } from "node:events";
import { createServer, type Server } from "node:net";
import { createServer as createTlsServer } from "node:tls";
import { expect, onTestFinished, test } from "vitest";
import { issueCertificate } from "../../../dev/cluster/pki.ts";
import { listen } from "../../../dev/machine/ports.ts";
import { Dialer, MAX_SOCKETS_PER_CLIENT, type DialRules } from "../../../src/net/dialer.ts";
import { Network } from "../../../src/net/network.ts";

function dialer(rules: DialRules = {}, address = "127.0.0.1") {
  const life = new AbortController();
  onTestFinished(() => life.abort());
  const network = new Network({ allowedSources: [], caDirectories: [], lookup: async () => [address] });
  return Object.assign(new Dialer(network, rules, life.signal), { life });
}

function started(server: Server = createServer()) {
  onTestFinished(() => void server.close());
  return listen(server.on("connection", (socket) => socket.on("error", () => undefined)));
}

test("dials the vetted address of a name, and ends its sockets with the client", async () => {
  const [port, mine] = [await started(), dialer()];
  const socket = await mine.dial("db.test", port);
  mine.life.abort();
  await once(socket, "close");
  await expect(mine.dial("db.test", port)).rejects.toThrow("was closed");
});

test("refuses what the guard or an allow list does, and what is no address", async () => {
  await expect(dialer({}, "169.254.0.9").vet("db.test", 1)).rejects.toMatchObject({ kind: "forbidden" });
  const bound = dialer({ allowedSources: ["db.test"] });
  await expect(bound.dial("other.test", await started())).rejects.toMatchObject({ kind: "forbidden" });
  await expect(dialer().vet("/run/db.sock", 1)).rejects.toThrow("not a host and a port");
  await expect(dialer().vet("db.test", 0)).rejects.toThrow("not a host and a port");
});

test("checks a certificate against the name that was asked for", async () => {
  const ca = await issueCertificate("ca");
  const port = await started(
    createTlsServer(await issueCertificate("db", { signer: ca, hosts: ["db.test"] })),
  );
  const trusting = dialer({ tls: { ca: ca.cert } });
  await trusting.dial("db.test", port);
  await trusting.dial("127.0.0.1", port);
  await expect(trusting.dial("other.test", port)).rejects.toThrow("for another name");
  await expect(dialer({ tls: {} }).dial("db.test", port)).rejects.toThrow("not trusted");
  await dialer({ tls: { unsafeSsl: true } }).dial("other.test", port);
});

test("bounds the sockets of one client", async () => {
  const [port, mine] = [await started(), dialer()];
  await Promise.all(Array.from({ length: MAX_SOCKETS_PER_CLIENT }, () => mine.dial("db.test", port)));
  await expect(mine.dial("db.test", port)).rejects.toThrow(`over ${MAX_SOCKETS_PER_CLIENT} connections`);
});
