import { digest } from "../../net/digest.ts";
import { described } from "../base/metric.ts";
import { parserOf } from "../fields.ts";
import { DEFAULT_TIMEOUT_MS } from "../http-fields.ts";
import { noMatch, takesNoMatchAsZero } from "../messaging/metric.ts";
import { TLS_PARAMETERS, variablesOf } from "../settings.ts";
import type { Scaler } from "../types.ts";
import { overAmqp } from "./amqp.ts";
import { brokerOf } from "./broker.ts";
import { DEFAULT_QUEUE_LENGTH, FIELDS, problemsOf, type Config } from "./fields.ts";
import { overHttp } from "./management.ts";
import { measure } from "./modes.ts";

/** As Go's `url.QueryEscape`, with which KEDA names the metric. */
function formEncoded(text: string): string {
  return new URLSearchParams({ "": text }).toString().slice(1).replaceAll("*", "%2A").replaceAll("%7E", "~");
}

export const rabbitmq: Scaler<Config> = {
  type: "rabbitmq",
  kedaName: "rabbitMQScaler",
  fields: FIELDS,
  parameters: [
    ...["host", "protocol", "vhostName", "username", "password", "workloadIdentityResource", "tls"],
    ...["oauthTokenURI", "clientID", "clientSecret", "scopes", "endpointParams"],
    ...TLS_PARAMETERS,
  ],

  parse: parserOf(FIELDS, problemsOf),

  describe: ({ queueName, value, queueLength, activationValue }) =>
    described(
      `rabbitmq-${formEncoded(queueName)}`,
      value || queueLength || DEFAULT_QUEUE_LENGTH,
      activationValue,
    ),

  variables: variablesOf,

  connect(config, credentials, surroundings) {
    const { mode = "QueueLength", activationValue } = config;
    const broker = brokerOf(config, credentials);
    const over = broker.protocol === "amqp" ? overAmqp : overHttp;
    const queue = over(broker, config, credentials, surroundings.network);
    const asZero = takesNoMatchAsZero(config.ignoreNullValues, surroundings);
    const timeoutMs = config.timeout || DEFAULT_TIMEOUT_MS;
    const key = digest("rabbitmq", queue.key, mode, activationValue, asZero, timeoutMs);
    return {
      key,
      origin: queue.origin,
      timeoutMs,
      retain: queue.retain,
      async read(signal) {
        const state = await queue.read(signal);
        if (!state) return noMatch(asZero);
        return {
          ...measure(mode, state, activationValue),
          ...(state.gap && { caveat: "partial", lowerBound: state.gap }),
          ...((broker.protocol === "amqp" || config.excludeUnacknowledged) && { hidesHeldWork: true }),
        };
      },
    };
  },
};
