import type { Clock } from "../model/time.ts";
import { QueryTimeout, type Query } from "./query.ts";

export interface Attempt<T> {
  outcome: Promise<T>;
  cancel(reason: Error): void;
}

/** Runs a query under its deadline, a second time if the failure may pass and `mayRetry` agrees. */
export function attempt<T>(query: Query<T>, clock: Clock, mayRetry: () => boolean): Attempt<T> {
  const controller = new AbortController();
  const { signal } = controller;
  const run = async (): Promise<T> => {
    try {
      return await query.run(signal);
    } catch (error) {
      if (signal.aborted || !mayPass(error) || !mayRetry()) throw error;
      return query.run(signal, error);
    }
  };
  let cancel!: (reason: Error) => void;
  // The outcome does not wait for a query to heed its signal, so a library that ignores it cannot keep a slot.
  const outcome = new Promise<T>((resolve, reject) => {
    cancel = (reason): void => {
      reject(reason);
      controller.abort(reason);
    };
    run().then(resolve, reject);
  });
  const deadline = clock.after(query.timeoutMs, () => cancel(new QueryTimeout(query.timeoutMs)));
  return { outcome: outcome.finally(() => clock.cancel(deadline)), cancel };
}

function mayPass(error: unknown): error is Error {
  return error instanceof Error && "mayPass" in error && error.mayPass === true;
}
