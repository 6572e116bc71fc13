package lattice

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"sort"
	"sync"

	"github.com/chomp-cluster/chomp/internal/failure"
)

// A Range is the ranks from Lo up to, but not including, Hi.
type Range struct {
	Lo uint64 `json:"lo"`
	Hi uint64 `json:"hi"`
}

func (r Range) String() string { return fmt.Sprintf("[%d, %d)", r.Lo, r.Hi) }

// Len returns the number of ranks in r.
func (r Range) Len() uint64 { return r.Hi - r.Lo }

// Overlaps reports whether r and other share a rank.
func (r Range) Overlaps(other Range) bool { return r.Lo < other.Hi && other.Lo < r.Hi }

// A Box numbers the positions under a board, in lexicographic order, so that every
// move lowers the rank. Rank 0 is the empty board. A rank does not depend on the
// columns that the position lacks: a Capped box is a prefix of the whole.
//
// Every box ranks by a diagram of tables. Under a rectangle or a shape, the sizes of those
// are one small array, which is quicker: Size, Terms, Limit, Slices, RankAfter and Cuts are
// only for such boards.
//
// A Box is immutable.
type Box struct {
	Board
	rows  Position
	sizes [][]uint64 // sizes[k][c+1] is Size(k, c), for c up to Limit(k)

	widthStarts []uint64 // the first rank of each width, and the end of the last
	root        func() *Table
}

// NewBox returns the box of a board, as it lies. It refuses a board whose ranks
// do not fit 63 bits.
func NewBox(board Board) (*Box, error) {
	if err := board.Check(); err != nil {
		return nil, err
	}
	if !board.HasRows() {
		return newDiagramBox(board)
	}
	box := &Box{Board: board, rows: board.Position(), sizes: [][]uint64{{0, 1}}}
	box.root = sync.OnceValue(func() *Table { return rowsDiagram(box.rows) })
	box.sizes = slices.Grow(box.sizes, board.Rows)
	for k := 1; k <= board.Rows; k++ {
		sizes := make([]uint64, box.rows[board.Rows-k]+2)
		for c := range len(sizes) - 1 {
			sizes[c+1] = sizes[c] + box.Size(k-1, c)
			if sizes[c+1] > math.MaxInt64 {
				return nil, overflow(board)
			}
		}
		box.sizes = append(box.sizes, sizes)
	}
	box.widthStarts = box.sizes[board.Rows]
	return box, nil
}

func newDiagramBox(board Board) (*Box, error) {
	starts, fit := widthStarts(board)
	if !fit {
		return nil, overflow(board)
	}
	return &Box{Board: board, widthStarts: starts, root: sync.OnceValue(func() *Table {
		switch {
		case board.Cells > 0:
			return cellsDiagram(board.Cells)
		case board.Sides[0] == 1:
			return rowsDiagram(slices.Repeat(Position{board.Sides[2]}, board.Sides[1]))
		}
		return solidDiagram(board.Sides)
	})}, nil
}

func overflow(board Board) error {
	if board.Shape == "" {
		return failure.Input("%v has about %s positions, and ranks overflow past 9.2e18 (2^63)", board, roughCount(board))
	}
	return failure.Input("%.80v has more than 9.2e18 (2^63) positions under it, and ranks overflow past that", board)
}

// Root returns the table of the whole box. The first call builds the diagram.
func (b *Box) Root() *Table { return b.root() }

// OfWidth returns the ranks of the positions whose first chain has exactly this height.
func (b *Box) OfWidth(width int) Range { return Range{b.widthStarts[width], b.widthStarts[width+1]} }

// Size returns the number of ways to fill the last k rows with at most c cells each,
// the empty one included: the length of a (k, c) table. Size(k, -1) is 0.
func (b *Box) Size(k, c int) uint64 {
	sizes := b.sizes[k]
	return sizes[min(c+1, len(sizes)-1)]
}

// Terms returns what a row adds to a rank for each length, up to one past its limit. The
// caller must not change it.
func (b *Box) Terms(row int) []uint64 { return b.sizes[b.Rows-row] }

// Limit returns the board's length in the first of its last k rows. A (k, c) table
// has no slice past it. Limit(0) is 0.
func (b *Box) Limit(k int) int { return len(b.sizes[k]) - 2 }

// Fits reports whether p lies under the board without being turned.
func (b *Box) Fits(p Position) bool {
	if !b.HasRows() {
		return b.Holds(BoardOf(p))
	}
	return b.rows.Holds(p)
}

// Ranks returns all ranks of the box.
func (b *Box) Ranks() Range { return Range{0, b.widthStarts[len(b.widthStarts)-1]} }

// Positions returns the number of positions. The empty board is not one.
func (b *Box) Positions() uint64 { return b.Ranks().Hi - 1 }

// Rank returns the rank of p, which must fit the box. Trailing zeros are allowed.
func (b *Box) Rank(p Position) uint64 {
	if !b.HasRows() {
		return b.Root().Clamp(b.heights(p))
	}
	var rank uint64
	for row, length := range p {
		rank += b.Size(b.Rows-row, length-1)
	}
	return rank
}

// RankAfter returns the rank of p with the rows from row on capped at length:
// what the bite (row+1, length+1) leaves.
func (b *Box) RankAfter(p Position, row, length int) uint64 {
	rank := b.Rank(p[:row])
	for ; row < len(p); row++ {
		rank += b.Size(b.Rows-row, min(p[row], length)-1)
	}
	return rank
}

// Cuts yields the rank that is left when a row of p is cut to 0 cells, to 1, and so
// on. above is the rank of the rows before it. On a tall position it is much quicker
// than RankAfter.
func (b *Box) Cuts(p Position, row int, above uint64) iter.Seq2[int, uint64] {
	return func(yield func(int, uint64) bool) {
		rank := above
		for length := 0; yield(length, rank) && length+1 < p[row]; length++ {
			for longer := row; longer < len(p) && p[longer] > length; longer++ {
				rank += b.Size(b.Rows-longer-1, length)
			}
		}
	}
}

// Unrank returns the position of a rank in the box.
func (b *Box) Unrank(rank uint64) Position { return b.Walker().At(rank) }

// A Walker turns ranks into positions. It is quickest when each rank is near
// the one before.
type Walker struct {
	box    *Box
	rows   Position
	starts []uint64 // starts[j] is the rank of rows[:j]
	tables []*Table // and tables[j] the ways to finish them, unless the board HasRows
	solid  Position
}

// Walker returns a new Walker over the box.
func (b *Box) Walker() *Walker {
	if !b.HasRows() {
		return &Walker{box: b, starts: []uint64{0}, tables: []*Table{b.Root()}}
	}
	return &Walker{box: b, rows: make(Position, b.Rows), starts: make([]uint64, b.Rows+1)}
}

// At returns the position of a rank. It is valid until the next call.
func (w *Walker) At(rank uint64) Position {
	if w.tables != nil {
		return w.descendTo(rank)
	}
	box := w.box
	row := box.Rows - 1
	for row > 0 && rank-w.starts[row] >= box.Size(box.Rows-row, w.rows[row-1]) {
		row--
	}
	for ; row < box.Rows; row++ {
		k, rest, longest := box.Rows-row, rank-w.starts[row], box.Cols
		if row > 0 {
			longest = min(w.rows[row-1], box.rows[row])
		}
		w.rows[row] = sort.Search(longest, func(c int) bool { return box.Size(k, c) > rest })
		w.starts[row+1] = w.starts[row] + box.Size(k, w.rows[row]-1)
	}
	return w.rows.Trimmed()
}

func (w *Walker) descendTo(rank uint64) Position {
	depth := len(w.rows)
	for depth > 0 && rank-w.starts[depth] >= w.tables[depth].Size {
		depth--
	}
	w.rows = w.rows[:depth]
	w.starts = w.starts[:depth+1]
	w.tables = w.tables[:depth+1]
	for table, start := w.tables[depth], w.starts[depth]; rank > start; {
		v := table.SliceAt(rank - start)
		start += table.Start(v)
		table = table.Slice(v)
		w.rows = append(w.rows, v)
		w.starts = append(w.starts, start)
		w.tables = append(w.tables, table)
	}
	if w.box.IsSolid() && rank > 0 {
		w.solid = appendSolid(w.solid[:0], w.box.Sides[0], w.box.Sides[1], w.rows)
		return w.solid
	}
	return w.rows.Trimmed()
}

// Mix is one P-position's share of a digest, which is the sum of Mix over the
// ranks modulo 2^64. It is the output step of SplitMix64.
func Mix(rank uint64) uint64 {
	z := rank + 0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}
