import type { AuthenticationReference } from "../model/plan.ts";
import { error, notice, type Problem } from "../model/problem.ts";
import type { PodIdentity, TriggerAuthenticationSpec } from "../model/schemas/trigger-authentication.ts";
import { storeProblems, storesOnOwnIdentity } from "../model/secret-stores.ts";
import { isHttpUrl } from "../scalers/fields.ts";

function identityProblems(identity: PodIdentity): Problem[] {
  const problems: Problem[] = [];
  const refuse = (field: keyof PodIdentity, message: string): void =>
    void problems.push(error(["spec", "podIdentity", field], message));
  if (identity.provider === "azure-workload") {
    if (identity.identityId === "") refuse("identityId", "is empty; give a client ID, or remove the field");
    if (identity.identityAuthorityHost && !identity.identityTenantId) {
      refuse("identityTenantId", "is required beside identityAuthorityHost; add it");
    } else if (identity.identityTenantId === "") {
      refuse("identityTenantId", "is empty; give a tenant ID, or remove the field");
    }
  }
  if (identity.provider === "aws") {
    if (identity.roleArn && identity.identityOwner === "workload") {
      refuse(
        "roleArn",
        "conflicts with identityOwner: workload, which takes the workload's role; remove one",
      );
    }
    if (identity.externalID && !identity.roleArn) refuse("externalID", "needs a role to assume; add roleArn");
  }
  return problems;
}

function oauthProblems({ clientId, tokenUrl }: NonNullable<TriggerAuthenticationSpec["oauth2"]>): Problem[] {
  const problems: Problem[] = [];
  if (!clientId) problems.push(error(["spec", "oauth2", "clientId"], "is empty; give the client's ID"));
  if (!isHttpUrl(tokenUrl)) {
    const message = "must be an address that starts with http:// or https://";
    problems.push(error(["spec", "oauth2", "tokenUrl"], message));
  }
  return problems;
}

function fileProblems(filePath: string, kind: AuthenticationReference["kind"]): Problem[] {
  const path = ["spec", "filePath"];
  if (kind === "TriggerAuthentication") {
    return [error(path, "works only in a ClusterTriggerAuthentication; change the kind, or use a Secret")];
  }
  const escapes = filePath.startsWith("/") || filePath.split("/").includes("..");
  return escapes ? [error(path, 'leaves the folder of credentials; give a relative path without ".."')] : [];
}

/** Whether the flag is set is known only where upbeat runs. */
export function secretStoreProblems(spec: TriggerAuthenticationSpec, kind: string): Problem[] {
  const message =
    "signs in as upbeat, so its triggers hold their counts unless --allow-secret-store names the store; " +
    "otherwise give it credentials of its own, or use a ClusterTriggerAuthentication";
  const stores = kind === "TriggerAuthentication" ? storesOnOwnIdentity(spec) : [];
  return stores.map((store) => notice("doubtful-recipient", ["spec", store], message));
}

/** Faults in a TriggerAuthentication or ClusterTriggerAuthentication. No message repeats a value. */
export function authenticationProblems(
  spec: TriggerAuthenticationSpec,
  kind: AuthenticationReference["kind"],
): Problem[] {
  return [
    ...(spec.podIdentity ? identityProblems(spec.podIdentity) : []),
    ...(spec.oauth2 ? oauthProblems(spec.oauth2) : []),
    ...storeProblems(spec),
    ...(spec.filePath ? fileProblems(spec.filePath, kind) : []),
  ];
}

export function missingAuthentication(trigger: number, { kind, name }: AuthenticationReference): Problem {
  const message = `${kind} ${name} was not found; create it, or correct the name`;
  return notice("missing-credentials", ["spec", "triggers", trigger, "authenticationRef"], message);
}
