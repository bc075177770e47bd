import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { Mysql } from "../../dev/servers/mysql.ts";
import { issueCertificate } from "../../dev/cluster/pki.ts";
import { eventually } from "../../dev/machine/wait.ts";
import { comesTo, oneProcess, outcomeOf, sampleOf } from "../support/stores.ts";

let server: Mysql;

beforeAll(async () => {
  server = await Mysql.start();
  const users = ["app", "busy", "rotated"].map(
    (user) => `create user ${user} identified by 'hunter@/2'; grant all on shop.* to ${user};`,
  );
  await server.sql(`create database shop; use shop; ${users.join("")}
    create table jobs (id int); insert into jobs values (1), (2), (3), (4); create table locked (id int);
    create procedure backlog() select count(*) from jobs;
    create function purged() returns int deterministic begin delete from jobs; return 0; end;
    create procedure emptied() begin commit; delete from jobs; select 0; end;
    create procedure shifted() begin set div_precision_increment = 0, transaction_read_only = off; select 0; end`);
});
afterAll(() => server.remove());

const dsn = (options = "", login = "app:hunter@/2", host = "127.0.0.1") =>
  `${login}@tcp(${host}:${server.port})/shop?${options}`;

function trigger(query: string, connectionString = dsn(), more = {}, connect = oneProcess()) {
  return connect("mysql", { query, queryValue: "1" }, { parameters: { connectionString, ...more } });
}

test.each([
  ["select count(*) from jobs", 4],
  ["select avg(id) from jobs;", 2.5],
  ["select '2.5' where '?' = '?'", 2.5],
  ["call backlog()", 4],
  ["select id from jobs where false", "no row"],
  ["select sum(id) from jobs where false", "NULL"],
  ["select 1, 2", "2 columns"],
  ["select now()", "not a number"],
  ["select 1; select 2", "error in your SQL syntax"],
  ["select count(*) from nothing", "Table 'shop.nothing' doesn't exist"],
  ["select repeat('1', 99) from jobs a, jobs b, jobs c, jobs d, jobs e, jobs f", "over 64 KiB"],
  ["select repeat('1', 50000000)", "over 64 KiB"],
  ["select purged()", "read-only"],
  ["call emptied()", "read-only"],
  ["with a as (select 1) delete from jobs", "read-only"],
  ["select 1; set session transaction read write; delete from jobs", "error in your SQL syntax"],
])("%s gives %j, and the next query is none the worse", async (query, outcome) => {
  const connect = oneProcess();
  const read = (sql: string) =>
    outcomeOf(trigger(sql, dsn("multiStatements=true&transaction_read_only=0"), {}, connect));
  expect(await read(query)).toEqual(typeof outcome === "number" ? outcome : expect.stringContaining(outcome));
  expect(await read("select count(*) from jobs")).toBe(4);
});

test("a query leaves no variable, lock or setting in the session", async () => {
  const connect = oneProcess();
  const read = (sql: string) => outcomeOf(trigger(sql, dsn("div_precision_increment=1"), {}, connect));
  const id = await read("select connection_id()");
  expect(await read("select (@a := 5) + get_lock('mine', 0)")).toBe(6);
  expect(await read("select coalesce(@a, 0) + is_free_lock('mine')")).toBe(1);
  expect(await read("call shifted()")).toBe(0);
  expect(await read("select 2 / 3 + char_length('é') + @@transaction_read_only")).toBe(2.7);
  expect(await read("select connection_id()")).toBe(id);
});

test("several rows give the first, as a lower bound", async () => {
  const sample = await sampleOf(trigger("select id from jobs order by id desc"));
  expect(sample).toMatchObject({
    values: [4],
    active: true,
    lowerBound: expect.stringContaining("several rows"),
  });
});

test("takes separate keys, and judges activity where the credentials name the metric", async () => {
  const keys = {
    host: "127.0.0.1",
    port: `${server.port}`,
    usernameFromEnv: "U",
    query: "select count(*) from jobs",
  };
  const setting = { parameters: { password: "hunter@/2", dbName: "shop" }, environment: { U: "app" } };
  const read = (activationQueryValue: string) =>
    sampleOf(oneProcess()("mysql", { ...keys, queryValue: "1", activationQueryValue }, setting));
  expect([await read("3.5"), await read("4")]).toEqual(
    [true, false].map((active) => ({ values: [4], active, hidesHeldWork: true })),
  );
});

test("sets the string's variables", async () => {
  expect(await outcomeOf(trigger("select 2 / 3", dsn("parseTime=true&div_precision_increment=1")))).toBe(0.7);
  expect(await outcomeOf(trigger("select 1", dsn("private=1")))).toMatch(/^rejected: (?!.*private)/);
});

test("sees new rows, although the string turns autocommit off", async () => {
  await server.sql("create table shop.growing (id int)");
  const source = trigger("select count(*) from growing", dsn("autocommit=0"));
  expect(await outcomeOf(source)).toBe(0);
  await server.sql("insert into shop.growing values (1)");
  expect(await outcomeOf(source)).toBe(1);
});

test("a query that waits for a lock fails alone, and the server has the deadline too", async () => {
  const [connect, holder] = [oneProcess(), await server.session()];
  onTestFinished(() => holder.end());
  await holder.query("lock tables shop.locked write");
  const read = (query: string) => trigger(query, dsn("", "busy:hunter@/2"), {}, connect);
  const waiters = () =>
    server.sql("select count(*) from information_schema.processlist where state like '%lock'");
  const deadline = new AbortController();
  const waiting = read("select count(*) from locked")
    .read(deadline.signal, [])
    .catch(({ kind }) => kind);
  await eventually(async () => expect(await waiters()).toBe(1));
  expect(await outcomeOf(read("select @@max_execution_time"))).toBe(10_000);
  deadline.abort();
  expect(await waiting).toBe("timeout");
  await eventually(async () => expect(await waiters()).toBe(0));
});

test("triggers share a session", async () => {
  const connect = oneProcess();
  const id = (n: number) => outcomeOf(trigger(`select connection_id() /* ${n} */`, dsn(), {}, connect));
  expect(await id(1)).toBeTypeOf("number");
  expect(await id(2)).toBe(await id(3));
});

test("falls back to plain text only where the string allows it", async () => {
  expect(await outcomeOf(trigger("select 1", dsn("tls=preferred")))).toBe(1);
  expect(await outcomeOf(trigger("select 1", dsn("tls=skip-verify")))).toContain("does not offer TLS");
});

test("heals after a restart, takes up a rotated password, and speaks TLS", async () => {
  const [connect, ca] = [oneProcess({ lookup: async () => ["127.0.0.1"] }), await issueCertificate("ca")];
  const using = (password: string) => trigger("select 1", dsn("", `rotated:${password}`), {}, connect);
  const source = using("hunter@/2");
  expect(await outcomeOf(source)).toBe(1);
  await server.kill();
  expect(await outcomeOf(source)).toMatch(/^connection/);
  server.offerTls(await issueCertificate("mysql", { signer: ca }));
  await server.start();
  await comesTo(source, 1);

  const id = await server.sql("select id from information_schema.processlist where user = 'rotated'");
  await server.sql(`alter user rotated identified by 'new' require ssl; kill ${id}`);
  await eventually(async () => expect(await outcomeOf(source)).toMatch(/^unauthorized/));
  const read = (tls: string, host: string, more = {}, query = "select 1") =>
    outcomeOf(trigger(query, dsn(`tls=${tls}`, "rotated:new", host), more, connect));
  expect(await read("true", "127.0.0.1", { ca: ca.cert })).toBe(1);
  expect(await read("true", "db.test", { ca: ca.cert })).toContain("for another name");
  expect(await read("true", "127.0.0.1")).toContain("not trusted");
  expect(await read("skip-verify", "db.test")).toBe(1);
  expect(await read("preferred", "db.test", {}, "select repeat('1', 50000000)")).toContain("over 64 KiB");
});
