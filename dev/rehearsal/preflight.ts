import assert from "node:assert/strict";
import { needsMending, type Finding } from "../../src/explain/findings.ts";
import { eventually } from "../machine/wait.ts";
import { commandsOf } from "./guide.ts";
import type { TestEnv } from "./test-env.ts";

interface Expected {
  lists?: RegExp[];
  /** If given, nothing else may need mending. */
  tolerates?: RegExp[];
}

/** The fallback app's source is down throughout. */
export const DEAD_SOURCE = /^source \S+\/fallback/;

/** What `upbeat status` wants mended, each as `kind namespace/name: message`. */
export async function findings(testEnv: TestEnv): Promise<string[]> {
  const output = await testEnv.run(`${commandsOf("preflight").trim()} -o json || test $? = 1`);
  return (JSON.parse(output) as { findings: Finding[] }).findings
    .filter(needsMending)
    .map(({ kind, namespace = "", name = "", message }) => `${kind} ${namespace}/${name}: ${message}`);
}

export async function preflight(testEnv: TestEnv, { lists = [], tolerates }: Expected): Promise<void> {
  const check = async (): Promise<void> => {
    const seen = await findings(testEnv);
    for (const pattern of lists) assert.match(seen.join("\n"), pattern);
    if (!tolerates) return;
    const unexpected = seen.filter((line) => ![...lists, ...tolerates].some((known) => known.test(line)));
    assert.deepEqual(unexpected, [], "upbeat status lists more than it should");
  };
  await eventually(check, { seconds: 75, everyMs: 2000 });
}
