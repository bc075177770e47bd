import type { Result } from "../model/result.ts";

/** Changes whenever a replica of the release before would misread a message, a note or a report. */
export const PROTOCOL = "upbeat-stream/2";

/** A replica, as it introduces itself. */
export interface Peer {
  /** Its pod's name. */
  name: string;
  /** `host:port` of its secure port, if it knows an address of its own. */
  address: string | undefined;
}

/** Who collects, for whom. */
export interface Collecting {
  by: string;
  for: string[];
  problem: string | undefined;
}

/**
 * `at` is a time by the monotonic clock of whichever replica holds the message: it crosses the wire as an age.
 * A `query` is the digest of its key.
 */
export type Message =
  QueryMessage | NoteMessage | { type: "report"; at: number; report: unknown } | StateMessage;

export type QueryMessage =
  /** `at` stands for the result's `askedAt`. */
  | { type: "result"; at: number; query: string; result: Result<unknown> }
  /** Asks for a result that was begun `at` that time or later. */
  | { type: "want"; at: number; query: string }
  /** Says that the sender's result was begun `at` that time. A replica that has a newer one sends it. */
  | { type: "has"; at: number; query: string }
  /** The answer of a replica that does not know the query. */
  | { type: "unknown"; query: string }
  | { type: "read"; at: number; query: string; subscriber: string };

export type NoteMessage =
  | { type: "note"; at: number; key: string; note: unknown }
  /** Opens a snapshot: notes under any other key are gone. */
  | { type: "keys"; keys: string[] };

export interface StateMessage {
  type: "state";
  roundMs: number | undefined;
  collecting: Collecting;
}
