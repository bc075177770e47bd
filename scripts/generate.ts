// Rewrites the generated files: a Job's fields, the reference page, the docs' figures, those of the chart, then the kustomizations rendered from it.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { chartFiles } from "./generate/chart.ts";
import { PAGES_WITH_FIGURES, withFigures } from "./generate/figures.ts";
import { DEPLOY, type Files } from "./generate/files.ts";
import { JOB_FIELDS_PATH, jobFieldsFile } from "./generate/job-fields.ts";
import { KUSTOMIZE_FOLDERS, kustomizeFiles } from "./generate/kustomize.ts";
import { REFERENCE_PATH, referencePage } from "./reference/page.ts";

function write(files: Files): void {
  for (const [path, text] of files) {
    mkdirSync(dirname(join(DEPLOY, path)), { recursive: true });
    writeFileSync(join(DEPLOY, path), text);
  }
}

writeFileSync(JOB_FIELDS_PATH, jobFieldsFile());
writeFileSync(REFERENCE_PATH, await referencePage());
for (const page of PAGES_WITH_FIGURES) writeFileSync(page, withFigures(readFileSync(page, "utf8")));
write(chartFiles());
const rendered = await kustomizeFiles();
for (const folder of KUSTOMIZE_FOLDERS) rmSync(join(DEPLOY, folder), { recursive: true, force: true });
write(rendered);
