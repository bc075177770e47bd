import fc from "fast-check";
import { expect, test } from "vitest";
import { fillTemplate, parseTemplate, TemplateFault } from "../../../src/lang/template.ts";

const FIELDS = { Series: "text", Labels: "keyed" } as const;
const fill = (text: string) =>
  fillTemplate(parseTemplate(text, FIELDS), ({ field, key }) =>
    field === "Series" ? "up" : key === "pod" ? "a|b" : undefined,
  );

test.each([
  ["sum(<<.Series>>{}) > 0", "sum(up{}) > 0"],
  ["<< .Series >>>0", "up>0"],
  ['<<index .Labels "pod">> <<.Labels.pod>> <<(index .Labels `pod`)>>', "a|b a|b a|b"],
  ['[<<index .Labels "other">>] [<<.Labels.other>>]', "[] [<no value>]"],
  ["a \n<<- .Series ->>\n b<</* c */>>", "aupb"],
])("%j gives what Go gives", (text, filled) => expect(fill(text)).toBe(filled));

test.each([
  ["<<range .Labels>>x<<end>>", "uses range"],
  ["<<if .Series>>x<<end>>", "uses if"],
  ['<<printf "%s" .Series>>', "uses printf"],
  ["<<.Series | len>>", "uses a pipeline"],
  ["<<.Serie>>", "has .Serie, which is no field"],
  ["<<.constructor>>", "which is no field"],
  ["<<.Series.pod>>", "which is plain text"],
  ["sum(<<.Series)", "open; close it"],
])("%j is refused by name", (text, message) => expect(() => fill(text)).toThrow(message));

test("any text is filled or refused, and text without an action stays as it is", () => {
  const pieces = fc.constantFrom(
    "<<",
    ">>",
    "-",
    " ",
    ".Series",
    "index",
    ".Labels",
    '"pod"',
    "(",
    ")",
    "/*",
    "*/",
    "x",
  );
  fc.assert(
    fc.property(fc.array(pieces), (parts) => {
      const text = parts.join("");
      try {
        const filled = fill(text);
        if (!text.includes("<<")) expect(filled).toBe(text);
      } catch (error) {
        expect(error).toBeInstanceOf(TemplateFault);
      }
    }),
    { seed: 1, numRuns: 2000 },
  );
});
