import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Authorizer } from "../../../src/api/authorization.ts";
import { ANONYMOUS, callerOf, type Caller } from "../../../src/api/caller.ts";
import { MAX_CACHED_REVIEWS, MAX_PENDING_REVIEWS } from "../../../src/api/review-cache.ts";
import type { Access } from "../../../src/api/reviews.ts";

const ann = callerOf("ann", "", [], []);

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const depthIn = (namespace: string) => ({
  verb: "list",
  group: "external.metrics.k8s.io",
  version: "v1beta1",
  resource: "depth",
  namespace,
});

function setUp(decide: (caller: Caller, access: Access) => Promise<boolean> = async () => true) {
  const access = vi.fn(decide);
  const authorizer = new Authorizer({ access, token: async () => null });
  return { access, authorizer, read: (namespace = "shop") => authorizer.checkRead(ann, depthIn(namespace)) };
}

test("only a steady reader's first read waits, and it costs one review a minute", async () => {
  const { access, read } = setUp();
  await Promise.all([read("a"), read("b")]);
  for (let round = 0; round < 40; round++) {
    await vi.advanceTimersByTimeAsync(15_000);
    expect(read(`namespace-${round}`)).toBeUndefined();
  }
  expect(access).toHaveBeenCalledTimes(11);
});

test("an allow that was withdrawn is not used after two minutes", async () => {
  const { access, read } = setUp();
  await read();
  access.mockResolvedValue(false);
  await vi.advanceTimersByTimeAsync(120_000);
  await expect(read()).rejects.toMatchObject({ statusCode: 403 });
});

test.each([
  ["everywhere", async () => true],
  ["in one namespace", async (_: Caller, access: Access) => "namespace" in access],
])("an allow %s stands for 15 minutes of an outage, and no read waits", async (_, decide) => {
  const { access, read } = setUp(decide);
  await read();
  access.mockImplementation(() => new Promise((_, reject) => setTimeout(reject, 5000, new Error("down"))));
  for (let seconds = 15; seconds < 900; seconds += 15) {
    await vi.advanceTimersByTimeAsync(15_000);
    expect(read(), `at ${seconds} s`).toBeUndefined();
  }
  await vi.advanceTimersByTimeAsync(15_000);
  const refused = expect(read()).rejects.toThrow("down");
  await vi.advanceTimersByTimeAsync(10_000);
  await refused;
});

test("anonymous callers' reviews are bounded, and leave room for users'", async () => {
  const { authorizer, read } = setUp((caller) =>
    caller === ANONYMOUS ? new Promise(() => {}) : Promise.resolve(true),
  );
  const knock = (index: number) => authorizer.check(ANONYMOUS, { verb: "get", path: `/${index}` });
  for (let index = 0; index < MAX_PENDING_REVIEWS; index++) void knock(index);
  await expect(knock(-1)).rejects.toMatchObject({ statusCode: 429 });
  await expect(read()).resolves.toBeUndefined();
});

test("the cache forgets the decision longest unused", async () => {
  const { authorizer } = setUp();
  const check = (index: number) => authorizer.check(ann, { verb: "get", path: `/${index}` });
  for (let index = 0; index <= MAX_CACHED_REVIEWS; index++) await check(index);
  expect(check(1)).toBeUndefined();
  expect(check(0)).toBeInstanceOf(Promise);
});

test("a decision is not shared with a caller who differs in any one thing", async () => {
  const { authorizer } = setUp();
  const others = [
    callerOf("ann", "", ["a", "b"], []),
    callerOf("ann", "", ["a,b"], []),
    callerOf("ann", "1", ["a", "b"], []),
    callerOf("ann", "", ["a", "b"], [["scope", "x"]]),
    callerOf("ben", "", ["a", "b"], []),
  ];
  for (const caller of others)
    await expect(authorizer.checkRead(caller, depthIn("shop"))).resolves.toBeUndefined();
});
