import { percentDecoded } from "../../model/text.ts";
import { unusable } from "../../net/errors.ts";
import { hostPort, parseHostPort, type HostPort } from "../../net/host-port.ts";

export const MYSQL_PORT = 3306;

export interface Login {
  address: HostPort;
  user: string;
  password: string;
  database: string;
  /** Absent for none. */
  tls?: { verify: boolean; optional: boolean } | undefined;
  allowCleartextPasswords?: boolean;
  /** `name = value`, to be set in each session. */
  variables?: readonly string[];
}

// The options of Go's driver. It takes any other for a variable of the server.
const OPTIONS = new Set(
  `allowAllFiles allowCleartextPasswords allowFallbackToPlaintext allowNativePasswords allowOldPasswords
  checkConnLiveness clientFoundRows charset collation columnsWithAlias compress interpolateParams loc
  multiStatements parseTime timeTruncate readTimeout rejectReadOnly serverPubKey strict timeout tls
  writeTimeout maxAllowedPacket connectionAttributes`.split(/\s+/),
);

/** No message repeats the string: after a slip of the pen, any part of it may be the password. */
function refuse(fault: string): never {
  unusable(`connectionString ${fault}`);
}

function malformed(): never {
  return refuse("must be like user:password@tcp(host:3306)/database; a URL or a Unix socket will not do");
}

const isTrue = (text: string | null): boolean => /^(1|true)$/i.test(text ?? "");

function tlsOf(options: URLSearchParams): Login["tls"] {
  const mode = options.get("tls")?.toLowerCase() ?? "false";
  if (/^(0|false|)$/.test(mode)) return undefined;
  if (!/^(1|true|skip-verify|preferred)$/.test(mode))
    refuse("has a wrong tls; use true, skip-verify, preferred or false");
  return {
    verify: isTrue(mode),
    optional: mode === "preferred" || isTrue(options.get("allowFallbackToPlaintext")),
  };
}

/**
 * A data source name of Go's driver, where the password needs no escaping.
 * `label` is what KEDA puts into the metric's name, less any options that could show the password.
 */
export function parseDsn(text: string): { login: Login; label: string } {
  if (text.length > 16_384) refuse("is over 16,384 characters long; shorten it");
  const slash = text.lastIndexOf("/");
  const at = text.lastIndexOf("@", slash);
  const [, server = ""] = /^(?:tcp[46]?)?\((.+)\)\/$/.exec(text.slice(at + 1, slash + 1)) ?? malformed();
  const [user = "", ...rest] = text.slice(0, Math.max(at, 0)).split(":");
  const [password, tail] = [rest.join(":"), text.slice(slash + 1)];
  const [database = ""] = tail.split("?", 1);
  const query = tail.slice(database.length);
  const options = new URLSearchParams(query);
  const variables = [...options].filter(([name]) => !OPTIONS.has(name));
  // The server would refuse an option such as ssl-mode, but only after a login in the clear.
  if (variables.some(([name]) => /ssl|tls/i.test(name))) {
    refuse("has an option about TLS that upbeat does not know; use tls=true");
  }
  const revealing =
    /(?<!text|native|old)pass|pwd|secret|token/i.test(query) || (password && query.includes(password));
  return {
    login: {
      address: parseHostPort(server) ?? hostPort(server, MYSQL_PORT) ?? malformed(),
      user,
      password,
      database: percentDecoded(database) ?? malformed(),
      tls: tlsOf(options),
      allowCleartextPasswords: isTrue(options.get("allowCleartextPasswords")),
      variables: variables.map(([name, value]) => `${name} = ${value}`),
    },
    label: revealing ? database : tail,
  };
}
