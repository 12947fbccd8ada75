// The top of the page, which never changes: the verdict, a card for each suspect, and the other findings.
import { isDiff, report } from "./data.js";
import { button, byId, curveChart, element, fillSection } from "./dom.js";
import { evidenceFigure, holderPath, sourceListing } from "./evidence.js";

/** @typedef {import("./data.js").Finding} ShownFinding */
/** @typedef {(finding: ShownFinding) => void} OnFinding */

/** The levels that get a card. @type {Record<string, string>} */
const BADGES = { leak: "Leak", growing: "Keeps growing", undecided: "Undecided", part: "Not a leak" };
/** The levels that get a row, under these headings. */
const HEADINGS = { steady: "Large, but not growing", harmless: "Growing, but not leaking", suppressed: "Suppressed" };

/**
 * @param {ShownFinding} finding
 * @param {OnFinding} onSelect
 */
function siteName(finding, onSelect) {
  if (finding.site < 0) return element("span", "site", finding.name);
  const name = button("site", finding.name, () => onSelect(finding));
  name.title = "Show it in the flame graph";
  return name;
}

/**
 * @param {ShownFinding} finding
 * @param {number} rank
 * @param {OnFinding} onSelect
 */
function findingCard(finding, rank, onSelect) {
  const { level, size, error, trend, tags, details, holders, remedy, notes, curve, source } = finding;
  const badge = element("span", "badge", level === "leak" ? `${BADGES.leak} ${rank + 1}` : BADGES[level]);
  const margin = element("span", "error", ` ${error}`);
  margin.title = "The 95% confidence interval of the sampling";
  const figures = [element("span", "size", size, margin), element("span", "trend", trend), element("span", "muted", tags.join(" · "))];
  const story = element("div", "story", element("h2", "", badge, siteName(finding, onSelect)), element("div", "figures", ...figures));
  if (holders.length > 0) story.append(holderPath(holders));
  story.append(...notes.map((note) => element("p", "muted", note)));
  if (remedy) story.append(element("p", "remedy", remedy));
  if (source) story.append(sourceListing(source));
  const list = element("dl", "", ...details.flatMap(([label, text]) => [element("dt", "", label), element("dd", "", text)]));
  if (details.length > 0) story.append(rank === 0 ? list : element("details", "", element("summary", "", "Callers and details"), list));
  return element("article", `card finding ${level}`, story, curve.length > 1 ? evidenceFigure(finding) : "");
}

/**
 * @param {ShownFinding} finding
 * @param {OnFinding} onSelect
 */
function findingRow(finding, onSelect) {
  const { level, size, error, trend, tags, notes, curve } = finding;
  const remarks = [isDiff ? error : "", trend, ...tags, ...notes].filter(Boolean).join(" · ");
  const story = element("div", "", siteName(finding, onSelect), element("div", "muted", remarks));
  return element("div", `row finding ${level}`, curveChart(curve), element("div", "number", size), story);
}

/** @param {OnFinding} onSelect */
export function showFindings(onSelect) {
  document.title = `seep: ${report.headline}`;
  document.body.dataset.verdict = report.verdict;
  byId("conclusion").textContent = report.conclusion;
  byId("headline").textContent = [report.headline, ...report.notices].filter(Boolean).join(" ");
  byId("limit").textContent = report.limit;
  fillSection("warnings", report.warnings.map((warning) => element("li", "", warning)));

  const { findings } = report;
  if (isDiff) return fillSection("changes", findings.map((finding) => findingRow(finding, onSelect)));
  fillSection("findings", findings.filter(({ level }) => level in BADGES).map((finding, rank) => findingCard(finding, rank, onSelect)));
  const lists = Object.entries(HEADINGS).flatMap(([level, heading]) => {
    const rows = findings.filter((finding) => finding.level === level).map((finding) => findingRow(finding, onSelect));
    return rows.length > 0 ? [element("h2", "", heading), ...rows] : [];
  });
  fillSection("steady", lists);
}
