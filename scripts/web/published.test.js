// A published folder is a web site, whose answers are those of the command line or none.

import assert from "node:assert/strict";
import { cpSync, readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { bite, clears, distantName, editSummary, enter, marks, open, position, run, scratch, serve, shows } from "./harness.js";
import { meddlingHost, nginx } from "./hosts.js";

async function publish(board, to, ...flags) {
  await run("solve", board, "--db", `source-${to}`, ...flags);
  await run("publish", "--db", `source-${to}`, "--to", to);
}

function copy(db, to) {
  cpSync(join(scratch, db), join(scratch, to), { recursive: true });
  return to;
}

const fileOf = (db, prefix) => join(scratch, db, readdirSync(join(scratch, db)).find((name) => name.startsWith(prefix)));

/** Asks the page's own source, as its board does. */
const replies = (page, texts) => page.evaluate(async (texts) => {
  const { getAnswer } = await import("source.js");
  return Promise.all(texts.map(getAnswer));
}, texts);

/** Seeded, and the same on every run. Every fourth is turned. */
function positionsUnder(board, count) {
  let state = 1;
  const below = (n) => (state = (state * 48271) % 2147483647) % n;
  return Array.from({ length: count }, (_, i) => {
    const drawn = board.slice(0, 1 + below(2 * board.length)).map(() => 1 + below(board[0])).sort((a, b) => b - a);
    const rows = drawn.map((length, row) => Math.min(length, board[row]));
    return (i % 4 ? rows : Array.from({ length: rows[0] }, (_, col) => rows.filter((length) => length > col).length)).join();
  });
}

async function expected(db, texts) {
  writeFileSync(join(scratch, "positions.txt"), texts.join("\n"));
  const answers = await run("query", "--file", "positions.txt", "--db", db);
  return answers.map(({ position, outcome, winning_moves }) => ({ position, outcome, winning_moves }));
}

await publish("8x14", "small");
const site = await nginx();

const boards = {
  "a rectangle with an index of several pages": ["9x13", Array(9).fill(13), 2000, "--block-size", "1024"],
  "a rectangle with segments of many chunks": ["8x24", Array(8).fill(24), 1000],
  "a long board": ["3x200", [200, 200, 200], 300],
  "a shape": ["20,17,17,9,9,4,2,2,1", [20, 17, 17, 9, 9, 4, 2, 2, 1], 1000],
  "a hook": ["300,2,1^80", [300, 2, ...Array(80).fill(1)], 100],
};

for (const [name, [board, rows, count, ...flags]] of Object.entries(boards)) {
  test(`${name} is read as chomp reads it`, async (t) => {
    const db = board.replace(/\W/g, "-");
    await publish(board, db, ...flags);
    const page = await open(t, `${site}${db}/`);
    const drawn = [board, ...positionsUnder(rows, count)];
    const won = (await expected(db, drawn)).filter(({ outcome }) => outcome === "N").slice(0, count / 4);
    const lost = won.map(({ position, winning_moves: [{ row, col }] }) =>
      position.map((n, i) => (i + 1 < row ? n : Math.min(n, col - 1))).join());
    const texts = [...drawn, ...lost];
    assert.deepEqual((await replies(page, texts)).map(({ value, problem }) => value ?? problem), await expected(db, texts));
    const { openings } = await page.evaluate(async () => (await import("source.js")).getOpenings({}));
    const listed = await run("openings", "--db", `source-${db}`);
    assert.deepEqual(openings, listed.map(({ rows, cols, winning_moves }) => ({ rows, cols, winning_moves })));
  });
}

test("text is read, or refused, as the server does it", async (t) => {
  const texts = [
    "5,5,3", " (5 5 3) ", "[5, 5, 3, 0]", "5+5+3", "5;5;3;;", "5^2,3", "5 ^ 2 3", "5²,3", "5²3", "1¹²", '"{4,2}"', "“3,1”",
    "4^0,2", "007,003", "12",
    "8x10", "10 X 8", "8×10", "8 by 10", "(3x4)", "20x20", "15", "1000000x1000000", "1000001", "1^1000001", "0x3", "3x0", "3x",
    "x3", "2xx2", "0",
    "3,5", "5,0,3", "4,5,3", "1,000", "5,3;2", "5,,3", "5+", "-1", "3.5", "5^", "5^2^2", "²", "1e1", "0x10", "five", "<b>", "()",
  ];
  const api = await serve("small");
  const page = await open(t, `${site}small/`);
  for (const [i, { value, problem }] of (await replies(page, texts)).entries()) {
    const served = await (await fetch(`${api}v1/positions/${encodeURIComponent(texts[i])}`)).json();
    assert.deepEqual(value ?? problem.kind, served.kind ?? served, texts[i]);
  }
  for (const { problem } of await replies(page, ["2x2x2", "2,1/1"])) assert.equal(problem.kind, "bad_input", "it has two dimensions only");
});

test("at any path it plays, shows the map, and says what to cite", async (t) => {
  const [{ digest, p_positions }] = await run("publish", "--db", "source-small", "--box", "8x10", "--to", "~a user/résultats #1");
  const page = await open(t, `${site}~a user/résultats %231`);
  assert.deepEqual([await position(page), await marks(page)], ["8x10", [{ row: 4, col: 9 }, { row: 5, col: 6 }]]);
  await shows(page, "#many", "8×10 (4,9) (5,6)");
  const [{ runs: [{ version, started }] }] = await run("status", "--db", "source-small");
  assert.equal(await page.textContent("#citation"),
    `Chomp on the board 8×10: 43,757 positions, ${p_positions.toLocaleString("en")} of them P, digest ${digest}. ` +
    `Cut from the board 8×14. Computed by chomp ${version} on ${started.slice(0, 10)}, in 1 run.`);
  for (const link of await page.locator("footer a:visible").all()) assert.ok((await fetch(await link.evaluate((a) => a.href))).ok);

  await page.getByLabel(/^2×3 is won/).click();
  await page.getByText("Play the database").click();
  await bite(page, 1, 3);
  await shows(page, "#story", "The database bit (2,2).");
  await page.reload();
  await bite(page, 1, 2);
  await shows(page, "#verdict", "You lose");
});

test("opened as a file, it says how to serve it", async (t) => {
  const page = await open(t, pathToFileURL(join(scratch, "small", "index.html")).href);
  await shows(page, "#how-to-serve", "python3 -m http.server");
  assert.ok(await page.isHidden("#game"));
});

test("a changed byte is damage, wherever an answer depends on it", async (t) => {
  const texts = positionsUnder(Array(8).fill(14), 20);
  const right = await expected("small", texts);
  const page = await open(t, `${site}small/#1`);
  assert.deepEqual((await replies(page, texts)).map(({ value }) => value), right);

  const shard = fileOf("small", "shard-");
  const segmentAt = Number(readFileSync(fileOf("small", "index-")).readBigUint64LE(24));
  const firstChunkAt = segmentAt + 48 + "local".length + 16 * Math.ceil(readFileSync(shard).readUInt32LE(segmentAt + 24) / 512);
  const places = [
    [join(scratch, "small", "summary"), 50, "a record fails its checksum"],
    [fileOf("small", "index-"), 20, "a page fails its checksum"],
    [fileOf("small", "index-"), -30, "a record fails its checksum"],
    [shard, segmentAt + 10, "a header that fails its checksum"],
    [shard, segmentAt + 60, "an index that fails its checksum"],
    [shard, firstChunkAt + 3, "a chunk that fails its checksum"],
  ];
  for (const [path, at, fault] of places) {
    const sound = readFileSync(path);
    writeFileSync(path, sound.with(at, sound.at(at) ^ 1));
    await page.reload();
    await shows(page, "#trouble", fault);
    for (const [i, { value, problem }] of (await replies(page, texts)).entries()) {
      assert.deepEqual(value ?? problem.kind, value ? right[i] : "damaged");
    }
    assert.equal(await page.textContent("#outcome"), "");
    writeFileSync(path, sound);
  }
});

test("a damaged or foreign list of openings is not used", async (t) => {
  await publish("8x12", "other");
  const path = fileOf(copy("small", "bad-list"), "openings-");
  const page = await open(t, `${site}bad-list/#8x10`);
  const lists = {
    "fails its checksum": readFileSync(path, "utf8").replace('"col":9', '"col":8'),
    "another database": readFileSync(fileOf("other", "openings-")),
  };
  for (const [fault, list] of Object.entries(lists)) {
    writeFileSync(path, list);
    await page.reload();
    await shows(page, "#map-problem", fault);
    await shows(page, "#verdict", "2 winning bites");
    assert.equal(await page.locator("#map .one").count(), 0);
  }
});

test("what is missing is never N", async (t) => {
  rmSync(fileOf(copy("small", "no-shard"), "shard-"));
  rmSync(fileOf(copy("small", "no-index"), "index-"));
  rmSync(fileOf(copy("small", "no-summary"), "summary"));
  truncateSync(fileOf(copy("small", "short"), "shard-"), 5000);
  editSummary(copy("small", "wider"), { cols: 15 });
  editSummary(copy("small", "boastful"), { cols: 15, ranks: 490314, solved_to: 490314 });
  editSummary(copy("small", "disputed"), { dispute: "two workers disagreed" });
  editSummary(copy("small", "copying"), { copying: true });
  editSummary(copy("small", "newer"), { format: 5 });
  await publish("2x3x4", "solid");
  await publish("cells:12", "by-cells");
  const cases = {
    "no-shard/#5,3": /shard-\w+\.db: the file is missing \(HTTP 404\)/,
    "no-index/#5,3": /index-\w+\.idx: the file is missing/,
    "fallback/no-shard/#5,3": /shard-\w+\.db: .*(web page|another came) in its place/,
    "fallback/no-summary/#5,3": /summary: the host sent a web page in its place, which begins "<!doctype/,
    "short/#5,3": /shard-\w+\.db: the file (has 5000 bytes|is cut short)/,
    "wider/#15,3": /the search has not reached it yet/,
    "boastful/#15,3": /it lacks ranks that the summary calls solved/,
    "disputed/#5,3": /has a dispute.*two workers disagreed/,
    "copying/#5,3": /nothing has been published here yet/,
    "newer/#5,3": /format 5/,
    "solid/#5,3": /another kind of board/,
    "by-cells/#5,3": /another kind of board/,
  };
  const page = await open(t, `${site}small/`);
  for (const [path, cause] of Object.entries(cases)) {
    await page.goto(site + path);
    await shows(page, "#problem", cause);
    assert.equal(await page.locator("#outcome:visible, #board .chocolate").count(), 0, path);
  }
});

test("a page that is open follows a copy that is widened", async (t) => {
  await run("publish", "--db", "source-small", "--box", "8x10", "--to", "growing");
  let isHeld = true;
  const host = await meddlingHost(t, "growing", (request, response) => {
    if (isHeld && request.url.startsWith("/index-")) response.writeHead(502).end();
  });
  const page = await open(t, `${host}#13,5`);
  await shows(page, "#summary", "8×10");
  await run("publish", "--db", "source-small", "--to", "growing");
  isHeld = false;
  await enter(page, "5,3");
  await shows(page, "#summary", "8×14");
});

test("a busy host is outwaited, and left alone meanwhile", async (t) => {
  const asked = [];
  const host = await meddlingHost(t, "small", (request, response) => {
    if (request.url === "/summary" && asked.push(Date.now()) === 1) response.writeHead(429, { "Retry-After": "2" }).end();
    else if (request.url.startsWith("/shard-") && asked.length === 2) asked.push(response.writeHead(503).end());
  });
  const page = await open(t, `${host}#5,3`);
  await shows(page, "#pause", "The host is busy (HTTP 429). The page waits 2 s");
  await shows(page, "#pause", "HTTP 503");
  await shows(page, "#verdict", "the player to move wins");
  await clears(page, "#pause");
  assert.ok(asked[1] - asked[0] >= 1990, "Retry-After is honoured");
});

test("a file's redirect is kept until it expires", async (t) => {
  let [signature, redirects] = [1, 0];
  const host = await meddlingHost(t, "8x24", (request, response) => {
    if (!request.url.startsWith("/shard-") || request.url.endsWith(`?${signature}`)) return;
    if (request.url.includes("?")) return response.writeHead(403).end();
    redirects++;
    response.writeHead(302, { Location: `${request.url}?${signature}` }).end();
  });
  const page = await open(t, `${host}#1`);
  await shows(page, "#headline", "is won by");
  const before = redirects;
  const texts = positionsUnder(Array(8).fill(24), 20);
  const right = await expected("8x24", texts);
  assert.deepEqual((await replies(page, texts.slice(0, 2))).map(({ value }) => value), right.slice(0, 2));
  assert.equal(redirects, before);
  signature++;
  assert.deepEqual((await replies(page, texts)).map(({ value }) => value), right);
  assert.ok(redirects > before);
});

test("where Range is ignored, a small file is taken whole, and a large one asked for again", async (t) => {
  await publish("10x31", "large");
  const distant = (host) => `${host.replace("127.0.0.1", distantName)}#5,3`;
  const deaf = (request) => delete request.headers.range;
  await shows(await open(t, distant(await meddlingHost(t, "small", deaf))), "#verdict", "wins");

  const host = await meddlingHost(t, "large", deaf);
  await shows(await open(t, distant(host)), "#problem", "the host ignores Range requests");
  await shows(await open(t, `${host}#5,3`), "#verdict", "wins");

  const seen = new Set();
  const cold = await meddlingHost(t, "large", (request) => seen.has(request.url) || (seen.add(request.url) && deaf(request)));
  await shows(await open(t, distant(cold)), "#verdict", "wins");
});
