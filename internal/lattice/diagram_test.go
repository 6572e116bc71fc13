package lattice

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest/rules"
)

// listed returns a box, and its positions from rank 1 on.
func listed(t *testing.T, board Board) (box *Box, positions []Position) {
	t.Helper()
	box, err := NewBox(board)
	if err != nil {
		t.Fatal(err)
	}
	if board.IsSolid() {
		for _, heights := range rules.Solids(board.Sides) {
			positions = append(positions, SolidOf(board.Sides[0], board.Sides[1], heights))
		}
		return box, positions
	}
	for _, rows := range slices.Concat(rules.UpTo(board.Cells), rules.Under(board.Position())) {
		positions = append(positions, rows)
	}
	return box, positions
}

func TestDiagramsRankInDictionaryOrder(t *testing.T) {
	for _, board := range []Board{
		{Cells: 1}, {Cells: 17}, {Rows: 4, Cols: 6}, BoardOf(Position{7, 4, 4, 1}),
		{Sides: Sides{1, 1, 1}}, {Sides: Sides{1, 4, 5}}, {Sides: Sides{2, 2, 7}}, {Sides: Sides{3, 3, 3}},
		{Sides: Sides{2, 4, 4}}, {Sides: Sides{4, 3, 2}}, {Sides: Sides{3, 1, 4}},
	} {
		box, positions := listed(t, board)
		if box.Positions() != uint64(len(positions)) || box.Root().Size != box.Ranks().Hi {
			t.Fatalf("%v: %d positions and a root of %d ranks, want %d positions", board, box.Positions(), box.Root().Size, len(positions))
		}
		walker := box.Walker()
		for i, p := range positions {
			rank := uint64(i + 1)
			ofWidth := box.OfWidth(p[0]).Overlaps(Range{rank, rank + 1})
			if box.Rank(p) != rank || !slices.Equal(walker.At(rank), p) || !slices.Equal(box.Unrank(rank), p) || !box.Fits(p) || !ofWidth {
				t.Fatalf("%v: %v has the rank %d, and %d is %v", board, p, box.Rank(p), rank, box.Unrank(rank))
			}
			bites := 0
			for chain := range box.Chains(p) {
				for height := range chain.Height {
					bites++
					move := box.Cut(chain.Index, height)
					if left := box.Unrank(chain.RankAfter(height)); !slices.Equal(left, p.Bite(move)) {
						t.Fatalf("%v: %v leaves %v of %v", board, move, left, p)
					}
				}
			}
			if bites != p.Cells() {
				t.Fatalf("%v: %v has %d bites", board, p, bites)
			}
		}
	}
}

func TestBoardsWithoutRowsCompare(t *testing.T) {
	box, longer, cells := Board{Sides: Sides{3, 4, 5}}, Board{Sides: Sides{3, 4, 9}}, Board{Cells: 12}
	for claim, holds := range map[string]bool{
		"a box widens":             box.SharesRanks(longer) && Wider(box, longer) == longer && longer.Capped(5) == box,
		"only along its last side": !box.SharesRanks(Board{Sides: Sides{3, 5, 5}}),
		"cells never widen":        cells.SharesRanks(cells) && !cells.SharesRanks(Board{Cells: 13}),
		"kinds share no ranks":     !box.SharesRanks(cells) && !cells.SharesRanks(Board{Rows: 1, Cols: 12}),
		"a box turns":              box.HoldsEitherWay(Board{Sides: Sides{5, 2, 4}}) && !box.Holds(Board{Sides: Sides{5, 2, 4}}),
		"dimensions keep apart":    !box.Holds(Board{Rows: 2, Cols: 2}) && !cells.Holds(Board{Sides: Sides{1, 1, 1}}),
		"cells hold rows":          cells.Holds(Board{Rows: 3, Cols: 4}) && !cells.Holds(BoardOf(Position{12, 1})),
		"rows hold cells":          Board{Rows: 12, Cols: 12}.Holds(cells) && !Board{Rows: 11, Cols: 99}.Holds(cells),
	} {
		if !holds {
			t.Errorf("it is false that %s", claim)
		}
	}
	const want = `[{"sides":[3,4,5]},{"cells":12},{"rows":2,"cols":3},[[2,1],[1,0]],[2,1],{"cell":[1,2,3]},{"row":1,"col":2}]`
	got, err := json.Marshal([]any{
		box, cells, Board{Rows: 2, Cols: 3}, SolidOf(2, 2, []int{2, 1, 1}), Position{2, 1},
		Move{Cell: [3]int{1, 2, 3}}, Move{Row: 1, Col: 2},
	})
	if err != nil || string(got) != want {
		t.Errorf("got %s and %v", got, err)
	}
}
