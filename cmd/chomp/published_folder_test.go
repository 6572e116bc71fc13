//go:build unix

package main

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/chomptest/databases"
	"github.com/chomp-cluster/chomp/internal/chomptest/known"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/record"
)

func textOf(dir, name string) string {
	return string(chomptest.Value(os.ReadFile(filepath.Join(dir, name))))
}

func writeOwn(t *testing.T, dir, name string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
	must(t, os.WriteFile(filepath.Join(dir, name), []byte("mine"), 0o644))
}

func TestPublishUpdatesItsOwnFilesAndNeverTheUsers(t *testing.T) {
	t.Parallel()
	db, site := solved(t, "8x10"), newPath(t)
	own := []string{"index.html", "paper.pdf", "log/notes.txt", ".gitattributes/a folder"}
	for _, name := range own {
		writeOwn(t, site, name)
	}
	run(t, "publish", "--db", db, "--to", site, "--box", "8x8").expect(t, 0, "skipped "+filepath.Join(site, ".gitattributes"))
	readme := textOf(site, "README.md")
	if !strings.Contains(readme, known.Totals(8, 8).Digest) || !strings.Contains(readme, "8x8, cut from a database of 8x10") {
		t.Error(readme)
	}

	writeOwn(t, site, "README.md")
	run(t, "publish", "--db", db, "--to", site).expect(t, 0, "skipped "+filepath.Join(site, "README.md"))
	if got, want := textOf(site, "openings.csv"), run(t, "openings", "--db", db, "--format", "csv").stdout; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for _, name := range append(own, "README.md") {
		if textOf(site, name) != "mine" {
			t.Errorf("%s was replaced", name)
		}
	}
	if report := decode[verifyLine](t, run(t, "verify", "--json", "--db", site).expect(t, 0)); len(report.Unused) > 0 {
		t.Errorf("got %+v", report)
	}

	must(t, os.Remove(filepath.Join(site, "README.md")))
	publishKnown(t, db, site, "--box", "8x8")
	readme = textOf(site, "README.md")
	citesOneRun := strings.Count(readme, "Computed by") == 1
	if !strings.Contains(readme, known.Totals(8, 10).Digest) || strings.Contains(readme, "cut from") || !citesOneRun {
		t.Error(readme)
	}
}

func TestPublishedPartsCiteOnlyTheRunsThatComputedThem(t *testing.T) {
	t.Parallel()
	for _, boards := range [][3]string{{"8x10", "6x8", "4x6"}, {"3x3x5", "3x3x4", "2x3x4"}, {"cells:20", "cells:16", "3x4"}} {
		db, part, site := solved(t, boards[0]), newPath(t), newPath(t)
		runs := statusOf(t, db).Runs
		run(t, "solve", "--db", db, "--store", newPath(t)).expect(t, 0)
		run(t, "publish", "--db", db, "--to", part, "--box", boards[1]).expect(t, 0)
		run(t, "publish", "--db", part, "--to", site, "--box", boards[2]).expect(t, 0)
		must(t, os.Remove(openingsFile(t, site)))
		run(t, "repair", "--db", site).expect(t, 0)

		server := serveOnLoopback(t, nil, "serve", "--db", site)
		got := decode[query.Status](t, run(t, "status", "--json", "--server", server.grpc))
		if got.CutFrom.String() != boards[0] || !slices.Equal(got.Runs, runs) {
			t.Errorf("got %+v, want the runs %+v of %s", got, runs, boards[0])
		}
		listed := run(t, "openings", "--db", db, "--box", boards[2], "--format", "csv").stdout
		stored := run(t, "openings", "--db", onTheWeb(t, site, nil), "--format", "csv").stdout
		if textOf(site, "openings.csv") != listed || stored != listed {
			t.Errorf("got %s, want %s", textOf(site, "openings.csv"), listed)
		}
	}
}

func TestPublishRefusesAUsersFileWhoseNameItNeeds(t *testing.T) {
	t.Parallel()
	db := solved(t, "4x6")
	for _, name := range []string{"summary", "heartbeat", "chomp-ledger"} {
		site := newPath(t)
		writeOwn(t, site, name)
		before := fingerprint(t, site)
		run(t, "publish", "--db", db, "--to", site).expect(t, 2, name, "is not chomp's")
		if fingerprint(t, site) != before {
			t.Errorf("a folder with its own %s was changed", name)
		}
	}
}

func openingsFile(t *testing.T, dir string) string {
	t.Helper()
	paths := chomptest.Value(filepath.Glob(filepath.Join(dir, "openings-*")))
	if len(paths) != 1 {
		t.Fatalf("got the lists %q", paths)
	}
	return paths[0]
}

func TestPublishedOpeningsTakeFewRequestsAndAreNeverStale(t *testing.T) {
	t.Parallel()
	site := newPath(t)
	var requests atomic.Int64
	web := onTheWeb(t, site, func(*http.Request) { requests.Add(1) })
	expectTheShardsList := func(isStored bool) {
		t.Helper()
		for _, args := range [][]string{{"openings"}, {"openings", "--min", "2", "--json"}, {"openings", "--box", "3x5"}} {
			requests.Store(0)
			got, want := run(t, append(args, "--db", web)...).expect(t, 0), run(t, append(args, "--db", site)...)
			if got.stdout != want.stdout || isStored && requests.Load() >= 20 {
				t.Errorf("after %d requests got %v, want %v", requests.Load(), got, want)
			}
		}
	}
	publishKnown(t, solved(t, "8x8", "--block-size", "200"), site)
	expectTheShardsList(true)
	narrow := openingsFile(t, site)

	solveKnown(t, "8x10", site)
	expectTheShardsList(false)
	publishKnown(t, site, site)
	expectTheShardsList(true)
	if openingsFile(t, site) == narrow {
		t.Error("the list of 8x8 has outlived the widening")
	}
	databases.Dispute(t, site, "a and b disagree")
	run(t, "openings", "--db", web).expect(t, 3, "a and b disagree")
}

func TestOnlyALargeSearchStoresItsOpenings(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("it solves 18x18")
	}
	if lists := chomptest.Value(filepath.Glob(filepath.Join(solved(t, "2x500"), "openings-*"))); len(lists) > 0 {
		t.Errorf("a thin board has %q, which costs as much as its search", lists)
	}
	db := solved(t, "18x18")
	run(t, "verify", "--db", db).expect(t, 0)
	databases.Flip(t, openingsFile(t, db), 100)
	run(t, "verify", "--db", db).expect(t, 3, "openings-")
}

func TestPublishedOpeningsAreCheckedAndMended(t *testing.T) {
	t.Parallel()
	db, sound, other := solved(t, "8x10"), newPath(t), newPath(t)
	publishKnown(t, db, sound)
	publishKnown(t, db, other, "--box", "8x8")
	right := chomptest.Value(os.ReadFile(openingsFile(t, sound)))
	line, _, _ := strings.Cut(string(right), "\n")
	wrong := strings.Replace(line, `{"row":4,"col":9}`, `{"row":4,"col":8}`, 1)
	for problem, content := range map[string][]byte{
		"missing":          nil,
		"checksum":         append([]byte(wrong), right[len(line):]...),
		"another database": chomptest.Value(os.ReadFile(openingsFile(t, other))),
		"does not agree":   record.Encode(json.RawMessage(wrong)),
	} {
		site := copyOf(t, sound)
		path := openingsFile(t, site)
		for _, mend := range [][]string{{"repair", "--db", site}, {"publish", "--db", db, "--to", site}} {
			must(t, os.Remove(path))
			if content != nil {
				must(t, os.WriteFile(path, content, 0o644))
			}
			run(t, "verify", "--db", site).expect(t, 3, path, problem)
			if problem == "checksum" || problem == "another database" {
				run(t, "openings", "--db", onTheWeb(t, site, nil)).expect(t, 3, problem)
			}
			run(t, mend...).expect(t, 0)
			if textOf(site, filepath.Base(path)) != string(right) {
				t.Errorf("%q left the list with this fault: %s", mend, problem)
			}
		}
	}
}

func TestPublishKeepsToTheLargestFile(t *testing.T) {
	t.Parallel()
	if os.Getpagesize() > 4096 {
		t.Skip("this board would fit the smallest shard")
	}
	const most = 250_000
	inSmallSegments, inOneSegment := solved(t, "14x14", "--block-size", "400000"), solved(t, "14x14", "--block-size", "100000000")
	earlier := newPath(t)
	run(t, "publish", "--db", inSmallSegments, "--to", earlier).expect(t, 0)
	for db, site := range map[string]string{inSmallSegments: earlier, inOneSegment: newPath(t)} {
		run(t, "publish", "--db", db, "--to", site, "--max-file-size", "1KB").expect(t, 2, "at least")
		run(t, "publish", "--db", db, "--to", site, "--max-file-size", "250KB").expect(t, 0)
		for _, path := range shardsOf(t, site) {
			if size := chomptest.Value(os.Stat(path)).Size(); size > most {
				t.Errorf("%s has %d bytes", path, size)
			}
		}
		run(t, "verify", "--db", site).expect(t, 0, statusOf(t, db).Digest)
	}
}
