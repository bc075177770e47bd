export interface Matcher {
  label: string;
  operator: "=" | "!=" | "=~" | "!~";
  value: string;
}

export interface Selector {
  kind: "selector";
  /** The metric's name, if it is written before the braces or as an equality. It is not among `matchers` then. */
  name: string | undefined;
  matchers: readonly Matcher[];
  /** The window in square brackets, if any; NaN if it is no plain duration. */
  rangeMs: number | undefined;
  /** How far back it looks, by its own `offset` and those around it; NaN under an `@`. */
  offsetMs: number;
}

/** A query without its parentheses. Names of functions and operators are in lower case. */
export type Expression =
  | Selector
  | { kind: "number"; value: number }
  | { kind: "string"; value: string }
  | { kind: "negation"; operand: Expression }
  | { kind: "subquery"; operand: Expression; rangeMs: number }
  | { kind: "call"; name: string; args: readonly Expression[] }
  /** `by` and `without` are undefined where they are not written. */
  | {
      kind: "aggregation";
      name: string;
      args: readonly Expression[];
      by: readonly string[] | undefined;
      without: readonly string[] | undefined;
    }
  /** As are `on` and `ignoring`. */
  | {
      kind: "binary";
      operator: string;
      bool: boolean;
      left: Expression;
      right: Expression;
      on: readonly string[] | undefined;
      ignoring: readonly string[] | undefined;
    };

export function childrenOf(expression: Expression): readonly Expression[] {
  if ("operand" in expression) return [expression.operand];
  if ("args" in expression) return expression.args;
  return expression.kind === "binary" ? [expression.left, expression.right] : [];
}

/** From left to right. */
export function selectorsOf(expression: Expression): Selector[] {
  return expression.kind === "selector" ? [expression] : childrenOf(expression).flatMap(selectorsOf);
}

/** The selector as PromQL, without its window and offset. */
export function selectorText({ name, matchers }: Pick<Selector, "name" | "matchers">): string {
  const isPlain = name !== undefined && /^[a-z_:][\w:]*$/i.test(name) && !KEYWORD.test(name);
  const all =
    isPlain || name === undefined
      ? matchers
      : [{ label: "__name__", operator: "=", value: name }, ...matchers];
  const inside = all.map(
    ({ label, operator, value }) =>
      (/^[a-z_]\w*$/i.test(label) ? label : quote(label)) + operator + quote(value),
  );
  return `${isPlain ? name : ""}${inside.length > 0 ? `{${inside.join(",")}}` : ""}`;
}

/** A PromQL string. Every escape that JSON writes means the same in Go. */
export function quote(text: string): string {
  return JSON.stringify(text);
}

const KEYWORD =
  /^(inf|nan|and|or|unless|atan2|bool|by|without|on|ignoring|offset|group|group_left|group_right|start|end|sum|avg|min|max|count|count_values|stddev|stdvar|topk|bottomk|quantile|limitk|limit_ratio)$/i;
