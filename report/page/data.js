// The report that report/write/html embeds in the page. Its strings come from the profiled
// program, so they are only ever shown as text.

/**
 * @typedef {{seconds: number[], layers: {from: number, to: number, bytes: number[]}[], process: string}} Strata
 * @typedef {{title: string, firstLine: number, siteLine: number, lines: string[]}} Source
 * @typedef {{level: string, name: string, site: number, size: string, error: string, trend: string,
 *            tags: string[], details: [label: string, text: string][], holders: string[], remedy: string,
 *            notes: string[], curve: number[], strata: Strata | null, source: Source | null}} Finding
 * @typedef {{label: string, size: string, bytes: number, change: string, curve: number[]}} LedgerRow
 * @typedef {{seconds: number, name: string}} Mark
 * @typedef {[seconds: number, resident: number, collections: number, fullCollections: number]} Moment
 * @typedef {{origin: number, countsDumps: boolean, peak: number, omitsShutdown: boolean, limit: number,
 *            moments: Moment[], marks: Mark[], ends: Mark[],
 *            balances: {seconds: number[], parts: {label: string, bytes: number[]}[]}}} TimelineData
 */

/**
 * `packed` has one track after another: a stack on a thread, with its sizes over time. Its numbers are
 *   site, thread, neverFrees, variancePerByte, leaked bytes and blocks, allocated bytes and blocks;
 *   the depth, and the frames from the outermost on;
 *   the number of points, and for each the change of moment, bytes and blocks, the last two in zigzag code.
 * Blocks are in 256ths. A number is base64 digits of five bits, the lowest first. The sixth bit says that another follows.
 *
 * @typedef {{functions: [name: string, kind: string, isOwn: number][], frames: [callee: number, place: string][],
 *            threads: string[], sites: [name: string, kind: string, level: string, frame: number][],
 *            counts: [tracks: number, frames: number, points: number], packed: string}} Tables
 */

/** @typedef {{size: string, title: string, details: [label: string, text: string][]}} GroupRow */
/**
 * @typedef {{headline: string, notices: string[], verdict: string, conclusion: string, limit: string, steps: string[],
 *            event: {unit: string, noun: string, isByFunction: boolean}, byThread: boolean, deadlocks: GroupRow[],
 *            findings: Finding[], replicas: [name: string, ...figures: string[]][], ledger: LedgerRow[],
 *            ledgerNotes: string[], warnings: string[], chosen: string, titles: Record<string, string>,
 *            groups: GroupRow[], timeline: TimelineData, tables: Tables}} Report
 */

/** @type {Report} */
export const report = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** Its two moments are before and after. */
export const isDiff = report.verdict === "diff";

/** Its "bytes" are in the unit of another event, such as nanoseconds, and what is "live" is all that has been spent. */
export const isTimed = report.verdict === "time";

/** The last of these is the one end of the page: that of the verdict, before any destructors ran. */
export const times = report.timeline.moments.map(([seconds]) => seconds);
export const lastMoment = Math.max(0, times.length - 1);
export const hasTimeline = !isDiff && times.length > 1;

/**
 * @param {number[]} sorted
 * @param {number} value
 * @returns {number} the index of the nearest
 */
export function nearest(sorted, value) {
  const after = sorted.findIndex((each) => each >= value);
  if (after < 0) return Math.max(0, sorted.length - 1);
  return after > 0 && value - sorted[after - 1] < sorted[after] - value ? after - 1 : after;
}
