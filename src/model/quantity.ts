const DECIMAL: Record<string, number> = { n: -9, u: -6, m: -3, "": 0, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };
const BINARY = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const QUANTITY = /^([+-]?(?:\d+(?:\.\d*)?|\.\d+))(?:[eE]([+-]?\d+)|([KMGTPE]i)|([numkMGTPE]?))$/;

/** A Kubernetes quantity as a number, or undefined if the text is none. */
export function parseQuantity(text: string): number | undefined {
  // Every read of a metric parses its target, which is mostly a whole number.
  if (/^\d{1,15}$/.test(text)) return Number(text);
  const match = QUANTITY.exec(text);
  if (!match) return undefined;
  const [, digits, exponent, binary, decimal = ""] = match;
  const value = binary
    ? Number(digits) * 1024 ** (BINARY.indexOf(binary) + 1)
    : Number(`${digits}e${exponent ?? DECIMAL[decimal]}`);
  return Number.isFinite(value) ? value : undefined;
}

/** Spells a finite number as a quantity, rounded to thousandths. */
export function formatQuantity(value: number): string {
  const milli = Math.round(value * 1000);
  if (!Number.isSafeInteger(milli)) return BigInt(Math.round(value)).toString();
  return milli % 1000 === 0 ? `${milli / 1000}` : `${milli}m`;
}
