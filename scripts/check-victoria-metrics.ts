// Runs the prometheus trigger against a real VictoriaMetrics. conda-forge has none, so `npm test` cannot.
//
//   npx tsx scripts/check-victoria-metrics.ts [PATH_OF_victoria-metrics]
import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { freePort, LOOPBACK } from "../dev/machine/ports.ts";
import { answersOk, asFlags, Program } from "../dev/machine/program.ts";
import { eventually } from "../dev/machine/wait.ts";
import type { Sample } from "../src/model/result.ts";
import { Network } from "../src/net/network.ts";
import { MAX_GET_LENGTH, prometheus } from "../src/scalers/prometheus.ts";

const folder = mkdtempSync(join(tmpdir(), "upbeat-victoria-"));
const address = `${LOOPBACK}:${await freePort()}`;
const origin = `http://${address}`;
const flags = asFlags({ httpListenAddr: address, storageDataPath: join(folder, "data") });
const server = Program.start(
  process.argv[2] ?? "victoria-metrics",
  flags,
  join(folder, "victoria-metrics.log"),
);
const network = new Network({ allowedSources: [], caDirectories: [], proxyVariables: {} });

function ask(query: string, more: Record<string, string> = {}): Promise<Sample> {
  const { config } = prometheus.parse(
    { serverAddress: origin, query, threshold: "1", ...more },
    {
      namespace: "shop",
      objectName: "web",
      metricType: undefined,
      underFormula: false,
      hasAuthentication: false,
    },
  );
  const kube = { request: () => Promise.reject(new Error("there is no cluster")) };
  const source =
    config &&
    prometheus.connect?.(
      config,
      { parameters: {}, environment: {} },
      { network, kube, emptyResult: "hold", partialResult: "hold" },
    );
  assert.ok(source);
  return source.read(AbortSignal.timeout(source.timeoutMs), []);
}

const gives = async (sample: Promise<Sample>, value: number): Promise<void> =>
  assert.deepEqual(await sample, { values: [value] });

const CHECKS: Record<string, () => Promise<void>> = {
  "one series": () => eventually(() => gives(ask("sum(jobs)"), 42)),
  "a scalar": () => gives(ask("scalar(sum(jobs)) / 4"), 10.5),
  MetricsQL: () => gives(ask("sum(absent_metric) default 7"), 7),
  "a path prefix": () => gives(ask("sum(jobs)", { serverAddress: `${origin}/prometheus/` }), 42),
  queryParameters: () => gives(ask("sum(jobs)", { queryParameters: "extra_label=queue=sms" }), 2),
  "a long query, by POST": () => gives(ask(`sum(jobs{queue!="${"x".repeat(MAX_GET_LENGTH)}"})`), 42),
  "a true zero": async () => assert.equal((await ask("sum(jobs) > 100")).absence?.kind, "ended"),
  "a blind result": async () =>
    assert.match((await ask("sum(jbos)")).lowerBound ?? "", /no series has the name/),
  "NaN, when strict": () => assert.rejects(ask("0 / 0", { ignoreNullValues: "false" }), { kind: "empty" }),
  "several series": () => assert.rejects(ask("jobs"), /2 series/),
  "a range": () => assert.rejects(ask("jobs[5m]"), /range of values/),
  "a syntax error": () =>
    assert.rejects(ask("sum(jobs"), { kind: "rejected", message: /answered 4\d\d: \S/ }),
};

try {
  await server.until("ready", () => answersOk(`${origin}/health`));
  // By default, queries do not see the last 30 s.
  const at = Date.now() - 60_000;
  const body = `jobs{queue="mail"} 40 ${at}\njobs{queue="sms"} 2 ${at}\n`;
  assert.ok((await fetch(`${origin}/api/v1/import/prometheus`, { method: "POST", body })).ok);
  for (const [name, check] of Object.entries(CHECKS)) {
    await check();
    console.log(`ok  ${name}`);
  }
} finally {
  await Promise.all([network.close(), server.stop()]);
  rmSync(folder, { recursive: true });
}
