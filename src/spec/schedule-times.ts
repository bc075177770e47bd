import { error, notice, type Path, type Problem } from "../model/problem.ts";
import type { Calendar } from "../model/schedule.ts";
import type { ScalingScheduleSpec } from "../model/schemas/scaling-schedule.ts";
import { quoted } from "../model/text.ts";
import { findIrregularity } from "../lang/cron/alternation.ts";
import { everComes, HOUR_MS, parseCron, CronError, type CronExpression } from "../lang/cron/expression.ts";
import { doubtAboutZone, explainUnknownZone } from "../lang/cron/zone-names.ts";
import { findZone } from "../lang/cron/zone.ts";
import { datedCalendar, recurringCalendar } from "../lang/cron/calendar.ts";

export type WindowSpec = ScalingScheduleSpec["windows"][number];

export const MAX_RAMP_HOURS = 168;

const TIME = /^(\d{4}-\d\d-\d\dT\d\d:\d\d)(:\d\d(?:\.\d{1,9})?)?(Z|[+-](?:[01]\d|2[0-3]):[0-5]\d)?$/;
const EXAMPLE = "2030-11-29T08:00:00+01:00";

/** Reads the times of one window, and adds what is wrong with them to `problems`. */
export class WindowTimes {
  readonly #given: WindowSpec;
  readonly #at: Path;
  readonly #problems: Problem[];

  constructor(given: WindowSpec, at: Path, problems: Problem[]) {
    this.#given = given;
    this.#at = at;
    this.#problems = problems;
  }

  calendar(): Calendar | undefined {
    const { from, until, start, end, timezone } = this.#given;
    const dated = (from ?? until) !== undefined;
    if (dated === ((start ?? end) !== undefined)) {
      this.#problems.push(error(this.#at, "must have either from and until, or start, end and timezone"));
      return undefined;
    }
    if (dated && timezone !== undefined)
      this.#refuse("timezone", `is only for start and end; remove it, and write times such as ${EXAMPLE}`);
    return dated ? this.#dated() : this.#recurring();
  }

  rampMs(field: "rampUp" | "rampDown"): number {
    const text = this.#given[field] ?? "0s";
    const [whole, hours = 0, minutes = 0, seconds = 0] =
      /^(?:(\d+)h)?(?:(\d+)m)?(?:(\d+)s)?$/.exec(text) ?? [];
    const ms = ((Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000;
    if (!whole) this.#refuse(field, `must be a duration such as 90s, 30m or 1h30m, not ${quoted(text)}`);
    else if (ms > MAX_RAMP_HOURS * HOUR_MS) this.#refuse(field, `is over ${MAX_RAMP_HOURS}h; shorten it`);
    return ms;
  }

  #dated(): Calendar | undefined {
    const [from, until] = [this.#instant("from"), this.#instant("until")];
    if (!from || !until) return undefined;
    if (until.at <= from.at) return this.#refuse("until", "is not after from; make it later");
    return datedCalendar({ from: from.at, until: until.at }, until.offsetMs);
  }

  #instant(field: "from" | "until"): { at: number; offsetMs: number } | undefined {
    const text = this.#given[field];
    if (text === undefined) return this.#refuse(field, `is required; add a time such as ${EXAMPLE}`);
    const [, minute = "", seconds = "", zone] = TIME.exec(text) ?? [];
    const civil = new Date(`${minute}${seconds}Z`);
    // Date takes 30 February for a day in March.
    if (!minute || Number.isNaN(civil.getTime()) || !civil.toISOString().startsWith(minute))
      return this.#refuse(field, `must be a time such as ${EXAMPLE}, not ${quoted(text)}`);
    if (!zone) return this.#refuse(field, "has no zone; end it with Z for UTC, or an offset such as +01:00");
    const at = Date.parse(text);
    return { at, offsetMs: civil.getTime() - at };
  }

  #recurring(): Calendar | undefined {
    const { timezone } = this.#given;
    const [start, end] = [this.#cron("start"), this.#cron("end")];
    if (!timezone)
      return this.#refuse("timezone", "is required; add an IANA name such as Europe/Paris or UTC");
    const zone = timezone === "Local" ? undefined : findZone(timezone);
    if (!zone) return this.#refuse("timezone", explainUnknownZone(timezone));
    const doubt = doubtAboutZone(timezone);
    if (doubt) this.#problems.push(notice("fixed-zone", [...this.#at, "timezone"], doubt));
    if (!start || !end) return undefined;
    const side = findIrregularity(start, end)?.side;
    if (side === "same") return this.#refuse("end", "comes at the same times as start; change one");
    if (!side) return recurringCalendar(start, end, zone);
    const other = side === "start" ? "end" : "start";
    return this.#refuse(
      side,
      `comes twice with no ${other} between; give each start one end, on matching days`,
    );
  }

  #cron(field: "start" | "end"): CronExpression | undefined {
    const text = this.#given[field];
    if (text === undefined)
      return this.#refuse(field, 'is required; add five cron fields, such as "0 8 * * 1-5"');
    try {
      const expression = parseCron(text);
      return everComes(expression)
        ? expression
        : this.#refuse(field, "is a date that never comes; check its day and month");
    } catch (thrown) {
      if (!(thrown instanceof CronError)) throw thrown;
      return this.#refuse(field, thrown.message);
    }
  }

  #refuse(field: keyof WindowSpec, message: string): undefined {
    this.#problems.push(error([...this.#at, field], message));
    return undefined;
  }
}
