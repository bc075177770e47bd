import { InvalidArgumentError } from "commander";

function numeric(meaning: string, accepts: (value: number) => boolean): (text: string) => number {
  return (text) => {
    const value = text.trim() === "" ? NaN : Number(text);
    if (!accepts(value)) throw new InvalidArgumentError(`Give ${meaning}.`);
    return value;
  };
}

export const count = numeric(
  "a whole number of 1 or more",
  (value) => Number.isSafeInteger(value) && value > 0,
);
export const amount = numeric("a number of 0 or more", (value) => Number.isFinite(value) && value >= 0);

/** Progress goes to stderr, with the time since the start, and leaves stdout to the results. */
export function progress(message: string): void {
  console.error(`${process.uptime().toFixed(0).padStart(5)} s  ${message}`);
}
