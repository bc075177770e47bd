import { setFlagsFromString } from "node:v8";

/**
 * V8's defaults trade memory for throughput that a few thousand small requests a second do not need.
 * These flags take effect at run time, so they hold however upbeat is started. Call it before loading the rest.
 */
export function tuneV8(): void {
  // The young generation would grow to 32 MiB under any steady load.
  setFlagsFromString("--semi-space-growth-factor=1");
  // In so small a space, waking more threads to collect it costs more than they save.
  setFlagsFromString("--no-parallel-scavenge");
  // The old one would grow to as much as four times its live size between collections.
  setFlagsFromString("--heap-growing-percent=20");
  // Optimizing undici's WebAssembly parser leaves about 10 MiB behind, for no gain that shows in a profile.
  setFlagsFromString("--no-wasm-tier-up");
  setFlagsFromString("--no-wasm-dynamic-tiering");
}

const LARGE_FLEET = 3000;

/** In a large heap each collection is dear, so there the CPU time saved is worth 35 MiB. */
export function retuneV8ForSize(objects: { size: number; onChange(listener: () => void): unknown }): void {
  let isLarge = false;
  objects.onChange(() => {
    if (isLarge || objects.size < LARGE_FLEET) return;
    isLarge = true;
    setFlagsFromString("--semi-space-growth-factor=2");
    setFlagsFromString("--parallel-scavenge");
    setFlagsFromString("--heap-growing-percent=25");
  });
}
