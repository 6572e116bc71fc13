//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/chomptest/known"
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
	if !strings.Contains(readme, known.Totals(8, 10).Digest) || strings.Contains(readme, "cut from") || strings.Count(readme, "Computed by") != 1 {
		t.Error(readme)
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

func TestPublishKeepsToTheLargestFile(t *testing.T) {
	t.Parallel()
	if os.Getpagesize() > 4096 {
		t.Skip("this board would fit the smallest shard")
	}
	const most = 200_000
	inSmallSegments, inOneSegment := solved(t, "14x14", "--block-size", "400000"), solved(t, "14x14", "--block-size", "100000000")
	earlier := newPath(t)
	run(t, "publish", "--db", inSmallSegments, "--to", earlier).expect(t, 0)
	for db, site := range map[string]string{inSmallSegments: earlier, inOneSegment: newPath(t)} {
		run(t, "publish", "--db", db, "--to", site, "--max-file-size", "1KB").expect(t, 2, "at least")
		run(t, "publish", "--db", db, "--to", site, "--max-file-size", "200KB").expect(t, 0)
		for _, path := range shardsOf(t, site) {
			if size := chomptest.Value(os.Stat(path)).Size(); size > most {
				t.Errorf("%s has %d bytes", path, size)
			}
		}
		run(t, "verify", "--db", site).expect(t, 0, statusOf(t, db).Digest)
	}
}
