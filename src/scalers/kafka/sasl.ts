import type { SASLOptions } from "@platformatic/kafka";
import type { Access } from "./login.ts";

// Kafka allows 16,384. Many more would keep a thread from looking up names.
const MAX_SCRAM_ITERATIONS = 65_536;

type Library = typeof import("./library.ts");
type Login = NonNullable<Access["login"]>;
type Authenticate = NonNullable<SASLOptions["authenticate"]>;

function authenticatorOf(login: Login, { saslOAuthBearer, saslPlain, saslScramSha }: Library): Authenticate {
  const { defaultCrypto } = saslScramSha;
  const hi: typeof defaultCrypto.hi = async (definition, secret, salt, iterations) => {
    if (iterations <= MAX_SCRAM_ITERATIONS) return defaultCrypto.hi(definition, secret, salt, iterations);
    throw new Error("too many iterations");
  };
  return (_mechanism, connection, api, _username, _password, _token, done) => {
    if (login.mechanism === "OAUTHBEARER") {
      return saslOAuthBearer.authenticate(api, connection, login.token, login.extensions, done);
    }
    const { mechanism, username, password } = login;
    if (mechanism === "PLAIN") return saslPlain.authenticate(api, connection, username, password, done);
    const algorithm = mechanism === "SCRAM-SHA-256" ? "SHA-256" : "SHA-512";
    saslScramSha.authenticate(api, connection, algorithm, username, password, { ...defaultCrypto, hi }, done);
  };
}

/**
 * The session's life goes to `onSession`, and the library is told of none, so it never logs in again on the
 * same connection. Its timer for that overflows past 31 days, and MSK refuses a session name that has changed.
 */
export function saslOf(login: Login, library: Library, onSession: (lifeMs: number) => void): SASLOptions {
  const authenticate = authenticatorOf(login, library);
  return {
    mechanism: login.mechanism,
    authenticate: (mechanism, connection, api, username, password, token, done) =>
      authenticate(mechanism, connection, api, username, password, token, (error, reply) => {
        if (reply && reply.sessionLifetimeMs > 0) onSession(Number(reply.sessionLifetimeMs));
        done(error, reply && { ...reply, sessionLifetimeMs: 0n });
      }),
    // A token's refusal comes as a challenge, with no error code.
    authBytesValidator: (bytes, done) =>
      done(login.mechanism === "OAUTHBEARER" && bytes.length > 0 ? new Error("refused") : null, bytes),
  };
}
