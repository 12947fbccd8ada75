import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { columnAt, coveredShare, drag, folder, frameAt, hashOf, isBlue, isRed, mallocLeak, mappingLeak } from "./browser.js";
import { pageTest, placeOf, program, recorded, root, seep } from "./browser.js";
// One process runs them all, so that each browser starts once.
import "./evidence.js";
import "./navigation.js";

const live = ["report", mallocLeak, "--view", "live"];
const siteNames = async (page) => (await page.locator("#sites .site").allTextContents()).map((name) => name.split(" ")[0]);
const mebibytes = (bytes) => `${(bytes / 2 ** 20).toFixed(1)} MiB`;

pageTest("opens on the verdict", async (page, open) => {
  await open(["report", mallocLeak]);
  assert.equal(await page.textContent("h1"), "1 site keeps growing: a leak, or a cache that is not full yet");
  assert.match(await page.textContent(".finding.growing"), /LeakHeaders \(leaks\.cc:\d+\).*39\.1 MiB \+17\.1 MiB\/s/);
  assert.equal(await page.locator(".finding.growing polyline").count(), 1);
  assert.match((await columnAt(page, 0.5)).at(-2), /^LeakHeaders.*39\.1 MiB in 40,000 blocks \(100\.0%\)/);
});

pageTest("colours the leak, and not the larger table beside it", async (page, open) => {
  await open(live);
  const share = await coveredShare(page, "#flame", isRed);
  assert.ok(Math.abs(share - 39.1 / 96.9) < 0.02, `${share}`);
  await page.getByRole("button", { name: "by kind" }).click();
  assert.equal(await coveredShare(page, "#flame", isRed), 0);
});

pageTest("a drag shows what grew in that range, as the command line has it", async (page, open) => {
  await open(live);
  await drag(page, 0.8, 0.4);
  const { view, from, to } = await hashOf(page);
  assert.equal(view, "growth");
  const { changes } = JSON.parse(seep(["diff", mallocLeak, "--from", from, "--to", to, "-f", "json"]));
  assert.ok(changes[0].bytes > 10e6);
  assert.match((await columnAt(page, 0.5)).at(-2), new RegExp(`^LeakHeaders.*\\)${mebibytes(changes[0].bytes)} in`));
  assert.ok(!(await siteNames(page)).includes("DecoyTable"));
});

pageTest("a click, the slider and playing show the heap at each moment", async (page, open) => {
  await open(live);
  await page.click("#timeline", { position: { x: 600, y: 90 } });
  const { at } = await hashOf(page);
  const { view } = JSON.parse(seep([...live, "--to", at, "-f", "json"]));
  assert.match(await page.textContent("#title"), new RegExp(`^Live after .*: ${mebibytes(view.bytes)} in`));

  await page.locator("#slider").fill("9000");
  assert.match(await page.textContent("#title"), /^Live after 2\.\d s/);
  await page.getByRole("button", { name: "Play" }).click();
  await page.getByText("Live at the end: 96.9 MiB").waitFor();
  await page.getByRole("button", { name: "Play" }).waitFor();
});

pageTest("searches, zooms, and gives the selected frame's own curve", async (page, open) => {
  await open(live);
  await page.fill("#search", "decoytable");
  assert.match(await page.textContent("#picked-figures"), /^48\.0 MiB in 1 block \(49\.5%\)/);
  await page.fill("#search", "");

  const row = (await columnAt(page, 0.7)).findIndex((frame) => frame.startsWith("LeakHeaders"));
  assert.match(await frameAt(page, 0.1, row), /^malloc48/);
  await page.click("#flame", await placeOf(page, 0.7, row));
  assert.match(await frameAt(page, 0.1, row), /^LeakHeaders/);
  const points = (await page.getAttribute("#picked-curve polyline", "points")).split(" ").map((point) => point.split(",").map(Number));
  for (const [x, y] of points) assert.ok(Math.abs(100 - y - x) < 6, `a steady leak is not at ${x},${y}`);
  await page.keyboard.press("Escape");
  assert.match(await frameAt(page, 0.11, row), /^malloc48/);
});

pageTest("inverts, counts blocks, splits by thread and hides libraries", async (page, open) => {
  await open(live);
  const names = async (share) => (await columnAt(page, share)).map((frame) => frame.match(/^[a-z_]+/i)[0]);
  assert.equal((await names(0.2))[1], "_start");
  await page.click("#own");
  assert.deepEqual([(await names(0.2))[1], (await names(0.2)).at(-1)], ["main", "DecoyTable"]);
  await page.click("#inverted");
  assert.equal((await names(0.2))[1], "DecoyTable");
  await page.getByRole("button", { name: "blocks", exact: true }).click();
  assert.equal((await names(0.2))[1], "LeakHeaders");
  await page.click("#threads");
  assert.deepEqual((await names(0.2)).slice(1, 3), ["leaks", "LeakHeaders"]);
});

pageTest("sorts the table", async (page, open) => {
  await open(live);
  assert.deepEqual((await siteNames(page)).slice(0, 3), ["DecoyTable", "LeakHeaders", "DecoyCache"]);
  await page.locator("th").getByText("Blocks").click();
  assert.deepEqual((await siteNames(page)).slice(0, 2), ["LeakHeaders", "DecoyCache"]);
  await page.locator("th").getByText("Blocks").click();
  assert.equal((await siteNames(page)).at(-1), "LeakHeaders");
  await page.locator("th").getByText("Site").click();
  assert.equal((await siteNames(page))[0], "DecoyCache");
});

pageTest("works by keyboard, and the URL brings the same view back", async (page, open) => {
  await open(["report", mallocLeak]);
  const background = () => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
  const light = await background();
  for (const key of ["3", "ArrowLeft", "Shift+ArrowLeft", "Shift+ArrowLeft", "i", "d"]) await page.keyboard.press(key);
  await page.focus("#flame");
  for (const key of ["ArrowDown", "ArrowDown", "Enter"]) await page.keyboard.press(key);
  assert.match(await page.textContent("#picked"), /^LeakHeaders/);
  assert.match(await page.textContent("#title"), /^Gained from/);
  assert.notEqual(await background(), light);

  const look = () => Promise.all([page.textContent("#graph"), background(), page.locator("#flame").evaluate((canvas) => canvas.toDataURL())]);
  const before = await look();
  await page.reload();
  assert.deepEqual(await look(), before);
  await page.evaluate(() => (location.hash = "view=nonsense&at=x&from=9&to=1&zoom=999.x&sort=__proto__"));
  await page.getByText("Gained by the suspects").waitFor();
});

pageTest("the timeline has the ledger, the limit, collections and marks", async (page, open) => {
  await open(["report", mappingLeak]);
  assert.match(await page.textContent("#layers"), /^LeakMiddles.*DecoyTable.*resident/);
  await page.getByRole("button", { name: "by ledger part" }).click();
  await page.hover("#timeline", { position: { x: 1170, y: 90 } });
  assert.match(await page.textContent("#tooltip"), /resident10\d MiBanonymous mappings3\d\.\d MiB/);
  assert.match(await page.textContent("#ledger"), /anonymous mappings39\.1 MiB\+39\.1 MiB/);

  mkdirSync(join(folder, "cgroup/memory"), { recursive: true });
  for (const file of ["memory.max", "memory/memory.limit_in_bytes"]) writeFileSync(join(folder, "cgroup", file), `${300 << 20}`);
  for (const file of ["memory.current", "memory/memory.usage_in_bytes"]) writeFileSync(join(folder, "cgroup", file), "1000");
  const examples = join(root, "build/examples");
  const variables = { SEEP_CGROUP_ROOT: join(folder, "cgroup") };
  await open(["report", recorded("java.seep", [join(examples, "java"), "-cp", examples, "Replies"], [], variables), "--source", join(root, "examples")]);
  assert.match(await page.textContent(".source mark"), /new Deflater/);
  assert.match(await page.textContent("#layers"), /limit, 300 MiBgarbage collections/);
  assert.match(await page.textContent(".remedy"), /until end\(\) is called/);

  if (!existsSync(join(folder, "run.seep"))) execFileSync(program("api_user"), { cwd: folder });
  await open(["report", "run.seep"]);
  const { width } = await page.locator("#timeline").boundingBox();
  const { marks, process } = JSON.parse(seep(["report", "run.seep", "-f", "json"]));
  const { seconds } = marks.find(({ name }) => name === "warmed up");
  await page.hover("#timeline", { position: { x: 62 + ((width - 70) * seconds) / process.recorded_seconds, y: 90 } });
  assert.match(await page.textContent("#tooltip"), /warmed up/);
});

pageTest("shows the program's text as text", async (page, open) => {
  const name = "script><img src=x onerror=alert(1)><!--";
  mkdirSync(join(folder, "<"), { recursive: true });
  const odd = join(folder, "<", name);
  execFileSync("strip", [program("leaks"), "-o", odd]);
  await open(["report", recorded("odd.seep", [odd, "malloc"])]);
  assert.ok((await page.textContent(".finding.leak button")).startsWith(name));
  assert.ok((await page.textContent("#warnings")).includes(`</${name}`));
  assert.ok((await columnAt(page, 0.5)).at(-2).startsWith(name));
  assert.equal(await page.locator("img").count(), 0);

  await open(["report", "odd.seep"], "flame.svg");
  assert.ok((await page.locator("text").allTextContents()).some((text) => text.startsWith(`${name}+0x`)));
  assert.equal(await page.locator("parsererror, img").count(), 0);
});

pageTest("a diff is red where it grew, and blue where a stack has vanished", async (page, open) => {
  await open(["diff", mallocLeak, mappingLeak]);
  assert.match(await page.textContent(".finding.grew"), /\+39\.1 MiBLeakMiddles .*new/);
  assert.match(await page.textContent(".finding.shrank"), /LeakHeaders.*vanished/);
  for (const holds of [isRed, isBlue]) assert.ok((await coveredShare(page, "#flame", holds)) > 0.15);
  await page.getByRole("tab", { name: "before" }).click();
  assert.match(await page.textContent("#title"), /^Live before: 96\.9 MiB/);
});

pageTest("a diff's rows say from what to what", async (page, open) => {
  await open(["diff", mallocLeak, "--from", "600ms"]);
  assert.match(await page.textContent(".finding.grew"), /LeakHeaders.*from \d+\.\d MiB to 39\.1 MiB/);
});

pageTest("shows replicas, and a file with one moment and no counts", async (page, open) => {
  await open(["report", mallocLeak, mappingLeak]);
  assert.match(await page.textContent("#findings"), /in 1 of 2 replicas.*in 1 of 2 replicas/);
  assert.match(await page.textContent("#title"), /78\.1 MiB/);

  writeFileSync(join(folder, "stacks"), "main;a 3072\nmain;b 1024\n");
  await open(["report", "stacks"]);
  assert.equal(await frameAt(page, 0.9, 2), "b1.0 KiB (25.0%)");
  assert.ok(await page.locator("#timeline").isHidden());
  assert.ok(await page.getByRole("button", { name: "blocks" }).isHidden());
});

pageTest("an inspection lists its groups, and draws them by holder", async (page, open) => {
  const service = spawn(program("grown"), ["depot"], { cwd: folder });
  try {
    await once(service.stdout, "data");
    await open(["inspect", String(service.pid)]);
  } finally {
    service.kill();
  }
  assert.match(await page.textContent("#groups"), /80,000 depot::Parcel of 248 B.*the global depot::shelf > depot::Shelf/s);
  const columns = [await columnAt(page, 0.1), await columnAt(page, 0.8)];
  assert.match(columns.flat().join("\n"), /depot::shelf.*\ndepot::Shelf.*\ndepot::Parcel/);
});
