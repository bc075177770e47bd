import type { Each } from "./builtins.ts";
import { Fault, TypeFault } from "./fault.ts";
import type { Node } from "./tree.ts";
import { asBool, Run, type Value } from "./values.ts";

interface Scope {
  name: string;
  value: Value;
  outer: Scope | undefined;
}

// Throwing costs far more than an operation does.
const FAULT_STEPS = 100;

const identity: Each = (item) => item;

/** One walk over a formula. It throws a `Fault`, and nothing else. */
export class Evaluation {
  readonly #triggers: ReadonlyMap<string, number | null>;
  readonly #run: Run;
  readonly #everyBranch: boolean;

  /** With `everyBranch`, the branches not taken are tried too, for faults of type alone. */
  constructor(triggers: ReadonlyMap<string, number | null>, wallMs: number, everyBranch = false) {
    this.#triggers = triggers;
    this.#run = new Run(wallMs);
    this.#everyBranch = everyBranch;
  }

  valueOf(node: Node, scope?: Scope): Value {
    try {
      this.#run.spend(1);
      switch (node.kind) {
        case "literal":
          return node.value;
        case "trigger": {
          const value = this.#triggers.get(node.name);
          if (value === undefined) throw new Fault(`the trigger ${node.name} has no value`);
          return value;
        }
        case "triggers":
          this.#run.spend(this.#triggers.size);
          return new Map(this.#triggers);
        case "local":
          while (scope && scope.name !== node.name) scope = scope.outer;
          return scope?.value ?? null;
        case "let":
          return this.valueOf(node.body, {
            name: node.name,
            value: this.valueOf(node.value, scope),
            outer: scope,
          });
        case "choice": {
          const holds = asBool(this.valueOf(node.condition, scope));
          this.#passOver(holds ? node.whenFalse : node.whenTrue, scope);
          return this.valueOf(holds ? node.whenTrue : node.whenFalse, scope);
        }
        case "default": {
          const value = this.valueOf(node.value, scope);
          if (value === null) return this.valueOf(node.otherwise, scope);
          this.#passOver(node.otherwise, scope);
          return value;
        }
        case "binary":
          return node.operate(this.valueOf(node.left, scope), this.valueOf(node.right, scope), this.#run);
        case "apply": {
          const operands: Value[] = [];
          for (const operand of node.operands) operands.push(this.valueOf(operand, scope));
          return node.apply(
            operands,
            this.#run,
            node.predicate ? this.#each(node.predicate, scope) : identity,
          );
        }
      }
    } catch (error) {
      if (error instanceof Fault) error.at ??= node.at;
      throw error;
    }
  }

  #each(predicate: Node, scope: Scope | undefined): Each {
    return (item, index, accumulator) => {
      let outer = accumulator === undefined ? scope : { name: "#acc", value: accumulator, outer: scope };
      outer = { name: "#index", value: BigInt(index), outer };
      return this.valueOf(predicate, { name: "#", value: item, outer });
    };
  }

  #passOver(node: Node, scope: Scope | undefined): void {
    if (!this.#everyBranch) return;
    try {
      this.valueOf(node, scope);
    } catch (error) {
      if (error instanceof TypeFault || !(error instanceof Fault)) throw error;
      this.#run.spend(FAULT_STEPS);
    }
  }
}
