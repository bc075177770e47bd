import { beforeDeadline } from "../../net/deadline.ts";
import { badReply, failureKind, SourceError } from "../../net/errors.ts";
import { firstAnswer } from "../../net/first-answer.ts";
import { hostPort, spell } from "../../net/host-port.ts";
import { fieldsOf, isObject, parseJson } from "../../net/json.ts";
import type { Network, RouteOptions } from "../../net/network.ts";
import { DEFAULT_TIMEOUT_MS } from "../http-fields.ts";
import { hostsOf, lagOf, viewOf, type ConsumerName, type View } from "./replies.ts";
import { perNetwork } from "../base/listings.ts";

export const MAX_NATS_SERVERS = 32;
/** One reply holds all of an account's consumers, so triggers that ask within this time share a request. */
const SHARED_MS = 1000;

const recent = perNetwork(() => new Map<string, Promise<unknown>>());

/** Reads a consumer's lag from NATS's monitoring port. In a cluster, only its leader has true counts. */
export class Monitor {
  readonly #network: Network;
  readonly #endpoint: URL;
  readonly #options: RouteOptions;
  readonly #name: ConsumerName;
  #leader: { origin: string; id: unknown; name: unknown } | undefined;

  constructor(network: Network, endpoint: URL, options: RouteOptions, name: ConsumerName) {
    this.#network = network;
    this.#endpoint = endpoint;
    this.#options = options;
    this.#name = name;
  }

  lag(signal: AbortSignal): Promise<number> {
    const search = (asking: AbortSignal): Promise<number> => this.#search(asking);
    const { origin } = this.#leader ?? {};
    if (!origin) return search(signal);
    const direct = (asking: AbortSignal): Promise<number> => this.#askIfLeader(origin, asking);
    return firstAnswer([direct, search], signal, (way, asking) => way(asking));
  }

  async #search(signal: AbortSignal): Promise<number> {
    const { origin, protocol, hostname, port } = this.#endpoint;
    const view = await this.#view(origin, signal);
    if (!view.clustered) return lagOf(view);
    const others = hostsOf(await this.#get(origin, "/varz", signal), hostname, view.leader).flatMap(
      (host) => {
        const address = hostPort(host, port || (protocol === "https:" ? 443 : 80));
        const url = address && `${protocol}//${spell(address)}`;
        return url && URL.canParse(url) ? url : [];
      },
    );
    const origins = [...new Set([origin, ...others.slice(0, MAX_NATS_SERVERS)])];
    try {
      return await Promise.any(origins.map((one) => this.#askIfLeader(one, signal)));
    } catch (error) {
      const failures = (error as AggregateError).errors as SourceError[];
      const cause = failures.find(({ kind }) => kind === "forbidden") ?? failures.findLast(isFault);
      const lack = view.lacks ? `; check that the ${view.lacks} exists` : "";
      const message = `no server that answers is the consumer's leader${lack}`;
      throw new SourceError(cause?.kind ?? "empty", cause ? `${message}; ${cause.message}` : message);
    }
  }

  async #askIfLeader(origin: string, signal: AbortSignal): Promise<number> {
    const view = await this.#view(origin, signal);
    if (!view.clustered) return lagOf(view);
    const notLeader = new SourceError("empty", `${origin} is not the consumer's leader`);
    if (!view.leader) throw notLeader;
    let server = this.#leader;
    if (server?.origin !== origin || server.id !== view.serverId) {
      const { server_id: id, server_name: name } = fieldsOf(await this.#get(origin, "/varz", signal));
      server = { origin, id, name };
    }
    // Behind a load balancer, the two replies may come from different servers.
    if (server.id !== view.serverId || server.name !== view.leader) throw notLeader;
    this.#leader = server;
    return lagOf(view);
  }

  async #view(origin: string, signal: AbortSignal): Promise<View> {
    // `acc` takes only an ID. For a name that is none, as in operator mode, `accounts` lists them all instead.
    const query = new URLSearchParams({ acc: this.#name.accountID, accounts: "true", consumers: "true" });
    return viewOf(await this.#get(origin, `/jsz?${query.toString()}`, signal), this.#name);
  }

  #get(origin: string, path: string, signal: AbortSignal): Promise<unknown> {
    const route = this.#network.route(new URL(origin), this.#options);
    const requests = recent(this.#network);
    const key = route.key + path;
    let reply = requests.get(key);
    if (!reply) {
      const request = { method: "GET", path, headers: { "user-agent": "upbeat" } } as const;
      const sent = this.#network.request(route, request, AbortSignal.timeout(DEFAULT_TIMEOUT_MS));
      reply = sent.then(({ status, body }) => documentOf(origin, status, body));
      requests.set(key, reply);
      reply.catch(() => undefined);
      setTimeout(() => requests.delete(key), SHARED_MS).unref();
    }
    return beforeDeadline(reply, signal, origin);
  }
}

const isFault = ({ kind }: SourceError): boolean => kind !== "empty";

function documentOf(origin: string, status: number, body: string): unknown {
  if (status !== 200) throw new SourceError(failureKind(status), `${origin} answered ${status}`, status);
  const document = parseJson(body);
  if (isObject(document)) return document;
  badReply(`the reply of ${origin} is not JSON; name NATS's monitoring port`);
}
