import { LRUCache } from "lru-cache";
import { SourceError, unusable } from "../net/errors.ts";
import type { OwnSecrets } from "./own-secrets.ts";

/** Of all parameters and variables of one trigger. Every public CA in one bundle is under half of it. */
export const MAX_CREDENTIALS_LENGTH = 512 * 1024;
const LONG = 4096;

// Many triggers can name one long value, and each would keep a copy of its own.
const longValues = new LRUCache<string, string>({
  maxSize: 32 * MAX_CREDENTIALS_LENGTH,
  sizeCalculation: ({ length }) => length,
  ttl: 60_000,
  ttlAutopurge: true,
  updateAgeOnGet: true,
});

/** Every value that is handed to one trigger passes here. */
export class Gate {
  readonly #own: OwnSecrets;
  #length = 0;

  constructor(own: OwnSecrets) {
    this.#own = own;
  }

  get isSpent(): boolean {
    return this.#length > MAX_CREDENTIALS_LENGTH;
  }

  /** Throws once the values so far are too long. */
  check(): void {
    if (!this.isSpent) return;
    const message = `the trigger's parameters and variables come to over ${MAX_CREDENTIALS_LENGTH} characters; use fewer`;
    unusable(message);
  }

  async admit(name: string, value: string): Promise<string> {
    this.#length += value.length;
    this.check();
    if (await this.#own.isIn(value)) throw neverSent(`the value of ${name}`);
    if (value.length < LONG) return value;
    const known = longValues.get(value);
    if (known === undefined) longValues.set(value, value);
    return known ?? value;
  }
}

export function neverSent(what: string): SourceError {
  return new SourceError(
    "credentials",
    `${what} would let a source pose as upbeat, and is never sent to one; give the source credentials of its own`,
  );
}
