// A newcomer is told enough, keeps a game, sees what matters, and is told nothing false.

import assert from "node:assert/strict";
import { test } from "node:test";
import { bite, desktop, enter, idle, inView, marks, open, phone, position, run, serve, shows, siteOf, square, start } from "./harness.js";

await run("solve", "8x14", "--db", "small");
await run("solve", "3x300", "--db", "long");
const [site, longSite] = await Promise.all([serve("small"), serve("long")]);
const anyPort = "127.0.0.1:0";
const play = (page) => page.getByText("Play the database").click();

/** Changes the status on its way to the page, for states that take a cluster or minutes to reach. */
async function reportAlso(page, fields) {
  const status = await (await page.request.get(new URL("v1/status", page.url()).href)).json();
  await page.route("**/v1/status", (route) => route.fulfill({ json: { ...status, ...fields } }));
}

test("the first screen says what to do, and how a bite is written", async (t) => {
  for (const screen of [desktop, phone]) {
    const page = await open(t, site, screen);
    await position(page);
    assert.match(await page.textContent("#guide"), /^Click a square.*\(5,13\) is row 5, column 13/s);
    assert.ok(await inView(page.locator("#guide b")));
    assert.ok(await inView(square(page, 1, 1)));
  }
});

test("a board keeps its name", async (t) => {
  const page = await open(t, site);
  for (const [text, name] of [["8 by 10", "8x10"], ["12x2", "12x2"], ["1x5", "1x5"], ["3,3", "3,3"], ["8×10", "8x10"]]) {
    await enter(page, text);
    assert.equal(await position(page), name);
  }
  await bite(page, 1, 8);
  assert.equal(await position(page), "8x7");
  await enter(page, "20x20");
  await shows(page, "#problem", '"20x20" is not solved');
});

test("no answer can be taken for that of another board", async (t) => {
  const page = await open(t, `${site}#8x10`);
  await shows(page, "#headline", "The database's whole board, 8×14, is won by");
  await shows(page, "#verdict", "On 8×10 the player to move wins");
  await enter(page, "20x20");
  assert.equal(await page.textContent(".verdict"), 'No answer for "20x20".');
  assert.deepEqual(await marks(page), []);
  await bite(page, 4, 9);
  assert.equal(await page.textContent("#outcome"), "P");
});

test("play gives away no opening", async (t) => {
  const page = await open(t, `${site}#8x10`);
  await shows(page, "#headline", "is won by");
  await shows(page, "#many", "(4,9)");
  await play(page);
  for (const reloads of [false, true]) {
    if (reloads) await page.reload();
    await shows(page, "#headline", "hidden while you play");
    await shows(page, "#many", "8×10");
    assert.doesNotMatch((await page.innerText("body")).replace("(5,13) is row", ""), /\(\d+,\d+\)/);
  }
});

test("the search's bar shows positions, and its words are explained", async (t) => {
  const page = await open(t, site);
  await reportAlso(page, { state: "running", positions: 1000, positions_done: 100, layers: 10, layers_done: 9 });
  await page.getByLabel("10% of the positions are solved").waitFor();
  const [part, whole] = await Promise.all(["#solved-bar span", "#solved-bar"].map((bar) => page.locator(bar).boundingBox()));
  assert.equal(Math.round((100 * part.width) / whole.width), 10);
  assert.deepEqual(await page.locator("#progress .help b").allTextContents(), ["block", "worker", "threads", "layer", "ready", "in work"]);
});

test("Show keeps the game, and a held U undoes one turn", async (t) => {
  const page = await open(t, `${site}#4x7`);
  for (const col of [7, 6, 5]) await bite(page, 4, col);
  await page.getByRole("button", { name: "Show" }).click();
  await idle(page);
  await shows(page, "#story", "You bit (4,5).");
  for (let i = 0; i < 3; i++) await page.keyboard.down("u").then(() => idle(page));
  await page.keyboard.up("u");
  assert.equal(await position(page), "7,7,7,5");
});

for (const [name, screen] of Object.entries({ desktop, phone })) {
  test(`the hint, the chocolate and the reply stay in sight on a ${name}`, async (t) => {
    const page = await open(t, `${longSite}#3x300`, screen);
    await position(page);
    await play(page);
    await page.check("#hints");
    for (let turn = 1; turn <= 6; turn++) {
      await page.locator("#board .wins").first().press("Enter");
      await idle(page);
      assert.ok(await inView(page.locator("#board .wins").first()), `the hint after turn ${turn}`);
    }

    await page.uncheck("#hints");
    await enter(page, "300x3");
    for (const col of [3, 2]) {
      await page.locator("#board").getByLabel("Rows: go to").fill(String(60 * col));
      await page.keyboard.press("Enter");
      await page.locator("#board .chocolate").last().click();
      await idle(page);
      const [, row, column] = (await page.textContent("#story")).match(/database bit \((\d+),(\d+)\)/);
      assert.ok(await inView(square(page, row, column)), `the reply (${row},${column})`);
    }

    await page.getByText("Explore", { exact: true }).click();
    await page.uncheck("#hints");
    await enter(page, "3x300");
    await page.locator("#board").getByLabel("Next columns").click();
    await bite(page, 1, 51);
    assert.ok(await inView(square(page, 1, 50)), "what the bite has left");
  });
}

test("nobody wins a game that was not played", async (t) => {
  const page = await open(t, `${site}#2`);
  await bite(page, 1, 2);
  await play(page);
  assert.equal(await page.textContent("#verdict"), "Only the poison is left. The player to move loses.");
});

test("results that are only on workers are said to be there", async (t) => {
  const coordinator = start(["coordinator", "6x8", "--db", "uncollected", "--listen", anyPort, "--no-collect"]);
  start(["worker", "--join", await coordinator.logged("listening"), "--data", "uncollected-worker"]);
  await coordinator.closed;
  const page = await open(t, await serve("uncollected"));
  await shows(page, "#verdict", "The results are on the search's workers");
  await shows(page, "#summary", "computed, but not collected");
  await shows(page, "#headline", "without --no-collect");
});

test("the map of an unfinished search has every board that is answered", async (t) => {
  await run("solve", "6x4", "--db", "part");
  const coordinator = start(["coordinator", "4x30", "--db", "part", "--listen", anyPort, "--http", anyPort]);
  const page = await open(t, await siteOf(coordinator));
  await page.route("**/v1/openings?min_cols*", async (route) => {
    const response = await route.fetch();
    const json = await response.json(); // as if the fifth column were under way, with its first rows done
    await route.fulfill({ response, json: { ...json, openings: json.openings.filter(({ cols }) => cols <= 4) } });
  });
  await page.reload();
  await page.getByLabel("2×6 is won by (2,6)").waitFor();
  await page.getByLabel("2×7 is not solved").waitFor();
});

test("a search that may have died is not called running", async (t) => {
  const page = await open(t, site);
  await reportAlso(page, { state: "unknown", waiting: "it was last heard of an hour ago" });
  await shows(page, "#headline", "How the search stands is not known.");
  await shows(page, "#trouble", "it was last heard of an hour ago");
});
