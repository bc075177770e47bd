import { badReply } from "../../net/errors.ts";

export const MAX_LOCATION_LENGTH = 512;
/** For one reply. Each item, key or line that is looked at is a step, and matching long text is several. */
export const MAX_SEARCH_STEPS = 1_000_000;

/** Finds a value in a reply, or promises to: `undefined` if it is not there. An unfit reply is a `SourceError`. */
export type Locate = (body: string) => unknown;

/** Compiles a `valueLocation`, or throws a `BadLocation`. */
export type Format = (location: string) => Locate;

/** The message continues the word `valueLocation`. */
export class BadLocation extends Error {}

/** The work that is left for finding one value. */
export class Search {
  #stepsLeft = MAX_SEARCH_STEPS;

  spend(steps: number): void {
    this.#stepsLeft -= steps;
    if (this.#stepsLeft >= 0) return;
    badReply(
      `valueLocation takes more than ${MAX_SEARCH_STEPS} steps in this reply; simplify it, or ask for less`,
    );
  }
}
