// JSON.parse puts keys that look like numbers first, in numeric order, and keeps the last of a repeated key.
// A valueLocation means the order as written and the first of them, as in KEDA.
import { badReply } from "../../net/errors.ts";
import { checkShape } from "../../net/json.ts";
import { nextTurn } from "../../net/turns.ts";

export const MAX_DOCUMENT_VALUES = 250_000;
const VALUES_PER_TURN = 50_000;

/** A JSON object's members as written. */
export class Members {
  /** Each key, and then its value. */
  readonly flat: readonly unknown[];

  constructor(flat: readonly unknown[]) {
    this.flat = flat;
  }
}

const NO_MEMBERS = new Members([]);

const SPACE = /[ \t\n\r]*/y;
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
const WORDS = [true, false, null];
const [QUOTE, BACKSLASH, BLANK] = [0x22, 0x5c, 0x20];

function refuse(): never {
  badReply("the reply is not JSON; if it is YAML or Prometheus text, set format");
}

class Reader {
  readonly #text: string;
  // One list for all levels, since an array of its own would keep room for 17 items.
  readonly #unclosed: unknown[] = [];
  /** The lists and objects that have begun, and where in `#unclosed`. */
  readonly #open: { closing: "]" | "}"; from: number }[] = [];
  #at = 0;

  constructor(text: string) {
    this.#text = text;
  }

  async document(): Promise<unknown> {
    let values = 0;
    do {
      if (values % VALUES_PER_TURN === VALUES_PER_TURN - 1) await nextTurn();
      this.#value(values++);
    } while (this.#open.length > 0);
    return this.#peek() === "" ? this.#unclosed[0] : refuse();
  }

  /** Reads one value, or the beginning of a list or an object. */
  #value(valuesBefore: number): void {
    if (this.#open.at(-1)?.closing === "}") {
      this.#unclosed.push(this.#peek() === '"' ? this.#string() : refuse());
      if (!this.#accept(":")) refuse();
    }
    const first = this.#peek();
    const closing = first === "[" ? "]" : first === "{" ? "}" : undefined;
    checkShape(valuesBefore, this.#open.length + (closing ? 1 : 0), MAX_DOCUMENT_VALUES);
    if (!closing) return this.#end(first === '"' ? this.#string() : this.#scalar());
    this.#at++;
    if (this.#accept(closing)) return this.#end(closing === "]" ? [] : NO_MEMBERS);
    this.#open.push({ closing, from: this.#unclosed.length });
  }

  /** Keeps a whole value, and closes all that ends with it. */
  #end(value: unknown): void {
    this.#unclosed.push(value);
    const innermost = this.#open.at(-1);
    if (!innermost || this.#accept(",")) return;
    if (!this.#accept(innermost.closing)) refuse();
    this.#open.pop();
    const contents = this.#unclosed.splice(innermost.from);
    this.#end(innermost.closing === "]" ? contents : new Members(contents));
  }

  #scalar(): unknown {
    const from = (NUMBER.lastIndex = this.#at);
    if (NUMBER.test(this.#text)) return Number(this.#text.slice(from, (this.#at = NUMBER.lastIndex)));
    const word = WORDS.find((one) => this.#text.startsWith(String(one), from));
    this.#at += String(word).length;
    return word === undefined ? refuse() : word;
  }

  #string(): string {
    const [text, from] = [this.#text, this.#at];
    let isEscaped = false;
    let at = from + 1;
    for (let code; (code = text.charCodeAt(at)) !== QUOTE; at += code === BACKSLASH ? 2 : 1) {
      if (!(code >= BLANK)) refuse();
      isEscaped ||= code === BACKSLASH;
    }
    this.#at = at + 1;
    if (!isEscaped) return text.slice(from + 1, at);
    try {
      return JSON.parse(text.slice(from, at + 1)) as string;
    } catch {
      return refuse();
    }
  }

  #peek(): string {
    if (this.#text.charCodeAt(this.#at) <= BLANK) {
      SPACE.lastIndex = this.#at;
      SPACE.test(this.#text);
      this.#at = SPACE.lastIndex;
    }
    return this.#text.charAt(this.#at);
  }

  #accept(symbol: string): boolean {
    if (this.#peek() !== symbol) return false;
    this.#at++;
    return true;
  }
}

/** As `JSON.parse`, but with `Members` for objects. Rejects with a `SourceError` that repeats nothing of the text. */
export function readDocument(text: string): Promise<unknown> {
  return new Reader(text).document();
}
