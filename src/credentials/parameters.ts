import pLimit from "p-limit";
import type { TriggerAuthenticationSpec } from "../model/schemas/trigger-authentication.ts";
import { MAX_PARAMETERS } from "../model/secret-stores.ts";
import type { Gate } from "./gate.ts";
import type { Environment, PodTemplate } from "./environment.ts";
import { isUnusable, type ObjectReader } from "./objects.ts";
import { unusable } from "../net/errors.ts";

const CONCURRENT_READS = 8;
const ROLE_ANNOTATION = "eks.amazonaws.com/role-arn";

export interface Places {
  reader: ObjectReader;
  /** Where the authentication object's Secrets, ConfigMaps and ServiceAccounts are. */
  home: string;
  /** The ScaledObject's. */
  namespace: string;
  gate: Gate;
  template(): Promise<PodTemplate | undefined>;
  /** Of the named container, or the first. */
  environment(containerName: string | undefined): Promise<Environment | undefined>;
}

export type Row = [parameter: string, read: () => Promise<string> | string];

export interface Parameters {
  parameters: Record<string, string>;
  missing: Record<string, string>;
}

/** The rows of an object, in the order in which they overwrite each other. */
export function rowsOf(spec: TriggerAuthenticationSpec, places: Places, stored: readonly Row[]): Row[] {
  const { reader, home } = places;
  const { env = [], configMapTargetRef = [], secretTargetRef = [], boundServiceAccountToken = [] } = spec;
  return [
    ...env.map((row): Row => [row.parameter, () => variable(row.name, row.containerName, places)]),
    ...configMapTargetRef.map((row): Row => [row.parameter, () => reader.value("ConfigMap", home, row)]),
    ...secretTargetRef.map((row): Row => [row.parameter, () => reader.value("Secret", home, row)]),
    ...stored,
    ...boundServiceAccountToken.map((row): Row => [
      row.parameter,
      () => reader.token(home, row.serviceAccountName),
    ]),
    ...oauthRows(spec, places),
  ];
}

/** The ServiceAccount behind each bound token, unless a file or `oauth2` may overwrite it. */
export function accountsOf(
  spec: TriggerAuthenticationSpec,
  { home }: Places,
): Record<string, string> | undefined {
  const { boundServiceAccountToken: rows, filePath, oauth2 } = spec;
  if (!rows?.length || filePath || oauth2) return undefined;
  return Object.fromEntries(rows.map((row) => [row.parameter, `${home}/${row.serviceAccountName}`]));
}

async function variable(name: string, containerName: string | undefined, places: Places): Promise<string> {
  const value = await (await places.environment(containerName))?.get(name);
  if (value === undefined) unusable(`the target's container does not set the variable ${name}; add it`);
  return value;
}

function oauthRows({ oauth2 }: TriggerAuthenticationSpec, { reader, home }: Places): Row[] {
  if (!oauth2) return [];
  const { tokenUrl, clientId, clientSecret, scopes = [], tokenUrlParams } = oauth2;
  const extra = new URLSearchParams(tokenUrlParams).toString();
  const rows: Row[] = [
    ["oauthTokenURI", () => tokenUrl],
    ["clientID", () => clientId],
  ];
  if (clientSecret)
    rows.push(["clientSecret", () => reader.value("Secret", home, clientSecret.valueFrom.secretKeyRef)]);
  if (scopes.length > 0) rows.push(["scopes", () => scopes.join(",")]);
  if (extra) rows.push(["endpointParams", () => extra]);
  return rows;
}

/** A row without a value is only noted, since objects are shared and a trigger may not need it. */
export async function readRows(rows: readonly Row[], gate: Gate): Promise<Parameters> {
  if (rows.length > MAX_PARAMETERS) unusable(`it lists over ${MAX_PARAMETERS} parameters; split it`);
  const limit = pLimit(CONCURRENT_READS);
  const outcomes = await Promise.all(
    [...new Map(rows)].map(([name, read]) =>
      limit(async () => {
        if (gate.isSpent) return { name, value: "", why: "" };
        try {
          return {
            name,
            value: await gate.admit(name, (await read()).trim()),
            why: `the value given for ${name} is empty; fill it in`,
          };
        } catch (error) {
          if (isUnusable(error)) return { name, value: "", why: error.message };
          throw error;
        }
      }),
    ),
  );
  gate.check();
  return {
    parameters: Object.fromEntries(
      outcomes.filter(({ value }) => value).map(({ name, value }) => [name, value]),
    ),
    missing: Object.fromEntries(outcomes.filter(({ value }) => !value).map(({ name, why }) => [name, why])),
  };
}

/** The AWS role of the target's ServiceAccount, where the pod identity asks for it. */
export async function workloadRole(
  { podIdentity }: TriggerAuthenticationSpec,
  places: Places,
): Promise<string | undefined> {
  const required = podIdentity?.provider === "aws" && podIdentity.identityOwner === "workload";
  if (!required && podIdentity?.provider !== "aws-eks") return undefined;
  if (required && podIdentity.roleArn) {
    unusable("podIdentity has both roleArn and identityOwner: workload; remove one of them");
  }
  const pod = (await places.template())?.spec;
  // With no pods there is no workload role, and KEDA then goes on with its own.
  if (!pod) return undefined;
  const name = pod.serviceAccountName || "default";
  const { metadata } = await places.reader.require("ServiceAccount", places.namespace, name);
  const role = metadata.annotations?.[ROLE_ANNOTATION]?.trim();
  if (!role && required) {
    unusable(`ServiceAccount ${places.namespace}/${name} has no ${ROLE_ANNOTATION} annotation; add it`);
  }
  return role;
}
