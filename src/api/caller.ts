import { percentDecoded } from "../model/text.ts";
import type { Trust } from "./trust.ts";

export const ANONYMOUS_USER = "system:anonymous";
const AUTHENTICATED = "system:authenticated";
const UNAUTHENTICATED = "system:unauthenticated";

export interface Caller {
  name: string;
  uid: string;
  groups: readonly string[];
  /** A key repeats for each of its values. */
  extra: readonly (readonly [key: string, value: string])[];
  /** Equal only for callers that are equal in all of the above. */
  key: string;
}

export function callerOf(
  name: string,
  uid: string,
  given: readonly string[],
  extra: Caller["extra"],
): Caller {
  // kube-apiserver's own calls for discovery and OpenAPI carry no group, and rely on this one.
  const complete =
    name === ANONYMOUS_USER || given.includes(AUTHENTICATED) || given.includes(UNAUTHENTICATED);
  const groups = complete ? given : [...given, AUTHENTICATED];
  return { name, uid, groups, extra, key: JSON.stringify([name, uid, groups, extra]) };
}

export const ANONYMOUS = callerOf(ANONYMOUS_USER, "", [UNAUTHENTICATED], []);

/** The user whom the front proxy names. It takes raw headers, as Node joins repeated ones with commas. */
export function proxiedCaller(rawHeaders: readonly string[], trust: Trust): Caller | undefined {
  const users: (string | undefined)[] = [];
  const uids: (string | undefined)[] = [];
  const groups: string[] = [];
  const extra: [string, string][] = [];
  for (let index = 0; index < rawHeaders.length; index += 2) {
    const header = (rawHeaders[index] as string).toLowerCase();
    const value = rawHeaders[index + 1] as string;
    if (trust.userHeaders.includes(header)) users[trust.userHeaders.indexOf(header)] ??= utf8(value);
    else if (trust.uidHeaders.includes(header)) uids[trust.uidHeaders.indexOf(header)] ??= utf8(value);
    else if (trust.groupHeaders.includes(header)) {
      if (value) groups.push(utf8(value));
    } else {
      const prefix = trust.extraPrefixes.find((candidate) => header.startsWith(candidate));
      if (prefix !== undefined) extra.push([unescaped(header.slice(prefix.length)), utf8(value)]);
    }
  }
  const name = users.find(Boolean);
  return name === undefined ? undefined : callerOf(name, uids.find(Boolean) ?? "", groups, extra);
}

/** Go sends names as UTF-8, and Node reads header bytes as Latin-1. */
function utf8(value: string): string {
  return /[\x80-\xff]/.test(value) ? Buffer.from(value, "latin1").toString() : value;
}

const unescaped = (key: string): string => percentDecoded(key) ?? key;
