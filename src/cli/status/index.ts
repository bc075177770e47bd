import type { Installation } from "../../explain/answers.ts";
import { needsMending } from "../../explain/findings.ts";
import { readOwnership } from "../../explain/ownership.ts";
import { hasCode } from "../../kube/errors.ts";
import { CUSTOM_METRICS_API_SERVICES } from "../../kube/resources.ts";
import type { KubeApi } from "../../kube/types.ts";
import { sum } from "../../model/lists.ts";
import { messageOf } from "../../telemetry/logger.ts";
import { withCluster, type ClusterFlags } from "../cluster-flags.ts";
import { ask, outageOf } from "../explain/api.ts";
import { exitCodeOf, printJson } from "../terminal.ts";
import { apiServiceFindings, readApiServices, readFromOutside, type ApiServiceState } from "./outside.ts";
import { protectionFindings } from "./protection.ts";
import { readReleases } from "./releases.ts";
import { formatStatus, type Status } from "./report.ts";

type Kube = Pick<KubeApi, "request" | "find">;
type View = Pick<
  Status,
  "installation" | "leader" | "objects" | "scaledJobs" | "plainHpas" | "pauses" | "findings"
> &
  Pick<Installation, "ownership">;

/** Rejects if the cluster cannot be reached, or if the caller may read nothing. */
export async function status(kube: Kube, namespace: string | undefined): Promise<Status> {
  const apiServices = await readApiServices(kube);
  const { ownership, ...view } = await askUpbeat(kube, namespace).then(
    (answer) => fromInside(answer, namespace),
    (error: unknown) => fromOutside(kube, error, apiServices, namespace),
  );
  if (view.installation?.rules)
    apiServices.push(...(await readApiServices(kube, CUSTOM_METRICS_API_SERVICES)));
  const keda = view.installation?.keda;
  const homes = ownership.flatMap(({ release }) => release?.namespace ?? []);
  // KEDA's release may still list an object whose annotations name another release by now.
  const releases = await readReleases(kube, keda?.present ? [...homes, keda.namespace] : homes);
  const findings = [
    ...view.findings,
    ...apiServiceFindings(apiServices),
    ...protectionFindings(ownership, releases, keda?.present ?? true),
  ].filter((finding) => !namespace || (finding.namespace ?? namespace) === namespace);
  const pauses = view.pauses
    .filter((pause) => !namespace || pause.namespace === namespace)
    .sort((a, b) => (b.ageSeconds ?? 0) - (a.ageSeconds ?? 0));
  return { healthy: !findings.some(needsMending), namespace, apiServices, ...view, pauses, findings };
}

/** Whoever may only view a namespace gets the part that concerns it. */
function askUpbeat(kube: Kube, namespace: string | undefined): Promise<Installation> {
  return ask<Installation>(kube, "installations", undefined, "upbeat").catch((error: unknown) => {
    if (namespace && hasCode(error, 403)) return ask<Installation>(kube, "surveys", namespace, "upbeat");
    throw error;
  });
}

function fromInside(
  { findings, objects, scaledJobs, plainHpas, ownership, pauses, ...installation }: Installation,
  namespace?: string,
): View {
  const total = (counts: Record<string, number>): number =>
    sum(Object.entries(counts).map(([home, count]) => (!namespace || home === namespace ? count : 0)));
  return {
    installation,
    leader: installation.leader,
    objects: total(objects),
    scaledJobs: total(scaledJobs),
    plainHpas: installation.rules && total(plainHpas),
    pauses,
    findings,
    ownership,
  };
}

async function fromOutside(
  kube: Kube,
  error: unknown,
  apiServices: readonly ApiServiceState[],
  namespace: string | undefined,
): Promise<View> {
  if (hasCode(error, 401)) throw error;
  const { leader, objects, pauses, findings } = await readFromOutside(kube, apiServices, namespace);
  const forbidden = hasCode(error, 403);
  const role =
    "you may not ask upbeat itself, which takes the ClusterRole upbeat-status, or the role view and -n NAMESPACE";
  if (forbidden && objects === undefined)
    throw new Error(
      `${role}, nor list ScaledObjects${namespace ? " there" : " everywhere; try -n NAMESPACE"}`,
    );
  const cause = forbidden ? role : (outageOf(error) ?? `upbeat does not answer (${messageOf(error)})`);
  const message = `${cause}; what follows is read from the cluster's objects`;
  return {
    installation: undefined,
    leader,
    objects,
    scaledJobs: undefined,
    pauses,
    findings: [{ kind: forbidden ? "limitedView" : "installation", message }, ...findings],
    ownership: await readOwnership(kube).catch(() => []),
  };
}

/** The exit code is 0 if all is well, 1 if something needs mending, and 2 if nothing could be learnt. */
export function runStatus(flags: ClusterFlags): Promise<number> {
  return exitCodeOf("status", async () => {
    const report = await withCluster(flags, (kube) =>
      status(kube, flags.allNamespaces ? undefined : flags.namespace),
    );
    if (flags.output === "json") printJson(report);
    else console.log(formatStatus(report));
    return report.healthy;
  });
}
