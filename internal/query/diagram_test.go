package query_test

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/chomptest/known"
	"github.com/chomp-cluster/chomp/internal/chomptest/rules"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
)

func solid(a, b, c int) lattice.Board { return lattice.Board{Sides: lattice.Sides{a, b, c}} }

func cellsByTheRules(solver *rules.SolidSolver, heights []int) []lattice.Move {
	moves := []lattice.Move{}
	for _, cell := range solver.WinningMoves(heights) {
		moves = append(moves, lattice.Move{Cell: cell})
	}
	return moves
}

func TestSolidsAreAnsweredInEveryOrientation(t *testing.T) {
	whole := solid(2, 3, 4)
	bothWays(t, solve(t, whole, nil), func(t *testing.T, db query.Database) {
		for _, turn := range lattice.Turns {
			sides := turn.Of(whole.Sides)
			solver, all := &rules.SolidSolver{Cols: sides[1]}, rules.Solids(sides)
			var positions []lattice.Position
			for _, heights := range all {
				positions = append(positions, lattice.SolidOf(sides[0], sides[1], heights))
			}
			for i, got := range chomptest.Value(db.Answer(t.Context(), positions)) {
				want := cellsByTheRules(solver, all[i])
				if got.Err != nil || !slices.Equal(got.WinningMoves, want) || !slices.Equal(got.Position, positions[i]) {
					t.Fatalf("%v: got %+v, want %v", positions[i], got, want)
				}
			}
		}
		flat := rules.Solver{}
		for _, p := range slices.Concat(rules.Positions(3, 4), rules.Positions(4, 3)) {
			if got := chomptest.Value(query.AnswerOne(t.Context(), db, p)); !slices.Equal(got.WinningMoves, movesByTheRules(flat, p)) {
				t.Fatalf("the rows %v: got %v", p, got.WinningMoves)
			}
		}
		line := chomptest.Value(query.Line(t.Context(), db, chomptest.Value(query.AnswerOne(t.Context(), db, whole.Position()))))
		if len(line)%2 != 0 || line[len(line)-1].Cell != [3]int{1, 1, 1} {
			t.Errorf("the second player does not take the poison in %v", line)
		}
		for want, p := range map[error]lattice.Position{
			failure.ErrNotSolved: solid(3, 3, 3).Position(), failure.ErrInput: lattice.SolidOf(2, 2, []int{2, 1, 1, 2}),
		} {
			if _, err := query.AnswerOne(t.Context(), db, p); !errors.Is(err, want) {
				t.Errorf("%v: got %v, want %v", p, err, want)
			}
		}
	})
}

func TestOpeningsOfBoardsWithoutRows(t *testing.T) {
	var boxes, rectangles int
	must(t, solve(t, solid(3, 3, 6), nil).Openings(t.Context(), 0, func(o query.Opening) error {
		boxes++
		heights := slices.Concat(o.Position().Heights()...)
		if want := cellsByTheRules(&rules.SolidSolver{Cols: o.Sides[1]}, heights); !slices.Equal(o.WinningMoves, want) {
			t.Errorf("%v: got %v, want %v", o.Board, o.WinningMoves, want)
		}
		return nil
	}))
	want := known.Openings()
	must(t, solve(t, lattice.Board{Cells: 60}, nil).Openings(t.Context(), 0, func(o query.Opening) error {
		rectangles++
		if !slices.Equal(o.WinningMoves, want[o.Board]) {
			t.Errorf("%v: got %v, want %v", o.Board, o.WinningMoves, want[o.Board])
		}
		return nil
	}))
	if boxes != 28 || rectangles != 134 {
		t.Errorf("there were %d boxes and %d rectangles", boxes, rectangles)
	}
}

func TestSelectionsByCellsFollowTheRules(t *testing.T) {
	solver, whole := rules.Solver{}, lattice.Board{Cells: 26}
	bothWays(t, solve(t, whole, nil), func(t *testing.T, db query.Database) {
		for _, p := range rules.UpTo(14) {
			if got := chomptest.Value(query.AnswerOne(t.Context(), db, p)); !slices.Equal(got.WinningMoves, movesByTheRules(solver, p)) {
				t.Fatalf("%v: got %v", p, got.WinningMoves)
			}
		}
		random := rand.New(rand.NewPCG(3, 4))
		shape := lattice.BoardOf(lattice.Position{12, 5, 5, 2, 1})
		for _, inner := range []lattice.Board{whole, {Cells: 17}, board(3, 8), board(6, 4), shape} {
			inside := rules.UpTo(inner.Cells)
			if inner.HasRows() {
				inside = rules.Under(inner.Position())
			}
			for i := range 8 {
				s := query.All(inner)
				if i > 0 {
					s.Pattern = randomPattern(random, inside)
				}
				matches := slices.DeleteFunc(slices.Clone(inside), func(p []int) bool { return !s.Pattern.Matches(p) })
				checkSelection(t, db, solver, s, query.ByCells, matches)
			}
		}
		either := slices.Concat(rules.Positions(3, 8), rules.Positions(8, 3))
		slices.SortFunc(either, slices.Compare)
		checkSelection(t, db, solver, query.All(board(3, 8)), query.ByCellsWithTransposes, slices.CompactFunc(either, slices.Equal))
	})
	checkSelection(t, solve(t, board(10, 11), nil), solver, query.All(lattice.Board{Cells: 10}), query.ByCells, rules.UpTo(10))
}

func TestCountsByCellsAreThePublicOnes(t *testing.T) {
	whole := lattice.Board{Cells: 70}
	got, err := counts(t.Context(), solve(t, whole, nil), whole, query.ByCells)
	if want := known.Sequence("A112470")[:whole.Cells]; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v and %v, want %v", got, err, want)
	}
}

func TestSelectionsOfSolidsFollowTheRules(t *testing.T) {
	bothWays(t, solve(t, solid(3, 3, 5), nil), func(t *testing.T, db query.Database) {
		for _, inner := range []lattice.Board{
			solid(3, 3, 5), solid(3, 3, 2), solid(2, 3, 5), solid(3, 2, 4), solid(5, 2, 3), solid(1, 4, 2),
		} {
			checkSolids(t, db, query.All(inner))
			checkSolids(t, db, query.Selection{Board: inner, Pattern: query.Pattern{Cells: query.Span{Least: 5, Most: 7}}})
		}
		rows := query.Selection{Board: solid(3, 3, 5), Pattern: query.LowerPattern(lattice.Position{1})}
		if err := db.Export(t.Context(), rows, nil); !errors.Is(err, failure.ErrInput) {
			t.Errorf("a pattern of rows: %v", err)
		}
	})
}

// checkSolids is checkSelection for three dimensions.
func checkSolids(t *testing.T, db query.Database, s query.Selection) {
	t.Helper()
	sides := s.Board.Sides
	solver := &rules.SolidSolver{Cols: sides[1]}
	var losers, exported []lattice.Position
	census, byMoves, gotByMoves := map[int]uint64{}, map[[2]int]uint64{}, map[[2]int]uint64{}
	for _, heights := range rules.Solids(sides) {
		p := lattice.SolidOf(sides[0], sides[1], heights)
		if !s.Pattern.IsAll() && !s.Pattern.Cells.Holds(p.Cells()) {
			continue
		}
		census[p.Cells()]++
		byMoves[[2]int{p.Cells(), len(solver.WinningMoves(heights))}]++
		if solver.IsP(heights) {
			losers = append(losers, p)
		}
	}
	must(t, db.Export(t.Context(), s, func(p lattice.Position) error {
		exported = append(exported, slices.Clone(p))
		return nil
	}))
	slices.SortFunc(exported, slices.Compare)
	for _, c := range chomptest.Value(moveCounts(t, db, s, query.ByCells)) {
		gotByMoves[[2]int{c.N, c.Moves}] = c.Positions
		if c.Example != nil && len(solver.WinningMoves(slices.Concat(c.Example.Heights()...))) != c.Moves {
			t.Errorf("%v: %v has not %d winning moves", s, c.Example, c.Moves)
		}
	}
	if !slices.EqualFunc(exported, losers, slices.Equal) || !maps.Equal(gotByMoves, byMoves) {
		t.Fatalf("%v: got %v and %v, want %v and %v", s, exported, gotByMoves, losers, byMoves)
	}
	gotCensus := chomptest.Value(query.Census(t.Context(), s, query.ByCells))
	must(t, db.Counts(t.Context(), s, query.ByCells, ignoreProgress, func(c query.Count) error {
		if c.PPositions != byMoves[[2]int{c.N, 0}] || gotCensus[c.N] != census[c.N] {
			t.Errorf("%v: got %+v of %d", s, c, gotCensus[c.N])
		}
		delete(census, c.N)
		return nil
	}))
	var widths int
	must(t, db.Counts(t.Context(), s, query.ByWidth, ignoreProgress, func(c query.Count) error {
		widths++
		within := slices.DeleteFunc(slices.Clone(losers), func(p lattice.Position) bool { return p[0] > c.N })
		if int(c.PPositions) != len(within) {
			t.Errorf("%v: got %+v by width, want %d", s, c, len(within))
		}
		return nil
	}))
	if len(census) > 0 || widths != sides[2] {
		t.Errorf("%v: %d widths, and the terms %v are missing", s, widths, census)
	}
}

func TestInnerBoardsHaveTheirOwnTotals(t *testing.T) {
	for whole, inside := range map[lattice.Board][]lattice.Board{
		solid(3, 4, 6): {solid(3, 4, 5), solid(6, 2, 3), solid(3, 3, 3), solid(1, 1, 1)},
		{Cells: 42}:    {{Cells: 41}, {Cells: 9}, board(7, 6), lattice.BoardOf(lattice.Position{20, 9, 9, 2})},
	} {
		db := solve(t, whole, nil)
		for _, inner := range inside {
			want := chomptest.Value(solve(t, inner.Wide(), nil).Totals(t.Context(), inner, nil))
			if got, err := db.Totals(t.Context(), inner, nil); err != nil || got != want {
				t.Errorf("%v in %v: got %+v and %v, want %+v", inner, whole, got, err, want)
			}
		}
	}
}

func TestUnfinishedBoxGivesOnlyWhatIsFinal(t *testing.T) {
	whole := solid(2, 3, 9)
	db := solve(t, whole, lattice.SolidOf(2, 3, []int{8, 4}))
	var boxes int
	err := db.Openings(t.Context(), 0, func(query.Opening) error {
		boxes++
		return nil
	})
	byWidth, errByWidth := counts(t.Context(), db, whole, query.ByWidth)
	byCells, errByCells := counts(t.Context(), db, whole, query.ByCells)
	_, errMoves := moveCounts(t, db, query.All(whole), query.ByCells)
	for _, err := range []error{err, errByWidth, errByCells, errMoves, db.Export(t.Context(), query.All(whole), nil)} {
		if !errors.Is(err, failure.ErrNotSolved) {
			t.Errorf("got %v, want not solved", err)
		}
	}
	if boxes != 29 || len(byWidth) != 7 || len(byCells) > 0 {
		t.Errorf("got %d boxes, %v by width and %v by cells", boxes, byWidth, byCells)
	}
}
