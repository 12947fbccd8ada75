// The parts of the page that never change: the verdict and the ledger.
import { isDiff, report } from "./data.js";
import { button, byId, curveChart, element } from "./dom.js";

/** @typedef {import("./data.js").Finding} ShownFinding */
/** @typedef {(finding: ShownFinding) => void} OnFinding */

/** @type {Record<string, string>} */
const BADGES = { growing: "Keeps growing", undecided: "Undecided" };

/**
 * @param {ShownFinding} finding
 * @param {OnFinding} onSelect
 */
function siteName(finding, onSelect) {
  if (!finding.function) return element("span", "site", finding.site);
  const name = button("site", finding.site, () => onSelect(finding));
  name.title = "Show it in the flame graph";
  return name;
}

/**
 * @param {ShownFinding} finding
 * @param {number} rank
 * @param {OnFinding} onSelect
 */
function findingCard(finding, rank, onSelect) {
  const { level, size, error, trend, tags, details, remedy, notes, curve } = finding;
  const badge = level === "leak" ? `Leak ${rank + 1}` : BADGES[level] ?? "Not a leak";
  const story = element("div", "story", element("h2", "", element("span", "badge", badge), siteName(finding, onSelect)));
  if (remedy) story.append(element("p", "remedy", remedy));
  story.append(...notes.map((note) => element("p", "muted", note)));
  const list = element("dl", "", ...details.flatMap(([label, text]) => [element("dt", "", label), element("dd", "", text)]));
  if (details.length > 0) story.append(rank === 0 ? list : element("details", "", element("summary", "", "Details"), list));
  const margin = element("span", "error", ` ${error}`);
  margin.title = "Half the 95% interval of the sampling";
  const figures = element(
    "div",
    "figures",
    element("div", "size", size, margin),
    element("div", "trend", trend),
    element("div", "muted", tags.join(" · ")),
  );
  return element("article", `card finding ${level}`, story, figures, curveChart(curve));
}

/**
 * @param {ShownFinding} finding
 * @param {OnFinding} onSelect
 */
function findingRow(finding, onSelect) {
  const { level, size, error, trend, tags, curve } = finding;
  const remarks = [isDiff ? error : "", trend, ...tags].filter(Boolean).join(" · ");
  const story = element("div", "", siteName(finding, onSelect), element("div", "muted", remarks));
  return element("div", `row finding ${level}`, curveChart(curve), element("div", "number", size), story);
}

/** @param {import("./data.js").GroupRow} row */
function groupRow({ size, title, details }) {
  const lines = details.map(([label, text]) => element("div", "muted", `${label} ${text}`));
  return element("div", "row group", element("div", "number", size), element("div", "", element("div", "site", title), ...lines));
}

/** @param {import("./data.js").LedgerRow} row */
function ledgerRow({ curve, size, change, label }) {
  const figures = [element("div", "number", size), element("div", "number muted", change)];
  return element("div", "row part", element("div", "", label), curveChart(curve), ...figures);
}

/**
 * @param {string} id
 * @param {HTMLElement[]} content without any, the section stays hidden
 */
function fillSection(id, content) {
  byId(id).hidden = content.length === 0;
  byId(id).append(...content);
}

/** @param {OnFinding} onSelect */
export function showFindings(onSelect) {
  document.title = `seep: ${report.headline}`;
  document.body.dataset.verdict = report.verdict;
  byId("conclusion").textContent = report.conclusion;
  byId("headline").textContent = [report.headline, ...report.notices].filter(Boolean).join(" ");

  const { findings } = report;
  const isMain = (/** @type {ShownFinding} */ { level, remedy, function: callee }) => {
    return !isDiff && (level !== "steady" || (remedy !== "" && !callee));
  };
  const rows = findings.filter((finding) => !isMain(finding)).map((finding) => findingRow(finding, onSelect));
  fillSection("findings", findings.filter(isMain).map((finding, rank) => findingCard(finding, rank, onSelect)));
  fillSection(isDiff ? "changes" : "steady", rows);
  fillSection("groups", report.groups.map(groupRow));
  fillSection("warnings", report.warnings.map((warning) => element("li", "", warning)));
  fillSection("ledger", [...report.ledger.map(ledgerRow), ...report.ledgerNotes.map((note) => element("p", "muted", note))]);
  const replicas = report.replicas.map(([name, ...figures], rank) => {
    const cells = [element("div", "site", name), ...figures.map((figure) => element("div", "number", figure))];
    return element("div", rank === 0 ? "row replica muted" : "row replica", ...cells);
  });
  fillSection("replicas", replicas);
}
