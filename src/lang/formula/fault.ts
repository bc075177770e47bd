/** Why a formula cannot be compiled or evaluated. */
export class Fault extends Error {
  /** An offset into the text. The innermost node that the fault passes through fills it in. */
  at: number | undefined;

  constructor(message: string, at?: number) {
    super(message);
    this.at = at;
  }

  locatedIn(text: string): string {
    if (this.at === undefined) return this.message;
    const lines = text.slice(0, this.at).split("\n");
    const column = `column ${[...(lines.at(-1) ?? "")].length + 1}`;
    return `${text.trimEnd().includes("\n") ? `line ${lines.length}, ${column}` : column}: ${this.message}`;
  }
}

/** An operand of the wrong type, which no other reading of the triggers would mend. */
export class TypeFault extends Fault {}

/** A float that no int can hold, which other readings may well mend. */
export class OverflowFault extends Fault {}
