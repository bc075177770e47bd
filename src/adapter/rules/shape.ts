import { notice, type Path, type Problem } from "../../model/problem.ts";
import { isObject } from "../../net/json.ts";
import { nearest } from "../../scalers/fields.ts";

/** Of a query, a template or a regular expression. */
export const MAX_RULE_TEXT = 16_384;

/** One value of the rules file, read as Go's YAML library reads it. What does not fit is added to `problems`. */
export class Part {
  readonly value: unknown;
  readonly path: Path;
  readonly #problems: Problem[];

  constructor(value: unknown, path: Path, problems: Problem[]) {
    this.value = value ?? undefined;
    this.path = path;
    this.#problems = problems;
  }

  refuse(message: string): undefined {
    return void this.#problems.push(notice("invalid-rule", this.path, message));
  }

  warn(message: string): void {
    this.#problems.push(notice("doubtful-rule", this.path, message));
  }

  /** What `make` gives, or undefined if it throws, with its message as the problem. */
  attempt<T>(make: () => T): T | undefined {
    try {
      return make();
    } catch (fault) {
      return this.refuse((fault as Error).message);
    }
  }

  /** Empty if it is unset, and undefined if it is no text. */
  text(): string | undefined {
    const { value = "" } = this;
    if (typeof value === "number" || typeof value === "boolean") return `${value}`;
    if (typeof value !== "string") return this.refuse("must be text; put it in quotes");
    return value.length <= MAX_RULE_TEXT
      ? value
      : this.refuse(`is over ${MAX_RULE_TEXT} characters; shorten it`);
  }

  boolean(): boolean | undefined {
    const { value } = this;
    return value === undefined || typeof value === "boolean" ? value : this.refuse("must be true or false");
  }

  items(): Part[] {
    const { value = [] } = this;
    if (!Array.isArray(value)) return this.refuse("must be a list; start each entry with a dash") ?? [];
    return value.map((item, at) => this.#child(item, at));
  }

  entries(): [string, Part][] {
    const { value = {} } = this;
    if (!isObject(value)) return this.refuse("must be a map of keys and values") ?? [];
    return Object.entries(value).map(([key, item]) => [key, this.#child(item, key)]);
  }

  /** Each of these keys, set or not. Any other is refused. */
  fields<const Key extends string>(...keys: Key[]): Record<Key, Part> {
    const given = new Map(this.entries());
    for (const [key, part] of given) {
      if (keys.includes(key as Key)) continue;
      const meant = nearest(key, keys);
      part.refuse(
        `is no field here; ${meant ? `did you mean ${meant}?` : `the fields are ${keys.join(", ")}`}`,
      );
    }
    const parts = keys.map((key) => [key, given.get(key) ?? this.#child(undefined, key)]);
    return Object.fromEntries(parts) as Record<Key, Part>;
  }

  #child(value: unknown, step: string | number): Part {
    return new Part(value, [...this.path, step], this.#problems);
  }
}
