import { createPrivateKey } from "node:crypto";
import { MissingSetting, SourceError, unusable } from "../net/errors.ts";
import { contextWithKeyPair, type TlsSettings } from "../net/trust.ts";
import type { Field } from "./fields.ts";
import { isListed, requireParameter } from "../identity/parameters.ts";
import type { Credentials } from "./types.ts";

/** Where a setting may stand: in the metadata, among the authentication parameters, or in the variable that `…FromEnv` names. */
export type Place = "metadata" | "parameters" | "environment";

type Config = Readonly<Record<string, unknown>>;

/** What `Settings.tls` reads. */
export const TLS_PARAMETERS = ["ca", "cert", "Cert", "key", "keyPassword"];

/** Continues the name of a `…FromEnv` key. */
export const OR_AUTHENTICATION = "or an authenticationRef is required; add one";

/** The key `<key>FromEnv`. */
export function fromEnv(key: string): { readonly kind: "string"; readonly description: string } {
  return { kind: "string", description: `The target's variable that holds \`${key}\`.` } satisfies Field;
}

/** A scaler's `variables`. */
export function variablesOf(config: Config): string[] {
  return Object.entries(config).flatMap(([key, name]) =>
    /FromEnv(File)?$/.test(key) ? [name as string] : [],
  );
}

/** The settings of a trigger that may each stand in several places. */
export class Settings {
  readonly #config: Config;
  readonly #credentials: Credentials;

  constructor(config: Config, credentials: Credentials) {
    this.#config = config;
    this.#credentials = credentials;
  }

  /** The first value of any of the spellings, in the order of the places. */
  get(places: readonly Place[], ...spellings: string[]): string | undefined {
    const { parameters, environment } = this.#credentials;
    const valueAt = (place: Place, key: string): string | undefined => {
      if (place === "parameters") return parameters[key];
      if (place === "metadata") return this.#config[key] as string | undefined;
      const variable = this.#config[`${key}FromEnv`] as string | undefined;
      return variable && Object.hasOwn(environment, variable) ? environment[variable]?.trim() : undefined;
    };
    return places.flatMap((place) => spellings.map((key) => valueAt(place, key))).find(Boolean);
  }

  required(places: readonly Place[], key: string): string {
    const value = this.get(places, key);
    if (value === undefined) throw this.lacking(key, key);
    return value;
  }

  /** A setting that may be left out. One that is named but has no value must not pass for left out. */
  optional(places: readonly Place[], key: string): string | undefined {
    return this.whyMissing(key) ? this.required(places, key) : this.get(places, key);
  }

  /** Why one of these keys has no value, although the trigger or its authentication object names one. */
  whyMissing(...keys: string[]): string | undefined {
    for (const key of keys) {
      if (this.get(["metadata", "parameters", "environment"], key)) continue;
      const [why, variable] = [this.#credentials.missing?.[key], this.#config[`${key}FromEnv`] as string];
      if (why) return `the parameter ${key} has no value: ${why}`;
      if (variable) return `${key}FromEnv names ${variable}, which the target's container does not set`;
    }
    return undefined;
  }

  /** The error for a setting that is needed, and that any of `keys` would give. */
  lacking(what: string, ...keys: string[]): SourceError {
    const why = this.whyMissing(...keys);
    const remedy = why ? `, but ${why}` : "; add it to the metadata or the TriggerAuthentication";
    return new MissingSetting(`the trigger needs ${what}${remedy}`);
  }

  /** An optional setting, such as a password, shows that it was needed only when the server refuses us. */
  blame(error: unknown, ...keys: string[]): unknown {
    if (!(error instanceof SourceError)) return error;
    const untrusted = error.errorCode === "untrusted";
    const why = this.whyMissing(...(untrusted ? ["ca"] : error.kind === "unauthorized" ? keys : []));
    return why ? new SourceError("credentials", `${error.message}; ${why}`) : error;
  }

  /** The parameters `ca`, `cert`, `key` and `keyPassword`. */
  tls(unsafeSsl: boolean): TlsSettings {
    const { parameters } = this.#credentials;
    const tls: TlsSettings = { ca: parameters.ca, unsafeSsl };
    if (!isListed(this.#credentials, "cert", "Cert", "key")) return tls;
    tls.cert = requireParameter(this.#credentials, "mutual TLS", "cert", "Cert");
    tls.key = requireParameter(this.#credentials, "mutual TLS", "key");
    if (parameters.keyPassword) tls.key = decrypted(tls.key, parameters.keyPassword);
    contextWithKeyPair(tls);
    return tls;
  }
}

function decrypted(key: string, passphrase: string): string {
  try {
    return createPrivateKey({ key, passphrase }).export({ type: "pkcs8", format: "pem" }).toString();
  } catch {
    unusable("keyPassword does not open the key; correct them in the Secret");
  }
}
