// gRPC calls through the address guard, for external scalers and Temporal. Loaded on first use, and gRPC with it.
import { isIP } from "node:net";
import { Metadata, status, type ServiceError } from "@grpc/grpc-js";
import type { MethodDefinition } from "@grpc/proto-loader";
import type { FailureKind } from "../../model/result.ts";
import { beforeDeadline, timedOut } from "../../net/deadline.ts";
import { badReply, SourceError } from "../../net/errors.ts";
import type { Network } from "../../net/network.ts";
import { turn } from "../../net/turns.ts";
import { DEFAULT_TIMEOUT_MS } from "../http-fields.ts";
import { Channels, type Channel } from "./channels.ts";
import type { Peer } from "./peer.ts";

const KINDS: Partial<Record<status, FailureKind>> = {
  [status.UNAVAILABLE]: "connection",
  [status.CANCELLED]: "connection",
  [status.DEADLINE_EXCEEDED]: "timeout",
  [status.UNAUTHENTICATED]: "unauthorized",
  [status.RESOURCE_EXHAUSTED]: "throttled",
  [status.UNKNOWN]: "serverError",
  [status.INTERNAL]: "serverError",
  [status.ABORTED]: "serverError",
};

const channels = new Channels();

export function kindOf(code: status): FailureKind {
  return KINDS[code] ?? "rejected";
}

/** Every call passes the address guard. If one family of addresses cannot be reached, the other is tried. */
export async function overChannel<T>(
  peer: Peer,
  network: Network,
  signal: AbortSignal,
  use: (channel: Channel) => Promise<T>,
): Promise<T> {
  const [addresses, secureContext] = await beforeDeadline(
    Promise.all([
      network.resolve({ ...peer.destination, host: peer.hostname }, peer.allowedSources),
      peer.tls && network.secureContext(peer.tls),
    ]),
    signal,
    peer.authority,
  );
  let unreachable: SourceError | undefined;
  for (const family of [4, 6]) {
    const ofFamily = addresses.filter((address) => isIP(address) === family);
    if (ofFamily.length === 0) continue;
    const channel = channels.acquire(peer, ofFamily, secureContext);
    try {
      return await use(channel);
    } catch (error) {
      if (!(error instanceof SourceError) || error.kind !== "connection") throw error;
      unreachable ??= error;
    } finally {
      channels.release(channel);
    }
  }
  throw unreachable ?? new SourceError("connection", `${peer.authority} has no address`);
}

/** Runs one call until it ends or the signal aborts. */
export function attend<T>(
  failure: (error: ServiceError) => SourceError,
  peer: Peer,
  signal: AbortSignal,
  start: (end: (error: ServiceError | null, result?: T) => void) => { cancel(): void },
): Promise<T> {
  return new Promise((resolve, reject) => {
    if (signal.aborted) return reject(timedOut(peer.authority));
    const cancel = (): void => running.cancel();
    const running = start((error, result) => {
      signal.removeEventListener("abort", cancel);
      if (!error) resolve(result as T);
      else reject(signal.aborted ? timedOut(peer.authority) : failure(error));
    });
    signal.addEventListener("abort", cancel);
  });
}

export interface Call<Request, Reply> {
  method: string;
  definition: MethodDefinition<Request, Reply>;
  request: Request;
  metadata?: Metadata;
  /** Puts a status into words that are safe to show. */
  failure: (error: ServiceError) => SourceError;
}

export function unary<Request, Reply>(
  peer: Peer,
  network: Network,
  { method, definition, request, metadata = new Metadata(), failure }: Call<Request, Reply>,
  signal: AbortSignal,
): Promise<Reply> {
  const { path, requestSerialize, responseDeserialize } = definition;
  const decode = (bytes: Buffer): Reply => {
    try {
      return responseDeserialize(bytes);
    } catch {
      badReply(`the reply of ${peer.authority} to ${method} is malformed`);
    }
  };
  return overChannel(peer, network, signal, async (channel) => {
    await turn(peer.authority);
    const { client, answers } = channel;
    const options = { deadline: Date.now() + DEFAULT_TIMEOUT_MS };
    try {
      const bytes = await attend<Buffer>(failure, peer, signal, (end) =>
        client.makeUnaryRequest(path, requestSerialize, (whole) => whole, request, metadata, options, end),
      );
      channel.answers++;
      await turn(peer.authority);
      return decode(bytes);
    } catch (error) {
      // A peer that vanished without closing the connection shows only as silence.
      if ((error as SourceError).kind === "timeout" && channel.answers === answers) channels.retire(channel);
      throw error;
    }
  });
}
