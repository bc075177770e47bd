import { quoted } from "../../../model/text.ts";
import { grammarFault } from "./grammar.ts";
import { CLOSERS, tokensOf, type Token } from "./tokens.ts";

const CLOSED_STRING = /^(?:"(?:[^"\\]|\\[^])*"|'(?:[^'\\]|\\[^])*'|`[^`]*`)$/;
// Go's, which all three languages take over.
const ESCAPE = /^\\[abfnrtv\\'"xuU0-7]$/;

function stringFault({ text }: Token): string | undefined {
  if (!CLOSED_STRING.test(text)) return `leaves the quote open in ${quoted(text)}; close it`;
  const odd = text.startsWith("`") ? undefined : text.match(/\\[^]/gu)?.find((one) => !ESCAPE.test(one));
  return odd && `has the unknown escape ${odd} in a string; double the backslash, or quote with backticks`;
}

function punctuationFault(query: string, tokens: readonly Token[]): string | undefined {
  const open: Token[] = [];
  const from = ({ at }: Token): string => quoted(query.slice(at, at + 30));
  const unclosed = (token: Token): string =>
    `leaves the bracket open in ${from(token)}; add a ${CLOSERS.get(token.text)}`;
  for (const token of tokens) {
    const fault = token.kind === "string" && stringFault(token);
    if (fault) return fault;
    if (CLOSERS.has(token.text)) open.push(token);
    if (!/^[)\]}]$/.test(token.text)) continue;
    const opener = open.pop();
    if (opener && CLOSERS.get(opener.text) === token.text) continue;
    if (opener && open.some(({ text }) => CLOSERS.get(text) === token.text)) return unclosed(opener);
    const upToIt = query.slice(Math.max(0, token.at - 29), token.at + 1);
    return `closes a bracket that is not open, at the end of ${quoted(upToIt)}; correct it`;
  }
  return open.slice(-1).map(unclosed)[0];
}

/** In a string, only `name="$name"` is sure to be one: a label's value may well start with a dollar sign. */
function grafanaFault(tokens: readonly Token[]): string | undefined {
  const found = tokens.find(
    ({ kind, text }, at) => kind === "variable" || (at > 1 && text === `"$${tokens[at - 2]?.text}"`),
  );
  const variable = found?.text.replaceAll('"', "");
  return variable && `has ${quoted(variable)}, a variable that Prometheus does not fill in; write its value`;
}

/** A shell's wildcard, where no regular expression may start with one. */
function wildcardFault(tokens: readonly Token[]): string | undefined {
  const found = tokens.find(
    ({ text }, at) => /^["'`]\*/.test(text) && /^[=!]~$/.test(tokens[at - 1]?.text ?? ""),
  );
  return found && `has ${quoted(found.text.slice(1, -1))}, which is no regular expression; write .* for *`;
}

export function promQlFault(query: string): string | undefined {
  const tokens = tokensOf(query);
  return (
    punctuationFault(query, tokens) ??
    grafanaFault(tokens) ??
    wildcardFault(tokens) ??
    grammarFault(query, tokens)
  );
}

/** There is no grammar of LogQL here, but its brackets and strings are PromQL's. */
export function logQlFault(query: string): string | undefined {
  const tokens = tokensOf(query);
  const lines = "gives log lines, not a number; put it in a function such as sum(count_over_time(… [5m]))";
  return punctuationFault(query, tokens) ?? (tokens[0]?.text === "{" ? lines : undefined);
}
