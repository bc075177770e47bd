import { Duplex } from "node:stream";
import type { Clock } from "../../../src/model/time.ts";
import { systemClock } from "../../../src/telemetry/clock.ts";

export interface WireState {
  /** While set, the wire loses everything, as behind a firewall. */
  silent: boolean;
  delayMs: number;
  /** Takes all that is written, if it is there. */
  bytes?: Buffer[];
}

export interface Wire {
  state: WireState;
  near: Duplex;
  far: Duplex;
}

/** A connection in memory. Bytes arrive in order, by the clock of the end that receives them. */
export function wire(state: WireState, nearClock: Clock = systemClock, farClock: Clock = systemClock): Wire {
  const end = (other: () => Duplex, clock: Clock): Duplex => {
    const onTheWay: (Buffer | undefined)[] = [];
    const arrive = (): void => {
      const chunk = onTheWay.shift();
      if (chunk) other().push(chunk);
      else other().destroy();
    };
    let hasGap = false;
    const send = (chunk: Buffer | undefined): void => {
      // TCP delivers nothing past a gap.
      if ((hasGap ||= state.silent)) return;
      onTheWay.push(chunk);
      clock.after(state.delayMs, arrive);
    };
    return new Duplex({
      read: () => undefined,
      write(chunk: Buffer, _encoding, done): void {
        state.bytes?.push(chunk);
        send(chunk);
        done();
      },
      destroy(error, done): void {
        send(undefined);
        done(error);
      },
    });
  };
  const near: Duplex = end(() => far, farClock);
  const far: Duplex = end(() => near, nearClock);
  return { state, near, far };
}
