// Moving about the page: Back, zooms that outlive their view, searches that find nothing, small screens and keys.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { columnAt, drag, folder, hashOf, mallocLeak, pageTest, placeOf } from "./browser.js";

const live = ["report", mallocLeak, "--view", "live"];
const laptop = { viewport: { width: 1280, height: 800 } };

async function zoomInto(page, name, share) {
  const row = (await columnAt(page, share)).findIndex((frame) => frame.startsWith(name));
  await page.click("#flame", await placeOf(page, share, row));
}

async function goBack(page) {
  await page.evaluate(() => new Promise((resolve) => {
    addEventListener("popstate", resolve, { once: true });
    history.back();
  }));
}

const isOnScreen = (page, selector) => page.locator(selector).evaluate((node) => {
  const { top, bottom } = node.getBoundingClientRect();
  return top >= 0 && bottom <= innerHeight;
});

pageTest("Back undoes the last zoom, range or view, and a drag is one step", async (page, open) => {
  await open(["report", mallocLeak]);
  const look = () => page.textContent("#selection");
  const steps = [() => page.getByRole("tab", { name: "live" }).click(), () => zoomInto(page, "LeakHeaders", 0.7), () => drag(page, 0.3, 0.7)];
  const looks = [];
  for (const step of steps) {
    looks.push(await look());
    await step();
  }
  assert.equal(new Set([...looks, await look()]).size, 4);
  for (const earlier of looks.reverse()) {
    await goBack(page);
    assert.equal(await look(), earlier);
  }
});

pageTest("inverting keeps the zoom, and a zoom never leaves a view empty", async (page, open) => {
  await open(live);
  await zoomInto(page, "DecoyTable", 0.2);
  const { zoom } = await hashOf(page);
  await page.click("#inverted");
  assert.match(await page.textContent("#title"), /48\.0 MiB in 1 block, in stacks through DecoyTable$/);
  assert.match((await columnAt(page, 0.95))[2], /^DecoyTable/);
  await page.getByRole("tab", { name: "leaks" }).click();
  assert.match((await columnAt(page, 0.5))[2], /^LeakHeaders/);
  await page.click("#inverted");
  assert.equal((await hashOf(page)).zoom, zoom);
  assert.ok(await page.locator("#empty").isHidden());
  assert.match((await columnAt(page, 0.5)).at(-2), /^LeakHeaders/);
});

pageTest("a search says that nothing matches, or where the match is", async (page, open) => {
  await open(["report", mallocLeak]);
  await page.fill("#search", "zzzz");
  assert.equal(await page.textContent("#picked"), "No match for zzzz");
  await page.fill("#search", "DecoyTable");
  assert.match(await page.textContent("#picked-figures"), /^It has nothing in this view, but 48\.0 MiB under Live\./);
  await page.getByRole("button", { name: "Show it" }).click();
  assert.match(await page.textContent("#picked-figures"), /^48\.0 MiB in 1 block/);

  await page.click("#own");
  await page.fill("#search", "_start");
  assert.match(await page.textContent("#picked-figures"), /^96\.8 MiB.*It is in library frames, which are hidden/);

  await open(["report", mallocLeak]);
  await page.locator("#layers").getByText("DecoyTable").click();
  assert.match(await page.textContent("#picked-figures"), /^48\.0 MiB in 1 block/);
});

pageTest("a click on a leak and a drag bring their result on screen, with a rate", async (page, open) => {
  await open(["report", mallocLeak]);
  await page.click(".finding.growing button");
  assert.ok(await isOnScreen(page, "#flame"));
  assert.match(await page.textContent("#picked"), /^LeakHeaders/);

  await page.evaluate(() => scrollBy(0, document.getElementById("timeline").getBoundingClientRect().bottom - innerHeight));
  await drag(page, 0.5, 0.9);
  for (const selector of ["#timeline", "#selection", "#flame"]) assert.ok(await isOnScreen(page, selector), selector);
  assert.match(await page.textContent("#title"), /\(\+1\d\.\d MiB\/s\)$/);
  assert.ok(await page.getByText("The findings and the ledger above are still of the whole recording.").isVisible());
}, laptop);

pageTest("a site deep in its stack is scrolled to", async (page, open) => {
  const callers = Array.from({ length: 70 }, (_, depth) => `call${depth}`).join(";");
  writeFileSync(join(folder, "deep"), `${callers};leaf 4096\n`);
  await open(["report", "deep"]);
  await page.locator("#sites button").click();
  const { y, height } = await page.locator("#flame").boundingBox();
  assert.ok(y + height <= 800 && y + height > 400, `${y + height}`);
  assert.ok(await isOnScreen(page, "#selection"));
}, laptop);

pageTest("keys narrow a range, move among the tabs, and keep the search", async (page, open) => {
  await open(live);
  const ends = async () => (await page.textContent("#title")).match(/^Gained from (.*?) to (.*?):/).slice(1);
  await page.keyboard.press("Shift+ArrowLeft");
  const narrow = await ends();
  assert.notEqual(narrow[0], narrow[1]);
  for (let step = 0; step < 5; step++) await page.keyboard.press("Shift+ArrowLeft");
  assert.notDeepEqual(await ends(), narrow);
  for (let step = 0; step < 5; step++) await page.keyboard.press("Shift+ArrowRight");
  assert.deepEqual(await ends(), narrow);

  await page.getByRole("tab", { name: "live" }).click();
  await page.keyboard.press("ArrowRight");
  assert.match(await page.textContent("#title"), /^Live at the peak/);
  assert.equal(await page.evaluate(() => document.activeElement.textContent), "peak");

  await page.keyboard.press("/");
  await page.keyboard.type("Decoy");
  for (let press = 0; press < 3; press++) await page.keyboard.press("Escape");
  assert.equal(await page.inputValue("#search"), "Decoy");
});

pageTest("at 320 pixels nothing is cut off, and the page does not scroll sideways", async (page, open) => {
  await open([...live, mallocLeak.replace("v1", "v2")]);
  await page.locator("#sites button").first().click();
  const overflow = (node) => node.scrollWidth - node.clientWidth;
  for (const selector of ["html", "#picked", "#picked-figures", "#title"]) assert.ok((await page.locator(selector).evaluate(overflow)) <= 0, selector);
}, { viewport: { width: 320, height: 640 } });

// The driver can imitate a finger only in Chromium.
pageTest("a tap leaves no tooltip behind", async (page, open) => {
  await open(live);
  await page.tap("#flame", await placeOf(page, 0.2, 1));
  assert.match(await page.textContent("#picked-figures"), /^96\.8 MiB/);
  await page.tap("#timeline");
  assert.ok(await page.locator("#tooltip").isHidden());
}, { only: "Chromium", viewport: { width: 375, height: 700 }, hasTouch: true, isMobile: true });
