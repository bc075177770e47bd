// Writes the image's /app into the folder given.
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { bundle } from "./build/bundle.ts";
import { copyLibraries } from "./build/image.ts";

const app = process.argv[2] ?? "release/app";
copyLibraries(await bundle(join(app, "dist")), app);
for (const file of ["package.json", "LICENSE"]) copyFileSync(file, join(app, file));
