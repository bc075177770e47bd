export const MAX_FORMULA_LENGTH = 4096;
/** Of brackets, branches and `let` in the text, and of arrays in a value. */
export const MAX_FORMULA_DEPTH = 128;
/** For one evaluation. Each operation is a step, and so is each item or character that it visits. */
export const MAX_FORMULA_STEPS = 20_000;
