// Opens seep's pages in a real browser. CHROMIUM is the browser's path; without it the tests skip.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const folder = mkdtempSync(join(tmpdir(), "seep-page-"));
export const mallocLeak = join(root, "tests/fixtures/v1.seep");
export const mappingLeak = join(root, "tests/fixtures/v2.seep");

const ROW_HEIGHT = 20;
const executablePath = process.env.CHROMIUM;
const browser = executablePath && (await chromium.launch({ executablePath }));

after(async () => {
  if (browser) await browser.close();
  rmSync(folder, { recursive: true });
});

export function seep(command, env = {}) {
  const options = { cwd: folder, env: { ...process.env, ...env }, encoding: "utf8", stdio: ["ignore", "pipe", "ignore"] };
  return execFileSync(join(root, "build/bin/seep"), command, options);
}

// The body gets a function that opens a command's output. Any error or request of the page fails the test.
export function pageTest(name, body) {
  test(name, { skip: !browser && "needs Chromium" }, async () => {
    const page = await browser.newPage({ viewport: { width: 1300, height: 1600 } });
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

export async function placeOf(page, share, row) {
  const { width } = await page.locator("#flame").boundingBox();
  return { position: { x: share * width, y: ROW_HEIGHT * (row + 0.5) } };
}

// What the tooltip says there.
export async function frameAt(page, share, row) {
  await page.hover("#flame", await placeOf(page, share, row));
  return page.textContent("#tooltip");
}

// The same for each box from the top down.
export async function columnAt(page, share) {
  const { height } = await page.locator("#flame").boundingBox();
  const frames = [];
  for (let row = 0; row < height / ROW_HEIGHT; row++) frames.push(await frameAt(page, share, row));
  return frames.filter(Boolean);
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
