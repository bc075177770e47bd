import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { BUILTINS } from "../../../src/lang/formula/builtins.ts";
import { compileFormula } from "../../../src/lang/formula/index.ts";
import { MAX_FORMULA_LENGTH } from "../../../src/lang/formula/limits.ts";

const TRIGGERS = { a: 6, b: 2.5, zero: 0, down: null, "queue-depth": 7 };
// A Sunday, half an hour after New York's clocks went forward.
const NOW = Date.parse("2026-03-08T07:30:15Z");

function run(text: string, triggers: Record<string, number | null> = TRIGGERS) {
  const compiled = compileFormula(text, Object.keys(triggers));
  return compiled.ok ? compiled.formula.evaluate(new Map(Object.entries(triggers)), NOW) : compiled;
}

function refusal(text: string) {
  const compiled = compileFormula(text, Object.keys(TRIGGERS));
  return compiled.ok ? "accepted" : compiled.message;
}

test.each<[string, number | null]>([
  ["a > 100 ? 0 : max(a, b) / 2 + 5", 8],
  ["1 + 2 * 3 - 4 - 1", 2],
  ["7 / 2", 3.5],
  ["-7 % 4", -3],
  ["2 ** 3 ^ 2", 512],
  ["-2 ** 2", -4],
  ["2 ** -1", 0.5],
  ["1_000 + 0x1e + 0b11 + 0o7 + 010 + .5 + 1e1 + 2.", 1062.5],
  ["9223372036854775807 + 1 < 0 ? 1 : 0", 1],
  ["1 < b < a <= 6 ? 1 : 0", 1],
  ["1 < a < b ? 1 : 0", 0],
  ["a == 6 and not (b > 3) || false ? 1 : 0", 1],
  ["true or false and false ? 1 : 0", 1],
  ["a <= 0 ? 0 :\r\n a >= 20 ? 4 :\r\n a > 5 ? 3 : 1\r\n", 3],
  ["a > 1 ? b > 3 ? 1 : 2 : 3", 2],
  ["(a < 1 ?: true) ? 1 : 0", 1],
  ["down ?? b ?? 8", 2.5],
  ["zero ?? 8", 0],
  ["2 * down ?? 4", 8],
  ["(down ?? 1) + a", 7],
  ["down ?? down", null],
  ["down == nil ? 3 : down + 1", 3],
  ["down != nil && down > 1 ? 1 : 0", 0],
  ["let x = a * 2; let y = x + 1; y - b", 10.5],
  ["if (max([a, b]) > 9) { 1 } else if a > 5 { let x = 2; x } else { 3 }", 2],
  ["a /* jobs */ + // and\n b", 8.5],
  ["count([a, b], {# > 1}) > 1 ? 5 : 0", 5],
  ["count([true, a > 9])", 1],
  ["[a, b, zero] | filter(# > 0) | map(# * 2 + #index) | sum()", 18],
  ["sum([{n: 1}, {n: a}], .n)", 7],
  ["reduce(1..4, #acc * #) + reduce([a], #acc + #, 10)", 40],
  ["sum(map(1..2, sum(map(1..#, #))))", 4],
  ["all([a, b], # > 1) && any([a], # == 6) && one([a, b], # > 5) && none([], # > 0) ? 1 : 0", 1],
  ["find([a, b], # < 5) ?? 0", 2.5],
  ["findLast([a, b], # > 9) ?? 4", 4],
  ["(findIndex([a, b, a], # > 5) ?? 9) + (findLastIndex([a, b, a], # > 5) ?? 9)", 2],
  ["[10, 20, 30][-1] + sum([1, 2, 3, 4][1:3]) + len([1, 2, 3][:-1]) + len([1, 2][5:])", 37],
  ["a in [1, 6] && b not in [1, 2] && 3 in 1..1 + 2 ? 1 : 0", 1],
  ["[1, [2]] == [1, [2]] ? 1 : 0", 1],
  ["{low: 1, 'high': 9}[a > 5 ? 'high' : 'low']", 9],
  ['$env["queue-depth"] * 2', 14],
  ["round(b) * 10 + round(-b)", 27],
  ["ceil(b) + floor(b) + abs(-a) + int(-b)", 9],
  ["int(a / (zero + 1))", 6],
  ["int(a ** 0.5)", 2],
  ["int(a) % 4 + abs(-7) % 4", 5],
  ["mean(a, b, [zero, 1.5]) + median([9, 1, 3, 5]) + mean([])", 6.5],
  ["min(a, [b, 4]) + first([a]) + last([1, 2]) + (get([1], 3) ?? 100)", 110.5],
  ["sort([b, a, 1], 'desc')[0] + sortBy([1, 2], -#)[0]", 8],
  ["len(uniq(concat([1, 2], flatten([[2, [3]]])))) + sum(take(reverse(1..5), 2))", 12],
  ["float('1.5') + int('2') + len('é' + `b`)", 5.5],
  ["'5'", 5],
  ["now().UTC().Hour() * 100 + now().UTC().Minute()", 730],
  ['now().In(timezone("America/New_York")).Hour()', 3],
  ['now().In(timezone("Asia/Kolkata")).Minute()', 0],
  ['now().In(timezone("Pacific/Honolulu")).Weekday().String() == "Saturday" ? 1 : 0', 1],
  ["int(now().Weekday()) + int(now().Month()) + now().YearDay()", 70],
  ["now().Weekday() in 0..1 ? 1 : 0", 1],
])("%j gives %s", (text, value) => {
  expect(run(text)).toEqual({ ok: true, value });
});

test.each([
  ["", "column 1: expected a value, found the end"],
  ["a + c", 'column 5: unknown name c; the triggers that a formula can use are "a", "b"'],
  ["a +\n  (b * )", 'line 2, column 8: expected a value, found ")"'],
  ["queue-depth", 'write $env["queue-depth"]'],
  ["a > 1", "must be a number, not bool"],
  ["a % 2", "column 3: % takes ints"],
  ["a > 100 ? a % 2 : 0", "column 13: % takes ints"],
  ["a ? 1 : 0", "a condition must be a bool"],
  ["a > 0 && b ? 1 : 0", "a condition must be a bool"],
  ["not a > 1 ? 1 : 0", "a condition must be a bool"],
  ["a == '6' ? 1 : 0", "values of one type"],
  ["a ?? 1 + 2", "column 8: + cannot follow ??"],
  ["sum(a, b)", "expected an array"],
  ["abs(a, b)", "abs takes 1 argument(s), not 2"],
  ["1 + sqrt(a)", "column 5: the function sqrt is not supported"],
  ["now().Format('15')", "column 7: the method Format is not supported"],
  ["'a' matches 'b' ? 1 : 0", "column 5: the operator matches is not supported"],
  ["now().In(timezone('Mars/Base')).Hour()", "names no time zone"],
  ["let a = 1; a", "a is already a trigger"],
  ["(let x = 1; x) + x", "unknown name x"],
  ["# + 1", "belongs in a predicate"],
  ["if a > 1 { 1 }", 'expected "else"'],
  ["[1][int(a) - 1]", "outside an array of 1 (tried with every trigger at -1)"],
  ["nil", "the result is nil"],
  ["a – b", "column 3: the character U+2013"],
  ["a /* b", "never closed"],
  ["constructor", "unknown name constructor"],
  ["toString(a)", "the function toString is not supported"],
  ["{a: 1}.constructor", "the result is nil"],
])("%j is refused", (text, message) => {
  expect(refusal(text)).toContain(message);
});

test.each([
  ["a / zero", "the result is Infinity"],
  ["zero / zero", "the result is NaN"],
  ["a + down", "column 3: + takes numbers, not float and nil; give a default with ??"],
  ["int(a / zero)", "does not fit an int"],
  ["5 % int(zero)", "divides by zero"],
  ["a > 0 ? [1][3] : 0", "outside an array"],
  ["len(1..int(a) * 1000000)", "steps"],
])("%j compiles, but fails on these readings", (text, message) => {
  expect(refusal(text)).toBe("accepted");
  expect(run(text)).toEqual({ ok: false, message: expect.stringContaining(message) });
});

test("with no ??, the result may be nil only while a trigger is", () => {
  expect(run("a", { a: null })).toEqual({ ok: true, value: null });
  expect(run("max(filter([a], # < 0))", { a: 1 })).toMatchObject({ ok: false });
});

test("a trigger with no reading is an error, not nil", () => {
  const compiled = compileFormula("a ?? 1", ["a"]);
  expect(compiled.ok && compiled.formula.evaluate(new Map(), NOW)).toMatchObject({ ok: false });
});

describe("limits", () => {
  test.each([
    ["length", "a+".repeat(MAX_FORMULA_LENGTH) + "a", "longer than"],
    ["brackets", "(".repeat(500) + "a" + ")".repeat(500), "nested more than"],
    ["signs", "-".repeat(4000) + "a", "nested more than"],
    ["a range", "len(1..9000000000000)", "steps"],
    ["nested loops", "sum(1..999, sum(1..999, sum(1..999, 1)))", "steps"],
    ["a doubling string", "len(reduce(1..60, #acc + #acc, 'x'))", "steps"],
    ["a doubling array", "max(reduce(1..60, [#acc, #acc], 1))", "steps"],
    ["a deep value", "max(reduce(1..999, [#acc], 1))", "nested more than"],
  ])("%s", (_, text, message) => {
    expect(refusal(text)).toContain(message);
  });

  test("the longest flat formula fits the stack", () => {
    const terms = MAX_FORMULA_LENGTH / 2;
    expect(run(Array(terms).fill("a").join("+"))).toEqual({ ok: true, value: terms * 6 });
  });
});

// FUZZ_RUNS=1000000 FUZZ_SEED=7 npx vitest run test/unit/lang/formula.test.ts
describe("properties", { timeout: 3_600_000 }, () => {
  const settings = {
    seed: Number(process.env.FUZZ_SEED ?? 1),
    numRuns: Number(process.env.FUZZ_RUNS ?? 1000),
  };

  interface Term {
    text: string;
    value: number;
    binding: number;
  }
  const OPERATORS: [string, number, (x: number, y: number) => number][] = [
    ["+", 1, (x, y) => x + y],
    ["-", 1, (x, y) => x - y],
    ["*", 2, (x, y) => x * y],
    ["/", 2, (x, y) => x / y],
  ];
  const bracketed = (term: Term, least: number) => (term.binding < least ? `(${term.text})` : term.text);
  const { term } = fc.letrec<{ term: Term }>((tie) => ({
    term: fc.oneof(
      { maxDepth: 6, depthSize: "large" },
      fc.constantFrom(
        ...(["a", "b", "zero"] as const).map((text) => ({ text, value: TRIGGERS[text], binding: 3 })),
      ),
      fc
        .tuple(tie("term"), fc.constantFrom(...OPERATORS), tie("term"))
        .map(([x, [symbol, binding, apply], y]) => ({
          text: `${bracketed(x, binding)} ${symbol} ${bracketed(y, binding + 1)}`,
          value: apply(x.value, y.value),
          binding,
        })),
      fc.tuple(tie("term"), tie("term"), tie("term")).map(([x, y, z]) => ({
        text: `${bracketed(x, 1)} < ${bracketed(y, 1)} ? ${y.text} : ${z.text}`,
        value: x.value < y.value ? y.value : z.value,
        binding: 0,
      })),
    ),
  }));

  test("a tree printed with the fewest brackets keeps its value", () => {
    fc.assert(
      fc.property(term, ({ text, value }) => {
        fc.pre(text.length <= MAX_FORMULA_LENGTH);
        expect(run(text)).toMatchObject(Number.isFinite(value) ? { ok: true, value } : { ok: false });
      }),
      settings,
    );
  });

  test("aggregates agree with each other", () => {
    const reading = fc.integer({ min: -1e6, max: 1e6 });
    const law = `let all3 = [a, b, c];
      sum(all3) == reduce(all3, #acc + #) && min(all3) <= mean(all3) <= max(all3) &&
      median(all3) == sort(all3)[1] && count(all3, # > 0) == len(filter(all3, # > 0)) ? 1 : 0`;
    fc.assert(
      fc.property(reading, reading, reading, (a, b, c) => {
        expect(run(law, { a, b, c })).toEqual({ ok: true, value: 1 });
      }),
      settings,
    );
  });

  test("any text gives a finite number, nil or a message of our own", () => {
    const atom = fc.constantFrom(
      ..."a b zero down 0 1 -3 2.5 1e308 9223372036854775807 nil true 'x' 'desc' # #acc #index [] $env now()".split(
        " ",
      ),
    );
    const symbol = fc.constantFrom(..."+ - * / % ** .. ?? < == != in && or".split(" "));
    const { shaped } = fc.letrec<{ shaped: string }>((tie) => ({
      shaped: fc.oneof(
        { maxDepth: 4, depthSize: "large" },
        atom,
        fc.tuple(tie("shaped"), symbol, tie("shaped")).map((parts) => `(${parts.join(" ")})`),
        fc.array(tie("shaped"), { maxLength: 3 }).map((items) => `[${items.join()}]`),
        fc.tuple(tie("shaped"), tie("shaped")).map(([x, y]) => `${x}[${y}]`),
        fc
          .tuple(fc.constantFrom(...BUILTINS.keys()), fc.array(tie("shaped"), { minLength: 1, maxLength: 2 }))
          .map(([name, operands]) => `${name}(${operands.join()})`),
      ),
    }));
    const soup = fc
      .array(
        fc.oneof(
          atom,
          symbol,
          fc.constantFrom(..."()[]{}?:;,.|_ ", "let ", "if ", "0x", "0b"),
          fc.string({ unit: "binary", maxLength: 2 }),
        ),
      )
      .map((parts) => parts.join(""));
    fc.assert(
      fc.property(fc.oneof(shaped, soup), (text) => {
        const result = run(text);
        if (result.ok) expect(result.value === null || Number.isFinite(result.value)).toBe(true);
        else expect(result.message).not.toMatch(/^internal error/);
      }),
      { ...settings, numRuns: settings.numRuns * 3 },
    );
  });
});
