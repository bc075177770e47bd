// The leader's part of an object's memory. It may be lost at any time, at no cost but a longer wait.

import type { HpaContent } from "../../model/hpa.ts";
import { sameHpa } from "../hpa/manifest.ts";
import { SYNC_IN_FLIGHT_MS } from "../hpa/step.ts";
import { NO_ORIGINAL, originalAfter, type OriginalCount } from "./original-count.ts";
import type { ObjectState } from "./state.ts";
import type { Write, WriteResult } from "./writes.ts";

export interface Term {
  firstVisitAt: number;
  /** Whether it ran at the latest visit, and whether it had been active since the one before. */
  running: boolean;
  sawActivity: boolean;
  /** When it was first seen to be deleted. */
  deletingAt: number | undefined;
  original: OriginalCount;
  hpa: {
    /** The one that upbeat deleted last, which the cache may still hold. */
    deletedUid?: string;
    /** Until then, a sync of that one may still write a count. */
    silentAt?: number | undefined;
    /** A write failed, so the cache may be wrong about it. */
    inDoubt?: boolean;
    /** kube-apiserver or a webhook stored it otherwise than asked. Asking again would change nothing. */
    altered?: { asked: HpaContent; stored: HpaContent } | undefined;
  };
  /** The latest write of each kind, if it failed, and how many did so in a row. */
  failures: Partial<Record<Write["kind"], { refused: boolean; message: string; count: number; at: number }>>;
  /** The reasons of the Events about readings that were last recorded. */
  reported: string;
  /** The step to zero waits for values that were queried at this time or later. */
  awaitedSince: number;
}

const NOTHING = Object.freeze({});

export function newTerm(now: number): Term {
  return {
    firstVisitAt: now,
    running: false,
    sawActivity: false,
    deletingAt: undefined,
    original: NO_ORIGINAL,
    hpa: NOTHING,
    failures: NOTHING,
    reported: "",
    awaitedSince: Infinity,
  };
}

export function termAfterVisit(term: Term, state: ObjectState, sawActivity: boolean, now: number): Term {
  const begins = state.object.deleting && term.deletingAt === undefined;
  return {
    ...term,
    running: state.state === "running",
    sawActivity,
    original: originalAfter(term.original, state),
    // A restore gets its own attempts.
    ...(begins && { deletingAt: now, failures: NOTHING }),
  };
}

export function termAfterWrite(term: Term, write: Write, result: WriteResult, now: number): Term {
  const { [write.kind]: earlier, ...others } = term.failures;
  const failures = result.ok
    ? others
    : { ...others, [write.kind]: { ...result, count: (earlier?.count ?? 0) + 1, at: now } };
  const next = { ...term, failures, hpa: hpaAfterWrite(term.hpa, write, result, now) };
  if (write.kind === "report") return { ...next, reported: reasonsOf(write.events) };
  return write.kind === "refresh" ? { ...next, awaitedSince: write.since } : next;
}

export function reasonsOf(events: Write["events"] = []): string {
  return events.map(({ reason }) => reason).join();
}

function hpaAfterWrite(hpa: Term["hpa"], write: Write, result: WriteResult, now: number): Term["hpa"] {
  if (write.kind === "deleteHpa") {
    // A call that failed may have landed at any time until now.
    const deleted = { ...hpa, inDoubt: true, silentAt: now + SYNC_IN_FLIGHT_MS };
    return result.ok ? { ...deleted, deletedUid: write.hpa.uid } : deleted;
  }
  if (write.kind === "confirm" && result.ok) return { ...hpa, inDoubt: false, silentAt: undefined };
  if (write.kind !== "hpa") return hpa;
  if (!result.ok || !result.hpa) return { ...hpa, inDoubt: !result.ok };
  const [asked, stored] = [write.content, result.hpa.content];
  return { ...hpa, inDoubt: false, altered: sameHpa(asked, stored) ? undefined : { asked, stored } };
}
