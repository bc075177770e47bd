const UNPRINTABLE = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

/** Text from objects and sources on one line that no terminal obeys: control and direction codes are spelt out. */
export function plain(text: string): string {
  return text.replace(UNPRINTABLE, (code) =>
    code === "\n" || code === "\t" ? " " : `\\u${code.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** A user's text, fit to stand in a message. */
export function quoted(text: string): string {
  return plain(JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}…` : text));
}

/** To the thousandth, as the HPA sees it; a smaller value keeps its first digits. */
export function figure(value: number): string {
  return `${Number(Math.abs(value) < 1 ? value.toPrecision(3) : value.toFixed(3))}`;
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** At most `length` characters, of which the last shows a cut. */
export function cut(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}

/** By code unit, and so alike in every locale. */
export const compareText = (a: string, b: string): number => Number(a > b) - Number(a < b);

/** Undefined for a malformed escape. */
export function percentDecoded(text: string): string | undefined {
  try {
    return decodeURIComponent(text);
  } catch {
    return undefined;
  }
}
