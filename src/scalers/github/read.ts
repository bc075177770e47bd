import type { HttpService } from "../../identity/http-service.ts";
import type { Sample } from "../../model/result.ts";
import { quoted } from "../../model/text.ts";
import { beforeDeadline } from "../../net/deadline.ts";
import { SourceError } from "../../net/errors.ts";
import { shared } from "../base/listings.ts";
import { atLeast } from "../base/replies.ts";
import { accountOf } from "./account.ts";
import { repositoriesAt, type Repository } from "./repository.ts";

const REPOSITORIES_KEPT_MS = 60_000;
/** Jobs may have come since an older listing, so it lowers no count. */
const STALE_MS = 60_000;

export interface Question {
  base: string;
  owner: string;
  /** For a user, whose own list has only the public repositories: the list of all that the credentials reach. */
  reachable: string | undefined;
  repos: readonly string[] | undefined;
  /** The runners' labels, in lower case. */
  offered: readonly string[];
  takesUnlabeled: boolean;
}

async function repositoriesOf(
  api: HttpService,
  { base, owner, reachable }: Question,
  signal: AbortSignal,
): Promise<string[]> {
  const listed = (path: string): Promise<Repository[]> =>
    shared(api, base + path, REPOSITORIES_KEPT_MS, signal, (own) => repositoriesAt(api, base + path, own));
  const [owned, others] = await Promise.all([
    listed(`/${reachable ? "users" : "orgs"}/${encodeURIComponent(owner)}/repos`),
    reachable ? listed(reachable) : [],
  ]);
  return [...owned, ...others.filter((one) => one.owner === owner.toLowerCase())].map(({ name }) => name);
}

export async function read(api: HttpService, question: Question, signal: AbortSignal): Promise<Sample> {
  const { base, repos, offered, takesUnlabeled } = question;
  const owner = encodeURIComponent(question.owner);
  const names = [...new Set(repos ?? (await repositoriesOf(api, question, signal)))];
  if (names.length === 0)
    throw new SourceError(
      "empty",
      "the credentials see no repository of the owner; give them access, or name the repos",
    );
  const paths = names.map((name) => `${base}/repos/${owner}/${encodeURIComponent(name)}`);
  const outcomes = await beforeDeadline(Promise.allSettled(accountOf(api).workIn(paths)), signal, api.origin);

  const works = outcomes.flatMap((outcome) => (outcome.status === "fulfilled" ? outcome.value : []));
  const failures = outcomes.flatMap((outcome, at) =>
    outcome.status === "rejected" ? { name: names[at] ?? "", error: outcome.reason as SourceError } : [],
  );
  if (works.length === 0) throw failures[0]?.error as SourceError;
  const suits = (labels: string[]): boolean =>
    labels.length === 0 ? takesUnlabeled : labels.every((label) => offered.includes(label));
  const count = works.flatMap(({ runs }) => [...runs.values()].flat()).filter(suits).length;

  // A repository that was listed a moment ago, and is gone, has no jobs.
  const failure = failures.find(({ error }) => repos ?? error.status !== 404);
  if (failure)
    return atLeast(count, `the repository ${quoted(failure.name)} cannot be read: ${failure.error.message}`);
  if (works.some(({ isWhole }) => !isWhole))
    return atLeast(count, "a repository has more unfinished runs than GitHub lists");
  if (works.every(({ at }) => Date.now() - at < STALE_MS)) return { values: [count] };
  return {
    values: [count],
    lowerBound: "GitHub's rate limit allows no fresh listing yet; name fewer repos, or use a GitHub App",
  };
}
