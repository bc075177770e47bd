import { Fault } from "./fault.ts";

export interface Token {
  kind: "number" | "string" | "name" | "pointer" | "symbol" | "end";
  text: string;
  at: number;
}

const KEYWORDS = new Set("not in or and let if else matches contains startsWith endsWith".split(" "));

const PATTERNS: readonly (readonly [Token["kind"] | "blank" | "unclosed", RegExp])[] = [
  ["blank", /\s+|\/\/[^\n]*|\/\*[^]*?\*\//y],
  ["number", /0[xob][\da-f_]+|(?:\d[\d_]*(?:\.(?!\.)[\d_]*)?|\.\d[\d_]*)(?:e[+-]?\d+)?/iy],
  ["string", /"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`]*`/y],
  ["unclosed", /\/\*|["'`]/y],
  ["name", /[\p{L}_$][\p{L}\p{Nd}_$]*/uy],
  ["pointer", /#\w*/y],
  ["symbol", /\?\?|\?\.|\.\.|\*\*|&&|\|\||[=!<>]=|[-+*/%^<>=!?:|,;.()[\]{}]/y],
];

export function tokenize(text: string): Token[] {
  const tokens: Token[] = [];
  for (let at = 0; at < text.length;) {
    const [kind, found] = matchAt(text, at);
    if (kind === "unclosed") throw new Fault(`${found} is never closed`, at);
    if (kind !== "blank") tokens.push({ kind: KEYWORDS.has(found) ? "symbol" : kind, text: found, at });
    at += found.length;
  }
  return tokens;
}

function matchAt(text: string, at: number): [(typeof PATTERNS)[number][0], string] {
  for (const [kind, pattern] of PATTERNS) {
    pattern.lastIndex = at;
    const found = pattern.exec(text);
    if (found) return [kind, found[0]];
  }
  const code = text.codePointAt(at) ?? 0;
  const shown =
    code > 0x20 && code < 0x7f ? text.charAt(at) : `U+${code.toString(16).toUpperCase().padStart(4, "0")}`;
  throw new Fault(`the character ${shown} has no meaning in a formula`, at);
}

/** An int is a `bigint` and a float a `number`. */
export function numberOf({ text, at }: Token): bigint | number {
  const digits = text.replaceAll("_", "");
  const value = Number(digits);
  if (!Number.isFinite(value)) throw new Fault(`${text} is not a usable number`, at);
  if (!/^0x/i.test(digits) && /[.e]/i.test(digits)) return value;
  if (BigInt(digits) >= 2n ** 63n)
    throw new Fault(`${text} is too large for an int; write it as a float`, at);
  return BigInt(digits);
}

const ESCAPES: Readonly<Record<string, string>> = {
  n: "\n",
  r: "\r",
  t: "\t",
  "\\": "\\",
  '"': '"',
  "'": "'",
};

export function stringOf({ text, at }: Token): string {
  const body = text.slice(1, -1);
  if (text.startsWith("`")) return body;
  return body.replace(/\\(.)/g, (escape, letter: string) => {
    const meant = ESCAPES[letter];
    if (meant === undefined) throw new Fault(`the escape ${JSON.stringify(escape)} is not supported`, at);
    return meant;
  });
}
