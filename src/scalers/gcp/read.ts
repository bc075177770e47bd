// Cloud Monitoring's `timeSeries.list`. Google has deprecated MQL, which KEDA's Pub/Sub trigger sends.
import type { HttpService } from "../../identity/http-service.ts";
import type { Sample } from "../../model/result.ts";
import { beforeDeadline } from "../../net/deadline.ts";
import { badReply, SourceError } from "../../net/errors.ts";
import { valueAt } from "../../net/json.ts";
import { atLeast, itemsAt, soleValue } from "../base/replies.ts";
import { aggregate, plainNumber } from "./aggregate.ts";

export interface Question {
  /** Default: the identity's own. */
  project: string | undefined;
  filter: string;
  horizonMs: number;
  alignment: { seconds: number; aligner: string; reducer: string } | undefined;
  aggregation?: string | undefined;
  valueIfNull: number | undefined;
}

function pathOf(project: string, { filter, horizonMs, alignment }: Question): string {
  const now = Date.now();
  const query = new URLSearchParams({
    filter: `${filter} AND resource.labels.project_id="${project}"`,
    "interval.startTime": new Date(Math.max(0, now - horizonMs)).toISOString(),
    "interval.endTime": new Date(now).toISOString(),
    ...(alignment && {
      "aggregation.alignmentPeriod": `${alignment.seconds}s`,
      "aggregation.perSeriesAligner": `ALIGN_${alignment.aligner.toUpperCase()}`,
      "aggregation.crossSeriesReducer": `REDUCE_${alignment.reducer.toUpperCase()}`,
    }),
  });
  return `/v3/projects/${encodeURIComponent(project)}/timeSeries?${query.toString()}`;
}

export async function read(
  api: HttpService & { project: () => Promise<string> },
  question: Question,
  signal: AbortSignal,
): Promise<Sample> {
  const { aggregation, valueIfNull } = question;
  const project = question.project ?? (await beforeDeadline(api.project(), signal, "Google"));
  const reply = await api.get(pathOf(project, question), signal);
  // The newest point of a series comes first.
  const newest = itemsAt(reply, "timeSeries").flatMap(
    (series) => valueAt(itemsAt(series, "points")[0], "value") ?? [],
  );
  if (!aggregation && newest.some((value) => !Number.isFinite(plainNumber(value)))) {
    badReply("the metric's points are no numbers; for a distribution, add an aggregation or an aligner");
  }
  const values =
    aggregation && newest.length > 0
      ? [aggregate(aggregation, newest)].filter(Number.isFinite)
      : newest.map(plainNumber);
  if (
    itemsAt(reply, "executionErrors").length + itemsAt(reply, "unreachable").length > 0 ||
    valueAt(reply, "nextPageToken")
  ) {
    return atLeast(
      Math.max(0, ...values),
      "Cloud Monitoring gave only a part of the series; if that lasts, narrow the filter",
    );
  }
  if (values.length > 0)
    return soleValue(values, "narrow it, or combine them with an aggregation or a reducer");
  if (valueIfNull !== undefined) return { values: [valueIfNull], caveat: "empty" };
  throw new SourceError(
    "empty",
    "Cloud Monitoring has no point in that time; check the names, look further back, or set valueIfNull",
  );
}
