package check_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chomp-cluster/chomp/internal/check"
	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/chomptest/databases"
	"github.com/chomp-cluster/chomp/internal/chomptest/known"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/shard"
)

var must = chomptest.Must

const (
	rows, cols = 8, 10
	blockSize  = 4000
	noFault    = databases.NoFault
)

// A database is a box in a directory, written block by block.
type database struct {
	t       *testing.T
	path    string
	entries []*shard.Entry
}

// build computes an 8x10. The block at index faulty loses its P-positions, and the
// later ones go on from there, under valid checksums.
func build(t *testing.T, faulty int) *database { return buildBoard(t, rows, cols, faulty) }

func buildBoard(t *testing.T, rows, cols, faulty int) *database {
	return buildAny(t, lattice.Board{Rows: rows, Cols: cols}, faulty)
}

func buildAny(t *testing.T, board lattice.Board, faulty int) *database {
	done := databases.Blocks(t, board, blockSize, faulty)
	path := databases.Write(t, databases.NewSearch(board, blockSize), done[:len(done)/2], done[len(done)/2:])
	return &database{t: t, path: path, entries: databases.Entries(t, path)}
}

// removeLastShard returns how many segments went with it.
func (db *database) removeLastShard() (name string, segments uint64) {
	name = db.entries[len(db.entries)-1].Shard.Name
	must(db.t, os.Remove(filepath.Join(db.path, name)))
	for _, e := range db.entries {
		if e.Shard.Name == name {
			segments++
		}
	}
	return name, segments
}

func (db *database) verify(options check.VerifyOptions) *check.Report {
	db.t.Helper()
	report, err := check.Verify(db.t.Context(), db.path, options)
	must(db.t, err)
	return report
}

func (db *database) expectFault(options check.VerifyOptions, text string) *check.Report {
	db.t.Helper()
	report := db.verify(options)
	if report.OK || report.Digest != nil || !errors.Is(report.Err(), failure.ErrDamaged) || !strings.Contains(strings.Join(report.Damaged, "\n"), text) {
		db.t.Fatalf("want a fault with %q, got %+v", text, report)
	}
	return report
}

func (db *database) expectRight() {
	db.t.Helper()
	report, want := db.verify(check.VerifyOptions{}), known.Totals(rows, cols)
	if !report.OK || !report.Complete || report.Digest.String() != want.Digest || report.PPositions != want.PPositions || report.Disputed != "" {
		db.t.Fatalf("want %+v, got %+v", want, report)
	}
}

func (db *database) repair(options check.RepairOptions) check.Repaired {
	db.t.Helper()
	result, err := check.Repair(db.t.Context(), db.path, options)
	must(db.t, err)
	return result
}

func TestEveryTierPassesASoundDatabase(t *testing.T) {
	db := build(t, noFault)
	db.expectRight()
	report, all := db.verify(check.VerifyOptions{Sample: 500, Seed: 1, Full: true, Recompute: true}), known.Totals(rows, cols).Positions
	if !report.OK || report.Sample.Checked < 500 || report.Full.Checked != all || report.Recompute.Checked != all {
		t.Errorf("got %v", report)
	}
	if result := db.repair(check.RepairOptions{}); result.Computed != 0 || !result.Complete {
		t.Errorf("the repair did %+v", result)
	}
}

func TestOnlyTheTiersOfAnswersCatchAMiscomputedBlock(t *testing.T) {
	const faulty = 2
	db := build(t, faulty)
	if report := db.verify(check.VerifyOptions{}); !report.OK || report.Digest.String() == known.Totals(rows, cols).Digest {
		t.Fatalf("the files should be sound and wrong: %+v", report)
	}
	for _, tier := range []check.VerifyOptions{{Full: true}, {Recompute: true}, {Sample: 2000, Seed: 1}} {
		db.expectFault(tier, db.entries[faulty].Shard.Name)
	}
	if result := db.repair(check.RepairOptions{Ranks: []uint64{db.entries[faulty-1].Lo}}); result.Computed != 1 || result.Changed != 0 {
		t.Errorf("doubting a right block did %+v", result)
	}
	result := db.repair(check.RepairOptions{Ranks: []uint64{db.entries[faulty].Lo}})
	if result.Changed == 0 || result.Computed > uint64(len(db.entries)-faulty) {
		t.Errorf("doubting the wrong block did %+v", result)
	}
	db.expectRight()
}

func TestBoardsWithoutRowsAreCheckedAndRepaired(t *testing.T) {
	const faulty = 2
	for _, board := range []lattice.Board{{Sides: lattice.Sides{3, 3, 6}}, {Cells: 32}} {
		sound := buildAny(t, board, noFault)
		want := sound.verify(check.VerifyOptions{Sample: 500, Seed: 1, Full: true, Recompute: true})
		if !want.OK || want.Sample.Mirrored < 500 || want.Full.Checked != want.Positions || want.Recompute.Checked != want.Positions {
			t.Fatalf("%v: got %v", board, want)
		}
		wrong := buildAny(t, board, faulty)
		for _, tier := range []check.VerifyOptions{{Full: true}, {Recompute: true}, {Sample: 2000, Seed: 1}} {
			wrong.expectFault(tier, wrong.entries[faulty].Shard.Name)
		}
		wrong.repair(check.RepairOptions{Ranks: []uint64{wrong.entries[faulty].Lo}})
		_, lost := sound.removeLastShard()
		if result := sound.repair(check.RepairOptions{}); result.Computed != lost {
			t.Errorf("%v: %d segments were lost, and the repair did %+v", board, lost, result)
		}
		for _, db := range []*database{sound, wrong} {
			if got := db.verify(check.VerifyOptions{}); !got.OK || *got.Digest != *want.Digest {
				t.Errorf("%v: after the repair, got %v", board, got)
			}
		}
	}
}

func TestARepairComputesOnlyWhatWasLost(t *testing.T) {
	db := build(t, noFault)
	name, lost := db.removeLastShard()
	db.expectFault(check.VerifyOptions{}, name)
	if result := db.repair(check.RepairOptions{}); result.Computed != lost || result.Changed != 0 || lost == uint64(len(db.entries)) {
		t.Errorf("%d of %d segments were lost, and the repair did %+v", lost, len(db.entries), result)
	}
	db.expectRight()
}

func TestARepairBringsBackADatabaseThatHasLostAnyOneFile(t *testing.T) {
	for _, disputed := range []bool{false, true} {
		original := build(t, noFault)
		if disputed {
			original = build(t, 2)
			databases.Dispute(t, original.path, "a and b disagree")
		}
		for _, file := range chomptest.Value(os.ReadDir(original.path)) {
			for _, deleted := range []bool{true, false} {
				db := &database{t: t, path: filepath.Join(t.TempDir(), "db")}
				must(t, os.CopyFS(db.path, os.DirFS(original.path)))
				if path := filepath.Join(db.path, file.Name()); deleted {
					must(t, os.Remove(path))
				} else {
					databases.Flip(t, path, -20)
				}
				if report := db.expectFault(check.VerifyOptions{}, file.Name()); disputed && report.Disputed == "" {
					t.Errorf("the dispute went with %s", file.Name())
				}
				computed, all := db.repair(check.RepairOptions{}).Computed, uint64(len(original.entries))
				db.expectRight()
				isLog, isShard := strings.HasPrefix(file.Name(), "log"), strings.HasPrefix(file.Name(), "shard")
				if (disputed || isLog) != (computed >= all) || !disputed && !isLog && !isShard && computed > 0 {
					t.Errorf("without %s, disputed %v, it computed %d of %d blocks", file.Name(), disputed, computed, all)
				}
				if unused := db.verify(check.VerifyOptions{}).Unused; len(unused) > 0 {
					t.Errorf("without %s, it left %v", file.Name(), unused)
				}
			}
		}
	}
}

func TestShardsAloneAreComputedAgain(t *testing.T) {
	db := build(t, 2)
	for _, file := range chomptest.Value(os.ReadDir(db.path)) {
		if !shard.IsSealedName(file.Name()) {
			must(t, os.Remove(filepath.Join(db.path, file.Name())))
		}
	}
	db.expectFault(check.VerifyOptions{}, "records are lost")
	if result := db.repair(check.RepairOptions{}); result.Changed == 0 || !result.RecordsLost {
		t.Errorf("the repair did %+v", result)
	}
	db.expectRight()
}

func TestADisputeIsAFaultUntilEveryAnswerIsChecked(t *testing.T) {
	db := build(t, noFault)
	databases.Dispute(t, db.path, "a and b disagree")
	for _, tier := range []check.VerifyOptions{{}, {Sample: 100, Seed: 1}} {
		if report := db.expectFault(tier, "a and b disagree"); !strings.HasSuffix(report.Repair, "--recompute") {
			t.Errorf("the advice is %q", report.Repair)
		}
	}
	if report := db.verify(check.VerifyOptions{Full: true}); !report.OK || report.Disputed == "" {
		t.Errorf("with every answer checked, got %+v", report)
	}
	if result := db.repair(check.RepairOptions{}); result.Computed != uint64(len(db.entries)) {
		t.Errorf("of %d blocks, the repair did %+v", len(db.entries), result)
	}
	db.expectRight()
}

func TestSettlingADisputeKeepsOnlyWhatCouldBeComputedAgain(t *testing.T) {
	const faulty = 2
	board := lattice.Board{Rows: rows, Cols: cols}
	wrong, right := databases.Blocks(t, board, blockSize, faulty), databases.Blocks(t, board, blockSize, noFault)
	// The faulty block stayed on its worker, and what came of it is here.
	db := &database{t: t, path: databases.Write(t, databases.NewSearch(board, blockSize), wrong[:faulty], wrong[faulty+1:])}
	databases.Dispute(t, db.path, "a and b disagree")
	if result := db.repair(check.RepairOptions{}); result.Complete || result.Skipped == 0 {
		t.Errorf("the repair did %+v", result)
	}
	for _, e := range databases.Entries(t, db.path) {
		if !chomptest.Value(right.Find(t.Context(), e.Lo)).Agrees(e.Info) {
			t.Errorf("the wrong segment %v is left", e.Range)
		}
	}
	if report := db.verify(check.VerifyOptions{}); !report.OK || report.Disputed != "" {
		t.Errorf("got %v", report)
	}
}

func TestBreachFindsAMiscomputedBlock(t *testing.T) {
	box := chomptest.Box(t, rows, cols)
	for faulty, want := range map[int]bool{noFault: false, 2: true} {
		if breach := chomptest.Value(check.Breach(t.Context(), box, databases.Blocks(t, box.Board, blockSize, faulty))); (breach != "") != want {
			t.Errorf("with block %d faulty, got %q", faulty, breach)
		}
	}
}

// interrupt stops a tier after two parts, and returns the file that it leaves.
func (db *database) interrupt(options check.VerifyOptions) string {
	db.t.Helper()
	ctx, cancel := context.WithCancel(db.t.Context())
	defer cancel()
	parts := 0
	options.Threads, options.Meter = 1, func(task string, _ uint64) (func(uint64), func()) {
		return func(uint64) {
			if task != "checksums" {
				parts++
			}
			if parts == 2 {
				cancel()
			}
		}, func() {}
	}
	if _, err := check.Verify(ctx, db.path, options); !errors.Is(err, context.Canceled) {
		db.t.Fatalf("got %v", err)
	}
	return chomptest.Value(filepath.Glob(filepath.Join(options.Checkpoints, "*")))[0]
}

func TestAnInterruptedTierGoesOnOnlyFromWhatPassed(t *testing.T) {
	for name, options := range map[string]check.VerifyOptions{"full": {Full: true}, "recompute": {Recompute: true}} {
		t.Run(name, func(t *testing.T) {
			options.Checkpoints, options.Threads = t.TempDir(), 1
			sound := buildBoard(t, 10, 12, noFault)
			expectResumed := func(report *check.Report, want bool) {
				t.Helper()
				if tier := cmp.Or(report.Full, report.Recompute); tier.Checked != report.Positions || (tier.Resumed > 0) != want || tier.Resumed == tier.Checked {
					t.Fatalf("got %+v of %d positions", tier, report.Positions)
				}
			}
			sound.interrupt(options)
			expectResumed(buildBoard(t, 10, 12, 0).expectFault(options, "faulty"), false)
			expectResumed(sound.verify(options), true)
			expectResumed(sound.verify(options), false)

			file := sound.interrupt(options)
			must(t, os.WriteFile(file, bytes.Replace(chomptest.Value(os.ReadFile(file)), []byte(`"hi":`), []byte(`"hi":9`), 1), 0o600))
			expectResumed(sound.verify(options), false)

			faulty := buildBoard(t, 10, 12, 0)
			want := faulty.expectFault(options, "faulty").Damaged
			faulty.interrupt(options)
			if got := faulty.expectFault(options, "faulty").Damaged; !slices.Equal(got, want) {
				t.Errorf("resumed, it found %q, and not %q", got, want)
			}
		})
	}
}

func TestACheckThatIsCancelledClaimsNothing(t *testing.T) {
	db := build(t, noFault)
	// cancelAt ends a context as a task begins.
	cancelAt := func(at func(task string) bool) (context.Context, check.Observer) {
		ctx, cancel := context.WithCancel(t.Context())
		t.Cleanup(cancel)
		return ctx, check.Observer{Meter: func(task string, _ uint64) (func(uint64), func()) {
			if at(task) {
				cancel()
			}
			return func(uint64) {}, func() {}
		}}
	}
	for _, tier := range []check.VerifyOptions{{}, {Sample: 100}, {Full: true}, {Recompute: true}} {
		filesOnly := tier.Sample == 0 && !tier.Full && !tier.Recompute
		ctx, observer := cancelAt(func(task string) bool { return filesOnly || task != "checksums" })
		tier.Observer = observer
		if report, err := check.Verify(ctx, db.path, tier); report != nil || !errors.Is(err, context.Canceled) {
			t.Errorf("%+v gave %v, %v", tier, report, err)
		}
	}

	db.removeLastShard()
	ctx, observer := cancelAt(func(task string) bool { return task != "checksums" })
	if result, err := check.Repair(ctx, db.path, check.RepairOptions{Observer: observer}); !errors.Is(err, context.Canceled) {
		t.Errorf("the repair gave %+v, %v", result, err)
	}
	db.expectFault(check.VerifyOptions{}, "a repair has yet")
	db.repair(check.RepairOptions{})
	db.expectRight()
}
