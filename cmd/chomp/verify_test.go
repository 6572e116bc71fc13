//go:build unix

package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/chomptest/databases"
	"github.com/chomp-cluster/chomp/internal/chomptest/known"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/shard"
)

type verifyLine struct {
	OK, Complete    bool
	Damaged, Unused []string
	Digest, Repair  string
	Computed        int `json:"blocks_computed"`
}

func verifyFinds(t *testing.T, db, file string, flags ...string) verifyLine {
	t.Helper()
	report := decodeLines[verifyLine](t, run(t, append([]string{"verify", "--json", "--db", db}, flags...)...).expect(t, 3).stdout)[0]
	if report.OK || report.Digest != "" || !strings.Contains(strings.Join(report.Damaged, "\n"), file) {
		t.Fatalf("want %s named, got %+v", file, report)
	}
	return report
}

// repairAsAdvised runs the command in a report on an 8x10, and returns how many
// blocks it computed.
func repairAsAdvised(t *testing.T, db string, report verifyLine) int {
	t.Helper()
	flags := strings.Fields(report.Repair)[4:]
	mended := decode[verifyLine](t, run(t, append([]string{"repair", "--json", "--db", db}, flags...)...))
	after := decode[verifyLine](t, run(t, "verify", "--json", "--full", "--db", db))
	if want := known.Totals(8, 10).Digest; mended.Digest != want || after.Digest != want {
		t.Fatalf("want digest %s, got %+v and then %+v", want, mended, after)
	}
	return mended.Computed
}

// inTwoShards returns an 8x10 in which one block, if any, lost its P-positions, and the
// search went on from there.
func inTwoShards(t *testing.T, faulty int) (db string, entries []*shard.Entry) {
	board := lattice.Board{Rows: 8, Cols: 10}
	blocks := databases.Blocks(t, board, 2000, faulty)
	db = databases.Write(t, databases.NewSearch(board, 2000), blocks[:len(blocks)/2], blocks[len(blocks)/2:])
	return db, databases.Entries(t, db)
}

func TestVerifyNamesDamagedFilesAndRepairRestoresTheDigest(t *testing.T) {
	sound, entries := inTwoShards(t, databases.NoFault)
	t.Run("format 4", func(t *testing.T) { testDamagedFiles(t, sound, entries) })
	sound = formatFixture(t, 1, "finished")
	t.Run("format 1", func(t *testing.T) { testDamagedFiles(t, sound, databases.Entries(t, sound)) })
}

func testDamagedFiles(t *testing.T, sound string, entries []*shard.Entry) {
	const manifest = "manifest.db"
	other, all := solved(t, "8x9"), len(entries)
	last := entries[all-2]
	victim := struct{ Shard string }{last.Shard.Name}
	encoded := chomptest.Value(last.Load(t.Context())).Encoded()
	inShard := len(slices.DeleteFunc(entries, func(e *shard.Entry) bool { return e.Shard != last.Shard }))
	records, foreign, unrecorded := catalog.SummaryName, filepath.Join(other, catalog.SummaryName), 0
	if last.Shard.Unsealed { // nothing else says whether there was a dispute
		records, foreign, unrecorded = manifest, filepath.Join(formatFixture(t, 1, "half-finished"), manifest), all
	}
	read := func(path string) []byte {
		content, err := os.ReadFile(path)
		must(t, err)
		return content
	}
	content, size := read(filepath.Join(sound, victim.Shard)), os.Getpagesize()
	flipped := slices.Clone(encoded)
	flipped[len(flipped)-1] ^= 1
	zeroed := slices.Clone(content)
	for at := 0; bytes.Contains(zeroed, encoded); clear(zeroed[at : at+size]) { // free pages may hold old copies
		at = bytes.Index(zeroed, encoded) / size * size
	}
	questions := [][]string{{"query", "8x10", "10,10,8,5", "5,3"}, {"openings"}, {"solve", "8x10"}, {"status"}}
	ask := func(t *testing.T, db string, question []string) outcome {
		return run(t, slices.Concat(question, []string{"--json", "--db", db})...)
	}
	var answers string
	for _, question := range questions[:2] {
		answers += ask(t, sound, question).expect(t, 0).stdout
	}

	for _, c := range []struct {
		name, file string
		content    []byte // nil deletes the file
		mostBlocks int
	}{
		{"flipped bit", victim.Shard, bytes.ReplaceAll(content, encoded, flipped), 1},
		{"zeroed page", victim.Shard, zeroed, inShard},
		{"zeroed meta page", victim.Shard, slices.Concat(make([]byte, size), content[size:]), inShard},
		{"truncated", victim.Shard, content[:3*size], inShard},
		{"empty", victim.Shard, []byte{}, inShard},
		{"deleted", victim.Shard, nil, inShard},
		{"replaced by another search's", victim.Shard, read(shardsOf(t, other)[0]), inShard},
		{"deleted records", records, nil, unrecorded},
		{"another search's records", records, read(foreign), unrecorded},
	} {
		t.Run(c.name, func(t *testing.T) {
			db := copyOf(t, sound)
			if c.content == nil {
				must(t, os.Remove(filepath.Join(db, c.file)))
			} else {
				must(t, os.WriteFile(filepath.Join(db, c.file), c.content, 0o644))
			}
			before := fingerprint(t, db)
			report := verifyFinds(t, db, c.file, "--full", "--recompute", "--sample", "100")
			if fingerprint(t, db) != before {
				t.Fatal("verify wrote")
			}
			for i, question := range questions {
				if testing.Short() && i > 0 {
					break
				}
				o := ask(t, copyOf(t, db), question)
				if o.code != 0 {
					// One who goes by another search's summary misses the index that it names.
					o.stderr = regexp.MustCompile(`index-\w+\.idx: the file is missing`).ReplaceAllString(o.stderr, catalog.SummaryName)
					o.expect(t, 3, c.file)
				} else if question[0] == "solve" {
					knownResult(t, o)
				}
				for line := range strings.Lines(o.stdout) {
					if i < 2 && !strings.Contains(line, `"error"`) && !strings.Contains(answers, line) {
						t.Fatalf("%q gave a wrong answer: %s", question, line)
					}
				}
			}
			if computed := repairAsAdvised(t, db, report); computed > c.mostBlocks {
				t.Fatalf("it computed %d blocks, want at most %d", computed, c.mostBlocks)
			}
		})
	}

	t.Run("records and shard deleted", func(t *testing.T) {
		db := copyOf(t, sound)
		must(t, errors.Join(os.Remove(filepath.Join(db, records)), os.Remove(filepath.Join(db, victim.Shard))))
		if computed := repairAsAdvised(t, db, verifyFinds(t, db, records)); computed == 0 {
			t.Fatal("it computed nothing")
		}
	})
}

func TestAWrongAnswerUnderAValidChecksumIsCaughtAndRepaired(t *testing.T) {
	planted, entries := inTwoShards(t, 2)
	wrong, blocks := entries[2], len(entries)
	if report := decode[verifyLine](t, run(t, "verify", "--json", "--db", planted)); report.Digest == known.Totals(8, 10).Digest {
		t.Fatal("nothing was planted")
	}
	for _, tier := range []string{"--full", "--recompute", "--sample=2000"} {
		db := copyOf(t, planted)
		report := verifyFinds(t, db, wrong.Shard.Name, tier, "--seed=1")
		computed := repairAsAdvised(t, db, report)
		if sampled := strings.HasPrefix(tier, "--sample"); sampled && !strings.Contains(strings.Join(report.Damaged, ""), "transpose") || !sampled && computed >= blocks {
			t.Fatalf("%s: computed %d of %d blocks after %+v", tier, computed, blocks, report)
		}
	}

	// Once the wrong block is lost, only the log's record of it gives it away,
	// and that outlasts a repair that died after clearing the damage.
	must(t, os.Remove(filepath.Join(planted, wrong.Shard.Name)))
	databases.Edit(t, planted, func(w *catalog.Writer) { must(t, w.Salvage(t.Context())) })
	repairAsAdvised(t, planted, verifyFinds(t, planted, "a repair has yet"))
}

func TestVerifyAndRepairOfAPartOfABox(t *testing.T) {
	board := lattice.Board{Rows: 8, Cols: 10}
	blocks := databases.Blocks(t, board, 2000, databases.NoFault)
	half := blocks[len(blocks)/2]
	db := databases.Write(t, databases.NewSearch(board, 2000), blocks[:2], blocks[2:len(blocks)/2])
	holders := catalog.Holders{Workers: []catalog.Holder{{ID: "a", Name: "a"}}, Ranks: []lattice.Range{half.Range}}
	databases.Edit(t, db, func(w *catalog.Writer) { must(t, w.SaveHolders(holders)) })
	lost := databases.Entries(t, db)[1]
	before := run(t, "verify", "--db", db, "--full", "--recompute", "--sample", "500").expect(t, 0, "no digest", "on workers")
	must(t, os.Remove(filepath.Join(db, lost.Shard.Name)))
	verifyFinds(t, db, lost.Shard.Name)
	run(t, "repair", "--db", db).expect(t, 0, "chomp solve 8x10")
	coverage := strings.Split(before.stdout, "\n")[2]
	run(t, "verify", "--db", db, "--full").expect(t, 0, coverage, "on workers")

	db = formatFixture(t, 1, "uncollected")
	run(t, "verify", "--db", db, "--full").expect(t, 4, "on workers", "no answer could be checked")
	run(t, "repair", "--db", db).expect(t, 0, "0 blocks computed")
}

func TestVerifyAndRepairLeaveAloneWhatTheyShould(t *testing.T) {
	db := solved(t, "4x5")
	databases.Edit(t, db, func(*catalog.Writer) {
		run(t, "verify", "--db", db).expect(t, 0, "sound")
		run(t, "repair", "--recompute", "--db", db).expect(t, 1, "in use")
	})
	for _, file := range append(shardsOf(t, db), filepath.Join(db, catalog.SummaryName), db) {
		must(t, os.Chmod(file, 0o555))
		t.Cleanup(func() { must(t, os.Chmod(file, 0o755)) })
	}
	before := fingerprint(t, db)
	run(t, "verify", "--db", db, "--full", "--recompute", "--sample", "1000").expect(t, 0, known.Totals(4, 5).Digest)
	run(t, "repair", "--db", db).expect(t, 0, "are sound", known.Totals(4, 5).Digest)
	run(t, "repair", "--db", db, "--ranks", "126").expect(t, 2, "outside 4x5")
	run(t, "repair", "--db", db, "--ranks", "x").expect(t, 2, "not a rank")
	run(t, "verify", "--db", db, "--sample", "0").expect(t, 2)
	run(t, "verify", "--db", newPath(t)).expect(t, 2, "holds no database")
	if fingerprint(t, db) != before {
		t.Fatal("the directory changed")
	}
}

func TestARepairThatIsStoppedGoesOn(t *testing.T) {
	t.Parallel()
	db := solved(t, "17x17", "--block-size", "2^22")
	want := decode[solveResult](t, run(t, "solve", "--db", db, "--json"))
	blocks := statusOf(t, db).Blocks
	for _, file := range shardsOf(t, db) {
		must(t, os.Remove(file))
	}
	var saved uint64
	for _, signal := range []os.Signal{os.Interrupt, os.Kill} {
		p := start(t, "repair", "--db", db, "--threads", "1")
		p.awaitLog("computing .* again")
		if signal == os.Interrupt {
			eventually(t, "some work to be done", func() bool { return hasScratchShard(p) })
		}
		p.signal(signal)
		if o := p.wait(); signal == os.Interrupt {
			o.expect(t, 130, "progress saved")
		}
		done := decodeLines[query.Status](t, run(t, "status", "--db", db, "--json").expect(t, 3).stdout)[0].BlocksDone
		if done < saved || done == 0 {
			t.Fatalf("%d blocks are saved after %v, and %d were before", done, signal, saved)
		}
		saved = done
	}
	verifyFinds(t, db, "a repair has yet")
	if got := decode[solveResult](t, run(t, "repair", "--json", "--db", db)); got.BlocksComputed != blocks-saved || got.Digest != want.Digest {
		t.Errorf("got %+v, with %d of %d blocks saved", got, saved, blocks)
	}
}

// hasScratchShard reports whether a process has begun a shard that a kill would leave nothing of.
func hasScratchShard(p *process) bool {
	handles, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", p.cmd.Process.Pid))
	if len(handles) == 0 {
		p.t.Skip("the process has ended, or this system does not show its files")
	}
	return slices.ContainsFunc(handles, func(handle string) bool {
		target, _ := os.Readlink(handle)
		return strings.Contains(target, "open-") && strings.HasSuffix(target, "(deleted)")
	})
}

func TestAKilledWideningLeavesNothingUnused(t *testing.T) {
	t.Parallel()
	db := solved(t, "12x12", "--block-size", slowBlocks)
	freezeAtBlocks := statusOf(t, db).Blocks + 300
	p := start(t, "solve", "12x14", "--db", db, "--block-size", slowBlocks, "--threads", "1")
	freezeAt(t, p, db, freezeAtBlocks)
	run(t, "verify", "--db", db).expect(t, 0, "sound as far as it goes")
	p.kill()
	report := decode[verifyLine](t, run(t, "verify", "--json", "--db", db))
	if slices.ContainsFunc(report.Unused, shard.IsSealedName) || halfDone(t, db).BlocksDone < freezeAtBlocks {
		t.Errorf("got %+v", report)
	}
}

func TestAKilledFullCheckGoesOn(t *testing.T) {
	t.Parallel()
	checkpoints := t.TempDir()
	args := []string{"verify", "--full", "--threads", "1", "--db", solved(t, "17x18"), "--checkpoints", checkpoints}
	first := start(t, args...)
	eventually(t, "a checkpoint", func() bool {
		files, _ := filepath.Glob(filepath.Join(checkpoints, "*.checkpoint"))
		return len(files) > 0 || !first.running()
	})
	first.kill()
	start(t, args...).awaitLog("going on from .* has passed")
}
