import { SourceError } from "./errors.ts";

/** Of all replies that are arriving or waiting to be parsed. */
export const MAX_BYTES_IN_FLIGHT = 64 * 1024 * 1024;

/** A reply that was dropped for want of memory. It says nothing about the source. */
export class NoRoom extends SourceError {
  constructor(origin: string) {
    const limit = `${MAX_BYTES_IN_FLIGHT / 2 ** 20} MiB`;
    super(
      "throttled",
      `replies under way came to over ${limit}, and ${origin} had the most; ask it for less`,
    );
  }
}

export interface HeldReply {
  readonly origin: string;
  /** Lets go of the reply's bytes. */
  drop(error: NoRoom): void;
}

/** Past the limit, the origin that holds the most loses a reply, so that no source can crowd out a modest one. */
export class ReplyMemory {
  readonly #held = new Map<HeldReply, number>();
  #total = 0;

  add(reply: HeldReply, bytes: number): void {
    this.#held.set(reply, (this.#held.get(reply) ?? 0) + bytes);
    this.#total += bytes;
    for (let loser; this.#total > MAX_BYTES_IN_FLIGHT && (loser = this.#greediest());) {
      this.release(loser);
      loser.drop(new NoRoom(loser.origin));
    }
  }

  release(reply: HeldReply): void {
    this.#total -= this.#held.get(reply) ?? 0;
    this.#held.delete(reply);
  }

  #greediest(): HeldReply | undefined {
    const held = new Map<string, number>();
    for (const [{ origin }, bytes] of this.#held) held.set(origin, (held.get(origin) ?? 0) + bytes);
    let [found, most, largest]: [HeldReply | undefined, number, number] = [undefined, 0, 0];
    for (const [reply, bytes] of this.#held) {
      const total = held.get(reply.origin) ?? 0;
      if (total > most || (total === most && bytes > largest)) [found, most, largest] = [reply, total, bytes];
    }
    return found;
  }
}
