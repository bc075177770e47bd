import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { SourceError } from "../../../src/net/errors.ts";
import { findScaler } from "../../../src/scalers/index.ts";
import { parseDsn } from "../../../src/scalers/mysql/dsn.ts";
import { isReading } from "../../../src/scalers/mysql/statement.ts";
import { azureScopeOf } from "../../../src/scalers/postgresql/security.ts";
import { keywordsOf, loginOf } from "../../../src/scalers/postgresql/connection-string.ts";
import { MAX_SESSIONS, PATIENCE_MS, SessionPool, SPARE_KEPT_MS } from "../../../src/scalers/sql/pool.ts";
import { numberIn, sampleIn } from "../../../src/scalers/sql/table.ts";
import { scriptedMysql, scriptedPostgres } from "../../support/scripted-servers.ts";
import { oneProcess, outcomeOf, serveBytes } from "../../support/stores.ts";
import { parseTrigger, problemsOf } from "../../support/triggers.ts";

const QUERY = { query: "select 1" };
const postgres = (text: string) => loginOf(keywordsOf(text));
const onPostgres = (connection: string) =>
  oneProcess()("postgresql", { ...QUERY, targetQueryValue: "1" }, { parameters: { connection } });
const onMysql = (connectionString: string) =>
  oneProcess()("mysql", { ...QUERY, queryValue: "2" }, { parameters: { connectionString } });

test.each([
  ["12", 12],
  ["-1.5e3", -1500],
  [".5", 0.5],
  ["", "not a number"],
  ["0x10", "not a number"],
  ["NaN", "not a number"],
  ["1e999", "not a number"],
  [null, "COALESCE"],
])("the value %j is %j", (text, outcome) => {
  const read = () => numberIn({ columns: 1, rows: [[text]] });
  if (typeof outcome === "number") expect(read()).toBe(outcome);
  else expect(read).toThrow(outcome);
});

test("the first of several rows is a lower bound", () => {
  const lowerBound = expect.stringContaining("several rows");
  expect(sampleIn({ columns: 1, rows: [["3"], ["4"]] })).toMatchObject({
    values: [3],
    caveat: "partial",
    lowerBound,
  });
  expect(sampleIn({ columns: 1, rows: [["3"]] })).toEqual({ values: [3], hidesHeldWork: true });
});

test.each([
  ["SELECT 1", true],
  ["\r\n-- why\r\n# and\n/* so\n */ ((select*from a))", true],
  ["with a as (select 1) select * from a", true],
  ["call backlog()", true],
  ["delete from jobs", false],
  ["/* a */ delete /* b */ select", false],
  ["--\ndelete\nselect", false],
  ["/*!set statement tx_read_only=0 for*/ select 1", false],
  ["/*M! begin not atomic */ select 1", false],
  ["select$: begin not atomic delete from jobs; end", false],
  ["/* select", false],
])("to MySQL, %j only reads: %s", (sql, reads) => expect(isReading(sql)).toBe(reads));

test.each<[string, Record<string, string>, string]>([
  ["postgresql", { connectionFromEnv: "C" }, "targetQueryValue is required"],
  ["postgresql", { targetQueryValue: "1", host: "db" }, "error: port is required"],
  ["postgresql", { targetQueryValue: "1", sslmode: "on" }, "must be one of disable"],
  ["postgresql", { host: "/tmp", port: "1", userName: "u", dbName: "d", sslmode: "disable" }, "Unix socket"],
  ["mysql", { queryValue: "1", host: "db", query: "set @a = 1; select @a" }, "query must be one statement"],
  ["mysql", { queryValue: "1" }, "host is required"],
  ["mysql", { queryValue: "1", host: "db", port: "x" }, "a number as port"],
])("%s refuses %o", (type, metadata, message) => {
  const context = { hasAuthentication: false };
  expect(problemsOf(findScaler(type)!, { ...QUERY, ...metadata }, context)).toContain(message);
});

describe("a PostgreSQL connection", () => {
  const addresses = [{ host: "db", port: 5432 }];

  test.each([
    [
      "postgres://u:p%40ss@db/shop",
      { addresses, user: "u", password: "p@ss", database: "shop", sslMode: "prefer" },
    ],
    [
      "postgresql://u:p@ss@db?sslmode=require",
      { addresses, password: "p@ss", database: "u", sslMode: "require" },
    ],
    [
      "postgres://?host=db&user=u&search_path=a&connect_timeout=1",
      { addresses, parameters: { search_path: "a" } },
    ],
    [
      "postgres://u@a:1,[::1]/d",
      {
        addresses: [
          { host: "a", port: 1 },
          { host: "::1", port: 5432 },
        ],
      },
    ],
    [
      String.raw`host = db user=u password='a \'b\\' dbname=''`,
      { addresses, password: "a 'b\\", database: "u" },
    ],
    ["postgres://u@db?ssl=true", { sslMode: "require" }],
    ["postgres://u@db?ssl=true&sslmode=prefer", { sslMode: "require" }],
    ["postgres://u@db?sslmode=verify-full&ssl=1", { sslMode: "verify-full" }],
    ["postgres://u@db?ssl=false", { sslMode: "prefer" }],
    ["host=db user=u requiressl=1", { sslMode: "require" }],
    ["host=db user=u sslrootcert=system", { sslMode: "verify-full" }],
  ])("is read from %s", (text, login) => expect(postgres(text)).toMatchObject(login));

  test.each([
    ...["sslrootcert", "sslcert", "sslkey", "passfile", "service"].map((key) => [
      `postgres://u:hunter2@db?${key}=/etc/a`,
      `names a file in ${key}`,
    ]),
    ["postgres://u:hunter2@%2Frun%2Fpostgresql/d", "Unix socket"],
    ["user=u password=hunter2", "needs a host"],
    ["host=db password=hunter2", "has no user"],
    ["postgres://u:12/hunter2@db/d", "percent-encoded"],
    ["postgres://u:12?hunter2@db/d", "percent-encoded"],
    ["postgres://u:p@ss?hunter2@db/d", "percent-encoded"],
    ["postgres://u:hunter2@db?sslMode=require", "option about TLS"],
    ["postgres://u:hunter2@db?tls=true", "option about TLS"],
    ["host=db user=u password='hunter2", "key=value"],
    ["host=db user=u sslmode=hunter2", "wrong sslmode"],
    ["postgres://u%00hunter2@db", "zero byte"],
  ])("is refused, and not repeated: %s", (text, message) => {
    expect(() => postgres(text!)).toThrow(message);
    expect(() => postgres(text!)).not.toThrow("hunter2");
  });

  test("keeps any password, in either form", () => {
    const property = fc.property(fc.string(), (password) => {
      expect(postgres(`postgres://u:${encodeURIComponent(password)}@db`).password).toBe(password);
      expect(postgres(`password='${password.replace(/['\\]/g, "\\$&")}' host=db user=u`).password).toBe(
        password,
      );
    });
    fc.assert(property, { seed: 15 });
  });

  test("with ssl=true sends nothing to a server without TLS but the request for it", async () => {
    const heard: Buffer[] = [];
    const port = await scriptedPostgres(1, heard);
    expect(await outcomeOf(onPostgres(`postgres://u:p@127.0.0.1:${port}/d?ssl=true`))).toContain(
      "does not offer TLS",
    );
    expect(heard.map(({ length }) => length)).toEqual([8]);
  });

  test.each([
    ["azure.com", "windows.net"],
    ["usgovcloudapi.net", "usgovcloudapi.net"],
    ["chinacloudapi.cn", "chinacloudapi.cn"],
  ])("under %s takes the token of that cloud", (domain, audience) => {
    expect(azureScopeOf(`a.postgres.database.${domain}`)).toBe(
      `https://ossrdbms-aad.database.${audience}/.default`,
    );
  });

  test("takes Azure's token only to Azure's servers", () => {
    // Connecting does no I/O, and nothing is read.
    const connect = (host: string, sslmode: string) => () =>
      oneProcess()(
        "postgresql",
        { ...QUERY, targetQueryValue: "1", host, port: "5432", userName: "u", dbName: "d", sslmode },
        { podIdentity: { provider: "azure-workload" } },
      );
    expect(connect("a.postgres.database.azure.com", "require")).not.toThrow();
    expect(connect("db.test", "verify-full")).toThrow("Azure identity goes only");
    expect(connect("a.postgres.database.azure.com,db.test", "require")).toThrow("Azure identity goes only");
  });
});

describe("a MySQL connection string", () => {
  test.each([
    [
      "u:p@tcp(db)/shop",
      { address: { host: "db", port: 3306 }, user: "u", database: "shop", tls: undefined },
    ],
    ["u@tcp([::1]:1)/?tls=true", { address: { host: "::1", port: 1 }, password: "", tls: { verify: true } }],
    ["u:p@(db:1)/d", { address: { host: "db", port: 1 }, password: "p" }],
    ["tcp(db:1)/d?tls=preferred", { user: "", tls: { verify: false, optional: true } }],
    ["u@tcp(db)/d?parseTime=true&time_zone=%27%2B01:00%27", { variables: ["time_zone = '+01:00'"] }],
  ])("is read from %s", (text, login) => expect(parseDsn(text).login).toMatchObject(login));

  test.each([
    "mysql://u:hunter2@db/shop",
    "mysql://u:hunter2@db",
    "u:hunter2@unix(/run/mysql.sock)/shop",
    "u:hunter2@/shop",
    "u:a/hunter2@tcp(db:3306)",
    "u:p@tcp(db)/shop?tls=hunter2",
    "u:hunter2@tcp(db)/shop?ssl-mode=REQUIRED",
    "u:hunter2@tcp(db)/shop?useSSL=true",
  ])("is refused, and not repeated: %s", (text) => {
    expect(() => parseDsn(text)).toThrow(/^connectionString (?!.*hunter2)/);
  });

  test("of a user whose login plugin upbeat lacks fails with the plugin's name", async () => {
    const port = await scriptedMysql(() => Buffer.alloc(0), { plugin: "client_ed25519" });
    expect(await outcomeOf(onMysql(`u:p@tcp(127.0.0.1:${port})/d`))).toContain("login plugin client_ed25519");
  });

  test("keeps any password", () => {
    const property = fc.property(
      fc.string(),
      (text) => parseDsn(`u:${text}@tcp(db)/d`).login.password === text,
    );
    fc.assert(property, { seed: 15 });
  });

  test.each([
    ["u:shop@tcp(db)/shop", "mysql-shop"],
    ["u:p4@tcp(db)/a.b?allowNativePasswords=true", "mysql-a-b?allowNativePasswords=true"],
    ["u@tcp(db)/shop?password=hunter2", "mysql-shop"],
    ["u:hunter2@tcp(db)/shop?a=hunter2", "mysql-shop"],
  ])("names the metric as KEDA does, but for a password: %s", async (text, name) => {
    expect(await onMysql(text).describe!(AbortSignal.abort())).toEqual([{ name, target: 2 }]);
  });

  test("is not needed to name the metric, where none can come", () => {
    const mysql = findScaler("mysql")!;
    const metadata = { ...QUERY, queryValue: "2", host: "db", dbName: "shop" };
    const { config } = parseTrigger(mysql, metadata, { hasAuthentication: false });
    expect(mysql.describe(config)).toMatchObject({ metric: { name: "mysql-shop", target: 2 } });
  });
});

describe("a server that misbehaves", () => {
  const bytes = (...parts: (string | number[] | Uint8Array)[]) =>
    Buffer.concat(parts.map((part) => Buffer.from(part as string)));
  const message = (type: string, body: Uint8Array | number[]) =>
    bytes(type, [0, 0, 0, body.length + 4], body);
  const packet = (sequence: number, body: Uint8Array | number[]) =>
    bytes([body.length, 0, 0, sequence], body);

  test("cannot have a local file from us, whatever the string allows", async () => {
    const heard: Buffer[] = [];
    const port = await scriptedMysql(() => packet(1, bytes([0xfb], import.meta.filename)), { heard });
    expect(await outcomeOf(onMysql(`u@tcp(127.0.0.1:${port})/d?allowAllFiles=true`))).toContain(
      "no local file",
    );
    const LOCAL_FILES = 0x80;
    expect(heard[0]![4]! & LOCAL_FILES).toBe(0);
    expect(Buffer.concat(heard).includes("fast-check")).toBe(false);
  });

  test("as MySQL, fails the read and not the process", async () => {
    let answer = Buffer.alloc(0);
    const port = await scriptedMysql(() => answer);
    const body = fc.array(fc.constantFrom(0, 1, 3, 0xfb, 0xfc, 0xfe, 0xff), { maxLength: 12 });
    const property = fc.asyncProperty(fc.array(body, { maxLength: 5 }), async (bodies) => {
      answer = bytes(...bodies.map((one, at) => packet(at + 1, one)));
      expect(await outcomeOf(onMysql(`u@tcp(127.0.0.1:${port})/d`), 60)).toBeTypeOf("string");
    });
    await fc.assert(property, { seed: 15, numRuns: 60 });
  });

  test.each([
    ["an unfinished error", message("E", [77, 97, 0])],
    ["a row that points backwards", message("D", [127, 255, 255, 255, 255, 252])],
  ])("cannot hold the event loop with %s", async (_, reply) => {
    const port = await serveBytes((socket) => socket.on("data", () => socket.write(reply)));
    expect(await outcomeOf(onPostgres(`postgres://u@127.0.0.1:${port}?sslmode=disable`))).toContain(
      "malformed",
    );
  });

  test("as PostgreSQL, fails the read and not the process", async () => {
    let replies: Buffer[] = [];
    const port = await serveBytes((socket) => socket.on("data", () => socket.write(replies.shift() ?? "")));
    const any = fc.tuple(fc.constantFrom(..."RTDCZEGsIK1"), fc.array(fc.constantFrom(0, 1, 10, 255)));
    const property = fc.asyncProperty(
      fc.boolean(),
      fc.array(any, { maxLength: 5 }),
      async (admits, parts) => {
        const welcome = bytes(message("R", [0, 0, 0, 0]), message("Z", [73]));
        replies = [...(admits ? [welcome] : []), bytes(...parts.map(([type, body]) => message(type, body)))];
        const source = onPostgres(`postgres://u:p@127.0.0.1:${port}?sslmode=disable`);
        expect(await outcomeOf(source, 40)).toBeTypeOf("string");
      },
    );
    await fc.assert(property, { seed: 15, numRuns: 60 });
  });
});

describe("the sessions of one database", () => {
  async function world() {
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    const sessions: { alive: boolean }[] = [];
    const server = { full: false };
    const pool = await SessionPool.open("db:1", async () => {
      if (server.full) throw new SourceError("throttled", "full");
      const session = {
        alive: true,
        end: async () => void (session.alive = false),
        async query(ms: string) {
          await new Promise((resolve) => setTimeout(resolve, Number(ms)));
          return { columns: ms === "0" ? 0 : 1, rows: [] };
        },
      };
      sessions.push(session);
      return session;
    });
    const outcomes: string[] = [];
    const ask = (ms: number, signal = new AbortController().signal) =>
      void pool.query(`${ms}`, signal).then(
        () => outcomes.push(`${ms}`),
        (error: SourceError) => outcomes.push(error.kind),
      );
    return {
      pool,
      server,
      outcomes,
      ask,
      open: () => sessions.filter(({ alive }) => alive).length,
      sessions,
    };
  }
  const pass = (ms: number) => vi.advanceTimersByTimeAsync(ms);

  test("are one while queries are quick", async () => {
    const { ask, outcomes, sessions } = await world();
    for (let i = 0; i < 40; i++) ask(5);
    await pass(1000);
    expect([outcomes.length, sessions.length]).toEqual([40, 1]);
  });

  test("grow past a slow query, and shrink again", async () => {
    const { ask, outcomes, open } = await world();
    ask(9000);
    ask(5);
    await pass(PATIENCE_MS + 5);
    expect([outcomes, open()]).toEqual([["5"], 2]);
    await pass(9000 + SPARE_KEPT_MS);
    ask(5);
    await pass(5);
    expect(open()).toBe(1);
  });

  test("are bounded, and all end with the pool", async () => {
    const { pool, ask, open } = await world();
    for (let i = 0; i < 100; i++) ask(60_000);
    await pass(59_000);
    expect(open()).toBe(MAX_SESSIONS);
    await pool.close();
    expect(open()).toBe(0);
  });

  test("end at a query's deadline, and after a statement that gives no column", async () => {
    const { ask, outcomes, sessions } = await world();
    const deadline = new AbortController();
    ask(9000, deadline.signal);
    ask(9000, deadline.signal);
    await pass(1);
    deadline.abort();
    ask(0);
    await pass(PATIENCE_MS + 5);
    expect([outcomes, sessions.map(({ alive }) => alive)]).toEqual([
      ["timeout", "0"],
      [false, false],
    ]);
  });

  test("serve on while the server takes no more, and give its refusal once none is left", async () => {
    const { ask, outcomes, server, sessions } = await world();
    server.full = true;
    ask(1000);
    ask(5);
    await pass(2000);
    sessions[0]!.alive = false;
    ask(5);
    await pass(5);
    expect(outcomes).toEqual(["1000", "5", "throttled"]);
  });
});
