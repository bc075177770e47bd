import { readFile } from "node:fs/promises";
import type { ClusterCredentials } from "../kube/kubeconfig.ts";
import { unusable } from "../net/errors.ts";
import { loginIn } from "../scalers/http-auth.ts";
import { headerBytes, isValidHeader } from "../scalers/http-fields.ts";
import type { SignIn } from "./prometheus.ts";

export interface SignInSettings {
  /** A user and password in it are sent as basic authentication. */
  url: URL;
  headers: readonly (readonly [name: string, value: string])[];
  tokenFile: string | undefined;
  caFile: string | undefined;
  certFile: string | undefined;
  keyFile: string | undefined;
  /** The credentials of a kubeconfig, or upbeat's own. */
  borrowed: (() => Promise<ClusterCredentials>) | undefined;
}

async function fileOf(flag: string, path: string | undefined): Promise<string | undefined> {
  if (path === undefined) return undefined;
  return readFile(path, "utf8").catch(({ code }: NodeJS.ErrnoException) => {
    unusable(`--prometheus-${flag} ${path} cannot be read (${code})`);
  });
}

const pem = (given: unknown): string | undefined =>
  typeof given === "string" || Buffer.isBuffer(given) ? given.toString() : undefined;

/** Reads the files afresh. A flag of its own outranks what a kubeconfig or the address gives. */
export async function signIn(settings: SignInSettings): Promise<SignIn> {
  const [token, ca, cert, key, borrowed] = await Promise.all([
    fileOf("token-file", settings.tokenFile),
    fileOf("ca-file", settings.caFile),
    fileOf("client-tls-cert-file", settings.certFile),
    fileOf("client-tls-key-file", settings.keyFile),
    settings.borrowed?.(),
  ]);

  const authorization = token
    ? `Bearer ${token.trim()}`
    : (borrowed?.headers.Authorization ?? loginIn(settings.url).authorization);
  const given = new Map<string, string>();
  for (const [name, value] of settings.headers) {
    const earlier = given.get(name.toLowerCase());
    given.set(name.toLowerCase(), earlier === undefined ? value : `${earlier}, ${value}`);
  }
  const headers = Object.entries({
    "user-agent": "upbeat",
    ...(authorization && { authorization }),
    ...Object.fromEntries(given),
  });
  if (!headers.every(([name, value]) => isValidHeader(name, value)))
    unusable("a --prometheus-header or the token has a character that HTTP forbids");
  return {
    headers: Object.fromEntries(headers.map(([name, value]) => [name, headerBytes(value)])),
    tls: {
      ca: ca ?? pem(borrowed?.tls.ca),
      cert: cert ?? pem(borrowed?.tls.cert),
      key: key ?? pem(borrowed?.tls.key),
      unsafeSsl: ca === undefined && borrowed?.tls.rejectUnauthorized === false,
    },
  };
}
