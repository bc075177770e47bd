import type { Socket } from "node:net";
import { serveBytes } from "./stores.ts";

type Part = string | number | Uint8Array | Part[];

/** Text and buffers as they are, and a number as one byte. */
export function bytes(...parts: Part[]): Buffer {
  return Buffer.concat(
    parts.map((part) =>
      Array.isArray(part)
        ? bytes(...part)
        : Buffer.from(typeof part === "number" ? [part] : (part as string)),
    ),
  );
}
export const i16 = (value: number) => bytes((value >> 8) & 255, value & 255);
export const i32 = (value: number) => bytes(i16(value >> 16), i16(value));

/** Answers each whole message. `sizeOf` gives the size of the first, from at least 4 bytes. */
function converse(socket: Socket, sizeOf: (held: Buffer) => number, answer: (message: Buffer) => Part) {
  let held = bytes();
  socket.setNoDelay().on("data", (chunk) => {
    const replies = [];
    for (held = bytes(held, chunk); held.length >= 4 && held.length >= sizeOf(held);) {
      const message = held.subarray(0, Math.max(1, sizeOf(held)));
      held = held.subarray(message.length);
      replies.push(answer(message));
    }
    socket.write(bytes(replies));
  });
}

export const amqpFrame = (channel: number, kind: number, method: number, ...fields: Part[]) =>
  bytes(1, i16(channel), i32(4 + bytes(fields).length), i16(kind), i16(method), fields, 0xce);

/** Every queue has `ready` messages. `afterOpening` goes out with the last frame of the handshake. */
export function scriptedAmqp(ready: number, afterOpening: Part = []) {
  const isHeader = (held: Buffer) => held.toString("latin1", 0, 4) === "AMQP";
  const sizeOf = (held: Buffer) => (isHeader(held) || held.length < 8 ? 8 : 8 + held.readUInt32BE(3));
  const sized = (...parts: Part[]) => [i32(bytes(parts).length), parts];
  const properties = sized(
    4,
    "nameS",
    sized("mq"),
    4,
    "listA",
    sized("t", 1, "x", sized("a")),
    1,
    "mF",
    sized(),
  );
  return serveBytes((socket) =>
    converse(socket, sizeOf, (frame) => {
      if (isHeader(frame)) return amqpFrame(0, 10, 10, 0, 9, properties, sized("PLAIN"), sized("en_US"));
      if (frame[0] !== 1) return [];
      const channel = frame.readUInt16BE(1);
      const answers: Record<string, Part> = {
        "10.11": amqpFrame(0, 10, 30, i16(0), i32(131_072), i16(0)),
        "10.40": [amqpFrame(0, 10, 41, 0), afterOpening],
        "10.50": amqpFrame(0, 10, 51),
        "20.10": amqpFrame(channel, 20, 11, i32(0)),
        "50.10": amqpFrame(channel, 50, 11, 1, "q", i32(ready), i32(0)),
      };
      return answers[`${frame.readUInt16BE(7)}.${frame.readUInt16BE(9)}`] ?? [];
    }),
  );
}

/** `answer` gives the reply to a command, such as `":3"`. */
export function scriptedRedis(answer: (...command: string[]) => string) {
  return serveBytes((socket) =>
    socket.on("data", (data) => {
      const commands = `${data}`.split(/^\*\d+\r\n/m).slice(1);
      const words = commands.map((command) => command.split("\r\n").filter((_, at) => at % 2));
      socket.write(
        words.map(([name = "", ...args]) => `${answer(name.toUpperCase(), ...args)}\r\n`).join(""),
      );
    }),
  );
}

export const postgresMessage = (type: string, ...body: Part[]) =>
  bytes(type, i32(4 + bytes(body).length), body);

/** It has no TLS, takes any password, and answers every statement with `value`. */
export function scriptedPostgres(value: number, heard: Buffer[] = []) {
  const message = postgresMessage;
  const [ready, column] = [message("Z", "I"), ["n\0", i32(0), i16(0), i32(20), i16(8), i32(-1), i16(0)]];
  const answers: Record<string, Part> = {
    p: [message("R", i32(0)), message("S", "TimeZone\0UTC\0"), message("K", i32(1), i32(2)), ready],
    P: message("1"),
    B: message("2"),
    D: message("T", i16(1), column),
    E: [message("D", i16(1), i32(`${value}`.length), `${value}`), message("C", "SELECT 1\0")],
    S: ready,
  };
  const sizeOf = (held: Buffer) => (held[0] === 0 ? held.readUInt32BE() : 1 + bytes(held, 0).readUInt32BE(1));
  return serveBytes((socket) =>
    converse(socket, sizeOf, (request) => {
      heard.push(request);
      if (request[0] === 0) return request.length === 8 ? "N" : message("R", i32(3));
      if (request.toString("latin1", 0, 1) === "X") setImmediate(() => socket.end());
      return answers[request.toString("latin1", 0, 1)] ?? [];
    }),
  );
}

export const mysqlPackets = (sequence: number, ...bodies: Part[]) =>
  bytes(bodies.map((body, at) => [bytes(body).length, 0, 0, (sequence + at) & 255, body]));

/** A result of one value. */
export function mysqlResult(value: string) {
  const column = [3, "def", 0, 0, 0, 1, "n", 0, 12, 45, 0, i32(0), 0xfd, 0, 0, 0, 0, 0];
  const end = [0xfe, 0, 0, 2, 0];
  return mysqlPackets(1, [1], column, end, [value.length, value], end);
}

/** It offers TLS for a proxy to end, takes any password, and gives `answer` to every SELECT. */
export function scriptedMysql(
  answer: () => Buffer,
  { plugin = "caching_sha2_password", heard = [] as Buffer[] } = {},
) {
  const ok = [0, 0, 0, 2, 0, 0, 0];
  const abilities = [0xff, 0xff, 45, 2, 0, 0x0f, 0, 21, Array<number>(10).fill(0)];
  const greeting = [10, "8.0.0\0", i32(1), "12345678\0", abilities, "123456789012\0mysql_native_password\0"];
  const sizeOf = (held: Buffer) => 4 + held.readUIntLE(0, 3);
  return serveBytes((socket) => {
    let packets = 0;
    socket.write(mysqlPackets(0, greeting));
    converse(socket, sizeOf, (packet) => {
      heard.push(packet);
      const [next, command] = [packet[3]! + 1, packet.toString("latin1", 4)];
      if (++packets === 1) return mysqlPackets(next, [0xfe, `${plugin}\0`, "12345678901234567890\0"]);
      if (packets === 2) return mysqlPackets(next, [1, 3], ok);
      if (command.includes("character_set_client")) return mysqlResult("utf8mb4");
      if (command.includes("select")) return answer();
      if (command !== "\x01") return mysqlPackets(next, ok);
      setImmediate(() => socket.end());
      return [];
    });
  });
}
