import { writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { freePort, LOOPBACK } from "../machine/ports.ts";
import { Program } from "../machine/program.ts";
import { StoreServer } from "./store-server.ts";
import { installTools } from "../machine/tools.ts";

type Ports = Record<"amqp" | "amqps" | "http" | "epmd" | "erlang", number>;

/** PEM. With it, AMQPS is served too, and a client certificate's common name logs in as that user. */
export type RabbitTls = Record<"ca" | "cert" | "key", string>;

/** One node with the management plugin, and the user `guest` with the password `guest`. */
export class RabbitMq extends StoreServer {
  readonly ports: Ports;
  protected readonly name = "rabbitmq";
  readonly #tools: string;
  readonly #epmd: Program;

  private constructor(tools: string, ports: Ports) {
    super();
    this.#tools = tools;
    this.ports = ports;
    // Erlang would otherwise start this name server as a daemon, which outlives the tests.
    const flags = ["-address", LOOPBACK, "-port", `${ports.epmd}`];
    this.#epmd = Program.start(join(tools, "epmd"), flags, join(this.folder, "epmd.log"));
  }

  static async start(tls?: RabbitTls): Promise<RabbitMq> {
    const tools = await installTools(["rabbitmq-server"]);
    const [amqp, amqps, http, epmd, erlang] = [
      await freePort(),
      await freePort(),
      await freePort(),
      await freePort(),
      await freePort(),
    ];
    const server = new RabbitMq(tools, { amqp, amqps, http, epmd, erlang });
    const write = (name: string, text: string): string => {
      writeFileSync(join(server.folder, name), text);
      return join(server.folder, name);
    };
    const secure = tls && [
      `listeners.ssl.1 = ${LOOPBACK}:${amqps}`,
      `ssl_options.cacertfile = ${write("ca.pem", tls.ca)}`,
      `ssl_options.certfile = ${write("cert.pem", tls.cert)}`,
      `ssl_options.keyfile = ${write("key.pem", tls.key)}`,
      "ssl_options.verify = verify_peer",
      "ssl_options.fail_if_no_peer_cert = false",
      "ssl_cert_login_from = common_name",
      "auth_mechanisms.1 = PLAIN",
      "auth_mechanisms.2 = EXTERNAL",
    ];
    const settings = [
      `listeners.tcp.1 = ${LOOPBACK}:${amqp}`,
      `management.tcp.ip = ${LOOPBACK}`,
      `management.tcp.port = ${http}`,
      `distribution.listener.interface = ${LOOPBACK}`,
      "collect_statistics_interval = 500",
    ];
    write("rabbitmq.conf", `${[...settings, ...(secure ?? [])].join("\n")}\n`);
    write("plugins", "[rabbitmq_management,rabbitmq_auth_mechanism_ssl].");
    return server.start();
  }

  url(scheme: "amqp" | "amqps" | "http", login = "guest:guest"): string {
    return `${scheme}://${login && `${login}@`}${LOOPBACK}:${this.ports[scheme]}/`;
  }

  /** Calls the management API, with a path such as `queues/%2F/orders`. */
  async api<T = unknown>(method: string, path: string, body?: object): Promise<T> {
    const headers = { authorization: `Basic ${btoa("guest:guest")}`, "content-type": "application/json" };
    const url = `http://${LOOPBACK}:${this.ports.http}/api/${path}`;
    const reply = await fetch(url, { method, headers, body: body && JSON.stringify(body) });
    const text = await reply.text();
    if (!reply.ok) throw new Error(`${method} ${path}: ${reply.status} ${text}`);
    return (text ? JSON.parse(text) : undefined) as T;
  }

  /** Makes a durable queue if need be, and adds persistent messages to it. */
  async publish(queue: string, count: number, vhost = "/"): Promise<void> {
    const space = encodeURIComponent(vhost);
    await this.api("PUT", `queues/${space}/${encodeURIComponent(queue)}`, { durable: true });
    const message = {
      routing_key: queue,
      payload: "x",
      payload_encoding: "string",
      properties: { delivery_mode: 2 },
    };
    for (let sent = 0; sent < count; sent++)
      await this.api("POST", `exchanges/${space}/amq.default/publish`, message);
  }

  override async remove(): Promise<void> {
    await this.#epmd.stop();
    await super.remove();
  }

  protected command(): [string, ...string[]] {
    const variables = {
      PATH: `${this.#tools}${delimiter}${process.env.PATH}`,
      HOME: this.folder,
      ERL_EPMD_ADDRESS: LOOPBACK,
      ERL_EPMD_PORT: this.ports.epmd,
      ERL_CRASH_DUMP_SECONDS: 0,
      // The script then becomes the broker, so that one signal ends it.
      RUNNING_UNDER_SYSTEMD: "true",
      RABBITMQ_NODENAME: "rabbit@localhost",
      RABBITMQ_DIST_PORT: this.ports.erlang,
      RABBITMQ_CONFIG_FILE: join(this.folder, "rabbitmq.conf"),
      RABBITMQ_ENABLED_PLUGINS_FILE: join(this.folder, "plugins"),
      RABBITMQ_MNESIA_BASE: join(this.folder, "data"),
      RABBITMQ_LOG_BASE: this.folder,
      RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS: "+S 1 +sbwt none +sbwtdcpu none +sbwtdio none",
    };
    const settings = Object.entries(variables).map(([name, value]) => `${name}=${value}`);
    return ["env", ...settings, join(this.#tools, "rabbitmq-server")];
  }

  protected async isReady(): Promise<boolean> {
    await this.api("GET", `health/checks/port-listener/${this.ports.amqp}`);
    return true;
  }
}
