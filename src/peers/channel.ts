import type { Duplex } from "node:stream";
import { deserialize, serialize } from "node:v8";
import type { Clock, Timer } from "../model/time.ts";
import { messageOf } from "../telemetry/logger.ts";
import type { Message } from "./messages.ts";

export const HEARTBEAT_MS = 1000;
export const SILENCE_MS = 3000;
/** What may wait for a peer that does not read. The forwarder's whole cache fits. */
export const MAX_BACKLOG_BYTES = 48 << 20;
/** Messages wait this long for company, since a write costs far more than a message. */
const BATCH_MS = 50;
const MAX_BATCH_LENGTH = 250;
const LENGTH_BYTES = 4;

type Frame = (Message | { type: "ping" | "pong" })[];

export interface ChannelListener {
  onMessage(message: Message): void;
  /** Called once, and never from within a call to the channel. */
  onClose(cause: string): void;
}

/** Messages in order over an authenticated connection, which ends as soon as the peer is silent or behind. */
export class Channel {
  readonly #clock: Clock;
  readonly #socket: Duplex;
  readonly #listener: ChannelListener;
  /** Those that await their pong, oldest first. */
  readonly #pings: { sentAt: number; settle(answered: boolean): void }[] = [];
  #batch: Frame = [];
  #frameLength: number | undefined;
  #heardAt: number;
  #isOpen = true;
  #flushing: Timer | undefined;
  #silence: Timer | undefined;
  #heartbeat: Timer | undefined;

  constructor(clock: Clock, socket: Duplex, listener: ChannelListener) {
    this.#clock = clock;
    this.#heardAt = clock.now();
    this.#socket = socket;
    this.#listener = listener;
  }

  open(): void {
    this.#socket.on("readable", () => this.#guarded(() => this.#read()));
    this.#socket.on("error", (error) => this.close(messageOf(error)));
    for (const event of ["end", "close"])
      this.#socket.on(event, () => this.close("the connection was closed"));
    this.#awaitSilence();
    this.#beat();
  }

  send(message: Message): void {
    if (!this.#isOpen) return;
    if (this.#batch.push(message) >= MAX_BATCH_LENGTH) this.#flush();
    else this.#flushing ??= this.#clock.after(BATCH_MS, () => this.#flush());
  }

  /** Resolves to whether the peer has handled all that was sent before. Its own earlier messages arrive first. */
  confirm(): Promise<boolean> {
    if (!this.#isOpen) return Promise.resolve(false);
    return new Promise((settle) => {
      this.#pings.push({ sentAt: this.#clock.now(), settle });
      this.#batch.push({ type: "ping" });
      // Confirmations that are asked for together share a write.
      this.#clock.cancel(this.#flushing);
      this.#flushing = this.#clock.after(0, () => this.#flush());
    });
  }

  close(cause: string): void {
    if (!this.#isOpen) return;
    this.#isOpen = false;
    for (const timer of [this.#flushing, this.#silence, this.#heartbeat]) this.#clock.cancel(timer);
    this.#socket.destroy();
    for (const ping of this.#pings.splice(0)) ping.settle(false);
    queueMicrotask(() => this.#listener.onClose(cause));
  }

  #beat(): void {
    this.#heartbeat = this.#clock.after(HEARTBEAT_MS, () => {
      this.#beat();
      void this.confirm();
    });
  }

  #awaitSilence(): void {
    const leftMs = this.#heardAt + SILENCE_MS - this.#clock.now();
    if (leftMs > 0) this.#silence = this.#clock.after(Math.ceil(leftMs), () => this.#awaitSilence());
    else this.close(`it was silent for ${SILENCE_MS / 1000} s`);
  }

  // V8's format, unlike JSON, keeps Infinity and undefined.
  #flush(): void {
    this.#clock.cancel(this.#flushing);
    this.#flushing = undefined;
    const [batch, now] = [this.#batch, this.#clock.now()];
    this.#batch = [];
    this.#guarded(() => {
      const body = serialize(batch.map((message) => mirrored(message, now)));
      if (this.#socket.writableLength + body.length > MAX_BACKLOG_BYTES)
        throw new Error("it reads too slowly");
      const length = Buffer.alloc(LENGTH_BYTES);
      length.writeUInt32BE(body.length);
      this.#socket.write(Buffer.concat([length, body]));
    });
  }

  #read(): void {
    while (this.#isOpen) {
      const wanted = this.#frameLength ?? LENGTH_BYTES;
      const bytes = this.#socket.read(wanted) as Buffer | null;
      if (bytes?.length !== wanted) return;
      if (this.#frameLength === undefined) {
        this.#frameLength = bytes.readUInt32BE();
        if (this.#frameLength > MAX_BACKLOG_BYTES) throw new Error("it sent too long a message");
      } else {
        this.#frameLength = undefined;
        this.#handle(deserialize(bytes) as Frame);
      }
    }
  }

  #handle(frame: Frame): void {
    const now = this.#clock.now();
    // An age does not count the time on the way, so what lay in a buffer, as during a freeze, would pass for fresh.
    if (now - Math.min(this.#heardAt, this.#pings[0]?.sentAt ?? now) > SILENCE_MS)
      throw new Error(`its messages are over ${SILENCE_MS / 1000} s late`);
    this.#heardAt = now;
    for (const message of frame) {
      if (message.type === "pong") this.#pings.shift()?.settle(true);
      else if (message.type === "ping") this.#batch.push({ type: "pong" });
      else this.#listener.onMessage(mirrored(message as Message, now));
    }
    if (frame.some(({ type }) => type === "ping")) this.#flush();
  }

  #guarded(work: () => void): void {
    try {
      if (this.#isOpen) work();
    } catch (error) {
      this.close(messageOf(error));
    }
  }
}

/** Turns a time into an age, and an age into a time. */
function mirrored<T extends object>(message: T, now: number): T {
  return "at" in message ? { ...message, at: now - (message.at as number) } : message;
}
