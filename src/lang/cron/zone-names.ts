import { quoted } from "../../model/text.ts";

const SHORT_IANA_NAMES = /^(CET|EET|EST|GMT|HST|MET|MST|PRC|ROC|ROK|UCT|UTC|WET)$/i;
const WITH_SUMMER_TIME = new Map([
  ["EST", "America/New_York"],
  ["MST", "America/Denver"],
]);

/** Node also takes Java's abbreviations, and reads BST as Dhaka. KEDA refuses them too. */
export function isAbbreviation(name: string): boolean {
  return name.length === 3 && !SHORT_IANA_NAMES.test(name);
}

/** Why `findZone` has no zone by this name. It continues the name of the field. */
export function explainUnknownZone(name: string): string {
  return `names no time zone with ${quoted(name)}; use an IANA name such as Europe/Paris, Asia/Tokyo or UTC`;
}

/** A warning about a name that does give a zone. It continues the name of the field. */
export function doubtAboutZone(name: string): string | undefined {
  const place = WITH_SUMMER_TIME.get(name.toUpperCase());
  return place && `has ${quoted(name)}, which has no summer time; if you mean ${place}, write that`;
}
