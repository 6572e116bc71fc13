//go:build release

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest/known"
)

// These tests run this checkout beside the last release: make release-check.

var releaseProgram = sync.OnceValues(func() (string, error) {
	source := os.Getenv("RELEASE_SOURCE")
	if source == "" {
		return "", errors.New("run these tests with make release-check")
	}
	program := filepath.Join(source, "release")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", program, "./cmd/chomp")
	build.Dir, build.Stderr = source, os.Stderr
	return program, build.Run()
})

func startRelease(t testing.TB, args ...string) *process {
	t.Helper()
	program, err := releaseProgram()
	must(t, err)
	cmd := command(t, args...)
	cmd.Path = program
	return launch(t, cmd)
}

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

func TestReleasedVerbsAndFlagsAreStillThere(t *testing.T) {
	t.Parallel()
	var seen []string
	for queue := [][]string{nil}; len(queue) > 0; queue = queue[1:] {
		args := slices.Concat(queue[0], []string{"--help"})
		oldVerbs, oldFlags := offered(startRelease(t, args...).wait().expect(t, 0).stdout)
		verbs, flags := offered(run(t, args...).expect(t, 0).stdout)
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

// addFields adds the path and the type of everything within a JSON value.
func addFields(value any, path string, found map[string]bool) {
	found[fmt.Sprintf("%s (%T)", path, value)] = true
	switch value := value.(type) {
	case map[string]any:
		for name, inner := range value {
			addFields(inner, path+"."+name, found)
		}
	case []any:
		for _, inner := range value {
			addFields(inner, path+"[]", found)
		}
	}
}

func printedFields(t *testing.T, p *process) map[string]bool {
	found := map[string]bool{}
	for _, object := range decodeLines[any](t, p.wait().expect(t, 0).stdout) {
		addFields(object, "", found)
	}
	return found
}

func TestReleasedJSONFieldsAreStillThere(t *testing.T) {
	t.Parallel()
	oldDB, db := newPath(t), newPath(t)
	for _, line := range []string{
		"solve 8x10 --db DB", "status --db DB", "query 8x10 10,10,8,5 2,1 --db DB", "query 4x7 --line --db DB",
		"verify --db DB --sample 100 --full --recompute", "repair --db DB", "plan 12x12", "publish --db DB --to DB-copy",
		"status --db DB-copy", "verify --db DB-copy", "solve 9,9,2,1 --db DB-shape --store DB-store", "status --db DB-shape",
		"openings --db DB", "count --db DB", "export --box 3x4 --db DB", "grundy 5,5,3", "game subtraction 2,3 2019",
	} {
		argsFor := func(db string) []string { return strings.Fields(strings.ReplaceAll(line, "DB", db) + " --json") }
		released := printedFields(t, startRelease(t, argsFor(oldDB)...))
		ours := printedFields(t, start(t, argsFor(db)...))
		if len(released) < 2 {
			t.Errorf("%s: the release printed no field", line)
		}
		for field := range released {
			if !ours[field] {
				t.Errorf("%s: %s is gone", line, field)
			}
		}
	}
}

// A releasedResult has the fields of solve, status and verify that these tests read.
type releasedResult struct {
	Digest   string
	Blocks   int
	Done     int `json:"blocks_done"`
	Computed int `json:"blocks_computed"`
}

func expectKnownDigest(t *testing.T, o outcome, rows, cols int) releasedResult {
	t.Helper()
	got, want := decode[releasedResult](t, o), known.Totals(rows, cols).Digest
	if got.Digest != want {
		t.Fatalf("want digest %s, got %v", want, o)
	}
	return got
}

// inEachLayout runs a test with the flags that name a plain database, and one with a store.
func inEachLayout(t *testing.T, test func(t *testing.T, newDatabase func() (flags []string))) {
	t.Run("plain", func(t *testing.T) {
		t.Parallel()
		test(t, func() []string { return []string{"--db", newPath(t)} })
	})
	t.Run("with a store", func(t *testing.T) {
		t.Parallel()
		test(t, func() []string { return []string{"--db", newPath(t), "--store", newPath(t)} })
	})
}

func withArgs(flags []string, args ...string) []string { return slices.Concat(args, flags) }

func TestReleasedDatabasesAreReadAndWidened(t *testing.T) {
	t.Parallel()
	inEachLayout(t, func(t *testing.T, newDatabase func() []string) {
		writing := newDatabase()
		reading := writing[:2]
		startRelease(t, withArgs(writing, "solve", "3x100", "--block-size", "20000")...).wait().expect(t, 0)
		exported := startRelease(t, withArgs(reading, "export")...).wait().expect(t, 0).stdout

		expectKnownDigest(t, run(t, withArgs(reading, "verify", "--full", "--json")...), 3, 100)
		if run(t, withArgs(reading, "export")...).stdout != exported {
			t.Error("the two export different P-positions")
		}
		if again := expectKnownDigest(t, run(t, withArgs(writing, "solve", "3x100", "--json")...), 3, 100); again.Computed != 0 {
			t.Errorf("%d blocks were computed again", again.Computed)
		}
		expectKnownDigest(t, run(t, withArgs(writing, "solve", "3x170", "--json")...), 3, 170)
		expectKnownDigest(t, run(t, withArgs(reading, "verify", "--json")...), 3, 170)
	})
}

func TestReleasedSearchesResumeAfterAKill(t *testing.T) {
	t.Parallel()
	solve := []string{"solve", "16x16", "--block-size", "2^20", "--threads", "1", "--json"}
	inEachLayout(t, func(t *testing.T, newDatabase func() []string) {
		var writing []string
		var seen, resumed releasedResult
		// A kill can come after the last block.
		eventually(t, "a half-finished database", func() bool {
			writing = newDatabase()
			search := startRelease(t, withArgs(writing, solve...)...)
			eventually(t, "some results", func() bool {
				if o := startRelease(t, withArgs(writing[:2], "status", "--json")...).wait(); o.code == 0 {
					seen = decode[releasedResult](t, o)
					return seen.Done > 20
				}
				return false
			})
			search.kill()
			resumed = expectKnownDigest(t, run(t, withArgs(writing, solve...)...), 16, 16)
			return resumed.Computed > 0
		})
		if resumed.Computed > resumed.Blocks-seen.Done {
			t.Errorf("the search was killed after %+v, and then came %+v", seen, resumed)
		}
		expectKnownDigest(t, run(t, withArgs(writing[:2], "verify", "--json")...), 16, 16)
	})
}

func TestReleasedCoordinatorsAreLeftAloneWhileTheyRun(t *testing.T) {
	t.Parallel()
	inEachLayout(t, func(t *testing.T, newDatabase func() []string) {
		writing, address := newDatabase(), freeAddress(t)
		startRelease(t, withArgs(writing, "coordinator", "8x10", "--listen", address)...).awaitLog("coordinating")
		run(t, withArgs(writing, "solve", "8x10")...).expect(t, 1, "in use")
	})
}

func TestReleasedWorkersAreTurnedAway(t *testing.T) {
	t.Parallel()
	token, address := filepath.Join(t.TempDir(), "token"), freeAddress(t)
	must(t, os.WriteFile(token, []byte("correct horse battery staple"), 0o600))
	start(t, "coordinator", "8x10", "--db", newPath(t), "--listen", address, "--token-file", token).awaitLog("coordinating")
	startRelease(t, "worker", "--join", address, "--data", newPath(t), "--token-file", token).wait().expect(t, 1, "version")
}
