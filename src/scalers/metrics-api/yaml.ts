import type * as Yaml from "yaml";
import { badReply } from "../../net/errors.ts";
import { MAX_REPLY_DEPTH } from "../../net/json.ts";
import { nextTurn, turn } from "../../net/turns.ts";
import { BadLocation, type Format } from "./format.ts";
import { MAX_PATH_STEPS } from "./json-path.ts";

// YAML parses far slower than JSON, and does so on the event loop.
export const MAX_YAML_LENGTH = 256 * 1024;
/** A `key: value` line is about eight. */
export const MAX_YAML_TOKENS = 20_000;
const TOKENS_PER_TURN = 4000;

let library: typeof Yaml | undefined;

export const yaml: Format = (location) => {
  const keys = location.split(".");
  if (keys.length > MAX_PATH_STEPS) throw new BadLocation(`has more than ${MAX_PATH_STEPS} steps`);
  return async (body) => {
    if (body.length > MAX_YAML_LENGTH) badReply(`the YAML reply is over ${MAX_YAML_LENGTH} characters long`);
    if (!library) {
      library = await import("yaml");
      // The replies that waited for it have missed their own turns.
      await turn("yaml");
    }
    const syntax = await boundedSyntax(library, body);
    // Composing costs as much again.
    await nextTurn();
    const composer = new library.Composer({ uniqueKeys: false });
    // The library would go on, and take a stack trace for each of thousands of faults.
    Object.assign(composer, { onError: stopAtError });
    const [document] = composer.compose(syntax, true);
    if (!document || document.errors.length > 0) badReply("the reply is not YAML");
    return valueAt(library, document, keys);
  };
};

function stopAtError(_at: unknown, _code: string, _message: string, isWarning?: boolean): void {
  if (!isWarning) badReply("the reply is not YAML");
}

async function boundedSyntax({ Lexer, Parser }: typeof Yaml, body: string): Promise<Yaml.CST.Token[]> {
  const parser = new Parser();
  const syntax: Yaml.CST.Token[] = [];
  let [tokens, turns] = [0, 1];
  for (const token of new Lexer().lex(body)) {
    if (tokens > turns * TOKENS_PER_TURN) await nextTurn().then(() => turns++);
    // A bad escape costs the library as much as a bad token.
    tokens += token.split("\\").length;
    if (tokens > MAX_YAML_TOKENS) badReply(`the YAML reply has more than ${MAX_YAML_TOKENS} tokens`);
    if (parser.stack.length > MAX_REPLY_DEPTH)
      badReply(`the reply is nested more than ${MAX_REPLY_DEPTH} deep`);
    syntax.push(...parser.next(token));
  }
  return [...syntax, ...parser.end()];
}

/** Aliases are followed along the path and never expanded, so no arrangement of them costs anything. */
function valueAt(library: typeof Yaml, document: Yaml.Document, keys: readonly string[]): unknown {
  const { isAlias, isMap, isScalar, isSeq } = library;
  const anchors = new Map<string, unknown>();
  const aliased = new Map<unknown, unknown>();
  library.visit(document, {
    Node(_, node) {
      if (isAlias(node)) aliased.set(node, anchors.get(node.source));
      else if (node.anchor) anchors.set(node.anchor, node);
    },
  });
  const resolve = (node: unknown): unknown => (isAlias(node) ? aliased.get(node) : node);

  function own(map: Yaml.YAMLMap, key: string): Yaml.Pair | undefined {
    const pairs = map.items.filter((pair) => isScalar(pair.key) && pair.key.source === key);
    if (pairs.length > 1) badReply("the reply repeats a key on the way to valueLocation");
    return pairs[0];
  }

  function child(parent: unknown, key: string): unknown {
    if (isSeq(parent)) return /^\d+$/.test(key) ? resolve(parent.items[Number(key)]) : undefined;
    // The map itself, then those that it merges with `<<`, depth first.
    const waiting = [parent];
    const seen = new Set<unknown>();
    while (waiting.length > 0) {
      const node = resolve(waiting.pop());
      if (seen.has(node)) continue;
      seen.add(node);
      if (isSeq(node)) waiting.push(...node.items.toReversed());
      if (!isMap(node)) continue;
      const pair = own(node, key);
      if (pair) return resolve(pair.value);
      waiting.push(own(node, "<<")?.value);
    }
    return undefined;
  }

  const found = keys.reduce(child, document.contents);
  return isScalar(found) ? found.value : isSeq(found) ? found.items : found;
}
