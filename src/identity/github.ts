import { sign } from "node:crypto";
import { digest } from "../net/digest.ts";
import { failureKind, SourceError, unusable } from "../net/errors.ts";
import { fieldsOf, parseJson } from "../net/json.ts";
import type { Network, Route } from "../net/network.ts";
import type { Authorizer } from "./authorizer.ts";
import { bearerAuthorizer } from "./oauth.ts";

export interface GithubApp {
  /** PEM. */
  appKey: string;
  applicationID: number | undefined;
  installationID: number | undefined;
  /** The path under which the API lies. */
  base: string;
}

const TOKEN_LIFE_MS = 3_600_000;

function assertionOf({ appKey, applicationID }: GithubApp): string {
  const now = Math.floor(Date.now() / 1000);
  // GitHub allows 10 minutes, and advises a minute's room for clocks that differ.
  const parts = [
    { alg: "RS256", typ: "JWT" },
    { iss: `${applicationID}`, iat: now - 60, exp: now + 300 },
  ];
  const text = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  try {
    return `${text}.${sign("sha256", Buffer.from(text), appKey).toString("base64url")}`;
  } catch {
    unusable("the parameter appKey is not a private key in PEM; copy it again");
  }
}

/** The token of a GitHub App's installation. */
export function githubAppAuthorizer(app: GithubApp, route: Route, network: Network): Authorizer {
  return bearerAuthorizer(digest("github", app, route.key), route.origin, async (signal) => {
    const path = `${app.base}/app/installations/${app.installationID}/access_tokens`;
    const headers = { "user-agent": "upbeat", authorization: `Bearer ${assertionOf(app)}` };
    const { status, body } = await network.request(route, { method: "POST", path, headers }, signal);
    const { token } = fieldsOf(parseJson(body));
    if (status < 300 && typeof token === "string") return { value: token, lifetimeMs: TOKEN_LIFE_MS };
    const kind = status >= 500 || status === 429 ? failureKind(status) : "credentials";
    const message = `${route.origin} answered ${status} and gave the App no token; check applicationID, installationID and appKey`;
    throw new SourceError(kind, message, status);
  });
}
