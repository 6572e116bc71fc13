package query

import (
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/compute"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/segment/isa"
)

// ranksOfOwnSearch returns the P ranks that a search of just this box finds in a range.
func ranksOfOwnSearch(t *testing.T, box *lattice.Box, piece lattice.Range) (all []uint64) {
	t.Helper()
	list, err := compute.Box(t.Context(), box, box.Positions())
	must(t, err)
	must(t, segment.NewCursor(t.Context(), list, isa.Best()).Each(piece, func(ranks []uint64) error {
		all = append(all, ranks...)
		return nil
	}))
	return all
}

// The boxes are large enough for reads to stop and go on inside tables and between them.
func TestAWalkReadsWhatItsOwnSearchFinds(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 11))
	for _, box := range []lattice.Board{board(13, 13), board(6, 40), board(3, 400)} {
		engine := solve(t, box, nil)
		boards := []lattice.Board{box, board(box.Rows-1, box.Cols), board(1, box.Cols), board(box.Rows-1, 1)}
		for range 8 {
			boards = append(boards, board(1+random.IntN(box.Rows), 1+random.IntN(box.Cols)))
		}
		for _, b := range boards {
			r, err := engine.walk(All(b))
			must(t, err)
			end := r.own.Ranks().Hi
			lo := random.Uint64N(end)
			for _, piece := range []lattice.Range{{Hi: end}, {Lo: lo, Hi: lo + 1 + random.Uint64N(end-lo)}} {
				var got []uint64
				must(t, engine.newWalker(t.Context(), r).eachRank(piece, func(ranks []uint64) error {
					got = append(got, ranks...)
					return nil
				}))
				if want := ranksOfOwnSearch(t, r.own, piece); !slices.Equal(got, want) {
					t.Errorf("%v of %v in %v: got %d ranks, want %d", piece, b, box, len(got), len(want))
				}
			}
		}
	}
}

// selections are some of each kind of board, with the box that holds them.
func selections() map[lattice.Board][]Selection {
	rows := func(text string) Pattern { return chomptest.Value(ParsePattern(text)) }
	solid := func(a, b, c int) lattice.Board { return lattice.Board{Sides: lattice.Sides{a, b, c}} }
	cells, shape := Pattern{Cells: Span{11, 17}}, lattice.BoardOf(lattice.Position{9, 6, 6, 2, 1})
	byCells := lattice.Board{Cells: 19}
	return map[lattice.Board][]Selection{
		board(6, 9): {
			All(board(6, 9)), All(shape), All(shape.Turned()), All(lattice.Board{Cells: 6}), {board(6, 9), cells},
			{board(6, 9), Pattern{Cells: Span{33, 50}}}, {board(6, 9), rows("?,7..8,?,2..5,...")}, {board(8, 5), rows("?,3..4,2,?,?,?,1")},
		},
		{Cells: 24}: {
			All(byCells), All(shape), {byCells, cells}, {byCells, rows("?,3..5,2,...")}, {byCells, rows("4..9,?,?")}, {board(4, 6), cells},
		},
		solid(3, 3, 4): {
			All(solid(3, 3, 4)), All(solid(3, 2, 4)), All(solid(3, 1, 4)), All(solid(1, 2, 3)), All(solid(4, 2, 2)), {solid(2, 3, 3), cells},
		},
	}
}

// The tests against the rules have boards so small that one list holds them.
func TestAWalkDoesNotDependOnItsListsOrPieces(t *testing.T) {
	for box, all := range selections() {
		engine := solve(t, box, nil)
		for _, s := range all {
			w := chomptest.Value(engine.walk(s))
			find := func(largestList, step uint64) (found [][2]uint64) {
				w.largestList = largestList
				stored, end := engine.newWalker(t.Context(), w), w.own.Ranks().Hi
				for lo := uint64(0); lo < end; lo += step {
					must(t, stored.each(lattice.Range{Lo: lo, Hi: min(lo+step, end)}, func(ranks []uint64, cells []int) error {
						for i, rank := range ranks {
							found = append(found, [2]uint64{rank, uint64(cells[i])})
						}
						return nil
					}))
				}
				return found
			}
			var want [][2]uint64
			for rank := uint64(1); rank < w.own.Ranks().Hi; rank++ {
				p := w.asAsked(w.own.Unrank(rank))
				matches := s.Pattern.cells().Holds(p.Cells()) && (p.IsSolid() || s.Pattern.Matches(p))
				if matches && chomptest.Value(engine.Outcome(t.Context(), p)) == P {
					want = append(want, [2]uint64{rank, uint64(p.Cells())})
				}
			}
			for _, sizes := range [][2]uint64{{1 << 13, 1 << 20}, {1, 1 << 20}, {1, 1}, {7, 50}, {200, 33}} {
				if got := find(sizes[0], sizes[1]); len(want) == 0 || !slices.Equal(got, want) {
					t.Errorf("%v in %v, by %v: got %v, want %v", s, box, sizes, got, want)
				}
			}
		}
	}
}

func TestTotalsReportEveryRankOnce(t *testing.T) {
	engine := solve(t, board(6, 20), nil)
	for _, b := range []lattice.Board{board(6, 20), board(6, 17), board(5, 20), board(1, 1)} {
		var passed atomic.Uint64
		totals, err := engine.Totals(t.Context(), b, func(n uint64) { passed.Add(n) })
		if err != nil || passed.Load() != totals.Positions+1 {
			t.Errorf("%v: passed %d ranks of %+v, %v", b, passed.Load(), totals, err)
		}
	}
}
