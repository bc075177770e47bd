import { randomBytes } from "node:crypto";
import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { createServer } from "node:https";
import type { AddressInfo, Server } from "node:net";
import tls from "node:tls";
import { expect, onTestFinished, test } from "vitest";
import { ApiError } from "../../../src/kube/errors.ts";
import type { KubeApi } from "../../../src/kube/types.ts";
import { hostAndPort, isVacant, ownAddress } from "../../../src/peers/address.ts";
import { answer, dial, type Connection } from "../../../src/peers/handshake.ts";
import { StreamKey } from "../../../src/peers/key.ts";
import { issue } from "../../support/certificates.ts";
import { systemClock as clock } from "../../../src/telemetry/clock.ts";
import { pass, startClock, stopClock } from "../kube/clock.ts";

const { cert, key } = await issue();
const KEY = randomBytes(32);
const [LEADER, FOLLOWER] = [
  { name: "a", address: "10.0.0.1:6443" },
  { name: "b", address: undefined },
];
const follow = (address: string, own = KEY) => dial(address, FOLLOWER, { findOrMake: async () => own });

async function listen(server: Server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

async function leader(isLeading = true) {
  const admitted: Connection[] = [];
  const onUpgrade = async (request: IncomingMessage) => {
    const connection = await answer(request, LEADER, { find: async () => KEY }, () => isLeading);
    if (connection) admitted.push(connection);
    connection?.socket.end("snapshot");
  };
  const address = await listen(
    createServer({ cert, key }).on("upgrade", (request) => void onUpgrade(request)),
  );
  return { address, admitted };
}

test("replicas with one key know each other, and lose no byte that follows the handshake", async () => {
  const { address, admitted } = await leader();
  const { peer, socket } = await follow(address);
  expect([peer, admitted[0]?.peer]).toEqual([LEADER, FOLLOWER]);
  expect((await socket.toArray()).join("")).toBe("snapshot");
});

test("a caller with another key is refused, and so is a replica by one that does not lead", async () => {
  const [leading, following] = [await leader(), await leader(false)];
  await expect(follow(leading.address, randomBytes(32))).rejects.toThrow("does not take this replica's key");
  await expect(follow(following.address)).rejects.toThrow("does not lead");
  expect([...leading.admitted, ...following.admitted]).toEqual([]);
});

test("a server that sends the follower's own proof back is not followed", async () => {
  const mirror = createServer({ cert, key }).on("upgrade", ({ headers }, socket) => {
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${String(value)}\r\n`);
    socket.on("error", () => undefined).end(`HTTP/1.1 101 Switching Protocols\r\n${lines.join("")}\r\n`);
  });
  await expect(follow(await listen(mirror))).rejects.toThrow("could not prove");
});

test("a relay that opens the TLS gets no stream, even with the serving certificate", async () => {
  const { address, admitted } = await leader();
  const relay = tls.createServer({ cert, key }, (near) => {
    const far = tls.connect({ ...hostAndPort(address), rejectUnauthorized: false });
    for (const socket of [near, far]) socket.on("error", () => undefined);
    near.pipe(far).pipe(near);
  });
  await expect(follow(await listen(relay))).rejects.toThrow("does not take this replica's key");
  expect(admitted).toEqual([]);
});

test("a port is vacant only once it is closed", async () => {
  const server = createServer({ cert, key });
  const address = await listen(server);
  expect(await isVacant(address)).toBe(false);
  await once(server.close(), "close");
  expect(await isVacant(address)).toBe(true);
});

test("the key is made once, read at most once a second, outlasts an outage, and goes with its Secret", async () => {
  startClock();
  onTestFinished(stopClock);
  const api = { secret: undefined as object | undefined, isDown: false, reads: 0 };
  const request = async (method: string, _path: string, { body }: { body?: object }) => {
    if (api.isDown) throw new Error("refused");
    if (method === "POST") return (api.secret = body);
    api.reads++;
    return api.secret ?? Promise.reject(new ApiError(404, "not found"));
  };
  const [ours, theirs] = [1, 2].map(() => new StreamKey({ clock, request } as KubeApi, "upbeat")) as [
    StreamKey,
    StreamKey,
  ];
  const made = await theirs.findOrMake();
  for (let knock = 0; knock < 10; knock++) expect(await ours.find()).toEqual(made);
  expect(api.reads).toBe(2);
  api.isDown = true;
  await pass(2000);
  expect(await ours.find()).toEqual(made);
  Object.assign(api, { isDown: false, secret: undefined });
  await pass(2000);
  expect(await ours.find()).toBeUndefined();
  api.secret = { data: { key: "" } };
  await expect(theirs.findOrMake()).rejects.toThrow("holds no key");
});

test.each([
  ["127.0.0.1", "10.0.0.5", "127.0.0.1:6443"],
  ["0.0.0.0", "10.0.0.5", "10.0.0.5:6443"],
  ["::", "fd00::5", "[fd00::5]:6443"],
  [undefined, "", undefined],
])("bound to %s, with the pod IP %j, a replica is at %s", (bindAddress, podIp, expected) => {
  expect(ownAddress({ bindAddress, podIp, port: 6443 })).toBe(expected);
});
