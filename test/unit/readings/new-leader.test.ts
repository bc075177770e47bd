import { afterEach, beforeEach, expect, test } from "vitest";
import { SourceError } from "../../../src/net/errors.ts";
import { readingsOf } from "../../support/readings.ts";
import { pass, startClock, stopClock } from "../kube/clock.ts";
import { Replicas } from "../peers/replicas.ts";

beforeEach(startClock);
afterEach(stopClock);

const THRESHOLD = 3;

/** Two replicas that collect without a leader for a while. Gives the most failures that each counts once `a` leads. */
async function failuresAfterHandover(cutOff: string[], joinsAfterMs: number) {
  const replicas = new Replicas();
  replicas.endpoints.all = ["a", "b"].map((name) => ({ name, addresses: [name], serves: true }));
  const most = ["a", "b"].map((name) => {
    const read = async () =>
      cutOff.includes(name) ? Promise.reject(new SourceError("rejected", "no")) : { values: [1] };
    const connect = () => ({ key: "load", origin: "source", timeoutMs: 10_000, read });
    const { readings, object } = readingsOf({ connect }, {}, replicas.start(name).collector);
    const { all } = object("web", [{}], {
      pollingIntervalMs: 1000,
      fallback: { failureThreshold: THRESHOLD },
    });
    const count = { failures: 0 };
    readings.onChange(() => (count.failures = Math.max(count.failures, all()[0]!.log.failures)));
    return count;
  });
  await pass(20_000);
  replicas.isCut = true;
  replicas.elect("a");
  await pass(joinsAfterMs);
  replicas.isCut = false;
  await pass(10_000);
  return most.map(({ failures }) => failures);
}

test("a new leader that alone is cut off from the source does not pass the threshold of a fallback", async () => {
  expect(await failuresAfterHandover(["a"], 3000)).toEqual([THRESHOLD, 0]);
});

test("both pass it when the source fails for both", async () => {
  expect(Math.min(...(await failuresAfterHandover(["a", "b"], 3000)))).toBeGreaterThan(THRESHOLD);
});

test("a leader that no follower joins goes by its own failures", async () => {
  expect((await failuresAfterHandover(["a"], 8000))[0]).toBeGreaterThan(THRESHOLD);
});
