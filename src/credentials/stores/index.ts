import pLimit from "p-limit";
import { describeProblem } from "../../model/problem.ts";
import type { TriggerAuthenticationSpec } from "../../model/schemas/trigger-authentication.ts";
import { storeProblems } from "../../model/secret-stores.ts";
import { SECRET_STORES } from "../../model/shared-credentials.ts";
import { quoted } from "../../model/text.ts";
import { SourceError, unusable } from "../../net/errors.ts";
import { allowList } from "../../net/guard.ts";
import type { Network } from "../../net/network.ts";
import { matchesAsWritten, type Rule } from "../../net/rules.ts";
import { workloadRole, type Places, type Row } from "../parameters.ts";
import { StoreCache } from "./cache.ts";
import { WHOLE, type StoreAccess, type StoredRow } from "./store.ts";

const CONCURRENT_READS = 8;

type StoreName = (typeof SECRET_STORES)[number];
type Specs = { [Name in StoreName]: NonNullable<TriggerAuthenticationSpec[Name]> };

const LOADERS: {
  [Name in StoreName]: () => Promise<{
    rowsOf(spec: Specs[Name], access: StoreAccess): Promise<StoredRow[]>;
  }>;
} = {
  hashiCorpVault: () => import("./vault.ts"),
  azureKeyVault: () => import("./azure.ts"),
  gcpSecretManager: () => import("./google.ts"),
  awsSecretManager: () => import("./aws.ts"),
};

export interface StoreOptions {
  network: Network;
  /** The rules of `--allow-secret-store`. */
  allowedStores: readonly string[];
}

export interface StoreRequest {
  /** Whether an administrator wrote the object. */
  isShared: boolean;
  /** Whether a source has just refused its values. */
  doubted: boolean;
}

/** Reads an authentication object's parameters from its secret stores. */
export class Stores {
  readonly #network: Network;
  readonly #opened: readonly Rule[];
  readonly #cache: StoreCache;

  constructor({ network, allowedStores }: StoreOptions, now: () => number) {
    this.#network = network;
    this.#opened = allowList("--allow-secret-store", allowedStores).rules;
    this.#cache = new StoreCache(now);
  }

  /** A value that cannot be read fails them all: a trigger must not go on as if it had no password. */
  async rowsOf(spec: TriggerAuthenticationSpec, places: Places, request: StoreRequest): Promise<Row[]> {
    const [problem] = storeProblems(spec);
    if (problem) unusable(describeProblem(problem));
    const rows: Row[] = [];
    for (const name of SECRET_STORES) {
      const store = spec[name];
      if (!store) continue;
      try {
        rows.push(...(await this.#read(name, store, this.#accessTo(places, request), request)));
      } catch (error) {
        throw error instanceof SourceError ? new SourceError(error.kind, `${name}: ${error.message}`) : error;
      }
    }
    return rows;
  }

  async #read<Name extends StoreName>(
    name: Name,
    store: Specs[Name],
    access: StoreAccess,
    { doubted }: StoreRequest,
  ): Promise<Row[]> {
    const limit = pLimit(CONCURRENT_READS);
    const read = async ({ parameter, title, key, fetch, field }: StoredRow): Promise<Row> => {
      const fields = await this.#cache.get(key, doubted, fetch).catch((error: SourceError) => {
        throw new SourceError(error.kind, `cannot read ${quoted(title)}: ${error.message}`);
      });
      const value = Object.hasOwn(fields, field) ? fields[field] : undefined;
      // A port is often stored as a number.
      const text = typeof value === "number" || typeof value === "boolean" ? `${value}` : value;
      if (typeof text === "string" && text.trim()) return [parameter, () => text];
      unusable(
        `${quoted(title)} has no text${field === WHOLE ? "" : ` under the key ${quoted(field)}`}; fill it in, or correct the name`,
      );
    };
    const rows = await (await LOADERS[name]()).rowsOf(store, access);
    return Promise.all(rows.map((row) => limit(read, row)));
  }

  #accessTo(places: Places, { isShared }: StoreRequest): StoreAccess {
    const { reader, home, gate } = places;
    return {
      network: this.#network,
      secret: async ({ valueFrom: { secretKeyRef } }) =>
        gate.admit(secretKeyRef.key, (await reader.value("Secret", home, secretKeyRef)).trim()),
      account: async (name) => ({ title: `${home}/${name}`, token: await reader.token(home, name) }),
      workloadRole: (podIdentity) => workloadRole({ podIdentity }, places),
      checkOwnIdentity: ({ destination, origin }) => {
        // Whoever writes the object can have its values sent anywhere, and so can read all that upbeat may.
        if (isShared || matchesAsWritten(this.#opened, destination)) return;
        unusable(
          `upbeat does not sign in to ${origin} as itself for a TriggerAuthentication; give the store credentials of its own, use a ClusterTriggerAuthentication, or have an administrator add it to --allow-secret-store`,
        );
      },
    };
  }
}
