package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest/known"
	"github.com/chomp-cluster/chomp/internal/chomptest/rules"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/store"
)

// solveResult spells out the JSON fields that scripts rely on.
type solveResult struct {
	Rows           int            `json:"rows"`
	Cols           int            `json:"cols"`
	Positions      uint64         `json:"positions"`
	PPositions     uint64         `json:"p_positions"`
	Digest         string         `json:"digest"`
	WinningMoves   []lattice.Move `json:"winning_moves"`
	Blocks         uint64         `json:"blocks"`
	BlocksComputed uint64         `json:"blocks_computed"`
	Layers         int            `json:"layers"`
	Seconds        float64        `json:"seconds"`
}

// knownResult decodes a search's result, and holds it against the known totals.
func knownResult(t testing.TB, o outcome) solveResult {
	t.Helper()
	got := decode[solveResult](t, o)
	want := known.Totals(min(got.Rows, got.Cols), max(got.Rows, got.Cols))
	if got.Positions != want.Positions || got.PPositions != want.PPositions || got.Digest != want.Digest {
		t.Fatalf("got %+v, want %+v", got, want)
	}
	return got
}

func solveKnown(t testing.TB, board, db string, flags ...string) solveResult {
	t.Helper()
	return knownResult(t, run(t, append([]string{"solve", board, "--db", db, "--json"}, flags...)...))
}

func statusOf(t testing.TB, db string) query.Status {
	t.Helper()
	return decode[query.Status](t, run(t, "status", "--db", db, "--json"))
}

// bytesUnder passes over files that go while it counts.
func bytesUnder(dir string) (total int64) {
	_ = filepath.Walk(dir, func(_ string, info os.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			total += info.Size()
		}
		return nil
	})
	return total
}

func TestKnownTotalsAndOpenings(t *testing.T) {
	openings := known.Openings()
	for _, box := range known.Boxes() {
		if box.Positions > 2e9 || testing.Short() && box.Positions > 3e6 {
			continue // make bench checks the rest
		}
		t.Run(box.String(), func(t *testing.T) {
			t.Parallel()
			db := newPath(t)
			got := solveKnown(t, box.String(), db)
			if want, listed := openings[box.Board]; listed && !slices.Equal(got.WinningMoves, want) || got.WinningMoves == nil {
				t.Errorf("got the openings %v, want %v", got.WinningMoves, want)
			}
			listed := decodeLines[query.Opening](t, run(t, "openings", "--db", db, "--json").expect(t, 0).stdout)
			if want := box.Rows*box.Cols - box.Rows*(box.Rows-1)/2; len(listed) != want {
				t.Errorf("got %d rectangles, want %d", len(listed), want)
			}
			for _, opening := range listed {
				if want, listed := openings[opening.Board]; listed && !slices.Equal(opening.WinningMoves, want) {
					t.Errorf("%v: got %v, want %v", opening.Board, opening.WinningMoves, want)
				}
			}
			if perP := float64(bytesUnder(db)) / float64(box.PPositions); box.PPositions > 3e6 && perP > 1.6 {
				t.Errorf("%.2f bytes a P-position", perP)
			}
		})
	}
}

func TestEveryPositionOfAStored8x10FollowsTheRules(t *testing.T) {
	t.Parallel()
	path := solved(t, "8x10", "--block-size", "300")
	if size := bytesUnder(path); size > 2e6 {
		t.Errorf("8x10 takes %d bytes", size)
	}
	db, err := store.Open(path)
	must(t, err)
	defer func() { must(t, db.Close()) }()
	solver := rules.Solver{}
	for i, position := range slices.Concat(rules.Positions(8, 10), rules.Positions(10, 8)) {
		if testing.Short() && i%100 != 0 {
			continue
		}
		moves, err := db.WinningMoves(position)
		want := solver.WinningMoves(position)
		if err != nil || !slices.EqualFunc(moves, want, func(m store.Move, cell [2]int) bool { return cell == [2]int{m.Row, m.Col} }) {
			t.Fatalf("%v: got %v, %v; want %v", position, moves, err, want)
		}
	}
}

func TestDigestIgnoresBlocksShardsAndThreads(t *testing.T) {
	for _, c := range []struct {
		board                      string
		blockSize, shards, threads int
	}{{"4x6", 1, 1, 1}, {"3x12", 2, 7, 3}, {"2x50", 20, 2, 2}, {"1x7", 1, 3, 2}, {"6x13", 100, 16, 8}, {"9x10", 1000, 3, 5}, {"12x12", 1 << 40, 1, 1}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			db := newPath(t)
			got := solveKnown(t, c.board, db, "--block-size", fmt.Sprint(c.blockSize), "--shards", fmt.Sprint(c.shards), "--threads", fmt.Sprint(c.threads))
			// A shard takes what is computed while the one before it is being sealed.
			shards := len(shardsOf(t, db))
			if got.BlocksComputed != got.Blocks || shards > c.shards || shards == 1 && c.shards > 1 && got.Blocks > 200 {
				t.Errorf("computed %d of %d blocks into %d shards", got.BlocksComputed, got.Blocks, shards)
			}
		})
	}
}

func TestAnswersComeInTheOrientationAskedFor(t *testing.T) {
	t.Parallel()
	for board, want := range map[string]string{"10x8": "[(6,5) (9,4)]", "8 by 10": "[(4,9) (5,6)]", "7x1": "[(2,1)]", "1×7": "[(1,2)]", "1X1": "[]"} {
		if got := solveKnown(t, board, newPath(t)); fmt.Sprint(got.WinningMoves) != want {
			t.Errorf("%s: got %v, want %s", board, got.WinningMoves, want)
		}
	}
}

func TestWideningComputesOnlyTheNewPart(t *testing.T) {
	t.Parallel()
	db := newPath(t)
	narrow := solveKnown(t, "8x8", db, "--block-size", "500")
	if wide := solveKnown(t, "10x8", db, "--block-size", "500"); wide.BlocksComputed != wide.Blocks-narrow.Blocks {
		t.Errorf("computed %d of %d blocks, with %d already there", wide.BlocksComputed, wide.Blocks, narrow.Blocks)
	}
	if status := statusOf(t, db); status.Cols != 10 || status.State != "done" || status.BlocksDone != status.Blocks || status.LayersDone != status.Layers {
		t.Errorf("got %+v", status)
	}
}

func TestABoardInsideTheBoxIsAnsweredWithoutSearching(t *testing.T) {
	t.Parallel()
	db := solved(t, "9x13")
	before := fingerprint(t, db)
	for _, board := range []string{"9x10", "8x10", "13x6", "8x8", "3x12", "4x5", "2x2", "7x1", "1x1"} {
		if got := solveKnown(t, board, db); got.BlocksComputed != 0 {
			t.Errorf("%s: computed %d blocks", board, got.BlocksComputed)
		}
	}
	if fingerprint(t, db) != before {
		t.Error("the database changed")
	}
}

func TestPlanAgreesWithSolveAndWritesNothing(t *testing.T) {
	t.Parallel()
	here := t.TempDir()
	before := fingerprint(t, here)
	plan := decode[map[string]any](t, runIn(t, here, "", "plan", "14x14", "--json"))
	huge := runIn(t, here, "", "plan", "30x30").expect(t, 0, "118,264,581,564,861,423", "too large for this machine")
	if fingerprint(t, here) != before || strings.Contains(huge.stdout, "too large") {
		t.Error("plan wrote something, or put its warning among the results")
	}
	got := solveKnown(t, "14x14", newPath(t))
	if plan["positions"] != float64(got.Positions) || plan["blocks"] != float64(got.Blocks) || plan["layers"] != float64(got.Layers) {
		t.Errorf("planned %v, solved %+v", plan, got)
	}
	for _, field := range []string{"disk_bytes", "memory_bytes", "cpu_seconds"} {
		if value, _ := plan[field].(float64); value <= 0 {
			t.Errorf("%s is %v", field, plan[field])
		}
	}
}
