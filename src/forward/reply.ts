import type { ServedValue } from "../model/metric-read.ts";
import { parseQuantity } from "../model/quantity.ts";
import { badReply, failureKind, SourceError } from "../net/errors.ts";
import type { Reply } from "../net/exchange.ts";
import { fieldsOf, isTextMap, parseJson } from "../net/json.ts";

export const MAX_PROVIDER_MESSAGE_LENGTH = 300;

const ADVICE: Readonly<Record<number, string>> = {
  401: "; it must accept upbeat's ServiceAccount token",
  403: "; let upbeat's ServiceAccount list external metrics, as the forwarding component does",
};

type Fields = Readonly<Record<string, unknown>>;

/** The values of a provider's reply, with `ageMs` as of that reply. Throws a `SourceError`. */
export function valuesIn({ status, headers, body }: Reply, token: string | undefined): ServedValue[] {
  const document = fieldsOf(parseJson(body));
  if (status !== 200) {
    const message = `it answered ${status}${statusMessage(document, token)}${ADVICE[status] ?? ""}`;
    throw new SourceError(failureKind(status), message, status);
  }
  // Go encodes an empty list as null.
  const items = document.items ?? [];
  if (document.kind !== "ExternalMetricValueList" || !Array.isArray(items)) {
    badReply("its reply is not an ExternalMetricValueList in JSON");
  }
  // Both times are by the provider's clock, so it does not matter if ours differs.
  const repliedAt = Date.parse(String(headers.date));
  return items.map((item) => valueOf(fieldsOf(item), repliedAt));
}

function valueOf(
  { metricName, metricLabels, value, timestamp, window }: Fields,
  repliedAt: number,
): ServedValue {
  const quantity = typeof value === "number" ? `${value}` : value;
  if (typeof quantity !== "string" || parseQuantity(quantity) === undefined) {
    badReply("a value in its reply is not a quantity");
  }

  const sampledAt = typeof timestamp === "string" ? Date.parse(timestamp) : NaN;
  return {
    metricName: typeof metricName === "string" ? metricName : "",
    metricLabels: isTextMap(metricLabels) ? metricLabels : null,
    value: quantity,
    // Go's zero time, before 1970, means that the provider set none.
    ageMs: sampledAt > 0 && repliedAt > sampledAt ? repliedAt - sampledAt : 0,
    ...(Number.isSafeInteger(window) && { window: window as number }),
  };
}

/** Without upbeat in between, this message would reach the HPA's events too. */
function statusMessage(document: Fields, token: string | undefined): string {
  if (document.kind !== "Status" || typeof document.message !== "string") return "";
  const message = token ? document.message.replaceAll(token, "[token]") : document.message;
  return `: ${message.slice(0, MAX_PROVIDER_MESSAGE_LENGTH).replace(/\p{Cc}/gu, " ")}`;
}
