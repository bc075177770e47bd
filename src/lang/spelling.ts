import { distance } from "fastest-levenshtein";

const letters = (word: string): string =>
  word
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[-_\s]/g, "");

/** Two neighbours that have changed places are one slip, though `distance` counts two. */
function slips(a: string, b: string): number {
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  const swapped = a.slice(0, at) + a.charAt(at + 1) + a.charAt(at) + a.slice(at + 2);
  return at < a.length && swapped === b ? 1 : distance(a, b);
}

/** Finds the candidate that a word is one slip from: a letter added, lost, changed or swapped, in any case. */
export function slipFinder(candidates: readonly string[]): (word: string) => string | undefined {
  const spelt = candidates.map(letters);
  return (word) => {
    if (word.length > 100) return undefined;
    const given = letters(word);
    const isNear = (wanted: string): boolean =>
      wanted.length > 3 && Math.abs(wanted.length - given.length) <= 1 && slips(given, wanted) === 1;
    return candidates[spelt.indexOf(given)] ?? candidates[spelt.findIndex(isNear)];
  };
}

/**
 * The candidate that `word` is surely a slip for. `nearest` guesses at a word that is known to be wrong; here the
 * likeness is the only sign of a mistake, so it must be much closer.
 */
export function misspellingOf(word: string, candidates: readonly string[]): string | undefined {
  if (word.length > 100 || candidates.includes(word)) return undefined;
  const given = letters(word);
  let [best, least]: [string | undefined, number] = [undefined, Infinity];
  for (const candidate of candidates) {
    const wanted = letters(candidate);
    const allowed = wanted.length < 4 ? 0 : wanted.length < 10 ? 1 : 2;
    const apart = Math.abs(wanted.length - given.length) > allowed ? Infinity : slips(given, wanted);
    if (apart <= allowed && apart < least) [best, least] = [candidate, apart];
  }
  return best;
}
