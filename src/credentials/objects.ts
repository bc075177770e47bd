import { ApiError, hasCode } from "../kube/errors.ts";
import { CONFIG_MAPS, pathOf, SECRETS, SERVICE_ACCOUNTS } from "../kube/resources.ts";
import type { KubeApi, Secret } from "../kube/types.ts";
import { SourceError, unusable } from "../net/errors.ts";
import { Tokens } from "../net/tokens.ts";
import { turn } from "../net/turns.ts";
import { neverSent } from "./gate.ts";
import type { OwnSecrets } from "./own-secrets.ts";

const READS_SHARED_MS = 500;
const TOKEN_SECONDS = 3600;
const RESOURCES = { Secret: SECRETS, ConfigMap: CONFIG_MAPS, ServiceAccount: SERVICE_ACCOUNTS };

export type DataKind = "Secret" | "ConfigMap";
type Kind = keyof typeof RESOURCES;
/** `ownTitle` is set on a Secret with upbeat's own keys. */
type Stored = Secret & { ownTitle?: string };

interface TokenRequest {
  spec: { expirationSeconds?: number };
  status: { token: string };
}

export function isUnusable(error: unknown): error is SourceError {
  return error instanceof SourceError && error.kind === "credentials";
}

export function absent(kind: string, namespace: string, name: string): SourceError {
  return new SourceError(
    "credentials",
    `${kind} ${namespace}/${name} does not exist; create it or correct the name`,
  );
}

/** Tells a refusal, which someone must mend, from an outage, which passes. */
export function kubeFailure(error: unknown, action: string, grant: string): never {
  if (error instanceof SourceError) throw error;
  if (hasCode(error, 403)) unusable(`upbeat may not ${action}; grant its ServiceAccount ${grant}`);
  if (hasCode(error, 400, 404, 422))
    unusable(`kube-apiserver refused to ${action} (${error.code}); check the name`);
  const { code = "no answer" } = error instanceof ApiError ? error : (error as { code?: string });
  throw new SourceError("connection", `kube-apiserver could not ${action} (${code})`);
}

/** Reads by name the objects that hold credentials. Nothing is listed, and only tokens are kept. */
export class ObjectReader {
  readonly #kube: KubeApi;
  readonly #own: OwnSecrets;
  readonly #reads = new Map<string, Promise<Stored | undefined>>();
  readonly #tokens = new Tokens<string>();

  constructor(kube: KubeApi, own: OwnSecrets) {
    this.#own = own;
    this.#kube = kube;
  }

  async find(kind: Kind, namespace: string, name: string): Promise<Stored | undefined> {
    // These would address the whole collection, or its parent.
    if (/^\.{0,2}$/.test(name)) return undefined;
    const path = pathOf(RESOURCES[kind], namespace, name);
    let read = this.#reads.get(path);
    if (!read) {
      read = this.#kube.find<Stored>(path).then(async (found) => {
        const isOwn = found && kind === "Secret" && (await this.#own.isSecret(namespace, name, found));
        return isOwn ? { ...found, ownTitle: `Secret ${namespace}/${name}` } : found;
      });
      this.#reads.set(path, read);
      const forget = (): unknown => setTimeout(() => this.#reads.delete(path), READS_SHARED_MS).unref();
      read.then(forget, forget);
    }
    try {
      const found = await read;
      // All who share the read would otherwise decode it back to back.
      await turn(namespace);
      return found;
    } catch (error) {
      kubeFailure(error, `read ${kind} ${namespace}/${name}`, `get on ${RESOURCES[kind].resource}`);
    }
  }

  async require(kind: Kind, namespace: string, name: string): Promise<Stored> {
    const object = await this.find(kind, namespace, name);
    if (!object) throw absent(kind, namespace, name);
    return object;
  }

  async value(
    kind: DataKind,
    namespace: string,
    { name, key }: { name: string; key: string },
  ): Promise<string> {
    const value = valueIn(kind, await this.require(kind, namespace, name), key);
    if (value === undefined)
      unusable(`${kind} ${namespace}/${name} has no key ${key}; add it or correct the key`);
    return value;
  }

  /** The same token until it nears expiry, or its ServiceAccount is replaced. */
  async token(namespace: string, name: string): Promise<string> {
    if (await this.#own.isAccount(namespace, name))
      throw neverSent(`a token of ServiceAccount ${namespace}/${name}`);
    const { uid } = (await this.require("ServiceAccount", namespace, name)).metadata;
    const path = `${pathOf(SERVICE_ACCOUNTS, namespace, name)}/token`;
    const body = {
      apiVersion: "authentication.k8s.io/v1",
      kind: "TokenRequest",
      spec: { expirationSeconds: TOKEN_SECONDS },
    };
    try {
      return await this.#tokens.get(`${path} ${uid}`, "kube-apiserver", async (signal) => {
        const { spec, status } = await this.#kube.request<TokenRequest>("POST", path, { body, signal });
        return { value: status.token, lifetimeMs: (spec.expirationSeconds ?? TOKEN_SECONDS) * 1000 };
      });
    } catch (error) {
      if (error instanceof SourceError) throw new SourceError("connection", error.message);
      kubeFailure(
        error,
        `request a token for ServiceAccount ${namespace}/${name}`,
        "create on serviceaccounts/token, the opt-in rule in deploy/components/service-account-tokens",
      );
    }
  }
}

export function valueIn(kind: DataKind, { data = {}, ownTitle }: Stored, key: string): string | undefined {
  const value = Object.hasOwn(data, key) ? data[key] : undefined;
  if (ownTitle && value !== undefined && !key.endsWith(".crt")) throw neverSent(ownTitle);
  return kind === "Secret" && value !== undefined ? Buffer.from(value, "base64").toString() : value;
}
