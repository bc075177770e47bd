import type { HttpService } from "../../identity/http-service.ts";
import type { Sample } from "../../model/result.ts";
import { SourceError } from "../../net/errors.ts";
import { fieldsOf } from "../../net/json.ts";
import { emptySample, itemsAt, listAt, soleValue } from "../base/replies.ts";
import type { EmptyRule } from "../empty.ts";

const QUERY =
  "query ($accountId: Int!, $query: Nrql!) { actor { account(id: $accountId) { nrql(query: $query) { results } } } }";
const NO_VALUE = /^((begin|end)TimeSeconds|inspectedCount|timestamp|facet)$/;

export interface Question {
  account: number;
  nrql: string;
  whenEmpty: EmptyRule;
}

/** A percentile lies one level down, as in `{"percentile.duration": {"95": 0.2}}`. */
function numbersIn(row: unknown): number[] {
  return Object.entries(fieldsOf(row))
    .flatMap(([name, value]) => (NO_VALUE.test(name) ? [] : [value, ...Object.values(fieldsOf(value))]))
    .filter((value) => typeof value === "number");
}

export async function read(
  api: HttpService,
  { account, nrql, whenEmpty }: Question,
  signal: AbortSignal,
): Promise<Sample> {
  const reply = await api.post(
    "/graphql",
    { query: QUERY, variables: { accountId: account, query: nrql } },
    signal,
  );
  if (itemsAt(reply, "errors").length > 0) {
    throw new SourceError(
      "rejected",
      "New Relic could not run the query; check nrql, and that the key may read the account",
    );
  }
  const values = listAt(reply, "data", "actor", "account", "nrql", "results").flatMap(numbersIn);
  if (values.length > 0) return soleValue(values, "select one, with no FACET or TIMESERIES");
  return emptySample(
    whenEmpty,
    'the query gives no number; check it or, if that means 0, set noDataError: "false"',
  );
}
