import type { PodIdentity } from "../../model/schemas/trigger-authentication.ts";
import type { Network, Route } from "../../net/network.ts";
import type { Fetched } from "./cache.ts";

/** What a store may use of the authentication object's surroundings. */
export interface StoreAccess {
  network: Network;
  /** A value from a Secret beside the object. */
  secret(reference: { valueFrom: { secretKeyRef: { name: string; key: string } } }): Promise<string>;
  /** A token of a ServiceAccount beside the object, with a name that stays the same when it is renewed. */
  account(name: string): Promise<{ title: string; token: string }>;
  workloadRole(identity: PodIdentity): Promise<string | undefined>;
  /** Throws unless upbeat may sign in there as itself, for this object. */
  checkOwnIdentity(route: Route): void;
}

/** One parameter from a store. */
export interface StoredRow {
  parameter: string;
  /** Names the secret in messages. */
  title: string;
  /** Rows with equal keys share one fetch. */
  key: string;
  fetch: (signal: AbortSignal) => Promise<Fetched>;
  /** The one of its fields that is the value. */
  field: string;
}

/** The field of a secret that has no others. */
export const WHOLE = "value";

export function usesOwnIdentity({ podIdentity }: { podIdentity?: PodIdentity | undefined }): boolean {
  return (podIdentity?.provider ?? "none") !== "none";
}
