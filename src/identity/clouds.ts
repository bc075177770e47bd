import { SourceError, unusable } from "../net/errors.ts";
import type { Route } from "../net/network.ts";
import { matchesAsWritten } from "../net/rules.ts";
import { messageOf } from "../telemetry/logger.ts";
import { excerpt } from "../net/excerpt.ts";
import type { Credentials } from "../model/credentials.ts";

// Only the Prometheus services: much else under these clouds' domains belongs to their customers.
const OWN_HOSTS = {
  AWS: /^(vpce-[a-z\d-]+\.)?aps-workspaces(-fips)?\.[a-z]+(-[a-z]+)+-\d+\.((vpce\.)?amazonaws\.com(\.cn)?|api\.aws)$/,
  Google: /^monitoring(\.mtls|\.[a-z\d-]+\.rep|-[a-z\d]+\.p)?\.googleapis\.com$/,
  Azure: /\.prometheus\.monitor\.azure\.(com|us|cn)$/,
};

export type Cloud = keyof typeof OWN_HOSTS;

/** `hosts` are those on which no customer of the cloud can see a request. */
export interface Service {
  name: string;
  hosts?: RegExp | undefined;
}

/** Whether an administrator lets upbeat's identity go this way, which is none of the cloud's own. */
export function isOpenedToIdentity({ destination, tls, identityRecipients }: Route): boolean {
  // A rule that says https is not met by TLS that takes any certificate.
  return matchesAsWritten(identityRecipients, {
    ...destination,
    secure: destination.secure && !tls.unsafeSsl,
  });
}

/** Whoever writes a trigger chooses its address, and must not get upbeat's own identity sent there. */
export function checkRecipient(
  cloud: Cloud,
  route: Route,
  service: Service = { name: "Prometheus", hosts: OWN_HOSTS[cloud] },
): void {
  const { destination, origin, tls } = route;
  // A CA that a trigger brings proves no more than its author's word.
  const checked = destination.secure && !tls.unsafeSsl && !tls.ca;
  if ((checked && service.hosts?.test(destination.host)) || isOpenedToIdentity(route)) return;
  const rule = service.hosts
    ? `goes only to that cloud's own ${service.name} hosts, over TLS with no ca or unsafeSsl, not to ${origin}`
    : `goes to no ${service.name} host unasked, and so not to ${origin}`;
  throw new SourceError(
    "credentials",
    `upbeat's ${cloud} identity ${rule}; an administrator can allow it with --allow-cloud-identity`,
    undefined,
    "identity",
  );
}

/** Turns whatever a cloud's library throws into a failure that can be shown. */
export async function fromLibrary<T>(cloud: Cloud, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof SourceError) throw error;
    unusable(`${cloud} issued no credentials: ${excerpt(messageOf(error), [])}`);
  }
}

export function requireVariable({ environment }: Credentials, key: string, name: string | undefined): string {
  const value = name === undefined ? undefined : environment[name]?.trim();
  if (value) return value;
  const problem = name
    ? `names ${name}, which the target's container does not set; add the variable`
    : "is needed too; add it";
  unusable(`${key} ${problem}`);
}
