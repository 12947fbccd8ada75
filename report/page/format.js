// Numbers as report/model/units.cc puts them.
import { report } from "./data.js";

const KIND_NOUN = report.tables.sites.some(([, kind, level]) => level && kind !== "malloc") ? "allocation" : "block";
const HAS_ONLY_OBJECTS = report.tables.sites.length > 0 && report.tables.sites.every(([, kind]) => kind === "java_object");
export const NOUN = report.event.noun || (HAS_ONLY_OBJECTS ? "object" : KIND_NOUN);
const COUNTS = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

/** @param {number} nanos */
function formatNanos(nanos) {
  const units = ["ns", "µs", "ms", "s"];
  let unit = 0;
  for (; Math.abs(nanos) >= 999.5 && unit + 1 < units.length; unit++) nanos /= 1000;
  return nanos === 0 ? "0 s" : `${nanos.toFixed(unit === 0 || nanos >= 99.95 ? 0 : nanos >= 9.995 ? 1 : 2)} ${units[unit]}`;
}

/** @param {number} bytes */
export function formatBytes(bytes) {
  if (report.event.unit === "nanoseconds") return (bytes < 0 ? "-" : "") + formatNanos(Math.abs(bytes));
  if (report.event.unit === "count") return formatCount(bytes);
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  let unit = 0;
  for (; Math.abs(bytes) >= 999.5 && unit + 1 < units.length; unit++) bytes /= 1024;
  return `${bytes.toFixed(unit > 0 && Math.abs(bytes) < 99.95 ? 1 : 0)} ${units[unit]}`;
}

/** @param {number} bytes */
export function formatChange(bytes) {
  return (bytes > 0 ? "+" : "") + formatBytes(bytes);
}

/** @param {number} count */
export function formatCount(count) {
  return COUNTS.format(count);
}

/** @param {number} count */
export function formatBlocks(count) {
  return `${formatCount(count)} ${NOUN}${Math.abs(Math.round(count)) === 1 ? "" : "s"}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole) {
  return `${(whole > 0 ? (100 * part) / whole : 0).toFixed(1)}%`;
}

/**
 * @param {number} seconds
 * @returns {[seconds: number, name: string]} the unit for times up to that
 */
export function timeUnit(seconds) {
  return seconds < 120 ? [1, "s"] : seconds < 7200 ? [60, "min"] : seconds < 172800 ? [3600, "h"] : [86400, "days"];
}

/**
 * @param {number} seconds since the page's first moment
 * @param {number} [decimals]
 */
export function formatMoment(seconds, decimals = 1) {
  const time = report.timeline.origin + seconds;
  if (report.timeline.countsDumps) return `dump ${formatCount(time + 1)}`;
  if (time > 0 && time < 1) return `${(1000 * time).toFixed(decimals - 1)} ms`;
  const [size, name] = timeUnit(time);
  return `${(time / size).toFixed(decimals)} ${name}`;
}

/**
 * @param {number} from
 * @param {number} to
 * @returns {string} with as many decimals as it takes to tell the two apart
 */
export function formatRange(from, to) {
  const decimals = [1, 2, 3, 4, 5, 6].find((each) => formatMoment(from, each) !== formatMoment(to, each));
  return `from ${formatMoment(from, decimals)} to ${formatMoment(to, decimals)}`;
}

/**
 * @param {number} bytes
 * @param {number} seconds in which they were gained
 * @param {number} whole the seconds of the page, which choose the unit as they do on the cards
 */
export function formatRate(bytes, seconds, whole) {
  if (report.timeline.countsDumps) return `${formatChange(bytes / seconds)}/dump`;
  const [size, name] = whole < 60 ? [1, "s"] : whole < 1200 ? [60, "min"] : whole < 172800 ? [3600, "h"] : [86400, "day"];
  return `${formatChange((bytes * size) / seconds)}/${name}`;
}
