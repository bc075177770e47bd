import { EJSON } from "bson";
import type { Sample } from "../../model/result.ts";
import type { Dialer } from "../../net/dialer.ts";
import { SourceError } from "../../net/errors.ts";
import { Sessions } from "../../net/sessions.ts";
import { emptySample, listAt, numberAt } from "../base/replies.ts";
import type { EmptyRule } from "../empty.ts";
import { DEFAULT_TIMEOUT_MS } from "../http-fields.ts";
import type { Deployment } from "./connection-string.ts";
import { openSession, withRecords } from "./discovery.ts";
import type { Session } from "./session.ts";

export interface Question {
  database: string;
  collection: string;
  /** Extended JSON. */
  filter: string;
  whenMissing: EmptyRule;
}

function filterIn(text: string): unknown {
  try {
    return EJSON.parse(text, { relaxed: false });
  } catch {
    throw new SourceError(
      "rejected",
      "the query is not valid Extended JSON; check values such as $oid and $date",
    );
  }
}

export interface Client {
  count(question: Question, signal: AbortSignal): Promise<Sample>;
}

export async function openClient(dialer: Dialer, written: Deployment): Promise<Client> {
  const [seed] = written.seeds;
  // The guard may refuse the name before anything is looked up. That it has no address of its own is usual.
  if (written.isSrv && seed)
    await dialer
      .vet(seed.host, seed.port)
      .catch((error: SourceError) => error.kind === "forbidden" && Promise.reject(error));
  const deployment = written.isSrv ? await withRecords(written) : written;
  const open = (signal: AbortSignal): Promise<Session> => openSession(dialer, deployment, signal);
  const sessions = new Sessions(await open(dialer.signal), open);
  const { readPreference, isDirect } = deployment;
  const mode = isDirect && readPreference === "primary" ? "primaryPreferred" : readPreference;

  function count(
    { database, collection, filter, whenMissing }: Question,
    signal: AbortSignal,
  ): Promise<Sample> {
    const pipeline = [{ $match: filterIn(filter) }, { $group: { _id: 1, n: { $sum: 1 } } }];
    return sessions.use(signal, async (session) => {
      const options = { cursor: {}, maxTimeMS: DEFAULT_TIMEOUT_MS, $readPreference: { mode } };
      const rowsOf = async (command: object): Promise<unknown[]> =>
        listAt(await session.run(database, { ...command, ...options }), "cursor", "firstBatch");
      const [group] = await rowsOf({ aggregate: collection, pipeline });
      if (group) return { values: [numberAt(group, "n")] };
      // A misspelt collection counts 0 too. Any user may list those that they can read, though not on every imitation.
      const listing = {
        listCollections: 1,
        filter: { name: collection },
        nameOnly: true,
        authorizedCollections: true,
      };
      const exists = await rowsOf(listing).then(
        (names) => names.length > 0,
        (error: SourceError) => error.kind === "rejected" || Promise.reject(error),
      );
      return exists
        ? { values: [0] }
        : emptySample(
            whenMissing,
            "the collection does not exist; correct dbName and collection, or create it",
          );
    });
  }
  return { count };
}
