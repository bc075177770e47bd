import { Fault } from "./fault.ts";
import { tokenize, type Token } from "./tokens.ts";

/** A place in a formula's tokens. */
export class Cursor {
  readonly #tokens: Token[];
  readonly #end: Token;
  #position = 0;

  constructor(text: string) {
    this.#tokens = tokenize(text);
    this.#end = { kind: "end", text: "", at: text.trimEnd().length };
  }

  get current(): Token {
    return this.#tokens[this.#position] ?? this.#end;
  }

  ahead(count: number): Token {
    return this.#tokens[this.#position + count] ?? this.#end;
  }

  take(): Token {
    return this.#tokens[this.#position++] ?? this.#end;
  }

  accept(symbol: string): boolean {
    if (this.current.text !== symbol) return false;
    this.#position++;
    return true;
  }

  expect(symbol: string): void {
    if (!this.accept(symbol)) throw unexpected(this.current, `"${symbol}"`);
  }

  name(): Token {
    if (this.current.kind !== "name") throw unexpected(this.current, "a name");
    return this.take();
  }

  /** Items with commas between them, and perhaps after the last, up to the closing bracket. */
  list<Item>(closing: string, item: (index: number) => Item): Item[] {
    const items: Item[] = [];
    while (!this.accept(closing)) {
      items.push(item(items.length));
      if (this.current.text !== closing && !this.accept(",")) {
        throw unexpected(this.current, `"," or "${closing}"`);
      }
    }
    return items;
  }
}

export function unexpected({ kind, text, at }: Token, wanted: string): Fault {
  if (["matches", "contains", "startsWith", "endsWith", "?."].includes(text)) {
    return new Fault(`the operator ${text} is not supported`, at);
  }
  const found = kind === "end" ? "the end" : kind === "string" ? "a string" : `"${text}"`;
  return new Fault(`expected ${wanted}, found ${found}`, at);
}
