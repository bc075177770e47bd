import type { Clock } from "../../../src/model/time.ts";
import type { MemoryApi } from "../cluster/api.ts";
import type { Dice } from "../dice.ts";
import type { History, Trouble } from "../history.ts";
import type { Kernel } from "../time/kernel.ts";

/** What all parts of the simulated world share. */
export interface Stage {
  kernel: Kernel;
  clock: Clock;
  api: MemoryApi;
  history: History;
  /** Dice of their own for each purpose, so that dropping one happening leaves the other delays as they were. */
  diceFor(purpose: string): Dice;
  /** Adds a line to the timeline, if one is kept. */
  trace: ((line: string) => void) | undefined;
}

/** The faults of one kind that hit a replica now or, without a name, anyone. */
export function troublesNow<Kind extends Trouble["kind"]>(
  { history, kernel }: Stage,
  kind: Kind,
  replica?: string,
): (Trouble & { kind: Kind })[] {
  return history.troubles.filter(
    (one): one is Trouble & { kind: Kind } =>
      one.until > kernel.now &&
      one.kind === kind &&
      (!replica || !one.replicas || one.replicas.includes(replica)),
  );
}
