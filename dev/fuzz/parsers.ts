import { readManifests } from "../../src/cli/check/documents.ts";
import { judge } from "../../src/cli/check/judge.ts";
import { grammarFault } from "../../src/lang/promql/lint/grammar.ts";
import { tokensOf } from "../../src/lang/promql/lint/tokens.ts";
import { Environment } from "../../src/credentials/environment.ts";
import { namesIn, vectorIn } from "../../src/adapter/reply.ts";
import { ruleProblems } from "../../src/cli/check/adapter-rules.ts";
import { valuesIn } from "../../src/forward/reply.ts";
import { parseQuantity } from "../../src/model/quantity.ts";
import { SourceError } from "../../src/net/errors.ts";
import { parseHostPort } from "../../src/net/host-port.ts";
import { parseJson } from "../../src/net/json.ts";
import { parseRule } from "../../src/net/rules.ts";
import { MAX_CRON_LENGTH } from "../../src/lang/cron/expression.ts";
import { compileFormula } from "../../src/lang/formula/index.ts";
import { MAX_FORMULA_LENGTH } from "../../src/lang/formula/limits.ts";
import { connectionSettings, endpointUrl } from "../../src/scalers/azure/access.ts";
import { boundsAt } from "../../src/policy/schedule/bounds.ts";
import { excerpt } from "../../src/net/excerpt.ts";
import { MAX_VALUE_LENGTH, type Field } from "../../src/scalers/fields.ts";
import { readToken } from "../../src/identity/oauth.ts";
import { SCALERS, scalerOf } from "../../src/scalers/index.ts";
import { MAX_SELECTOR_LENGTH } from "../../src/scalers/kubernetes-workload.ts";
import { parseXml, textAt } from "../../src/scalers/messaging/xml.ts";
import { BadLocation, MAX_LOCATION_LENGTH } from "../../src/scalers/metrics-api/format.ts";
import { valueReader } from "../../src/scalers/metrics-api/value.ts";
import { parseDsn } from "../../src/scalers/mysql/dsn.ts";
import { isReading } from "../../src/scalers/mysql/statement.ts";
import { hostsOf, lagOf, viewOf } from "../../src/scalers/nats/replies.ts";
import { keywordsOf, loginOf } from "../../src/scalers/postgresql/connection-string.ts";
import { scrapeQuery } from "../../src/scalers/prometheus-probe.ts";
import { parsePrometheusReply } from "../../src/scalers/prometheus-reply.ts";
import { hostIn } from "../../src/scalers/rabbitmq/host.ts";
import { replyWeigher } from "../../src/scalers/redis/weigh.ts";
import { numberIn } from "../../src/scalers/sql/table.ts";
import { intentProblems } from "../../src/spec/intent.ts";
import { planSchedule } from "../../src/spec/scaling-schedule.ts";
import type { Dice } from "../chaos/dice.ts";

export interface Parser {
  /** Valid inputs, to be mutated. */
  samples: readonly string[];
  longest: number;
  /** May throw a refusal, and nothing else. */
  parse(text: string, dice: Dice): unknown;
}

export function isRefusal(error: unknown): boolean {
  return error instanceof SourceError || error instanceof BadLocation;
}

// Long enough for quadratic work to pass the cap on time.
const REPLY = 256 * 1024;
const CONTEXT = {
  namespace: "a",
  objectName: "b",
  metricType: undefined,
  underFormula: false,
  hasAuthentication: true,
};
const JSON_REPLY =
  '{"queues":[{"name":"mail\\n","depth":12,"up":true},{"name":"sms","depth":"1.5k"}],"by":{"2":null}}';
const TEXT_REPLY = '# HELP jobs x\njobs{queue="a \\"b\\"",zone="c"} 2e1 17\n{"http.requests",code="200"} 4\n';
const CRON = { timezone: "UTC", start: "0 8 * * *", end: "0 18 * * *", desiredReplicas: "2" };
const USUAL: Record<Field["kind"], string> = {
  string: "source.test:80",
  url: "http://user:secret@source.test:80/path/?a=b",
  boolean: "false",
  number: "1.5e3",
  integer: "3",
  target: "10",
  duration: "1m30.5s",
  list: "a:1,b:2",
  map: "a=b,c=d",
};

function parseTrigger(type: string, metadata: Record<string, string>): unknown {
  const scaler = scalerOf({ type });
  const { config, problems } = scaler.parse(metadata, CONTEXT);
  if ((config === undefined) !== problems.some(({ severity }) => severity === "error")) {
    throw new Error(`${type} gave both a config and an error, or neither`);
  }
  return config !== undefined && scaler.describe(config);
}

/** Any key of any trigger type, beside the keys that it requires. */
function parseAnyKey(text: string, dice: Dice): unknown {
  const { type, fields } = dice.pick(SCALERS);
  const required = Object.entries(fields).filter(([, field]) => field.required);
  const usual = Object.fromEntries(
    required.map(([key, { kind, oneOf }]) => [key, oneOf?.[0] ?? USUAL[kind]]),
  );
  return parseTrigger(type, { ...usual, [dice.pick([...Object.keys(fields), text])]: text });
}

function parseWindow(text: string, dice: Dice): void {
  const { timezone, start, end } = CRON;
  const times = dice.pick([
    { timezone, start, end },
    { from: "2030-01-01T00:00Z", until: "2030-01-02T00:00Z" },
  ]);
  const field = dice.pick([...Object.keys(times), "name", "rampUp", "rampDown"]);
  const { plan } = planSchedule("a", {
    selector: {},
    windows: [{ ...times, minReplicas: 5, [field]: text }],
  });
  const { minReplicas } = boundsAt(
    { minReplicas: 1, maxReplicas: 9 },
    plan ? [plan] : [],
    Date.UTC(2030, 0, 1, 7),
  );
  if (!(minReplicas >= 1 && minReplicas <= 5))
    throw new Error(`a window of 5 gave a minimum of ${minReplicas}`);
}

function parseFormula(text: string): void {
  const compiled = compileFormula(text, ["a", "b-c"]);
  const result = compiled.ok
    ? compiled.formula.evaluate(
        new Map([
          ["a", 7],
          ["b-c", null],
        ]),
        0,
      )
    : compiled;
  if (!result.ok && result.message.startsWith("internal error")) throw new Error(result.message);
}

function weigh(text: string, dice: Dice): void {
  const [weigher, bytes, cut] = [replyWeigher(), Buffer.from(text), dice.between(0, text.length)];
  try {
    for (const chunk of [bytes.subarray(0, cut), bytes.subarray(cut)]) weigher(chunk);
  } catch (error) {
    if ((error as Error).message !== "not a reply of Redis") throw error;
  }
}

function readNats(text: string): number {
  const reply = parseJson(text);
  const view = viewOf(reply, { account: "A", accountID: "A", stream: "s", consumer: "c" });
  hostsOf(reply, "nats", view.leader);
  return lagOf(view);
}

function expand(value: string): Promise<unknown> {
  const env = [{ name: "A", value: "x" }, ...Array.from({ length: 30 }, () => ({ name: "B", value }))];
  return new Environment({ name: "app", env }, "shop", undefined as never).get("B");
}

const parser = (longest: number, parse: Parser["parse"], ...samples: string[]): Parser => ({
  samples,
  longest,
  parse,
});
const replyOf = (body: string): { status: number; headers: Record<string, string>; body: string } => ({
  status: 200,
  headers: {},
  body,
});

export const PARSERS: Record<string, Parser> = {
  formula: parser(
    MAX_FORMULA_LENGTH,
    parseFormula,
    'let x = [a, 0x1f, 2.5e1]; max(x) > 1 ? sum(map(1..9, # ** 2)) : ($env["b-c"] ?? 0) /* c */',
    'if now().In(timezone("Europe/Paris")).Hour() in 8..17 { reduce(x[1:], #acc + #, 0) } else { {k: a}.k }',
    "1 < a <= 9 and not (a == 2) ? [3, 1] | sort() | first() : float('1' + '2') // c",
  ),
  cron: parser(
    MAX_CRON_LENGTH + 30,
    (text, dice) => parseTrigger("cron", { ...CRON, [dice.pick(["start", "end", "timezone"])]: text }),
    "*/5 8-17/2,20 ? jan-jun MON-FRI",
    "TZ=Europe/Paris 0 0 29 2 *",
    "America/New_York",
  ),
  window: parser(
    MAX_VALUE_LENGTH,
    parseWindow,
    "2030-01-01T08:00:00.5+01:00",
    "1h30m15s",
    "30 6 * jan-jun *",
    "Europe/Paris",
  ),
  metadata: parser(
    MAX_VALUE_LENGTH,
    parseAnyKey,
    ...Object.values(USUAL),
    "dns:///[::1]:80",
    "500Mi",
    "0-3,7",
  ),
  podSelector: parser(
    MAX_SELECTOR_LENGTH,
    (podSelector) => parseTrigger("kubernetes-workload", { podSelector, value: "1" }),
    "app.kubernetes.io/name == web,tier in (a, b),!legacy,rank>2",
  ),
  annotations: parser(
    REPLY,
    (text, dice) =>
      intentProblems({ [`autoscaling.keda.sh/${dice.pick(["paused", "paused-replicas", text])}`]: text }),
    "true",
    "12",
    "paused-scale-in",
  ),
  variables: parser(MAX_VALUE_LENGTH, expand, "$(A):$$(B):$(B)$(C)"),
  quantity: parser(MAX_VALUE_LENGTH, parseQuantity, "1.5Gi", "-250m", "1e3"),
  "source rule": parser(MAX_VALUE_LENGTH, parseRule, "https://*.a-b.test:443/", "10.0.0.0/8", "[fd12::1]:80"),
  "host and port": parser(MAX_VALUE_LENGTH, parseHostPort, "redis-0.cache.svc:6379", "[fd12::1]:80"),
  "Redis reply": parser(REPLY, weigh, "*2\r\n$3\r\nlag\r\n:12\r\n"),
  "PostgreSQL connection": parser(
    MAX_VALUE_LENGTH,
    (text) => loginOf(keywordsOf(text)),
    "postgres://u:p%40ss@a:5432,[fd12::1]/shop?sslmode=require&options=-c+a%3Db",
    "host=a,b port = 1 user=u password='p \\' q' dbname=shop",
  ),
  "MySQL connection": parser(MAX_VALUE_LENGTH, parseDsn, "u:p@/s@tcp(db:3306)/shop?tls=true&a=%27b%27"),
  "MySQL statement": parser(MAX_VALUE_LENGTH, isReading, "/* a */ -- b\n# c\n(select 1)"),
  "RabbitMQ URL": parser(MAX_VALUE_LENGTH, hostIn, "amqps://a\\b:p%2F@mq:5671/shop?heartbeat=1"),
  "SQL value": parser(REPLY, (text) => numberIn({ columns: 1, rows: [[text]] }), "-12.50e+3"),
  "NATS reply": parser(
    REPLY,
    readNats,
    '{"connect_urls":["a:1"],"cluster":{"urls":["b.c:2"]},"meta_cluster":{"cluster_size":3},"account_details":[{"id":"A","stream_detail":[{"name":"s","consumer_detail":[{"name":"c","num_pending":1,"num_ack_pending":2,"cluster":{"leader":"b"}}]}]}]}',
  ),
  "JSON path": parser(
    MAX_LOCATION_LENGTH,
    (path) => valueReader("json", path)(JSON_REPLY),
    'queues.#(name%"ma*l*")#.depth|@flatten|0',
    "queues.#(depth > 5).d*h",
    "by.@keys.#",
  ),
  "JSON reply": parser(REPLY, valueReader("json", 'queues.#(name%"*s*").depth'), JSON_REPLY),
  "YAML reply": parser(
    REPLY,
    valueReader("yaml", "b.n"),
    "a: &x {n: 4, m: [1, 'two']}\nb:\n  <<: *x\n  t: |\n    text # c\n",
  ),
  "metric selector": parser(
    MAX_LOCATION_LENGTH,
    (text) => valueReader("prometheus", text)(TEXT_REPLY),
    "jobs{ zone = 'c', queue=\"a\\n\" }",
  ),
  "text reply": parser(REPLY, valueReader("prometheus", 'jobs{zone="c"}'), TEXT_REPLY),
  "Prometheus reply": parser(
    REPLY,
    parsePrometheusReply,
    '{"status":"success","data":{"resultType":"vector","result":[{"value":[1,"1234567890.1234567890e1"]}]},"warnings":["x"]}',
  ),
  "XML reply": parser(
    REPLY,
    async (body) => textAt(await parseXml(body), "entry", "Count"),
    '<?xml version="1.0"?><feed xmlns:d="a"><!-- c --><entry><d:Count>1&#50;<![CDATA[3]]></d:Count></entry></feed>',
  ),
  "Azure connection string": parser(
    MAX_VALUE_LENGTH,
    (text) => endpointUrl(connectionSettings(text).get("queueendpoint") ?? ""),
    "AccountName=shop;AccountKey=a2V5==;QueueEndpoint=https://shop.queue.test:443/a;",
  ),
  "token reply": parser(
    REPLY,
    (body) => readToken(replyOf(body), "issuer"),
    '{"access_token":"abcdef","expires_in":60}',
  ),
  "forwarded reply": parser(
    REPLY,
    (body) => valuesIn(replyOf(body), "token"),
    '{"kind":"ExternalMetricValueList","items":[{"metricName":"a","metricLabels":{"b":"c"},"timestamp":"2026-01-01T00:00:00Z","value":"1500m"}]}',
  ),
  "rule's reply": parser(
    REPLY,
    (body, dice) => dice.pick([vectorIn, namesIn])(body),
    '{"status":"success","data":{"resultType":"vector","result":[{"metric":{"pod":"a"},"value":[1,"1.5e3"]}]},"warnings":["b"]}',
    '{"status":"success","data":["up","busy"]}',
  ),
  rules: parser(
    4096,
    (text) => ruleProblems({ kind: "ConfigMap", data: { "config.yaml": text } }),
    `rules:\n- seriesQuery: '{__name__=~"a.*"}'\n  name: {matches: "^(.*)_total$", as: "\${1}_rate"}\n  resources: {template: <<.Resource>>}\n  metricsQuery: sum(<<.Series>>{<<.LabelMatchers>>,b="<<index .LabelValuesByName "c">>"})\n`,
  ),
  "error text": parser(
    REPLY,
    (text) => excerpt(text, ["secret", text.slice(1, MAX_VALUE_LENGTH)]),
    "bad token secret\n at line 1",
  ),
  query: parser(
    4096,
    (text) => grammarFault(text, tokensOf(text)),
    'sum by (a) (rate(b{c=~"d" or e="f"}[1.5h:] @ end())) * on (g) group_left (*) prefix "h" i default 0',
  ),
  "query's selectors": parser(
    4096,
    scrapeQuery,
    'sum by (a) (rate({"b",c=~"d\\x41"}[1h30m] offset -5m)) / on (g) group_left max_over_time(i[5m:] @ end()) or vector(0)',
  ),
  manifest: parser(
    8192,
    (text) => [...readManifests("file", text, [])].map((manifest) => judge(manifest, "shop")),
    "apiVersion: keda.sh/v1alpha1\nkind: ScaledObject\nmetadata: &m {name: web}\nspec:\n  scaleTargetRef: *m\n  triggers:\n  - type: cpu\n    metadata: {value: '60'}\n---\n",
  ),
};
