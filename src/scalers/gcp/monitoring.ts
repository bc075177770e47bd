import { googleAuthorizer } from "../../identity/google.ts";
import { adviceByStatus, HttpService } from "../../identity/http-service.ts";
import { requireParameter } from "../../identity/parameters.ts";
import type { Problem } from "../../model/problem.ts";
import type { Network } from "../../net/network.ts";
import type { Table } from "../base/define.ts";
import { lazySource } from "../base/source.ts";
import { CLOUD_FIELDS } from "../cloud/fields.ts";
import { errorIf, type ConfigOf } from "../fields.ts";
import type { Credentials, ParseContext, Source } from "../types.ts";
import { OR_AUTHENTICATION } from "../settings.ts";
import type { Question } from "./read.ts";

export const MONITORING_SETTINGS = {
  valueIfNull: { kind: "number", description: "The value when there is no point; an error if absent." },
  credentialsFromEnv: CLOUD_FIELDS.credentialsFromEnv,
  credentialsFromEnvFile: CLOUD_FIELDS.credentialsFromEnvFile,
} as const satisfies Table;

type Config = ConfigOf<typeof MONITORING_SETTINGS>;

export const MONITORING_PARAMETERS = ["GoogleApplicationCredentials"];

const ADVICE = adviceByStatus({
  400: "check the filter, and that the aggregation suits the metric's kind",
  403: "the identity needs the role monitoring.viewer in the project",
  404: "there is no such metric or project",
});

export function identityProblems(config: Partial<Config>, { hasAuthentication }: ParseContext): Problem[] {
  const hasKey = config.credentialsFromEnv ?? config.credentialsFromEnvFile;
  return errorIf(!hasAuthentication && !hasKey, "credentialsFromEnv", OR_AUTHENTICATION);
}

export function monitoringSource(
  question: Omit<Question, "valueIfNull">,
  config: Config,
  credentials: Credentials,
  network: Network,
): Source {
  const route = network.route(new URL("https://monitoring.googleapis.com"), {
    allowedSources: credentials.allowedSources,
  });
  const identity = googleAuthorizer(config, credentials, route, network);
  if (!identity)
    requireParameter(credentials, "a trigger without the podIdentity gcp", ...MONITORING_PARAMETERS);
  const { project, ...authorizer } = identity as NonNullable<typeof identity>;
  const api = Object.assign(new HttpService(network, route, authorizer, ADVICE), { project });
  return lazySource("gcp", api, { ...question, valueIfNull: config.valueIfNull }, () => import("./read.ts"));
}
