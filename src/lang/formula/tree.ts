import type { Apply } from "./builtins.ts";
import type { Operate } from "./operators.ts";
import type { Value } from "./values.ts";

/** A parsed formula. `at` is an offset into its text. */
export type Node = { at: number } & (
  | { kind: "literal"; value: Value }
  | { kind: "trigger"; name: string }
  /** `$env` */
  | { kind: "triggers" }
  /** A `let` variable, `#`, `#index` or `#acc`. */
  | { kind: "local"; name: string }
  | { kind: "let"; name: string; value: Node; body: Node }
  /** `? :`, `if`, `and` and `or`. */
  | { kind: "choice"; condition: Node; whenTrue: Node; whenFalse: Node }
  | { kind: "default"; value: Node; otherwise: Node }
  | { kind: "binary"; operate: Operate; left: Node; right: Node }
  /** Anything else that needs all of its operands: a call, an index, an array. */
  | { kind: "apply"; apply: Apply; operands: Node[]; predicate?: Node }
);
