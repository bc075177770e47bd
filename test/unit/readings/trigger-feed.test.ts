import { afterEach, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { Collector } from "../../../src/collector/collector.ts";
import type { CredentialRequest } from "../../../src/credentials/resolver.ts";
import type { TriggerPlan } from "../../../src/model/plan.ts";
import { TriggerFeed } from "../../../src/readings/trigger-feed.ts";
import { SourceError, type Credentials, type Surroundings } from "../../../src/scalers/index.ts";
import { systemClock } from "../../../src/telemetry/clock.ts";
import { createMetrics } from "../../../src/telemetry/metrics.ts";
import { log, pass, sleep, startClock, stopClock } from "../kube/clock.ts";

beforeEach(startClock);
afterEach(stopClock);

/** A source that takes certain tokens, and a Secret for each namespace. Feeds poll once a minute. */
function stage(kind: "external" | "remote" = "external") {
  const source = {
    accepted: ["old"],
    value: 7,
    metrics: [{ name: "jobs", target: 5 }] as { name: string; target: number }[] | Error,
    /** The token of each query. */
    seen: [] as string[],
    streams: new Map<() => void, AbortSignal>(),
  };
  const secrets: Record<string, string | Error> = { shop: "old", bank: "old" };
  const boundTo: Record<string, { token: string }> = {};
  const connect = (_: unknown, { parameters: { token = "" } }: Credentials) => ({
    key: token,
    origin: "source",
    timeoutMs: 10_000,
    async read() {
      source.seen.push(token);
      const { value } = source;
      await sleep(20);
      if (!source.accepted.includes(token)) throw new SourceError("unauthorized", "it answered 401", 401);
      return { values: [value], active: value > 0 };
    },
    ...(kind === "remote" && {
      describe: async () =>
        source.metrics instanceof Error ? Promise.reject(source.metrics) : source.metrics,
      subscribe: (onActive: () => void, signal: AbortSignal) => source.streams.set(onActive, signal),
    }),
  });
  const context = {
    collector: new Collector({ log, metrics: createMetrics(), concurrencyPerOrigin: 8 }),
    scalerOf: () => ({ connect }),
    clock: systemClock,
    surroundings: {} as Surroundings,
    credentials: {
      sharingKey: ({ namespace }: CredentialRequest) => namespace,
      async resolve({ namespace }: CredentialRequest) {
        const token = secrets[namespace]!;
        if (token instanceof Error) throw token;
        return { parameters: { token }, environment: {}, boundTo: boundTo[namespace] };
      },
    },
  };
  const description = { kind, metric: { name: "jobs", target: 5 }, activationThreshold: 0 };
  const plan = { index: 1, description } as unknown as TriggerPlan;

  async function open(namespace = "shop") {
    const history: (number | string)[] = [];
    const state = () => {
      const { outcome } = feed.reading(performance.now());
      return outcome.kind === "value" ? outcome.sample.values[0]! : outcome.message;
    };
    const onEvent = () => void history.push(state());
    const request = { namespace } as CredentialRequest;
    const feed = new TriggerFeed(
      { owner: "web", plan, namespace, request, pace: { intervalMs: 60_000, thorough: true }, onEvent },
      context,
    );
    feed.open();
    onTestFinished(() => feed.close());
    await pass(2000);
    history.length = 0;
    return { feed, state, history };
  }
  const openStreams = () => [...source.streams].filter(([, signal]) => !signal.aborted);
  const push = () => openStreams().forEach(([onActive]) => onActive());
  return { source, secrets, boundTo, open, openStreams, push, collector: context.collector };
}

describe("credentials", () => {
  test("a rotated Secret is in use within 30 s, with no gap in the value", async () => {
    const { source, secrets, open } = stage();
    const { history } = await open();
    source.accepted.push((secrets.shop = "new"));
    await pass(30_000);
    expect(source.seen).toEqual(["old", "new"]);
    expect(new Set(history)).toEqual(new Set([7]));
  });

  test("a 401 is retried with the Secret read afresh, and the refused token is not sent again", async () => {
    const { source, secrets, open } = stage();
    const { feed, history } = await open();
    source.accepted = [(secrets.shop = "new")];
    for (let query = 0; query < 2; query++) {
      feed.refresh(performance.now());
      await pass(6000);
    }
    expect(source.seen).toEqual(["old", "old", "new", "new", "new"]);
    expect(new Set(history)).toEqual(new Set([7]));
  });

  test.each(["external", "remote"] as const)(
    "two tokens of one ServiceAccount, as on two replicas, share one %s query, which runs with the newest",
    async (kind) => {
      const { source, secrets, boundTo, open, collector } = stage(kind);
      const queries = () => collector.load().queries;
      boundTo.shop = boundTo.bank = { token: "upbeat/reader" };
      source.accepted.push((secrets.bank = "other"));
      const shop = await open("shop");
      const alone = queries();
      await open("bank");
      // The look-up of credentials is a query too.
      expect(queries()).toBe(alone + 1);

      source.accepted.push((secrets.shop = secrets.bank = "renewed"));
      await pass(30_000);
      source.seen.length = 0;
      await pass(120_000);
      expect([new Set(source.seen), shop.state()]).toEqual([new Set(["renewed"]), 7]);
    },
  );

  test("a Secret that holds a ServiceAccount's name does not get the results of its token", async () => {
    const { secrets, boundTo, open } = stage();
    boundTo.shop = { token: (secrets.bank = "upbeat/reader") };
    const [shop, bank] = [await open("shop"), await open("bank")];
    expect([shop.state(), bank.state()]).toEqual([7, "it answered 401"]);
  });

  test("a 401 and its retry count as one failure", async () => {
    const { source, open } = stage();
    const { feed, state } = await open();
    source.accepted = [];
    feed.refresh(performance.now());
    await pass(1000);
    expect([source.seen.length, feed.state.log.failures, state()]).toEqual([3, 1, "it answered 401"]);
  });

  test("a trigger whose token is revoked does not live on the new one of a trigger that shared its query", async () => {
    const { source, secrets, open } = stage();
    const [shop, bank] = [await open("shop"), await open("bank")];
    source.accepted = [(secrets.shop = "new")];
    await pass(180_000);
    expect([shop.state(), bank.state()]).toEqual([7, "it answered 401"]);
  });

  test("nor does it hear of that trigger's missing Secret", async () => {
    const { source, secrets, open } = stage();
    const [shop, bank] = [await open("shop"), await open("bank")];
    source.accepted = [];
    secrets.shop = new SourceError("credentials", "Secret shop/login does not exist");
    await pass(180_000);
    expect([shop.state(), bank.state()]).toEqual([secrets.shop.message, "it answered 401"]);
  });

  test("they outlast an outage of kube-apiserver but not their Secret, and heal when it is back", async () => {
    const { secrets, open } = stage();
    const { feed, state } = await open();
    const stateWith = async (secret: string | Error) => {
      secrets.shop = secret;
      await pass(180_000);
      return state();
    };
    expect(await stateWith(new SourceError("connection", "no answer"))).toBe(7);
    expect(await stateWith(new SourceError("credentials", "it is gone"))).toBe("it is gone");
    expect(feed.state.log.failures).toBe(0);
    expect(await stateWith("old")).toBe(7);
  });
});

describe("a remote trigger", () => {
  test("has no metric and makes no query until its source describes it", async () => {
    const { source, open } = stage("remote");
    source.metrics = new SourceError("connection", "it is down");
    const { feed, state } = await open();
    expect([feed.state.metrics, state(), source.seen]).toEqual([undefined, "it is down", []]);
    source.metrics = [{ name: "jobs", target: 5 }];
    await pass(20_000);
    expect([feed.state.metrics, state()]).toEqual([[{ name: "s1-jobs", target: 5 }], 7]);
  });

  test("keeps its description while describing fails, and follows a change", async () => {
    const { source, open } = stage("remote");
    const { feed, history } = await open();
    source.metrics = new SourceError("connection", "it is down");
    await pass(400_000);
    expect([feed.state.metrics, new Set(history)]).toEqual([[{ name: "s1-jobs", target: 5 }], new Set([7])]);
    source.metrics = [{ name: "tasks", target: 9 }];
    await pass(400_000);
    expect(feed.state.metrics).toEqual([{ name: "s1-tasks", target: 9 }]);
    // The old metric's value is never served under the new name.
    expect(history).toContain("its first query has not finished yet");
  });

  test("a run of pushes draws one query, and stands until that has answered", async () => {
    const { source, open, push } = stage("remote");
    source.value = 0;
    const { feed, state } = await open();
    source.value = 3;
    for (let count = 0; count < 100; count++) push();
    expect([feed.reading(0).pushed, state()]).toEqual([true, 0]);
    await pass(100);
    push();
    expect([feed.reading(0).pushed, state(), source.seen.length]).toEqual([false, 3, 2]);
  });

  test("pushes that each query refutes cannot flood the source", async () => {
    const { source, open, push } = stage("remote");
    source.value = 0;
    const { feed } = await open();
    for (let count = 0; count < 100; count++) await pass(100).then(push);
    expect([feed.reading(0).pushed, source.seen.length]).toEqual([true, 2]);
  });

  test("has one stream across a rotation, and leaves nothing behind", async () => {
    const { source, secrets, open, openStreams, collector } = stage("remote");
    const { feed } = await open();
    source.accepted.push((secrets.shop = "new"));
    await pass(30_000);
    expect([source.streams.size, openStreams().length]).toEqual([2, 1]);
    feed.close();
    expect([openStreams().length, collector.load().queries]).toEqual([0, 0]);
  });
});
