import { createPrivateKey } from "node:crypto";
import { describe, expect, test } from "vitest";
import { freePort } from "../../../dev/machine/ports.ts";
import type { NetworkOptions } from "../../../src/net/network.ts";
import { issue } from "../../support/certificates.ts";
import { ScriptedKafka } from "../../support/scripted-kafka.ts";
import { oneProcess, outcomeOf, sampleOf, serveBytes } from "../../support/stores.ts";
import { serve, type Setting } from "../../support/triggers.ts";

/** The group `billing` lags by 12 on the first broker's partition of `orders`, and by 3 on the second's. */
async function shop(...options: Parameters<typeof ScriptedKafka.start>) {
  const cluster = await ScriptedKafka.start(...options);
  cluster.topics = { orders: [{ end: 20 }, { end: 10 }], refunds: [{ end: 4, start: 1 }] };
  cluster.commits = { billing: { orders: [8, 7] } };
  return cluster;
}

function triggers({ servers }: { servers: string }, network?: Partial<NetworkOptions>) {
  const connect = oneProcess(network);
  const usual = { bootstrapServers: servers, consumerGroup: "billing", topic: "orders" };
  return (metadata: object = {}, setting?: Setting) => connect("kafka", { ...usual, ...metadata }, setting);
}

describe("lag", () => {
  test("is measured for a topic, some partitions, several topics, or the group's own", async () => {
    const trigger = triggers(await shop());
    expect(await sampleOf(trigger())).toEqual({ values: [15], active: true });
    expect(await outcomeOf(trigger({ partitionLimitation: "1,5-9" }))).toBe(3);
    expect(await outcomeOf(trigger({ topic: "orders,refunds", offsetResetPolicy: "earliest" }))).toBe(18);
    expect(await outcomeOf(trigger({ topic: "" }))).toBe(15);
    expect(await outcomeOf(trigger({ consumerGroup: "new" }))).toBe(2);
  });

  test("a topic from a variable names the metric once it is known, and one that is unset is no 'all topics'", async () => {
    const trigger = triggers(await shop());
    const metadata = { topic: "", topicFromEnv: "TOPIC" };
    const source = trigger(metadata, { environment: { TOPIC: "orders" } });
    expect(await source.describe!(AbortSignal.timeout(1000))).toEqual([{ name: "kafka-orders", target: 10 }]);
    expect(() => trigger(metadata)).toThrow("topicFromEnv names TOPIC");
  });

  test("records that scaleToZeroOnInvalidOffset hides make a lower bound", async () => {
    const source = triggers(await shop())({ topic: "refunds", scaleToZeroOnInvalidOffset: "true" });
    expect(await sampleOf(source)).toEqual({
      values: [0],
      active: false,
      caveat: "partial",
      lowerBound: expect.stringContaining("commit an offset"),
    });
  });

  test("leaves out expired records, and asks for no start where the group has caught up", async () => {
    const cluster = await shop();
    const source = triggers(cluster)();
    cluster.topics.orders![0]!.start = 18;
    expect(await outcomeOf(source)).toBe(5);
    cluster.commits.billing!.orders = [20, 10];
    cluster.requests.length = 0;
    expect([await outcomeOf(source), cluster.count("ListOffsets")]).toEqual([0, 2]);
  });

  test("at the cap names an exact count", async () => {
    const source = triggers(await shop())({ lagThreshold: "2" });
    expect(await sampleOf(source)).toEqual({ values: [4], active: true, exact: true });
  });

  test.each([{ leader: -1 }, { errorCode: 6 }, { omitted: true }])(
    "beside a partition with %j, the others give a lower bound",
    async (fault) => {
      const cluster = await shop();
      const source = triggers(cluster)();
      cluster.topics.orders![1] = { end: 10, ...fault };
      const lowerBound = expect.stringContaining('partition 1 of "orders"');
      expect(await sampleOf(source)).toEqual({ values: [12], active: true, caveat: "partial", lowerBound });
      cluster.topics.orders![1] = { end: 10 };
      expect(await sampleOf(source)).toEqual({ values: [15], active: true });
    },
  );

  test("a gap or a fault is a failure of the trigger that it concerns, and of none that shares its request", async () => {
    const cluster = await shop();
    Object.assign(cluster.topics, {
      gap: [{ end: 5, omitted: true }],
      closed: [{ end: 5, errorCode: 29 }],
      electing: [{ end: 5, leader: -1 }],
    });
    const trigger = triggers(cluster);
    const asked = [
      {},
      { topic: "gap" },
      { topic: "closed" },
      { topic: "electing" },
      { topic: "typo" },
      { partitionLimitation: "7" },
      { topic: "", consumerGroup: "new" },
    ];
    expect(await Promise.all(asked.map((metadata) => outcomeOf(trigger(metadata))))).toEqual([
      15,
      expect.stringMatching(/^partial: .*leaves out partition 0 of "gap"/),
      expect.stringMatching(/^rejected: .*TOPIC_AUTHORIZATION_FAILED/),
      expect.stringMatching(/has no leader/),
      expect.stringMatching(/UNKNOWN_TOPIC_OR_PARTITION for the topic "typo"/),
      expect.stringMatching(/selects none/),
      expect.stringMatching(/the group "new" has no commits/),
    ]);
  });
});

describe("connections", () => {
  test("1,000 triggers share one for each broker, and combine their requests", async () => {
    const cluster = await shop();
    const trigger = triggers(cluster);
    const sources = Array.from({ length: 1000 }, (_, at) => {
      cluster.topics[`t${at % 500}`] = [{ end: 9 }, { end: 9 }];
      cluster.commits[`g${at}`] = { [`t${at % 500}`]: [9, at % 10] };
      return trigger({ consumerGroup: `g${at}`, topic: `t${at % 500}` });
    });
    const readAll = () => Promise.all(sources.map((source) => outcomeOf(source, 25_000)));
    expect(await readAll()).toEqual(sources.map((_, at) => 9 - (at % 10)));
    cluster.requests.length = 0;
    await readAll();
    expect(cluster.sockets.size).toBe(2);
    expect(cluster.requests.length).toBeLessThan(100);
  });

  test("a moved leader, a moved coordinator and a dropped connection each cost one attempt at most", async () => {
    const cluster = await shop();
    const source = triggers(cluster)();
    for (const change of [
      () => (cluster.topics.orders![0]!.leader = 1),
      () => (cluster.coordinator = 1),
      () => cluster.dropConnections(),
    ]) {
      expect(await outcomeOf(source)).toBe(15);
      change();
      await sampleOf(source).catch((error) => expect(error.mayPass).toBe(true));
    }
    expect(await outcomeOf(source)).toBe(15);
  });

  test("a dead or frozen broker fails only the reads that need it", async () => {
    const cluster = await shop();
    const frozen = await serveBytes((socket) => socket.resume());
    cluster.advertised[1]!.port = frozen;
    const trigger = triggers({
      servers: `127.0.0.1:${await freePort()},127.0.0.1:${frozen},${cluster.servers}`,
    });
    expect(await outcomeOf(trigger({ partitionLimitation: "0" }))).toBe(10);
    expect(await outcomeOf(trigger(), 500)).toMatch(/^timeout/);
    expect(await outcomeOf(trigger({ partitionLimitation: "0" }))).toBe(10);
  });

  test.each([0, 1])(
    "the guard refuses a leader or coordinator that the cluster refers us to (coordinator %i)",
    async (coordinator) => {
      const cluster = Object.assign(await shop(), { coordinator });
      const source = triggers(cluster, { allowedSources: [cluster.servers] })();
      expect(await outcomeOf(source)).toMatch(
        `forbidden: 127.0.0.1:${cluster.advertised[1]!.port} is not an allowed source`,
      );
      expect(cluster.sockets.size).toBe(1);
    },
  );

  test.each([
    ["a frame too short for its header", Buffer.from([0, 0, 0, 1, 0]), /malformed/],
    [
      "an endless reply",
      Buffer.concat([Buffer.from([0x7f, 0, 0, 0]), Buffer.alloc(2 ** 21)]),
      /over 1024 KiB/,
    ],
    ["a TLS alert", Buffer.from([0x15, 3, 3, 0, 2, 2, 40]), /check tls/],
  ])("%s is a failed read", async (_name, bytes, failure) => {
    const port = await serveBytes((socket) => socket.once("data", () => socket.write(bytes)));
    expect(await outcomeOf(triggers({ servers: `127.0.0.1:${port}` })())).toMatch(failure);
  });
});

describe("logging in", () => {
  const login = (password: string) => ({ parameters: { username: "scaler", password } });

  test.each([
    ["plaintext", "PLAIN"],
    ["scram_sha256", "SCRAM-SHA-256"],
    ["scram_sha512", "SCRAM-SHA-512"],
  ])("%s works, and takes up a rotated password", async (sasl, mechanism) => {
    const cluster = Object.assign(await shop(), { sasl: { mechanism, password: "first-secret" } });
    const trigger = triggers(cluster);
    const old = trigger({ sasl }, login("first-secret"));
    expect(await outcomeOf(old)).toBe(15);
    cluster.sasl.password = "second-secret";
    cluster.dropConnections();
    await expect
      .poll(() => outcomeOf(old))
      .toBe(`unauthorized: ${cluster.servers} refused the login; check sasl and the credentials`);
    expect(await outcomeOf(trigger({ sasl }, login("second-secret")))).toBe(15);
  });

  test("a session of 40 days is one login, and a short one ends with a new connection", async () => {
    const cluster = Object.assign(await shop(1), { sasl: { mechanism: "PLAIN", password: "secret" } });
    const trigger = () => triggers(cluster)({ sasl: "plaintext" }, login("secret"));
    cluster.sessionMs = 40 * 86_400_000;
    const lasting = trigger();
    expect([await outcomeOf(lasting), await outcomeOf(lasting)]).toEqual([15, 15]);
    expect(cluster.count("SaslAuthenticate")).toBe(1);

    cluster.sessionMs = 500;
    const brief = trigger();
    expect(await outcomeOf(brief)).toBe(15);
    await expect.poll(() => cluster.sockets.size).toBe(1);
    expect(await outcomeOf(brief)).toBe(15);
  });

  test("a broker cannot make SCRAM take minutes, and Kerberos is refused as a parameter too", async () => {
    const cluster = Object.assign(await shop(), { sasl: { mechanism: "SCRAM-SHA-256", iterations: 2e9 } });
    expect(await outcomeOf(triggers(cluster)({ sasl: "scram_sha256" }, login("x")))).toMatch(/^unauthorized/);
    expect(() => triggers(cluster)({}, { parameters: { sasl: "gssapi" } })).toThrow("Kerberos");
  });

  test("oauthbearer sends the issuer's token and the extensions", async () => {
    const issuer = await serve((request, response) => {
      const isKnown = request.headers.authorization === `Basic ${btoa("scaler:secret")}`;
      response.writeHead(isKnown ? 200 : 401).end('{"access_token":"a.b.c"}');
    });
    const cluster = await shop();
    cluster.sasl = {
      mechanism: "OAUTHBEARER",
      accepts: (sent) => sent === "n,,\x01auth=Bearer a.b.c\x01pool=p1\x01\x01",
    };
    const read = (password: string, oauthExtensions: string) => {
      const parameters = {
        ...login(password).parameters,
        sasl: "oauthbearer",
        oauthTokenEndpointUri: issuer,
        oauthExtensions,
      };
      return outcomeOf(triggers(cluster)({}, { parameters }));
    };
    expect(await read("secret", "pool=p1")).toBe(15);
    expect(await read("wrong", "pool=p1")).toMatch(/^credentials: the token endpoint .* answered 401/);
    expect(await read("secret", "pool=p2")).toMatch(/^unauthorized/);
  });

  test("TLS checks each broker's own name, and sends a client certificate whose key has a password", async () => {
    const ca = await issue();
    const [server, client] = [
      await issue({ issuer: ca, hosts: ["kafka.test"] }),
      await issue({ issuer: ca }),
    ];
    const cluster = await shop(2, { cert: server.cert, key: server.key, ca: ca.cert, requestCert: true });
    const key = createPrivateKey(client.key).export({
      type: "pkcs8",
      format: "pem",
      cipher: "aes-256-cbc",
      passphrase: "pw",
    });
    const pair = { tls: "enable", cert: client.cert, key: key.toString(), keyPassword: "pw" };
    const servers = cluster.servers.replace("127.0.0.1", "kafka.test");
    const read = (parameters: Record<string, string>, metadata = {}) =>
      outcomeOf(triggers({ servers }, { lookup: async () => ["127.0.0.1"] })(metadata, { parameters }));
    expect(await read({ ...pair, ca: ca.cert })).toMatch("its certificate is for another name");
    for (const broker of cluster.advertised) broker.host = "kafka.test";
    expect(await read({ ...pair, ca: ca.cert })).toBe(15);
    expect(await read(pair)).toMatch("not trusted");
    expect(await read(pair, { unsafeSsl: "true" })).toBe(15);
  });

  test.each([{ sasl: "aws_msk_iam" }, { sasl: "oauthbearer", saslTokenProvider: "aws_msk_iam" }])(
    "%j sends a signed request as its token, and upbeat's own identity goes to no other broker than MSK's",
    async (mode) => {
      const ca = await issue();
      const { cert, key } = await issue({ issuer: ca });
      const cluster = await shop(2, { cert, key });
      const tokens: URL[] = [];
      const accepts = (sent: string) =>
        tokens.push(new URL(Buffer.from(/Bearer ([\w-]+)/.exec(sent)![1]!, "base64url").toString())) > 0;
      cluster.sasl = { mechanism: "OAUTHBEARER", accepts };
      const metadata = { ...mode, tls: "enable", awsRegion: "eu-west-1" };

      const own = { podIdentity: { provider: "aws" as const } };
      expect(await outcomeOf(triggers(cluster)(metadata, own))).toMatch(
        /^credentials: upbeat's AWS identity goes only to .* MSK/,
      );
      const lookalike = {
        servers: cluster.servers.replace("127.0.0.1", "b-1.mine.c1.kafka.eu-west-1.amazonaws.com"),
      };
      const unverified = triggers(lookalike, { lookup: async () => ["127.0.0.1"] })(
        { ...metadata, unsafeSsl: "true" },
        own,
      );
      expect(await outcomeOf(unverified)).toMatch(/^credentials: upbeat's AWS identity/);
      expect(cluster.requests).toEqual([]);

      const parameters = { ca: ca.cert, awsAccessKeyID: "ID", awsSecretAccessKey: "secret" };
      expect(await outcomeOf(triggers(cluster)(metadata, { parameters }))).toBe(15);
      expect(tokens[0]!.origin).toBe("https://kafka.eu-west-1.amazonaws.com");
      expect(Object.fromEntries(tokens[0]!.searchParams)).toMatchObject({
        Action: "kafka-cluster:Connect",
        "X-Amz-Credential": expect.stringMatching(/^ID\/\d{8}\/eu-west-1\/kafka-cluster\/aws4_request$/),
        "X-Amz-Expires": "900",
        "X-Amz-SignedHeaders": "host",
        "X-Amz-Signature": expect.stringMatching(/^[\da-f]{64}$/),
      });
    },
  );
});
