import type { HttpService } from "../../identity/http-service.ts";
import { sum } from "../../model/lists.ts";
import { parseQuantity } from "../../model/quantity.ts";
import type { Sample } from "../../model/result.ts";
import { badReply, SourceError } from "../../net/errors.ts";
import { valueAt } from "../../net/json.ts";
import { atLeast, itemsAt, listAt } from "../base/replies.ts";

export interface Question {
  query: string;
  age: number;
  timeWindowOffset: number;
  lastAvailablePointOffset: number;
  queryAggregator: "average" | "max" | undefined;
  standIn: number | undefined;
}

type AgentQuestion = Pick<Question, "standIn"> & { path: string };

function noPoint(standIn: number | undefined): Sample {
  if (standIn !== undefined) return { values: [standIn], caveat: "empty" };
  throw new SourceError(
    "empty",
    "Datadog has no point in that time; check the query, raise age, or set metricUnavailableValue",
  );
}

/** Undefined for a 422, by which Datadog says that it has no data. */
function documentAt(api: HttpService, path: string, signal: AbortSignal): Promise<unknown> {
  return api
    .get(path, signal)
    .catch((error: SourceError) => (error.status === 422 ? undefined : Promise.reject(error)));
}

export function read(
  api: HttpService,
  question: Question | AgentQuestion,
  signal: AbortSignal,
): Promise<Sample> {
  return "path" in question ? readAgent(api, question, signal) : readQuery(api, question, signal);
}

async function readQuery(api: HttpService, question: Question, signal: AbortSignal): Promise<Sample> {
  const { query, age, lastAvailablePointOffset, queryAggregator } = question;
  const to = Math.floor(Date.now() / 1000) - question.timeWindowOffset;
  const search = new URLSearchParams({ from: `${to - age}`, to: `${to}`, query });
  const reply = await documentAt(api, `/api/v1/query?${search.toString()}`, signal);
  if (reply !== undefined && valueAt(reply, "status") !== "ok")
    throw new SourceError("rejected", "Datadog could not run the query; try it in the Metrics Explorer");
  const series = itemsAt(reply, "series");
  if (series.length > 1 && !queryAggregator)
    badReply(`the query gives ${series.length} series; add a queryAggregator`);
  const values = series.flatMap((one) => {
    const points = itemsAt(one, "pointlist").map((point) => listAt(point)[1]);
    const value = points[points.findLastIndex((each) => typeof each === "number") - lastAvailablePointOffset];
    return typeof value === "number" ? value : [];
  });
  if (values.length === 0) return noPoint(question.standIn);
  const value = queryAggregator === "average" ? sum(values) / values.length : Math.max(...values);
  if (values.length === series.length) return { values: [value] };
  return atLeast(
    value,
    `${series.length - values.length} of ${series.length} series have no point; raise age, or add .fill(zero) to the query`,
  );
}

async function readAgent(
  api: HttpService,
  { path, standIn }: AgentQuestion,
  signal: AbortSignal,
): Promise<Sample> {
  const reply = await documentAt(api, path, signal);
  if (reply === undefined) return noPoint(standIn);
  const value = parseQuantity(String(valueAt(listAt(reply, "items")[0], "value")).slice(0, 100));
  if (typeof value === "number" && Number.isFinite(value)) return { values: [value] };
  badReply("the Cluster Agent gave no value; check the DatadogMetric's status");
}
