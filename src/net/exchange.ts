import { unzipSync } from "node:zlib";
import type { Dispatcher } from "undici";
import { timedOut } from "./deadline.ts";
import { badReply, SourceError } from "./errors.ts";
import { ReplyMemory, type HeldReply } from "./reply-memory.ts";
import { turn } from "./turns.ts";

/** Of a reply, both as sent and once decompressed. */
export const MAX_BODY_BYTES = 4 * 1024 * 1024;
// Node would read up to 2 MiB from each of hundreds of sockets before it ran a timer.
const BYTES_PER_TURN = 128 * 1024;

export interface HttpRequest {
  method: "GET" | "POST";
  /** With the query string. */
  path: string;
  /** Names are lower-case. */
  headers: Readonly<Record<string, string>>;
  body?: string | undefined;
}

export interface Reply {
  status: number;
  headers: Readonly<Record<string, string | string[] | undefined>>;
  body: string;
}

// undici gives a proxy's status only in the message, under a code that other faults share.
const PROXY_REFUSAL = /^Proxy (?:response|Authentication Required) \((\d{3})\)/;

const memory = new ReplyMemory();
const decoder = new TextDecoder();

function oversized(origin: string): SourceError {
  const limit = `${MAX_BODY_BYTES / 2 ** 20} MiB`;
  return new SourceError("badReply", `the reply of ${origin} is over ${limit}; ask for less`);
}

/** Only an error's code is repeated: its message can quote what the peer sent. */
export function connectionFailure(error: unknown, peer: string): SourceError {
  if (error instanceof SourceError) return error;
  const { code: given, name, message = "" } = error as { code?: unknown; name?: string; message?: string };
  const cause = typeof given === "string" ? given : (name ?? "unknown cause");
  const code = /SELF_SIGNED|UNABLE_TO_(GET|VERIFY)/.test(cause) ? "untrusted" : undefined;
  const byProxy = PROXY_REFUSAL.exec(message)?.[1];
  let advice = "";
  if (byProxy) advice = `; the proxy answered ${byProxy}, so check its settings or add the host to NO_PROXY`;
  else if (cause === "CERT_HAS_EXPIRED") advice = "; its certificate has expired";
  else if (cause.includes("ALTNAME")) advice = "; its certificate is for another name";
  else if (code === "untrusted")
    advice = "; its certificate is not trusted, so supply its CA as the ca parameter";
  else if (cause === "ENOTFOUND") advice = "; the name does not resolve";
  return new SourceError(
    "connection",
    `the connection to ${peer} failed (${cause})${advice}`,
    undefined,
    code,
  );
}

/** One request and its whole reply, whatever the status. It resolves in a turn of its own, for the parsing. */
export async function exchange(
  dispatcher: Dispatcher,
  origin: string,
  request: HttpRequest,
  signal: AbortSignal,
): Promise<Reply> {
  const arrival = new Arrival(origin);
  const giveUp = (): void => arrival.drop(timedOut(origin));
  if (signal.aborted) throw timedOut(origin);
  signal.addEventListener("abort", giveUp);
  try {
    dispatcher.dispatch({ ...request, origin, headersTimeout: 0, bodyTimeout: 0 }, arrival);
    await arrival.ended;
    await turn(origin);
    return arrival.reply();
  } finally {
    signal.removeEventListener("abort", giveUp);
    memory.release(arrival);
  }
}

/** Gathers one reply, as undici's handler. */
class Arrival implements Dispatcher.DispatchHandler, HeldReply {
  readonly origin: string;
  readonly ended: Promise<void>;
  #end!: () => void;
  #running: Dispatcher.DispatchController | undefined;
  #failure: SourceError | undefined;
  #status = 0;
  #headers: Reply["headers"] = {};
  #chunks: Buffer[] = [];
  #size = 0;
  #pauseAt = BYTES_PER_TURN;

  constructor(origin: string) {
    this.origin = origin;
    this.ended = new Promise((resolve) => (this.#end = resolve));
  }

  // undici cannot abort a request that is still connecting, so the end does not wait for it.
  drop(error: SourceError): void {
    this.#failure ??= error;
    this.#chunks = [];
    this.#end();
    this.#running?.abort(error);
  }

  reply(): Reply {
    if (this.#failure) throw this.#failure;
    const encoding = this.#headers["content-encoding"];
    const sent = Buffer.concat(this.#chunks.splice(0));
    const bytes = !encoding || encoding === "identity" ? sent : unpack(sent, this.origin);
    return { status: this.#status, headers: this.#headers, body: decoder.decode(bytes) };
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#running = controller;
    if (this.#failure) controller.abort(this.#failure);
  }

  onResponseStart(_: unknown, status: number, headers: Reply["headers"]): void {
    this.#status = status;
    this.#headers = headers;
    if (Number(headers["content-length"]) > MAX_BODY_BYTES) this.drop(oversized(this.origin));
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    if (this.#failure) return;
    this.#size += chunk.length;
    if (this.#size > MAX_BODY_BYTES) return this.drop(oversized(this.origin));
    // A drip of single bytes would otherwise cost a hundred times its size.
    if (this.#chunks.push(chunk) > 4096) this.#chunks = [Buffer.concat(this.#chunks)];
    memory.add(this, chunk.length);
    if (this.#size < this.#pauseAt) return;
    this.#pauseAt = this.#size + BYTES_PER_TURN;
    controller.pause();
    void turn(this.origin).then(() => this.#failure ?? controller.resume());
  }

  onResponseEnd(): void {
    this.#running = undefined;
    this.#end();
  }

  onResponseError(_: unknown, error: Error): void {
    this.#running = undefined;
    this.drop(connectionFailure(error, this.origin));
  }
}

// Within the turn: on other threads, a burst of small replies would all swell to the limit at once.
function unpack(bytes: Buffer, origin: string): Buffer {
  try {
    return unzipSync(bytes, { maxOutputLength: MAX_BODY_BYTES });
  } catch (error) {
    if (error instanceof RangeError) throw oversized(origin);
    badReply(`the reply of ${origin} is encoded, but is not valid gzip`);
  }
}
