// Which requests and slots belong to a trigger's nodes, by the rules that KEDA has from the Grid.
import { isDeepStrictEqual } from "node:util";

export type Capabilities = Readonly<Record<string, unknown>>;

export interface Nodes {
  browserName: string;
  sessionBrowserName: string;
  browserVersion: string;
  platformName: string;
  capabilities: Capabilities;
}

const DOWNLOADS = "se:downloadsEnabled";
// The Grid does not route by a browser maker's options, or its own.
const NOT_MATCHED = /^(goog|moz|ms|se):/;

/** Names in one row match each other. A release matches other releases, but not its bare family. */
const PLATFORMS = [
  /^(xp|winnt|windows[_ ]nt|windows (vista|server 20(03|08|12))|(windows |win)(7|8|8\.1|10|11))$/,
  /^(mac|darwin|macos|mac os x|os x)$/,
  /^((os x|macos) (10\.(6|8|9|1[0-5])|1[1-5]\.0)|(snow leopard|mountain lion|mavericks|yosemite|el capitan)|(high )?sierra|mojave|catalina|big sur|monterey|ventura|sonoma|sequoia)$/,
  /^(linux|bsd|solaris)$/,
  /^(android|dalvik)$/,
  /^(any|)$/,
];

const lower = (value: unknown): string => (typeof value === "string" ? value.toLowerCase() : "");

function platformOf(name: unknown): RegExp | string {
  return PLATFORMS.find((names) => names.test(lower(name))) ?? lower(name);
}

/** `names` are those that the browser may go by. */
export function matches(seen: Capabilities, nodes: Nodes, names: readonly string[]): boolean {
  const version = typeof seen.browserVersion === "string" ? seen.browserVersion : "";
  return (
    names.map(lower).includes(lower(seen.browserName)) &&
    (version === "" ? nodes.browserVersion === "" : nodes.browserVersion.startsWith(version)) &&
    platformOf(seen.platformName) === platformOf(nodes.platformName) &&
    (seen[DOWNLOADS] !== true || nodes.capabilities[DOWNLOADS] === true) &&
    Object.entries(nodes.capabilities).every(
      ([key, value]) => NOT_MATCHED.test(key) || isDeepStrictEqual(seen[key], value),
    )
  );
}
