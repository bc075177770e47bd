// Whether an authentication object gives its triggers what they read. Only names are known here, never values.
import type { TriggerPlan } from "../model/plan.ts";
import { notice, type Path, type Problem } from "../model/problem.ts";
import type { TriggerAuthenticationSpec } from "../model/schemas/trigger-authentication.ts";
import { SECRET_STORES } from "../model/shared-credentials.ts";
import { quoted } from "../model/text.ts";
import type { HttpConfig } from "../scalers/http-fields.ts";
import { MissingSetting, scalerOf, SCALERS, SourceError, type Surroundings } from "../scalers/index.ts";
import { misspellingOf } from "../lang/spelling.ts";

const LISTS = ["secretTargetRef", "configMapTargetRef", "env", "boundServiceAccountToken"] as const;
const FROM_OAUTH = ["oauthTokenURI", "clientID", "clientSecret"];
const MODE_OF = new Map([
  ["bearerToken", "bearer"],
  ["token", "bearer"],
  ["username", "basic"],
  ["customAuthValue", "custom"],
  ["cert", "tls"],
  ["oauthTokenURI", "oauth"],
]);

function rowsOf(spec: TriggerAuthenticationSpec): { name: string; path: Path }[] {
  const named = (
    rows: readonly { parameter: string }[] = [],
    ...place: string[]
  ): { name: string; path: Path }[] =>
    rows.map(({ parameter }, at) => ({ name: parameter, path: ["spec", ...place, at, "parameter"] }));
  return [
    ...LISTS.flatMap((list) => named(spec[list], list)),
    ...SECRET_STORES.flatMap((store) => named(spec[store]?.secrets, store, "secrets")),
  ];
}

function namesIn(spec: TriggerAuthenticationSpec): string[] {
  return [...rowsOf(spec).map(({ name }) => name), ...(spec.oauth2 ? FROM_OAUTH : [])];
}

/** With no trigger in sight, any type may be the reader. */
function namesReadBy(triggers: readonly TriggerPlan[]): string[] {
  const scalers = triggers.length > 0 ? new Set(triggers.map(scalerOf)) : SCALERS;
  return [...new Set([...scalers].flatMap(({ parameters = [] }) => parameters))];
}

/** An object may be shared with triggers that are out of sight, so a name that is merely unread draws nothing. */
export function misspeltParameters(
  spec: TriggerAuthenticationSpec,
  users: readonly TriggerPlan[],
): Problem[] {
  const [read, given] = [namesReadBy(users), new Set(namesIn(spec))];
  return rowsOf(spec).flatMap(({ name, path }) => {
    const meant = misspellingOf(name, read);
    if (!meant || given.has(meant)) return [];
    const readers = users.length > 0 ? "its triggers read" : "any trigger reads";
    return notice(
      "misspelt-credential",
      path,
      `${quoted(name)} is not a parameter that ${readers}; did you mean ${meant}?`,
    );
  });
}

/** Where a trigger would connect, or why it would not. A complaint may be about a stand-in. */
export interface Trial {
  origin?: string | undefined;
  error?: SourceError;
}

/** A misspelling has its own warning, so it counts here as the name that was meant. */
function namesMeant(trigger: TriggerPlan, spec: TriggerAuthenticationSpec): string[] {
  const read = namesReadBy([trigger]);
  return namesIn(spec).map((name) => misspellingOf(name, read) ?? name);
}

/** Binds the scaler to stand-ins for the values, so that it says itself what it lacks. That does no I/O. */
export function tryOut(
  trigger: TriggerPlan,
  spec: TriggerAuthenticationSpec,
  surroundings: Surroundings,
): Trial {
  const scaler = scalerOf(trigger);
  const standIns = (keys: readonly string[]): Record<string, string> =>
    Object.fromEntries(keys.map((key) => [key, "unknown"]));
  const credentials = {
    parameters: standIns(namesMeant(trigger, spec)),
    environment: standIns(scaler.variables?.(trigger.config) ?? []),
    podIdentity: spec.podIdentity?.provider === "none" ? undefined : spec.podIdentity,
  };
  try {
    return { origin: scaler.connect?.(trigger.config, credentials, surroundings).origin };
  } catch (error) {
    return error instanceof SourceError ? { error } : {};
  }
}

/** Credentials that stay unsent for want of a mode. */
function unsent(trigger: TriggerPlan, names: readonly string[]): string | undefined {
  const lacksModes =
    "authModes" in scalerOf(trigger).fields && !(trigger.config as HttpConfig).authModes?.length;
  // The reference has a use without a mode if it gives a CA, a cloud's keys or the modes themselves.
  if (!lacksModes || names.some((name) => /^(ca$|authMode|aws|Google)/.test(name))) return undefined;
  const name = names.find((one) => MODE_OF.has(one));
  return (
    name &&
    `the trigger has no authModes, so ${name} is not sent; add authModes: ${MODE_OF.get(name)} to its metadata`
  );
}

/** What a trigger misses in the object that it refers to. */
export function unmetNeeds(
  trigger: TriggerPlan,
  spec: TriggerAuthenticationSpec,
  surroundings: Surroundings,
): Problem[] {
  // The file's parameters are known only where it is mounted.
  if (spec.filePath) return [];
  const { error } = tryOut(trigger, spec, surroundings);
  const lacking = error instanceof MissingSetting ? error.message : undefined;
  const fault = lacking ?? (spec.podIdentity ? undefined : unsent(trigger, namesMeant(trigger, spec)));
  return fault
    ? [notice("missing-credentials", ["spec", "triggers", trigger.index, "authenticationRef"], fault)]
    : [];
}
