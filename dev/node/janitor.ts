// Removes a sandbox once its input closes, which it also does when the process that made the sandbox is killed.
import { rm } from "node:fs/promises";
import { text } from "node:stream/consumers";
import { removeLeaf } from "./cgroups.ts";

const [state = "", ...leaves] = process.argv.slice(2);
await text(process.stdin);
for (const leaf of leaves) await removeLeaf(leaf);
await rm(state, { recursive: true, force: true });
