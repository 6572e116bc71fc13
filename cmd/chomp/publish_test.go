//go:build unix

package main

import (
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/chomptest/databases"
	"github.com/chomp-cluster/chomp/internal/chomptest/known"
)

func publishKnown(t testing.TB, from, to string, flags ...string) solveResult {
	t.Helper()
	return knownResult(t, run(t, append([]string{"publish", "--db", from, "--to", to, "--json"}, flags...)...))
}

// publishedFixture returns an 8x10 of format 1, and the store that it was published to.
func publishedFixture(t *testing.T) (db, store string) {
	t.Helper()
	db, store = formatFixture(t, 1, "finished"), newPath(t)
	publishKnown(t, db, store)
	return db, store
}

// onTheWeb returns the address of a static server of a directory. before, if any, sees each request first.
func onTheWeb(t testing.TB, dir string, before func(*http.Request)) string {
	files := http.StripPrefix("/results", http.FileServer(http.Dir(dir)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if before != nil {
			before(r)
		}
		files.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/results"
}

func TestPublishThereAndBack(t *testing.T) {
	t.Parallel()
	db, store, back := formatFixture(t, 1, "finished"), newPath(t), newPath(t)
	before := fingerprint(t, db)
	run(t, "publish", "--db", db, "--to", store).expect(t, 0, "30 of 30 blocks copied")
	if got := publishKnown(t, db, store); got.BlocksComputed != 0 || fingerprint(t, db) != before {
		t.Errorf("copied %d blocks again, or changed the original", got.BlocksComputed)
	}
	publishKnown(t, onTheWeb(t, store, nil), back)
	run(t, "verify", "--full", "--db", back).expect(t, 0, known.Totals(8, 10).Digest)
}

func TestPublishSmallerBoards(t *testing.T) {
	t.Parallel()
	db, narrower, lower := formatFixture(t, 1, "finished"), newPath(t), newPath(t)
	publishKnown(t, db, narrower, "--box", "8x8")
	run(t, "query", "8x10", "--db", narrower).expect(t, 4)
	publishKnown(t, db, narrower)
	publishKnown(t, db, narrower, "--box", "8x8")
	run(t, "verify", "--full", "--db", narrower).expect(t, 0, known.Totals(8, 10).Digest)

	publishKnown(t, db, lower, "--box", "6x4")
	publishKnown(t, db, lower, "--box", "4x6")
	run(t, "verify", "--full", "--db", lower).expect(t, 0, known.Totals(4, 6).Digest)
	run(t, "publish", "--db", db, "--to", lower).expect(t, 2, "never mix")
}

func TestPublishThatIsCutShortShowsNothingAndResumes(t *testing.T) {
	t.Parallel()
	_, source := publishedFixture(t)
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT} {
		var requests atomic.Int64
		const stallAt = 8
		stalling := onTheWeb(t, source, func(r *http.Request) {
			if strings.Contains(r.URL.Path, "/shard-") && requests.Add(1) == stallAt {
				<-r.Context().Done()
			}
		})
		to := newPath(t)
		p := start(t, "publish", "--db", stalling, "--to", to)
		eventually(t, "the copy to be under way", func() bool { return requests.Load() >= stallAt || !p.running() })
		run(t, "query", "1", "--db", to).expect(t, 4, "nothing has been published")
		p.signal(signal)
		if o := p.wait(); signal == syscall.SIGINT {
			o.expect(t, exitInterrupted, "resume")
		}
		run(t, "query", "1", "--db", to).expect(t, 4, "nothing has been published")
		got := publishKnown(t, stalling, to)
		if signal == syscall.SIGINT && (got.BlocksComputed == 0 || got.BlocksComputed == got.Blocks) {
			t.Errorf("copied %d of %d blocks after an interrupt", got.BlocksComputed, got.Blocks)
		}
		run(t, "verify", "--db", to).expect(t, 0)
	}
}

func TestPublishRefusals(t *testing.T) {
	t.Parallel()
	db, store := publishedFixture(t)
	disputed, to := copyOf(t, db), newPath(t)
	databases.Dispute(t, disputed, "a and b disagree")
	run(t, "publish", "--db", disputed, "--to", to).expect(t, 3, "a and b disagree", "chomp repair")
	run(t, "publish", "--db", formatFixture(t, 1, "half-finished"), "--to", to).expect(t, 4)
	run(t, "publish", "--db", db, "--to", to, "--box", "9x9").expect(t, 4, "9x9")
	if _, err := os.Stat(to); err == nil {
		t.Error("a refusal left files behind")
	}

	before := fingerprint(t, store) + fingerprint(t, disputed)
	run(t, "publish", "--db", formatFixture(t, 2, "finished"), "--to", store).expect(t, 2, "never mix")
	run(t, "publish", "--db", db, "--to", onTheWeb(t, store, nil)).expect(t, 2, "can only be read")
	if fingerprint(t, store)+fingerprint(t, disputed) != before {
		t.Error("a refusal changed its destination")
	}
}

func TestPublishedWrongAnswersAreNotKeptQuietly(t *testing.T) {
	t.Parallel()
	db, _ := inTwoShards(t, 2)
	store := newPath(t)
	run(t, "publish", "--db", db, "--to", store, "--json") // its openings may show the fault, once it is published
	run(t, "repair", "--recompute", "--db", db).expect(t, 0)
	run(t, "publish", "--db", db, "--to", store).expect(t, 3, "earlier copy")

	repairAsAdvised(t, store, verifyFinds(t, store, "shard-", "--full"))
	expectSoundAfterARebuild(t, store)
	publishKnown(t, db, store)
}

func expectSoundAfterARebuild(t *testing.T, store string) {
	t.Helper()
	must(t, os.Remove(chomptest.Value(filepath.Glob(filepath.Join(store, "index-*")))[0]))
	must(t, os.Remove(filepath.Join(store, "summary")))
	if computed := repairAsAdvised(t, store, verifyFinds(t, store, "summary")); computed != 0 {
		t.Errorf("computed %d blocks to rebuild the index", computed)
	}
}

func TestEveryReadingVerbAgreesOnAPublishedCopy(t *testing.T) {
	t.Parallel()
	db, store := publishedFixture(t)
	const password = "never-shown"
	web := strings.Replace(onTheWeb(t, store, nil), "//", "//reader:"+password+"@", 1)
	// What describes the files, and not their answers.
	own := regexp.MustCompile(`"disk_bytes":\d+|,"runs":\[.*?\]|,"store":".*?"`)
	for _, args := range [][]string{
		{"query", "1", "5,5,3", "8x10", "10x8", "3^10", "9x9"},
		{"query", "4x7", "--line", "--json"},
		{"openings"},
		{"count", "--by", "cells", "--transposes"},
		{"count", "--by", "width", "--box", "3x10"},
		{"export"},
		{"export", "--box", "9x4", "--format", "jsonl"},
		{"status", "--json"},
		{"play", "8x10", "--second"},
		{"verify", "--full", "--recompute", "--sample=100", "--seed=1", "--json"},
		{"hunt", "--max-cells", "16", "--min", "1", "--format", "csv"},
	} {
		ask := func(place string) outcome {
			o := runIn(t, t.TempDir(), "2 2\n1 2\n2 1\n1 1\n", append(args, "--db", place)...)
			if strings.Contains(o.stdout+o.stderr, password) {
				t.Errorf("%q shows the password: %v", args, o)
			}
			return outcome{stdout: own.ReplaceAllString(o.stdout, ""), code: o.code}
		}
		want := ask(db)
		for _, place := range []string{store, web} {
			if got := ask(place); got != want || want.stdout == "" {
				t.Errorf("%q from %s: got %v, want %v", args, place, got, want)
			}
		}
	}

	ask := func(place string) (all string) {
		site := serveOnLoopback(t, nil, "serve", "--db", place)
		for _, route := range []string{"/v1/positions/8x10", "/v1/positions/3^10", "/v1/openings?min=1", "/v1/status", "/", "/healthz"} {
			all += own.ReplaceAllString(site.get(route, "", 200), "")
		}
		all += run(t, "export", "--server", site.grpc).expect(t, 0).stdout
		if strings.Contains(site.get("/metrics", "", 200)+site.stderr.String()+site.stdout.String(), password) {
			t.Error("serve shows the password")
		}
		return all
	}
	want := ask(db)
	for _, place := range []string{store, web} {
		if got := ask(place); got != want {
			t.Errorf("serve from %s: got %.2000s, want %.2000s", place, got, want)
		}
	}
}

func TestPublishedPlacesThatCannotBeRead(t *testing.T) {
	t.Parallel()
	_, store := publishedFixture(t)
	ignoresRange := onTheWeb(t, store, func(r *http.Request) { r.Header.Del("Range") })
	closed := httptest.NewServer(http.NotFoundHandler())
	closed.Close()
	for _, verb := range [][]string{{"query", "1"}, {"verify"}} {
		run(t, append(verb, "--db", ignoresRange)...).expect(t, 0) // its files are small
		run(t, append(verb, "--db", closed.URL)...).expect(t, 1, closed.URL, "connection failed")
		run(t, append(verb, "--db", ignoresRange+"/elsewhere")...).expect(t, 2, "/elsewhere")
	}
}

func TestPublishedDamageIsNamedAndRepaired(t *testing.T) {
	t.Parallel()
	_, sound := publishedFixture(t)
	// rot spoils the first segment of a shard, or the middle of another file.
	rot := func(path string) error {
		content, err := os.ReadFile(path)
		at := len(content) / 2
		if strings.HasSuffix(path, ".db") {
			at = strings.Index(string(content), "local")
		}
		must(t, err)
		content[at] ^= 1
		return os.WriteFile(path, content, 0o644)
	}
	for _, c := range []struct {
		name, files string
		harm        func(path string) error
		computed    int
	}{
		{"missing shard", "shard-*", os.Remove, 30},
		{"rotten shard", "shard-*", rot, 1},
		{"missing index", "index-*", os.Remove, 0},
		{"rotten index", "index-*", rot, 0},
		{"missing summary", "summary", os.Remove, 0},
		{"rotten summary", "summary", rot, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			store := copyOf(t, sound)
			paths, err := filepath.Glob(filepath.Join(store, c.files))
			must(t, err)
			must(t, c.harm(paths[0]))
			name, web := strings.TrimPrefix(paths[0], store), onTheWeb(t, store, nil)
			local, remote, checked := start(t, "export", "--db", store), start(t, "export", "--db", web), start(t, "verify", "--db", web)
			report := verifyFinds(t, store, paths[0])
			local.wait().expect(t, 3, paths[0])
			remote.wait().expect(t, 3, web+name)
			checked.wait().expect(t, 3, web+name)
			if strings.HasPrefix(c.name, "missing") {
				for _, place := range []string{store, web} {
					if got := run(t, "status", "--db", place).expect(t, 3, name); strings.Contains(got.stdout, "done") {
						t.Error(got)
					}
				}
			}
			if computed := repairAsAdvised(t, store, report); computed != c.computed {
				t.Errorf("computed %d blocks", computed)
			}
			if c.computed > 0 {
				expectSoundAfterARebuild(t, store)
			}
		})
	}
}

func TestNothingIsDeletedOrVouchedForUntilItsCopyHasBeenReadBack(t *testing.T) {
	t.Parallel()
	source, sound := solved(t, "8x10", "--block-size", "2000"), newPath(t)
	publishKnown(t, source, sound)
	size := chomptest.Value(os.Stat(shardsOf(t, sound)[0])).Size()
	for eighth := range int64(8) {
		for _, moves := range []bool{true, false} {
			db, store := copyOf(t, source), copyOf(t, sound)
			databases.Flip(t, shardsOf(t, store)[0], size*(2*eighth+1)/16)
			run(t, "verify", "--db", store).expect(t, 3, "chomp repair --db "+store)
			if !moves {
				publishKnown(t, db, store)
			} else if got := solveKnown(t, "8x10", db, "--store", store); got.BlocksComputed > 0 || len(shardsOf(t, db)) > 0 {
				t.Errorf("computed %d blocks, and left %v", got.BlocksComputed, shardsOf(t, db))
			}
			if report := decode[verifyLine](t, run(t, "verify", "--json", "--db", store)); len(report.Unused) > 0 {
				t.Errorf("got %+v", report)
			}
		}
	}
}

func TestStrayFilesAreIgnored(t *testing.T) {
	t.Parallel()
	for _, db := range []string{solved(t, "8x10"), formatFixture(t, 2, "finished")} {
		for _, name := range []string{"Thumbs.db", "summary~", "log-00000001.bak", "log/Thumbs.db", "shards/desktop.ini", "shard-notes.db"} {
			must(t, os.MkdirAll(filepath.Dir(filepath.Join(db, name)), 0o755))
			must(t, os.WriteFile(filepath.Join(db, name), []byte("mine"), 0o644))
		}
		run(t, "solve", "8x11", "--db", db).expect(t, 0)
		if report := decode[verifyLine](t, run(t, "verify", "--json", "--db", db)); len(report.Unused) > 0 {
			t.Errorf("got %+v", report)
		}
	}
}

func TestPublishedStoreIsWidenedAndKeepsItsRuns(t *testing.T) {
	t.Parallel()
	store := newPath(t)
	publishKnown(t, solved(t, "8x8"), store)
	before := statusOf(t, store).Runs
	solveKnown(t, "8x10", newPath(t), "--store", store)
	runs := statusOf(t, onTheWeb(t, store, nil)).Runs
	if len(before) != 1 || len(runs) != 2 || runs[0] != before[0] || runs[1].Version == "" || !runs[1].Started.After(runs[0].Started) {
		t.Errorf("got runs %+v, and then %+v", before, runs)
	}
	run(t, "verify", "--full", "--db", store).expect(t, 0, known.Totals(8, 10).Digest)
	openings := run(t, "openings", "--db", store, "--format", "csv").stdout
	if readme := textOf(store, "README.md"); !strings.Contains(readme, known.Totals(8, 10).Digest) || textOf(store, "openings.csv") != openings {
		t.Errorf("the README or the openings are still those of 8x8: %s", readme)
	}
}

func TestS3HoldsSearchesAndPublications(t *testing.T) {
	bucket := os.Getenv("CHOMP_TEST_S3")
	if bucket == "" {
		t.Skip("CHOMP_TEST_S3 names no bucket; run make test-s3")
	}
	prefix, local := bucket+"/"+rand.Text(), t.TempDir()
	searched, published, db, back := prefix+"/searched", prefix+"/published", filepath.Join(local, "db"), filepath.Join(local, "back")
	var seen strings.Builder
	chomp := func(code int, text string, args ...string) {
		t.Helper()
		o := run(t, args...).expect(t, code, text)
		seen.WriteString(o.stdout + o.stderr)
	}
	digest := known.Totals(8, 10).Digest
	chomp(0, known.Totals(8, 8).Digest, "solve", "8x8", "--db", newPath(t), "--store", searched)
	chomp(0, digest, "solve", "8x10", "--db", db, "--store", searched)
	chomp(0, digest, "publish", "--db", db, "--to", published)
	chomp(0, digest, "publish", "--db", published, "--to", back)
	for _, place := range []string{db, searched, published, back} {
		chomp(0, "2 winning moves", "query", "8x10", "--db", place)
		chomp(0, digest, "verify", "--full", "--db", place)
		chomp(0, `"runs"`, "status", "--json", "--db", place)
	}
	chomp(0, digest, "repair", "--recompute", "--json", "--db", published)
	chomp(2, "never mix", "publish", "--db", formatFixture(t, 1, "finished"), "--to", published)
	chomp(2, prefix, "query", "1", "--db", prefix+"/nothing")

	secrets := []string{os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY"), rand.Text()}
	t.Setenv("AWS_SECRET_ACCESS_KEY", secrets[2])
	chomp(1, "403", "query", "1", "--db", published)
	must(t, filepath.WalkDir(local, func(path string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		seen.Write(content)
		return err
	}))
	for _, secret := range secrets {
		if secret != "" && strings.Contains(seen.String(), secret) {
			t.Error("an output or a file holds a credential")
		}
	}
}
