import { afterEach, beforeEach, expect, test } from "vitest";
import { ApiError } from "../../../src/kube/errors.ts";
import { Store } from "../../../src/kube/store.ts";
import type { KubeApi } from "../../../src/kube/types.ts";
import { untilAborted } from "../../../src/kube/backoff.ts";
import { systemClock as clock } from "../../../src/telemetry/clock.ts";
import { log, pass, sleep, startClock, stopClock, testSignal } from "./clock.ts";
import type { Json } from "./memory-api.ts";

beforeEach(startClock);
afterEach(stopClock);

const item = (name: string, version: number, text = `v${version}`) => ({
  metadata: { name, uid: name, resourceVersion: `${version}` },
  text,
});
const page = (version: number, items: Json[], next?: string) => ({
  metadata: { resourceVersion: `${version}`, continue: next },
  items,
});
const event = (type: string, object: Json) => JSON.stringify({ type, object });
const GONE = event("ERROR", { code: 410, message: "too old resource version" });

/** Lists and watches get these replies in turn. A number is a wait, and a watch past the script stays open. */
function scripted(lists: Json[], watches: (string | number | Error | "silence")[][] = []) {
  const calls: { at: number; query: Record<string, string> }[] = [];
  const note = (path: string) =>
    calls.push({ at: performance.now(), query: Object.fromEntries(new URLSearchParams(path.split("?")[1])) });
  const kube: KubeApi = {
    clock,
    find: () => Promise.reject(new Error("a store reads no single object")),
    async request(_, path) {
      note(path);
      if (typeof lists[0] === "number") await sleep(lists.shift());
      const reply = lists.length > 1 ? lists.shift() : lists[0];
      if (reply instanceof Error) throw reply;
      return reply;
    },
    async *lines(path, signal, silenceMs) {
      note(path);
      const script = watches.shift();
      if (!script) await untilAborted(signal);
      for (const step of script ?? []) {
        if (step instanceof Error) throw step;
        if (step === "silence") await sleep(silenceMs).then(() => Promise.reject(new Error("body timeout")));
        else if (typeof step === "number") await sleep(step);
        else yield step;
      }
    },
  };
  const keep = ({ text }: Json) => {
    if (text === "poison") throw new Error("a bug");
    return text as string;
  };
  const store = new Store({ kube, log, path: "/things", keep });
  const seen = { synced: false, changes: [] as string[] };
  store.onChange((key, current) => seen.changes.push(`${key}=${current}`));
  void store.synced.then(() => (seen.synced = true));
  void store.run(testSignal());
  return { store, seen, calls, from: () => calls.map(({ query }) => query.resourceVersion ?? "list") };
}

test("it is synced only after the last page, and watches from the list's version", async () => {
  const { store, seen, calls } = scripted([page(7, [item("a", 1)], "more"), 1000, page(7, [item("b", 2)])]);
  await pass(500);
  expect(seen.synced).toBe(false);
  await pass(600);
  expect([seen.synced, ...store.values()]).toEqual([true, "v1", "v2"]);
  expect(calls.map(({ query }) => query)).toMatchObject([
    { limit: "200" },
    { continue: "more" },
    { watch: "true", resourceVersion: "7", allowWatchBookmarks: "true" },
  ]);
});

test("a watch resumes from the last event or bookmark, whatever ended it", async () => {
  const { seen, from } = scripted(
    [page(1, [])],
    [
      [event("ADDED", item("a", 2)), event("BOOKMARK", item("", 9))],
      [event("MODIFIED", item("a", 10)), new Error("reset")],
      ['{"type":"MODIF'],
      ["silence"],
      [event("DELETED", item("a", 11))],
    ],
  );
  await pass(60_000);
  expect(from()).toEqual(["list", "1", "9", "10", "10", "10", "11"]);
  expect(seen.changes).toEqual(["/a=v2", "/a=v10", "/a=undefined"]);
});

test.each([
  ["a 410 event", GONE],
  ["a 410 reply", new ApiError(410, "gone")],
  ["a version from the future", new ApiError(504, "Timeout: Too large resource version")],
])("%s leads to a list, of which only the differences are announced", async (_, end) => {
  const before = page(5, [item("same", 1), item("edited", 2), item("deleted", 3), item("restored", 5)]);
  const after = page(9, [item("same", 1), item("edited", 7), item("new", 8), item("restored", 4)]);
  const { seen, from } = scripted([before, after], [[end]]);
  await pass(1000);
  expect(from()).toEqual(["list", "5", "list", "9"]);
  expect(seen.changes.slice(4)).toEqual(["/edited=v7", "/new=v8", "/restored=v4", "/deleted=undefined"]);
});

test("a list that breaks off deletes nothing, and begins again at its first page", async () => {
  const all = [item("a", 1), item("b", 2)];
  const lists = [page(2, all), page(3, [all[0]], "more"), new ApiError(410, "expired"), page(4, all)];
  const { seen, calls } = scripted(lists, [[GONE]]);
  await pass(2000);
  expect(seen.changes).toEqual(["/a=v1", "/b=v2"]);
  expect(calls.slice(4).map(({ query }) => query.continue ?? query.resourceVersion)).toEqual([
    undefined,
    "4",
  ]);
});

test("the wait that a restarting server asks for is not added to the backoff", async () => {
  const down = [new Error("connect ECONNREFUSED")];
  const starting = [new ApiError(429, "storage is (re)initializing", 2000)];
  const { calls } = scripted([page(1, [])], [down, down, down, starting]);
  await pass(10_000);
  const [refused, resumed] = calls.slice(-2);
  expect(resumed.at - refused.at).toBe(2000);
});

test("a 429 is waited out for as long as it asks", async () => {
  const { calls, from } = scripted([page(1, [])], [[new ApiError(429, "initializing", 3000)]]);
  await pass(4000);
  expect(from()).toEqual(["list", "1", "1"]);
  expect(calls[2]!.at - calls[1]!.at).toBeGreaterThanOrEqual(3000);
});

test.each([
  ["lists that fail", () => scripted([new Error("refused")])],
  ["watches that end at once", () => scripted([page(1, [])], Array(100).fill([]))],
])("%s are retried with jitter, at last every 4 to 8 s", async (_, start) => {
  const { calls } = start();
  await pass(120_000);
  const gaps = calls.slice(1).map(({ at }, index) => at - calls[index]!.at);
  expect(gaps[1]).toBeLessThanOrEqual(500);
  expect(new Set(gaps.slice(7)).size).toBeGreaterThan(10);
  expect(gaps.slice(7).filter((gap) => gap < 4000 || gap > 8000)).toEqual([]);
});

test("a kind that is not installed counts as synced and empty, and is picked up when it comes", async () => {
  const { store, seen } = scripted([new ApiError(404, "no such kind"), page(1, [item("a", 1)])]);
  await pass(1);
  expect([seen.synced, store.size]).toEqual([true, 0]);
  await pass(1000);
  expect(store.size).toBe(1);
});

test("an observed reply is not undone by older events, and does not bring a deleted object back", async () => {
  const script = [100, event("MODIFIED", item("a", 2)), 100, event("DELETED", item("a", 4))];
  const { store, seen } = scripted([page(1, [item("a", 1)])], [script]);
  await pass(1);
  store.observe(item("a", 3));
  await pass(300);
  store.observe(item("a", 3));
  expect(seen.changes).toEqual(["/a=v1", "/a=v3", "/a=undefined"]);
});

test("of the replies observed during a list that lacks them, only those newer than the list stay", async () => {
  const { store } = scripted([100, page(10, [])]);
  store.observe(item("deleted", 9));
  store.observe(item("created", 11));
  await pass(200);
  expect([...store.values()]).toEqual(["v11"]);
});

test("an object or a listener that throws does not stop the watch", async () => {
  const script = [10, event("ADDED", item("a", 2, "poison")), event("ADDED", item("b", 3)), 9000];
  const { store, from } = scripted([page(1, [])], [script]);
  store.onChange(() => {
    throw new Error("a bug");
  });
  await pass(5000);
  expect([...store.values(), ...from()]).toEqual(["v3", "list", "1"]);
});

test.each([97n, 1_767_000_000_000_000_001n, 10n ** 30n - 3n])(
  "versions from %s are compared exactly",
  async (from) => {
    const at = (step: number, text: string) => ({
      metadata: { name: "a", uid: "a", resourceVersion: `${from + BigInt(step)}` },
      text,
    });
    const { store, seen } = scripted(
      [{ metadata: { resourceVersion: `${from}` }, items: [at(0, "listed")] }],
      [[100, ...[at(1, "older"), at(2, "whole"), at(3, "next")].map((one) => event("MODIFIED", one))]],
    );
    await pass(50);
    store.observe(at(2, "scale"), true);
    await pass(100);
    store.observe(at(3, "late scale"), true);
    expect(seen.changes).toEqual(["/a=listed", "/a=scale", "/a=whole", "/a=next"]);
  },
);
