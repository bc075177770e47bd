import { serialize } from "bson";
import fc from "fast-check";
import { expect, test } from "vitest";
import { SourceError } from "../../../src/net/errors.ts";
import { deploymentOf } from "../../../src/scalers/mongodb/connection-string.ts";
import { withRecords } from "../../../src/scalers/mongodb/discovery.ts";
import { oneProcess, outcomeOf, serveBytes } from "../../support/stores.ts";

test("a connection string gives its hosts, its login and its options", () => {
  expect(
    deploymentOf(
      "mongodb://a%40b:p%2Fw@One.test,[::1]:27018/shop?SSL=true&readPreference=nearest&w=majority",
    ),
  ).toMatchObject({
    seeds: [
      { host: "one.test", port: 27017 },
      { host: "::1", port: 27018 },
    ],
    username: "a@b",
    password: "p/w",
    database: "shop",
    tls: true,
    readPreference: "nearest",
  });
});

test("options may stand between semicolons", () => {
  expect(deploymentOf("mongodb://u:p@db.test/?authSource=admin;ssl=true")).toMatchObject({
    authSource: "admin",
    tls: true,
  });
});

test.each([
  ["mongodb+srv://u:p@db.mongo.test/?tls=True", "true or false"],
  ["mongodb://u:p@db.test/?ssl=1", "true or false"],
  ["mongodb://u:p@db.test/?tls=true&ssl=false", "true or false"],
  ["mongodb://u:p@db.test/?sslCertificateAuthorityFile=ca.pem", "names a file"],
  ["mongodb://shop:1234/rest@db.test/jobs", "percent-encoded"],
  ["mongodb://shop:1234/re?st@db.test/jobs", "percent-encoded"],
  ["mongodb://shop:se@cret/rest@db.test/jobs", "percent-encoded"],
])("%s is refused, rather than sent in the clear or to a part of the login", (text, advice) => {
  expect(() => deploymentOf(text)).toThrow(advice);
});

test("an option may hold an @, as Cosmos DB's appName does", () => {
  expect(deploymentOf("mongodb://u:p==@db.test:10255/?ssl=true&appName=@u@").seeds).toEqual([
    { host: "db.test", port: 10255 },
  ]);
});

test("any connection string is read or refused, and no refusal repeats it", () => {
  const parts = fc.array(
    fc.constantFrom(..."MARKED : @ / ? , & = % authMechanism= readPreference= 1 [ ]".split(" ")),
  );
  fc.assert(
    fc.property(parts, (list) => {
      try {
        return deploymentOf(`mongodb://${list.join("")}`).seeds.length > 0;
      } catch (error) {
        return error instanceof SourceError && !/marked/i.test(error.message);
      }
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test("SRV records give the hosts, but only within the name's domain", async () => {
  const resolve = (name: string) =>
    withRecords(deploymentOf("mongodb+srv://u:p@shop.ab1.mongo.test/db"), {
      srv: async () => [{ name, port: 27017 }],
      txt: async () => [["authSource=admin&", "replicaSet=x"]],
    });
  expect(await resolve("n0.ab1.mongo.test")).toMatchObject({
    seeds: [{ host: "n0.ab1.mongo.test" }],
    authSource: "admin",
    tls: true,
  });
  await expect(resolve("n0.evil-ab1.mongo.test")).rejects.toThrow("outside its domain");
});

function message(document: object) {
  const [head, body] = [Buffer.alloc(21), serialize(document)];
  head.writeInt32LE(21 + body.length);
  return Buffer.concat([head, body]);
}

test.each<[string, (request: string) => Buffer, RegExp]>([
  ["another protocol", () => Buffer.from("HTTP/1.1 400 Bad Request\r\n\r\n"), /^badReply: .*malformed/],
  ["a damaged document", () => message({ ok: 1 }).fill(0xff, 21), /^badReply: .*not MongoDB's/],
  [
    "its own words",
    () => message({ ok: 0, code: 1, codeName: "MARKED secret", errmsg: "MARKED" }),
    /^rejected: [^M]*$/,
  ],
  [
    "a challenge that would take hours",
    (request) =>
      message({
        ok: 1,
        ismaster: true,
        payload: Buffer.from(`r=${/r=([\w+/]+)/.exec(request)?.[1]}x,s=c2FsdA==,i=2000000000`),
      }),
    /^badReply: .*unsafe challenge/,
  ],
  [
    "no proof that it knows the password",
    (request) =>
      message({
        ok: 1,
        ismaster: true,
        done: true,
        payload: Buffer.from(`r=${/r=([\w+/]+)/.exec(request)?.[1]}x,s=c2FsdA==,i=4096`),
      }),
    /^badReply: .*did not prove/,
  ],
])("a server that sends %s fails its own trigger", async (_, reply, outcome) => {
  const port = await serveBytes((socket) =>
    socket.on("data", (request) => socket.write(reply(request.toString()))),
  );
  const metadata = {
    connectionString: `mongodb://u:p@127.0.0.1:${port}`,
    dbName: "d",
    collection: "c",
    query: "{}",
    queryValue: "1",
  };
  expect(await outcomeOf(oneProcess()("mongodb", metadata))).toMatch(outcome);
});
