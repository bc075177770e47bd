// A setting that lists the URLs of several servers. No message repeats one, since it can hold a password.
import type { Problem } from "../../model/problem.ts";
import { SourceError } from "../../net/errors.ts";
import { problemAt } from "../fields.ts";

export const MAX_SERVER_URLS = 100;

const ADVICE = `must give 1 to ${MAX_SERVER_URLS} addresses that start with http:// or https://`;

function areUrls(addresses: readonly string[]): boolean {
  const isUrl = (text: string): boolean => /^https?:\/\/[^/]/i.test(text) && URL.canParse(text);
  return addresses.length > 0 && addresses.length <= MAX_SERVER_URLS && addresses.every(isUrl);
}

export function addressProblems(key: string, addresses: readonly string[] | undefined): Problem[] {
  return !addresses || areUrls(addresses) ? [] : [problemAt("error", key, ADVICE)];
}

export function urlsOf(key: string, addresses: readonly string[]): URL[] {
  if (areUrls(addresses)) return addresses.map((address) => new URL(address));
  throw new SourceError("credentials", `${key} ${ADVICE}`);
}
