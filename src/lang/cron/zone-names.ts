// Node also takes the abbreviations of Java 1.1, which are no IANA names, and which KEDA refuses.
import { quoted } from "../../model/text.ts";

/** Each has several meanings, or one that is not Node's: it takes BST for Dhaka and ART for Cairo. */
const AMBIGUOUS = new Map(
  Object.entries({
    ACT: "Australia/Sydney, Australia/Darwin or America/Rio_Branco",
    ART: "America/Argentina/Buenos_Aires or Africa/Cairo",
    AST: "America/Halifax, Asia/Riyadh or America/Anchorage",
    BST: "Europe/London or Asia/Dhaka",
    CST: "America/Chicago, Asia/Shanghai or America/Havana",
    ECT: "America/Guayaquil or Europe/Paris",
    IST: "Asia/Kolkata, Asia/Jerusalem or Europe/Dublin",
    MIT: "Pacific/Marquesas or Pacific/Apia",
    NST: "America/St_Johns or Pacific/Auckland",
    PST: "America/Los_Angeles or Asia/Manila",
    SST: "Pacific/Pago_Pago, Asia/Singapore or Pacific/Guadalcanal",
  }),
);

/** These are read in one way, which their author may not expect. */
const READ_AS = new Map(
  Object.entries({
    AET: "Australia/Sydney",
    AGT: "America/Argentina/Buenos_Aires",
    BET: "America/Sao_Paulo",
    CAT: "Africa/Maputo",
    CNT: "America/St_Johns",
    CTT: "Asia/Shanghai",
    EAT: "Africa/Nairobi",
    IET: "America/Indiana/Indianapolis",
    JST: "Asia/Tokyo",
    NET: "Asia/Yerevan",
    PLT: "Asia/Karachi",
    PNT: "America/Phoenix",
    PRT: "America/Puerto_Rico",
    VST: "Asia/Ho_Chi_Minh",
    EST: "America/Panama, which unlike America/New_York has no summer time",
    MST: "America/Phoenix, which unlike America/Denver has no summer time",
  }),
);

export function isAmbiguous(name: string): boolean {
  return AMBIGUOUS.has(name.toUpperCase());
}

/** Why `findZone` has no zone by this name. It continues the name of the field. */
export function explainUnknownZone(name: string): string {
  const meanings = AMBIGUOUS.get(name.toUpperCase());
  if (meanings)
    return `has ${quoted(name)}, which stands for several time zones; use an IANA name such as ${meanings}`;
  return `names no time zone with ${quoted(name)}; use an IANA name such as Europe/Paris or UTC`;
}

/** A warning about a name that does give a zone. It continues the name of the field. */
export function doubtAboutZone(name: string): string | undefined {
  const meaning = READ_AS.get(name.toUpperCase());
  return (
    meaning &&
    `has ${quoted(name)}, which is read as ${meaning}; write the IANA name of the place that you mean`
  );
}
