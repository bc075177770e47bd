import pLimit from "p-limit";
import { timedOut } from "./deadline.ts";
import { SourceError } from "./errors.ts";

export const MAX_SESSIONS_PER_SERVER = 4;

export interface Closable {
  readonly isOpen: boolean;
  close(): void;
}

/** A few connections that each serve one query at a time, so that a slow query holds up no other. */
export class Sessions<Session extends Closable> {
  readonly #open: (signal: AbortSignal) => Promise<Session>;
  readonly #limit = pLimit(MAX_SESSIONS_PER_SERVER);
  readonly #idle: Session[];

  constructor(first: Session, open: (signal: AbortSignal) => Promise<Session>) {
    this.#idle = [first];
    this.#open = open;
  }

  /** A session is closed at the signal, and kept after a failure only if the server answered it in good order. */
  use<T>(signal: AbortSignal, work: (session: Session) => Promise<T>): Promise<T> {
    return this.#limit(async () => {
      if (signal.aborted) throw timedOut("the source");
      const idle = this.#idle.pop();
      const session = idle?.isOpen ? idle : await this.#open(signal);
      const close = (): void => session.close();
      signal.addEventListener("abort", close);
      try {
        if (signal.aborted) throw timedOut("the source");
        return await work(session);
      } catch (error) {
        if (!(error instanceof SourceError && error.kind === "rejected")) close();
        throw error;
      } finally {
        signal.removeEventListener("abort", close);
        if (session.isOpen) this.#idle.push(session);
      }
    });
  }
}
