import { plain } from "../../model/text.ts";

const WIDTH = 30;

/** Draws a bar on a terminal, and erases it at a share of 1. A pipe gets nothing. */
export function showProgress(label: string, share: number): void {
  const { stderr } = process;
  if (!stderr.isTTY) return;
  const bar = "█".repeat(Math.floor(share * WIDTH)).padEnd(WIDTH, "░");
  const line = `${bar} ${`${Math.floor(share * 100)}%`.padStart(3)}  ${plain(label)}`.slice(
    0,
    (stderr.columns || 80) - 1,
  );
  stderr.write(`\r\x1b[K${share < 1 ? `${line}\r` : ""}`);
}
