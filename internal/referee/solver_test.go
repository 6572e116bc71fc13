package referee_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/chomptest/databases"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/referee"
	"github.com/chomp-cluster/chomp/store"
)

var must = chomptest.Must

// saved writes a program as a published copy has it, and skips a test that lacks the tool for it.
func saved(t *testing.T, tool, name, source string) (path string) {
	if _, err := exec.LookPath(tool); err != nil {
		t.Skip("it needs", tool)
	} else if testing.Short() {
		t.Skip("it runs other programs")
	}
	path = filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(source), 0o666))
	return path
}

// expect runs a command, demands an exit code and some words, and returns all that it printed.
func expect(t *testing.T, command *exec.Cmd, code int, words ...string) string {
	t.Helper()
	output, err := command.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		must(t, err)
	}
	if got := command.ProcessState.ExitCode(); got != code {
		t.Fatalf("%.200q exits with %d, want %d:\n%.2000s", command.Args, got, code, output)
	}
	for _, word := range words {
		if !strings.Contains(string(output), word) {
			t.Errorf("%.200q does not print %q:\n%.2000s", command.Args, word, output)
		}
	}
	return string(output)
}

// solved has chomp compute a board into two shards.
func solved(t *testing.T, board lattice.Board, blockSize uint64, faultyBlock int) (path string) {
	blocks := databases.Blocks(t, board, blockSize, faultyBlock)
	return databases.Write(t, databases.NewSearch(board, blockSize), blocks[:len(blocks)/2], blocks[len(blocks)/2:])
}

func open(t *testing.T, path string) *store.DB {
	db, err := store.Open(path)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

func TestTheSolverAgreesWithChomp(t *testing.T) {
	t.Parallel()
	source := saved(t, "cc", "solve.c", referee.Solver)
	solver := filepath.Join(t.TempDir(), "solve")
	expect(t, exec.Command("cc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-O2", "-o", solver, source), 0)
	db := open(t, solved(t, lattice.Board{Rows: 9, Cols: 14}, 1<<16, databases.NoFault))
	for _, sides := range [][2]int{{1, 1}, {1, 7}, {2, 2}, {5, 1}, {3, 14}, {6, 13}, {9, 9}, {8, 10}, {10, 8}, {9, 14}} {
		rows, cols := sides[0], sides[1]
		summary, err := db.Summary(rows, cols)
		must(t, err)
		want := fmt.Sprintf("board %dx%d\nP-positions %d\ndigest %016x\nopenings", rows, cols, summary.PPositions, summary.Digest)
		for _, move := range chomptest.Value(db.WinningMoves(lattice.Board{Rows: rows, Cols: cols}.Position())) {
			want += fmt.Sprintf(" (%d,%d)", move.Row, move.Col)
		}
		if got := expect(t, exec.Command(solver, fmt.Sprint(rows), fmt.Sprint(cols)), 0); got != want+"\n" {
			t.Errorf("the solver prints\n%s\nwant\n%s", got, want)
		}
	}
	for sides, words := range map[string]string{"8x10": "usage", "0 3": "a side", "3 4x": "a side", "32 900": "too many", "40 40": "too many"} {
		expect(t, exec.Command(solver, strings.Fields(sides)...), 2, words)
	}
}
