/** Such as "Deployment web has 8 replicas, but 3 of 8 pods are ready. As to the count: …". */
export function summaryOf(has: string, fault: string | undefined, why: string): string {
  return `${has}${fault ? `, but ${fault.replace(/\.$/, "")}. As to the count` : ""}: ${why}`;
}

export function duration(seconds: number): string {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 120) return `${Number(seconds.toFixed(seconds < 10 ? 1 : 0))} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172_800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86_400)} days`;
}

export const ageSeconds = (ms: number): number => Math.max(0, Math.round(ms / 1000));
