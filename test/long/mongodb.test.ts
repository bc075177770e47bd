import { afterAll, expect, test } from "vitest";
import { eventually } from "../../dev/machine/wait.ts";
import { Mongo } from "../../dev/servers/mongodb.ts";
import { issue } from "../support/certificates.ts";
import { comesTo, oneProcess, outcomeOf, sampleOf } from "../support/stores.ts";
import { connectTrigger } from "../support/triggers.ts";
import { mongodb } from "../../src/scalers/mongodb/index.ts";

const authority = await issue();
const { cert, key } = await issue({ issuer: authority });
const [first, second] = (await Promise.all(
  [1, 2].map(() => Mongo.start({ replicaSet: "shop", pem: [cert, key, authority.cert].join("\n") })),
)) as [Mongo, Mongo];
afterAll(() => Promise.all([first.remove(), second.remove()]));
const members = [
  { _id: 0, host: first.address },
  { _id: 1, host: second.address, priority: 0, votes: 0 },
];
await first.run("admin", { replSetInitiate: { _id: "shop", members } });
const documents = [1, 2, 3].map((day) => ({
  state: day < 3 ? "waiting" : "done",
  at: new Date(Date.UTC(2030, 0, day)),
}));
await eventually(() => first.run("shop", { insert: "jobs", documents }));
const PASSWORD = "p@ss/wörd";
await first.run("shop", { createUser: "reader", pwd: PASSWORD, roles: ["read"], writeConcern: { w: 2 } });
await first.run("admin", {
  createUser: "old",
  pwd: "secret",
  roles: ["readAnyDatabase"],
  mechanisms: ["SCRAM-SHA-1"],
});

const USUAL = { dbName: "shop", collection: "jobs", query: '{"state": "waiting"}', queryValue: "1" };
const at = (connectionString: string, metadata = {}, setting = {}) =>
  oneProcess()("mongodb", { ...USUAL, connectionString, ...metadata }, setting);

test("documents are counted by a filter in Extended JSON", async () => {
  const connect = oneProcess();
  const count = (query: string) =>
    outcomeOf(
      connect(
        "mongodb",
        { ...USUAL, host: "127.0.0.1", port: `${first.port}`, query },
        { parameters: { username: "reader", password: PASSWORD } },
      ),
    );
  const queries = [
    USUAL.query,
    "{}",
    '{"at": {"$gt": {"$date": "2030-01-02T12:00:00Z"}}}',
    '{"state": "lost"}',
    '{"$where": "true"}',
    '{"a": {"$oid": "x"}}',
  ];
  expect(await Promise.all(queries.map(count))).toEqual([
    2,
    3,
    1,
    0,
    expect.stringMatching(/^rejected/),
    expect.stringContaining("Extended JSON"),
  ]);
});

test("a collection that does not exist lowers no count", async () => {
  const metadata = { ...USUAL, connectionString: `mongodb://${first.address}`, collection: "josb" };
  const source = connectTrigger(mongodb, metadata, { surroundings: { emptyResult: "hold" } });
  expect(await sampleOf(source)).toMatchObject({
    values: [0],
    lowerBound: expect.stringContaining("does not exist"),
  });
});

test("either kind of SCRAM logs in, and a wrong password is named", async () => {
  expect(await outcomeOf(at(`mongodb://old:secret@${first.address}/shop?authSource=admin`))).toBe(2);
  expect(await outcomeOf(at(`mongodb://reader:${encodeURIComponent(PASSWORD)}@${first.address}/shop`))).toBe(
    2,
  );
  expect(await outcomeOf(at(`mongodb://reader:wrong@${first.address}/shop`))).toMatch(
    /^unauthorized: .*AuthenticationFailed/,
  );
});

test("TLS checks the certificate, unless the connection string says not to", async () => {
  const url = `mongodb://${first.address}/?tls=true`;
  expect(await outcomeOf(at(url))).toMatch(/^connection: .*not trusted/);
  expect(await outcomeOf(at(url, {}, { parameters: { ca: authority.cert } }))).toBe(2);
  expect(await outcomeOf(at(`${url}&tlsInsecure=true`))).toBe(2);
});

test("a secondary refers to its primary, within the addresses of the credentials", async () => {
  const [url, bound] = [`mongodb://${second.address}`, { allowedSources: [second.address] }];
  await comesTo(at(url), 2);
  expect(await outcomeOf(at(url, {}, bound))).toMatch(new RegExp(`^forbidden: ${first.address}`));
  await comesTo(at(`${url}/?readPreference=secondaryPreferred`, {}, bound), 2);
});

test("a server that restarts is found again", async () => {
  const source = at(`mongodb://${first.address},${second.address}`);
  await comesTo(source, 2);
  await first.kill();
  // The secondary may or may not have noticed yet.
  expect(await outcomeOf(source)).toMatch(/^connection|is not the primary/);
  await first.start();
  await comesTo(source, 2);
});
