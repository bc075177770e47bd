// A setting that lists the URLs of several servers. No message repeats one, since it can hold a password.
import type { Problem } from "../../model/problem.ts";
import { errorIf, isHttpUrl } from "../fields.ts";
import { unusable } from "../../net/errors.ts";

export const MAX_SERVER_URLS = 100;

const ADVICE = `must give 1 to ${MAX_SERVER_URLS} addresses that start with http:// or https://`;

function areUrls(addresses: readonly string[]): boolean {
  return addresses.length > 0 && addresses.length <= MAX_SERVER_URLS && addresses.every(isHttpUrl);
}

export function addressProblems(key: string, addresses: readonly string[] | undefined): Problem[] {
  return errorIf(addresses && !areUrls(addresses), key, ADVICE);
}

export function urlsOf(key: string, addresses: readonly string[]): URL[] {
  if (areUrls(addresses)) return addresses.map((address) => new URL(address));
  unusable(`${key} ${ADVICE}`);
}
