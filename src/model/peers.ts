/**
 * What the replicas tell each other besides results. A `Note` goes from the leader to all, and a `Report` from a
 * follower to the leader. Both are plain JSON, and hold no secret and no reading of a clock.
 */
export interface Peers<Note, Report> {
  /** On the leader: whether every replica that serves is known to be on the stream. True for a lone replica. */
  readonly complete: boolean;
  /** Every note that stands, and when it was published. */
  readonly notes: ReadonlyMap<string, { note: Note; at: number }>;
  /**
   * On the leader: replaces the note under a key, or removes it. Every replica keeps it, so it is in the snapshot
   * of whoever leads next. Resolves to whether all followers have acknowledged it, within about a second.
   */
  publish(key: string, note: Note | undefined): Promise<boolean>;
  /** On a follower: a note from the leader, first published `ageMs` ago. It is acknowledged after this call. */
  onNote(listener: (key: string, note: Note | undefined, ageMs: number) => void): void;
  /** On a follower: it reaches the leader before any later acknowledgement. Without a stream, it is dropped. */
  report(report: Report): void;
  /** On the leader: a follower's report, made `ageMs` ago. */
  onReport(listener: (report: Report, ageMs: number) => void): void;
}
