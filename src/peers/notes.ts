import { Emitter } from "../model/emitter.ts";
import type { NoteMessage } from "./messages.ts";

/** The leader's notes, which every replica keeps for the day that it leads. */
export class Notes<Note> {
  readonly byKey = new Map<string, { note: Note; at: number }>();
  readonly #arrivals = new Emitter<[key: string, note: Note | undefined, ageMs: number]>();
  readonly onArrival = this.#arrivals.on;

  put(key: string, note: Note | undefined, at: number): NoteMessage {
    if (note === undefined) this.byKey.delete(key);
    else this.byKey.set(key, { note, at });
    return { type: "note", at, key, note };
  }

  *snapshot(): Iterable<NoteMessage> {
    yield { type: "keys", keys: [...this.byKey.keys()] };
    for (const [key, { note, at }] of this.byKey) yield { type: "note", at, key, note };
  }

  receive(message: NoteMessage, now: number): void {
    if (message.type === "note")
      return this.#take(message.key, message.note as Note | undefined, message.at, now);
    const kept = new Set(message.keys);
    for (const key of this.byKey.keys()) if (!kept.has(key)) this.#take(key, undefined, now, now);
  }

  #take(key: string, note: Note | undefined, at: number, now: number): void {
    this.put(key, note, at);
    this.#arrivals.emit(key, note, now - at);
  }
}
