package hunt

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/chomptest/known"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/search"
)

var must = chomptest.Must

func in(dir string, maxCells int) Config {
	return Config{Bounds: Bounds{MaxCells: maxCells}, Search: search.Request{Path: dir}}
}

// hunted holds a hunt's result against the known openings, and returns the boxes
// that it solved.
func hunted(t *testing.T, config Config) string {
	t.Helper()
	var solved []string
	config.Notify = func(format string, args ...any) {
		if strings.HasPrefix(format, "box ") {
			solved = append(solved, fmt.Sprint(args[len(args)-1]))
		}
	}
	openings, err := Run(t.Context(), config)
	must(t, err)
	want := known.Openings()
	for _, o := range openings {
		if moves, listed := want[o.Board]; !listed || !slices.Equal(o.WinningMoves, moves) || o.Rows*o.Cols > config.MaxCells {
			t.Errorf("to %d cells: got %+v, want %v", config.MaxCells, o, moves)
		}
		delete(want, o.Board)
	}
	for board := range want {
		if board.Rows*board.Cols <= config.MaxCells {
			t.Errorf("to %d cells: %v is missing", config.MaxCells, board)
		}
	}
	return strings.Join(solved, " ")
}

func names(dir string) string {
	var found []string
	for _, file := range chomptest.Value(os.ReadDir(dir)) {
		found = append(found, file.Name())
	}
	return strings.Join(found, " ")
}

func TestBoxesCoverEveryBoardAndNoneIsSpare(t *testing.T) {
	for n := 1; n <= 450; n++ {
		boxes := Bounds{MaxCells: n}.Boxes()
		holders := func(b lattice.Board) int {
			return len(slices.DeleteFunc(slices.Clone(boxes), func(box lattice.Board) bool { return !box.Holds(b) }))
		}
		for rows := 1; rows <= n; rows++ {
			if b := (lattice.Board{Rows: rows, Cols: n / rows}); holders(b.Wide()) == 0 {
				t.Fatalf("to %d cells, no box holds %v", n, b)
			}
		}
		for _, box := range boxes {
			if holders(box) != 1 || box.Rows*box.Cols > n || box.Rows > box.Cols {
				t.Fatalf("to %d cells, %v is not needed", n, box)
			}
		}
	}
}

func TestBoxesByPositionsAreTheWidestThatFit(t *testing.T) {
	const most = 400_000_000_000
	boxes := Bounds{MaxPositions: most, MinRows: 4, MaxRows: 12}.Boxes()
	for i, box := range boxes {
		wider := lattice.Board{Rows: box.Rows, Cols: box.Cols + 1}
		if box.Rows != 4+i || chomptest.Value(lattice.NewBox(box)).Positions() > most || chomptest.Value(lattice.NewBox(wider)).Positions() <= most {
			t.Errorf("got %v", box)
		}
	}
	exact := Bounds{MaxPositions: known.Totals(8, 10).Positions, MinRows: 8}.Boxes()
	if len(boxes) != 9 || !slices.Equal(exact, []lattice.Board{{Rows: 8, Cols: 10}}) {
		t.Errorf("got %v and %v", boxes, exact)
	}
}

func TestSmallHuntsFindEveryBoard(t *testing.T) {
	for _, n := range []int{1, 2, 3, 4, 8, 9, 35, 80} {
		hunted(t, in(t.TempDir(), n))
	}
}

func TestAHuntSolvesOnlyWhatItsFolderLacks(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a [folder]*")
	for _, step := range []struct {
		maxCells int
		solves   string
	}{{12, "1x12 2x6 3x4"}, {12, ""}, {9, ""}, {14, "1x14 2x7"}} {
		if got := hunted(t, in(dir, step.maxCells)); got != step.solves {
			t.Errorf("to %d cells: solved %q, want %q", step.maxCells, got, step.solves)
		}
	}
	if got := names(dir); got != "box-1x12.json box-1x14.json box-2x6.json box-2x7.json box-3x4.json hunt.lock" {
		t.Errorf("the folder holds %s", got)
	}
}

func TestAnInterruptedHuntResumes(t *testing.T) {
	config := in(t.TempDir(), 30)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	config.Notify = func(format string, args ...any) {
		if strings.HasPrefix(fmt.Sprintf(format, args...), "box 4 ") {
			cancel()
		}
	}
	if openings, err := Run(ctx, config); !errors.Is(err, context.Canceled) || openings != nil {
		t.Fatalf("got %v, %v", openings, err)
	}
	if got := hunted(t, config); got != "4x7 5x6" || strings.Contains(names(config.Search.Path), "work-") {
		t.Errorf("solved %q, and left %s", got, names(config.Search.Path))
	}
}

func TestKeptShardsAndOtherFilesOutliveLaterHunts(t *testing.T) {
	dir := t.TempDir()
	hunted(t, in(dir, 6))
	keeping := in(dir, 6)
	keeping.Keep = true
	hunted(t, keeping)
	// As a crash between saving a record and freeing its shards leaves it.
	must(t, os.CopyFS(filepath.Join(dir, "work-2x3"), os.DirFS(filepath.Join(dir, "chomp-2x3"))))
	must(t, os.WriteFile(filepath.Join(dir, "work-2x3", "notes.txt"), nil, 0o644))
	hunted(t, in(dir, 6))
	if got := names(filepath.Join(dir, "work-2x3")); got != "notes.txt" {
		t.Errorf("work-2x3 holds %q", got)
	}

	db, err := query.Open(t.Context(), filepath.Join(dir, "chomp-2x3"))
	must(t, err)
	reusing := in(t.TempDir(), 6)
	reusing.Database = db
	if got := hunted(t, reusing); got != "1x6" {
		t.Errorf("with 2x3 at hand, solved %q", got)
	}
	must(t, db.Close())
}

func TestARecordHasTheBoxsTotalsAndIsNotTrustedOnceChanged(t *testing.T) {
	dir, want := t.TempDir(), known.Totals(8, 10)
	hunted(t, in(dir, 80))
	path := folder(dir).recordPath(want.Board)
	r, err := readRecord(path)
	if err != nil || r.Positions != want.Positions || r.PPositions != want.PPositions || r.Digest.String() != want.Digest || len(r.Runs) != 1 {
		t.Fatalf("got %+v, %v, want %+v", r, err, want)
	}
	must(t, os.WriteFile(path, bytes.ReplaceAll(r.encode(), []byte(`"col":9`), []byte(`"col":8`)), 0o644))
	if got := hunted(t, in(dir, 80)); got != "8x10" {
		t.Errorf("solved %q", got)
	}

	r.Openings[1].WinningMoves[0].Col++
	r.Checksum = r.sum()
	must(t, folder(dir).save(r))
	if _, err := Run(t.Context(), in(dir, 80)); !errors.Is(err, failure.ErrDamaged) {
		t.Errorf("boxes that disagree gave %v", err)
	}
}

func TestARecordWithoutRunsStillOpens(t *testing.T) {
	const released = `{"rows":2,"cols":2,"positions":5,"p_positions":2,"digest":"ff7e115f6b35e78b","openings":[` +
		`{"rows":1,"cols":1,"winning_moves":[]},{"rows":1,"cols":2,"winning_moves":[{"row":1,"col":2}]},` +
		`{"rows":2,"cols":2,"winning_moves":[{"row":2,"col":2}]}],` +
		`"checksum":"5084c11adce2c9d03c907316830a9730d5b60841afb3fcded52d45440d0d1a08"}`
	path := folder(t.TempDir()).file("box-2x2.json")
	must(t, os.WriteFile(path, []byte(released), 0o644))
	if r, err := readRecord(path); err != nil || len(r.Openings) != 3 {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestRefusalsWriteNothing(t *testing.T) {
	dir := t.TempDir()
	for _, n := range []int{1000, lattice.MaxSide} {
		if _, err := Run(t.Context(), in(dir, n)); !errors.Is(err, failure.ErrInput) || !strings.Contains(err.Error(), "positions") {
			t.Errorf("to %d cells: got %v", n, err)
		}
	}
	must(t, os.WriteFile(filepath.Join(dir, "thesis.tex"), nil, 0o644))
	if _, err := Run(t.Context(), in(dir, 4)); !errors.Is(err, failure.ErrInput) || names(dir) != "thesis.tex" {
		t.Errorf("in a foreign folder: got %v, and %s", err, names(dir))
	}
}

func TestTwoHuntsDoNotShareAFolder(t *testing.T) {
	dir := t.TempDir()
	unlock, err := folder(dir).lock()
	must(t, err)
	if _, err := Run(t.Context(), in(dir, 4)); err == nil || !strings.Contains(err.Error(), "in use by another hunt") {
		t.Errorf("got %v", err)
	}
	must(t, unlock())
}
