package query_test

import (
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest/rules"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/rpc"
)

// eachShape tests some small shapes, through the engine and over gRPC.
func eachShape(t *testing.T, test func(t *testing.T, shape lattice.Board, db query.Database)) {
	random := rand.New(rand.NewPCG(12, 13))
	shapes := []lattice.Position{{9, 2, 2, 2, 2}, {8, 7, 3, 3, 3, 3, 1}, {7, 1, 1, 1, 1}}
	for range 12 {
		shapes = append(shapes, rules.RandomShape(random, 7, 8))
	}
	for _, rows := range shapes {
		shape := lattice.BoardOf(rows).Wide()
		bothWays(t, solve(t, shape, nil), func(t *testing.T, db query.Database) { test(t, shape, db) })
	}
}

func movesByTheRules(solver rules.Solver, p lattice.Position) []lattice.Move {
	return rpc.Map(solver.WinningMoves(p), func(m [2]int) lattice.Move { return lattice.Move{Row: m[0], Col: m[1]} })
}

func TestAShapeAnswersForWhatLiesUnderItEitherWayAndNothingElse(t *testing.T) {
	solver := rules.Solver{}
	positions := rpc.Map(rules.Under([]int{9, 7, 4, 4, 3, 3, 1, 1}), func(p []int) lattice.Position { return p })
	eachShape(t, func(t *testing.T, shape lattice.Board, db query.Database) {
		results, err := db.Answer(t.Context(), positions)
		must(t, err)
		for i, p := range positions {
			under := shape.Position().Holds(p) || shape.Position().Holds(p.Transpose())
			if got := results[i]; under && (got.Err != nil || !slices.Equal(got.WinningMoves, movesByTheRules(solver, p))) ||
				!under && !errors.Is(got.Err, failure.ErrNotSolved) {
				t.Fatalf("%v in %v: got %+v", p, shape, got)
			}
		}

		var got, want []query.Opening
		must(t, db.Openings(t.Context(), 0, func(o query.Opening) error {
			got = append(got, o)
			return nil
		}))
		for i := range 81 {
			if b := board(i/9+1, i%9+1); b.Rows <= b.Cols && shape.HoldsEitherWay(b) {
				want = append(want, query.Opening{Board: b, WinningMoves: movesByTheRules(solver, b.Position())})
			}
		}
		status, err := db.Status(t.Context())
		if !reflect.DeepEqual(got, want) || err != nil || status.Board != shape {
			t.Errorf("%v (%v, %v): got the openings %v, want %v", shape, status.Board, err, got, want)
		}
	})
}

func TestCountsAndExportFollowTheRulesUnderAShape(t *testing.T) {
	solver, random := rules.Solver{}, rand.New(rand.NewPCG(14, 15))
	eachShape(t, func(t *testing.T, shape lattice.Board, db query.Database) {
		under := rules.Under(shape.Position())
		parts := []lattice.Board{shape}
		for range 5 {
			part := lattice.BoardOf(under[random.IntN(len(under))])
			parts = append(parts, part, part.Turned())
		}
		for _, b := range parts {
			own := slices.DeleteFunc(rules.Under(b.Position()), func(p []int) bool { return !solver.IsP(p) })
			got, err := export(t.Context(), db, b)
			if !shape.Holds(b) {
				slices.SortFunc(got, slices.Compare)
			}
			if err != nil || !reflect.DeepEqual(got, own) {
				t.Errorf("export of %v in %v: got %v, %v, want %v", b, shape, got, err, own)
			}
			rows := b.Position()
			if len(rows) >= 2 {
				lower := rows[2:].Bite(lattice.Move{Row: 1, Col: 1 + random.IntN(4)})
				want := slices.DeleteFunc(slices.Clone(own), func(p []int) bool { return !slices.Equal(p[min(2, len(p)):], lower) })
				if got, err := exportLower(t, db, b, lower); err != nil || !slices.EqualFunc(got, want, slices.Equal) {
					t.Errorf("%v in %v, above %v: got %v, %v, want %v", b, shape, lower, got, err, want)
				}
			}
			cells := rows.Cells()
			want := map[query.Measure][]uint64{query.ByWidth: make([]uint64, b.Cols), query.ByCells: make([]uint64, cells), query.ByCellsWithTransposes: make([]uint64, cells)}
			for _, each := range own {
				p := lattice.Position(each)
				want[query.ByCells][p.Cells()-1]++
				want[query.ByCellsWithTransposes][p.Cells()-1]++
				if !b.Position().Holds(p.Transpose()) {
					want[query.ByCellsWithTransposes][p.Cells()-1]++
				}
				for n := p[0]; n <= b.Cols; n++ {
					want[query.ByWidth][n-1]++
				}
			}
			for by, terms := range want {
				if got, err := counts(t.Context(), db, b, by); err != nil || !slices.Equal(got, terms) {
					t.Errorf("%v in %v by %s: got %v, %v, want %v", b, shape, by, got, err, terms)
				}
			}
		}
		if around := board(shape.Rows, shape.Cols); around != shape {
			if _, err := export(t.Context(), db, around); !errors.Is(err, failure.ErrNotSolved) {
				t.Errorf("export of %v from %v: got %v", around, shape, err)
			}
		}
	})
}

func TestCountsAreCompleteUpToTheSmallestMisfit(t *testing.T) {
	random, all := rand.New(rand.NewPCG(16, 17)), rules.Positions(7, 7)
	for range 100 {
		shape := lattice.Position(rules.RandomShape(random, 6, 6))
		plain, turned := 99, 99
		for _, rows := range all {
			p := lattice.Position(rows)
			if !shape.Holds(p) {
				plain = min(plain, p.Cells()-1)
			}
			if !shape.Holds(p) && !shape.Holds(p.Transpose()) {
				turned = min(turned, p.Cells()-1)
			}
		}
		b := lattice.BoardOf(shape)
		if query.ByCells.CompleteTo(query.All(b)) != plain || query.ByCellsWithTransposes.CompleteTo(query.All(b)) != turned {
			t.Errorf("%v: got %d and %d, want %d and %d", b, query.ByCells.CompleteTo(query.All(b)), query.ByCellsWithTransposes.CompleteTo(query.All(b)), plain, turned)
		}
	}
}

// The larger shapes have tables that are too long for one look-up.
func TestAShapeHasTheSameTotalsInAnyDatabase(t *testing.T) {
	random := rand.New(rand.NewPCG(18, 19))
	for _, rows := range []lattice.Position{{9, 2, 2, 2, 2}, {14, 14, 11, 9, 9, 8, 8, 5, 5, 5, 3, 2}, {200, 150, 20, 20}, slices.Repeat(lattice.Position{11}, 10)} {
		engine := solve(t, lattice.BoardOf(rows), nil)
		for range 12 {
			part := lattice.BoardOf(engine.Box().Unrank(1 + random.Uint64N(engine.Box().Positions()>>random.IntN(4))))
			want, err := solve(t, part.Wide(), nil).Totals(t.Context(), part, nil)
			must(t, err)
			if got, err := engine.Totals(t.Context(), part.Turned(), nil); err != nil || got != want {
				t.Errorf("%v in %v: got %+v, %v, want %+v", part, rows, got, err, want)
			}
		}
	}
}
