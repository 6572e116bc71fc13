// The page on a database by cells, and on one of three dimensions.

import assert from "node:assert/strict";
import { test } from "node:test";
import { enter, fitsWidth, marks, open, phone, position, run, serve, shows, square } from "./harness.js";

test("a database by cells is played", async (t) => {
  await run("solve", "cells:32", "--db", "cells");
  const page = await open(t, await serve("cells"));
  assert.equal(await position(page), "5x6");
  await shows(page, "#summary", "cells:32 · all solved");
  await page.getByLabel(/^4×8 is won by/).waitFor();
  await page.getByLabel("4×9 has more than 32 cells").waitFor();
  const [answer] = await run("query", "20,3,1^9", "--db", "cells");
  await enter(page, "20,3,1^9");
  assert.deepEqual(await marks(page), answer.winning_moves);
  await enter(page, "6x6");
  await shows(page, "#problem", "it has 36 cells");
  await enter(page, "5x5");
  await page.getByText("Play the database").click();
  await square(page, 5, 5).click();
  assert.equal(await position(page), "5,1,1,1,1");
});

test("a box of three dimensions has its openings, and answers what is typed", async (t) => {
  await run("solve", "3x3x11", "--db", "box");
  const page = await open(t, `${await serve("box")}#7x2x3`, phone);
  await shows(page, "#headline", "3×3×11, is won by (1,2,3) or (2,1,3) or (2,3,2) or (3,2,2).");
  await shows(page, "#solid-bites", "(5,2,2) leaves");
  await page.getByRole("button", { name: "2×3×7 (2,2,5)" }).click();
  await page.getByRole("button", { name: "(2,2,5) leaves 7,7,7/7,4,4" }).click();
  await shows(page, "#solid-outcome", "P");
  assert.deepEqual(await page.locator("#columns td").allTextContents(), ["7", "7", "7", "7", "4", "4"]);
  await page.fill("#heights", "2,1/3");
  await page.keyboard.press("Enter");
  await shows(page, "#solid-problem", "heights rise");
  assert.equal(await page.textContent("#solid-outcome"), "");
  await page.goBack();
  await shows(page, "#solid-outcome", "P");
  assert.equal(await page.isVisible("#game"), false);
  await fitsWidth(page);
});
