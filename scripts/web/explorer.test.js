// The answers on the page are right.

import assert from "node:assert/strict";
import { test } from "node:test";
import { enter, fitsWidth, idle, marks, open, phone, position, run, serve, shows, square } from "./harness.js";

await run("solve", "10x14", "--db", "small");
const site = await serve("small");

test("the marks are those of the command line", async (t) => {
  const page = await open(t, site);
  assert.equal(await position(page), "10x14");
  for (const text of ["1", "2,1", "5²,3", "(9 7 7 2)", "13x6", "3^12,1", "8 by 10"]) {
    const [answer] = await run("query", text, "--db", "small");
    await enter(page, text);
    assert.deepEqual(await marks(page), answer.winning_moves, text);
    assert.equal(await page.textContent("#outcome"), answer.outcome);
    assert.equal(await page.locator("#board .chocolate, #board .poison").count(), answer.position.reduce((a, b) => a + b));
  }
});

test("a shape is shown as itself, and never as the rectangle around it", async (t) => {
  const [solved] = await run("solve", "12,9,3,3,3", "--db", "shape");
  const page = await open(t, await serve("shape"));
  assert.equal(await position(page), "12,9,3,3,3");
  assert.deepEqual(await marks(page), solved.winning_moves);
  await shows(page, "#summary", "12,9,3,3,3 · all solved");
  await shows(page, "#headline", "12,9,3,3,3, is won by");
  await page.getByLabel(/^3×5 is won by/).waitFor();
  await page.getByLabel("3×6 does not lie under the shape").waitFor();
  await enter(page, "5x12");
  await shows(page, "#problem", "under the database's shape");
});

test("each position has a link", async (t) => {
  const page = await open(t, `${site}#8x10`);
  await square(page, 4, 9).click();
  assert.equal(await position(page), "10,10,10,8,8,8,8,8");
  assert.equal(await page.textContent("#outcome"), "P");
  assert.equal(await page.getAttribute("#link", "href"), `${site}#10,10,10,8,8,8,8,8`);
  await enter(page, "2^12");
  await page.reload();
  assert.equal(await position(page), "2^12");
  await page.goBack();
  await shows(page, "#verdict", "loses");
  assert.equal(await position(page), "10,10,10,8,8,8,8,8");
});

test("a game by keyboard alone", async (t) => {
  const page = await open(t, `${site}#3,3`);
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key).then(() => idle(page));
  };
  await idle(page);
  await press("Tab", "Tab", "Tab", "ArrowRight", "Tab");
  assert.deepEqual(await marks(page), [], "play hides the answers");
  await press("Enter");
  await shows(page, "#problem", "poison");

  await press("End", "Enter"); // a blunder
  assert.equal(await position(page), "2,1");
  await shows(page, "#story", "You bit (1,3). The database bit (2,2).");
  await press("Home", "Space");
  await shows(page, "#verdict", "You lose");
  await press("u", "u");
  assert.equal(await position(page), "3,3");

  await press("ArrowDown", "End", "Enter");
  assert.equal(await position(page), "3,1");
  await press("ArrowUp", "End", "Enter");
  assert.equal(await position(page), "2");
  await press("ArrowUp", "ArrowRight", "Enter");
  await shows(page, "#verdict", "You win");
});

test("the database wins when it moves first", async (t) => {
  const page = await open(t, `${site}#4x5`);
  await idle(page);
  await page.getByText("Play the database").click();
  await page.check("#hints");
  await page.click("#pass");
  while ((await position(page)) !== "1") {
    assert.equal(await page.textContent("#outcome"), "P");
    await page.locator("#board .chocolate").last().click();
  }
  await shows(page, "#verdict", "You lose");
});

test("the map marks the multi-winners", async (t) => {
  const page = await open(t, site, { colorScheme: "dark" });
  const boards = (await run("openings", "--min", "2", "--db", "small")).map(({ rows, cols }) => `${rows}×${cols}`);
  await shows(page, "#many-title", "4 boards");
  await page.locator("#map .many").first().waitFor();
  assert.deepEqual(await page.locator("#many b").allTextContents(), boards);
  assert.deepEqual(await page.locator("#map .many").evaluateAll((squares) => squares.map((s) => s.ariaLabel.split(" ")[0])), boards);
  await page.getByLabel(/^8×10 is won/).click();
  assert.deepEqual(await marks(page), [{ row: 4, col: 9 }, { row: 5, col: 6 }]);
});

test("bad input is explained and stays text", async (t) => {
  const page = await open(t, `${site}#<b>5</b>`);
  await shows(page, "#problem", "<b>5</b>");
  await enter(page, "5,5,3");
  for (const [text, cause] of [["3,5", "did you mean 5,3"], ["20x20", "not solved"], ["..", 'position "..'], ["<i>x</i>", "<i>x</i>"]]) {
    await enter(page, text);
    assert.ok((await page.textContent("#problem")).includes(cause), text);
  }
  assert.equal(await page.locator("#board .chocolate").count(), 12);
  await shows(page, "#problem", "The board below is still 5,5,3.");
});

test("a long board on a phone", async (t) => {
  await run("solve", "3x10000", "--db", "long");
  const page = await open(t, `${await serve("long")}#10000x3`, phone);
  for (const text of ["10000x3", "3x10000"]) {
    await enter(page, text);
    assert.deepEqual(await marks(page), (await run("query", text, "--db", "long"))[0].winning_moves);
    await fitsWidth(page);
  }
  await page.locator("#board .wins").tap();
  await shows(page, "#verdict", "loses");
  await page.locator("#map").getByLabel("Columns: go to").fill("9999");
  await page.keyboard.press("Enter");
  await page.getByLabel(/^3×10000 is won/).waitFor();
  assert.ok((await page.locator("[role=grid] td").count()) <= 300, "only a page of squares is held");
});
