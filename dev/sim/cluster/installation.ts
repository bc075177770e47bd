import { setMaxListeners } from "node:events";
import type { Duplex } from "node:stream";
import { assemble, type Io, type Parts } from "../../../src/app/assemble.ts";
import { SERVE_FLAGS, type ServeFlags } from "../../../src/app/flags.ts";
import { run } from "../../../src/app/run.ts";
import { EXTERNAL_METRICS_API_SERVICE } from "../../../src/kube/resources.ts";
import type { Connection } from "../../../src/peers/handshake.ts";
import type { Peer } from "../../../src/peers/messages.ts";
import { sleep } from "../../../src/telemetry/clock.ts";
import type { Doc, MemoryApi } from "./api.ts";
import { wire, type WireState } from "./wire.ts";

const DEFAULT_FLAGS = Object.fromEntries(
  Object.entries(SERVE_FLAGS).map(([name, { initial }]) => [name, initial]),
) as unknown as ServeFlags;
export const ACCESS_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
const SERVICE = { namespace: "upbeat", name: "upbeat" };
const DIAL_TIMEOUT_MS = 3000;

export interface ReplicaOptions extends Pick<Io, "kube" | "network" | "log"> {
  name: string;
  flags?: Partial<ServeFlags>;
  onFatal: (error: unknown) => void;
}

export interface Replica {
  readonly name: string;
  readonly parts: Parts;
  /** Resolves once it would pass its readiness probe. */
  readonly ready: Promise<unknown>;
  /** What SIGTERM does first. */
  resign(): void;
  /** Closes its port and its connections, as the kernel does for a process that has died. */
  disconnect(): void;
  /** Does that, and ends its loops. */
  end(): void;
}

interface EndpointSlice extends Doc {
  endpoints: { addresses: string[]; targetRef: { name: string }; conditions: { serving: boolean } }[];
}

/** Replicas of the real `assemble` in one process, with what upbeat's manifests give them, and no sockets. */
export class Installation {
  /** The state of the way between two replicas, asked for at each dial. */
  wayBetween: (follower: string, leader: string) => WireState = () => ({ silent: false, delayMs: 1 });
  readonly #api: MemoryApi;
  readonly #listening = new Map<string, Replica & { self: Peer; sockets: Set<Duplex> }>();

  constructor(api: MemoryApi) {
    this.#api = api;
    api.documents.set(ACCESS_REVIEWS, {
      status: { allowed: true },
    });
    api.create("apiservices", {
      metadata: { name: EXTERNAL_METRICS_API_SERVICE },
      spec: { service: SERVICE },
    });
    const labels = { "kubernetes.io/service-name": SERVICE.name };
    api.create<EndpointSlice>("endpointslices", { metadata: { ...SERVICE, labels }, endpoints: [] });
  }

  start({ name, flags, onFatal, ...io }: ReplicaOptions): Replica {
    const [leading, serving] = [new AbortController(), new AbortController()];
    setMaxListeners(0, leading.signal, serving.signal);
    const self = { name, address: `${name}:6443`, identity: `${name}_1` };
    const sockets = new Set<Duplex>();
    const parts = assemble(
      { ...DEFAULT_FLAGS, ...flags },
      {
        ...io,
        self,
        clock: io.kube.clock,
        dial: (address) => this.#dial(self.address, address),
        access: { credentials: () => Promise.resolve({ headers: {}, tls: {} }) },
      },
      serving.signal,
    );
    const life = { leading: leading.signal, serving: serving.signal, onFatal };
    const disconnect = (): void => {
      this.#listening.delete(self.address);
      for (const socket of sockets) socket.destroy();
    };
    const replica = {
      disconnect,
      name,
      parts,
      ready: run(parts, life).then((running) => running?.warm),
      resign: () => leading.abort(),
      end: (): void => {
        disconnect();
        leading.abort();
        serving.abort();
      },
    };
    this.#listening.set(self.address, { ...replica, self, sockets });
    return replica;
  }

  /** Puts a pod among the Service's endpoints or, given no state, takes it out. */
  list(name: string, serving: boolean | undefined): void {
    this.#api.edit<EndpointSlice>("endpointslices", SERVICE.name, (slice) => {
      slice.endpoints = slice.endpoints.filter(({ targetRef }) => targetRef.name !== name);
      if (serving !== undefined)
        slice.endpoints.push({ addresses: [name], targetRef: { name }, conditions: { serving } });
    });
  }

  async #dial(from: string, address: string): Promise<Connection> {
    const [follower, leader] = [this.#listening.get(from), this.#listening.get(address)];
    if (!follower || !leader) throw new Error("connection refused");
    const state = this.wayBetween(follower.name, leader.name);
    const [own, theirs] = [follower.parts.clock, leader.parts.clock];
    const { near, far } = wire(state, own, theirs);
    let isAwaited = true;
    const answered = new Promise<boolean>((resolve) => {
      if (state.silent) return;
      theirs.after(state.delayMs, () => {
        const admits = isAwaited && this.#listening.has(address) && leader.parts.election.leading;
        if (admits) leader.parts.peers.admit({ peer: follower.self, socket: far });
        own.after(state.delayMs, () => resolve(admits));
      });
    });
    for (const [{ sockets }, socket] of [
      [follower, near],
      [leader, far],
    ] as const)
      sockets.add(socket.on("close", () => sockets.delete(socket)));
    if (await Promise.race([answered, sleep(own, DIAL_TIMEOUT_MS)]))
      return { peer: leader.self, socket: near };
    isAwaited = false;
    near.destroy();
    throw new Error("it does not lead, or gave no answer");
  }
}
