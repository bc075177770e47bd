import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { PAGES_WITH_FIGURES, withFigures } from "../../../scripts/generate/figures.ts";
import { REFERENCE_PATH, referencePage } from "../../../scripts/reference/page.ts";

const read = (path: string) => readFileSync(path, "utf8");
const pages = readdirSync("docs")
  .filter((name) => name.endsWith(".md"))
  .map((name) => `docs/${name}`);

const anchorsOf = (path: string) =>
  [...read(path).matchAll(/^#+ (.+)$/gm)].map(([, title]) =>
    title!
      .toLowerCase()
      .replace(/[^\w\- ]/g, "")
      .replaceAll(" ", "-"),
  );

test("the reference is in step with the code; npm run generate rewrites it", async () => {
  expect(read(REFERENCE_PATH)).toBe(await referencePage());
});

test.each(PAGES_WITH_FIGURES)(
  "the figures of %s are the saved ones; npm run generate rewrites them",
  (page) => {
    expect(read(page)).toContain("<!-- figures:");
    expect(read(page)).toBe(withFigures(read(page)));
  },
);

test("the README lists every page", () => {
  expect(pages.filter((page) => !read("README.md").includes(`(${page})`))).toEqual([]);
});

test.each(["README.md", "CONTRIBUTING.md", "SECURITY.md", ...pages])(
  "the links of %s lead somewhere",
  (page) => {
    const prose = read(page).replace(/```[^]*?```|`[^`\n]*`/g, "");
    const broken = [...prose.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].filter(
      ([, path, anchor]) => {
        const target = path ? join(dirname(page), path) : page;
        return !existsSync(target) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
      },
    );
    expect(broken.map(([link]) => link)).toEqual([]);
  },
);
