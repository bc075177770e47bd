import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { startEventHubs, type Span } from "../../../dev/servers/vendors/event-hubs.ts";
import type { Answer } from "../../../dev/servers/vendors/server.ts";
import { Decoder, encode, type Writable } from "../../../src/scalers/event-hubs/codec.ts";
import { lagOf } from "../../../src/scalers/event-hubs/read.ts";
import { outcomeOf, sampleOf, serveBytes } from "../../support/stores.ts";
import { withVendors } from "../../support/vendors.ts";

/** `blobs` are by their path, with HOST for the namespace's. */
async function start(partitions: Span[], blobs: Record<string, Answer> = {}) {
  const hubs = await startEventHubs(partitions);
  onTestFinished(hubs.close);
  const { connect, url } = await withVendors([
    ({ url: { pathname } }) => blobs[decodeURIComponent(pathname).replace(hubs.host, "HOST")],
  ]);
  const storageConnection = `BlobEndpoint=${url};AccountName=shop;AccountKey=a2V5`;
  return (metadata = {}, connection = hubs.connection, edit = (text: string) => text) =>
    connect("azure-eventhub", metadata, { parameters: { connection: edit(connection), storageConnection } });
}

test.each<[object, string, Answer]>([
  [{}, "/azure-webjobs-eventhub/HOST/orders/$Default/0", { json: { SequenceNumber: 90 } }],
  [{ blobContainer: "c", consumerGroup: "G" }, "/c/G/0", { json: { sequence_number: 90 } }],
  [
    { blobContainer: "c", consumerGroup: "G", checkpointStrategy: "blobMetadata" },
    "/c/HOST/orders/g/checkpoint/0",
    { headers: { "x-ms-meta-sequencenumber": "90" } },
  ],
  [
    { blobContainer: "c", checkpointStrategy: "goSdk" },
    "/c/0",
    { json: { checkpoint: { sequenceNumber: 90 } } },
  ],
  [
    { blobContainer: "c", checkpointStrategy: "dapr" },
    "/c/dapr-orders-$Default-0",
    { json: { checkpoint: { sequenceNumber: 90 } } },
  ],
])("%j reads the checkpoint %s", async (metadata, path, blob) => {
  // The second partition has no checkpoint, and the third never had an event.
  const source = (
    await start(
      [
        [0, 100],
        [10, 14],
        [-1, -1],
      ],
      { [path]: blob },
    )
  )(metadata);
  expect([await outcomeOf(source), await outcomeOf(source)]).toEqual([15, 15]);
});

test.each<[object, string, object, number]>([
  [{ blobContainer: "c" }, "/c/$Default/0", { Offset: null, SequenceNumber: 0 }, 1],
  [{ blobContainer: "c" }, "/c/$Default/0", { offset: "-1", sequence_number: 0 }, 1],
  [
    { blobContainer: "c", checkpointStrategy: "goSdk" },
    "/c/0",
    { checkpoint: { offset: "-1", sequenceNumber: 0 } },
    1,
  ],
  [{ blobContainer: "c" }, "/c/$Default/0", { Offset: "0", SequenceNumber: 0 }, 0],
])("with %j and %s as %j, a partition's first event counts %i", async (metadata, path, json, lag) => {
  expect(await outcomeOf((await start([[0, 0]], { [path]: { json } }))(metadata))).toBe(lag);
});

test("the value stops at a replica for each partition", async () => {
  const trigger = await start(Array.from({ length: 32 }, () => [0, 999]));
  expect(await sampleOf(trigger({ unprocessedEventThreshold: "10" }))).toEqual({
    values: [320],
    active: true,
    exact: true,
  });
});

test.each([
  ["one event that nobody has read", 5, 5, undefined, 1],
  ["expired events", 900, 999, 100, 100],
  ["a consumer that is ahead of what we read", 0, 10, 12, 0],
  ["a checkpoint of a hub that was made anew", 0, 10, 50_000, 11],
])("the lag with %s", (_, first, last, checkpoint, lag) => {
  expect(lagOf({ id: "0", first, last, isEmpty: false }, checkpoint, 10_000)).toBe(lag);
});

test("a wrong key or hub, and checkpoints that cannot be read, are errors", async () => {
  const trigger = await start([[0, 9]], { "/c/0": { status: 500 } });
  expect(await outcomeOf(trigger({}, undefined, (text) => text.replace("hub-key", "wrong")))).toMatch(
    /^unauthorized/,
  );
  expect(await outcomeOf(trigger({}, undefined, (text) => text.replace("=orders", "=orders2")))).toMatch(
    /^rejected: .*no such event hub/,
  );
  expect(await outcomeOf(trigger({ blobContainer: "c", checkpointStrategy: "goSdk" }))).toMatch(
    /^serverError/,
  );
});

test.each([
  ["another protocol", "485454502f312e31"],
  ["a frame of 4 GiB", "414d515003010000ffffffff"],
  ["an array of four billion nulls", "414d5150030100000000001502010000005340f000000005ffffffff40"],
])("a server that sends %s fails its own trigger", async (_, hex) => {
  const port = await serveBytes((socket) => socket.write(Buffer.from(hex, "hex")));
  const connection = `Endpoint=sb://127.0.0.1:${port};SharedAccessSignature=s;UseDevelopmentEmulator=true;EntityPath=orders`;
  expect(await outcomeOf((await start([]))({}, connection))).toMatch(/^badReply/);
});

test("what is written reads back, and any bytes are read or refused", () => {
  const { value } = fc.letrec<{ value: Writable }>((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constant(null),
      fc.boolean(),
      fc.nat(),
      fc.string(),
      fc.array(tie("value")),
    ),
  }));
  fc.assert(
    fc.property(value, (one) => void expect(new Decoder(encode(one)).read()).toEqual(one)),
    { seed: 1 },
  );
  const isBounded = (bytes: Uint8Array) => {
    try {
      return JSON.stringify(new Decoder(Buffer.from(bytes)).read()).length < 1_000_000;
    } catch (error) {
      return /cut short|unknown|values|nested/.test(String(error));
    }
  };
  fc.assert(fc.property(fc.uint8Array({ maxLength: 64 }), isBounded), { seed: 1, numRuns: 3000 });
});
