import type { Duplex } from "node:stream";
import { SourceError } from "./errors.ts";

/**
 * What a server may send on its sockets before it has answered. Client libraries buffer a reply of any
 * size, and throw at a malformed one from any of a socket's listeners, which would end the process.
 */
export class Allowance {
  readonly #peer: string;
  readonly #maxBytes: number;
  #bytes = 0;
  /** Why a socket was cut off. The library's own error says only that it closed. */
  failure: SourceError | undefined;

  constructor(peer: string, maxBytes: number) {
    this.#peer = peer;
    this.#maxBytes = maxBytes;
  }

  renew(): void {
    this.#bytes = 0;
  }

  /** `weigh` gives what a chunk costs, where that is more than its length. */
  confine<S extends Duplex>(socket: S, weigh = (chunk: Buffer): number => chunk.length): S {
    const emit = socket.emit.bind(socket) as (event: string | symbol, ...args: unknown[]) => boolean;
    const cutOff = (fault: string): boolean => {
      socket.destroy((this.failure ??= new SourceError("badReply", `the reply of ${this.#peer} ${fault}`)));
      return true;
    };
    socket.emit = (event: string | symbol, ...args: unknown[]): boolean => {
      try {
        if (event !== "data") return emit(event, ...args);
        this.#bytes += weigh(args[0] as Buffer);
        if (this.#bytes > this.#maxBytes) return cutOff(`is over ${this.#maxBytes / 1024} KiB; ask for less`);
        return emit(event, ...args);
      } catch {
        return cutOff("is malformed; check the address and the TLS settings");
      }
    };
    return socket;
  }
}
