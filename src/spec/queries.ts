import { parsePromQl } from "../lang/promql/index.ts";
import { doubtsAbout, type QueryDoubt } from "../lang/promql/lint/meaning.ts";
import { logQlFault, promQlFault } from "../lang/promql/lint/syntax.ts";
import { notice, type Problem } from "../model/problem.ts";
import { MAX_VALUE_LENGTH } from "../scalers/fields.ts";
import { MAX_TOTAL_LENGTH } from "./triggers.ts";

export function queryDoubts(type: string | undefined, query: string): QueryDoubt[] {
  if (type !== "prometheus" && type !== "loki") return [];
  const fault = type === "loki" ? logQlFault(query) : promQlFault(query);
  if (fault) return [{ code: "invalid-query", message: fault }];
  const parsed = type === "prometheus" && parsePromQl(query);
  return parsed ? doubtsAbout(parsed) : [];
}

/** A source has the last word on its queries, so none of these is an error. Parsing is too slow for admission. */
export function queryProblems(triggers: readonly Record<"type" | "query", string | undefined>[]): Problem[] {
  let room = MAX_TOTAL_LENGTH;
  return triggers.flatMap(({ type, query }, index) => {
    // What is past a limit has been refused already.
    if (!query || query.length > MAX_VALUE_LENGTH || (room -= query.length) < 0) return [];
    const path = ["spec", "triggers", index, "metadata", "query"];
    return queryDoubts(type, query).map(({ code, message }) => notice(code, path, message));
  });
}
