"""Reads a database of Chomp with the standard library alone. It shares no code with chomp.

    python3 ask.py DB 5,5,3 2,2      who wins these positions, and with which bites
    python3 ask.py DB --sample 100   checks that many random positions against the rules
    python3 ask.py DB --digest       reads it all, and computes its count and digest afresh

DB is a folder or a web address. Each bite may take a request, so download the folder for
--sample and --digest. In a program, call ask(DB, [[5, 5, 3], [2, 2]]).
A position is its row lengths, the poison's row first. P means that the player to move loses.
Every checksum is tested before what it covers is used. chomp's docs/format.md has the layout.
"""

from __future__ import annotations

import argparse
import bisect
import email.utils
import functools
import http.client
import json
import os
import random
import re
import struct
import subprocess
import sys
import time
import urllib.error
import urllib.request
from typing import Iterable, Iterator, NamedTuple

FAILED, BAD_INPUT, DAMAGED, NOT_SOLVED = 1, 2, 3, 4  # the exit codes of chomp
NEWEST_FORMAT = 4
ENTRY_BYTES, PAGE_ENTRIES, CHUNK_RANKS = 48, 256, 512
FILE_NAME = re.compile(r"index[-/][0-9a-f]{16}\.idx|(shard-|shards/)[0-9a-f]{16}\.db")
PATIENCE_SECONDS = 600  # with a busy host
LARGEST_WHOLE_FILE = 128 << 20  # to take from a host that ignores Range
MASK = (1 << 64) - 1


class NoAnswer(subprocess.CalledProcessError):
    """Says why there is no answer. Its returncode is the one that chomp would exit with."""

    def __str__(self) -> str:
        return self.cmd


def require(condition: bool, damage: str) -> None:
    if not condition:
        raise NoAnswer(DAMAGED, damage)


# The rules.


def bites(position: list[int]) -> Iterator[tuple[int, int, list[int]]]:
    """Yields the row and column of each bite but the poison's, and what it leaves."""
    for row, length in enumerate(position):
        for col in range(length):
            if row > 0 or col > 0:
                yield row + 1, col + 1, position[:row] + [min(n, col) for n in position[row:] if col > 0]


def transposed(position: list[int]) -> list[int]:
    return [sum(n > col for n in position) for col in range(position[0])]


def checked(rows: Iterable[int]) -> list[int]:
    """Returns a position without its empty rows."""
    rows = list(rows)
    if not all(n == int(n) >= 0 for n in rows) or not any(rows) or rows != sorted(rows, reverse=True):
        raise NoAnswer(BAD_INPUT, f"{rows} is no position: write row lengths that never rise, such as 5,5,3")
    return [int(n) for n in rows if n > 0]


class Board:
    """Ranks the positions under a board: the empty one is 0, and the rest follow in dictionary order."""

    def __init__(self, rows: list[int]) -> None:
        self.rows = rows
        # before[r][n] counts the ways to fill the rows from r on, with fewer than n cells in row r.
        self.before: list[list[int]] = []
        below = [0, 1]
        for length in reversed(rows):
            counts = [0]
            for n in range(length + 1):
                counts.append(counts[n] + below[min(n + 1, len(below) - 1)])
            self.before.insert(0, counts)
            below = counts
        self.end = below[-1]

    def holds(self, position: list[int]) -> bool:
        return len(position) <= len(self.rows) and all(n <= most for n, most in zip(position, self.rows))

    def rank(self, position: list[int]) -> int:
        return sum(counts[n] for counts, n in zip(self.before, position))

    def position(self, rank: int) -> list[int]:
        rows = []
        for counts in self.before:
            rows.append(bisect.bisect_right(counts, rank) - 1)
            rank -= counts[rows[-1]]
        return checked(rows)


# Checksums.


def crc_of_byte(crc: int) -> int:
    for _ in range(8):
        crc = (crc >> 1) ^ (0x82F63B78 if crc & 1 else 0)
    return crc


CRC_TABLE = [crc_of_byte(byte) for byte in range(256)]


def crc32c(data: bytes) -> int:
    crc = 0xFFFFFFFF
    for byte in data:
        crc = CRC_TABLE[(crc ^ byte) & 255] ^ (crc >> 8)
    return crc ^ 0xFFFFFFFF


def mix(rank: int) -> int:
    """A digest is the sum of this, the output step of SplitMix64, over the P ranks."""
    z = (rank + 0x9E3779B97F4A7C15) & MASK
    z = ((z ^ (z >> 30)) * 0xBF58476D1CE4E5B9) & MASK
    z = ((z ^ (z >> 27)) * 0x94D049BB133111EB) & MASK
    return z ^ (z >> 31)


def record(name: str, content: bytes) -> dict:
    """Decodes a line of JSON and a line with its checksum."""
    text, _, checksum = content.partition(b"\n")
    require(checksum == b"%08x\n" % crc32c(text), f"{name}: a record fails its checksum; it begins {content[:40]!r}")
    return json.loads(text)


# Files. A read returns fewer bytes only at the file's end, and the whole file if length is None.


class Folder:
    def __init__(self, path: str) -> None:
        self.path = path

    def has(self, name: str) -> bool:
        return os.path.exists(os.path.join(self.path, name))

    def read(self, name: str, offset: int = 0, length: int | None = None) -> bytes:
        with open(os.path.join(self.path, name), "rb") as file:
            file.seek(offset)
            return file.read(length)


class Site:
    def __init__(self, address: str) -> None:
        self.address = address.rstrip("/")
        self.redirects: dict[str, str] = {}
        self.whole_files: dict[str, bytes] = {}

    def read(self, name: str, offset: int = 0, length: int | None = None) -> bytes:
        if name in self.whole_files:
            return self.whole_files[name][offset : offset + length]
        deadline, pause = time.monotonic() + PATIENCE_SECONDS, 1
        while True:
            try:
                return self.request(name, offset, length)
            except urllib.error.HTTPError as reply:
                answer = f"the host answered {reply.code} for {name}"
                if reply.code in (429, 503):
                    wait = max(pause, seconds_until(reply.headers.get("Retry-After", "")))
                    if time.monotonic() + wait > deadline:
                        raise NoAnswer(FAILED, f"{answer}, and stays busy: try again later") from None
                    print(f"{answer}; waiting {wait:.0f} s", file=sys.stderr)
                    time.sleep(wait)
                    pause = min(2 * pause, 30)
                elif self.redirects.pop(name, None):
                    continue  # it may have expired
                elif reply.code in (403, 404, 410):
                    raise FileNotFoundError(answer) from None
                else:
                    raise NoAnswer(DAMAGED if reply.code == 416 else FAILED, answer) from None

    def request(self, name: str, offset: int, length: int | None) -> bytes:
        address = self.redirects.get(name, f"{self.address}/{name}")
        headers = {"Range": f"bytes={offset}-{offset + length - 1}"} if length else {"Cache-Control": "no-cache"}
        headers["User-Agent"] = "chomp-ask"
        with urllib.request.urlopen(urllib.request.Request(address, headers=headers), timeout=60) as reply:
            content = reply.read(LARGEST_WHOLE_FILE + 1)
            if reply.length and len(content) <= LARGEST_WHOLE_FILE:
                raise ConnectionError("the connection was cut")
        if reply.url != address:
            self.redirects[name] = reply.url
        if reply.status == 200 and re.match(rb"\s*<[!?A-Za-z]{2}", content):
            raise FileNotFoundError(f"the host sent a web page for {name}, which begins {content[:60]!r}")
        if reply.status == 206 or length is None:
            return content
        if len(content) > LARGEST_WHOLE_FILE:
            raise NoAnswer(FAILED, f"the host ignores Range requests, and {name} is large: download the folder")
        self.whole_files[name] = content
        return content[offset : offset + length]


def seconds_until(retry_after: str) -> float:
    if retry_after.isdecimal():
        return int(retry_after)
    date = email.utils.parsedate_tz(retry_after)
    return email.utils.mktime_tz(date) - time.time() if date else 0


def open_files(db: str) -> Folder | Site:
    if re.match(r"https?://[^/@]+(/|$)", db, re.IGNORECASE):
        return Site(db)
    folder = Folder(db)
    if "://" in db or folder.has("manifest.db"):
        raise NoAnswer(BAD_INPUT, "only chomp reads this database: copy it with chomp publish --db DB --to FOLDER, and name that")
    if folder.has("store-address"):
        return open_files(record("store-address", folder.read("store-address"))["store"])
    return folder


# The database: a summary names an index, whose entries lead to segments, which are chunks of P ranks.


class Entry(NamedTuple):
    """Locates the segment that has the P ranks from lo up to, but not including, hi."""

    lo: int
    hi: int
    digest: int
    offset: int
    count: int
    length: int
    shard: int
    producer: int


class Chunk(NamedTuple):
    first: int
    count: int
    file: str
    offset: int
    length: int
    checksum: int


class Database:
    def __init__(self, db: str | os.PathLike) -> None:
        self.files = open_files(os.fspath(db))
        self.summary = self.read_summary()
        self.board = Board(self.summary.get("shape") or [self.summary["cols"]] * self.summary["rows"])
        self.index = self.summary["index"]
        name = self.index["name"]
        self.root = record(name, self.read(name, self.index["entries"] * ENTRY_BYTES, self.index["root_bytes"]))
        require(self.root["name"] == name, f"{name}: it is another index")
        self.page_starts = [page["lo"] for page in self.root["pages"]]
        self.entries = functools.lru_cache(256)(self.read_entries)
        self.chunks = functools.lru_cache(256)(self.read_chunks)
        self.ranks = functools.lru_cache(4096)(self.read_ranks)

    def read_summary(self) -> dict:
        try:
            summary = record("summary", self.files.read("summary"))
        except FileNotFoundError as cause:
            raise NoAnswer(BAD_INPUT, f"no database is there: {cause}") from None
        except (OSError, http.client.HTTPException) as cause:
            raise NoAnswer(FAILED, f"cannot read the summary: {cause}") from None
        if summary["format"] > NEWEST_FORMAT:
            raise NoAnswer(BAD_INPUT, f"the database has format {summary['format']}: use the ask.py that came with it")
        if summary.get("sides") or summary.get("cells") or not summary.get("rows"):
            raise NoAnswer(BAD_INPUT, "this program reads only rectangles and shapes, and the database has another kind of board")
        require(not summary.get("dispute"), f"the database has a dispute, so any answer may be wrong: {summary.get('dispute')!r}")
        if isinstance(self.files, Folder):
            self.refuse_later_doubts(summary)
        if summary.get("copying") or not summary.get("index"):
            raise NoAnswer(NOT_SOLVED, "nothing has been published there yet")
        return summary

    def refuse_later_doubts(self, summary: dict) -> None:
        """A writer that was killed may have put more in its log than in the summary."""
        pattern = "log/%08d" if summary.get("folders") or summary["format"] < 4 else "log-%08d"
        number = summary["log"] + 1
        while self.files.has(pattern % number):
            decision = record(pattern % number, self.files.read(pattern % number))
            require(not decision.get("dispute") and not decision.get("withdrawn"), "results are in dispute: run chomp repair")
            number += 1

    def read(self, name: str, offset: int, length: int) -> bytes:
        require(bool(FILE_NAME.fullmatch(name)), f"{name!r} is not the name of an index or a shard")
        try:
            content = self.files.read(name, offset, length)
        except FileNotFoundError as cause:
            raise NoAnswer(DAMAGED, f"{name} is missing: {cause}") from None
        except (OSError, http.client.HTTPException) as cause:
            raise NoAnswer(FAILED, f"cannot read {name}: {cause}") from None
        require(len(content) == length, f"{name}: the file is cut short")
        return content

    def read_entries(self, page: int) -> list[Entry]:
        name, first = self.index["name"], page * PAGE_ENTRIES
        content = self.read(name, first * ENTRY_BYTES, min(PAGE_ENTRIES, self.index["entries"] - first) * ENTRY_BYTES)
        require(crc32c(content) == self.root["pages"][page]["crc32c"], f"{name}: a page fails its checksum")
        return [Entry(*fields) for fields in struct.iter_unpack("<4Q4I", content)]

    def read_chunks(self, entry: Entry) -> list[Chunk]:
        file = self.root["shards"][entry.shard]["name"]
        table_bytes = 16 * ((entry.count + CHUNK_RANKS - 1) // CHUNK_RANKS)
        head = self.read(file, entry.offset, min(entry.length, 48 + 255 + table_bytes))
        header_checksum, codec, name_bytes, *identity, table_checksum = struct.unpack_from("<IHH4QII", head)
        table_at = 48 + name_bytes
        table = head[table_at : table_at + table_bytes]
        require(crc32c(head[4:table_at]) == header_checksum, f"{file}: a segment's header fails its checksum")
        require(crc32c(table) == table_checksum, f"{file}: a segment's index fails its checksum")
        require(codec == 1, f"{file}: a segment has unknown codec {codec}")
        require(identity == [entry.lo, entry.hi, entry.count, entry.digest, entry.length], f"{file}: a segment is not the one on record")
        chunks, start, data_at = [], 0, entry.offset + table_at + table_bytes
        for first, end, checksum in struct.iter_unpack("<QII", table):
            count = min(CHUNK_RANKS, entry.count - CHUNK_RANKS * len(chunks))
            chunks.append(Chunk(first, count, file, data_at + start, end - start, checksum))
            start = end
        return chunks

    def read_ranks(self, chunk: Chunk) -> list[int]:
        """Decodes Elias-Fano form: each rank's low bytes, and then a bit at its high part plus its number."""
        content = self.read(chunk.file, chunk.offset, chunk.length)
        require(crc32c(content) == chunk.checksum, f"{chunk.file}: a chunk fails its checksum")
        width = content[0]
        highs_at = 1 + chunk.count * width
        lows = [int.from_bytes(content[at : at + width], "little") for at in range(1, highs_at, width)]
        bits = bin(int.from_bytes(content[highs_at:], "little"))[::-1]
        highs = [one.start() - number for number, one in enumerate(re.finditer("1", bits))]
        require(len(highs) == chunk.count, f"{chunk.file}: a chunk is malformed")
        return [chunk.first + (high << 8 * width) + low for high, low in zip(highs, lows)]

    def ranks_near(self, rank: int) -> list[int]:
        """Returns P ranks, among which this one is if it is P. What is missing is never taken for N."""
        page = max(0, bisect.bisect_right(self.page_starts, rank) - 1)
        for entry in self.entries(page):
            if entry.lo <= rank < entry.hi:
                chunks = self.chunks(entry)
                begun = bisect.bisect_left(chunks, (rank + 1,))
                return self.ranks(chunks[begun - 1]) if begun > 0 else []
        require(rank >= self.summary["solved_to"] and not self.summary.get("lost"), "results are lost: run chomp repair")
        raise NoAnswer(NOT_SOLVED, "not solved: the search has not reached that position")

    def is_p(self, position: list[int]) -> bool:
        if not self.board.holds(position):
            raise NoAnswer(NOT_SOLVED, f"{position} is not solved: it lies outside the database's board")
        rank = self.board.rank(position)
        return rank in self.ranks_near(rank)

    def answer(self, rows: Iterable[int]) -> dict:
        position = checked(rows)
        turned = not self.board.holds(position) and position[0] <= len(self.board.rows)
        stored = transposed(position) if turned else position
        is_p = self.is_p(stored)
        wins = [(col, row) if turned else (row, col) for row, col, left in bites(stored) if self.is_p(left)]
        require(is_p == (not wins), f"the database breaks the rules at {position}: it is P exactly if no bite leaves a P")
        moves = [{"row": row, "col": col} for row, col in sorted(wins)]
        return {"position": position, "outcome": "P" if is_p else "N", "winning_moves": moves}

    def check_sample(self, size: int, seed: int) -> None:
        """Few positions are P, so every second one is a P-position near a random rank."""
        if self.summary["solved_to"] < 2:
            raise NoAnswer(NOT_SOLVED, "no position is solved yet")
        chance = random.Random(seed)
        for number in range(size):
            rank = chance.randrange(1, self.summary["solved_to"])
            if number % 2 == 1:
                rank = chance.choice(self.ranks_near(rank) or [rank])
            self.answer(self.board.position(rank))

    def count_and_digest(self) -> tuple[int, int]:
        """Decodes every P rank, and holds the totals against the summary."""
        count = digest = covered = 0
        for page in range(len(self.page_starts)):
            for entry in self.read_entries(page):
                if entry.lo != covered:
                    break
                covered = entry.hi
                for chunk in self.read_chunks(entry):
                    count += chunk.count
                    digest = (digest + sum(map(mix, self.read_ranks(chunk)))) & MASK
        require(covered >= self.summary["solved_to"], "the index lacks ranks that the summary calls solved")
        if covered != self.board.end:
            raise NoAnswer(NOT_SOLVED, "only a part of the board is solved")
        recorded = self.summary["digest"]  # a number before format 4
        require(count == self.summary["count"] and recorded in (digest, f"{digest:016x}"), "the P ranks do not add up to the summary's totals")
        return count, digest


def ask(db: str | os.PathLike, positions: Iterable[Iterable[int]]) -> list[dict]:
    """Returns for each position what chomp query --json prints. Raises NoAnswer if any has none."""
    database = Database(db)
    return [database.answer(position) for position in positions]


def row_lengths(text: str) -> list[int]:
    return [int(length) for length in text.split(",")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("db")
    parser.add_argument("positions", nargs="*", type=row_lengths)
    parser.add_argument("--sample", type=int, default=0, metavar="N")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="repeats a sample")
    parser.add_argument("--digest", action="store_true")
    options = parser.parse_intermixed_args()
    if not (options.positions or options.sample > 0 or options.digest):
        parser.error("give a position, --sample N or --digest")
    database = Database(options.db)
    for answer in [database.answer(position) for position in options.positions]:
        print(answer["position"], answer["outcome"], [(move["row"], move["col"]) for move in answer["winning_moves"]])
    if options.sample > 0:
        database.check_sample(options.sample, options.seed)
        print(f"{options.sample} positions obey the rules (seed {options.seed})")
    if options.digest:
        print("P-positions %d\ndigest %016x" % database.count_and_digest())


if __name__ == "__main__":
    try:
        main()
    except NoAnswer as failure:
        print("ask.py:", failure, file=sys.stderr)
        sys.exit(failure.returncode)
    except KeyboardInterrupt:
        sys.exit(130)
