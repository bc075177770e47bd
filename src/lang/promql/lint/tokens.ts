export interface Token {
  kind: "string" | "number" | "name" | "variable" | "sign";
  text: string;
  /** Its offset in the query. */
  at: number;
}

// Wide enough for PromQL, MetricsQL and LogQL. A string's closing quote is optional, so that its absence can be named.
const PATTERNS = {
  skipped: /[ \t\r\n\v\f]+|#[^\n]*/,
  string: /"(?:[^"\\]|\\[^])*"?|'(?:[^'\\]|\\[^])*'?|`[^`]*`?/,
  number: /0[xob][\da-f_]+|(?:(?:\d[\d_]*(?:\.[\d_]*)?|\.\d+)(?:e[+-]?\d+)?(?:ms|[kmgt]i?b?|[shdwyi])?)+/,
  variable: /\$(?:[a-z_]\w*|\{[a-z_][\w:]*\})/,
  name: /(?:[\p{L}_]|:(?=[\p{L}_])|\\[^])(?:[\p{L}\d_.:]|\\[^])*/u,
  sign: /[=!<>]=|[=!]~|[<>]\/|[^]/,
};
const KINDS = Object.keys(PATTERNS) as (keyof typeof PATTERNS)[];
const TOKEN = new RegExp(KINDS.map((kind) => `(${PATTERNS[kind].source})`).join("|"), "giu");

export function tokensOf(query: string): Token[] {
  const tokens: Token[] = [];
  for (const { 0: text, index: at, ...groups } of query.matchAll(TOKEN)) {
    const kind = KINDS.find((_, group) => groups[group + 1] !== undefined) ?? "sign";
    if (kind !== "skipped") tokens.push({ kind, text, at });
  }
  return tokens;
}

export const CLOSERS = new Map([
  ["(", ")"],
  ["[", "]"],
  ["{", "}"],
]);
