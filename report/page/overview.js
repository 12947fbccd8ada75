// The other parts that never change: the ledger, the replicas, an inspection's groups, and what to do next.
import { hasTimeline, isDiff, report } from "./data.js";
import { button, byId, curveChart, element, fillSection, swatch } from "./dom.js";
import { formatCount } from "./format.js";
import { colourOfPart } from "./layers.js";

const FIRST_REPLICAS = 8;

/** @param {import("./data.js").GroupRow} row */
function groupRow({ size, title, details }) {
  const lines = details.map(([label, text]) => element("div", "detail muted", element("span", "", label), element("span", "", text)));
  return element("div", "row group", element("div", "", size), element("div", "", element("div", "site", title), ...lines));
}

/** @param {import("./data.js").LedgerRow} row */
function ledgerRow({ curve, size, change, label }) {
  const figures = [element("div", "number", size), element("div", "number muted", change)];
  return element("div", "row part", element("div", "", swatch(colourOfPart(label)), label), curveChart(curve), ...figures);
}

function showLedger() {
  if (report.ledger.length === 0) return;
  const parts = report.ledger.toSorted((a, b) => b.bytes - a.bytes);
  const bar = parts.filter(({ bytes }) => bytes > 0).map(({ label, size, bytes }) => {
    const piece = swatch(colourOfPart(label));
    piece.style.flexGrow = String(bytes);
    return Object.assign(piece, { title: `${label}: ${size}` });
  });
  const titles = ["", "", isDiff ? "after" : "at the end", "change"].map((title) => element("div", "number", title));
  const heads = parts.some(({ change }) => change) ? [element("div", "row part heads muted", ...titles)] : [];
  const notes = report.ledgerNotes.map((note) => element("p", "muted", note));
  fillSection("ledger", [element("div", "shares", ...bar), ...heads, ...parts.map(ledgerRow), ...notes]);
}

function showReplicas() {
  const [headings, ...replicas] = report.replicas;
  if (!headings) return;
  /** @type {(tag: string, texts: string[]) => HTMLElement} */
  const rowOf = (tag, [name, ...figures]) => {
    return element("tr", "", element(tag, tag === "td" ? "site" : "", name), ...figures.map((figure) => element(tag, "number", figure)));
  };
  const rows = replicas.map((replica, rank) => Object.assign(rowOf("td", replica), { hidden: rank >= FIRST_REPLICAS }));
  const table = element("table", "", element("thead", "", rowOf("th", headings)), element("tbody", "", ...rows));
  const more = button("control", `Show all ${formatCount(rows.length)}`, () => {
    for (const row of rows) row.hidden = false;
    more.hidden = true;
  });
  more.hidden = rows.length <= FIRST_REPLICAS;
  fillSection("replicas", [element("h2", "", `Each ${headings[0]}, worst first`), element("div", "wide", table), more]);
}

export function showOverview() {
  showLedger();
  showReplicas();
  fillSection("groups", report.groups.map(groupRow));
  // An inspection by itself has nothing more important.
  if (!hasTimeline) byId("overview").before(byId("groups"));
  fillSection("deadlocks", report.deadlocks.map(groupRow));
  fillSection("steps", report.steps.map((step) => element("p", "", step)));
  byId("overview").hidden = byId("steady").hidden && byId("ledger").hidden;
}
