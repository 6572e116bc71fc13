// Real chomp processes and a real browser, for the tests in this folder.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { after } from "node:test";
import { promisify } from "node:util";
import { chromium } from "playwright-core";
import { crc32c } from "../../internal/web/page/record.js";

const binary = process.env.CHOMP_BINARY ?? assert.fail("run this through scripts/test-web.sh");
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("CHOMP_")));
export const scratch = mkdtempSync(join(tmpdir(), "chomp-web-"));
env.XDG_CONFIG_HOME = scratch;
const running = new Set();

export const desktop = { viewport: { width: 1240, height: 900 } };
export const phone = { viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true, deviceScaleFactor: 2 };

function findChromium() {
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const candidates = names.flatMap((name) => process.env.PATH.split(delimiter).map((dir) => join(dir, name)));
  return process.env.CHROMIUM ?? candidates.find(existsSync) ?? assert.fail("install chromium, or set CHROMIUM to its path");
}

/** A name for this machine that a page cannot tell from a distant host's. */
export const distantName = "site.test";
const args = ["--disable-gpu", "--disable-quic", "--no-proxy-server", `--host-resolver-rules=MAP ${distantName} 127.0.0.1`];
const browser = await chromium.launch({ executablePath: findChromium(), args });

after(async () => {
  await browser.close();
  await Promise.all([...running].map((stop) => stop()));
  rmSync(scratch, { recursive: true });
});

/** Runs chomp to its end, and returns the JSON objects that it printed. */
export async function run(...args) {
  const { stdout } = await promisify(execFile)(binary, [...args, "--json"], { cwd: scratch, env, maxBuffer: Infinity });
  return stdout.trim().split("\n").map((line) => JSON.parse(line));
}

/** Gives a database's summary some fields that no sound search would, under a checksum that is right. */
export function editSummary(db, fields) {
  const path = join(scratch, db, "summary");
  const text = Buffer.from(JSON.stringify({ ...JSON.parse(readFileSync(path, "utf8").split("\n")[0]), ...fields }));
  writeFileSync(path, `${text}\n${crc32c(text).toString(16).padStart(8, "0")}\n`);
}

/** Starts chomp, or another program. logged(message) waits for the address on that line of its log. */
export function start(args, variables = {}, program = binary) {
  const child = spawn(program, args, { cwd: scratch, env: { ...env, ...variables }, stdio: ["ignore", "ignore", "pipe"] });
  let log = "";
  child.stderr.on("data", (text) => (log += text));
  const closed = once(child, "close");
  const signal = (name) => child.kill(name);
  const stop = () => (signal("SIGTERM"), signal("SIGCONT"), closed);
  running.add(stop);
  const logged = (message) => new Promise((resolve, reject) => {
    const look = () => {
      const match = log.match(new RegExp(`msg="?${message}"? address=(\\S+)\\s`));
      if (match) resolve(match[1]);
    };
    child.stderr.on("data", look);
    closed.then(() => reject(new Error(`chomp ${args[0]} exited: ${log}`)));
    look();
  });
  return { logged, signal, stop, closed };
}

export const siteOf = async (server) => `http://${await server.logged("serving HTTP")}/`;

export const serve = (db, variables) => siteOf(start(["serve", "--db", db, "--http", "127.0.0.1:0"], variables));

/** Opens a page. Its test fails if a script does, or if anything is asked of another site. */
export async function open(t, url, options = desktop) {
  const context = await browser.newContext(options);
  const page = await context.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()));
  const isOwn = ({ protocol, origin }) => protocol === "data:" || origin === new URL(url).origin;
  page.on("request", (request) => isOwn(new URL(request.url())) || faults.push(request.url()));
  t.after(async () => {
    const folder = process.env.CHOMP_SCREENSHOTS;
    if (folder) await page.screenshot({ path: join(folder, `${t.name.replace(/\W+/g, "-")}.png`), fullPage: true });
    await context.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  return page;
}

export const shows = (page, selector, text) => page.locator(selector).filter({ hasText: text }).waitFor();
export const clears = (page, selector) => page.locator(selector).waitFor({ state: "hidden" });
export const square = (page, row, col) => page.getByLabel(new RegExp(`^row ${row}, column ${col}(,|$)`));
export const idle = (page) => page.locator('#game[aria-busy="false"]').waitFor();

/** The position on show, once there is one and no reply is awaited. */
export async function position(page) {
  await idle(page);
  await page.locator("#board .poison, #board .chocolate, #board .crumbs").first().waitFor();
  return page.inputValue("#position");
}

export async function marks(page) {
  await idle(page);
  const labels = await page.locator("#board .wins").evaluateAll((squares) => squares.map((s) => s.ariaLabel));
  return labels.map((label) => label.match(/\d+/g).map(Number)).map(([row, col]) => ({ row, col }));
}

export async function enter(page, text) {
  await page.fill("#position", text);
  await page.keyboard.press("Enter");
  await idle(page);
}

export async function bite(page, row, col) {
  await square(page, row, col).click();
  await idle(page);
}

/** Whether a finger could touch it, with no scrolling. */
export const inView = (locator) => locator.evaluate((target) => {
  const { x, y, width, height } = target.getBoundingClientRect();
  return document.elementFromPoint(x + width / 2, y + height / 2) === target;
});

/** Where the board and its controls lie on the page. */
export const layout = (page) => page.locator("#position, #board table, .actions > *, #game").evaluateAll((parts) =>
  parts.map((part) => part.getBoundingClientRect()).map(({ x, y, width, height }) => [x, y + scrollY, width, height].map(Math.round)));

export const fitsWidth = async (page) =>
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), phone.viewport.width);
