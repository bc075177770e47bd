import type { Credentials } from "../model/credentials.ts";
import { MissingSetting } from "../net/errors.ts";

/** The first of the names that has a value; otherwise an error that says why none has. */
export function requireParameter(
  { parameters, missing }: Credentials,
  user: string,
  ...names: string[]
): string {
  const value = names.map((name) => parameters[name]).find(Boolean);
  if (value) return value;
  const why = names.map((name) => missing?.[name]).find(Boolean);
  const remedy = why ? `, but ${why}` : "; add it to the TriggerAuthentication";
  throw new MissingSetting(`${user} needs the parameter ${names[0]}${remedy}`);
}

/** Whether the authentication object lists any of these, even without a value, as when its Secret has gone missing. */
export function isListed({ parameters, missing }: Credentials, ...names: string[]): boolean {
  return names.some((name) => parameters[name] ?? missing?.[name]);
}
