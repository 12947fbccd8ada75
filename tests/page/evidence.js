// What the page shows before anything is clicked: why a site is a suspect, and where the rest of the memory is.
import assert from "node:assert/strict";
import { join } from "node:path";
import { columnAt, drag, mallocLeak, mappingLeak, pageTest, program, recorded, root, seep } from "./browser.js";

const leaks = (mode) => recorded(`${mode}.seep`, [program("leaks"), mode]);
const topOf = async (page, selector) => (await page.locator(selector).boundingBox()).y;

pageTest("a leak's layers never wear away, and it has its source", async (page, open) => {
  await open(["report", leaks("malloc"), "--source", join(root, "tests")]);
  const stories = await page.locator(".finding.leak .strata title").allTextContents();
  assert.ok(stories.length >= 7, `${stories}`);
  let sum = 0;
  for (const story of stories) {
    const [, most, last, unit] = story.match(/^Allocated from .* to .*: at most ([\d.]+) \w+, and ([\d.]+) (\w+) still live$/);
    assert.ok(last >= 0.95 * most, story);
    sum += unit === "MiB" ? Number(last) : last / 1024;
  }
  assert.ok(sum > 33 && sum < 43, `${sum} of 39.1 MiB`);
  assert.match(await page.textContent(".source mark"), /line of LeakHeaders/);
  await open(["report", leaks("malloc")]);
  assert.ok(!(await page.content()).includes("line of LeakHeaders"));
});

pageTest("a leak, growth and health look different, and each says what matters first", async (page, open) => {
  const looks = new Set();
  for (const mode of ["malloc", "global", "none"]) {
    await open(["report", leaks(mode)]);
    looks.add(await page.locator("header").evaluate((header) => getComputedStyle(header).backgroundColor));
    assert.equal(await page.locator("#steady h2").first().textContent(), "Large, but not growing");
    assert.ok((await topOf(page, "#steady")) < (await topOf(page, "#explorer")));
  }
  assert.equal(looks.size, 3);
  assert.match(await page.textContent("#steps"), /record for longer.*seep inspect/);
  assert.match(await page.locator("#ledger .part:not(.heads)").first().textContent(), /^malloc, in use\d+\.\d MiB/);
  assert.ok((await topOf(page, "#ledger")) < 400);
});

pageTest("a suspect has the path to its holder", async (page, open) => {
  await open(["report", recorded("held.seep", [program("leaks"), "global"], ["--interval", "0", "--references"])]);
  assert.match(await page.textContent(".finding.growing .holders"), /^Held by.*orders/);
});

pageTest("the page ends where the verdict does, before the destructors", async (page, open) => {
  const { held_bytes: held } = JSON.parse(seep(["report", leaks("local"), "-f", "json"])).suspects[0];
  const { view } = JSON.parse(seep(["report", leaks("local"), "--view", "live", "-f", "json"]));
  await open(["report", leaks("local"), "--view", "live"]);
  const [, size] = (await page.textContent("#title")).match(/^Live before the process shut down: ([\d.]+) MiB/);
  assert.ok(size * 2 ** 20 > view.bytes + 0.9 * held, size);
  await drag(page, 0.52, 1);
  const [, gained] = (await page.textContent("#picked-figures")).match(/^The most, ([\d.]+) MiB/);
  assert.ok(gained * 2 ** 20 > 0.4 * held, gained);
});

pageTest("replicas are ranked by what they leak, and an early end is marked", async (page, open) => {
  const brief = recorded("brief.seep", [program("leaks"), "malloc"]);
  await open(["report", leaks("none"), mallocLeak, brief, mappingLeak]);
  const rows = await page.locator("#replicas tr").evaluateAll((all) => all.map((row) => [...row.children].map((cell) => cell.textContent)));
  assert.deepEqual(rows[0], ["replica", "verdict", "gained", "rate", "resident", "recorded"]);
  assert.deepEqual([rows[1][0], rows[1][1], rows[4][0], rows[4][1]], ["brief.seep", "1 leak", "none.seep", "no leak"]);
  assert.match(rows[1].slice(2, 4).join(" "), /^(3[6-9]|4[0-2])\.\d MiB \+\d+\.\d MiB\/s$/);
  assert.ok((await topOf(page, "#replicas")) < (await topOf(page, "#explorer")));
  assert.match(await page.textContent("#layers"), /a recording ends; its last size is carried on/);
});

pageTest("the CPU page has the text's warnings, the hottest function, and self and total time", async (page, open) => {
  const file = recorded("cpu.seep", [program("busy"), "out_of_reach"], ["-e", "cpu"], { REAL_CLOCK: "1" });
  const [warning] = seep(["report", file]).match(/The samples cover \d+% .*/);
  const { functions } = JSON.parse(seep(["report", file, "-f", "json"])).cpu;
  await open(["report", file]);
  assert.ok((await page.textContent("#warnings")).includes(warning));
  assert.equal(await page.textContent("#lead .site"), functions[0].function);
  assert.deepEqual((await page.locator("#columns th").allTextContents()).slice(0, 3), ["Function", "Self", "Total"]);
  assert.equal(await page.locator("#sites .site").first().textContent(), functions[0].function);
  const main = (await columnAt(page, 0.3)).find((frame) => frame.startsWith("main"));
  assert.match(main, /Total \d+ ms in \d+ samples \([\d.]+%\), self 0 s \(0\.0%\)$/);
});
