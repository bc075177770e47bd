// As much of AMQP 1.0 as it takes to ask a node, such as `$management`, one thing after another.
import { randomUUID } from "node:crypto";
import type { Socket } from "node:net";
import { SourceError } from "../../net/errors.ts";
import { FrameReader } from "../../net/frames.ts";
import { fieldsOf } from "../../net/json.ts";
import { binary, Decoder, described, Described, map, symbol, ubyte, uint32, type Writable } from "./codec.ts";

export const MAX_AMQP_FRAME_BYTES = 64 * 1024;
const [OPEN, BEGIN, ATTACH, FLOW, TRANSFER, DETACH, CLOSE] = [0x10, 0x11, 0x12, 0x13, 0x14, 0x16, 0x18];
const [ERROR, SOURCE, TARGET, SASL_MECHANISMS, SASL_INIT, SASL_OUTCOME] = [
  0x1d, 0x28, 0x29, 0x40, 0x41, 0x44,
];
const [PROPERTIES, APPLICATION_PROPERTIES, VALUE] = [0x73, 0x74, 0x77];
const WINDOW = 2 ** 31 - 1;

export interface Answer {
  status: number;
  body: Readonly<Record<string, unknown>>;
}

interface Frame {
  code: unknown;
  fields: unknown[];
  payload: Buffer;
}

/** The pair of links to a node. */
interface Links {
  /** Our sender's. The receiver's is the next. */
  handle: number;
  name: string;
  /** The server's handle of our sender. */
  theirs?: unknown;
  sent: number;
  /** How many we may have sent in all. */
  limit: number;
}

export class Session {
  readonly #socket: Socket;
  readonly #reader: FrameReader;
  readonly #peer: string;
  readonly #nodes = new Map<string, Links>();
  #sent = 0;
  #nextIncoming = 0;

  private constructor(socket: Socket, peer: string) {
    this.#socket = socket;
    this.#peer = peer;
    this.#reader = new FrameReader(socket, peer, MAX_AMQP_FRAME_BYTES);
  }

  /** Tokens come later, as requests, so SASL is anonymous. */
  static async open(socket: Socket, host: string): Promise<Session> {
    const session = new Session(socket, host);
    await session.#greet(3);
    await session.#until(SASL_MECHANISMS);
    session.#send(SASL_INIT, [symbol("ANONYMOUS"), binary(Buffer.from("upbeat")), host]);
    if ((await session.#until(SASL_OUTCOME)).fields[0] !== 0)
      throw new SourceError("rejected", `${host} refused the connection; check the address`);
    await session.#greet(0);
    session.#send(OPEN, [randomUUID(), host, MAX_AMQP_FRAME_BYTES]);
    session.#send(BEGIN, [null, 0, WINDOW, WINDOW]);
    session.#nextIncoming = Number((await session.#until(BEGIN)).fields[1]) >>> 0;
    return session;
  }

  get isOpen(): boolean {
    return this.#socket.writable;
  }

  close(): void {
    this.#socket.destroy();
  }

  async ask(
    node: string,
    properties: Readonly<Record<string, string>>,
    body: string | null,
  ): Promise<Answer> {
    const links = this.#nodes.get(node) ?? this.#attach(node);
    const { handle, name } = links;
    while (links.sent >= links.limit) await this.#until(FLOW);
    this.#send(FLOW, [this.#nextIncoming, WINDOW, this.#sent, WINDOW, handle + 1, links.sent++, 1]);
    const message = [
      described(PROPERTIES, [randomUUID(), null, null, null, name]),
      described(APPLICATION_PROPERTIES, map(properties)),
      described(VALUE, body),
    ];
    this.#send(TRANSFER, [handle, this.#sent, binary(uint32(this.#sent++)), 0, false], ...message);
    let bytes = Buffer.alloc(0);
    for (let more: unknown = true; more;) {
      const { fields, payload } = await this.#until(TRANSFER);
      this.#nextIncoming = (this.#nextIncoming + 1) >>> 0;
      [bytes, more] = [Buffer.concat([bytes, payload]), fields[5]];
      if (bytes.length > MAX_AMQP_FRAME_BYTES) throw this.#malformed();
    }
    const sections = new Map<unknown, unknown>();
    for (const decoder = new Decoder(bytes); decoder.rest.length > 0;) {
      const { code, value } = this.#describedIn(decoder);
      sections.set(code, value);
    }
    const said = fieldsOf(sections.get(APPLICATION_PROPERTIES));
    return { status: Number(said["status-code"] ?? said.statusCode), body: fieldsOf(sections.get(VALUE)) };
  }

  #attach(node: string): Links {
    const links = { handle: 2 * this.#nodes.size, name: randomUUID(), sent: 0, limit: 0 };
    const { handle, name } = links;
    const [MIXED, SETTLED, FIRST] = [ubyte(2), ubyte(1), ubyte(0)];
    this.#nodes.set(node, links);
    this.#send(ATTACH, [
      name,
      handle,
      false,
      MIXED,
      FIRST,
      described(SOURCE, [name]),
      described(TARGET, [node]),
      null,
      false,
      0,
    ]);
    this.#send(ATTACH, [
      `${name}-replies`,
      handle + 1,
      true,
      SETTLED,
      FIRST,
      described(SOURCE, [node]),
      described(TARGET, [name]),
    ]);
    return links;
  }

  async #greet(protocol: number): Promise<void> {
    const header = Buffer.from([...Buffer.from("AMQP"), protocol, 1, 0, 0]);
    this.#socket.write(header);
    if (!header.equals(await this.#reader.bytes(header.length))) throw this.#malformed();
  }

  #send(code: number, fields: Writable[], ...payload: Buffer[]): void {
    const body = Buffer.concat([
      Buffer.of(2, Number(code >= SASL_MECHANISMS), 0, 0),
      described(code, fields),
      ...payload,
    ]);
    this.#socket.write(Buffer.concat([uint32(4 + body.length), body]));
  }

  /** Takes note of the frames before it. */
  async #until(wanted: number): Promise<Frame> {
    for (;;) {
      const bytes = await this.#reader.frame("BE");
      const decoder = new Decoder(bytes.subarray(Math.max(4, 4 * bytes.readUInt8() - 4)));
      // A heartbeat.
      if (decoder.rest.length === 0) continue;
      const { code, value } = this.#describedIn(decoder);
      const fields = Array.isArray(value) ? (value as unknown[]) : [];
      if (typeof code === "number" && code >= DETACH && code <= CLOSE) throw this.#ended(fields);
      for (const links of this.#nodes.values()) {
        if (code === ATTACH && fields[0] === links.name) links.theirs = fields[1];
        if (code === FLOW && fields[4] === links.theirs)
          links.limit = Number(fields[5] ?? 0) + Number(fields[6] ?? 0);
      }
      if (code === wanted) return { code, fields, payload: decoder.rest };
    }
  }

  #describedIn(decoder: Decoder): Described {
    try {
      const value = decoder.read();
      if (value instanceof Described) return value;
    } catch {
      // Reported below.
    }
    throw this.#malformed();
  }

  #malformed(): SourceError {
    return new SourceError(
      "badReply",
      `the reply of ${this.#peer} is not AMQP 1.0, or is too large; check the address`,
    );
  }

  #ended(fields: readonly unknown[]): SourceError {
    const error = fields.find(
      (field): field is Described => field instanceof Described && field.code === ERROR,
    );
    const [condition] = Array.isArray(error?.value) ? (error.value as unknown[]) : [];
    const name = typeof condition === "string" && /^[\w.:-]{1,80}$/.test(condition) ? condition : "no cause";
    return new SourceError(
      name === "amqp:unauthorized-access" ? "unauthorized" : "connection",
      `${this.#peer} ended the connection (${name})`,
    );
  }
}
