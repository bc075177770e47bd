import { BUILTINS, type Apply } from "./builtins.ts";
import { callMethod, METHOD_NAMES } from "./clock.ts";
import { Cursor, unexpected } from "./cursor.ts";
import { Fault } from "./fault.ts";
import { MAX_FORMULA_DEPTH } from "./limits.ts";
import { explainName, type Mentions, type Names } from "./names.ts";
import { BINARY, COMPARISON, index, slice, UNARY } from "./operators.ts";
import { numberOf, stringOf, type Token } from "./tokens.ts";
import type { Node } from "./tree.ts";
import { asBool, type Value } from "./values.ts";

const CONSTANTS = new Map(Object.entries({ true: true, false: false, nil: null }));
const ORDERINGS = ["<", "<=", ">", ">="];

const literal = (at: number, value: Value): Node => ({ at, kind: "literal", value });
const applying = (at: number, apply: Apply, ...operands: Node[]): Node => ({
  at,
  kind: "apply",
  apply,
  operands,
});

function logic(at: number, isAnd: boolean, condition: Node, right: Node): Node {
  const rest = applying(at, ([value]) => asBool(value), right);
  const [whenTrue, whenFalse] = isAnd ? [rest, literal(at, false)] : [literal(at, true), rest];
  return { at, kind: "choice", condition, whenTrue, whenFalse };
}

/** Precedence climbing over expr-lang's grammar. Every name is resolved here, so none is unknown later. */
export class Parser {
  readonly mentions: Mentions = { triggers: new Set(), anyTrigger: false, zones: new Set() };
  readonly #cursor: Cursor;
  readonly #names: Names;
  readonly #locals: string[] = [];
  #depth = 0;

  constructor(text: string, names: Names) {
    this.#cursor = new Cursor(text);
    this.#names = names;
  }

  formula(): Node {
    const node = this.#expression();
    this.#cursor.accept(";");
    if (this.#cursor.current.kind !== "end") throw unexpected(this.#cursor.current, "an operator");
    return node;
  }

  #expression(least = 0): Node {
    const { at } = this.#cursor.current;
    if (++this.#depth > MAX_FORMULA_DEPTH) {
      throw new Fault(`the formula is nested more than ${MAX_FORMULA_DEPTH} deep`, at);
    }
    let node: Node;
    if (least > 0) node = this.#operations(least);
    else if (this.#cursor.accept("let")) node = this.#let();
    else if (this.#cursor.accept("if")) node = this.#if(at);
    else node = this.#ternary(this.#operations(0));
    this.#depth--;
    return node;
  }

  #within(open: string, close: string): Node {
    this.#cursor.expect(open);
    const node = this.#expression();
    this.#cursor.expect(close);
    return node;
  }

  #binding(names: string[], parse: () => Node): Node {
    this.#locals.push(...names);
    const node = parse();
    this.#locals.length -= names.length;
    return node;
  }

  #let(): Node {
    const { text: name, at } = this.#cursor.name();
    if (this.#names.usable.includes(name) || this.#locals.includes(name) || BUILTINS.has(name)) {
      throw new Fault(`${name} is already a trigger, variable or function; choose another name`, at);
    }
    const value = this.#within("=", ";");
    return { at, kind: "let", name, value, body: this.#binding([name], () => this.#expression()) };
  }

  #if(at: number): Node {
    const condition = this.#expression();
    const whenTrue = this.#within("{", "}");
    this.#cursor.expect("else");
    const whenFalse = this.#cursor.current.text === "if" ? this.#expression() : this.#within("{", "}");
    return { at, kind: "choice", condition, whenTrue, whenFalse };
  }

  #ternary(condition: Node): Node {
    const { at } = this.#cursor.current;
    if (!this.#cursor.accept("?")) return condition;
    const whenTrue = this.#cursor.current.text === ":" ? condition : this.#expression();
    this.#cursor.expect(":");
    return { at, kind: "choice", condition, whenTrue, whenFalse: this.#expression() };
  }

  #operations(least: number): Node {
    let left = this.#unary();
    let previous = "";
    // The `b` of `a < b`, which `< c` compares again.
    let middle: Node | undefined;
    for (;;) {
      const { text, at } = this.#cursor.current;
      const { precedence = -1, operate } = BINARY.get(text) ?? {};
      if (precedence < least) return left;
      this.#cursor.take();
      if (text === "not") this.#cursor.expect("in");
      if (previous === "??" && text !== "??" && text !== "|") {
        throw new Fault(`${text} cannot follow ?? without parentheses: write (a ?? b) ${text} c`, at);
      }
      previous = text;
      if (text === "|") {
        [left, middle] = [this.#call(this.#cursor.name(), [left]), undefined];
        continue;
      }
      const right = this.#expression(text === "**" || text === "^" ? precedence : precedence + 1);
      const orders = precedence === COMPARISON && ORDERINGS.includes(text);
      if (text === "??") left = { at, kind: "default", value: left, otherwise: right };
      else if (!operate) left = logic(at, text === "and" || text === "&&", left, right);
      else if (orders && middle)
        left = logic(at, true, left, { at, kind: "binary", operate, left: middle, right });
      else left = { at, kind: "binary", operate, left, right };
      middle = orders ? right : undefined;
    }
  }

  #unary(): Node {
    const { text, at } = this.#cursor.current;
    const unary = UNARY.get(text);
    if (!unary) return this.#postfix(this.#primary());
    this.#cursor.take();
    return applying(at, unary.operate, this.#expression(unary.precedence));
  }

  #primary(): Node {
    if (this.#cursor.current.text === "(") return this.#within("(", ")");
    // In a predicate, `.field` is short for `#.field`.
    if (this.#cursor.current.text === "." && this.#locals.includes("#")) {
      return { at: this.#cursor.current.at, kind: "local", name: "#" };
    }
    const token = this.#cursor.take();
    const { kind, text, at } = token;
    if (kind === "number") return literal(at, numberOf(token));
    if (kind === "string") return literal(at, stringOf(token));
    if (kind === "name" && this.#cursor.current.text === "(") return this.#call(token, []);
    if (kind === "name" || kind === "pointer") return this.#variable(token);
    if (text === "[")
      return applying(at, (items) => items, ...this.#cursor.list("]", () => this.#expression()));
    if (text === "{") return this.#map(at);
    throw unexpected(token, "a value");
  }

  #variable({ kind, text: name, at }: Token): Node {
    const constant = CONSTANTS.get(name);
    if (constant !== undefined) return literal(at, constant);
    if (this.#locals.includes(name)) return { at, kind: "local", name };
    if (kind === "pointer") throw new Fault(`${name} has no meaning here; it belongs in a predicate`, at);
    if (this.#names.usable.includes(name)) {
      this.mentions.triggers.add(name);
      return { at, kind: "trigger", name };
    }
    if (name !== "$env") throw new Fault(`unknown name ${name}; ${explainName(name, this.#names)}`, at);
    const key = this.#keyAhead();
    if (key === undefined) this.mentions.anyTrigger = true;
    else this.mentions.triggers.add(key);
    return { at, kind: "triggers" };
  }

  /** The key, if `.key` or `["key"]` comes next. */
  #keyAhead(): string | undefined {
    const [open, key, close] = [this.#cursor.current, this.#cursor.ahead(1), this.#cursor.ahead(2)];
    if (open.text === "." && key.kind === "name") return key.text;
    return open.text === "[" && key.kind === "string" && close.text === "]" ? stringOf(key) : undefined;
  }

  #map(at: number): Node {
    const keys: string[] = [];
    const values = this.#cursor.list("}", () => {
      const key = this.#cursor.take();
      if (!["name", "string", "number"].includes(key.kind))
        throw unexpected(key, "a name or string as the key");
      keys.push(key.kind === "string" ? stringOf(key) : key.text);
      this.#cursor.expect(":");
      return this.#expression();
    });
    return applying(at, (items) => new Map(keys.map((key, i) => [key, items[i] ?? null])), ...values);
  }

  #call({ text: name, at }: Token, piped: Node[]): Node {
    const builtin = BUILTINS.get(name);
    if (!builtin) {
      throw new Fault(
        `the function ${name} is not supported; there are ${[...BUILTINS.keys()].join(", ")}`,
        at,
      );
    }
    const { least, most, takesPredicate, apply } = builtin;
    this.#cursor.expect("(");
    const written = this.#cursor.list(")", (i) =>
      takesPredicate && piped.length + i === 1 ? this.#predicate(name) : this.#expression(),
    );
    const operands = [...piped, ...written];
    if (operands.length < least || operands.length > most) {
      const wanted = most === least ? least : most === Infinity ? `at least ${least}` : `${least} or ${most}`;
      throw new Fault(`${name} takes ${wanted} argument(s), not ${operands.length}`, at);
    }
    const [first] = operands;
    if (name === "timezone" && first?.kind === "literal" && typeof first.value === "string") {
      this.mentions.zones.add(first.value);
    }
    const [predicate] = takesPredicate ? operands.splice(1, 1) : [];
    return { at, kind: "apply", apply, operands, predicate };
  }

  #predicate(of: string): Node {
    return this.#binding(of === "reduce" ? ["#", "#index", "#acc"] : ["#", "#index"], () =>
      this.#cursor.current.text === "{" ? this.#within("{", "}") : this.#expression(),
    );
  }

  #postfix(first: Node): Node {
    for (let node = first; ;) {
      const { at } = this.#cursor.current;
      if (this.#cursor.accept("[")) node = this.#subscript(at, node);
      else if (this.#cursor.accept(".")) node = this.#member(node);
      else return node;
    }
  }

  #subscript(at: number, within: Node): Node {
    const from = this.#cursor.current.text === ":" ? literal(at, 0n) : this.#expression();
    const isSlice = this.#cursor.accept(":");
    const to = isSlice && this.#cursor.current.text !== "]" ? [this.#expression()] : [];
    this.#cursor.expect("]");
    return applying(at, isSlice ? slice : index, within, from, ...to);
  }

  #member(receiver: Node): Node {
    const { text: name, at } = this.#cursor.name();
    if (!this.#cursor.accept("(")) return applying(at, index, receiver, literal(at, name));
    if (!METHOD_NAMES.includes(name)) {
      throw new Fault(`the method ${name} is not supported; there are ${METHOD_NAMES.join(", ")}`, at);
    }
    const operands = this.#cursor.list(")", () => this.#expression());
    const wanted = name === "In" ? 1 : 0;
    if (operands.length !== wanted) throw new Fault(`${name} takes ${wanted} argument(s)`, at);
    return applying(at, (values) => callMethod(name, values), receiver, ...operands);
  }
}
