import { RE2JS } from "re2js";
import { quoted } from "../../model/text.ts";

/** A piece of `name.as`: text, or the number of a group. */
type Piece = string | number;

export interface Filter {
  pattern: RE2JS;
  mustMatch: boolean;
}

/** Throws with a message that follows the field's name. */
export function compilePattern(text: string): RE2JS {
  try {
    return RE2JS.compile(text);
  } catch (error) {
    const cause = (error as Error).message.replace("error parsing regexp: ", "");
    throw new Error(`is no RE2 regular expression (${cause.slice(0, 100)}); correct it`, { cause: error });
  }
}

/** How a rule turns the name of a series into the name of a metric. */
export class Naming {
  /** References in `as` to groups that `matches` lacks. They expand to nothing. */
  readonly strayGroups: string[] = [];
  readonly #filters: readonly Filter[];
  readonly #matches: RE2JS;
  readonly #pieces: Piece[];

  constructor(filters: readonly Filter[], matches: RE2JS, as: string) {
    this.#filters = filters;
    this.#matches = matches;
    const named = matches.namedGroups();
    // As in Go, a name is as long as it can be: $1_total means a group called 1_total.
    this.#pieces = as.split(/(\$\$|\$\w+|\$\{\w+\})/).flatMap((piece, at): Piece | [] => {
      if (at % 2 === 0) return piece || [];
      if (piece === "$$") return "$";
      const name = piece.replace(/[${}]/g, "");
      const group = /^(0|[1-9]\d*)$/.test(name)
        ? Number(name)
        : Object.hasOwn(named, name)
          ? named[name]
          : -1;
      if (group !== undefined && group >= 0 && group <= matches.groupCount()) return group;
      this.strayGroups.push(piece);
      return [];
    });
  }

  /** Undefined for a series that the rule passes over. */
  metricOf(series: string): string | undefined {
    if (this.#refusingFilter(series) >= 0) return undefined;
    const match = this.#matches.matcher(series);
    if (!match.find()) return undefined;
    return this.#pieces
      .map((piece) => (typeof piece === "string" ? piece : (match.group(piece) ?? "")))
      .join("");
  }

  /** Why `metricOf` gives nothing. */
  refusalOf(series: string): string {
    const filter = this.#refusingFilter(series);
    return filter >= 0
      ? `seriesFilters[${filter}] leaves it out`
      : `it does not match name.matches, ${quoted(this.#matches.pattern())}`;
  }

  /**
   * Text that any series with this metric's name contains, or undefined if there can be none.
   * With `as: ${1}_per_second`, the series behind hits_per_second contains "hits".
   */
  fragmentFor(metric: string): string | undefined {
    const pieces = this.#pieces;
    const isGroup = (piece: Piece): boolean => typeof piece === "number";
    const [first, last] = [pieces.findIndex(isGroup), pieces.findLastIndex(isGroup)];
    if (first < 0) return pieces.join("") === metric ? "" : undefined;
    const [prefix, suffix] = [pieces.slice(0, first).join(""), pieces.slice(last + 1).join("")];
    if (!metric.startsWith(prefix) || !metric.slice(prefix.length).endsWith(suffix)) return undefined;
    return first === last ? metric.slice(prefix.length, metric.length - suffix.length) : "";
  }

  #refusingFilter(series: string): number {
    return this.#filters.findIndex(({ pattern, mustMatch }) => pattern.matcher(series).find() !== mustMatch);
  }
}
