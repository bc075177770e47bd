import { styleText } from "node:util";
import { plain } from "../model/text.ts";
import { messageOf } from "../telemetry/logger.ts";

export function paint(style: "bold" | "dim" | "red" | "yellow" | "green", text: string): string {
  return styleText(style, text, { stream: process.stdout });
}

/** JSON leaves DEL, the C1 controls and direction codes as they are; escaping them keeps its meaning. */
export function printJson(value: unknown): void {
  console.log(JSON.stringify(value, null, 2).split("\n").map(plain).join("\n"));
}

/** 0 if the work finds all well, 1 if it does not, and 2 if it fails, which is then reported. */
export async function exitCodeOf(
  command: string,
  work: () => Promise<boolean>,
  explain = messageOf,
): Promise<number> {
  try {
    return (await work()) ? 0 : 1;
  } catch (error) {
    console.error(`upbeat ${command}: ${plain(explain(error))}`);
    return 2;
  }
}

/** Leaves out the parts that are empty. */
export function paragraphs(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join("\n\n");
}
