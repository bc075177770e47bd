import type { Condition } from "../model/object.ts";
import { plain } from "../model/text.ts";

const MESSAGE_LENGTH = 2000;

type Catalogue = Record<string, Record<string, Pick<Condition, "status">>>;

/** Makes conditions from a list of reasons, each of which has its status. */
export function conditionsFrom<Reasons extends Catalogue>(
  catalogue: Reasons,
): <Type extends keyof Reasons & string>(
  type: Type,
  reason: keyof Reasons[Type] & string,
  message: string,
) => Condition {
  return (type, reason, message) => {
    const status = catalogue[type]?.[reason]?.status ?? "Unknown";
    return { type, status, reason, message: conditionText(message) };
  };
}

export function conditionText(message: string): string {
  // kube-apiserver would replace half a surrogate pair, and the status would then never compare equal.
  return Buffer.from(plain(message.slice(0, MESSAGE_LENGTH)).slice(0, MESSAGE_LENGTH)).toString();
}
