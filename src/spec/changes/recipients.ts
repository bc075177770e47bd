// Triggers whose address an administrator's secret, or upbeat's cloud identity, no longer goes to unasked.

import { ALLOW_SOURCE_ANNOTATION, type TriggerPlan } from "../../model/plan.ts";
import { notice, type Problem } from "../../model/problem.ts";
import type { TriggerAuthenticationSpec } from "../../model/schemas/trigger-authentication.ts";
import {
  authorsParameters,
  holdsSecret,
  namesAddress,
  TOKEN_URL_PARAMETERS,
} from "../../model/shared-credentials.ts";
import type { Surroundings } from "../../scalers/index.ts";
import { tryOut, type Trial } from "../parameters.ts";

export interface Authentication {
  spec: TriggerAuthenticationSpec;
  annotations: Readonly<Record<string, unknown>>;
}

const ADDRESS_KEYS = /^(serverAddress|scalerAddress|bootstrapServers)$/;
/** These go on to servers that the first one names. */
const REACHES_MORE = /kafka|nats|-cluster|-sentinel/;

/** Without its login or path, which may be secret. */
function addressOf({ config }: TriggerPlan, { origin }: Trial): string | undefined {
  if (origin?.startsWith("http") && !origin.includes("unknown")) return origin;
  const [, value] =
    Object.entries(config as object).find(
      ([key, one]) => one && (namesAddress(key) || ADDRESS_KEYS.test(key)),
    ) ?? [];
  return value === undefined ? undefined : /^(?:[\w+]+:\/+)?(?:.*@)?([\w.:,[\]-]*)/s.exec(String(value))?.[1];
}

function unbound(trigger: TriggerPlan, { spec, annotations }: Authentication, trial: Trial): Problem[] {
  const path = ["spec", "triggers", trigger.index, "authenticationRef"];
  const refuse = (fault: string): Problem[] => [notice("unbound-credentials", path, `${title} ${fault}`)];
  const title = `ClusterTriggerAuthentication ${trigger.authentication?.name}`;
  const authored = authorsParameters(spec);
  if (!spec.filePath && !holdsSecret(authored)) return [];
  const chosen = TOKEN_URL_PARAMETERS.filter((name) => !authored.includes(name));
  if (spec.env?.some(({ parameter }) => chosen.includes(parameter)))
    return refuse("takes its token's address from env; take it from a ConfigMap");
  if (ALLOW_SOURCE_ANNOTATION in annotations) return [];
  const address = addressOf(trigger, trial);
  const more = REACHES_MORE.test(trigger.type) ? ", and every other server of that cluster" : "";
  const edit = `if you trust ${address ?? "the trigger's address"}, annotate it with ${ALLOW_SOURCE_ANNOTATION} and that address${more}`;
  if (!spec.filePath && !authored.some(namesAddress))
    return refuse(`names no address, so the trigger holds its count; ${edit}`);
  // Its values are in Secrets, which are not read here.
  return address || more || spec.filePath
    ? [notice("doubtful-recipient", path, `${title} goes only to addresses that it names; ${edit}`)]
    : [];
}

function identityProblems(
  trigger: TriggerPlan,
  spec: TriggerAuthenticationSpec,
  { error }: Trial,
): Problem[] {
  const path = ["spec", "triggers", trigger.index];
  const isRefused = error?.errorCode === "identity";
  if (isRefused && !authorsParameters(spec).some(namesAddress)) {
    const message = `unless upbeat has the flag already, the trigger holds its count: ${error.message}`;
    return [notice("doubtful-recipient", path, message)];
  }
  const usesIdentity =
    (spec.podIdentity?.provider ?? "none") !== "none" || authorsParameters(spec).includes("awsRoleArn");
  // Kafka's brokers are checked one by one, as they are dialled.
  if (!isRefused && !(usesIdentity && (error || trigger.type.endsWith("kafka")))) return [];
  const message =
    "upbeat's cloud identity goes only to the cloud's own hosts, over TLS with no ca or unsafeSsl; add any other to --allow-cloud-identity, and RabbitMQ's workloadIdentityResource to --allow-cloud-scope";
  return [notice(trigger.type === "rabbitmq" ? "needs-edit" : "changed", path, message)];
}

export function recipientProblems(
  trigger: TriggerPlan,
  authentication: Authentication | undefined,
  surroundings: Surroundings,
): Problem[] {
  const spec = authentication?.spec ?? {};
  const trial = tryOut(trigger, spec, surroundings);
  const isShared = trigger.authentication?.kind === "ClusterTriggerAuthentication";
  return [
    ...(authentication && isShared ? unbound(trigger, authentication, trial) : []),
    ...identityProblems(trigger, spec, trial),
  ];
}
