import fc from "fast-check";
import { expect, test } from "vitest";
import { STALL_MS } from "../../../src/scalers/kafka/fields.ts";
import { kafka, apacheKafka } from "../../../src/scalers/kafka/index.ts";
import { measureLag, type LagRules, type Stalls } from "../../../src/scalers/kafka/lag.ts";
import { parseTrigger, problemsOf } from "../../support/triggers.ts";

const NAMES = { bootstrapServers: "kafka:9092", consumerGroup: "billing", topic: "orders" };
const rules = (metadata: object): LagRules => parseTrigger(kafka, { ...NAMES, ...metadata }).config!;

type Offsets = [commit: number | undefined, end: number, start?: number];
const states = (all: Offsets[]) =>
  all.map(([commit, end, start = 0], at) => ({ id: `${at}`, commit, end, start }));
const lags = (...all: number[]) => all.map((lag): Offsets => [0, lag]);

// prettier-ignore
test.each<[string, object, Offsets[], number, boolean]>([
  ["lag is summed", {}, [[8, 20], [10, 10], [1, 5]], 16, true],
  ["no lag is idle", {}, [[5, 5]], 0, false],
  ["a commit past the end is none, and cancels nothing", {}, [[900, 3], [0, 7]], 8, true],
  ["a topic that was made anew lags by its records", { offsetResetPolicy: "earliest" }, [[900, 8, 2]], 6, true],
  ["records that expired after the commit are no lag", {}, [[200, 1000, 1000]], 0, false],
  ["lag counts from the later of the commit and the start", {}, [[200, 1000, 996], [5, 7, 1]], 6, true],
  ["the cap allows no replica beyond the partitions", {}, lags(20, 10, 5), 30, true],
  ["allowIdleConsumers lifts the cap", { allowIdleConsumers: "true" }, lags(500), 500, true],
  ["activation sees the uncapped lag", { activationLagThreshold: "400" }, lags(500), 10, true],
  ["activation is strictly above", { activationLagThreshold: "7" }, lags(7), 7, false],
  ["no commit counts 1 under latest", {}, [[undefined, 50]], 1, true],
  ["earliest leaves out expired records", { offsetResetPolicy: "earliest" }, [[undefined, 1000, 996]], 4, true],
  ["scaleToZeroOnInvalidOffset", { scaleToZeroOnInvalidOffset: "true" }, [[undefined, 50]], 0, false],
  ["limitToPartitionsWithLag", { limitToPartitionsWithLag: "true" }, lags(90, 0, 0), 10, true],
  ["even distribution", { ensureEvenDistributionOfPartitions: "true" }, lags(31, 0, 0, 0, 0, 0), 60, true],
  ["even distribution with no lag", { ensureEvenDistributionOfPartitions: "true" }, lags(0, 0), 10, false],
])("%s", (_name, metadata, offsets, value, active) => {
  expect(measureLag(states(offsets), rules(metadata), new Map(), 0)).toMatchObject({ value, active });
});

test.each<[object, number[], boolean]>([
  [{}, [50_000, 50_000], true],
  [{}, [19, 0], false],
  [{ allowIdleConsumers: "true" }, [50_000], false],
  [{ limitToPartitionsWithLag: "true" }, [19, 0], true],
  [{ limitToPartitionsWithLag: "true" }, [0, 0], false],
  [{ ensureEvenDistributionOfPartitions: "true" }, [11, 0, 0, 0], true],
])("with %j, the lags %j name an exact count: %s", (metadata, all, exact) => {
  expect(measureLag(states(lags(...all)), rules(metadata), new Map(), 0).exact).toBe(exact);
});

test("lag is persistent only once its commit has stood still for five minutes, however often it is read", () => {
  let stalls: Stalls = new Map();
  const read = (now: number, commit: number, end: number) => {
    const lag = measureLag(states([[commit, end]]), rules({ excludePersistentLag: "true" }), stalls, now);
    stalls = lag.stalls;
    return [lag.value, lag.active];
  };
  // Standing still with nothing to do is no stall.
  expect(read(-10 * STALL_MS, 3, 3)).toEqual([0, false]);
  for (const now of [0, 1000, STALL_MS - 1]) expect(read(now, 3, 9)).toEqual([6, true]);
  expect(read(STALL_MS, 3, 9)).toEqual([0, true]);
  expect(read(STALL_MS + 1, 4, 9)).toEqual([5, true]);
});

test("the replicas that are asked for never pass the partitions, and divide them if they should", () => {
  const offsets = fc.array(fc.tuple(fc.option(fc.nat(300), { nil: undefined }), fc.nat(300)), {
    minLength: 1,
    maxLength: 30,
  });
  const property = fc.property(
    offsets,
    fc.integer({ min: 1, max: 50 }),
    fc.boolean(),
    (all, threshold, even) => {
      const chosen = rules({ lagThreshold: `${threshold}`, ensureEvenDistributionOfPartitions: `${even}` });
      const replicas = Math.ceil(measureLag(states(all), chosen, new Map(), 0).value / threshold);
      expect(replicas).toBeGreaterThanOrEqual(0);
      expect(replicas).toBeLessThanOrEqual(all.length);
      if (even) expect(all.length % replicas).toBe(0);
    },
  );
  fc.assert(property, { seed: 15 });
});

test.each([
  [{ sasl: "gssapi" }, /error: sasl .*Kerberos/],
  [{ bootstrapServers: "" }, /bootstrapServers is required/],
  [{ bootstrapServers: "SASL_SSL://kafka:9092" }, /bootstrapServers .*no scheme/],
  [{ topic: "a b" }, /topic must be/],
  [{ lagThreshold: "0" }, /lagThreshold must be 1 or more/],
  [{ partitionLimitation: "1-x" }, /partitionLimitation must be/],
  [{ topic: "", partitionLimitation: "0-999999999" }, /^warning: partitionLimitation is ignored/],
  [{ topic: "", limitToPartitionsWithLag: "true" }, /needs a topic/],
  [{ allowIdleConsumers: "true", limitToPartitionsWithLag: "true" }, /excludes allowIdleConsumers/],
])("%j is a problem", (metadata, problem) => {
  expect(problemsOf(kafka, { ...NAMES, ...metadata })).toMatch(problem);
});

test("only kafka needs a topic for even distribution, and the metrics have KEDA's names", () => {
  const even = { ...NAMES, topic: "", ensureEvenDistributionOfPartitions: "true" };
  expect(problemsOf(kafka, even)).toMatch("needs a topic");
  expect(problemsOf(apacheKafka, even)).toBe("");
  const nameOf = (topic: string) =>
    apacheKafka.describe(parseTrigger(apacheKafka, { ...NAMES, topic }).config!);
  expect(nameOf("shop.orders, refunds")).toMatchObject({
    metric: { name: "kafka-shop-orders,refunds", target: 10 },
  });
  expect(nameOf("")).toMatchObject({ metric: { name: "kafka-billing-topics" } });
});
