import type { Change, Doc } from "../cluster/api.ts";
import type { JobHistory } from "../history.ts";
import { NAMESPACE } from "../story/manifests.ts";
import type { Stage } from "./stage.ts";

interface Job extends Doc {
  spec: { template: { spec: { containers: { image: string }[] } } };
  status?: { conditions: object[] };
}

/** Kubernetes' Job controller and the kubelets, for one ScaledJob. */
export function runJobs(stage: Stage, past: JobHistory): (change: Change) => void {
  const { api, clock, trace } = stage;
  const dice = stage.diceFor(`Jobs of ${past.name}`);
  return ({ type, object, call }) => {
    const { metadata, spec, status } = object as Job;
    const { name, uid, labels } = metadata;
    if (type === "DELETED" && call && !status)
      past.kills.push({ at: clock.now(), job: name, image: spec.template.spec.containers[0]?.image ?? "" });
    if (type !== "ADDED") return;
    const unfinished = api.list<Job>("jobs").filter((job) => !job.status).length;
    past.starts.push({ at: clock.now(), unfinished });
    trace?.(`${past.name} has ${unfinished} unfinished Jobs, by ${call?.by}`);

    const ownerReferences = [{ apiVersion: "batch/v1", kind: "Job", name, uid }];
    const pod = { namespace: NAMESPACE, name, labels: { ...labels, "job-name": name }, ownerReferences };
    const [pendingMs, workMs] = [dice.between(1000, 20_000), dice.between(20_000, 400_000)];
    clock.after(
      50,
      () => api.get("jobs", name) && api.create("pods", { metadata: pod, status: { phase: "Pending" } }),
    );
    clock.after(pendingMs, () => api.edit("pods", name, (live) => (live.status = { phase: "Running" })));
    clock.after(pendingMs + workMs, () => {
      api.edit("pods", name, (live) => (live.status = { phase: "Succeeded" }));
      const conditions = [{ type: "Complete", status: "True", lastTransitionTime: api.timestamp() }];
      api.edit<Job>("jobs", name, (live) => (live.status = { conditions }));
    });
  };
}
