import { ANONYMOUS_USER, type Caller } from "./caller.ts";
import { ReviewCache, type Lifetime } from "./review-cache.ts";
import type { Access, ResourceAccess, Reviews } from "./reviews.ts";
import { Refusal } from "./status.ts";

const ALLOWED: Lifetime = { renewAfterMs: 60_000, standsMs: 120_000, outageMs: 900_000 };
// Renewed sooner, so that a role that was just granted takes effect.
const DENIED: Lifetime = { renewAfterMs: 5000, standsMs: 120_000, outageMs: 120_000 };
// It only sends a read on to the narrow review, so its age does no harm.
const NOT_EVERYWHERE: Lifetime = { renewAfterMs: 60_000, standsMs: Infinity, outageMs: Infinity };

/** Each check returns nothing if the caller is known to be allowed; a denial is a `Refusal`, thrown or promised. */
export class Authorizer {
  readonly #reviews: Reviews;
  readonly #everywhere = new ReviewCache<boolean>((allowed) => (allowed ? ALLOWED : NOT_EVERYWHERE));
  readonly #users = new ReviewCache<boolean>((allowed) => (allowed ? ALLOWED : DENIED));
  // Anyone can be anonymous, and must not be able to crowd out users' reviews.
  readonly #anonymous = new ReviewCache<boolean>((allowed) => (allowed ? ALLOWED : DENIED));

  constructor(reviews: Reviews) {
    this.#reviews = reviews;
  }

  check(caller: Caller, access: Access): Promise<void> | undefined {
    if (isMaster(caller)) return undefined;
    const cache = caller.name === ANONYMOUS_USER ? this.#anonymous : this.#users;
    const key = caller.key + JSON.stringify(access);
    const review = (): Promise<boolean> => this.#reviews.access(caller, access);
    const enforce = (allowed: boolean): undefined => {
      if (!allowed) throw new Refusal(403, denial(caller, access));
    };
    const standing = cache.standing(key, review);
    return standing === undefined ? cache.obtain(key, review).then(enforce) : enforce(standing);
  }

  /** The HPA controller may read every metric everywhere, so one review covers its whole fleet. */
  checkRead(caller: Caller, here: ResourceAccess): Promise<void> | undefined {
    if (isMaster(caller)) return undefined;
    const { verb, group, version } = here;
    const key = group + version + caller.key;
    const review = (): Promise<boolean> =>
      this.#reviews.access(caller, { verb, group, version, resource: "*" });
    const everywhere = this.#everywhere.standing(key, review);
    if (everywhere) return undefined;
    if (everywhere === false) return this.check(caller, here);
    // Without the wide review, the narrow one may still stand.
    const wide = this.#everywhere.obtain(key, review).catch(() => false);
    return wide.then((allowed) => (allowed ? undefined : this.check(caller, here)));
  }
}

function isMaster(caller: Caller): boolean {
  return caller.groups.includes("system:masters");
}

function denial({ name }: Caller, access: Access): string {
  const user = `User ${JSON.stringify(name)} cannot ${access.verb}`;
  if ("path" in access) return `${user} path ${JSON.stringify(access.path)}`;
  const scope = access.namespace
    ? `in the namespace ${JSON.stringify(access.namespace)}`
    : "at the cluster scope";
  const resource = [access.resource, access.subresource].filter(Boolean).join("/");
  return `${user} resource ${JSON.stringify(resource)} in API group "${access.group}" ${scope}`;
}
