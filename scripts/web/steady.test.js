// The page moves only when asked, and forgets nothing.

import assert from "node:assert/strict";
import { test } from "node:test";
import { bite, desktop, enter, idle, inView, layout, marks, open, phone, position, run, serve, shows, square } from "./harness.js";

await run("solve", "8x14", "--db", "small");
await run("solve", "3x300", "--db", "long");
const [site, longSite] = await Promise.all([serve("small"), serve("long")]);

async function centre(locator) {
  await locator.scrollIntoViewIfNeeded();
  const { x, y, width, height } = await locator.boundingBox();
  return { x: x + width / 2, y: y + height / 2 };
}

for (const [name, screen] of Object.entries({ desktop, phone })) {
  test(`nothing shifts on a ${name}`, async (t) => {
    const page = await open(t, `${site}#4x7`, screen);
    await position(page);
    await shows(page, "#headline", "is won by");
    const first = await layout(page);
    const steps = {
      "the poison": () => bite(page, 1, 1).then(() => shows(page, "#problem", "poison")),
      "a long error": () => enter(page, "1,2,3,4,5,6,7,8,9,10,11,12,13,14,15"),
      "a bite": () => bite(page, 4, 7),
      "a bite that leaves no winning one": () => bite(page, 3, 4).then(() => shows(page, "#outcome", "P")),
      play: () => page.getByText("Play the database").click(),
      "the end": () => bite(page, 1, 2).then(() => shows(page, "#verdict", "You lose")),
    };
    for (const [what, step] of Object.entries(steps)) {
      await step();
      assert.deepEqual(await layout(page), first, what);
    }
  });
}

test("Undo stays under the pointer", async (t) => {
  const page = await open(t, `${site}#4x7`);
  await bite(page, 4, 7);
  await bite(page, 3, 4);
  const { x, y } = await centre(page.locator("#undo"));
  await page.mouse.dblclick(x, y);
  assert.equal(await position(page), "4x7");
});

// Each gesture's second half waits for the reply to its first, which is the worst case.
const gestures = {
  "a double click": [desktop, async (page, { x, y }) => {
    await page.mouse.move(x, y);
    for (const clickCount of [1, 2]) {
      await page.mouse.down({ clickCount });
      await page.mouse.up({ clickCount });
      await idle(page);
    }
  }],
  "a double tap": [phone, async (page, point) => {
    const device = await page.context().newCDPSession(page);
    const began = Date.now() / 1000;
    for (const timestamp of [began, began + 0.15]) {
      await page.evaluate(() => void (window.tapped = new Promise((done) => addEventListener("click", () => done(), { once: true }))));
      await device.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: [point], timestamp });
      await device.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [], timestamp: timestamp + 0.05 });
      await page.evaluate(() => window.tapped);
      await idle(page);
    }
  }],
};

for (const [name, [screen, gesture]] of Object.entries(gestures)) {
  test(`${name} is one move`, async (t) => {
    const page = await open(t, `${site}#4x7`, screen);
    for (const target of ["#pass", "#bites button", "#board .wins"]) {
      await enter(page, "4x7");
      await bite(page, 1, 1); // the warning goes with the move
      await gesture(page, await centre(page.locator(target)));
      assert.equal(await position(page), "7,7,3,3", target);
    }
    await page.getByText("Play the database").click();
    await enter(page, "4x7");
    await page.check("#hints");
    await gesture(page, await centre(page.locator("#bites button")));
    await page.keyboard.press("u");
    assert.equal(await position(page), "4x7", "in play, the next winning bite's button is in the same place");

    await gesture(page, await centre(page.getByLabel(/^8×10 is won/)));
    assert.equal(await position(page), "8x10", "the board comes to lie under the pointer");
  });
}

test("a held key is one move", async (t) => {
  const page = await open(t, `${site}#4x7`);
  await position(page);
  await page.focus("#pass");
  for (let i = 0; i < 3; i++) await page.keyboard.down("Enter").then(() => idle(page));
  await page.keyboard.up("Enter");
  assert.equal(await position(page), "7,7,3,3");
});

test("Back, Forward, a reload and New game", async (t) => {
  const page = await open(t, `${site}#8x10`);
  const start = "8x10";
  const reaches = (text) => page.waitForFunction((text) => document.title.startsWith(`${text} `), text);
  await bite(page, 4, 9);
  await page.getByText("Play the database").click();
  await shows(page, "#story", "You have now changed sides");
  await bite(page, 8, 8);
  const played = await position(page);

  await page.goBack();
  await reaches(start);
  await page.goForward();
  await reaches(played);
  await page.reload();
  assert.equal(await position(page), played);
  assert.ok(await page.isChecked("#play"));
  assert.equal(await page.textContent("#outcome"), "");
  await shows(page, "#story", "You bit (8,8). The database bit");
  await page.click("#undo");
  assert.equal(await position(page), "10,10,10,8,8,8,8,8");

  await page.click("#pass");
  await idle(page);
  await page.click("#new-game");
  assert.equal(await position(page), start);
  assert.deepEqual(await marks(page), []);
  assert.equal(await page.getAttribute("#undo", "aria-disabled"), "true");
});

test("Back returns to the board that the page opened with", async (t) => {
  const page = await open(t, site);
  await bite(page, 2, 2);
  await page.goBack();
  await square(page, 8, 14).and(page.locator(".chocolate")).waitFor();
  assert.equal(await position(page), "8x14");
});

test("text typed while a reply is awaited stays", async (t) => {
  const page = await open(t, `${site}#4x7`);
  await position(page);
  let release;
  const held = new Promise((resolve) => (release = resolve));
  await page.route("**/v1/positions/*", (route) => held.then(() => route.continue()));
  await square(page, 3, 4).click();
  await page.fill("#position", "5,5");
  release();
  await shows(page, "#story", "You bit (3,4).");
  assert.equal(await position(page), "5,5");
});

test("U undoes wherever the focus is", async (t) => {
  const page = await open(t, `${longSite}#3x60`);
  for (const place of ["#position", "#hints", "#board .pager:visible input", "#map td[tabindex='0']", "footer a", undefined]) {
    await bite(page, 3, 40);
    await (place ? page.locator(place).first().focus() : page.evaluate(() => document.activeElement.blur()));
    await page.keyboard.press("u");
    assert.equal(await position(page), "3x60", place);
  }
});

test("the view follows the play on a long board", async (t) => {
  const page = await open(t, `${longSite}#3x300`);
  const [{ winning_moves: [hint] }] = await run("query", "3x300", "--db", "long");
  const jump = page.locator("#board").getByLabel("Columns: go to");
  await position(page);
  const first = await layout(page);
  assert.ok(await inView(square(page, hint.row, hint.col)));

  await jump.fill("1");
  for (const turn of ["first", "second"]) {
    await jump.press("Enter");
    assert.ok(await inView(square(page, 1, 1)), `the ${turn} Go to`);
    await page.locator("#board").getByLabel("Next columns").click();
  }
  await page.click("#bites button");
  await idle(page);
  assert.ok(await inView(square(page, hint.row, hint.col)), "the bite");
  await jump.press("Enter");
  await bite(page, 3, 10);
  await page.click("#undo");
  await idle(page);
  assert.ok(await inView(square(page, hint.row, hint.col)), "the bite before");

  await page.click("#new-game");
  await page.getByText("Play the database").click();
  assert.ok(await inView(square(page, 1, 1)), "play gives nothing away");
  await page.check("#hints");
  assert.ok(await inView(square(page, hint.row, hint.col)), "the hint");
  assert.deepEqual(await layout(page), first);
});

test("a phone's first view shows the poison", async (t) => {
  for (const address of [site, `${site}#6x13`, longSite, `${longSite}#3x300`]) {
    const page = await open(t, address, phone);
    await position(page);
    assert.ok(await inView(square(page, 1, 1)), address);
    await shows(page, ".help", /N means that the next player.*P that the previous/s);
  }
});
