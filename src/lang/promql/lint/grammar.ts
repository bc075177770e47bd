import { parser } from "@prometheus-io/lezer-promql";
import { quoted } from "../../../model/text.ts";
import { functionMeant } from "./functions.ts";
import { asPromQl } from "./metricsql.ts";
import type { Token } from "./tokens.ts";

// Without `strict` the parser would search for ways to go on after an error, which takes far longer.
const strict = parser.configure({ strict: true });

/** The kind of the outermost expression, or else the offset at which the grammar gave up. */
function parse(text: string): string | number {
  try {
    let node = strict.parse(text).topNode.getChild("Expr");
    while (node?.name === "ParenExpr") node = node.getChild("Expr");
    return node?.name ?? "";
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    return Number(/\d+/.exec(error.message)?.[0] ?? 0);
  }
}

function misspeltFunction(tokens: readonly Token[]): string | undefined {
  const called = tokens.filter(
    ({ kind }, at) => kind === "name" && /^(\(|by|without)$/i.test(tokens[at + 1]?.text ?? ""),
  );
  const asCalls = new Set(asPromQl(tokens).flatMap(({ text, at }) => (text === "sum" ? at : [])));
  for (const name of new Set(called.flatMap(({ text, at }) => (asCalls.has(at) ? text : [])))) {
    const meant = functionMeant(name);
    if (meant && typeof parse(`${name}(x)`) === "number")
      return `calls ${quoted(name)}, which is no function; did you mean ${meant}?`;
  }
  return undefined;
}

function syntaxFault(query: string, tokens: readonly Token[]): string | undefined {
  const rewritten = asPromQl(tokens);
  const stop = parse(rewritten.map(({ text }) => text).join(" "));
  if (typeof stop === "string") return undefined;
  let offset = 0;
  const culprit = rewritten.find(({ text }) => (offset += text.length + 1) > stop + 1);
  return culprit
    ? `is not valid PromQL at ${quoted(query.slice(culprit.at, culprit.at + 30))}; correct it there`
    : "ends in the middle of an expression; complete it";
}

/** What neither PromQL nor MetricsQL allows, in a query whose brackets and quotes are sound. */
export function grammarFault(query: string, tokens: readonly Token[]): string | undefined {
  const outermost = parse(query);
  if (outermost === "MatrixSelector" || outermost === "SubqueryExpr")
    return "gives a range of values, not one number; put it in a function such as rate or max_over_time";
  if (outermost === "StringLiteral") return "is one quoted string, not a number; remove the extra quotes";
  // MetricsQL's WITH defines names that may stand anywhere.
  const hasTemplates = tokens.some(({ text }, at) => /^with$/i.test(text) && tokens[at + 1]?.text === "(");
  if (typeof outermost === "string" || hasTemplates) return undefined;
  return syntaxFault(query, tokens) ?? misspeltFunction(tokens);
}
