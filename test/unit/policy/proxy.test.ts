import { expect, test } from "vitest";
import { proxyAt, proxyMove } from "../../../src/policy/claims/proxy.ts";
import { objectWith, targetAt } from "../controller/object.ts";

const object = objectWith();

function proxyOf(synced: number, asked: number) {
  const { spec, status } = proxyAt(object, targetAt(synced), synced);
  return {
    uid: "proxy",
    resourceVersion: "1",
    ownerUid: object.uid,
    spec: { ...spec, replicas: asked },
    status,
  };
}

test.each([
  ["neither side has moved", 3, 3, 3, { kind: "none" }],
  ["the HPA has moved up", 3, 5, 3, { kind: "lead", replicas: 5 }],
  ["the HPA has moved down", 3, 1, 3, { kind: "lead", replicas: 1 }],
  ["the target has moved", 3, 3, 7, { kind: "follow" }],
  ["both have moved", 3, 5, 7, { kind: "follow" }],
  ["a sync was written but not recorded", 3, 5, 5, { kind: "follow" }],
  ["the proxy was set to zero", 3, 0, 3, { kind: "follow" }],
  ["the proxy was raised from zero", 0, 4, 0, { kind: "follow" }],
])("%s", (_, synced, asked, actual, move) => {
  expect(proxyMove(object, targetAt(actual), proxyOf(synced, asked))).toEqual(move);
});

test("a proxy that is missing, or left from another object or target, never leads", () => {
  const moves = [
    proxyMove(object, targetAt(3), undefined),
    proxyMove(object, targetAt(3), { ...proxyOf(3, 1), ownerUid: "earlier" }),
    proxyMove(object, { ...targetAt(3), name: "other" }, proxyOf(3, 1)),
  ];
  expect(moves.map(({ kind }) => kind)).toEqual(["follow", "follow", "follow"]);
});
