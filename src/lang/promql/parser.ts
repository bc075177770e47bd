import { parser } from "@prometheus-io/lezer-promql";
import { durationMs, numberOf, stringOf } from "./literals.ts";
import type { Expression, Matcher, Selector } from "./tree.ts";

/** A longer query is still sent, but not looked into: parsing takes up to 4 ms for each 1,000 characters. */
export const MAX_PARSED_LENGTH = 16_384;
export const MAX_PARSED_DEPTH = 200;

// Without `strict` the parser would search for ways to go on after an error, which takes far longer.
const strict = parser.configure({ strict: true });

type Node = ReturnType<typeof strict.parse>["topNode"];

/** Undefined for what is not PromQL as Prometheus reads it, such as MetricsQL's additions, or is past the limits. */
export function parsePromQl(query: string): Expression | undefined {
  if (query.length > MAX_PARSED_LENGTH) return undefined;
  try {
    return new Reader(query).read(strict.parse(query).topNode.getChild("Expr"), 0, 0);
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

/** Turns the grammar's tree into an `Expression`. */
class Reader {
  readonly #query: string;

  constructor(query: string) {
    this.#query = query;
  }

  read(node: Node | null | undefined, offsetMs: number, depth: number): Expression {
    if (!node || depth > MAX_PARSED_DEPTH) throw new SyntaxError("it is incomplete or too deep");
    const operands = (node.getChild("FunctionCallBody") ?? node).getChildren("Expr");
    const read = (operand: Node | undefined, moreMs = 0): Expression =>
      this.read(operand, offsetMs + moreMs, depth + 1);
    const [first] = operands;
    switch (node.name) {
      case "VectorSelector":
        return this.#selector(node, offsetMs);
      case "NumberDurationLiteral":
        return { kind: "number", value: numberOf(this.#text(node)) };
      case "StringLiteral":
        return { kind: "string", value: this.#string(node) };
      case "ParenExpr":
      case "AnchoredExpr":
      case "SmoothedExpr":
        return read(first);
      case "OffsetExpr":
        return read(first, durationMs(this.#text(node.lastChild)));
      case "StepInvariantExpr":
        return read(first, NaN);
      case "UnaryExpr":
        return this.#text(node.firstChild) === "-" ? { kind: "negation", operand: read(first) } : read(first);
      case "MatrixSelector": {
        const selector = read(first);
        if (selector.kind !== "selector") throw new SyntaxError("only a selector takes a range");
        return { ...selector, rangeMs: this.#rangeMs(node) };
      }
      case "SubqueryExpr":
        return { kind: "subquery", operand: read(first), rangeMs: this.#rangeMs(node) };
      case "FunctionCall":
        return { kind: "call", name: this.#word(node.firstChild), args: operands.map((one) => read(one)) };
      case "AggregateExpr": {
        const modifier = node.getChild("AggregateModifier");
        return {
          kind: "aggregation",
          name: this.#word(node.firstChild),
          args: operands.map((one) => read(one)),
          by: modifier?.getChild("By") ? this.#labels(modifier) : undefined,
          without: modifier?.getChild("Without") ? this.#labels(modifier) : undefined,
        };
      }
      case "BinaryExpr": {
        const matching = node.getChild("MatchingModifierClause");
        let operator = first?.nextSibling;
        while (operator?.name === "LineComment") operator = operator.nextSibling;
        return {
          kind: "binary",
          operator: this.#word(operator),
          bool: node.getChild("BoolModifier") !== null,
          left: read(first),
          right: read(operands[1]),
          on: matching?.getChild("On") ? this.#labels(matching) : undefined,
          ignoring: matching?.getChild("Ignoring") ? this.#labels(matching) : undefined,
        };
      }
      default:
        throw new SyntaxError("it has an unknown kind of expression");
    }
  }

  #selector(node: Node, offsetMs: number): Selector {
    let name = this.#text(node.getChild("Identifier")) || undefined;
    const matchers: Matcher[] = [];
    for (let part = node.getChild("LabelMatchers")?.firstChild; part; part = part.nextSibling) {
      if (part.name === "QuotedLabelName") name = this.#string(part);
      if (!part.name.endsWith("Matcher")) continue;
      const matcher = {
        label: this.#label(part.firstChild),
        operator: this.#text(part.getChild("MatchOp")) as Matcher["operator"],
        value: this.#string(part.lastChild),
      };
      if (matcher.label === "__name__" && matcher.operator === "=" && !name) name = matcher.value;
      else matchers.push(matcher);
    }
    return { kind: "selector", name, matchers, rangeMs: undefined, offsetMs };
  }

  #labels(modifier: Node): string[] {
    const labels: string[] = [];
    for (let part = modifier.getChild("GroupingLabels")?.firstChild; part; part = part.nextSibling)
      if (part.name.endsWith("LabelName")) labels.push(this.#label(part));
    return labels;
  }

  #label(node: Node | null): string {
    return node?.name === "QuotedLabelName" ? this.#string(node) : this.#text(node);
  }

  #rangeMs(node: Node): number {
    return durationMs(this.#text(node.getChild("DurationExpr")));
  }

  #string(node: Node | null): string {
    const literal = this.#text(node);
    // The grammar serves an editor, and lets a string's closing quote be missing.
    if (literal.length < 2 || literal.at(-1) !== literal[0]) throw new SyntaxError("a quote is left open");
    return stringOf(literal);
  }

  #word(node: Node | null | undefined): string {
    return this.#text(node).toLowerCase();
  }

  #text(node: Node | null | undefined): string {
    return node ? this.#query.slice(node.from, node.to) : "";
  }
}
