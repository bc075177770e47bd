import { notice, type Problem } from "../../model/problem.ts";
import type { Stored } from "./change.ts";
import { KEDA_DIFFERENCES } from "./keda.ts";
import { RELEASE_CHANGES } from "./release.ts";

export { CHANGE_CODES, type Stored } from "./change.ts";

/** Those that follow from the object alone. Where its credentials may go is in `recipients.ts`. */
export const CHANGES = [...RELEASE_CHANGES, ...KEDA_DIFFERENCES];

export function changesFor(object: Stored): Problem[] {
  return CHANGES.flatMap((change) =>
    change.find(object).map((path) => notice(change.code, path, change.message)),
  );
}
