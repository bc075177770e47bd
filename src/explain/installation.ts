import { Multimap } from "../kube/multimap.ts";
import { describeProblem } from "../model/problem.ts";
import type { ScaledObject } from "../model/scaled-object.ts";
import { selectionAdvice } from "../policy/schedule/advice.ts";
import { messageOf } from "../telemetry/logger.ts";
import { VERSION } from "../telemetry/version.ts";
import type { Installation } from "./answers.ts";
import type { ExplainerParts } from "./parts.ts";
import type { Finding } from "./findings.ts";
import { divisionFindings, findOperator, kedaRuns } from "./keda.ts";
import { readOwnership } from "./ownership.ts";
import { surveyPlainHpas } from "./plain-hpas/survey.ts";
import { roundFinding } from "./round.ts";
import { surveyScaledJobs } from "./scaled-job.ts";
import { surveyHpas, surveyObjects } from "./survey.ts";

export const CERTIFICATE_WARNING_DAYS = 7;

export async function surveyInstallation(parts: ExplainerParts): Promise<Installation> {
  const { kube, scope, settings, collector, election } = parts;
  const unchecked: Finding[] = [];
  const attempt = <T>(what: string, work: Promise<T>): Promise<T | undefined> =>
    work.catch((error: unknown) => {
      unchecked.push({ kind: "unchecked", message: `upbeat cannot read ${what}: ${messageOf(error)}` });
      return undefined;
    });
  const [objects, hpas, operator, jobs, ownership = []] = await Promise.all([
    surveyObjects(parts),
    surveyHpas(parts),
    attempt("KEDA's Deployment", findOperator(kube, scope.kedaNamespace)),
    attempt("the ScaledJobs", surveyScaledJobs(parts)),
    attempt("KEDA's CRDs", readOwnership(kube)),
  ]);

  const plain = await surveyPlainHpas(parts);
  const { observing, provider, kedaLive } = scope;
  const division = {
    inUse: [...objects.counts.keys(), ...(jobs?.namespaces ?? [])],
    watchNamespace: settings.watchNamespace,
    observing: observing !== undefined,
    kedaLive,
    operator,
  };
  const hpaRoundSeconds = collector.roundMs && Math.round(collector.roundMs / 100) / 10;
  const slowRound = roundFinding(hpaRoundSeconds, hpas.calls);
  const { notAfter, source } = parts.certificates.report();
  const collecting = parts.peers.collecting();
  return {
    replica: parts.replica,
    version: VERSION,
    service: `${settings.namespace}/upbeat`,
    observing,
    provider,
    leader: election.holder,
    collecting,
    certificate: { notAfter, source },
    earlyScaleUp: (election.leading && parts.steps.doubt) || settings.earlyScaleUp,
    hpaRoundSeconds,
    queries: collector.load().queries,
    objects: Object.fromEntries([...objects.counts].filter(([namespace]) => scope.runs(namespace))),
    scaledJobs: jobs?.counts ?? {},
    plainHpas: plain.counts,
    rules: plain.rules,
    keda: {
      namespace: scope.kedaNamespace,
      present: kedaLive || operator !== undefined,
      running: kedaRuns(division),
      namespaces: operator?.namespaces,
    },
    ownership,
    pauses: [...objects.pauses, ...(jobs?.pauses ?? [])],
    findings: [
      ...ownFindings(parts),
      ...(collecting.problem ? [{ kind: "stream", message: collecting.problem } as const] : []),
      ...scheduleFindings(parts),
      ...(slowRound ? [slowRound] : []),
      ...divisionFindings(division),
      ...objects.findings,
      ...(jobs?.findings ?? []),
      ...plain.findings,
      ...hpas.findings,
      ...unchecked,
    ],
  };
}

function scheduleFindings({ schedules, objects, scope }: ExplainerParts): Finding[] {
  const near = new Multimap<ScaledObject>();
  for (const object of objects.values())
    if (schedules.inNamespace(object.namespace).length > 0) near.add(object.namespace, object);
  return [...schedules.values()].flatMap(({ key, namespace, name }): Finding[] => {
    const { plan, problem } = (scope.runs(namespace) && schedules.judged(key)) || {};
    if (problem) return [{ kind: "refused", namespace, name, message: `ScalingSchedule: ${problem}` }];
    const advice = plan ? selectionAdvice(plan, near.get(namespace)) : [];
    return advice.map((one) => ({ kind: "schedule", namespace, name, message: describeProblem(one) }));
  });
}

function ownFindings({ election, certificates, settings, clock }: ExplainerParts): Finding[] {
  const { notAfter, caBundleProblems, renewalProblem } = certificates.report();
  const expiring = Date.parse(notAfter ?? "") - clock().wallMs < CERTIFICATE_WARNING_DAYS * 86_400_000;
  const problems = [
    !election.holder && `no replica holds the Lease ${settings.namespace}/upbeat, so nothing is reconciled`,
    expiring && `the serving certificate expires at ${notAfter}; renew it`,
    renewalProblem && `the serving certificate cannot be renewed: ${renewalProblem}`,
  ];
  return [
    ...problems.flatMap((message): Finding[] => (message ? [{ kind: "installation", message }] : [])),
    ...caBundleProblems.map((message): Finding => ({ kind: "caBundle", message })),
  ];
}
