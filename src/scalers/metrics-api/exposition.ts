// Prometheus's text format. Only the lines of the metric asked for are parsed.
import { badReply } from "../../net/errors.ts";
import { BadLocation, Search, type Format } from "./format.ts";

/** Of a line of the metric asked for. */
export const MAX_SAMPLE_LINE_LENGTH = 65_536;

const STEPS_PER_LINE = 3;
const STEPS_PER_PARSED_CHARACTER = 2;
/** Of a value, enough to rule out nearly every other line. */
const CLUE_LENGTH = 32;
// A line spells these otherwise than as they are.
const ESCAPED = /["\\\n]/;
const OTHER_QUOTES = /=\s*['`]/;
const NAME = /^\s*([a-zA-Z_:][\w:]*)?\s*/;
const QUOTED = String.raw`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\x60[^\x60]*\x60`;
const LABEL = new RegExp(
  String.raw`\s*(\w+|${QUOTED})\s*(?:(=~|!~|!=|=)\s*(${QUOTED})\s*)?(?:,|(?=\}))`,
  "y",
);
const CLOSING = /\s*\}/y;

interface Series {
  /** With the name under `__name__`. */
  labels: Map<string, string>;
  /** The first matcher that is not `=`. */
  operator: string | undefined;
  rest: string;
}

function unquote(text: string): string {
  if (/^\w/.test(text)) return text;
  const inner = text.slice(1, -1);
  return text.startsWith("`")
    ? inner
    : inner.replace(/\\(.)/g, (_, next: string) => (next === "n" ? "\n" : next));
}

/** A selector and a sample's line start alike. */
function parseSeries(text: string): Series | undefined {
  const [head = "", name] = NAME.exec(text) ?? [];
  const labels = new Map<string, string>(name ? [["__name__", name]] : []);
  let operator: string | undefined;
  if (text[head.length] !== "{") return { labels, operator, rest: text.slice(head.length) };
  for (let at = head.length + 1; ; at = LABEL.lastIndex) {
    CLOSING.lastIndex = LABEL.lastIndex = at;
    if (CLOSING.test(text)) return { labels, operator, rest: text.slice(CLOSING.lastIndex) };
    const [, label, matcher = "=", value] = LABEL.exec(text) ?? [];
    if (label === undefined) return undefined;
    if (matcher !== "=") operator ??= matcher;
    // A lone string in the braces is a name, such as "http.requests".
    labels.set(value === undefined ? "__name__" : unquote(label), unquote(value ?? label));
  }
}

export const exposition: Format = (location) => {
  const selector = parseSeries(location);
  const name = selector?.labels.get("__name__");
  if (!selector || !name || selector.rest.trim()) {
    throw new BadLocation('must be a metric with optional labels, such as jobs_waiting{queue="mail"}');
  }
  if (selector.operator)
    throw new BadLocation(`uses the matcher ${selector.operator}, but only = is supported`);
  const wanted = [...selector.labels];
  const clues = wanted.flatMap(([label, value]) => {
    if (value === "" || ESCAPED.test(value)) return [];
    return [(label === "__name__" ? value : `"${value}"`).slice(-CLUE_LENGTH)];
  });

  const mayMatch = (line: string, search: Search): boolean => {
    if (!line.startsWith("{") && (!line.startsWith(name) || /[\w:]/.test(line.charAt(name.length))))
      return false;
    search.spend(STEPS_PER_LINE + (clues.length * line.length) / 64);
    return clues.every((clue) => line.includes(clue)) || OTHER_QUOTES.test(line);
  };

  return (body) => {
    const search = new Search();
    for (let from = 0, end = 0; end >= 0; from = end + 1) {
      search.spend(STEPS_PER_LINE);
      end = body.indexOf("\n", from);
      const line = body.slice(from, end < 0 ? undefined : end).trim();
      if (!mayMatch(line, search)) continue;
      if (line.length > MAX_SAMPLE_LINE_LENGTH) {
        badReply(`a line of the metric is over ${MAX_SAMPLE_LINE_LENGTH} characters long`);
      }
      search.spend(line.length * STEPS_PER_PARSED_CHARACTER);
      const series = parseSeries(line);
      if (!series) badReply("a line of the metric is not in Prometheus's text format");
      if (wanted.every(([label, value]) => (series.labels.get(label) ?? "") === value)) {
        return Number(/\S+/.exec(series.rest)?.[0]);
      }
    }
    return undefined;
  };
};
