import { X509Certificate } from "node:crypto";
import type { Secret } from "../kube/types.ts";
import { fieldsOf, parseJson } from "../net/json.ts";

const TOKEN_OWNER = "kubernetes.io/service-account.name";
const MARKS_KEPT_MS = 5000;

export interface OwnIdentity {
  namespace: string;
  /** Of upbeat's Service and ServiceAccount, and the start of its Secrets' names. */
  name: string;
  /** The tokens and PEM keys that upbeat holds outside any Secret that it knows by name. */
  held(): Promise<readonly (string | undefined)[]>;
}

/** Knows upbeat's own keys and tokens. Whoever had one could pose as upbeat, so none may go to a source. */
export class OwnSecrets {
  readonly #identity: OwnIdentity;
  #held: { at: number; values: Promise<string[]> } | undefined;

  constructor(identity: OwnIdentity) {
    this.#identity = identity;
  }

  async isAccount(namespace: string, name: string): Promise<boolean> {
    if (namespace === this.#identity.namespace && name === this.#identity.name) return true;
    return (await this.#values()).some(
      (token) => subjectOf(token) === `system:serviceaccount:${namespace}:${name}`,
    );
  }

  /** Whether it holds a key of any certificate mode or of the stream, or a long-lived token of upbeat's ServiceAccount. */
  async isSecret(namespace: string, name: string, { metadata, data }: Secret): Promise<boolean> {
    const account = metadata?.annotations?.[TOKEN_OWNER];
    if (account && (await this.isAccount(namespace, account))) return true;
    const own = this.#identity;
    if (namespace !== own.namespace) return false;
    if (["tls", "ca", "serving-cert", "stream"].some((ending) => name === `${own.name}-${ending}`))
      return true;
    // A renewed key is in its Secret before it is in our files.
    return isCertificateFor(data?.["tls.crt"], `${own.name}.${own.namespace}.svc`);
  }

  /** Catches a copy under any other name, in a file or within a variable. */
  async isIn(value: string): Promise<boolean> {
    // A short token, as of a test cluster, could be part of another value by chance.
    return (await this.#values()).some((held) =>
      held.length < 32 ? value === held : value.includes(markOf(held)),
    );
  }

  #values(): Promise<string[]> {
    if (!this.#held || performance.now() - this.#held.at > MARKS_KEPT_MS) {
      const values = this.#identity.held().then((all) => all.flatMap((one) => one?.trim() || []));
      this.#held = { at: performance.now(), values };
    }
    return this.#held.values;
  }
}

/** Of a PEM key, the second line: the first is much the same in all keys of a kind, and line ends vary. */
function markOf(held: string): string {
  const [, first, second] = /PRIVATE KEY-----\s+(\S+)\s+([\w+/]{32,})?/.exec(held) ?? [];
  return second ?? first ?? held;
}

function subjectOf(token: string): unknown {
  return fieldsOf(parseJson(Buffer.from(token.split(".")[1] ?? "", "base64url").toString())).sub;
}

function isCertificateFor(base64: string | undefined, host: string): boolean {
  if (!base64) return false;
  try {
    const options = { subject: "never", wildcards: false } as const;
    return new X509Certificate(Buffer.from(base64, "base64")).checkHost(host, options) !== undefined;
  } catch {
    return false;
  }
}
