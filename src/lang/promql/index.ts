export { durationMs } from "./literals.ts";
export { parsePromQl } from "./parser.ts";
export { childrenOf, quote, selectorsOf, selectorText } from "./tree.ts";
export type { Expression, Matcher, Selector } from "./tree.ts";
