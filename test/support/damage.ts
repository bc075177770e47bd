import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import { TLSSocket, type SecureContext } from "node:tls";
import fc from "fast-check";
import { onTestFinished } from "vitest";
import { listen } from "../../dev/machine/ports.ts";

/** How long a connection lasts after its damage, so that a client that waits for more need not time out. */
const LINGER_MS = 40;
// Lengths and counts of every width that are zero, negative or huge, and bytes that mark a reply's type.
const ODD_BYTES = [
  ...["00", "01", "7f", "80", "fb", "fc", "fe", "ff", "0d0a", "0000", "ffff"],
  ...["00000000", "7fffffff", "fffffffb", "ffffffff", "ffffffff07", "feffffffffffffff7f"],
].map((hex) => Buffer.from(hex, "hex"));

/** Numbers are taken modulo what they choose from. */
export const DAMAGE = fc.noBias(
  fc.record({
    kind: fc.constantFrom(
      ...(["overwrite", "overwrite", "overwrite", "insert", "drop", "cut", "reset"] as const),
      ...(["before", "instead", "after", "breakTls"] as const),
    ),
    at: fc.nat(),
    pick: fc.nat(),
  }),
);
export type Damage = typeof DAMAGE extends fc.Arbitrary<infer T> ? T : never;

export interface Plan {
  /** Which of the server's replies is damaged, from 0. */
  stage: number;
  damage: Damage;
  /** Whole replies to send out of turn. */
  strays: readonly Buffer[];
}

export interface ProxyTls {
  secureContext: SecureContext;
  /** The size of the client's request for TLS, and the answer to it, where TLS does not start at once. */
  request?: { bytes: number; answer: string };
}

function damaged(reply: Buffer, { damage, strays }: Plan): Buffer {
  const at = damage.at % reply.length;
  const [head, odd] = [reply.subarray(0, at), ODD_BYTES[damage.pick % ODD_BYTES.length]!];
  const stray = strays[damage.pick % strays.length]!;
  const parts = {
    overwrite: [head, odd, reply.subarray(at + odd.length)],
    insert: [head, odd, reply.subarray(at)],
    drop: [head, reply.subarray(at + odd.length)],
    cut: [head],
    reset: [head],
    breakTls: [head],
    before: [stray, reply],
    instead: [stray],
    after: [reply, stray],
  };
  return Buffer.concat(parts[damage.kind]);
}

/** Stands before a scripted server, ends TLS for it, and damages one of its replies. */
export class DamagingProxy {
  readonly replies: Buffer[] = [];
  port = 0;
  upstream = 0;
  readonly #server = createServer((socket) => void this.#accept(socket).catch(() => socket.destroy()));
  readonly #plan: Plan | undefined;
  readonly #tls: ProxyTls | undefined;

  private constructor(tls: ProxyTls | undefined, plan: Plan | undefined) {
    this.#tls = tls;
    this.#plan = plan;
  }

  static async start(tls: ProxyTls | undefined, plan?: Plan) {
    const proxy = new DamagingProxy(tls, plan);
    onTestFinished(() => void proxy.#server.close());
    proxy.port = await listen(proxy.#server);
    return proxy;
  }

  async #accept(raw: Socket) {
    let client = raw.setNoDelay().on("error", () => undefined);
    const server = connect({ host: "127.0.0.1", port: this.upstream, noDelay: true });
    raw.on("close", () => server.destroy());
    server.on("error", () => undefined).on("close", () => client.end());
    const pass = (reply: Buffer) => {
      const plan = this.#plan;
      if (this.replies.push(reply) - 1 !== plan?.stage) return void client.write(reply);
      client.write(damaged(reply, plan), () => {
        if (plan.damage.kind === "cut") client.end();
        if (plan.damage.kind === "reset" && !raw.destroyed) raw.resetAndDestroy();
        if (plan.damage.kind === "breakTls") raw.write(Buffer.from("1703030001ff", "hex"));
      });
      setTimeout(() => client.destroy(), LINGER_MS);
    };
    server.on("data", pass);
    if (this.#tls) {
      const { secureContext, request } = this.#tls;
      while (request && !raw.read(request.bytes)) await once(raw, "readable");
      if (request?.answer) pass(Buffer.from(request.answer));
      client = new TLSSocket(raw, { isServer: true, secureContext, ALPNProtocols: ["http/1.1", "h2"] });
      client.on("error", () => undefined).on("close", () => server.destroy());
    }
    client.pipe(server);
  }
}
