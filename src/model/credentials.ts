import type { PodIdentity } from "./schemas/trigger-authentication.ts";

/** What a trigger's `authenticationRef` and `…FromEnv` keys resolved to. Plain data. */
export interface Credentials {
  /** Trimmed; an empty value is absent. */
  parameters: Readonly<Record<string, string>>;
  /** Why each parameter that was listed has no value. It is a fault only for a trigger that needs it. */
  missing?: Readonly<Record<string, string>>;
  /** Those of the variables asked for that the target's container has. */
  environment: Readonly<Record<string, string>>;
  /** Absent for the provider `none`. */
  podIdentity?: PodIdentity;
  /** Rules for the only addresses that a ClusterTriggerAuthentication goes to. With an empty list, it goes nowhere. */
  allowedSources?: readonly string[];
  /** The ServiceAccount behind each parameter that is a token of this replica's own. */
  boundTo?: Readonly<Record<string, string>>;
}
