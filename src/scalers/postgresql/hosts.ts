import type { Dialer } from "../../net/dialer.ts";
import { SourceError } from "../../net/errors.ts";
import { firstAnswer } from "../../net/first-answer.ts";
import { spell, type HostPort } from "../../net/host-port.ts";
import type { Session } from "../sql/pool.ts";
import type { Login } from "./connection-string.ts";
import { NoTls } from "./failure.ts";
import { openSession, type PostgresSession } from "./session.ts";

const WRITABLE = "current_setting('transaction_read_only') = 'off'";
const CONDITIONS = {
  "read-write": WRITABLE,
  "read-only": `not ${WRITABLE}`,
  primary: "not pg_is_in_recovery()",
  standby: "pg_is_in_recovery()",
  "prefer-standby": "pg_is_in_recovery()",
};

/** `prefer` and `allow` try the other way if the server, or its pg_hba.conf, turns the first one down. */
async function withSslMode(dialer: Dialer, address: HostPort, login: Login): Promise<PostgresSession> {
  const { sslMode } = login;
  const secure = sslMode !== "disable" && sslMode !== "allow";
  try {
    return await openSession(dialer, address, login, secure);
  } catch (error) {
    const turnedDown = error instanceof NoTls || (error as Error).message.includes("(28000)");
    if (!turnedDown || (sslMode !== "prefer" && sslMode !== "allow")) throw error;
    return openSession(dialer, address, login, !secure);
  }
}

async function checkKind(session: PostgresSession, address: HostPort, { sessionKind }: Login): Promise<void> {
  if (sessionKind === "any" || (await session.holds(CONDITIONS[sessionKind]))) return;
  throw new SourceError(
    "serverError",
    `${spell(address)} is not ${sessionKind}, as target_session_attrs asks`,
  );
}

/** A session on the first host that answers and is of the kind wanted. */
export async function openOnAnyHost(dialer: Dialer, login: Login): Promise<Session> {
  let taken = false;
  try {
    return await firstAnswer(login.addresses, dialer.signal, async (address) => {
      const session = await withSslMode(dialer, address, login);
      try {
        await checkKind(session, address, login);
        if (taken) throw new SourceError("connection", "another host answered first");
        taken = true;
        return session;
      } catch (error) {
        void session.end();
        throw error;
      }
    });
  } catch (error) {
    taken = true;
    if (login.sessionKind !== "prefer-standby") throw error;
    return openOnAnyHost(dialer, { ...login, sessionKind: "any" });
  }
}
