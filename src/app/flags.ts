import { sourceRuleProblem } from "../net/rules.ts";
import { parseClusterTarget, type ClusterTargetRule } from "../policy/claims/cluster-targets.ts";
import { REPLICA_GUARD_MODES } from "../policy/claims/replica-guard.ts";
import { LOG_LEVELS } from "../telemetry/log-levels.ts";

export interface Flag<T> {
  /** The placeholder in `--name VALUE`. */
  value: string;
  help: string;
  initial: T;
  /** For a flag that may stand without a value: the value that it then has. */
  preset?: string;
  /** Throws an error that says what is wanted. */
  parse(text: string, previous: T): T;
}

function one<T, Initial extends T | undefined>(
  value: string,
  help: string,
  read: (text: string) => T,
  initial: Initial,
): Flag<T | Initial> {
  return { value, help, initial, parse: (text) => (text.trim() === "" ? initial : read(text.trim())) };
}

function optional<T>(value: string, help: string, read: (text: string) => T): Flag<T | undefined> {
  return one(value, help, read, undefined);
}

const file = (help: string): Flag<string | undefined> => optional("FILE", help, text);

/** The flag may be repeated. Its variable, which cannot, takes several values with a separator between them. */
function many<T>(
  value: string,
  help: string,
  read: (text: string) => T,
  separator = /[\s,]+/,
): Flag<readonly T[]> {
  const parse = (text: string, previous: readonly T[]): T[] => [
    ...previous,
    ...text.split(separator).filter(Boolean).map(read),
  ];
  return { value, help: `${help} Repeatable.`, initial: [], parse };
}

function choice<const T extends string>(choices: readonly T[], help: string, initial: NoInfer<T>): Flag<T> {
  const read = (text: string): T =>
    choices.find((one) => one === text) ?? refuse(`choose one of ${choices.join(", ")}`);
  return one(choices.join("|"), help, read, initial);
}

function refuse(remedy: string): never {
  throw new Error(remedy);
}

const text = (given: string): string => given;

const whole = (least: number, most: number) => (given: string) =>
  /^\d+$/.test(given) && Number(given) >= least && Number(given) <= most
    ? Number(given)
    : refuse(`give a whole number from ${least} to ${most}`);

const namespace = (given: string): string =>
  /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(given)
    ? given
    : refuse("give a namespace's name, such as team-a");

const namespaceRule = (given: string): string =>
  given.startsWith("!") ? `!${namespace(given.slice(1))}` : namespace(given);

function sourceRule(given: string): string {
  const problem = sourceRuleProblem(given);
  return problem ? refuse(problem) : given;
}

const UNITS_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** As Go writes one, such as 1m30s. */
function durationMs(given: string): number {
  const parts = [...given.matchAll(/(\d+(?:\.\d+)?)(ms|s|m|h)/gy)];
  const ms = parts.reduce((sum, [, count, unit = ""]) => sum + Number(count) * (UNITS_MS[unit] ?? NaN), 0);
  const isWhole = parts.map(([part]) => part).join("") === given;
  return isWhole && ms >= 1000 && ms <= 86_400_000
    ? ms
    : refuse("give a time from 1s to 24h, such as 90s or 10m");
}

const webAddress = (given: string): string =>
  /^https?:\/\//.test(given) && URL.canParse(given)
    ? given
    : refuse("give one such as http://prometheus.monitoring:9090");

function header(given: string): [name: string, value: string] {
  const [name = "", ...value] = given.split("=");
  return [name.trim(), value.join("=")];
}

/** The flags of `upbeat serve`: the one source of their parsing, types, help and reference. */
export const SERVE_FLAGS = {
  kubeconfig: file("The kubeconfig. Without it: KUBECONFIG, ~/.kube/config, then the pod's ServiceAccount."),
  namespace: one("NAME", "The namespace of upbeat's own Service, Lease and Secret.", namespace, "upbeat"),
  bindAddress: optional("ADDRESS", "The address to listen on. Without it: every interface.", text),
  securePort: one("PORT", "The HTTPS port of the APIs and the webhooks.", whole(1, 65535), 6443),
  metricsPort: one("PORT", "The HTTP port of /metrics, /livez and /readyz.", whole(1, 65535), 8080),
  plainMetrics: choice(
    ["totals", "all"],
    "What /metrics shows on that port, which asks for no credentials. totals names no namespace or object.",
    "totals",
  ),
  logLevel: choice(LOG_LEVELS, "The least level that is logged.", "info"),
  shutdownDelay: one("SECONDS", "How long a replica keeps answering after SIGTERM.", whole(0, 600), 5),
  watchNamespace: many("[!]NAME", "Runs only this namespace or, with !, leaves it out.", namespaceRule),
  kedaNamespace: one(
    "NAME",
    "Where KEDA's Lease is, besides kube-system. While that is live, upbeat only observes.",
    namespace,
    "keda",
  ),
  clusterTarget: many<ClusterTargetRule>(
    "RESOURCE.GROUP[=NAMESPACE,…]",
    "Allows a cluster-scoped kind as a target, from these namespaces or from all.",
    parseClusterTarget,
    /\s+/,
  ),
  replicaGuard: choice(
    REPLICA_GUARD_MODES,
    "Whose workloads keep their count through a deploy.",
    "scaled-objects",
  ),
  earlyScaleUp: choice(
    ["on", "off"],
    "Whether upbeat raises a count without waiting for the HPA, where no annotation says.",
    "on",
  ),
  emptyResult: choice(
    ["hold", "zero", "error"],
    "What an empty or NaN result is, where ignoreNullValues is not set. With hold it is 0, but lowers no count unless its data is being collected.",
    "hold",
  ),
  partialResult: choice(
    ["hold", "use", "error"],
    "What becomes of a result that may be incomplete, such as one with a warning. With hold it may raise a count, but not lower it.",
    "hold",
  ),
  sourceConcurrency: one("COUNT", "The most queries at a time to one origin.", whole(1, 10_000), 128),
  allowSource: many(
    "RULE",
    "Calls only sources that match a rule: a host, *.suffix, host:port, origin or CIDR.",
    sourceRule,
  ),
  allowCloudIdentity: many(
    "RULE|none",
    "Sends upbeat's cloud identity here too, besides the cloud's own hosts.",
    (given) => (given === "none" ? given : sourceRule(given)),
  ),
  allowCloudScope: many(
    "RESOURCE",
    "Lets upbeat's Azure identity get tokens for this resource too, such as a RabbitMQ app's ID.",
    text,
  ),
  allowSecretStore: many(
    "RULE",
    "Lets any TriggerAuthentication read this secret store as upbeat, and so read all that upbeat may there.",
    sourceRule,
  ),
  caDir: many("FOLDER", "Also trusts the CAs in this folder for sources.", text, /,/),
  clusterSecretNamespace: optional(
    "NAME",
    "Where a ClusterTriggerAuthentication's Secrets are. Without it: upbeat's own.",
    namespace,
  ),
  filepathAuthRootPath: optional(
    "FOLDER",
    "The folder in which a ClusterTriggerAuthentication's filePath lies.",
    text,
  ),
  forwardUrl: optional(
    "URL",
    "Another external metrics provider, which answers for all that is no ScaledObject of ours.",
    text,
  ),
  forwardCa: file("The CAs to trust for that provider."),
  forwardServerName: optional(
    "NAME",
    "The name in that provider's certificate, if it is not the URL's host.",
    text,
  ),
  adapterConfig: file("prometheus-adapter's rules, to serve to plain HPAs. Edits take effect at once."),
  prometheusUrl: optional("URL", "The Prometheus that those rules ask, with any path prefix.", webAddress),
  prometheusVerb: choice(["GET", "POST"], "How it is asked. A long query always goes by POST.", "GET"),
  prometheusHeader: many("NAME=VALUE", "A header for it.", header, /\n/),
  prometheusTokenFile: file("A bearer token for it. Like the next three, it is read again every 30 s."),
  prometheusCaFile: file("More CAs to trust for it."),
  prometheusClientTlsCertFile: file("A client certificate for it."),
  prometheusClientTlsKeyFile: file("That certificate's key."),
  prometheusAuthIncluster: {
    ...one(
      "true|false",
      "Sends it upbeat's own ServiceAccount token.",
      (given) => given === "true" || (given !== "false" && refuse("give true or false")),
      false,
    ),
    preset: "true",
  },
  prometheusAuthConfig: file("A kubeconfig whose credentials are sent to it."),
  metricsRelistInterval: optional(
    "TIME",
    "How often the series behind a metric's name is looked up again. Without it: 10m.",
    durationMs,
  ),
  metricsMaxAge: optional(
    "TIME",
    "Of series with one metric name, those with a sample in this time win. Without it: the relist interval.",
    durationMs,
  ),
  tlsCertFile: file("The serving certificate. Without it, upbeat makes its own."),
  tlsKeyFile: file("Its key."),
  tlsCaFile: file("Its CA, for the caBundles. Without it, they are left to an injector."),
};

export type ServeFlags = {
  readonly [Name in keyof typeof SERVE_FLAGS]: (typeof SERVE_FLAGS)[Name]["initial"];
};

export function spellFlag(name: string): { flag: string; variable: string } {
  const words = name.split(/(?=[A-Z])/);
  return { flag: `--${words.join("-").toLowerCase()}`, variable: `UPBEAT_${words.join("_").toUpperCase()}` };
}

/** Throws if flags that need each other are not given together, or if flags contradict each other. */
export function checkFlags(flags: ServeFlags): void {
  const { allowCloudIdentity, tlsCertFile, tlsKeyFile, tlsCaFile } = flags;
  if (!flags.adapterConfig !== !flags.prometheusUrl)
    refuse("--adapter-config and --prometheus-url need each other");
  if (!flags.prometheusClientTlsCertFile !== !flags.prometheusClientTlsKeyFile)
    refuse("--prometheus-client-tls-cert-file and --prometheus-client-tls-key-file need each other");
  if (flags.prometheusAuthIncluster && flags.prometheusAuthConfig)
    refuse("give only one of --prometheus-auth-incluster and --prometheus-auth-config");
  if (allowCloudIdentity.includes("none") && allowCloudIdentity.some((rule) => rule !== "none"))
    refuse("--allow-cloud-identity has both none and a rule; remove one of them");
  if ((tlsCertFile || tlsKeyFile || tlsCaFile) && !(tlsCertFile && tlsKeyFile)) {
    refuse("a certificate from files needs both --tls-cert-file and --tls-key-file");
  }
  if ((flags.forwardCa || flags.forwardServerName) && !flags.forwardUrl)
    refuse("--forward-ca and --forward-server-name need --forward-url");
}
