// The names that users rely on, read as a user would read them, so that any two builds can be compared.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { parseExposition } from "../../dev/cluster/exposition.ts";

export interface Schema {
  properties?: Record<string, Schema>;
  items?: Schema;
  enum?: unknown[];
}

const captures = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map(([, found]) => found!);

/** Commands, flags, their choices and their variables, from `--help`: `upbeat serve --log-level=debug`. */
export async function commandLineNames(bin: string, command: string[] = []): Promise<string[]> {
  const { stdout } = await promisify(execFile)(process.execPath, [bin, ...command, "--help"]);
  const section = (title: string) => stdout.split("\n\n").find((part) => part.startsWith(title)) ?? "";
  const options = section("Options:")
    .split(/\n(?= {2}-)/)
    .slice(1);
  const names = options.flatMap((option) => {
    const usage = option.trim().split(/\s{2,}/)[0]!;
    const flags = captures(usage, /(?:^| )(--?[\w-]+)/g);
    const choices = captures(usage, /<(.*\|.*)>/g).flatMap((list) => list.split("|"));
    const variables = captures(option, /env:\s+(\w+)/g);
    return [...flags, ...[...choices, ...variables].map((word) => `${flags.at(-1)}=${word}`)];
  });
  const commands = captures(section("Commands:"), /^ {2}(\w\S*)/gm).filter((name) => name !== "help");
  const below = await Promise.all(commands.map((name) => commandLineNames(bin, [...command, name])));
  return [...names.map((name) => ["upbeat", ...command, name].join(" ")), ...below.flat()];
}

/** What the tables of docs/reference.md list: `cron timezone`, `Ready False TriggerError`, `upbeat_leader`. */
export function referenceNames(root: string) {
  const sections = readFileSync(join(root, "docs/reference.md"), "utf8").split(/^(?=#+ )/m);
  return sections
    .filter((section) => !section.startsWith("## Limits"))
    .flatMap((section) => {
      const trigger = captures(section, /^### (.+)/g);
      // A trigger with the keys of another links to that one's table.
      const [other] = captures(section, /^The same keys as \[(.+?)\]/gm);
      const tables = sections.find((one) => one.startsWith(`### ${other}\n`)) ?? section;
      return [...tables.matchAll(/^\|([^`\n]*)(`[^\n]*?) \|/gm)].flatMap(([, before, cell]) =>
        captures(cell!, /`([^` ]+)[^`]*`/g).map((name) =>
          [...trigger, ...captures(before!, /(\w+)/g), name].join(" "),
        ),
      );
    });
}

/** Each field of a JSON schema, and each of its choices: `.image.pullPolicy=Always`. */
export function schemaNames({ properties = {}, items, enum: choices = [] }: Schema, path = ""): string[] {
  return [
    path,
    ...choices.map((choice) => `${path}=${String(choice)}`),
    ...Object.entries(properties).flatMap(([name, child]) => schemaNames(child, `${path}.${name}`)),
    ...(items ? schemaNames(items, `${path}[]`) : []),
  ];
}

/** Each key of a JSON value, and the type of what it holds: `.triggers[].state: string`. */
export function jsonNames(value: unknown, path = ""): string[] {
  if (value === null) return [path];
  if (typeof value !== "object") return [path, `${path}: ${typeof value}`];
  const step = (key: string) => (Array.isArray(value) ? "[]" : `.${key}`);
  return [path, ...Object.entries(value).flatMap(([key, child]) => jsonNames(child, path + step(key)))];
}

/** Each metric of a /metrics page with its type, and the labels of those that are not Node's own. */
export function metricNames(page: string) {
  const ours = parseExposition(page).filter(({ name }) => /^(upbeat|keda)_/.test(name));
  return [
    ...captures(page, /^# TYPE (.+)/gm),
    ...ours.flatMap(({ name, labels }) => Object.keys(labels).map((label) => `${name}{${label}}`)),
  ];
}
