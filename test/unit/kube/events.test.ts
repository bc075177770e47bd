import { afterEach, beforeEach, expect, test } from "vitest";
import { EventSink, type KubeEvent } from "../../../src/kube/events.ts";
import { systemClock as clock } from "../../../src/telemetry/clock.ts";
import { log, pass, startClock, stopClock, testSignal } from "./clock.ts";
import type { Json } from "./memory-api.ts";

beforeEach(startClock);
afterEach(stopClock);

function sink() {
  const notes: string[] = [];
  const request = async (_method: string, _path: string, { body }: Json): Promise<Json> => {
    notes.push(body.note);
    if (body.note === "refused") throw new Error("forbidden");
  };
  const events = new EventSink({ clock, request }, log, "keda-operator", "upbeat-0");
  const regarding = { apiVersion: "v1", kind: "ScaledObject", namespace: "shop", name: "web", uid: "1" };
  const signal = testSignal();
  const record = (note: string, more: Partial<KubeEvent> = {}) =>
    events.record({ regarding, type: "Normal", reason: "Why", note, ...more }, signal);
  return { notes, record };
}

test("deeds go first and may repeat, other repeats are dropped, and a failure stops nothing", async () => {
  const { notes, record } = sink();
  for (const note of ["refused", "failing", "failing"]) record(note);
  for (const note of ["scaled", "scaled"]) record(note, { isAction: true });
  await pass(1000);
  expect(notes).toEqual(["refused", "scaled", "scaled", "failing"]);
});

test("a flood is sent at 20 a second, and its oldest are dropped", async () => {
  const { notes, record } = sink();
  for (let index = 0; index < 3000; index++) record(`${index}`);
  await pass(999);
  expect([notes.length, notes[1]]).toEqual([20, "1000"]);
});

test("a note is cut to what kube-apiserver takes, in bytes", () => {
  const { notes, record } = sink();
  record("€".repeat(1000));
  expect(notes[0]).toMatch(/^€{333}/);
  expect(Buffer.byteLength(notes[0]!)).toBeLessThanOrEqual(1024);
});

test("control and direction codes in a note are spelt out", () => {
  const { notes, record } = sink();
  record("a\u001b[2J\r\u009b\u202eb\nc");
  expect(notes).toEqual(["a\\u001b[2J\\u000d\\u009b\\u202eb c"]);
});
