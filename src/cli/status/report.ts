import type { Installation, Pause } from "../../explain/answers.ts";
import { FINDING_KINDS, needsMending, type Finding } from "../../explain/findings.ts";
import { duration } from "../../explain/words.ts";
import { EXPLAIN_API_SERVICE, EXTERNAL_METRICS_API_SERVICE } from "../../kube/resources.ts";
import { grouped } from "../../model/lists.ts";
import { counted, plain } from "../../model/text.ts";
import { section, type Row } from "../explain/layout.ts";
import { paint, paragraphs } from "../terminal.ts";
import type { ApiServiceState } from "./outside.ts";

export interface Status {
  healthy: boolean;
  /** The one to which objects and findings are narrowed. */
  namespace: string | undefined;
  /** Absent if upbeat gave no answer. */
  installation:
    | Omit<Installation, "findings" | "objects" | "scaledJobs" | "plainHpas" | "ownership" | "pauses">
    | undefined;
  apiServices: ApiServiceState[];
  leader: string | undefined;
  objects: number | undefined;
  scaledJobs: number | undefined;
  /** Counted only where upbeat has rules. */
  plainHpas?: number | undefined;
  /** The oldest first. */
  pauses: Pause[];
  findings: Finding[];
}

/** Of each kind. `-o json` has them all. */
export const MAX_FINDINGS_SHOWN = 30;
const PLACES_SHOWN = 8;

const API_LABELS: Record<string, string> = {
  [EXTERNAL_METRICS_API_SERVICE]: "external metrics",
  [EXPLAIN_API_SERVICE]: "explain API",
};

export function formatStatus(status: Status): string {
  const { installation, findings, healthy } = status;
  return paragraphs(
    paint(healthy ? "green" : "red", plain(headline(status))),
    section("Installation", installationRows(status)),
    ...Object.keys(FINDING_KINDS).map((wanted) =>
      findingSection(findings.filter(({ kind }) => kind === wanted)),
    ),
    pauseSection(status),
    installation && paint("dim", plain(`Answered by ${installation.replica}.`)),
  );
}

function headline({ installation, objects, scaledJobs, plainHpas, namespace, findings }: Status): string {
  const count = byCause(findings.filter(needsMending)).length;
  const verdict = count === 0 ? "nothing needs mending" : `${counted(count, "thing")} to mend`;
  if (!installation) return `No answer from upbeat: ${verdict} in what could be read.`;
  const jobs = scaledJobs ? ` and ${counted(scaledJobs, "ScaledJob")}` : "";
  const fleet = `${counted(objects ?? 0, "ScaledObject")}${jobs}${namespace ? ` in ${namespace}` : ""}`;
  const plainOnes = plainHpas === undefined ? "" : `, beside ${counted(plainHpas, "plain HPA")}`;
  return `upbeat ${installation.observing === undefined ? "runs" : "only observes"} ${fleet}${plainOnes}: ${verdict}.`;
}

function installationRows({ installation, apiServices, leader, objects }: Status): Row[] {
  const services = apiServices.map(({ name, state, service }): Row => [
    API_LABELS[name] ?? `custom metrics ${name.split(".")[0]}`,
    service ? `${state}, served by ${service}` : state,
  ]);
  // The holder's identity is its pod's name and a random suffix.
  const leading: Row = ["leader", leader?.replace(/_[^_]*$/, "") ?? (installation ? "none" : "none seen")];
  if (!installation) return [...services, leading, ["ScaledObjects", objects?.toString()]];
  const { version, observing, provider, certificate, hpaRoundSeconds, queries, keda, collecting, rules } =
    installation;
  const watched = Array.isArray(keda.namespaces) ? keda.namespaces.join(", ") : keda.namespaces;
  return [
    ["version", version],
    ["observing", observing],
    ["early scale-up", installation.earlyScaleUp],
    ...services,
    ["external metrics", services.length === 0 && (provider ? `served by ${provider}` : "absent")],
    leading,
    ["certificate", certificate.notAfter && `expires ${certificate.notAfter.slice(0, 10)}`],
    ["HPA round", hpaRoundSeconds === undefined ? "not yet seen by this replica" : duration(hpaRoundSeconds)],
    [
      "rules",
      rules &&
        `${rules.custom} custom and ${rules.external} external from ${rules.file}, for ${counted(rules.metrics, "metric")}`,
    ],
    ["queries", `${queries} distinct`],
    ["collected by", `${collecting.by}, for ${["itself", ...collecting.for].join(", ")}`],
    [
      "KEDA",
      keda.present && `${keda.running ? "running" : "stopped"}; its namespaces: ${watched ?? "unknown"}`,
    ],
  ];
}

function shortened(rows: readonly Row[]): Row[] {
  const left = rows.length - MAX_FINDINGS_SHOWN;
  return [
    ...rows.slice(0, MAX_FINDINGS_SHOWN),
    ["", left > 0 && `… and ${left} more; see -n NAMESPACE or -o json`],
  ];
}

function pauseSection({ pauses }: Status): string {
  const rows = pauses.map(({ namespace, name, message, ageSeconds }): Row => [
    `${namespace}/${name}`,
    ageSeconds ? `${message}, for at least ${duration(ageSeconds)}` : message,
  ]);
  return section("Pauses", shortened(rows), paint("dim", "note"));
}

function placeOf({ namespace, name, objectKind }: Finding): string {
  return [namespace, name].filter(Boolean).join("/") + (objectKind ? ` (${objectKind})` : "");
}

/** One source that is down is one thing to mend, however many objects ask it. */
function byCause(findings: readonly Finding[]): [Finding, ...Finding[]][] {
  return grouped(findings, ({ kind, cause, message }) => `${kind} ${cause ?? message}`);
}

function findingSection(findings: readonly Finding[]): string {
  const [first] = findings;
  if (!first) return "";
  const rows = byCause(findings)
    .toSorted((a, b) => b.length - a.length || placeOf(a[0]).localeCompare(placeOf(b[0])))
    .flatMap(([one, ...others]): Row[] => {
      if (others.length === 0) return [[placeOf(one), one.message]];
      const places = [...new Set([one, ...others].map(placeOf))].sort();
      const more = places.length > PLACES_SHOWN ? ` and ${places.length - PLACES_SHOWN} more` : "";
      return [
        [counted(places.length, "object"), one.cause ?? one.message],
        [" ", places.slice(0, PLACES_SHOWN).join(", ") + more],
      ];
    });
  return section(
    FINDING_KINDS[first.kind].title,
    shortened(rows),
    needsMending(first) ? paint("yellow", "warning") : paint("dim", "note"),
  );
}
