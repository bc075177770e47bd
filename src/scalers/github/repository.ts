// The calls to GitHub's API.
import type { HttpService } from "../../identity/http-service.ts";
import type { SourceError } from "../../net/errors.ts";
import { valueAt } from "../../net/json.ts";
import { listAll, type Listing } from "../base/listings.ts";
import { itemsAt, listAt, numberAt } from "../base/replies.ts";

// A job's steps are listed too, so a full page of 100 could pass the limit on a reply's values.
const PAGE_SIZE = { runs: 100, jobs: 50, repositories: 100 };
/** GitHub lists no more of one status. */
const MOST_RUNS = 1000;

/** The unfinished jobs of one repository. */
export interface Work extends Omit<Listing<never>, "items"> {
  /** Each job's labels, in lower case, by its run. */
  runs: Map<number, string[][]>;
  isWhole: boolean;
}

/** `pick` leaves an item out by giving undefined. */
async function list<Item>(
  api: HttpService,
  path: string,
  [size, ...key]: [size: number, ...key: string[]],
  signal: AbortSignal,
  pick: (item: unknown) => Item | undefined,
): Promise<Listing<Item>> {
  const pathOf = (page: number): string =>
    `${path}${path.includes("?") ? "&" : "?"}per_page=${size}&page=${page}`;
  return listAll(api, pathOf(1), signal, (reply, number) => {
    const items = listAt(api.documentIn(reply), ...key);
    // A full page that has not changed may have gained a successor, of which a 304 says nothing.
    const more = items.length >= size || String(reply.headers.link).includes('rel="next"');
    return {
      items: items.map(pick).filter((item) => item !== undefined),
      next: more ? pathOf(number + 1) : undefined,
    };
  });
}

export interface Repository {
  /** In lower case. */
  owner: string;
  name: string;
}

export async function repositoriesAt(
  api: HttpService,
  path: string,
  signal: AbortSignal,
): Promise<Repository[]> {
  const pick = (one: unknown): Repository | undefined =>
    valueAt(one, "archived") || valueAt(one, "disabled")
      ? undefined
      : { owner: String(valueAt(one, "owner", "login")).toLowerCase(), name: String(valueAt(one, "name")) };
  const key = path.endsWith("/repositories") ? ["repositories"] : [];
  return (await list(api, path, [PAGE_SIZE.repositories, ...key], signal, pick)).items;
}

function labelsIfUnfinished(job: unknown): string[] | undefined {
  if (valueAt(job, "status") !== "queued" && valueAt(job, "status") !== "in_progress") return undefined;
  return itemsAt(job, "labels").map((label) => String(label).toLowerCase());
}

/**
 * `known` are the runs that had unfinished jobs last time. A run goes back and forth between the two statuses,
 * and so can be in neither list while its jobs work.
 */
export async function workAt(
  api: HttpService,
  path: string,
  known: Iterable<number>,
  inTurn: <T>(call: (signal: AbortSignal) => Promise<T>) => Promise<T>,
): Promise<Work> {
  const work: Work = { runs: new Map(), isWhole: true, requests: 0, changed: 0 };
  async function counted<Item>(call: (signal: AbortSignal) => Promise<Listing<Item>>): Promise<Item[]> {
    const { items, requests, changed } = await inTurn(call);
    work.requests += requests;
    work.changed += changed;
    return items;
  }
  const ids = new Set(known);
  for (const status of ["queued", "in_progress"]) {
    const runs = `${path}/actions/runs?status=${status}&exclude_pull_requests=true`;
    const listed = await counted((signal) =>
      list(api, runs, [PAGE_SIZE.runs, "workflow_runs"], signal, (run) => numberAt(run, "id")),
    );
    for (const id of listed) ids.add(id);
    if (listed.length >= MOST_RUNS) work.isWhole = false;
  }
  await Promise.all(
    [...ids].map(async (id) => {
      const jobs = await counted((signal) =>
        list(api, `${path}/actions/runs/${id}/jobs`, [PAGE_SIZE.jobs, "jobs"], signal, labelsIfUnfinished),
      ).catch(
        // Someone deleted the run.
        (error: SourceError) => (error.status === 404 ? [] : Promise.reject(error)),
      );
      if (jobs.length > 0) work.runs.set(id, jobs);
    }),
  );
  return work;
}
