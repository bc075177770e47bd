import { unescape } from "node:querystring";
import type { Channel, ChannelModel } from "amqplib";
import pLimit from "p-limit";
import { Allowance } from "../../net/allowance.ts";
import { timedOut } from "../../net/deadline.ts";
import type { Dialer } from "../../net/dialer.ts";
import { digest } from "../../net/digest.ts";
import { SourceError, unusable } from "../../net/errors.ts";
import type { Network } from "../../net/network.ts";
import { bareHost } from "../../net/rules.ts";
import type { Credentials } from "../types.ts";
import type { Broker } from "./broker.ts";
import { amqpProblems, type Config } from "./fields.ts";
import { TOKEN_PARAMETERS, type QueueReader } from "./management.ts";

/** A channel answers one question at a time, and hosted brokers allow few of them. */
const MAX_CHANNELS = 16;
// An answer has under 300 bytes, but the library would gather any message that a broker pushed.
const MAX_UNASKED_BYTES = 256 * 1024;
const MAX_FRAME_BYTES = 128 * 1024;
const HEARTBEAT_SECONDS = 30;
const FILE_OPTIONS = ["certfile", "keyfile", "cacertfile"];
const GUEST = { username: "guest", password: "guest" };

/** By AMQP's reply code. The broker's own words are not repeated. */
const REFUSALS: Partial<Record<number, string>> = {
  403: "the user may not look at the queue; give it a permission on it",
  404: "there is no such queue, or its node is down; create it, or correct queueName",
  405: "the queue is exclusive to another connection; use the management API's http URL",
};

interface Login {
  host: string;
  port: number;
  secure: boolean;
  serverName: string | undefined;
  vhost: string;
  /** Absent if the client certificate says who we are. */
  user: typeof GUEST | undefined;
}

/** One connection, on which any number of triggers look at queues. */
class Inspector {
  readonly #model: ChannelModel;
  readonly #idle = new Set<Channel>();
  readonly #limit = pLimit(MAX_CHANNELS);
  readonly #allowance: Allowance;

  constructor(model: ChannelModel, allowance: Allowance) {
    this.#model = model;
    this.#allowance = allowance;
  }

  readyCount(queue: string, signal: AbortSignal): Promise<number> {
    return this.#limit(async () => {
      if (signal.aborted) throw timedOut("RabbitMQ");
      const channel = await this.#take();
      // A refusal closes the channel, so only one that has answered is used again.
      const { messageCount } = await channel.checkQueue(queue).catch((error: Error & { code?: unknown }) => {
        const refusal = REFUSALS[Number(error.code)];
        if (!refusal) throw this.#allowance.failure ?? error;
        this.#allowance.renew();
        throw new SourceError("rejected", refusal);
      });
      this.#allowance.renew();
      this.#idle.add(channel);
      return messageCount;
    });
  }

  close(): Promise<void> {
    return this.#model.close();
  }

  async #take(): Promise<Channel> {
    for (const channel of this.#idle) if (this.#idle.delete(channel)) return channel;
    const channel = await this.#model.createChannel();
    return channel.on("error", () => undefined).on("close", () => this.#idle.delete(channel));
  }
}

function handshakeFailure(error: Error, peer: string): Error {
  const refused = (advice: string): Error => new SourceError("unauthorized", `${peer} refused ${advice}`);
  if (/ACCESS.REFUSED/.test(error.message)) return refused("the login; check the credentials");
  if (error.message.includes("SASL mechanism"))
    return refused("this way of logging in; check its auth_mechanisms");
  if (!error.message.includes("Expected ConnectionOpenOk")) return error;
  return refused("the virtual host; check its name, and the user's permissions");
}

function greetingOf({ user, vhost }: Login): object {
  return {
    // Without this capability, a wrong password would only close the socket.
    clientProperties: { connection_name: "upbeat", capabilities: { authentication_failure_close: true } },
    mechanism: user ? "PLAIN" : "EXTERNAL",
    response: Buffer.from(user ? `\0${user.username}\0${user.password}` : ""),
    locale: "en_US",
    channelMax: 0,
    frameMax: MAX_FRAME_BYTES,
    maxFrameSize: MAX_FRAME_BYTES,
    heartbeat: HEARTBEAT_SECONDS,
    virtualHost: vhost,
  };
}

async function open(login: Login, peer: string, dialer: Dialer, broken: () => void): Promise<Inspector> {
  const { ChannelModel, Connection } = await import("./library.ts");
  const allowance = new Allowance(peer, MAX_UNASKED_BYTES);
  const socket = allowance.confine(await dialer.dial(login.host, login.port, login.serverName));
  const connection = new Connection(socket);
  const model = new ChannelModel(connection).on("error", broken).on("close", broken);
  // The library stops its heartbeats, and fails what waits, only at an error or an orderly end.
  socket.once("close", () =>
    socket.emit("error", Object.assign(new Error("closed"), { code: "ECONNRESET" })),
  );
  await new Promise<void>((resolve, reject) => {
    connection.open(greetingOf(login), (error) =>
      error ? reject(allowance.failure ?? handshakeFailure(error, peer)) : resolve(),
    );
  });
  return new Inspector(model, allowance);
}

function loginOf({ url, vhost, login, tls }: Broker): Login {
  const file = FILE_OPTIONS.find((name) => url.searchParams.has(name));
  if (file)
    unusable(
      `host has the option ${file}, but upbeat reads no file for a trigger; use the parameters ca, cert and key`,
    );
  const secure = url.protocol === "amqps:";
  const byCertificate =
    !login?.password || url.searchParams.get("auth_mechanism")?.toLowerCase() === "external";
  return {
    host: bareHost(url.hostname),
    port: Number(url.port) || (secure ? 5671 : 5672),
    secure,
    serverName: url.searchParams.get("server_name_indication") ?? undefined,
    vhost: vhost ?? (unescape(url.pathname.slice(1)) || "/"),
    user: secure && tls.cert && byCertificate ? undefined : (login ?? GUEST),
  };
}

export function overAmqp(
  broker: Broker,
  config: Config,
  credentials: Credentials,
  network: Network,
): QueueReader {
  const [problem] = amqpProblems(config);
  if (problem) unusable(problem.message);
  const token = TOKEN_PARAMETERS.find((name) => credentials.parameters[name]);
  if (token) unusable(`${token} needs the management API; give host as an http or https URL`);
  const login = loginOf(broker);
  const peer = `${broker.url.protocol}//${broker.url.hostname}:${login.port}`;
  const connection = network.connections.to({
    identity: ["amqp", login],
    tls: login.secure ? broker.tls : undefined,
    allowedSources: credentials.allowedSources,
    peer,
    open: (dialer, broken) => open(login, peer, dialer, broken),
    close: (inspector) => inspector.close(),
  });
  return {
    key: digest(connection.key, config.queueName),
    origin: peer,
    retain: (signal) => connection.retain(signal),
    async read(signal) {
      const messages = await connection.use(signal, (inspector) =>
        inspector.readyCount(config.queueName, signal),
      );
      return { messages, published: 0, delivered: 0 };
    },
  };
}
