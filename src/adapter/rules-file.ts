import { describeProblem, error, isError, notice, type Problem } from "../model/problem.ts";
import { messageOf, type Logger } from "../telemetry/logger.ts";
import type { Kinds } from "./kinds.ts";
import { NO_RULES, parseRuleSet, readRulesText, type RuleSet } from "./rules/rule-set.ts";

/** The rules in force. A file that is broken as a whole changes nothing. */
export class RulesFile {
  readonly path: string;
  rules: RuleSet = NO_RULES;
  readonly #read: () => Promise<string>;
  readonly #log: Logger;
  #text: string | undefined;
  #problems: readonly Problem[] = [];

  constructor(path: string, read: () => Promise<string>, log: Logger) {
    this.path = path;
    this.#read = read;
    this.#log = log;
  }

  get errors(): number {
    return this.#problems.filter(isError).length;
  }

  /** Gives whether the rules changed. */
  async reload(): Promise<boolean> {
    const before = this.rules;
    const said = JSON.stringify(this.#problems);
    try {
      const text = await this.#read().catch((cause: unknown) => {
        this.#text = undefined;
        throw new Error(`cannot be read: ${messageOf(cause)}`);
      });
      if (text === this.#text) return false;
      this.#text = text;
      const { set, problems } = parseRuleSet(readRulesText(text), before);
      this.rules = set ?? before;
      this.#problems = set ? problems : this.#broken(problems);
    } catch (cause) {
      this.#problems = this.#broken([error([], messageOf(cause))]);
    }
    const { id, custom, external } = this.rules;
    const file = this.path;
    if (id !== before.id)
      this.#log.info({ file, rules: custom.length, externalRules: external.length }, "loaded the rules");
    if (JSON.stringify(this.#problems) !== said)
      for (const problem of this.#problems.filter(isError))
        this.#log.warn({ file, cause: describeProblem(problem) }, "the rules have an error");
    return id !== before.id;
  }

  /** Those of the file as it is now, and of the rules in force in this cluster. */
  problems(kinds: Pick<Kinds, "named" | "all">): Problem[] {
    const { custom, external } = this.rules;
    const strangers = [...custom, ...external].flatMap(({ title, overrides }) =>
      overrides.flatMap(({ label, group, resource }) => {
        if (kinds.all.length === 0 || kinds.named(resource, group)) return [];
        const name = group ? `${resource}.${group}` : resource;
        return notice(
          "doubtful-rule",
          [],
          `${title} maps ${label} to ${name}, which the cluster lacks; that waits until it comes`,
        );
      }),
    );
    return [...this.#problems, ...strangers];
  }

  #broken(problems: readonly Problem[]): Problem[] {
    const effect =
      this.rules === NO_RULES ? "no rule is served" : "the last good rules are served until upbeat restarts";
    return [error([], `${problems.filter(isError).map(describeProblem).join("; ")}. Meanwhile ${effect}`)];
  }
}
