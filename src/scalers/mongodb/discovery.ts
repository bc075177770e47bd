import { resolveSrv, resolveTxt } from "node:dns/promises";
import type { Dialer } from "../../net/dialer.ts";
import { badReply, SourceError } from "../../net/errors.ts";
import { connectionFailure } from "../../net/exchange.ts";
import { firstAnswer } from "../../net/first-answer.ts";
import { parseHostPort, spell, type HostPort } from "../../net/host-port.ts";
import { MAX_MONGODB_HOSTS, optionsIn, type Deployment } from "./connection-string.ts";
import { logIn } from "./login.ts";
import { Session, type Reply } from "./session.ts";

export interface Records {
  srv: (name: string) => Promise<{ name: string; port: number }[]>;
  txt: (name: string) => Promise<string[][]>;
}

/** A `mongodb+srv` deployment with what its DNS records say. */
export async function withRecords(
  deployment: Deployment,
  dns: Records = { srv: resolveSrv, txt: resolveTxt },
): Promise<Deployment> {
  const name = deployment.seeds[0]?.host ?? "";
  const [records, texts] = await Promise.all([
    dns.srv(`_mongodb._tcp.${name}`),
    dns.txt(name).catch(() => []),
  ]).catch((error: unknown) => {
    throw connectionFailure(error, name);
  });
  // Otherwise whoever can forge a DNS answer could name a host of their own, with its own valid certificate.
  const domain = name.split(".").length > 2 ? name.slice(name.indexOf(".")) : `.${name}`;
  const seeds = records
    .slice(0, MAX_MONGODB_HOSTS)
    .map(({ name: host, port }) => ({ host: host.toLowerCase(), port }));
  if (!seeds.every(({ host }) => host.endsWith(domain)))
    badReply(`the SRV records of ${name} name a host outside its domain`);
  const options = optionsIn(texts[0]?.join(""));
  const authSource = deployment.authSource ?? options.get("authsource");
  return {
    ...deployment,
    seeds,
    authSource,
    loadBalanced: deployment.loadBalanced || options.get("loadbalanced") === "true",
  };
}

function suits({ ismaster, secondary }: Reply, { readPreference, isDirect }: Deployment): boolean {
  return Boolean(ismaster) || isDirect || (readPreference !== "primary" && Boolean(secondary));
}

/** A session, logged in, with a server that the read preference allows. A secondary refers us to its primary. */
export async function openSession(
  dialer: Dialer,
  deployment: Deployment,
  signal: AbortSignal,
): Promise<Session> {
  const { username, authSource, database, loadBalanced } = deployment;
  const opened: Session[] = [];
  async function greet(address: HostPort, own: AbortSignal, mayRefer = true): Promise<[Session, Reply]> {
    const session = new Session(await dialer.dial(address.host, address.port), spell(address));
    opened.push(session);
    if (own.aborted) session.close();
    const hello = await session
      .run("admin", {
        isMaster: 1,
        client: { driver: { name: "upbeat", version: "1" }, os: { type: "Linux" } },
        ...(username && { saslSupportedMechs: `${authSource ?? database}.${username}` }),
        ...(loadBalanced && { loadBalanced }),
      })
      .catch((error: unknown) => Promise.reject(connectionFailure(error, session.peer)));
    if (suits(hello, deployment)) return [session, hello];
    const primary = mayRefer && typeof hello.primary === "string" ? parseHostPort(hello.primary) : undefined;
    if (primary) return greet(primary, own, false);
    throw new SourceError("serverError", `${session.peer} is not the primary, and knows of none`);
  }
  const closeAll = (kept?: Session): void => opened.forEach((session) => session !== kept && session.close());
  const giveUp = (): void => closeAll();
  signal.addEventListener("abort", giveUp);
  try {
    const [session, hello] = await firstAnswer(deployment.seeds, signal, (seed, own) => greet(seed, own));
    await logIn(session, deployment, hello.saslSupportedMechs);
    closeAll(session);
    return session;
  } catch (error) {
    closeAll();
    throw error;
  } finally {
    signal.removeEventListener("abort", giveUp);
  }
}
