interface Row {
  mark: " " | "-" | "+";
  /** With its line break, if it has one. */
  line: string;
}

const CONTEXT = 3;

const linesOf = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

/** Marks the lines between those that the text and the rows start and end with. */
function advanced(rows: readonly Row[], text: string): Row[] {
  const [live, lines] = [rows.filter(({ mark }) => mark !== "-"), linesOf(text)];
  const most = Math.min(live.length, lines.length);
  let [head, tail] = [0, 0];
  while (head < most && live[head]?.line === lines[head]) head++;
  while (head + tail < most && live.at(-1 - tail)?.line === lines.at(-1 - tail)) tail++;
  const placeOf = (index: number): number =>
    index < live.length ? rows.indexOf(live[index] as Row) : rows.length;
  const [from, to] = [placeOf(head), placeOf(live.length - tail)];
  return [
    ...rows.slice(0, from),
    ...rows.slice(from, to).flatMap(({ mark, line }): Row[] => (mark === "+" ? [] : [{ mark: "-", line }])),
    ...lines.slice(head, lines.length - tail).map((line): Row => ({ mark: "+", line })),
    ...rows.slice(to),
  ];
}

/** The unified diff from the first version to the last. Each differs from the one before in one place, so nothing is searched. */
export function diffOf(file: string, [first = "", ...later]: readonly string[]): string {
  const rows = later.reduce(
    advanced,
    linesOf(first).map((line): Row => ({ mark: " ", line })),
  );
  const hunks: { from: number; to: number }[] = [];
  for (const [index, { mark }] of rows.entries()) {
    if (mark === " ") continue;
    const last = hunks.at(-1);
    if (last && index - CONTEXT <= last.to) last.to = index + CONTEXT + 1;
    else hunks.push({ from: Math.max(0, index - CONTEXT), to: index + CONTEXT + 1 });
  }
  const texts = hunks.map(({ from, to }) => {
    const count = (start: number, end: number, other: Row["mark"]): number =>
      rows.slice(start, end).filter(({ mark }) => mark !== other).length;
    const range = (other: Row["mark"]): string => `${count(0, from, other) + 1},${count(from, to, other)}`;
    const lines = rows
      .slice(from, to)
      .map(
        ({ mark, line }) => mark + (line.endsWith("\n") ? line : `${line}\n\\ No newline at end of file\n`),
      );
    return `@@ -${range("+")} +${range("-")} @@\n${lines.join("")}`;
  });
  return `--- ${file}\n+++ ${file}\n${texts.join("")}`;
}
