import { setTimeout as sleep } from "node:timers/promises";
import type { Overview } from "../../explain/answers.ts";
import { hasCode } from "../../kube/errors.ts";
import type { KubeApi } from "../../kube/types.ts";
import { parseLabelSelector } from "../../model/label-selector.ts";
import { plain } from "../../model/text.ts";
import { messageOf } from "../../telemetry/logger.ts";
import { withCluster, type ClusterFlags } from "../cluster-flags.ts";
import { ask, outageOf } from "../explain/api.ts";
import { printJson } from "../terminal.ts";
import { byTrouble, formatOverview, isTroubled } from "./report.ts";

export interface TopFlags extends ClusterFlags {
  selector?: string;
  watch?: boolean;
}

const WATCH_MS = 5000;

/** The exit code is 0 if all is well, 1 if an object needs mending, and 2 if there is no answer. */
export async function runTop(flags: TopFlags): Promise<number> {
  try {
    parseLabelSelector(flags.selector ?? "");
    return await withCluster(flags, async (kube, home) => {
      const namespace = flags.allNamespaces ? undefined : home;
      const code = await show(kube, namespace, flags);
      // Once it has worked, a watch outlasts upbeat's restarts.
      while (flags.watch) {
        await sleep(WATCH_MS);
        await show(kube, namespace, flags).catch((error: unknown) => complain(error, flags));
      }
      return code;
    });
  } catch (error) {
    complain(error, flags);
    return 2;
  }
}

async function show(kube: KubeApi, namespace: string | undefined, flags: TopFlags): Promise<number> {
  const query = flags.selector ? { labelSelector: flags.selector } : undefined;
  const overview = await ask<Overview>(kube, "overviews", namespace, "upbeat", query);
  overview.rows.sort(byTrouble);
  if (flags.output === "json") printJson(overview);
  else {
    const redraws = flags.watch && process.stdout.isTTY;
    if (redraws) console.clear();
    console.log(formatOverview(overview, namespace, redraws ? process.stdout.rows : Infinity));
  }
  return overview.rows.some(isTroubled) ? 1 : 0;
}

function complain(error: unknown, flags: TopFlags): void {
  console.error(`upbeat top: ${plain(withRemedy(error, flags))}`);
}

function withRemedy(error: unknown, { allNamespaces }: TopFlags): string {
  const outage = outageOf(error);
  if (outage) return `${outage}; upbeat status says more`;
  if (!hasCode(error, 403)) return messageOf(error);
  const role = allNamespaces
    ? "in the whole cluster allows it, or try -n NAMESPACE"
    : "in that namespace allows it";
  return `${error.message}; the role view ${role}`;
}
