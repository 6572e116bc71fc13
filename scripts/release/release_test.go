//go:build release

package release

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest/known"
	"github.com/chomp-cluster/chomp/internal/shard"
)

var (
	verbLine = regexp.MustCompile(`(?m)^  ([a-z]+) +[A-Z]`)
	flagLine = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[a-z-]+)`)
)

// offered returns the verbs and the flags that a page of help lists.
func offered(help string) (verbs, flags []string) {
	_, listings, _ := strings.Cut(help, "Usage:")
	for _, match := range verbLine.FindAllStringSubmatch(listings, -1) {
		if match[1] != "chomp" {
			verbs = append(verbs, match[1])
		}
	}
	for _, match := range flagLine.FindAllStringSubmatch(listings, -1) {
		flags = append(flags, slices.DeleteFunc(match[1:], func(name string) bool { return name == "" })...)
	}
	return verbs, flags
}

func TestEveryVerbAndFlagIsStillThere(t *testing.T) {
	t.Parallel()
	var seen []string
	for queue := [][]string{nil}; len(queue) > 0; queue = queue[1:] {
		args := slices.Concat(queue[0], []string{"--help"})
		oldVerbs, oldFlags := offered(release.run(t, args...))
		verbs, flags := offered(ours.run(t, args...))
		for _, word := range slices.Concat(oldVerbs, oldFlags) {
			command := strings.Join(slices.Concat(queue[0], []string{word}), " ")
			seen = append(seen, command)
			if !slices.Contains(verbs, word) && !slices.Contains(flags, word) {
				t.Errorf("chomp %s is gone", command)
			} else if slices.Contains(verbs, word) {
				queue = append(queue, strings.Fields(command))
			}
		}
	}
	for _, command := range []string{"-v", "coordinator --rejoin-wait", "game subtraction --misere"} {
		if !slices.Contains(seen, command) {
			t.Errorf("the release's help was misread: %q is not among %q", command, seen)
		}
	}
}

// fields adds the path and the type of everything within a JSON value.
func fields(value any, path string, found map[string]bool) {
	found[fmt.Sprintf("%s (%T)", path, value)] = true
	switch value := value.(type) {
	case map[string]any:
		for name, inner := range value {
			fields(inner, path+"."+name, found)
		}
	case []any:
		for _, inner := range value {
			fields(inner, path+"[]", found)
		}
	}
}

func TestEveryJSONFieldIsStillThere(t *testing.T) {
	t.Parallel()
	paths := map[program]string{release: newPath(t), ours: newPath(t)}
	for _, command := range []string{
		"solve 8x10 --db DB", "status --db DB", "query 8x10 10,10,8,5 2,1 --db DB", "query 4x7 --line --db DB",
		"verify --db DB --sample 100 --full --recompute", "repair --db DB", "plan 12x12",
		"openings --db DB", "count --db DB", "export --box 3x4 --db DB", "grundy 5,5,3", "game subtraction 2,3 2019",
	} {
		found := map[program]map[string]bool{release: {}, ours: {}}
		for p, db := range paths {
			args := strings.Fields(command + " --json")
			if i := slices.Index(args, "DB"); i >= 0 {
				args[i] = db
			}
			for line := range strings.Lines(p.run(t, args...)) {
				fields(decode[any](t, line), "", found[p])
			}
		}
		if len(found[release]) < 2 {
			t.Errorf("%s: the release printed no field", command)
		}
		for field := range found[release] {
			if !found[ours][field] {
				t.Errorf("%s: %s is gone", command, field)
			}
		}
	}
}

// A result has the fields of solve, status and verify that these tests read.
type result struct {
	State, Digest string
	Blocks        int
	Done          int `json:"blocks_done"`
	Computed      int `json:"blocks_computed"`
}

func expectDigest(t *testing.T, printed string, rows, cols int) result {
	t.Helper()
	got, want := decode[result](t, printed), known.Totals(rows, cols).Digest
	if got.Digest != want {
		t.Fatalf("want digest %s, got %s", want, printed)
	}
	return got
}

func TestAFinishedDatabaseIsReadAndWidened(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, writer, reader program) {
		db := newPath(t)
		writer.run(t, "solve", "3x100", "--db", db, "--block-size", "20000")
		expectDigest(t, reader.run(t, "verify", "--full", "--json", "--db", db), 3, 100)
		if reader.run(t, "export", "--db", db) != writer.run(t, "export", "--db", db) {
			t.Error("the two export different P-positions")
		}
		reader.start(t, "query", "3x12", "--json", "--db", db).expect(0, `"outcome":"N"`)
		if again := expectDigest(t, reader.run(t, "solve", "3x100", "--json", "--db", db), 3, 100); again.Computed != 0 {
			t.Errorf("%d blocks were computed again", again.Computed)
		}
		expectDigest(t, reader.run(t, "solve", "3x170", "--json", "--db", db), 3, 170)
		expectDigest(t, writer.run(t, "verify", "--json", "--db", db), 3, 170)
	})
}

func TestAKilledSearchIsResumed(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, killed, resumer program) {
		solve := func(db string) []string {
			return []string{"solve", "16x16", "--block-size", "2^20", "--threads", "1", "--json", "--db", db}
		}
		var db string
		var left result
		// A kill can come before the first block is saved, or after the last.
		eventually(t, "a half-finished database", func() bool {
			db = newPath(t)
			search := killed.start(t, solve(db)...)
			eventually(t, "some results", func() bool {
				status := killed.start(t, "status", "--json", "--db", db)
				return status.wait() == 0 && decode[result](t, status.output("stdout")).Done > 20
			})
			search.kill()
			search.wait()
			left = decode[result](t, resumer.run(t, "status", "--json", "--db", db))
			return left.State == "stopped" && left.Done > 0
		})
		if resumed := expectDigest(t, resumer.run(t, solve(db)...), 16, 16); resumed.Computed == 0 || resumed.Computed > resumed.Blocks-left.Done {
			t.Errorf("the kill left %+v, and then came %+v", left, resumed)
		}
		expectDigest(t, killed.run(t, "verify", "--json", "--db", db), 16, 16)
	})
}

func TestAWorkerWorksForTheOtherCoordinator(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, head, hand program) {
		for _, flag := range []string{"--no-collect=false", "--no-collect"} {
			coordinator, address := head.coordinate(t, "12x12", "--block-size", "2^16", "--json", "--db", newPath(t), flag)
			hand.work(t, address).expect(0)
			expectDigest(t, coordinator.expect(0), 12, 12)
		}
	})
}

// contents returns every file under a directory.
func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		files[path] = string(content)
		return err
	}))
	return files
}

// The release ignores fields that it does not know, so whatever it would misread has
// to carry a version that it refuses. Each such kind of database has a case here.
func TestTheReleaseRefusesDatabasesThatItWouldMisread(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		make func(t *testing.T, db string)
		code int
		text string
	}{
		"a later format": {func(t *testing.T, db string) {
			dir, err := shard.Open(db, shard.Options{Write: true, New: shard.Meta{Search: shard.NewID(), Board: known.Totals(4, 5).Board, BlockSize: 100}})
			must(t, err)
			dir.Amend(func(meta *shard.Meta) { meta.Format = 1000 })
			must(t, dir.Close())
		}, 2, "format"},
		"with a store": {func(t *testing.T, db string) {
			ours.run(t, "solve", "4x5", "--db", db, "--store", newPath(t))
		}, 2, "format 2"},
		"a shape": {func(t *testing.T, db string) { ours.run(t, "solve", "9,9,2,1", "--db", db) }, 2, "format 3"},
		"a box that was widened to a shape": {func(t *testing.T, db string) {
			release.run(t, "solve", "4x5", "--db", db)
			ours.run(t, "solve", "9,7,5,5", "--db", db)
		}, 2, "format 3"},
	} {
		t.Run(name, func(t *testing.T) {
			db := newPath(t)
			c.make(t, db)
			before := contents(t, db)
			for _, command := range []string{"query 2,1", "status", "export", "verify", "repair", "solve 4x5"} {
				release.start(t, append(strings.Fields(command), "--db", db)...).expect(c.code, c.text)
			}
			if !maps.Equal(before, contents(t, db)) {
				t.Error("the release changed the database")
			}
		})
	}
}

// So has each kind of search that the release's worker cannot take part in.
func TestTheReleasesWorkerIsTurnedAwayFromSearchesItCannotDo(t *testing.T) {
	t.Parallel()
	token := filepath.Join(t.TempDir(), "token")
	must(t, os.WriteFile(token, []byte("correct horse battery staple"), 0o600))
	for name, c := range map[string]struct {
		args []string // of our coordinator
		text string
	}{
		"without the token": {[]string{"8x10", "--token-file", token}, "different token"},
		"with a store":      {[]string{"8x10", "--store", newPath(t)}, "protocol version"},
		"of a shape":        {[]string{"9,9,2,1"}, "needs version 3"},
	} {
		t.Run(name, func(t *testing.T) {
			db := newPath(t)
			_, address := ours.coordinate(t, append(c.args, "--db", db)...)
			release.work(t, address).expect(1, c.text)
			if status := decode[result](t, ours.run(t, "status", "--json", "--db", db)); status.State != "running" || status.Done != 0 {
				t.Errorf("the search is at %+v", status)
			}
		})
	}
}

func TestTheReleaseTakesNoShapeForARectangle(t *testing.T) {
	t.Parallel()
	db := newPath(t)
	ours.run(t, "solve", "9,9,2,1", "--db", db)
	_, address := ours.coordinate(t, "9,9,2,1", "--db", newPath(t))
	for _, command := range []string{"status", "query 4x9", "openings", "count", "export"} {
		release.start(t, append(strings.Fields(command), "--server", address)...).expect(1, "the shape 9,9,2,1")
	}
	must(t, os.Remove(filepath.Join(db, shard.ManifestName)))
	release.start(t, "repair", "--db", db).expect(2, "format 3")
}
