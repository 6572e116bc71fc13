package query_test

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/chomptest/known"
	"github.com/chomp-cluster/chomp/internal/chomptest/rules"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
)

func ignoreProgress(uint64) {}

// randomPattern has a match under the shape.
func randomPattern(random *rand.Rand, under [][]int) query.Pattern {
	match := lattice.Position(under[random.IntN(len(under))])
	rows := random.IntN(len(match) + 2)
	p := query.Pattern{Closed: rows >= len(match) && random.IntN(3) > 0}
	for _, length := range append(slices.Clone(match), 0)[:rows] {
		around := query.Span{Least: max(length-random.IntN(3), 0), Most: length + random.IntN(3)}
		p.Rows = append(p.Rows, []query.Span{query.AnyLength, {Least: length, Most: length}, around}[random.IntN(3)])
	}
	if random.IntN(3) == 0 {
		p.Cells = query.Span{Least: max(match.Cells()-random.IntN(5), 0), Most: match.Cells() + random.IntN(5)}
	}
	return p
}

func moveCounts(t *testing.T, db query.Database, s query.Selection, by query.Measure) (all []query.MoveCount, err error) {
	err = db.MoveCounts(t.Context(), s, by, ignoreProgress, func(c query.MoveCount) error {
		all = append(all, c)
		return nil
	})
	return all, err
}

// checkSelection holds every answer about a selection against the positions that it should have.
func checkSelection(t *testing.T, db query.Database, solver rules.Solver, s query.Selection, by query.Measure, positions [][]int) {
	t.Helper()
	var losers [][]int
	census, losersByCells, byMoves, fewestCells := map[int]uint64{}, map[int]uint64{}, map[[2]int]uint64{}, map[int]int{}
	for _, p := range positions {
		cells, moves := lattice.Position(p).Cells(), len(solver.WinningMoves(p))
		census[cells]++
		byMoves[[2]int{cells, moves}]++
		if fewest, seen := fewestCells[moves]; !seen || cells < fewest {
			fewestCells[moves] = cells
		}
		if moves == 0 {
			losers = append(losers, p)
			losersByCells[cells]++
		}
	}

	gotCensus := chomptest.Value(query.Census(t.Context(), s, by))
	must(t, db.Counts(t.Context(), s, by, ignoreProgress, func(c query.Count) error {
		if c.PPositions != losersByCells[c.N] || gotCensus[c.N] != census[c.N] {
			t.Fatalf("%v: got %+v of %d, want %d of %d", s, c, gotCensus[c.N], losersByCells[c.N], census[c.N])
		}
		delete(census, c.N)
		return nil
	}))
	if len(census) > 0 {
		t.Fatalf("%v: the terms %v are missing", s, census)
	}

	gotByMoves, gotFewest := map[[2]int]uint64{}, map[int]int{}
	for _, c := range chomptest.Value(moveCounts(t, db, s, by)) {
		gotByMoves[[2]int{c.N, c.Moves}] = c.Positions
		selected := slices.ContainsFunc(positions, func(p []int) bool { return slices.Equal(p, c.Example) })
		if selected && len(solver.WinningMoves(c.Example)) == c.Moves {
			gotFewest[c.Moves] = c.Example.Cells()
		}
	}
	if !maps.Equal(gotByMoves, byMoves) || !maps.Equal(gotFewest, fewestCells) {
		t.Fatalf("%v: got %v with examples of %v cells, want %v and %v", s, gotByMoves, gotFewest, byMoves, fewestCells)
	}
	if by == query.ByCellsWithTransposes {
		return
	}

	var exported [][]int
	must(t, db.Export(t.Context(), s, func(p lattice.Position) error {
		exported = append(exported, slices.Clone(p))
		return nil
	}))
	slices.SortFunc(exported, slices.Compare)
	if !slices.EqualFunc(exported, losers, slices.Equal) {
		t.Fatalf("%v: got %v, want %v", s, exported, losers)
	}
	must(t, db.Counts(t.Context(), s, query.ByWidth, ignoreProgress, func(c query.Count) error {
		within := slices.DeleteFunc(slices.Clone(losers), func(p []int) bool { return p[0] > c.N })
		if int(c.PPositions) != len(within) {
			t.Fatalf("%v: got %+v by width, want %d", s, c, len(within))
		}
		return nil
	}))
}

func TestSelectionsFollowTheRules(t *testing.T) {
	solver := rules.Solver{}
	for _, whole := range []lattice.Board{board(6, 8), board(3, 24), lattice.BoardOf(lattice.Position{14, 9, 5, 5, 3, 1, 1, 1})} {
		bothWays(t, solve(t, whole, nil), func(t *testing.T, db query.Database) {
			random := rand.New(rand.NewPCG(1, 2))
			inside := rules.Under(whole.Position())
			for i := range 120 {
				s := query.All(whole)
				if i%2 == 1 {
					s.Board = lattice.BoardOf(inside[random.IntN(len(inside))])
				}
				if i%3 == 2 {
					s.Board = s.Board.Turned()
				}
				under := rules.Under(s.Board.Position())
				if i > 5 {
					s.Pattern = randomPattern(random, under)
				}
				matches := slices.DeleteFunc(under, func(p []int) bool { return !s.Pattern.Matches(p) })
				checkSelection(t, db, solver, s, query.ByCells, matches)
				if len(s.Pattern.Rows) > 0 {
					continue
				}
				for _, p := range matches {
					if turned := lattice.Position(p).Transpose(); !s.Board.Position().Holds(turned) {
						matches = append(matches, turned)
					}
				}
				checkSelection(t, db, solver, s, query.ByCellsWithTransposes, matches)
			}
		})
	}
}

func TestAPatternIsCompleteUntilItsFirstMatchIsLeftOut(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	larger := rules.Positions(6, 7)
	for range 200 {
		s := query.All(lattice.BoardOf(rules.RandomShape(random, 4, 5)))
		s.Pattern = randomPattern(random, rules.Under(s.Board.Position()))
		s.Pattern.Cells = query.Span{}
		want := 1000 // for no limit
		for _, p := range larger {
			if s.Pattern.Matches(p) && !s.Board.Position().Holds(p) {
				want = min(want, lattice.Position(p).Cells()-1)
			}
		}
		if got := min(query.ByCells.CompleteTo(s), 1000); got != want {
			t.Fatalf("%v: got %d, want %d", s, got, want)
		}
	}
}

func TestParsePattern(t *testing.T) {
	for text, c := range map[string]struct{ match, other lattice.Position }{
		"?,10,3..8,5":  {lattice.Position{12, 10, 8, 5}, lattice.Position{12, 10, 8, 5, 1}},
		"5, ?":         {lattice.Position{5}, lattice.Position{5, 1, 1}},
		"5,...":        {lattice.Position{5, 1, 1}, lattice.Position{4}},
		"'?^2,1..2^2'": {lattice.Position{3, 2, 2, 1}, lattice.Position{3, 2, 2}},
	} {
		if p := chomptest.Value(query.ParsePattern(text)); !p.Matches(c.match) || p.Matches(c.other) {
			t.Errorf("%s should match %v, and not %v", text, c.match, c.other)
		}
	}
	for text, cause := range map[string]string{
		"": "row 1", "5,,3": "row 2", "5,*": "row 2", "8..3": "backwards", "3,5": "must not rise", "0": "poison",
		"...,5": "row 1", "5,3...": "row 2", "3-8": "row 1", "?^1000000,?": "more than",
	} {
		_, err := query.ParsePattern(text)
		if !errors.Is(err, failure.ErrInput) || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), "'?,10,3..8,5'") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestKnownCountsByMoves(t *testing.T) {
	for b, want := range known.MoveCounts() {
		got := make([]known.MoveCount, len(want))
		for _, c := range chomptest.Value(moveCounts(t, solve(t, b, nil), query.All(b), query.ByCells)) {
			got[c.Moves].Positions += c.Positions
			got[c.Moves].FewestCells += c.Example.Cells()
		}
		if !slices.Equal(got, want) {
			t.Errorf("%v: got %v, want %v", b, got, want)
		}
	}
}

func TestMovesOfAnUnfinishedSearchAreCountedOnlyWhereItIsSolved(t *testing.T) {
	bothWays(t, solve(t, board(4, 9), lattice.Position{9, 9, 9}), func(t *testing.T, db query.Database) {
		if got, err := moveCounts(t, db, query.All(board(4, 9)), query.ByCells); got != nil || !errors.Is(err, failure.ErrNotSolved) {
			t.Errorf("got %v, %v", got, err)
		}
		narrow := query.Selection{Board: board(4, 9), Pattern: chomptest.Value(query.ParsePattern("1..8,..."))}
		checkSelection(t, db, rules.Solver{}, narrow, query.ByCells, rules.Positions(4, 8))
	})
}
