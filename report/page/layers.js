// The bands that the timeline stacks, from the bottom up. What grows lies on top, where its slope shows.
import { report, times } from "./data.js";
import { sites, tracks } from "./tracks.js";

/**
 * @typedef {{name: string, colour: string, bytes: ArrayLike<number>, site?: number}} Layer
 * @typedef {{seconds: number[], layers: Layer[]}} Layers
 */

const MOST_LAYERS = 7;
const MOST_RISING = 4;
const SMALLEST_LAYER = 0.01;

/** @returns {Layers} */
export function siteLayers() {
  const peaks = sites.map(({ members }) => members.reduce((sum, track) => sum + tracks.peak[track], 0));
  const ranked = [...sites.keys()].sort((a, b) => peaks[b] - peaks[a]);
  const withLevel = (/** @type {string} */ level) => ranked.filter((site) => sites[site].level === level);
  const rising = [...withLevel("leak"), ...withLevel("growing"), ...withLevel("undecided")];
  const least = SMALLEST_LAYER * peaks[ranked[0]];
  const named = rising.slice(0, MOST_RISING);
  const calm = withLevel("").filter((site) => peaks[site] > least).slice(0, MOST_LAYERS - named.length);

  /** @type {(site: number, colour: string) => Layer} */
  const layerOf = (site, colour) => {
    const { name, kind, members } = sites[site];
    const hasNamesake = [...named, ...calm].some((other) => other !== site && sites[other].name === name);
    return { name: hasNamesake ? `${name} (${kind})` : name, site, colour, bytes: tracks.curveOf(members) };
  };
  /** @type {(group: number[], noun: string, colour: string) => Layer[]} */
  const lump = (group, noun, colour) => {
    if (group.length < 2) return group.map((site) => layerOf(site, colour));
    const bytes = tracks.curveOf(group.flatMap((site) => sites[site].members));
    return [{ name: `${group.length.toLocaleString("en")} ${noun}`, colour, bytes }];
  };
  const layers = [
    ...lump(withLevel("").filter((site) => !calm.includes(site)), "other sites", "rest"),
    ...calm.map((site, rank) => layerOf(site, `calm${rank}`)),
    ...lump(rising.slice(MOST_RISING), "more that grow", `leak${MOST_RISING}`),
    ...named.map((site, rank) => layerOf(site, sites[site].level === "leak" ? `leak${rank}` : `doubt${rank % 2}`)).reverse(),
  ];
  return { seconds: times, layers };
}

/** The labels of the ledger's largest parts, each of which has a colour of its own. */
const LARGEST_PARTS = report.ledger
  .map(({ label, bytes, curve }) => ({ label, most: Math.max(bytes, ...curve) }))
  .sort((a, b) => b.most - a.most)
  .slice(0, MOST_LAYERS)
  .map(({ label }) => label);

/** @param {string} label */
export function colourOfPart(label) {
  return LARGEST_PARTS.includes(label) ? `calm${LARGEST_PARTS.indexOf(label)}` : "rest";
}

/** @returns {Layers} */
export function ledgerLayers() {
  const { seconds, parts } = report.timeline.balances;
  const growthOf = (/** @type {{bytes: number[]}} */ { bytes }) => bytes[bytes.length - 1] - bytes[bytes.length >> 1];
  const layers = parts
    .filter(({ label }) => LARGEST_PARTS.includes(label))
    .map(({ label, bytes }) => ({ name: label, colour: colourOfPart(label), bytes }))
    .sort((a, b) => growthOf(a) - growthOf(b));
  const rest = parts.filter(({ label }) => !LARGEST_PARTS.includes(label));
  const bytes = seconds.map((_, at) => rest.reduce((sum, part) => sum + part.bytes[at], 0));
  if (rest.length > 0) layers.unshift({ name: rest.length > 1 ? "other parts" : rest[0].label, colour: "rest", bytes });
  return { seconds, layers };
}
