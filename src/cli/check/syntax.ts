// Text to YAML documents, within limits that keep memory bounded.

import { Composer, Lexer, Parser, type CST, type Document, type LineCounter, type Tags } from "yaml";

/** A token takes up to 300 bytes while its document is read. A ScaledObject has about 300 tokens. */
export const MAX_DOCUMENT_TOKENS = 1_000_000;
/** What is kept of a document, for the places of its problems, is about a quarter of that. */
export const MAX_FILE_TOKENS = 2_000_000;
/** An opening bracket takes as much memory as this many tokens. */
const BRACKET_WEIGHT = 4;

export const TOO_DEEP = "is nested too deeply to be read; flatten it";

const OPTIONS = {
  // kubectl reads YAML 1.1, where `yes` is a boolean and `<<` merges, but leaves dates and 12:30 as text.
  version: "1.1",
  customTags: (tags: Tags): Tags =>
    tags.filter(
      (tag) => typeof tag === "string" || !(tag.format === "TIME" || tag.tag.endsWith(":timestamp")),
    ),
  // The library's own check takes quadratic time.
  uniqueKeys: false,
  logLevel: "error",
} as const;

class TooDense extends Error {}

type Report = (at: unknown, code: string, message: string, isWarning?: boolean) => void;

/** Only a document's first fault is shown. The library would keep a stack trace for each of a million. */
function* composed(tokens: Iterable<CST.Token>): Iterable<Document.Parsed> {
  const composer = new Composer(OPTIONS);
  const report = (composer as unknown as { onError: Report }).onError;
  let hasFault = false;
  const onError: Report = (at, code, message, isWarning) => {
    if (!hasFault && !isWarning) report(at, code, message);
    hasFault ||= !isWarning;
  };
  Object.assign(composer, { onError });
  for (const token of tokens) {
    if (token.type === "document") hasFault = false;
    if (token.type !== "error" || !hasFault) yield* composer.next(token);
    hasFault ||= token.type === "error";
  }
  yield* composer.end(true);
}

function* tokensIn(text: string, lines: LineCounter): Iterable<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  let [inFile, inDocument] = [0, 0];
  for (const lexeme of new Lexer().lex(text)) {
    const weight = lexeme === "{" || lexeme === "[" ? BRACKET_WEIGHT : 1;
    if ((inDocument += weight) > MAX_DOCUMENT_TOKENS)
      throw new TooDense(
        `has a document of over ${MAX_DOCUMENT_TOKENS} YAML tokens; split it, or use --cluster`,
      );
    if ((inFile += weight) > MAX_FILE_TOKENS)
      throw new TooDense(`has over ${MAX_FILE_TOKENS} YAML tokens; split the file`);
    for (const token of parser.next(lexeme)) {
      if (token.type === "document") inDocument = 0;
      yield token;
    }
  }
  yield* parser.end();
}

/** The composer reports nesting that overflows the stack, but the parser before it throws, which ends the file. */
export function* documentsIn(
  text: string,
  lines: LineCounter,
  giveUp: (why: string) => void,
): Iterable<Document.Parsed> {
  try {
    yield* composed(tokensIn(text, lines));
  } catch (error) {
    if (error instanceof TooDense) giveUp(error.message);
    else if (error instanceof RangeError) giveUp(TOO_DEEP);
    else throw error;
  }
}
