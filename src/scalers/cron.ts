import { notice, type Problem } from "../model/problem.ts";
import type { Sample } from "../model/result.ts";
import { findIrregularity } from "../lang/cron/alternation.ts";
import { CronError, isWeekly, parseComingCron } from "../lang/cron/expression.ts";
import { windowAt, type Edge, type WindowState } from "../lang/cron/window.ts";
import { doubtAboutZone, explainUnknownZone } from "../lang/cron/zone-names.ts";
import { findZone, type Zone } from "../lang/cron/zone.ts";
import { described } from "./base/metric.ts";
import { parsed, parseFields, problemAt, type Fields } from "./fields.ts";
import type { ParseContext, Parsed, Scaler, Source } from "./types.ts";

const fields = {
  timezone: { kind: "string", required: true, description: "An IANA time zone, such as Europe/Paris." },
  start: { kind: "string", required: true, description: "When the window opens: five cron fields." },
  end: { kind: "string", required: true, description: "When the window shuts: five cron fields." },
  desiredReplicas: { kind: "integer", required: true, description: "The count to ask for while it is open." },
} as const satisfies Fields;

export interface CronConfig {
  metricName: string;
  /** The metadata as one text, since the metric's name loses some of it. */
  key: string;
  start: Edge;
  end: Edge;
  desiredReplicas: number;
}

const SPELLINGS: Record<string, string> = { " ": "", "*": "x", "/": "Sl", "?": "Qm", ",": "Cm" };

/** KEDA's name to the letter, so that an HPA which it left behind stays as it is. */
function metricNameOf(timezone: string, start: string, end: string): string {
  const expressions = `${start}-${end}`.replace(/[ */?,]/g, (character) => SPELLINGS[character] ?? "");
  return `cron-${timezone}-${expressions}`;
}

function doubts(key: string, zoneName: string): Problem[] {
  const doubt = doubtAboutZone(zoneName);
  return doubt ? [problemAt("fixed-zone", key, doubt)] : [];
}

/** Such as "08:00 on Sat". A date is added, from no particular year, where the expressions name any. */
function exampleOf(civil: number, { start, end }: Record<"start" | "end", Edge>): string {
  const [weekday = "", day, month, , time = ""] = new Date(civil).toUTCString().split(/,? /);
  const date = isWeekly(start.expression) && isWeekly(end.expression) ? "" : ` ${day} ${month}`;
  return `${time.slice(0, 5)} on ${weekday}${date}`;
}

function alternationProblems(start: Edge, end: Edge): Problem[] {
  if (start.zone !== end.zone) return [];
  const found = findIrregularity(start.expression, end.expression);
  if (!found) return [];
  if (found.side === "same") {
    const message = "comes at the same times as start, so the window never shuts; change one";
    return [problemAt("cron-edges", "end", message)];
  }
  const [other, effect] = found.side === "start" ? ["end", "open"] : ["start", "shut"];
  const message =
    `comes twice with no ${other} between, so the window stays ${effect} after ${exampleOf(found.at, { start, end })}, ` +
    "for example; make each start have one end, on matching days";
  return [problemAt(found.side === "start" ? "cron-edges" : "cron-extra-end", found.side, message)];
}

function readEdge(key: "start" | "end", text: string, usual: Zone, problems: Problem[]): Edge | undefined {
  const [prefix = "", ownZone] = /^(?:CRON_)?TZ=(\S+) /.exec(text) ?? [];
  try {
    const zone = ownZone === undefined ? usual : findZone(ownZone);
    if (!zone) throw new CronError(explainUnknownZone(ownZone ?? ""));
    const expression = parseComingCron(text.slice(prefix.length));
    problems.push(...doubts(key, ownZone ?? ""));

    return { expression, zone };
  } catch (error) {
    if (!(error instanceof CronError)) throw error;
    problems.push(problemAt("error", key, error.message));
    return undefined;
  }
}

function parse(
  metadata: Readonly<Record<string, string>>,
  { metricType, underFormula }: ParseContext,
): Parsed<CronConfig> {
  const given = parseFields(fields, metadata);
  const problems = [...given.problems];
  if (!given.config) return { problems };
  const { timezone, start: startText, end: endText, desiredReplicas } = given.config;
  if (startText === endText) problems.push(problemAt("error", "end", "is the same as start; change one"));
  if (desiredReplicas === 0) {
    const message = "must not be 0; to have no replicas in a window, give the hours outside it instead";
    problems.push(problemAt("error", "desiredReplicas", message));
  }
  if (metricType === "Value" && !underFormula && desiredReplicas > 1) {
    const message = `Value makes the HPA multiply the count by ${desiredReplicas} again and again, up to the maximum; remove it`;
    problems.push(notice("cron-value", ["metricType"], message));
  }
  const zone = findZone(timezone);
  if (!zone) return { problems: [...problems, problemAt("error", "timezone", explainUnknownZone(timezone))] };
  const start = readEdge("start", startText, zone, problems);
  const end = readEdge("end", endText, zone, problems);
  problems.push(...doubts("timezone", timezone));
  if (!start || !end || startText === endText) return { problems };
  problems.push(...alternationProblems(start, end));
  const metricName = metricNameOf(timezone, startText, endText);
  const key = JSON.stringify(["cron", timezone, startText, endText, desiredReplicas]);
  return parsed({ metricName, key, start, end, desiredReplicas }, problems);
}

/** Gives the trigger's sample at a time, and works its window out only when that may have changed. */
export function cronSampler({
  start,
  end,
  desiredReplicas,
}: CronConfig): (wallMs: number) => Sample & { changesInMs: number } {
  let since = Infinity;
  let state: WindowState = { open: false, until: -Infinity };
  return (now) => {
    // The wall clock may have been set back.
    if (now < since || now >= state.until) [since, state] = [now, windowAt(start, end, now)];
    const { open, until } = state;
    return { values: [open ? desiredReplicas : 0], exact: true, active: open, changesInMs: until - now };
  };
}

function connect(config: CronConfig): Source {
  const sampleAt = cronSampler(config);
  return {
    key: config.key,
    origin: "cron",
    timeoutMs: 10_000,
    read: () => Promise.resolve(sampleAt(Date.now())),
  };
}

export const cron: Scaler<CronConfig> = {
  type: "cron",
  kedaName: "cronScaler",
  fields,
  parse,
  describe: ({ metricName }) => described(metricName, 1, 0),
  connect,
};
