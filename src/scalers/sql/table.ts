import type { Sample } from "../../model/result.ts";
import { badReply } from "../../net/errors.ts";

/** Of the reply to one query, or of a login. */
export const MAX_RESULT_BYTES = 64 * 1024;

/** A query's result, with every value as text. */
export interface Table {
  columns: number;
  rows: readonly (readonly (string | null)[])[];
}

const NUMBER = /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;

function refuse(fault: string): never {
  badReply(`the query gave ${fault}`);
}

/** The number in the first row. No message repeats a value, which is the user's data. */
export function numberIn({ columns, rows }: Table): number {
  if (columns !== 1) refuse(`${columns} columns; select one number`);
  const [row] = rows;
  if (!row) refuse("no row; use an aggregate such as count(*), which always gives one");
  const text = row[0] ?? refuse("NULL; wrap the value in COALESCE(…, 0) if that means no work");
  if (!NUMBER.test(text) || !Number.isFinite(Number(text))) refuse("a value that is not a number; cast it");
  return Number(text);
}

/** The first row of a GROUP BY is only a part of the work. Nothing tells whether a query counts work in progress. */
export function sampleIn(table: Table): Sample {
  const sample = { values: [numberIn(table)], hidesHeldWork: true };
  if (table.rows.length === 1) return sample;
  const lowerBound =
    "the query gives several rows, of which only the first counts; sum them up, or add LIMIT 1";
  return { ...sample, caveat: "partial", lowerBound };
}
