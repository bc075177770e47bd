import { CLOSERS, type Token } from "./tokens.ts";

const OPERATORS = /^(and|or|unless|atan2|if|ifnot|default|offset)$/;
const TAKES_LABELS = /^(by|without|on|ignoring|group_left|group_right)$/;
const MODIFIERS = /^(bool|on|ignoring|group_left|group_right|fill(_left|_right)?)$/;

/**
 * MetricsQL as PromQL of the same shape, though not of the same meaning, so that one grammar can tell whether
 * either is well formed. Each token keeps its offset. The brackets must be balanced.
 */
export function asPromQl(tokens: readonly Token[]): Token[] {
  const out: Token[] = [];
  const open: string[] = [];
  let afterOperand = false;
  for (let index = 0; index < tokens.length; index++) {
    const token = tokens[index] as Token;
    const { kind } = token;
    const word = token.text.toLowerCase();
    const [last = "", next = ""] = [out.at(-1)?.text, tokens[index + 1]?.text];
    const inside = open.at(-1);
    const emit = (text: string, endsOperand = false): void => {
      out.push({ ...token, text });
      afterOperand = endsOperand;
    };

    if (CLOSERS.has(word)) {
      open.push(word === "(" && TAKES_LABELS.test(last) ? `${last} labels` : word);
      emit(word);
    } else if (/^[)\]}]$/.test(word)) {
      open.pop();
      if (last === "(" && inside === "(") emit("1");
      emit(word, !MODIFIERS.test(inside?.split(" ")[0] ?? ""));
    } else if (inside?.endsWith("labels")) {
      emit(kind === "name" || word === "*" ? "x" : token.text);
    } else if (inside === "{") {
      if (word === "+" && tokens[index + 1]?.kind === "string") index++;
      else if (word === "or" && last !== "{" && last !== ",") emit(",");
      else if (word !== "," || next.toLowerCase() !== "or") emit(kind === "name" ? "x" : token.text);
    } else if (kind === "number") {
      emit("1", true);
    } else if (word === ",") {
      // Any brackets may hold a list, and a list may end in a comma.
      if (next !== ")" || !afterOperand) emit(inside === "(" ? "+" : word);
    } else if (kind !== "name") {
      // A step may stand without a range.
      if (word === ":" && last === "[") emit("1");
      emit(word === "@" ? "+" : token.text, kind === "string");
    } else if (afterOperand) {
      if (word === "limit" && tokens[index + 1]?.kind === "number") index++;
      else if (OPERATORS.test(word)) emit("+");
      else if (word !== "keep_metric_names") emit(word);
    } else if (word === "prefix" && last === ")" && tokens[index + 1]?.kind === "string") {
      index++;
    } else if (MODIFIERS.test(word) && (next === "(" || !/^(on|ignoring|fill.*)$/.test(word))) {
      emit(word);
    } else {
      // An aggregation takes what any function takes, and labels besides.
      const isCall = next === "(" || /^(by|without)$/i.test(next);
      emit(isCall ? "sum" : "x", true);
    }
  }
  return out;
}
