import { createHash, createHmac, pbkdf2, randomBytes } from "node:crypto";
import { promisify } from "node:util";
import { badReply } from "../../net/errors.ts";
import type { Deployment } from "./connection-string.ts";
import type { Reply, Session } from "./session.ts";

/** MongoDB uses 15,000. Each takes time on a thread that DNS look-ups share. */
export const MAX_SCRAM_ITERATIONS = 200_000;
const LEAST_ITERATIONS = 4096;

function fieldsIn({ payload }: Reply): Partial<Record<string, string>> {
  const parts = Buffer.isBuffer(payload) ? payload.toString().split(",") : [];
  return Object.fromEntries(parts.map((part) => [part.slice(0, 1), part.slice(2)]));
}

/** RFC 5802. */
async function scram(
  session: Session,
  mechanism: string,
  source: string,
  username: string,
  password: string,
): Promise<void> {
  const hash = mechanism === "SCRAM-SHA-1" ? "sha1" : "sha256";
  const hmac = (key: Buffer, text: string): Buffer => createHmac(hash, key).update(text).digest();
  const nonce = randomBytes(24).toString("base64");
  const opening = `n=${username.replaceAll("=", "=3D").replaceAll(",", "=2C")},r=${nonce}`;
  const challenge = await session.run(source, {
    saslStart: 1,
    mechanism,
    payload: Buffer.from(`n,,${opening}`),
    options: { skipEmptyExchange: true },
  });
  const { r: bothNonces = "", s: salt = "", i } = fieldsIn(challenge);
  const iterations = Number(i);
  if (
    !bothNonces.startsWith(nonce) ||
    !(Number.isInteger(iterations) && iterations >= LEAST_ITERATIONS && iterations <= MAX_SCRAM_ITERATIONS)
  ) {
    badReply(`${session.peer} sent an unsafe challenge for the login`);
  }
  const secret =
    hash === "sha1"
      ? createHash("md5").update(`${username}:mongo:${password}`).digest("hex")
      : password.normalize("NFKC");
  const salted = await promisify(pbkdf2)(
    secret,
    Buffer.from(salt, "base64"),
    iterations,
    hash === "sha1" ? 20 : 32,
    hash,
  );
  const [key, closing] = [hmac(salted, "Client Key"), `c=biws,r=${bothNonces}`];
  const transcript = [opening, String(challenge.payload), closing].join();
  const proof = hmac(createHash(hash).update(key).digest(), transcript).map(
    (byte, at) => byte ^ (key[at] ?? 0),
  );
  const go = (text: string): Promise<Reply> =>
    session.run(source, {
      saslContinue: 1,
      conversationId: challenge.conversationId,
      payload: Buffer.from(text),
    });
  const verdict = await go(`${closing},p=${Buffer.from(proof).toString("base64")}`);
  if (fieldsIn(verdict).v !== hmac(hmac(salted, "Server Key"), transcript).toString("base64")) {
    badReply(`${session.peer} did not prove that it knows the password`);
  }
  if (!verdict.done) await go("");
}

/** `offered` are the mechanisms that the server has for the user. */
export async function logIn(session: Session, deployment: Deployment, offered: unknown): Promise<unknown> {
  const { username, password, authSource, database } = deployment;
  const {
    mechanism = Array.isArray(offered) && offered.includes("SCRAM-SHA-256") ? "SCRAM-SHA-256" : "SCRAM-SHA-1",
  } = deployment;
  if (mechanism === "MONGODB-X509") return session.run("$external", { authenticate: 1, mechanism });
  if (username === undefined) return undefined;
  if (mechanism !== "PLAIN") return scram(session, mechanism, authSource ?? database, username, password);
  return session.run(authSource ?? "$external", {
    saslStart: 1,
    mechanism,
    payload: Buffer.from(`\0${username}\0${password}`),
  });
}
