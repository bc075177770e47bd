import { Duplex } from "node:stream";
import fc from "fast-check";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Channel, MAX_BACKLOG_BYTES } from "../../../src/peers/channel.ts";
import type { Message } from "../../../src/peers/messages.ts";
import { systemClock as clock } from "../../../src/telemetry/clock.ts";
import { pass, startClock, stopClock } from "../kube/clock.ts";
import { wire } from "./replicas.ts";

beforeEach(startClock);
afterEach(stopClock);

function open(socket: Duplex) {
  const [messages, causes] = [[] as Message[], [] as string[]];
  const channel = new Channel(clock, socket, {
    onMessage: (it) => messages.push(it),
    onClose: (it) => causes.push(it),
  });
  channel.open();
  return { channel, messages, causes };
}

const report = (content: unknown): Message => ({ type: "report", at: performance.now(), report: content });

async function bytesOf(contents: unknown[]) {
  const { state, near } = wire();
  const { channel } = open(near);
  for (const content of contents) channel.send(report(content));
  await pass(60);
  channel.close("done");
  return state.bytes;
}

test("messages share writes, and arrive in order however the bytes are split", async () => {
  const contents = Array.from({ length: 300 }, (_, index) => index);
  const writes = await bytesOf(contents);
  expect(writes).toHaveLength(2);
  const bytes = Buffer.concat(writes);
  const arrives = fc.asyncProperty(fc.array(fc.oneof(fc.nat(6), fc.nat(bytes.length))), async (cuts) => {
    const { far } = wire();
    const { channel, messages } = open(far);
    const edges = [0, ...cuts.sort((a, b) => a - b), bytes.length];
    for (const [index, edge] of edges.slice(1).entries()) {
      far.push(bytes.subarray(edges[index], edge));
      await pass(1);
    }
    expect(messages.map((message) => "report" in message && message.report)).toEqual(contents);
    channel.close("done");
  });
  await fc.assert(arrives, { seed: 1, numRuns: 20 });
});

test("a replica that wakes from a freeze drops what lay in its buffer", async () => {
  const writes = await bytesOf(["old"]);
  const { far } = wire();
  const { messages, causes } = open(far);
  const now = performance.now.bind(performance);
  vi.spyOn(performance, "now").mockImplementation(() => now() + 20_000);
  far.push(writes[0]);
  await pass(1);
  expect([messages, causes]).toEqual([[], ["its messages are over 3 s late"]]);
});

test("what waits for a peer that does not read is bounded", async () => {
  const stuck = new Duplex({ read: () => undefined, write: () => undefined });
  const { channel, causes } = open(stuck);
  for (let sent = 0; sent < 4; sent++) {
    channel.send(report(Buffer.alloc(MAX_BACKLOG_BYTES / 4)));
    await pass(60);
  }
  expect([causes, stuck.destroyed]).toEqual([["it reads too slowly"], true]);
});

test.each(["ffffffff", "00000003010203"])("the bytes %s end the stream, and leave no timer", async (hex) => {
  const { state, far } = wire();
  state.silent = true;
  const { causes } = open(far);
  far.push(Buffer.from(hex, "hex"));
  await pass(1);
  expect([causes.length, vi.getTimerCount()]).toEqual([1, 0]);
});
