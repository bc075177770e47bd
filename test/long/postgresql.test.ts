import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { issueCertificate, type KeyPair } from "../../dev/cluster/pki.ts";
import { freePort } from "../../dev/machine/ports.ts";
import { Postgres } from "../../dev/servers/postgres.ts";
import { eventually } from "../../dev/machine/wait.ts";
import { comesTo, oneProcess, outcomeOf } from "../support/stores.ts";
import { serve } from "../support/triggers.ts";

const IS_SECURE = "select ssl::int from pg_stat_ssl where pid = pg_backend_pid()";
let [server, ca] = [] as unknown as [Postgres, KeyPair];

beforeAll(async () => {
  ca = await issueCertificate("ca");
  const rules = [
    "hostssl all plain all reject",
    "hostnossl all secure all reject",
    "host all azure all password",
  ];
  server = await Postgres.start({ tls: await issueCertificate("postgres", { signer: ca }), rules });
  const users = ["app", "plain", "secure", "azure", "busy", "rotated"];
  await server.sql(`${users.map((user) => `create user ${user} password 'hunter2';`).join("")}
    create table jobs as select generate_series(1, 14) id; create table locked(); create schema other;
    create table other.jobs as select 1 id; grant usage on schema other to public;
    grant all on jobs, locked, other.jobs to public`);
});
afterAll(() => server.remove());
afterEach(() => void vi.unstubAllEnvs());

const url = (options = "", login = "app:hunter2", host = "127.0.0.1") =>
  `postgres://${login}@${host}:${server.port}/postgres?${options}`;

function trigger(query: string, connection = url(), more = {}, connect = oneProcess()) {
  return connect("postgresql", { query, targetQueryValue: "1" }, { parameters: { connection, ...more } });
}

const sessionsOf = async (user: string) =>
  Number(await server.sql(`select count(*) from pg_stat_activity where usename = '${user}'`));

test.each([
  ["select count(*) from jobs", 14],
  ["select avg(id) from jobs;", 7.5],
  ["select '2.5'::text", 2.5],
  ["select id from jobs where false", "no row"],
  ["select sum(id) from jobs where false", "NULL"],
  ["select 1, 2", "2 columns"],
  ["select true", "not a number"],
  ["select 1; select 2", "multiple commands"],
  ["select count(*) from nothing", 'relation "nothing" does not exist'],
  ["select hunter2", '"[hidden]" does not exist'],
  ["select 'private'::text::int", "(22P02); the query met a value"],
  ["select generate_series(1, 1e12)", "over 64 KiB"],
  ["select repeat('1', 50000000)", "over 64 KiB"],
  ["copy (select 1) to stdout", "0 columns"],
  ["with gone as (delete from jobs returning 1) select count(*) from gone", "read-only"],
  ["do $$ begin commit; delete from jobs; end $$", "(2D000)"],
  ["do $$ begin set transaction read write; delete from jobs; end $$", "(25001)"],
  ["select length(set_config('transaction_read_only', 'off', false))", "(25001)"],
  ["set session characteristics as transaction read write", "0 columns"],
  ["commit", "0 columns"],
  ["select length(set_config('search_path', 'other', false))", 5],
])("%s gives %j, and the next query is none the worse", async (query, outcome) => {
  const connect = oneProcess();
  const read = (sql: string) => outcomeOf(trigger(sql, url(), {}, connect));
  expect(await read(query)).toEqual(typeof outcome === "number" ? outcome : expect.stringContaining(outcome));
  expect(await read("select count(*) from jobs")).toBe(14);
});

test("takes separate keys, pairs, and parameters for the server", async () => {
  const keys = {
    host: "127.0.0.1",
    port: `${server.port}`,
    userName: "app",
    dbName: "postgres",
    sslmode: "disable",
  };
  const metadata = {
    query: "select count(*) from jobs",
    targetQueryValue: "1",
    passwordFromEnv: "P",
    ...keys,
  };
  expect(await outcomeOf(oneProcess()("postgresql", metadata, { environment: { P: "hunter2" } }))).toBe(14);
  const pairs = `host=127.0.0.1 port=${server.port} user=app password=hunter2 dbname=postgres search_path=other`;
  expect(await outcomeOf(trigger(metadata.query, pairs))).toBe(1);
});

test.each([
  ["disable", "app", "db.test", false, 0],
  ["prefer", "app", "db.test", false, 1],
  ["prefer", "plain", "db.test", false, 0],
  ["allow", "app", "db.test", false, 0],
  ["allow", "secure", "db.test", false, 1],
  ["require", "app", "db.test", false, 1],
  ["require", "plain", "db.test", false, "pg_hba.conf"],
  ["verify-ca", "app", "db.test", true, 1],
  ["verify-ca", "app", "db.test", false, "not trusted"],
  ["disable&ssl=true", "app", "db.test", false, 1],
  ["verify-full", "app", "127.0.0.1", true, 1],
  ["verify-full", "app", "db.test", true, "for another name"],
  ["require&sslnegotiation=direct&channel_binding=require", "app", "db.test", false, 1],
  ["disable&channel_binding=require", "app", "db.test", false, "channel_binding"],
  ["require&channel_binding=require", "azure", "db.test", false, "channel_binding"],
])("sslmode=%s as %s at %s (CA given: %s) gives %j", async (mode, user, host, withCa, outcome) => {
  const connect = oneProcess({ lookup: async () => ["127.0.0.1"] });
  const source = trigger(
    IS_SECURE,
    url(`sslmode=${mode}`, `${user}:hunter2`, host),
    withCa && { ca: ca.cert },
    connect,
  );
  expect(await outcomeOf(source)).toEqual(
    typeof outcome === "number" ? outcome : expect.stringContaining(outcome),
  );
});

test("where the name is not checked, only the trigger's own CA is trusted", async () => {
  const folder = join(server.folder, "roots");
  mkdirSync(folder);
  writeFileSync(join(folder, "ca.pem"), ca.cert);
  const connect = oneProcess({ lookup: async () => ["127.0.0.1"], caDirectories: [folder] });
  const read = (mode: string, host: string, more = {}) =>
    outcomeOf(trigger(IS_SECURE, url(`sslmode=${mode}`, undefined, host), more, connect));
  const own = { ca: (await issueCertificate("own")).cert };
  expect(await read("verify-ca", "db.test", own)).toContain("not trusted");
  expect(await read("require", "db.test", own)).toContain("not trusted");
  expect(await read("verify-ca", "db.test")).toContain("for another name");
  expect(await read("verify-ca", "127.0.0.1")).toBe(1);
  expect(await read("verify-full", "127.0.0.1", own)).toBe(1);
});

test("of several hosts, uses one that is up, allowed and of the kind asked for", async () => {
  const hosts = `127.0.0.1:${await freePort()},127.0.0.1`;
  const read = (kind: string) =>
    outcomeOf(trigger("select 1", url(`target_session_attrs=${kind}`, undefined, hosts)));
  expect([await read("read-write"), await read("prefer-standby")]).toEqual([1, 1]);
  expect(await read("standby")).toContain("is not standby");
  const guarded = trigger("select 1", url(), {}, oneProcess({ allowedSources: ["db.test"] }));
  expect(await outcomeOf(guarded)).toMatch(/^forbidden/);
});

test("uses none of upbeat's own variables and files", async () => {
  writeFileSync(join(server.folder, "pgpass"), "*:*:*:*:hunter2\n", { mode: 0o600 });
  vi.stubEnv("PGPASSFILE", join(server.folder, "pgpass"));
  expect(await outcomeOf(trigger("select 1", url("", "app")))).toContain("the trigger has none");
  vi.stubEnv("PGPASSWORD", "hunter2").stubEnv("PGOPTIONS", "-c search_path=other");
  expect(await outcomeOf(trigger("select 1", url("", "app")))).toContain("the trigger has none");
  expect(await outcomeOf(trigger("select count(*) from jobs"))).toBe(14);
});

test("logs in with a token of Azure's workload identity, from a mock of its sign-in host", async () => {
  const forms: URLSearchParams[] = [];
  const entra: string = await serve(
    async (request, response) => {
      forms.push(new URLSearchParams(await text(request)));
      const endpoints = {
        token_endpoint: `${entra}/tenant/token`,
        authorization_endpoint: `${entra}/tenant/a`,
      };
      const token = { access_token: "hunter2", token_type: "Bearer", expires_in: 3600 };
      response.end(
        JSON.stringify({ issuer: `${entra}/tenant/v2.0`, jwks_uri: entra, ...endpoints, ...token }),
      );
    },
    await issueCertificate("entra", { signer: ca }),
  );
  writeFileSync(join(server.folder, "token"), "federated");
  for (const name of Object.keys(process.env)) if (/^AZURE_|_PROXY$/i.test(name)) vi.stubEnv(name, undefined);
  vi.stubEnv("AZURE_AUTHORITY_HOST", entra).stubEnv("AZURE_TENANT_ID", "tenant");
  vi.stubEnv("AZURE_FEDERATED_TOKEN_FILE", join(server.folder, "token")).stubEnv(
    "NODE_TLS_REJECT_UNAUTHORIZED",
    "0",
  );
  const keys = {
    host: "127.0.0.1",
    port: `${server.port}`,
    userName: "azure",
    dbName: "postgres",
    sslmode: "require",
  };
  const read = (more: object, parameters = {}) => {
    const connect = oneProcess({ identityRecipients: ["127.0.0.1"], lookup: async () => ["127.0.0.1"] });
    const podIdentity = { provider: "azure-workload", identityId: "client" } as const;
    const metadata = { query: "select 4", targetQueryValue: "1", ...keys, ...more };
    return outcomeOf(connect("postgresql", metadata, { podIdentity, parameters }));
  };
  expect(await read({})).toBe(4);
  expect(forms.at(-1)!.get("scope")).toContain("https://ossrdbms-aad.database.windows.net/.default");

  // Under Azure's own names, which lead to loopback here, only a usual root's certificate will do.
  const host = "a.postgres.database.chinacloudapi.cn";
  for (const sslmode of ["disable", "prefer", "require"])
    expect(await read({ host, sslmode })).toContain("not trusted");
  expect(await read({ host, sslmode: "verify-ca" }, { ca: ca.cert })).toContain("not trusted");
  expect(forms.at(-1)!.get("scope")).toContain("https://ossrdbms-aad.database.chinacloudapi.cn/.default");
});

test("a query that waits for a lock fails alone, and leaves no process behind", async () => {
  const [connect, holder] = [oneProcess(), await server.session()];
  onTestFinished(() => holder.end());
  await holder.query("begin; lock table locked");
  const [stuck, free] = ["locked", "jobs"].map((table) =>
    trigger(`select count(*) from ${table}`, url("", "busy:hunter2"), {}, connect),
  );
  const waiters = async () => Number(await server.sql("select count(*) from pg_locks where not granted"));
  for (const withOthers of [true, false]) {
    const deadline = new AbortController();
    const waiting = expect(stuck!.read(deadline.signal, [])).rejects.toMatchObject({ kind: "timeout" });
    await eventually(async () => expect(await waiters()).toBe(1));
    if (withOthers) expect(await outcomeOf(free!)).toBe(14);
    deadline.abort();
    await waiting;
    await eventually(async () => expect(await waiters()).toBe(0));
  }
  await holder.query("commit");
  expect(await outcomeOf(stuck!)).toBe(0);
});

test("triggers share a session, but not its transaction, settings or locks", async () => {
  const connect = oneProcess();
  const read = (query: string) => outcomeOf(trigger(query, url("", "plain:hunter2"), {}, connect));
  await read("set search_path = other");
  const id = await read("select pg_backend_pid()");
  await read("select count(*) from pg_advisory_lock(1), set_config('search_path', 'other', false)");
  await read("select 1 / (count(*) - 1) from pg_advisory_lock(2)");
  expect(await read("select count(*) from pg_locks where locktype = 'advisory'")).toBe(0);
  expect(await read("select pg_backend_pid()")).toBe(id);
  for (let i = 0; i < 50; i++) expect(await read(`select count(*) + ${i} from jobs`)).toBe(14 + i);
  await eventually(async () => expect(await sessionsOf("plain")).toBe(1));
});

test("heals after a restart, and takes up a rotated password", async () => {
  const connect = oneProcess();
  const using = (password: string) => trigger("select 1", url("", `rotated:${password}`), {}, connect);
  const source = using("hunter2");
  expect(await outcomeOf(source)).toBe(1);
  await server.kill();
  expect(await outcomeOf(source)).toMatch(/^connection/);
  await server.start();
  await comesTo(source, 1);
  await server.sql(`alter user rotated password 'new';
    select pg_terminate_backend(pid) from pg_stat_activity where usename = 'rotated'`);
  await eventually(async () => expect(await outcomeOf(source)).toMatch(/^unauthorized/));
  expect(await outcomeOf(using("new"))).toBe(1);
});
