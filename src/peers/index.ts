import type { IncomingMessage } from "node:http";
import type { KubeApi } from "../kube/types.ts";
import { messageOf } from "../telemetry/logger.ts";
import { isVacant } from "./address.ts";
import { Endpoints } from "./endpoints.ts";
import { answer, type dial } from "./handshake.ts";
import { StreamKey } from "./key.ts";
import { Roster } from "./roster.ts";
import { Stream, type StreamOptions } from "./stream.ts";

export interface ReplicasOptions extends Omit<StreamOptions, "roster" | "dial"> {
  kube: KubeApi;
  dial: typeof dial;
  service: { namespace: string; name: string };
}

/** The stream, over the replicas' secure ports. */
export class Replicas<Note, Report> extends Stream<Note, Report> {
  readonly #options: ReplicasOptions;
  readonly #endpoints: Endpoints;
  readonly #keys: StreamKey;

  constructor(options: ReplicasOptions) {
    const { kube, log, service, self, dial } = options;
    const endpoints = new Endpoints(kube, log, service);
    const keys = new StreamKey(kube, service.namespace);
    super({
      ...options,
      roster: new Roster({ endpoints, isVacant }),
      dial: (address) => dial(address, self, keys),
    });
    this.#options = options;
    this.#endpoints = endpoints;
    this.#keys = keys;
  }

  /** For any request on the secure port that asks to upgrade its connection. */
  upgrade(request: IncomingMessage): void {
    const { self, election, log } = this.#options;
    answer(request, self, this.#keys, () => election.leading)
      .then((connection) => connection && this.admit(connection))
      .catch((error: unknown) => {
        log.warn({ cause: messageOf(error) }, "could not take on a follower");
        request.socket.destroy();
      });
  }

  override async run(signal: AbortSignal): Promise<void> {
    await Promise.all([this.#endpoints.run(signal), super.run(signal)]);
  }
}
