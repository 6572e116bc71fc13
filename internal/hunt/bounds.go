package hunt

import (
	"math/big"
	"sort"

	"github.com/chomp-cluster/chomp/internal/lattice"
)

// Bounds choose the boards of a hunt. One that is 0 bounds nothing, but there must be
// one on cells or on positions.
type Bounds struct {
	MaxCells, MinRows, MaxRows int
	MaxPositions               uint64
}

func (b Bounds) admits(board lattice.Board) bool {
	if board.Rows < b.MinRows || b.MaxRows > 0 && board.Rows > b.MaxRows || b.MaxCells > 0 && board.Rows*board.Cols > b.MaxCells {
		return false
	}
	if b.MaxPositions == 0 {
		return true
	}
	withEmpty := new(big.Int).Binomial(int64(board.Rows+board.Cols), int64(min(board.Rows, 64))) // more rows are past any bound too
	return withEmpty.IsUint64() && withEmpty.Uint64()-1 <= b.MaxPositions
}

// Boxes returns the widest board of each height that is within the bounds and has
// rows <= columns. They hold every other such board.
func (b Bounds) Boxes() (boxes []lattice.Board) {
	for rows := max(b.MinRows, 1); b.admits(lattice.Board{Rows: rows, Cols: rows}); rows++ {
		more := sort.Search(lattice.MaxSide-rows, func(n int) bool { return !b.admits(lattice.Board{Rows: rows, Cols: rows + n + 1}) })
		boxes = append(boxes, lattice.Board{Rows: rows, Cols: rows + more})
	}
	return boxes
}
