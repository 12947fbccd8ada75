// Opens seep's pages in real browsers. CHROMIUM and FIREFOX are their paths; without one, its tests skip.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium, firefox } from "playwright-core";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const folder = mkdtempSync(join(tmpdir(), "seep-page-"));
export const mallocLeak = join(root, "tests/fixtures/v1.seep");
export const mappingLeak = join(root, "tests/fixtures/v2.seep");

const ROW_HEIGHT = 20;
const { CHROMIUM, FIREFOX } = process.env;
const [inChromium, inFirefox] = await Promise.all([
  CHROMIUM && chromium.launch({ executablePath: CHROMIUM }),
  // This channel drives a stock Firefox, by WebDriver BiDi.
  FIREFOX && firefox.launch({ executablePath: FIREFOX, channel: "moz-firefox" }),
]);
const browsers = { Chromium: inChromium, Firefox: inFirefox };

after(async () => {
  await Promise.all(Object.values(browsers).map((browser) => browser && browser.close()));
  rmSync(folder, { recursive: true });
});

export function seep(command, env = {}) {
  const options = { cwd: folder, env: { ...process.env, ...env }, encoding: "utf8", stdio: ["ignore", "pipe", "ignore"] };
  return execFileSync(join(root, "build/bin/seep"), command, options);
}

// The body gets a function that opens a command's output. Any error or request of the page fails the test.
export function pageTest(name, body, { only, ...options } = {}) {
  for (const [kind, browser] of Object.entries(browsers).filter(([each]) => !only || each === only)) {
    test(`${name}, in ${kind}`, { skip: !browser && `needs ${kind}` }, async () => {
      const page = await browser.newPage({ viewport: { width: 1300, height: 2000 }, ...options });
      const trouble = [];
      page.on("pageerror", (error) => trouble.push(error.message));
      page.on("request", (request) => request.isNavigationRequest() || trouble.push(request.url()));
      await body(page, async (command, file = "report.html") => {
        seep([...command, "-o", file]);
        await page.goto("about:blank");
        await page.goto(pathToFileURL(join(folder, file)).href);
      });
      await page.close();
      assert.deepEqual(trouble, []);
    });
  }
}

// Returns the recording's name. It is made once, with a seeded sampler and by the program's own clock if it has one.
export function recorded(name, command, options = [], env = {}) {
  const path = join(folder, name);
  if (!existsSync(path)) seep(["run", "-o", path, ...options, "--", ...command], { SEEP_SEED: "1", ...env });
  return name;
}

export const program = (name) => join(root, "build/programs", name);
export const hashOf = (page) => page.evaluate(() => Object.fromEntries(new URLSearchParams(location.hash.slice(1))));

// Drags across the timeline, between two shares of its width.
export async function drag(page, from, to) {
  await page.locator("#timeline").scrollIntoViewIfNeeded();
  const { x, y, width } = await page.locator("#timeline").boundingBox();
  await page.mouse.move(x + from * width, y + 90);
  await page.mouse.down();
  await page.mouse.move(x + to * width, y + 90, { steps: 4 });
  await page.mouse.up();
}

export async function placeOf(page, share, row) {
  const { width } = await page.locator("#flame").boundingBox();
  return { position: { x: share * width, y: ROW_HEIGHT * (row + 0.5) } };
}

// What the tooltip says there.
export async function frameAt(page, share, row) {
  await page.hover("#flame", await placeOf(page, share, row));
  return page.textContent("#tooltip");
}

// The same for each box from the top down. Moving the real mouse to each would take seconds.
export function columnAt(page, share) {
  return page.locator("#flame").evaluate((canvas, [share, rowHeight]) => {
    const { left, top, width, height } = canvas.getBoundingClientRect();
    const frames = [];
    for (let y = rowHeight / 2; y < height; y += rowHeight) {
      canvas.dispatchEvent(new PointerEvent("pointermove", { clientX: left + share * width, clientY: top + y }));
      frames.push(document.getElementById("tooltip").textContent);
    }
    return frames.filter(Boolean);
  }, [share, ROW_HEIGHT]);
}

// The share of a canvas's columns that have a pixel for which the test holds.
export async function coveredShare(page, selector, holds) {
  const { pixels, width } = await page.locator(selector).evaluate((canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const colours = Array.from({ length: canvas.width }, () => new Set());
    for (let at = 0; at < data.length; at += 4) {
      if (data[at + 3] === 255) colours[(at / 4) % canvas.width].add(data.slice(at, at + 3).join());
    }
    return { pixels: colours.map((column) => [...column]), width: canvas.width };
  });
  return pixels.filter((column) => column.some((colour) => holds(...colour.split(",").map(Number)))).length / width;
}

export const isRed = (red, green, blue) => red > 230 && red - green > 90 && red - blue > 90;
export const isBlue = (red, _green, blue) => blue > 230 && blue - red > 100;
