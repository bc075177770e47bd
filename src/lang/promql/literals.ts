const UNIT_MS: Readonly<Record<string, number>> = {
  ms: 1,
  s: 1000,
  m: 60_000,
  h: 3_600_000,
  d: 86_400_000,
  w: 604_800_000,
  y: 31_536_000_000,
};
const ESCAPED: Readonly<Record<string, string>> = {
  a: "\x07",
  b: "\b",
  f: "\f",
  n: "\n",
  r: "\r",
  t: "\t",
  v: "\v",
};

/** `1h30m`, or a number of seconds. NaN for anything else, such as arithmetic. */
export function durationMs(text: string): number {
  const [, sign, rest = ""] = /^([+-]?)\s*(.*)$/s.exec(text.trim()) ?? [];
  const size = /^(\d+(ms|[smhdwy]))+$/.test(rest)
    ? [...rest.matchAll(/(\d+)(ms|[a-z])/g)].reduce(
        (sum, [, count, unit = ""]) => sum + Number(count) * (UNIT_MS[unit] ?? NaN),
        0,
      )
    : Number(rest.replaceAll("_", "") || NaN) * 1000;
  return sign === "-" ? -size : size;
}

/** A duration counts as its seconds. */
export function numberOf(text: string): number {
  if (/inf$/i.test(text)) return text.startsWith("-") ? -Infinity : Infinity;
  return /^[+-]?[\d.]+(e[+-]?\d+)?$/i.test(text) ? Number(text) : durationMs(text) / 1000;
}

/** The text between the quotes, with Go's escapes. */
export function stringOf(literal: string): string {
  const inside = literal.slice(1, -1);
  if (literal.startsWith("`")) return inside;
  return inside.replace(
    /\\(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U000[\da-fA-F]{5}|[0-7]{3}|[^])/g,
    (_, code: string) => {
      if (code.length === 1) return ESCAPED[code] ?? code;
      return String.fromCodePoint(/^\d/.test(code) ? parseInt(code, 8) : parseInt(code.slice(1), 16));
    },
  );
}
