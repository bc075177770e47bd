import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect, type NatsConnection } from "@nats-io/transport-node";
import { debianProgram } from "../machine/debian.ts";
import { freePort, LOOPBACK } from "../machine/ports.ts";
import { answersOk } from "../machine/program.ts";
import { StoreServer } from "./store-server.ts";
import { eventually } from "../machine/wait.ts";

interface Place {
  host: string;
  port: number;
  monitoringPort: number;
}

export class Nats extends StoreServer {
  readonly name: string;
  readonly #binary: string;
  readonly #place: Place;
  #client: NatsConnection | undefined;

  private constructor(binary: string, name: string, place: Place, more: object) {
    super();
    this.name = name;
    this.#binary = binary;
    this.#place = place;
    const { host, port } = place;
    const settings = {
      server_name: name,
      host,
      port,
      http: this.monitoring,
      jetstream: { store_dir: this.folder },
    };
    writeFileSync(join(this.folder, "nats.conf"), JSON.stringify({ ...settings, ...more }, undefined, 2));
  }

  static async start(): Promise<Nats> {
    const place = { host: LOOPBACK, port: await freePort(), monitoringPort: await freePort() };
    return new Nats(await debianProgram("nats-server"), "nats", place, {}).start();
  }

  /** Three servers with the same ports, as pods have, on three loopback addresses. That needs Linux. */
  static async startCluster(): Promise<Nats[]> {
    const binary = await debianProgram("nats-server");
    const [port, monitoringPort, routePort] = [await freePort(), await freePort(), await freePort()];
    const hosts = [1, 2, 3].map((last) => `127.0.0.${last}`);
    const routes = hosts.map((host) => `nats://${host}:${routePort}`);
    const servers = hosts.map((host, at) => {
      const cluster = { name: "test", host, port: routePort, routes };
      return new Nats(binary, `nats-${at}`, { host, port, monitoringPort }, { cluster });
    });
    return Promise.all(servers.map((server) => server.start()));
  }

  get monitoring(): string {
    return `${this.#place.host}:${this.#place.monitoringPort}`;
  }

  /** A request to JetStream's API, such as `STREAM.INFO.orders`, repeated while a cluster elects its leaders. */
  api<T = unknown>(subject: string, body?: object): Promise<T> {
    return eventually(() => this.#request<T>(`$JS.API.${subject}`, body));
  }

  /** A stream that takes the subject of its name, with a pull consumer called `workers`. */
  async createStream(name: string, replicas = 1): Promise<void> {
    await this.api(`STREAM.CREATE.${name}`, { name, subjects: [name], num_replicas: replicas });
    const config = { durable_name: "workers", ack_policy: "explicit", ack_wait: 3600e9 };
    await this.api(`CONSUMER.DURABLE.CREATE.${name}.workers`, { stream_name: name, config });
  }

  async publish(stream: string, messages: number): Promise<void> {
    for (let sent = 0; sent < messages; sent++) await this.#request(stream, {});
  }

  /** Takes a message as a worker does. Gives a way to acknowledge it. */
  async take(stream: string): Promise<() => Promise<unknown>> {
    const client = await this.#connection();
    const { reply = "" } = await client.request(`$JS.API.CONSUMER.MSG.NEXT.${stream}.workers`, "1", {
      // The message keeps its own subject, so it needs a subscription to itself.
      noMux: true,
      timeout: 30_000,
    });
    return () => client.request(reply, "+ACK", { timeout: 30_000 });
  }

  protected command(): [string, ...string[]] {
    return [this.#binary, "--config", join(this.folder, "nats.conf")];
  }

  protected isReady(): Promise<boolean> {
    return answersOk(`http://${this.monitoring}/healthz`);
  }

  async #connection(): Promise<NatsConnection> {
    const { host, port } = this.#place;
    if (this.#client?.isClosed() !== false)
      this.#client = await connect({ servers: `${host}:${port}`, reconnect: false });
    return this.#client;
  }

  async #request<T>(subject: string, body?: object): Promise<T> {
    const client = await this.#connection();
    const reply = await client.request(subject, body ? JSON.stringify(body) : "", { timeout: 5000 });
    const document = reply.json<T & { error?: object }>();
    if (document.error) throw new Error(`${subject}: ${JSON.stringify(document.error)}`);
    return document;
  }
}
