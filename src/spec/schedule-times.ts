import { error, notice, type Path, type Problem } from "../model/problem.ts";
import type { Calendar, Window } from "../model/schedule.ts";
import type { ScalingScheduleSpec } from "../model/schemas/scaling-schedule.ts";
import { quoted } from "../model/text.ts";
import { findIrregularity } from "../lang/cron/alternation.ts";
import { CronError, HOUR_MS, parseComingCron, type CronExpression } from "../lang/cron/expression.ts";
import { doubtAboutZone, explainUnknownZone } from "../lang/cron/zone-names.ts";
import { findZone } from "../lang/cron/zone.ts";
import { datedCalendar, recurringCalendar } from "../lang/cron/calendar.ts";

export type WindowSpec = ScalingScheduleSpec["windows"][number];

export const MAX_RAMP_HOURS = 168;

const TIME = /^(\d{4}-\d\d-\d\dT\d\d:\d\d)(:\d\d(?:\.\d{1,9})?)?(Z|[+-](?:[01]\d|2[0-3]):[0-5]\d)?$/;
const EXAMPLE = "2030-11-29T08:00:00+01:00";

/** Reads the times of one window, and adds what is wrong with them to `problems`. */
export function timesOf(
  given: WindowSpec,
  at: Path,
  problems: Problem[],
): Pick<Window, "rampUpMs" | "rampDownMs"> & { calendar: Calendar | undefined } {
  const refuse = (field: keyof WindowSpec, message: string): undefined =>
    void problems.push(error([...at, field], message));

  function calendar(): Calendar | undefined {
    const { from, until, start, end, timezone } = given;
    const isDated = (from ?? until) !== undefined;
    if (isDated === ((start ?? end) !== undefined)) {
      problems.push(error(at, "must have either from and until, or start, end and timezone"));
      return undefined;
    }
    if (isDated && timezone !== undefined)
      refuse("timezone", `is only for start and end; remove it, and write times such as ${EXAMPLE}`);
    return isDated ? dated() : recurring();
  }

  function rampMs(field: "rampUp" | "rampDown"): number {
    const text = given[field] ?? "0s";
    const [whole, hours = 0, minutes = 0, seconds = 0] =
      /^(?:(\d+)h)?(?:(\d+)m)?(?:(\d+)s)?$/.exec(text) ?? [];
    const ms = ((Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000;
    if (!whole) refuse(field, `must be a duration such as 90s, 30m or 1h30m, not ${quoted(text)}`);
    else if (ms > MAX_RAMP_HOURS * HOUR_MS) refuse(field, `is over ${MAX_RAMP_HOURS}h; shorten it`);
    return ms;
  }

  function dated(): Calendar | undefined {
    const [from, until] = [instant("from"), instant("until")];
    if (!from || !until) return undefined;
    if (until.at <= from.at) return refuse("until", "is not after from; make it later");
    return datedCalendar({ from: from.at, until: until.at }, until.offsetMs);
  }

  function instant(field: "from" | "until"): { at: number; offsetMs: number } | undefined {
    const text = given[field];
    if (text === undefined) return refuse(field, `is required; add a time such as ${EXAMPLE}`);
    const [, minute = "", seconds = "", zone] = TIME.exec(text) ?? [];
    const civil = new Date(`${minute}${seconds}Z`);
    // Date takes 30 February for a day in March.
    if (!minute || Number.isNaN(civil.getTime()) || !civil.toISOString().startsWith(minute))
      return refuse(field, `must be a time such as ${EXAMPLE}, not ${quoted(text)}`);
    if (!zone) return refuse(field, "has no zone; end it with Z for UTC, or an offset such as +01:00");
    const time = Date.parse(text);
    return { at: time, offsetMs: civil.getTime() - time };
  }

  function recurring(): Calendar | undefined {
    const { timezone } = given;
    const [start, end] = [cron("start"), cron("end")];
    if (!timezone) return refuse("timezone", "is required; add an IANA name such as Europe/Paris or UTC");
    const zone = timezone === "Local" ? undefined : findZone(timezone);
    if (!zone) return refuse("timezone", explainUnknownZone(timezone));
    const doubt = doubtAboutZone(timezone);
    if (doubt) problems.push(notice("fixed-zone", [...at, "timezone"], doubt));
    if (!start || !end) return undefined;
    const side = findIrregularity(start, end)?.side;
    if (side === "same") return refuse("end", "comes at the same times as start; change one");
    if (!side) return recurringCalendar(start, end, zone);
    const other = side === "start" ? "end" : "start";
    return refuse(side, `comes twice with no ${other} between; give each start one end, on matching days`);
  }

  function cron(field: "start" | "end"): CronExpression | undefined {
    const text = given[field];
    if (text === undefined) return refuse(field, 'is required; add five cron fields, such as "0 8 * * 1-5"');
    try {
      return parseComingCron(text);
    } catch (thrown) {
      if (!(thrown instanceof CronError)) throw thrown;
      return refuse(field, thrown.message);
    }
  }

  return { calendar: calendar(), rampUpMs: rampMs("rampUp"), rampDownMs: rampMs("rampDown") };
}
