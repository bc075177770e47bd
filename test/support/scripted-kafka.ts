import { createHash, createHmac, pbkdf2Sync } from "node:crypto";
import { createServer, type Socket } from "node:net";
import { createServer as createTlsServer, type TlsOptions } from "node:tls";
import { Reader, Writer } from "@platformatic/kafka";
import { onTestFinished } from "vitest";
import { listen } from "../../dev/machine/ports.ts";

// Each request is read field by field as Kafka's protocol guide lays it out, and must end where the guide says.
const VERSIONS = { 2: 7, 3: 12, 9: 8, 10: 4, 17: 1, 18: 1, 36: 2 };
const NAMES = {
  2: "ListOffsets",
  3: "Metadata",
  9: "OffsetFetch",
  10: "FindCoordinator",
  17: "SaslHandshake",
  18: "ApiVersions",
  36: "SaslAuthenticate",
};
const UNKNOWN_GROUP = 69;
type ApiKey = keyof typeof VERSIONS;
const [UNKNOWN_TOPIC, NOT_LEADER, NOT_COORDINATOR, BAD_MECHANISM, INVALID_REQUEST, BAD_LOGIN] = [
  3, 6, 16, 33, 42, 58,
];

export interface Partition {
  end: number;
  start?: number;
  /** The index of a broker; by default they lead in turn. */
  leader?: number;
  errorCode?: number;
  /** Left out of the replies about offsets. */
  omitted?: boolean;
}

interface Session {
  mechanism?: string;
  loggedIn: boolean;
  scram?: string;
}

/** What librdkafka's mock lacks: TLS, SASL, requests for several groups, and faults of one partition. */
export class ScriptedKafka {
  topics: Record<string, Partition[]> = {};
  /** By group, topic and partition. */
  commits: Record<string, Record<string, number[]>> = {};
  /** What each broker calls itself. */
  advertised: { host: string; port: number }[] = [];
  coordinator = 0;
  /** What a login is told of its session's life; 0 for no end. */
  sessionMs = 0;
  sasl?: { mechanism: string; password?: string; iterations?: number; accepts?(message: string): boolean };
  readonly requests: string[] = [];
  readonly sockets = new Set<Socket>();
  servers = "";

  static async start(brokers = 2, tls?: TlsOptions) {
    const cluster = new ScriptedKafka();
    for (let index = 0; index < brokers; index++) {
      const accept = (socket: Socket) => cluster.#accept(socket, index);
      const server = tls ? createTlsServer(tls, accept) : createServer(accept);
      onTestFinished(() => void server.close());
      cluster.advertised.push({ host: "127.0.0.1", port: await listen(server) });
    }
    cluster.servers = `127.0.0.1:${cluster.advertised[0]!.port}`;
    onTestFinished(() => cluster.dropConnections());
    return cluster;
  }

  count(name: string) {
    return this.requests.filter((one) => one === name).length;
  }

  dropConnections() {
    for (const socket of this.sockets) socket.destroy();
  }

  #accept(socket: Socket, broker: number) {
    const session: Session = { loggedIn: !this.sasl };
    let bytes = Buffer.alloc(0);
    this.sockets.add(socket.setNoDelay());
    socket.on("error", () => undefined).on("close", () => this.sockets.delete(socket));
    socket.on("data", (chunk) => {
      bytes = Buffer.concat([bytes, chunk]);
      while (bytes.length >= 4 && bytes.length >= 4 + bytes.readInt32BE()) {
        const frame = bytes.subarray(4, 4 + bytes.readInt32BE());
        bytes = bytes.subarray(4 + frame.length);
        const request = Reader.from(frame);
        const [key, version, correlation] = [
          request.readInt16() as ApiKey,
          request.readInt16(),
          request.readInt32(),
        ];
        if (VERSIONS[key] !== version)
          throw new Error(`version ${version} of request ${key} was not offered`);
        if (!session.loggedIn && ![17, 18, 36].includes(key)) return void socket.destroy();
        this.requests.push(NAMES[key]);
        const isFlexible = key !== 17 && key !== 18;
        const reply = Writer.create().appendInt32(correlation);
        request.readNullableString(false);
        if (isFlexible) request.readTaggedFields();
        if (isFlexible) reply.appendTaggedFields();
        this.#answer(key, request, reply, broker, session);
        if (isFlexible) request.readTaggedFields();
        if (isFlexible) reply.appendTaggedFields();
        if (request.position !== frame.length)
          throw new Error(`${NAMES[key]} is not as long as the guide says`);
        socket.write(reply.prependLength().buffer);
      }
    });
  }

  #answer(key: ApiKey, request: Reader, reply: Writer, broker: number, session: Session) {
    if (key === 18) {
      const offer = (w: Writer, [api, version]: [string, number]) =>
        w.appendInt16(+api).appendInt16(version).appendInt16(version);
      return reply.appendInt16(0).appendArray(Object.entries(VERSIONS), offer, false, false).appendInt32(0);
    }
    if (key === 17) {
      session.mechanism = request.readString(false);
      return reply.appendInt16(session.mechanism === this.sasl?.mechanism ? 0 : BAD_MECHANISM).appendInt32(0);
    }
    if (key === 36) {
      const challenge = this.#login(request.readBytes().toString(), session);
      return reply
        .appendInt16(challenge === undefined ? BAD_LOGIN : 0)
        .appendString(null)
        .appendBytes(Buffer.from(challenge ?? ""))
        .appendInt64(BigInt(this.sessionMs));
    }
    reply.appendInt32(0);
    if (key === 3) return this.#metadata(request, reply);
    if (key === 9) return this.#offsetFetch(request, reply, broker);
    if (key === 2) return this.#listOffsets(request, reply, broker);
    if (request.readInt8() !== 0) throw new Error("FindCoordinator is not for a group");
    const { host, port } = this.advertised[this.coordinator]!;
    return reply.appendArray(
      request.readArray((r) => r.readString(), true, false),
      (w, group) =>
        w
          .appendString(group)
          .appendInt32(this.coordinator)
          .appendString(host)
          .appendInt32(port)
          .appendInt16(0)
          .appendString(null),
    );
  }

  #leaderOf({ leader }: Partition, number: number) {
    return leader ?? number % this.advertised.length;
  }

  #metadata(request: Reader, reply: Writer) {
    const names = request.readArray((r) => r.skip(16).readString());
    if (request.readBoolean()) throw new Error("Metadata would create a topic");
    request.readBoolean();
    reply.appendArray(this.advertised, (w, { host, port }, id) =>
      w.appendInt32(id).appendString(host).appendInt32(port).appendString(null),
    );
    reply.appendString("cluster").appendInt32(0);
    reply.appendArray(names, (w, name) => {
      w.appendInt16(this.topics[name] ? 0 : UNKNOWN_TOPIC)
        .appendString(name)
        .appendUUID(null)
        .appendBoolean(false);
      w.appendArray(this.topics[name] ?? [], (p, partition, number) => {
        p.appendInt16(0).appendInt32(number).appendInt32(this.#leaderOf(partition, number)).appendInt32(0);
        for (let lists = 0; lists < 3; lists++) p.appendArray([], () => undefined);
      });
      w.appendInt32(0);
    });
  }

  #offsetFetch(request: Reader, reply: Writer, broker: number) {
    const groups = request.readArray((r) => ({
      id: r.readString(),
      topics: r.readNullableArray(
        (t) => [t.readString(), t.readArray((p) => p.readInt32(), true, false)] as const,
      ),
    }));
    request.readBoolean();
    if (new Set(groups.map(({ id }) => id)).size < groups.length)
      throw new Error("OffsetFetch names a group twice");
    reply.appendArray(groups, (g, { id, topics }) => {
      const commits = this.commits[id] ?? {};
      const all =
        topics ?? Object.entries(commits).map(([name, offsets]) => [name, [...offsets.keys()]] as const);
      g.appendString(id).appendArray(all, (t, [name, numbers]) =>
        t.appendString(name).appendArray(numbers, (p, number) =>
          p
            .appendInt32(number)
            .appendInt64(BigInt(commits[name]?.[number] ?? -1))
            .appendInt32(0)
            .appendString("")
            .appendInt16(0),
        ),
      );
      g.appendInt16(broker !== this.coordinator ? NOT_COORDINATOR : this.commits[id] ? 0 : UNKNOWN_GROUP);
    });
  }

  #listOffsets(request: Reader, reply: Writer, broker: number) {
    if (request.readInt32() !== -1 || request.readInt8() !== 0)
      throw new Error("ListOffsets is not a plain consumer's");
    const topics = request.readArray((r) => ({
      name: r.readString(),
      asked: r.readArray((p) => ({ number: p.readInt32(), epoch: p.readInt32(), timestamp: p.readInt64() })),
    }));
    reply.appendArray(topics, (t, { name, asked }) => {
      const answered = asked.filter(({ number }) => !this.topics[name]![number]!.omitted);
      t.appendString(name).appendArray(answered, (p, { number, timestamp }) => {
        const partition = this.topics[name]![number]!;
        const isRepeated = asked.filter((other) => other.number === number).length > 1;
        const fault = isRepeated
          ? INVALID_REQUEST
          : this.#leaderOf(partition, number) === broker
            ? 0
            : NOT_LEADER;
        const offset = timestamp === -2n ? (partition.start ?? 0) : partition.end;
        p.appendInt32(number)
          .appendInt16(partition.errorCode ?? fault)
          .appendInt64(-1n)
          .appendInt64(BigInt(offset))
          .appendInt32(0);
      });
    });
  }

  /** The challenge, or undefined for a refusal, as of a second login. SCRAM follows RFC 5802. */
  #login(message: string, session: Session) {
    if (session.loggedIn) return undefined;
    const { mechanism, password = "", iterations = 4096, accepts } = this.sasl!;
    if (mechanism === "OAUTHBEARER") {
      session.loggedIn = accepts!(message);
      return session.loggedIn ? "" : '{"status":"invalid_token"}';
    }
    if (mechanism === "PLAIN") {
      session.loggedIn = message === `\0scaler\0${password}`;
      return session.loggedIn ? "" : undefined;
    }
    if (!session.scram) {
      const first = `r=${/,r=(.*)/.exec(message)![1]}server,s=${btoa("salt")},i=${iterations}`;
      session.scram = `${message.slice("n,,".length)},${first}`;
      return first;
    }
    const [hash, size] = mechanism.endsWith("256") ? ["sha256", 32] : ["sha512", 64];
    const hmac = (key: Buffer, text: string) => createHmac(hash, key).update(text).digest();
    const [final, proof] = message.split(",p=");
    const [salted, signed] = [
      pbkdf2Sync(password, "salt", iterations, size, hash),
      `${session.scram},${final}`,
    ];
    const clientKey = hmac(salted, "Client Key");
    const signature = hmac(createHash(hash).update(clientKey).digest(), signed);
    session.loggedIn =
      Buffer.from(clientKey.map((byte, at) => byte ^ signature[at]!)).toString("base64") === proof;
    return session.loggedIn ? `v=${hmac(hmac(salted, "Server Key"), signed).toString("base64")}` : undefined;
  }
}
