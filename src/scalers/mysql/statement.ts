// MySQL runs what is inside /*! */, and MariaDB also /*M! */, so those are no comments.
const SKIPPED = /[\s(]+|\/\*(?!M?!).*?\*\/|(?:#|--(?=\s))[^\n]*/sy;
const READING = /(?:select|with|table|values|show|call)(?![\w$\u0080-\uffff])/iy;

/**
 * Whether a statement is of a kind that a read-only session keeps from writing. Others can lift the
 * restriction first, as MariaDB's BEGIN NOT ATOMIC and SET STATEMENT do.
 */
export function isReading(sql: string): boolean {
  READING.lastIndex = SKIPPED.lastIndex = 0;
  while (SKIPPED.test(sql)) READING.lastIndex = SKIPPED.lastIndex;
  return READING.test(sql);
}
