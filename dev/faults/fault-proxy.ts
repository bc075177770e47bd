import { connect, createServer, type Socket } from "node:net";
import { listen, LOOPBACK } from "../machine/ports.ts";

/** `silent` accepts connections and never answers; `reset` breaks each at once. */
export type ProxyMode = "pass" | "silent" | "reset";

/** A loopback TCP proxy that can fail as networks do. It may stand before kube-apiserver or a source. */
export class FaultProxy {
  port = 0;
  /** How many connections it has accepted. */
  accepted = 0;
  readonly #server = createServer({ noDelay: true }, (client) => this.#accept(client));
  readonly #links = new Map<Socket, Socket | undefined>();
  readonly #target: () => number | undefined;
  #mode: ProxyMode = "pass";

  private constructor(target: () => number | undefined) {
    this.#target = target;
  }

  /** `target` is a loopback port, or picks one for each connection. */
  static async start(target: number | (() => number | undefined), port = 0): Promise<FaultProxy> {
    const proxy = new FaultProxy(typeof target === "number" ? () => target : target);
    proxy.port = await listen(proxy.#server, port);
    return proxy;
  }

  get url(): string {
    return `http://${LOOPBACK}:${this.port}`;
  }

  get openConnections(): number {
    return this.#links.size;
  }

  /** Applies to open and new connections. One that went silent stays so, since it has lost bytes. */
  set(mode: ProxyMode): void {
    this.#mode = mode;
    if (mode === "silent") this.silenceOpen();
    if (mode === "reset") this.resetOpen();
  }

  /** Open connections carry nothing more and never close, as when a NAT forgets them. New ones work. */
  silenceOpen(): void {
    for (const [client, upstream] of this.#links) {
      this.#links.set(client, undefined);
      client.unpipe().resume();
      upstream?.unpipe().destroy();
    }
  }

  resetOpen(): void {
    for (const client of this.#links.keys()) client.resetAndDestroy();
  }

  close(): void {
    this.#server.close();
    for (const client of this.#links.keys()) client.destroy();
  }

  #accept(client: Socket): void {
    this.accepted++;
    this.#links.set(client, undefined);
    client.on("error", () => undefined);
    client.on("close", () => {
      this.#links.get(client)?.destroy();
      this.#links.delete(client);
    });
    if (this.#mode === "silent") return void client.resume();
    const port = this.#mode === "pass" ? this.#target() : undefined;
    if (port === undefined) return void client.resetAndDestroy();
    const upstream = connect({ port, host: LOOPBACK, noDelay: true }).on("error", () => client.destroy());
    this.#links.set(client, upstream);
    client.pipe(upstream).pipe(client);
  }
}
