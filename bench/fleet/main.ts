import { chooseBundle } from "../../dev/cluster/bundle.ts";
import type { Cluster } from "../../dev/cluster/cluster.ts";
import { progress } from "../../dev/machine/command-line.ts";
import { isolate } from "../../dev/machine/isolation.ts";
import { installTools } from "../../dev/machine/tools.ts";
import { saveResults } from "../results.ts";
import { comparison, type FleetResults } from "./figures.ts";
import { startKeda } from "./keda.ts";
import { measureFleet } from "./run.ts";
import { parseCommandLine, SUBJECTS, type SubjectName } from "./settings.ts";
import type { SourceKind } from "./source.ts";
import { SOURCES } from "./sources.ts";
import { startUpbeat, type Subject } from "./subject.ts";

const { settings, setup } = parseCommandLine();
const source: SourceKind = SOURCES[settings.source];
if (setup.keda) {
  await installTools();
  await source.install?.();
  isolate();
}

async function startSubject(name: SubjectName, cluster: Cluster): Promise<Subject> {
  if (name !== "upbeat" && setup.keda) return startKeda(cluster, setup.keda, name === "keda");
  return startUpbeat(cluster, await chooseBundle(setup.bin), settings);
}

const results: FleetResults = { settings, subjects: {} };
for (const name of setup.subjects) {
  progress(`${SUBJECTS[name]}: starting a cluster`);
  results.subjects[name] = await measureFleet((cluster) => startSubject(name, cluster), source, settings);
  // Saved and shown after each subject, so that one's failure does not lose another's figures.
  saveResults(setup.out, results);
  console.log(`\n${comparison(results)}\n`);
}
console.log(`Saved in ${setup.out}`);
