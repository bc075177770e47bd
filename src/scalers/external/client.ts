// Loaded on first use, and gRPC with it.
import { status, type ServiceError } from "@grpc/grpc-js";
import { fromJSON, type MethodDefinition, type ServiceDefinition } from "@grpc/proto-loader";
import protobuf from "protobufjs";
import { SourceError } from "../../net/errors.ts";
import type { Network } from "../../net/network.ts";
import { attend, kindOf, overChannel, unary } from "./calls.ts";
import { MAX_MESSAGE_BYTES, MAX_PUSHES_PER_SECOND } from "./channels.ts";
import type { Peer } from "./peer.ts";
import { PROTO, type Methods } from "./protocol.ts";

const SERVICE = fromJSON(protobuf.parse(PROTO).root.toJSON(), { longs: Number, defaults: true })[
  "externalscaler.ExternalScaler"
] as ServiceDefinition;

/** The scaler's own words are never repeated, since they can quote the metadata and its secrets. */
function failure({ code, details }: ServiceError, method: string, { authority }: Peer): SourceError {
  if (code === status.RESOURCE_EXHAUSTED && /^Received message.* larger/.test(details)) {
    return new SourceError(
      "badReply",
      `the reply of ${authority} to ${method} is over ${MAX_MESSAGE_BYTES / 1024} KiB`,
    );
  }
  let advice = "see the scaler's log";
  if (code === status.UNAVAILABLE) {
    const cause = /\bE(CONNREFUSED|CONNRESET|TIMEDOUT|HOSTUNREACH|NETUNREACH)\b/.exec(details)?.[0];
    advice = /certificate/i.test(details)
      ? "a certificate was not accepted, so check caCert, tlsClientCert and the host's name"
      : `check scalerAddress and whether the scaler expects TLS${cause ? ` (${cause})` : ""}`;
  }
  return new SourceError(
    kindOf(code),
    `${method} on ${authority} failed with ${status[code] ?? "an unknown status"}; ${advice}`,
  );
}

function definitionOf<M extends keyof Methods>(
  method: M,
): MethodDefinition<Methods[M]["request"], Methods[M]["response"]> {
  return SERVICE[method] as MethodDefinition<Methods[M]["request"], Methods[M]["response"]>;
}

export function call<M extends keyof Methods>(
  peer: Peer,
  network: Network,
  method: M,
  request: Methods[M]["request"],
  signal: AbortSignal,
): Promise<Methods[M]["response"]> {
  const definition = definitionOf(method);
  return unary(
    peer,
    network,
    { method, definition, request, failure: (error) => failure(error, method, peer) },
    signal,
  );
}

/** Resolves when the scaler ends the stream in good order. */
export function streamIsActive(
  peer: Peer,
  network: Network,
  request: Methods["StreamIsActive"]["request"],
  onMessage: (active: boolean) => void,
  signal: AbortSignal,
): Promise<void> {
  const { path, requestSerialize, responseDeserialize } = definitionOf("StreamIsActive");
  return overChannel(peer, network, signal, ({ client }) =>
    attend<undefined>(
      (error) => failure(error, "StreamIsActive", peer),
      peer,
      signal,
      (end) => {
        let [second, pushes] = [0, 0];
        const stream = client.makeServerStreamRequest(path, requestSerialize, responseDeserialize, request);
        return stream
          .on("data", ({ result }: Methods["StreamIsActive"]["response"]) => {
            const now = Math.floor(performance.now() / 1000);
            [second, pushes] = [now, now === second ? pushes + 1 : 1];
            if (pushes > MAX_PUSHES_PER_SECOND) stream.cancel();
            else onMessage(result);
          })
          .on("error", (error: ServiceError) => end(error))
          .on("status", ({ code }: { code: status }) => code === status.OK && end(null));
      },
    ),
  );
}
