// One connection, which speaks OP_MSG. MongoDB's own driver opens its sockets itself, to whatever hosts a server
// names, and so would pass the address guard by.
import type { Socket } from "node:net";
import { deserialize, serialize } from "bson";
import type { FailureKind } from "../../model/result.ts";
import { badReply, SourceError } from "../../net/errors.ts";
import { FrameReader } from "../../net/frames.ts";

export const MAX_MONGODB_REPLY_BYTES = 64 * 1024;
const OP_MSG = 2013;
/** The header's four numbers, the flags, and the kind of the one section. */
const HEAD_BYTES = 21;

export type Reply = Readonly<Record<string, unknown>>;

const ELSEWHERE: [FailureKind, string] = ["connection", "it is no longer the primary"];
// The server's own message is not repeated, since it can quote stored data.
const CODES: Record<number, [FailureKind, string]> = {
  2: ["rejected", "check the query"],
  13: ["rejected", "the user needs the read role on the database"],
  18: ["unauthorized", "check the user, the password and authSource"],
  50: ["timeout", "the query took too long; add an index"],
  8000: ["unauthorized", "check the user, the password and its roles"],
  ...Object.fromEntries([91, 189, 10107, 11600, 11602, 13435, 13436].map((code) => [code, ELSEWHERE])),
};

export class Session {
  readonly peer: string;
  readonly #socket: Socket;
  readonly #reader: FrameReader;

  constructor(socket: Socket, peer: string) {
    this.peer = peer;
    this.#socket = socket;
    this.#reader = new FrameReader(socket, peer, MAX_MONGODB_REPLY_BYTES);
  }

  get isOpen(): boolean {
    return this.#socket.writable;
  }

  /** One at a time. */
  async run(database: string, command: object): Promise<Reply> {
    const [head, body] = [Buffer.alloc(HEAD_BYTES), serialize({ ...command, $db: database })];
    head.writeInt32LE(HEAD_BYTES + body.length, 0);
    head.writeInt32LE(OP_MSG, 12);
    this.#socket.write(Buffer.concat([head, body]));
    const reply = this.#documentIn(await this.#reader.frame("LE"));
    if (reply.ok === 1) return reply;
    const [kind, advice] = CODES[Number(reply.code)] ?? ["rejected", "see the server's log"];
    const name =
      typeof reply.codeName === "string" && /^\w{1,60}$/.test(reply.codeName) ? reply.codeName : "an error";
    throw new SourceError(kind, `${this.peer} answered ${name}; ${advice}`);
  }

  close(): void {
    this.#socket.destroy();
  }

  #documentIn(frame: Buffer): Reply {
    try {
      const options = { allowObjectSmallerThanBufferSize: true, promoteBuffers: true, bsonRegExp: true };
      return deserialize(frame.subarray(HEAD_BYTES - 4), options);
    } catch {
      badReply(`the reply of ${this.peer} is not MongoDB's; check the address`);
    }
  }
}
