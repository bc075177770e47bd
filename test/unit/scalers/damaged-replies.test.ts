import { createServer as createHttp2Server } from "node:http2";
import { setTimeout as pause } from "node:timers/promises";
import { createSecureContext } from "node:tls";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import pLimit from "p-limit";
import { expect, onTestFinished, test, vi } from "vitest";
import { listen } from "../../../dev/machine/ports.ts";
import { Network } from "../../../src/net/network.ts";
import { Channels } from "../../../src/scalers/external/channels.ts";
import { findScaler } from "../../../src/scalers/index.ts";
import { issue } from "../../support/certificates.ts";
import { DAMAGE, DamagingProxy, type Plan, type ProxyTls } from "../../support/damage.ts";
import { ScriptedKafka } from "../../support/scripted-kafka.ts";
import * as scripted from "../../support/scripted-servers.ts";
import { oneProcess, outcomeOf, serveBytes } from "../../support/stores.ts";
import { connectTrigger } from "../../support/triggers.ts";

// For a longer search: FUZZ_RUNS=5000 FUZZ_SEED=7 npx vitest run test/unit/scalers/damaged-replies.test.ts
const [RUNS, SEED] = [Number(process.env.FUZZ_RUNS ?? 48), Number(process.env.FUZZ_SEED ?? 22)];
const [VALUE, PASSWORD] = [7, "hunter2"];
const { amqpFrame, bytes, i16, i32, mysqlPackets, postgresMessage } = scripted;

const authority = await issue();
const { cert, key } = await issue({ issuer: authority });
const secureContext = createSecureContext({ cert, key });

type Strings = Record<string, string>;

interface Client {
  /** Starts a server that works, and gives its port. `port` is the one at which upbeat knows it. */
  server(port: number): Promise<number>;
  trigger(address: string, secure: boolean): [type: string, metadata: Strings, parameters?: Strings];
  /** What the protocol lets a server send at any time. */
  strays: Buffer[];
  tlsRequest?: ProxyTls["request"];
}

const AMQP_ERROR = amqpFrame(0, 10, 50, i16(541), 14, "INTERNAL_ERROR", i16(0), i16(0));
const http2Frame = (type: number, stream: number, body: Buffer) =>
  bytes(0, i16(body.length), type, 0, i32(stream), body);
const BODY = JSON.stringify({ depth: VALUE });
const httpClient = (reply: Buffer): Client => ({
  server: () => serveBytes((socket) => socket.on("data", () => socket.end(reply))),
  trigger: (address, secure) => [
    "metrics-api",
    { url: `http${secure ? "s" : ""}://${address}/`, valueLocation: "depth", targetValue: "1" },
  ],
  strays: [
    "100 Continue",
    "101 Switching\r\nconnection: upgrade\r\nupgrade: h2c",
    "103 Hints",
    "204 None",
  ].map((head) => bytes(`HTTP/1.1 ${head}\r\n\r\n`)),
});

const CLIENTS: Record<string, Client> = {
  amqplib: {
    server: () => scripted.scriptedAmqp(VALUE),
    trigger: (address, secure) => [
      "rabbitmq",
      { host: `amqp${secure ? "s" : ""}://u:${PASSWORD}@${address}/`, queueName: "q" },
    ],
    strays: [
      AMQP_ERROR,
      amqpFrame(1, 20, 40, i16(541), 0, i16(0), i16(0)),
      amqpFrame(1, 60, 60, 1, "t", i32(0), i32(1), 0, 0, 0),
      amqpFrame(1, 60, 30, 1, "t", 0),
      amqpFrame(9, 20, 11, i32(0)),
      amqpFrame(0, 10, 60, 0),
      bytes(3, i16(1), i32(1), "x", 0xce),
    ],
  },
  ioredis: {
    server: () =>
      scripted.scriptedRedis((name) =>
        name === "XINFO"
          ? `*1\r\n*6\r\n$4\r\nname\r\n$1\r\ng\r\n+pending\r\n:0\r\n+lag\r\n:${VALUE}`
          : ["AUTH", "SELECT"].includes(name)
            ? "+OK"
            : `:${VALUE}`,
      ),
    trigger: (address, secure) => [
      "redis-streams",
      { address, stream: "s", consumerGroup: "g", lagCount: "1", databaseIndex: "1", enableTLS: `${secure}` },
      { password: PASSWORD },
    ],
    strays: ["-ERR no", "-READONLY no", "*3\r\n+message\r\n+a\r\n+b", ">1\r\n+MOVING", "*-1"].map((line) =>
      bytes(line, "\r\n"),
    ),
  },
  kafka: {
    async server(port) {
      const cluster = await ScriptedKafka.start(1);
      cluster.topics = { orders: [{ end: VALUE + 1 }] };
      cluster.commits = { billing: { orders: [1] } };
      cluster.sasl = { mechanism: "SCRAM-SHA-256", password: PASSWORD };
      cluster.advertised[0]!.port = port;
      return Number(cluster.servers.split(":")[1]);
    },
    trigger: (bootstrapServers, secure) => [
      "kafka",
      { bootstrapServers, consumerGroup: "billing", topic: "orders", tls: secure ? "enable" : "disable" },
      { sasl: "scram_sha256", username: "scaler", password: PASSWORD },
    ],
    strays: [bytes(i32(0)), bytes(i32(4), i32(99))],
  },
  pg: {
    server: () => scripted.scriptedPostgres(VALUE),
    trigger: (address, secure) => [
      "postgresql",
      { query: "select 7", targetQueryValue: "1" },
      { connection: `postgres://u:${PASSWORD}@${address}/d?sslmode=${secure ? "verify-full" : "disable"}` },
    ],
    strays: [
      postgresMessage("E", "SFATAL\0C57P01\0Mbye\0\0"),
      postgresMessage("N", "SNOTICE\0\0"),
      postgresMessage("G", 0, i16(0)),
      postgresMessage("s"),
      postgresMessage("R", i32(5), "salt"),
      postgresMessage("R", i32(10), "SCRAM-SHA-256\0SCRAM-SHA-256-PLUS\0\0"),
      postgresMessage("R", i32(11), "r=a,s=YQ==,i=1"),
      postgresMessage("R", i32(12), "v=YQ=="),
    ],
    tlsRequest: { bytes: 8, answer: "S" },
  },
  mysql2: {
    server: () => scripted.scriptedMysql(() => scripted.mysqlResult(`${VALUE}`)),
    trigger: (address, secure) => [
      "mysql",
      { query: "select 7", queryValue: "1" },
      { connectionString: `u:${PASSWORD}@tcp(${address})/d?tls=${secure}` },
    ],
    strays: [
      mysqlPackets(1, [0xff, 0x1d, 4, "#08S01bye"]),
      mysqlPackets(1, [0xfb, "file"]),
      mysqlPackets(4, [1, 4]),
      mysqlPackets(4, [1, 4], [1, "no key"]),
      mysqlPackets(2, [0xfe, "sha256_password\0", "salt"], [1, "no key"]),
    ],
    tlsRequest: { bytes: 36, answer: "" },
  },
  grpc: {
    server() {
      const server = createHttp2Server((request, response) => {
        const message = bytes(request.url.endsWith("IsActive") ? [8, 1] : [10, 2, 16, VALUE]);
        response.addTrailers({ "grpc-status": "0" });
        response
          .writeHead(200, { "content-type": "application/grpc" })
          .end(bytes(0, i32(message.length), message));
      });
      onTestFinished(() => void server.close());
      return listen(server);
    },
    trigger: (address, secure) => [
      "external",
      { scalerAddress: address, enableTLS: `${secure}` },
      secure ? { caCert: authority.cert } : {},
    ],
    strays: [
      http2Frame(7, 0, bytes(i32(0), i32(11), "too_many_pings")),
      http2Frame(3, 1, i32(2)),
      http2Frame(0, 1, bytes(1, i32(2), "xx")),
      http2Frame(4, 0, bytes(i16(3), i32(0))),
    ],
  },
  undici: httpClient(
    bytes(`HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\nb\r\n${BODY}\r\n0\r\nend: 1\r\n\r\n`),
  ),
  // upbeat pauses a long reply, and the end of this one is that of the connection.
  "undici, with a long reply": httpClient(
    bytes(
      "HTTP/1.1 200 OK\r\ncontent-encoding: gzip\r\nconnection: close\r\n\r\n",
      gzipSync(BODY.padEnd(2 ** 17), { level: 0 }),
    ),
  ),
};

/** One connection from its first byte to its goodbye. */
async function session(client: Client, secure: boolean, plan?: Plan) {
  const proxy = await DamagingProxy.start(
    secure ? { secureContext, request: client.tlsRequest } : undefined,
    plan,
  );
  proxy.upstream = await client.server(proxy.port);
  const network = new Network({ allowedSources: [], caDirectories: [], proxyVariables: {} });
  const [type, metadata, parameters] = client.trigger(`127.0.0.1:${proxy.port}`, secure);
  const source = connectTrigger(findScaler(type)!, metadata, {
    parameters: { ...parameters, ...(secure && { ca: authority.cert }) },
    surroundings: { network },
  });
  const metrics = [{ name: "depth", target: 1 }];
  const outcome = await outcomeOf(
    { ...source, read: (signal) => source.read(signal, metrics) },
    plan && 2000,
  );
  await network.close();
  await pause(50);
  return { outcome, replies: proxy.replies };
}

/** What would have ended upbeat's process. */
function escapes() {
  const errors: unknown[] = [];
  const note = (error: unknown) => void errors.push(error);
  process.on("uncaughtException", note).on("unhandledRejection", note);
  onTestFinished(() => void process.off("uncaughtException", note).off("unhandledRejection", note));
  return errors;
}

const CASES = Object.keys(CLIENTS).flatMap((name) => [[name, "TCP"] as const, [name, "TLS"] as const]);

test.each(CASES)(
  "a damaged reply to %s over %s, at any stage, ends no more than the read",
  { timeout: 1000 * RUNS },
  async (name, transport) => {
    const [client, secure, errors] = [CLIENTS[name]!, transport === "TLS", escapes()];
    // mysql2 prints its own complaints.
    for (const method of ["error", "trace"] as const) {
      const spy = vi.spyOn(console, method).mockReturnValue();
      onTestFinished(() => spy.mockRestore());
    }
    // An unused gRPC channel would go on dialling its port for two minutes, and another test may get that port.
    const acquired = vi.spyOn(Channels.prototype, "acquire");
    onTestFinished(() => {
      for (const { value } of acquired.mock.results) value.client.close();
      acquired.mockRestore();
    });
    const { outcome, replies } = await session(client, secure);
    expect(outcome).toBe(VALUE);
    const strays = [...client.strays, ...replies];
    const limit = pLimit(12);
    const outcomes = await Promise.all(
      fc.sample(DAMAGE, { seed: SEED, numRuns: RUNS }).map(async (damage, at) => {
        return (await limit(session, client, secure, { stage: at % replies.length, damage, strays })).outcome;
      }),
    );
    expect(errors).toEqual([]);
    expect(outcomes.filter((one) => typeof one === "string").length).toBeGreaterThan(0);
    expect(outcomes.filter((one) => /hunter2|^NaN|Infinity$/.test(`${one}`))).toEqual([]);
    expect((await session(client, secure)).outcome).toBe(VALUE);
  },
);

test("an AMQP broker that reports an error with the end of its handshake fails only the read", async () => {
  const errors = escapes();
  const host = `amqp://127.0.0.1:${await scripted.scriptedAmqp(VALUE, AMQP_ERROR)}`;
  expect(await outcomeOf(oneProcess()("rabbitmq", { host, queueName: "q" }))).toMatch(/^connection/);
  expect(errors).toEqual([]);
});
