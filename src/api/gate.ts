import type { FastifyRequest } from "fastify";
import type { Authenticator } from "./authentication.ts";
import type { Authorizer } from "./authorization.ts";
import type { Caller } from "./caller.ts";
import type { Access } from "./reviews.ts";

export interface Gate {
  authenticator: Authenticator;
  authorizer: Authorizer;
}

/** Rejects with a `Refusal`, unless the caller has this access. */
export async function admit(
  { authenticator, authorizer }: Gate,
  request: FastifyRequest,
  access: Access,
): Promise<Caller> {
  const caller = await authenticator.identify(request.raw);
  await authorizer.check(caller, access);
  return caller;
}
