import { expect, test } from "vitest";
import { Store } from "../../../src/kube/store.ts";
import type { KubeApi } from "../../../src/kube/types.ts";
import { systemClock as clock } from "../../../src/telemetry/clock.ts";
import { log } from "./clock.ts";

test("other work runs between objects that are slow to parse, in a list and in a watch", async () => {
  const item = (name: string) => ({ metadata: { name, uid: name, resourceVersion: "1" } });
  const stop = new AbortController();
  const kube = {
    clock,
    request: async () => ({ metadata: { resourceVersion: "1" }, items: ["a", "b"].map(item) }),
    async *lines() {
      for (const name of ["c", "d"]) yield JSON.stringify({ type: "ADDED", object: item(name) });
      stop.abort();
    },
  } as unknown as KubeApi;
  const order: string[] = [];
  const keep = ({ metadata }) => {
    for (const until = performance.now() + 11; performance.now() < until;);
    order.push(metadata.name);
    setImmediate(() => order.push("-"));
  };
  await new Store({ kube, log, path: "/things", keep }).run(stop.signal);
  expect(order.join("")).toBe("a-b-c-d-");
});
