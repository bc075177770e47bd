import * as kept from "../../src/adapter/followed-hpas.ts";
import { MAX_SERIES_TRIED } from "../../src/adapter/lookup.ts";
import * as onDemand from "../../src/adapter/on-demand.ts";
import { MAX_EXTERNAL_SERIES } from "../../src/adapter/round.ts";
import { MAX_RULES, MAX_RULES_BYTES } from "../../src/adapter/rules/rule-set.ts";
import { MAX_RULE_TEXT } from "../../src/adapter/rules/shape.ts";
import * as reviews from "../../src/api/review-cache.ts";
import { MAX_SELECTOR_LENGTH } from "../../src/api/parameters.ts";
import * as server from "../../src/api/server.ts";
import * as webhooks from "../../src/api/webhook-routes.ts";
import { MAX_ALIASES } from "../../src/cli/check/documents.ts";
import * as inputs from "../../src/cli/check/inputs.ts";
import * as yaml from "../../src/cli/check/syntax.ts";
import { MAX_SAMPLES } from "../../src/cli/replay/fetch.ts";
import { MAX_CHECKED_HOLES } from "../../src/cli/replay/holes.ts";
import { MAX_CREDENTIALS_LENGTH } from "../../src/credentials/gate.ts";
import { MAX_EXPANDED_LENGTH, MAX_VARIABLE_LOOKUPS } from "../../src/credentials/environment.ts";
import * as changeEvents from "../../src/controller/change-events.ts";
import * as parameterFile from "../../src/credentials/file.ts";
import { MAX_PARAMETERS } from "../../src/model/secret-stores.ts";
import { MOST_LOOK_UPS } from "../../src/explain/capacity.ts";
import { MOST_CHANGES } from "../../src/policy/record.ts";
import { MAX_EVENTS_READ } from "../../src/explain/record.ts";
import * as forwarder from "../../src/forward/forwarder.ts";
import { MAX_PAGE_BYTES } from "../../src/kube/client.ts";
import { LAST_ADDRESSES_KEPT_MS, MAX_ADDRESSES } from "../../src/net/addresses.ts";
import { MAX_CLIENTS } from "../../src/net/connections.ts";
import { MAX_SOCKETS_PER_CLIENT } from "../../src/net/dialer.ts";
import { MAX_BODY_BYTES } from "../../src/net/exchange.ts";
import { MAX_JSON_VALUES, MAX_REPLY_DEPTH } from "../../src/net/json.ts";
import { MAX_POOLS, MAX_REDIRECTS } from "../../src/net/network.ts";
import { MAX_BYTES_IN_FLIGHT } from "../../src/net/reply-memory.ts";
import { MAX_TOKENS } from "../../src/net/tokens.ts";
import { MAX_CRON_LENGTH } from "../../src/lang/cron/expression.ts";
import * as formula from "../../src/lang/formula/limits.ts";
import { MAX_PARSED_DEPTH, MAX_PARSED_LENGTH } from "../../src/lang/promql/parser.ts";
import { MAX_WITNESSED_SELECTORS } from "../../src/scalers/prometheus-witnesses.ts";
import { LONGEST_REST_MS } from "../../src/net/rate-limits.ts";
import { MAX_SESSIONS_PER_SERVER } from "../../src/net/sessions.ts";
import { MAX_JOB_LIST_VALUES } from "../../src/scalers/azure-pipelines/read.ts";
import { MAX_SERVER_URLS } from "../../src/scalers/base/addresses.ts";
import { MAX_PAGES } from "../../src/scalers/base/listings.ts";
import { MAX_HUB_PARTITIONS } from "../../src/scalers/event-hubs/hubs.ts";
import { MAX_AMQP_FRAME_BYTES } from "../../src/scalers/event-hubs/session.ts";
import { MAX_REPOSITORIES } from "../../src/scalers/github/account.ts";
import { MAX_MONGODB_HOSTS } from "../../src/scalers/mongodb/connection-string.ts";
import { MAX_MONGODB_REPLY_BYTES } from "../../src/scalers/mongodb/session.ts";
import { MAX_ENTITIES } from "../../src/scalers/azure/service-bus-api.ts";
import { MAX_ERROR_TEXT } from "../../src/net/excerpt.ts";
import { MAX_MESSAGE_BYTES, MAX_PUSHES_PER_SECOND } from "../../src/scalers/external/channels.ts";
import { MAX_SENT_METADATA_LENGTH } from "../../src/scalers/external/index.ts";
import { MAX_METRICS_PER_SCALER } from "../../src/scalers/external/source.ts";
import {
  MAX_LIST_ITEMS,
  MAX_METADATA_KEYS,
  MAX_PAIRS,
  MAX_UNKNOWN_KEYS_NAMED,
  MAX_VALUE_LENGTH,
} from "../../src/scalers/fields.ts";
import { MAX_TOKEN_LENGTH } from "../../src/identity/oauth.ts";
import { MAX_BROKERS } from "../../src/scalers/kafka/broker.ts";
import { MAX_PARTITIONS } from "../../src/scalers/kafka/cluster.ts";
import { MAX_BOOTSTRAP_SERVERS, MAX_TOPICS } from "../../src/scalers/kafka/fields.ts";
import { MAX_KAFKA_REPLY_BYTES } from "../../src/scalers/kafka/wire.ts";
import * as workload from "../../src/scalers/kubernetes-workload.ts";
import { MAX_XML_LENGTH, MAX_XML_MARKS } from "../../src/scalers/messaging/xml.ts";
import { MAX_ENDPOINTS } from "../../src/scalers/metrics-api/endpoints.ts";
import { MAX_LOCATION_LENGTH, MAX_SEARCH_STEPS } from "../../src/scalers/metrics-api/format.ts";
import { MAX_DOCUMENT_VALUES } from "../../src/scalers/metrics-api/json-document.ts";
import { MAX_YAML_LENGTH, MAX_YAML_TOKENS } from "../../src/scalers/metrics-api/yaml.ts";
import { MAX_NATS_SERVERS } from "../../src/scalers/nats/monitor.ts";
import { MAX_POSTGRES_HOSTS } from "../../src/scalers/postgresql/connection-string.ts";
import { MAX_MATCHED_QUEUES } from "../../src/scalers/rabbitmq/queues.ts";
import { MAX_REDIS_REPLY_BYTES } from "../../src/scalers/redis/node.ts";
import { MAX_REDIS_ADDRESSES } from "../../src/scalers/redis/server.ts";
import { MAX_REFERRALS } from "../../src/scalers/redis/topology.ts";
import { MAX_SESSIONS } from "../../src/scalers/sql/pool.ts";
import { MAX_RESULT_BYTES } from "../../src/scalers/sql/table.ts";
import { MAX_POLICIES } from "../../src/spec/behavior.ts";
import { MAX_TEMPLATE_DEPTH } from "../../src/spec/job-template.ts";
import { MAX_NAME_LENGTH, MAX_PROBLEMS } from "../../src/spec/scaled-object.ts";
import * as schedules from "../../src/spec/scaling-schedule.ts";
import { MAX_RAMP_HOURS } from "../../src/spec/schedule-times.ts";
import { MAX_TOTAL_KEYS, MAX_TOTAL_LENGTH, MAX_TRIGGERS } from "../../src/spec/triggers.ts";

const count = (value: number, unit = ""): string => `${value.toLocaleString("en-US")} ${unit}`.trim();
const text = (value: number): string => count(value, "characters");
const size = (bytes: number): string =>
  bytes < 2 ** 20 ? `${bytes / 2 ** 10} KiB` : `${bytes / 2 ** 20} MiB`;

const OBJECT = "The object is refused";
const TRIGGER = "An error of that trigger";
const REQUEST = "The request is refused";
const OLDEST = "The least used is dropped";

/** What is limited, the limit, and what happens past it. */
export const LIMITS: readonly (readonly string[])[] = [
  ["Name of a ScaledObject or its HPA", text(MAX_NAME_LENGTH), OBJECT],
  ["Triggers of one object", count(MAX_TRIGGERS), OBJECT],
  ["Metadata keys of one trigger", count(MAX_METADATA_KEYS), OBJECT],
  ["A query, or any other metadata value", text(MAX_VALUE_LENGTH), OBJECT],
  [
    "Metadata of one object's triggers, in all",
    `${count(MAX_TOTAL_KEYS, "keys")}, ${text(MAX_TOTAL_LENGTH)}`,
    OBJECT,
  ],
  [
    "A list in one metadata value",
    `${count(MAX_LIST_ITEMS, "items")}, or ${MAX_PAIRS} name=value pairs`,
    OBJECT,
  ],
  ["A cron `start` or `end`", text(MAX_CRON_LENGTH), OBJECT],
  ["Nesting of `jobTargetRef`", count(MAX_TEMPLATE_DEPTH, "levels"), OBJECT],
  ["Policies of `scaleUp` or `scaleDown`", count(MAX_POLICIES), OBJECT],
  [
    "Problems named",
    `${MAX_PROBLEMS} an object, ${MAX_UNKNOWN_KEYS_NAMED} unknown keys a trigger`,
    "The rest show once these are mended",
  ],
  [
    "Windows of ScalingSchedules",
    `${schedules.MAX_WINDOWS} a schedule, ${schedules.MAX_NAMESPACE_WINDOWS} a namespace`,
    "The newer schedule is refused",
  ],
  ["Labels and values in a schedule's selector", count(schedules.MAX_SELECTOR_TERMS), OBJECT],
  ["`rampUp` or `rampDown`", count(MAX_RAMP_HOURS, "hours"), OBJECT],
  ["`valueLocation`", text(MAX_LOCATION_LENGTH), OBJECT],
  ["`podSelector`", text(workload.MAX_SELECTOR_LENGTH), OBJECT],
  ["A formula", `${text(formula.MAX_FORMULA_LENGTH)}, ${formula.MAX_FORMULA_DEPTH} levels`, OBJECT],
  ["Evaluating a formula", count(formula.MAX_FORMULA_STEPS, "steps"), "An error of the formula"],
  ["Parameters of one authentication object", count(MAX_PARAMETERS), TRIGGER],
  ["Parameters and variables of one trigger, in all", text(MAX_CREDENTIALS_LENGTH), TRIGGER],
  [
    "Expanding `$(VAR)` for one trigger",
    `${text(MAX_EXPANDED_LENGTH)}, ${count(MAX_VARIABLE_LOOKUPS, "look-ups")}`,
    TRIGGER,
  ],
  ["A `filePath` file", size(parameterFile.MAX_FILE_BYTES), TRIGGER],
  ["A source's reply, as sent and unpacked", size(MAX_BODY_BYTES), TRIGGER],
  ["All replies under way", size(MAX_BYTES_IN_FLIGHT), "The origin with the most loses one"],
  ["A token, or a parameter sent in an HTTP request", text(MAX_TOKEN_LENGTH), TRIGGER],
  ["Tokens kept", count(MAX_TOKENS), OLDEST],
  ["Addresses of one name", count(MAX_ADDRESSES), "The rest are not dialled"],
  ["Use of a name's last addresses while DNS fails", `${LAST_ADDRESSES_KEPT_MS / 60_000} minutes`, TRIGGER],
  ["Redirects of one query", count(MAX_REDIRECTS), TRIGGER],
  ["A JSON reply", `${count(MAX_JSON_VALUES, "values")}, ${MAX_REPLY_DEPTH} levels`, TRIGGER],
  [
    "A JSON reply to `metrics-api`",
    `${count(MAX_DOCUMENT_VALUES, "values")}, ${MAX_REPLY_DEPTH} levels`,
    TRIGGER,
  ],
  ["Finding `valueLocation` in a reply", count(MAX_SEARCH_STEPS, "steps"), TRIGGER],
  ["A YAML reply", `${size(MAX_YAML_LENGTH)}, ${count(MAX_YAML_TOKENS, "tokens")}`, TRIGGER],
  ["Endpoints that `metrics-api` aggregates", count(MAX_ENDPOINTS), TRIGGER],
  ["An XML reply", `${size(MAX_XML_LENGTH)}, ${count(MAX_XML_MARKS, "tags, attributes and lines")}`, TRIGGER],
  ["Entities that a Service Bus pattern searches", count(MAX_ENTITIES), TRIGGER],
  ["Queues that a RabbitMQ pattern matches", count(MAX_MATCHED_QUEUES), TRIGGER],
  ["Names in a Kafka trigger", `${MAX_BOOTSTRAP_SERVERS} servers, ${MAX_TOPICS} topics`, OBJECT],
  ["What a Kafka trigger reads", `${MAX_BROKERS} brokers, ${count(MAX_PARTITIONS, "partitions")}`, TRIGGER],
  ["A reply of Kafka", size(MAX_KAFKA_REPLY_BYTES), "The reads on that connection fail"],
  ["A gRPC message", size(MAX_MESSAGE_BYTES), TRIGGER],
  ["Metadata sent to an external scaler", text(MAX_SENT_METADATA_LENGTH), TRIGGER],
  [
    "Pushes on one stream",
    count(MAX_PUSHES_PER_SECOND, "a second"),
    "The stream is opened anew; polls go on",
  ],
  ["A page of a list from kube-apiserver", size(MAX_PAGE_BYTES), "It is read in smaller pages"],
  ["Metrics of one external scaler", count(MAX_METRICS_PER_SCALER), TRIGGER],
  ["A source's error text", text(MAX_ERROR_TEXT), "It is cut short"],
  ["Connection pools to sources", count(MAX_POOLS), OLDEST],
  ["Shared clients of queues and databases", count(MAX_CLIENTS), OLDEST],
  ["Connections of one such client", count(MAX_SOCKETS_PER_CLIENT), TRIGGER],
  ["Addresses of a Redis trigger", count(MAX_REDIS_ADDRESSES), OBJECT],
  ["Referrals in one read of a Redis cluster", count(MAX_REFERRALS), TRIGGER],
  ["Pages of one list of GitHub or Azure Pipelines", count(MAX_PAGES), TRIGGER],
  ["Repositories whose listing is kept, for one token", count(MAX_REPOSITORIES), OLDEST],
  ["A list of jobs of Azure Pipelines", count(MAX_JOB_LIST_VALUES, "values"), TRIGGER],
  [
    "The wait that a source's rate limit asks for",
    count(LONGEST_REST_MS / 60_000, "minutes"),
    "It is asked again",
  ],
  ["Addresses of Elasticsearch or Solace", count(MAX_SERVER_URLS), OBJECT],
  ["MongoDB", `${count(MAX_MONGODB_HOSTS, "hosts")}, ${size(MAX_MONGODB_REPLY_BYTES)} a reply`, TRIGGER],
  [
    "An event hub",
    `${count(MAX_HUB_PARTITIONS, "partitions")}, ${size(MAX_AMQP_FRAME_BYTES)} a reply`,
    TRIGGER,
  ],
  [
    "Queries at a time to MongoDB or Event Hubs, for one login",
    count(MAX_SESSIONS_PER_SERVER),
    "The others wait",
  ],
  ["A reply of Redis", size(MAX_REDIS_REPLY_BYTES), "The reads on that connection fail"],
  ["The result of an SQL query", size(MAX_RESULT_BYTES), TRIGGER],
  ["SQL queries at once, for one login", count(MAX_SESSIONS), "The next one waits"],
  ["Hosts in a PostgreSQL connection", count(MAX_POSTGRES_HOSTS), TRIGGER],
  ["NATS servers that are asked for a leader", count(MAX_NATS_SERVERS), "The rest are not asked"],
  [
    "Events about one object's count",
    `${changeEvents.CHANGE_EVENT_BURST} at once, then one in ${changeEvents.CHANGE_EVENT_INTERVAL_MS / 1000} s`,
    "Changes share an Event",
  ],
  ["Entries in a ScalingRecord", count(MOST_CHANGES), "Older ones are joined"],
  [
    "Workloads whose pods one `top` looks at",
    `${MOST_LOOK_UPS}, and four times that for \`status\``,
    "The next run looks at others",
  ],
  [
    "Events of one object that `explain` reads",
    count(MAX_EVENTS_READ),
    "It says that changes may be missing",
  ],
  ["A read's label selector", text(MAX_SELECTOR_LENGTH), REQUEST],
  ["A request's headers", size(server.MAX_HEADER_BYTES), REQUEST],
  ["Time to send a request", `${server.MAX_REQUEST_MS / 1000} s`, REQUEST],
  ["A webhook's body", size(webhooks.MAX_WEBHOOK_BODY_BYTES), "The webhook fails open"],
  ["All webhook bodies in flight", size(webhooks.MAX_WEBHOOK_BYTES_IN_FLIGHT), "The webhook fails open"],
  [
    "Cached reviews",
    `${count(reviews.MAX_CACHED_REVIEWS)}, ${size(reviews.MAX_CACHED_REVIEW_BYTES)}`,
    OLDEST,
  ],
  [
    "PromQL whose empty result is checked",
    `${count(MAX_PARSED_LENGTH, "characters")}, ${count(MAX_PARSED_DEPTH, "levels")}, ${count(MAX_WITNESSED_SELECTORS, "selectors")}`,
    "An empty result is a lower bound",
  ],
  ["Reviews under way", count(reviews.MAX_PENDING_REVIEWS), "A new caller is refused"],
  [
    "Forwarded metrics",
    `${count(forwarder.MAX_FORWARDED_KEYS)}, ${size(forwarder.MAX_FORWARDED_BYTES)}`,
    "The read fails",
  ],
  [
    "The adapter's rules",
    `${size(MAX_RULES_BYTES)}, ${count(MAX_RULES, "rules")} of each kind`,
    "The file is refused",
  ],
  ["A query or pattern in a rule", text(MAX_RULE_TEXT), "The rule is refused"],
  ["Series that one rule gives the same name", count(MAX_SERIES_TRIED), "The first by name are not tried"],
  ["Series of one external metric of a rule", count(MAX_EXTERNAL_SERIES), "The read fails"],
  [
    "Metrics of plain HPAs that are kept fresh",
    `${kept.MAX_KEPT_PER_HPA} of an HPA, ${count(kept.MAX_KEPT_PER_NAMESPACE)} in a namespace, ${count(kept.MAX_KEPT_METRICS)} in all`,
    "Each read waits for a query",
  ],
  [
    "Reads of rules that no HPA names",
    `${onDemand.CONCURRENT_ON_DEMAND} at once, ${count(onDemand.MAX_WAITING_ON_DEMAND)} waiting`,
    "The read fails",
  ],
  ["Forwarded metrics that no HPA names", count(forwarder.MAX_UNNAMED_FORWARDED_KEYS), "The read fails"],
  [
    "A file for `upbeat check`",
    `${size(inputs.MAX_FILE_BYTES)}, ${count(MAX_ALIASES, "aliases")}`,
    "The file is refused",
  ],
  [
    "YAML tokens for `upbeat check`",
    `${count(yaml.MAX_DOCUMENT_TOKENS)} a document, ${count(yaml.MAX_FILE_TOKENS)} a file`,
    "The rest of the file is refused",
  ],
  ["Files in a folder for `upbeat check`", count(inputs.MAX_FILES), "The folder is refused"],
  [
    "Holes in a history whose cause `upbeat replay` checks",
    count(MAX_CHECKED_HOLES),
    "The shorter ones hold the count",
  ],
  ["Samples of one query for `upbeat replay`", count(MAX_SAMPLES), "The range is refused"],
];
