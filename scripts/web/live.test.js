// The page follows its server: through a search, and as it stops, freezes and changes.

import assert from "node:assert/strict";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  clears, editSummary, enter, fitsWidth, layout, marks, open, phone, position, run, scratch, shows, siteOf, square, start,
} from "./harness.js";

const anyPort = "127.0.0.1:0";
const serveAt = (db, site) => start(["serve", "--db", db, "--http", site ? new URL(site).host : anyPort]);
const coordinate = (board, db, http, ...flags) => ["coordinator", board, "--db", db, "--listen", anyPort, "--http", http, ...flags];

test("a search that ends its coordinator leaves its result on the page", async (t) => {
  const coordinator = start(coordinate("8x10", "whole", anyPort));
  const page = await open(t, await siteOf(coordinator));
  await shows(page, "#verdict", "No board is solved yet.");
  await shows(page, "#headline", "The search is waiting for workers.");
  const first = await layout(page);
  const address = await coordinator.logged("listening");
  for (const name of ["one", "two"]) start(["worker", "--join", address, "--data", `whole-${name}`, "--name", name]);
  await coordinator.closed;
  await shows(page, "#farewell", "The search is done");
  assert.equal(await page.textContent("#trouble"), "");
  assert.equal(await page.textContent("#headline"), "The database's whole board, 8×10, is won by (4,9) or (5,6).");
  await shows(page, "#figures", "done");
  assert.deepEqual(await marks(page), [{ row: 4, col: 9 }, { row: 5, col: 6 }]);
  assert.equal(await page.textContent("#many-title"), "1 board with two or more");
  assert.equal(await page.locator("#map .unsolved").count(), 0);
  assert.doesNotMatch(await page.textContent("#workers"), /working|idle/);
  assert.deepEqual(await layout(page), first);
});

test("a stopped search is followed as it resumes, stalls and advances", async (t) => {
  const search = (http) => coordinate("10x42", "large", http, "--block-size", "2^18");
  await run("solve", "10x12", "--db", "large");
  let coordinator = start(search(anyPort));
  const site = await siteOf(coordinator);
  await coordinator.stop();

  const server = serveAt("large", site);
  await siteOf(server);
  const [page, asking] = await Promise.all([open(t, site, phone), open(t, `${site}#6x13`)]);
  await shows(page, "#figures", "stopped");
  assert.equal(await position(page), "10x12");
  await shows(page, "#many-title", "2 boards with two or more, so far");
  await page.getByLabel("6×13 is not solved").waitFor();
  await shows(asking, "#problem", "not solved");
  await fitsWidth(page);
  const first = await layout(page);

  await server.stop();
  coordinator = start(search(new URL(site).host));
  await shows(page, "#figures", "waiting");
  const worker = start(["worker", "--join", await coordinator.logged("listening"), "--data", "large-worker", "--threads", "1"]);
  await page.getByLabel(/^6×13 is won/).waitFor();
  await shows(page, "#many", "6×13");
  await square(page, 10, 13).and(page.locator(".chocolate")).waitFor();
  await shows(page, "#figures", /a second\d/);
  await shows(asking, "#verdict", "2 winning bites");
  assert.equal(await asking.textContent("#problem"), "");

  worker.signal("SIGKILL");
  await shows(page, "#headline", "The search is waiting for workers.");
  assert.match(await page.textContent("#figures"), /a second–Time left–/);
  assert.deepEqual(await layout(page), first);
  await coordinator.stop();
  await shows(page, "#trouble", "does not answer");
  await shows(page, "#figures", "not known");
  await shows(page, "#workers", "not known");
});

test("with --stay, the result is stated beside the position asked for", async (t) => {
  const token = { CHOMP_TOKEN: "a token for the browser" };
  const coordinator = start(coordinate("8x10", "stays", anyPort, "--stay"), token);
  const home = await siteOf(coordinator);
  const page = await open(t, Object.assign(new URL(`${home}#2x3`), { username: "any", password: token.CHOMP_TOKEN }).href);
  await shows(page, "#layers", "Ready");
  const name = "<img src=x onerror=alert(1)>";
  start(["worker", "--join", await coordinator.logged("listening"), "--data", "stays-worker", "--name", name], token);
  await shows(page, "#headline", "8×10, is won by (4,9) or (5,6).");
  await shows(page, "#summary", "all solved");
  await shows(page, "#workers", name);
  assert.equal(await position(page), "2x3");
  assert.equal(await page.getAttribute("#link", "href"), `${home}#2x3`, "the link holds no token");
  assert.equal(await page.locator("main img").count(), 0);
});

test("a server that freezes, stops, and returns with another database", async (t) => {
  await run("solve", "8x10", "--db", "first");
  await run("solve", "4x7", "--db", "second");
  let server = serveAt("first");
  const site = await siteOf(server);
  const page = await open(t, `${site}#8x10`);
  await shows(page, "#headline", "8×10, is won");
  await position(page);
  const first = await layout(page);

  server.signal("SIGSTOP");
  await shows(page, "#trouble", "does not answer");
  assert.deepEqual(await layout(page), first);
  server.signal("SIGCONT");
  await clears(page, "#trouble");

  await server.stop();
  await shows(page, "#trouble", "does not answer");
  await square(page, 4, 9).click();
  await shows(page, "#problem", "does not answer");
  server = serveAt("first", site);
  await clears(page, "#trouble");
  await clears(page, "#problem");
  assert.equal(await position(page), "8x10", "the bite that failed is not made later");

  await server.stop();
  serveAt("second", site);
  await shows(page, "#headline", "4×7, is won by (3,4).");
  await shows(page, "#problem", "the database is 4x7");
  await shows(page, "#many-title", "0 boards");
  assert.deepEqual(await marks(page), []);
  assert.equal(await page.locator("#map td").count(), 4 * 7);
});

test("damage is named, and its repair is seen", async (t) => {
  const shards = () => readdirSync(join(scratch, "hurt")).filter((name) => name.startsWith("shard-"));
  await run("solve", "8x10", "--db", "hurt");
  const sound = shards();
  await run("solve", "8x14", "--db", "hurt");
  const lost = shards().filter((name) => !sound.includes(name));
  assert.notDeepEqual(lost, []);
  for (const name of lost) rmSync(join(scratch, "hurt", name));

  const server = serveAt("hurt");
  const site = await siteOf(server);
  const page = await open(t, site);
  await shows(page, "#trouble", lost[0]);
  await shows(page, "#verdict", "The database is damaged");
  await enter(page, "8x10");
  await shows(page, "#verdict", "2 winning bites");
  await enter(page, "8x14");
  await shows(page, "#problem", lost[0]);
  for (const alert of await page.locator(".alert").all()) {
    assert.equal(await alert.evaluate((p) => getComputedStyle(p, "::first-letter").textTransform), "none", "a path keeps its case");
  }

  await server.stop();
  await run("repair", "--db", "hurt");
  serveAt("hurt", site);
  await shows(page, "#headline", "8×14, is won");
  await clears(page, "#problem");
  assert.equal(await page.textContent("#trouble"), "");
  assert.equal(await position(page), "8x14");
});

test("a dispute is refused, or else is a warning on every answer", async (t) => {
  await run("solve", "4x7", "--db", "doubted");
  editSummary("doubted", { dispute: "two workers disagreed" });
  const refusing = await open(t, await siteOf(serveAt("doubted")));
  await shows(refusing, "#verdict", "The database has a dispute, so it gives no answers.");
  await enter(refusing, "2x3");
  await shows(refusing, "#problem", "two workers disagreed");
  assert.equal(await refusing.locator("#board .chocolate, #map .one").count(), 0);

  const allowing = await open(t, await siteOf(start(["serve", "--db", "doubted", "--http", anyPort, "--allow-disputed"])));
  await shows(allowing, "#verdict", "1 winning bite");
  for (const page of [refusing, allowing]) {
    await shows(page, "#trouble", "any answer may be wrong: two workers disagreed");
    await shows(page, "#summary", "disputed");
    assert.ok(await page.isHidden("#cite"));
  }
});
