import { isIP } from "node:net";
import type { SecureContext } from "node:tls";
import { Client, credentials, logVerbosity, setLogVerbosity } from "@grpc/grpc-js";
import type { Peer } from "./peer.ts";

export const MAX_MESSAGE_BYTES = 256 * 1024;
/** Of one stream. Past it, the stream is ended and opened again later. */
export const MAX_PUSHES_PER_SECOND = 500;
export const CHANNEL_UNUSED_MS = 120_000;

// It would copy what a scaler sent, such as a malformed header, into upbeat's log.
setLogVerbosity(logVerbosity.NONE);

const OPTIONS = {
  "grpc.max_receive_message_length": MAX_MESSAGE_BYTES,
  "grpc.service_config": JSON.stringify({ loadBalancingConfig: [{ round_robin: {} }] }),
  "grpc.max_reconnect_backoff_ms": 5000,
  // Servers written in Go hang up on a client that pings more often than every five minutes.
  "grpc.keepalive_time_ms": 330_000,
  // Through a proxy, the address guard could not tell what is dialled.
  "grpc.enable_http_proxy": 0,
  "grpc.use_local_subchannel_pool": 1,
  "grpc.enable_channelz": 0,
  "grpc.primary_user_agent": "upbeat",
};

export interface Channel {
  readonly key: string;
  readonly client: Client;
  users: number;
  /** How many calls it has completed. */
  answers: number;
  closing?: NodeJS.Timeout;
}

/** gRPC is given the vetted addresses, all of one family, so it never resolves the name by itself. */
function dial(peer: Peer, addresses: readonly string[], secureContext: SecureContext | undefined): Client {
  const { host, port } = peer.destination;
  const family = isIP(addresses[0] ?? "");
  const sockets = addresses.map((address) => `${family === 6 ? `[${address}]` : address}:${port}`);
  return new Client(
    `ipv${family}:${sockets.join(",")}`,
    secureContext
      ? credentials.createFromSecureContext(secureContext, { rejectUnauthorized: !peer.tls?.unsafeSsl })
      : credentials.createInsecure(),
    {
      ...OPTIONS,
      "grpc.default_authority": peer.authority,
      "grpc.ssl_target_name_override": peer.serverName ?? host,
    },
  );
}

/** Triggers with the same peer share a channel, which closes once none has used it for a while. */
export class Channels {
  readonly #open = new Map<string, Channel>();

  acquire(peer: Peer, addresses: readonly string[], secureContext: SecureContext | undefined): Channel {
    const key = `${peer.key} ${addresses.toSorted().join()}`;
    const channel = this.#open.get(key) ?? {
      key,
      client: dial(peer, addresses, secureContext),
      users: 0,
      answers: 0,
    };
    this.#open.set(key, channel);
    channel.users++;
    clearTimeout(channel.closing);
    return channel;
  }

  release(channel: Channel): void {
    if (--channel.users > 0) return;
    const close = (): void => {
      this.retire(channel);
      channel.client.close();
    };
    if (this.#open.get(channel.key) === channel)
      channel.closing = setTimeout(close, CHANNEL_UNUSED_MS).unref();
    else close();
  }

  /** Later calls get a new connection; those under way finish on this one. */
  retire(channel: Channel): void {
    if (this.#open.get(channel.key) === channel) this.#open.delete(channel.key);
  }
}
