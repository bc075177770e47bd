import { badReply } from "../net/errors.ts";
import { fieldsOf, isTextMap } from "../net/json.ts";
import { isPartial } from "../scalers/prometheus-reply.ts";

export interface Vector {
  /** A scalar is one sample without labels. Values are text, because JSON has no NaN. */
  samples: { labels: Readonly<Record<string, string>> | null; value: string }[];
  /** The server says that series may be missing. */
  partial: boolean;
}

/** The limit on a reply's bytes is the only one: a rule may well give a sample for each of 20,000 pods. */
function envelopeIn(body: string): Readonly<Record<string, unknown>> {
  try {
    const envelope = fieldsOf(JSON.parse(body));
    if (envelope.status === "success") return envelope;
  } catch {
    // The parser's message would quote the reply.
  }
  return badReply("the reply is not Prometheus's; check --prometheus-url and the credentials");
}

export function namesIn(body: string): string[] {
  const envelope = envelopeIn(body);
  // Servers written in Go encode an empty list as null.
  const names = envelope.data ?? [];
  if (!Array.isArray(names) || !names.every((name) => typeof name === "string"))
    badReply("the reply is not a list of names");
  return names;
}

export function vectorIn(body: string): Vector {
  const envelope = envelopeIn(body);
  const { resultType, result } = fieldsOf(envelope.data);
  const partial = isPartial(envelope);
  if (resultType === "scalar") return { samples: [{ labels: null, value: valueIn(result) }], partial };
  const series = result ?? [];
  if (resultType === "matrix") badReply("the query gives a range of values; reduce it, as with rate(…)");
  if (resultType !== "vector" || !Array.isArray(series))
    badReply("the query gives no vector; make it give numbers");
  const samples = series.map((one) => {
    const { metric, value, histogram } = fieldsOf(one);
    if (histogram) badReply("the query gives a histogram; take a number from it, as with histogram_count(…)");

    return { labels: isTextMap(metric) ? metric : {}, value: valueIn(value) };
  });
  return { samples, partial };
}

function valueIn(pair: unknown): string {
  const text: unknown = Array.isArray(pair) ? pair[1] : undefined;
  const isNumber =
    typeof text === "string" && /^([+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|nan|[+-]?inf)$/i.test(text);
  return isNumber ? text : badReply("a sample in the reply is not a number");
}
