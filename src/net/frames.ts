import type { Duplex } from "node:stream";
import { badReply, SourceError } from "./errors.ts";
import { turn } from "./turns.ts";

/** Reads a socket piece by piece, for a protocol whose messages start with their length. Nothing is read unasked. */
export class FrameReader {
  readonly #peer: string;
  readonly #maxBytes: number;
  readonly #chunks: AsyncIterator<Buffer>;
  #rest: Buffer = Buffer.alloc(0);

  constructor(socket: Duplex, peer: string, maxBytes: number) {
    this.#peer = peer;
    this.#maxBytes = maxBytes;
    this.#chunks = socket[Symbol.asyncIterator]() as AsyncIterator<Buffer>;
  }

  /** The next `length` bytes. */
  async bytes(length: number): Promise<Buffer> {
    const whole = Buffer.alloc(length);
    for (let filled = 0; filled < length;) {
      if (this.#rest.length === 0) {
        const next = await this.#chunks.next();
        if (next.done)
          throw new SourceError("connection", `${this.#peer} closed the connection; check the TLS settings`);
        this.#rest = next.value;
      }
      const copied = this.#rest.copy(whole, filled);
      filled += copied;
      this.#rest = this.#rest.subarray(copied);
    }
    return whole;
  }

  /** A message without its first four bytes, which give its whole length. It resolves in a turn of its own. */
  async frame(order: "BE" | "LE"): Promise<Buffer> {
    const length = (await this.bytes(4))[`readUInt32${order}`]();
    if (length < 8 || length > this.#maxBytes) {
      badReply(
        `the reply of ${this.#peer} is malformed or over ${this.#maxBytes / 1024} KiB; check the address and the TLS settings`,
      );
    }
    const frame = await this.bytes(length - 4);
    await turn(this.#peer);
    return frame;
  }
}
