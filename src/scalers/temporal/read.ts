import type { Sample } from "../../model/result.ts";
import { SourceError } from "../../net/errors.ts";
import { call, type Frontend, type Stats } from "./service.ts";

const [NORMAL_QUEUE, BY_VERSION] = [1, 1];

export interface Question {
  namespace: string;
  taskQueue: string;
  types: readonly number[];
  deployment: { deploymentName: string; buildId: string } | undefined;
  versions: { buildIds: string[]; allActive: boolean; unversioned: boolean } | undefined;
  activeAbove: number;
  /** The task queue whose running workflows keep the workers, if any do. */
  workflowQueue: string | undefined;
}

async function statsOf(frontend: Frontend, question: Question, signal: AbortSignal): Promise<Stats[]> {
  const { namespace, taskQueue, types, deployment, versions } = question;
  if (deployment) {
    const { queues } = await call(
      frontend,
      "DescribeWorkerDeploymentVersion",
      { namespace, deployment, reportStats: true },
      signal,
    );
    return queues.flatMap(
      ({ name, type, stats }) => (name === taskQueue && types.includes(type) && stats) || [],
    );
  }
  const request = { namespace, queue: { name: taskQueue, kind: NORMAL_QUEUE }, reportStats: true };
  if (!versions) {
    const replies = await Promise.all(
      types.map((type) => call(frontend, "DescribeTaskQueue", { ...request, type }, signal)),
    );
    const stats = replies.flatMap((reply) => reply.stats ?? []);
    // An older server gives them only by version.
    if (stats.length > 0) return stats;
  }
  const reply = await call(
    frontend,
    "DescribeTaskQueue",
    { ...request, mode: BY_VERSION, types, versions: versions ?? { unversioned: true } },
    signal,
  );
  return Object.values(reply.versions).flatMap((version) =>
    Object.values(version.types).flatMap(({ stats }) => stats ?? []),
  );
}

/** The backlog leaves out tasks that workers have taken, so other signs of work keep the last worker. */
export async function read(frontend: Frontend, question: Question, signal: AbortSignal): Promise<Sample> {
  const { namespace, activeAbove, workflowQueue } = question;
  const stats = await statsOf(frontend, question, signal);
  if (stats.length === 0)
    throw new SourceError(
      "empty",
      "Temporal reports no backlog for the task queue; it needs version 1.25, and a worker of that deployment must have polled",
    );
  const backlog = stats.reduce((sum, one) => sum + one.backlog, 0);
  const sample = { values: [backlog], hidesHeldWork: true };
  if (backlog > activeAbove || stats.some(({ dispatchRate }) => dispatchRate > 0))
    return { ...sample, active: true };
  if (workflowQueue === undefined) return { ...sample, active: false };
  const query = `ExecutionStatus = 'Running' AND TaskQueue = '${workflowQueue.replace(/[\\']/g, "\\$&")}'`;
  return call(frontend, "CountWorkflowExecutions", { namespace, query }, signal).then(
    // A workflow whose task waits counts as running too, and must not wake what the threshold lets sleep.
    ({ count }) => ({ ...sample, active: count > backlog }),
    ({ message }: Error) => ({
      ...sample,
      active: false,
      lowerBound: `running workflows cannot be counted (${message}); to do without, set includeRunningWorkflowCount: "false"`,
    }),
  );
}
