// node tests/page/speed.js PAGE.html: how long the page takes to open, and to redraw after each kind
// of action. CHROMIUM is the browser's path.
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const RUNS = 5;
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
const times = {};
const note = (name, milliseconds) => (times[name] ??= []).push(milliseconds);

// Runs in the page. Reading a pixel waits for the canvases to be painted.
async function act([selector, event]) {
  await new Promise((resolve) => setTimeout(resolve, 50));
  const target = document.querySelector(selector);
  const start = performance.now();
  if (event.key) target.dispatchEvent(new KeyboardEvent("keydown", { ...event, bubbles: true }));
  else Object.assign(target, event).dispatchEvent(new Event("input"));
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  for (const canvas of document.querySelectorAll("canvas")) canvas.getContext("2d").getImageData(0, 0, 1, 1);
  return performance.now() - start;
}

for (let run = 0; run < RUNS; run++) {
  const page = await browser.newPage({ viewport: { width: 1400, height: 1400 } });
  await page.goto(`${pathToFileURL(process.argv[2])}#view=live`);
  note("open", await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(() => resolve(performance.now()))))));
  const actions = [
    ...[1000, 3000, 5000, 7000, 9000].map((value) => ["scrub", "#slider", { value }]),
    ...[1, 2, 3].map(() => ["range", "body", { key: "ArrowLeft", shiftKey: true }]),
    ...["1", "5", "3"].map((key) => ["view", "body", { key }]),
    ...Array.from({ length: 16 }, () => ["select", "#flame", { key: "ArrowDown" }]),
    ["zoom", "#flame", { key: "Enter" }],
    ["zoom", "#flame", { key: "Escape" }],
    ...["s", "step", "step12", ""].map((value) => ["search", "#search", { value }]),
    ...["i", "i", "t", "t", "h", "h"].map((key) => ["reshape", "body", { key }]),
  ];
  for (const [name, ...action] of actions) note(name, await page.evaluate(act, action));
  await page.close();
}
await browser.close();
for (const [name, all] of Object.entries(times)) {
  all.sort((a, b) => a - b);
  console.log(`${name.padEnd(8)} median ${all[all.length >> 1].toFixed(0)} ms, worst ${all.at(-1).toFixed(0)} ms`);
}
