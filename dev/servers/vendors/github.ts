import { hash, verify } from "node:crypto";
import type { Answer, Mock, VendorRequest } from "./server.ts";

export interface Run {
  id: number;
  status: string;
  jobs: { status: string; labels: string[] }[];
}

/** GitHub's REST API for the owner `shop`, with its pages, ETags and hourly limit. */
export class Github {
  readonly repositories = new Map<string, Run[]>();
  readonly privateNames = new Set<string>();
  /** The public key of the App 7, whose installation is 8. */
  appKey: string | undefined;
  /** The replies that counted against the hourly limit, which a 304 does not. */
  charged = 0;
  limit = 5000;
  readonly #resetsAt = Math.floor(Date.now() / 1000) + 3600;

  readonly mock: Mock = (request) => {
    const { url, headers } = request;
    if (url.pathname === "/app/installations/8/access_tokens") return this.#token(request);
    if (!/^\/(orgs|users?|repos|installation)\//.test(url.pathname)) return undefined;
    if (!/^(Bearer|token) (personal|installed)$/.test(headers.authorization ?? "")) return { status: 401 };
    const answer = this.charged >= this.limit ? { status: 403 } : this.#list(url);
    const etag = `W/"${hash("sha1", JSON.stringify(answer.json ?? ""))}"`;
    const isSame = !answer.status && headers["if-none-match"] === etag;
    if (!isSame && this.charged < this.limit) this.charged++;
    const limits = {
      "x-ratelimit-remaining": `${this.limit - this.charged}`,
      "x-ratelimit-reset": `${this.#resetsAt}`,
    };
    return isSame
      ? { status: 304, headers: { etag, ...limits } }
      : { ...answer, headers: { etag, ...limits, ...answer.headers } };
  };

  #token({ headers }: VendorRequest): Answer {
    const [head, claims = "", signature = ""] =
      headers.authorization?.slice("Bearer ".length).split(".") ?? [];
    const isSigned =
      this.appKey &&
      verify("sha256", Buffer.from(`${head}.${claims}`), this.appKey, Buffer.from(signature, "base64url"));
    if (!isSigned || !/"iss":"?7\b/.test(Buffer.from(claims, "base64url").toString())) return { status: 401 };
    return {
      status: 201,
      json: { token: "installed", expires_at: new Date(Date.now() + 3_600_000).toISOString() },
    };
  }

  #list(url: URL): Answer {
    const [size, number] = [
      Math.min(100, Number(url.searchParams.get("per_page") ?? 30)),
      Number(url.searchParams.get("page") ?? 1),
    ];
    const page = (all: unknown[], key?: string): Answer => {
      const items = all.slice((number - 1) * size, number * size);
      const link =
        all.length > number * size
          ? { link: `<${url.origin}${url.pathname}?page=${number + 1}>; rel="next"` }
          : undefined;
      return { json: key ? { total_count: all.length, [key]: items } : items, headers: link };
    };
    const owned = [...this.repositories.keys()].map((name) => ({ name, owner: { login: "shop" } }));
    const reachable = [...owned, { name: "foreign", owner: { login: "other" } }];
    if (url.pathname === "/orgs/shop/repos") return page(owned);
    if (url.pathname === "/users/shop/repos")
      return page(owned.filter(({ name }) => !this.privateNames.has(name)));
    if (url.pathname === "/user/repos") return page(reachable);
    if (url.pathname === "/installation/repositories") return page(reachable, "repositories");
    const [, name = "", id] =
      /^\/repos\/shop\/([^/]+)\/actions\/runs(?:\/(\d+)\/jobs)?$/.exec(url.pathname) ?? [];
    const runs = this.repositories.get(name);
    const jobs = runs?.find((run) => run.id === Number(id))?.jobs;
    if (!runs || (id && !jobs)) return { status: 404 };
    if (jobs) return page(jobs, "jobs");
    const listed = runs.filter(({ status }) => status === url.searchParams.get("status"));
    return page(
      listed.map((run) => ({ id: run.id, status: run.status, repository: { name } })),
      "workflow_runs",
    );
  }
}
