package lattice

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/chomp-cluster/chomp/internal/failure"
)

// A Board is the chocolate before the first bite: a rectangle, or any other position,
// of which Rows and Cols are then only the bounds. Or it is a box of three dimensions, or
// stands for all positions of at most so many cells. Those have only Sides or only Cells.
// Equal boards compare equal.
type Board struct {
	Rows  int   `json:"rows,omitempty"`
	Cols  int   `json:"cols,omitempty"`
	Shape Shape `json:"shape,omitempty"` // empty for a rectangle
	Sides Sides `json:"sides,omitzero"`
	Cells int   `json:"cells,omitempty"`
}

// A Shape is row lengths in a form that can be compared: 4 bytes each, big-endian.
// In JSON it is a list.
type Shape string

func shapeOf(p Position) Shape {
	packed := make([]byte, 0, 4*len(p))
	for _, length := range p {
		packed = binary.BigEndian.AppendUint32(packed, uint32(length))
	}
	return Shape(packed)
}

// Position returns the row lengths.
func (s Shape) Position() Position {
	p := slices.Grow(Position(nil), len(s)/4)
	for row := range slices.Chunk([]byte(s), 4) {
		p = append(p, int(binary.BigEndian.Uint32(row)))
	}
	return p
}

// MarshalJSON writes the list of row lengths.
func (s Shape) MarshalJSON() ([]byte, error) { return fmt.Appendf(nil, "[%v]", s.Position()), nil }

// UnmarshalJSON reads the list of row lengths. It does not check them.
func (s *Shape) UnmarshalJSON(text []byte) error {
	var p Position
	for number := range strings.SplitSeq(strings.Trim(string(text), "[]"), ",") {
		length, err := strconv.ParseUint(strings.TrimSpace(number), 10, 31)
		if err != nil {
			return fmt.Errorf("a shape is a list of row lengths: %w", err)
		}
		p = append(p, int(length))
	}
	*s = shapeOf(p)
	return nil
}

// BoardOf returns the board that starts as p, or the smallest box that holds a solid.
func BoardOf(p Position) Board {
	board := p.Bounds()
	if !p.IsSolid() && slices.ContainsFunc(p, func(length int) bool { return length != board.Cols }) {
		board.Shape = shapeOf(p)
	}
	return board
}

// Check refuses a board that is malformed, as one from a file or a link may be.
func (b Board) Check() error {
	if !b.HasRows() {
		return b.checkDiagram()
	}
	if min(b.Rows, b.Cols) < 1 || max(b.Rows, b.Cols) > MaxSide {
		return failure.Input("board %.80v: each side must be from 1 to %d", b, MaxSide)
	}
	rows := b.Position()
	falling := slices.IsSortedFunc(rows, func(above, below int) int { return below - above })
	if !falling || BoardOf(rows.Trimmed()) != b {
		return failure.Input("the rows %.80v are not a shape within %dx%d", b, b.Rows, b.Cols)
	}
	return nil
}

func (b Board) checkDiagram() error {
	switch {
	case b != Board{Sides: b.Sides} && b != Board{Cells: b.Cells}:
		return failure.Input("a board has rows and columns, or three sides, or a number of cells, and only one of those")
	case b.IsSolid() && (slices.Min(b.Sides[:]) < 1 || slices.Max(b.Sides[:]) > MaxSide):
		return failure.Input("board %v: each side must be from 1 to %d", b, MaxSide)
	case b.Cells < 0 || b.Cells > MaxSide:
		return failure.Input("board %v: the cells must be from 1 to %d", b, MaxSide)
	}
	return nil
}

// IsNone reports whether b is the zero Board, which stands for none given.
func (b Board) IsNone() bool { return b == Board{} }

// HasRows reports whether b is a rectangle or a shape.
func (b Board) HasRows() bool { return !b.IsSolid() && b.Cells == 0 }

// IsSolid reports whether b has three dimensions.
func (b Board) IsSolid() bool { return b.Sides != Sides{} }

// IsRectangle reports whether b has rows, and all are equal.
func (b Board) IsRectangle() bool { return b.Shape == "" && b.HasRows() }

// Width returns the most cells that the first chain of a position can have.
func (b Board) Width() int { return max(b.Cols, b.Sides[2], b.Cells) }

// MostCells returns the cells of the largest position.
func (b Board) MostCells() int {
	if b.HasRows() {
		return b.Position().Cells()
	}
	return b.Cells + b.Sides.Cells()
}

func (b Board) String() string {
	switch {
	case b.IsSolid():
		return b.Sides.String()
	case b.Cells != 0:
		return fmt.Sprintf("cells:%d", b.Cells)
	case b.IsRectangle():
		return fmt.Sprintf("%dx%d", b.Rows, b.Cols)
	}
	return b.Position().Short()
}

// Position returns the position before the first bite. A board by cells has none.
func (b Board) Position() Position {
	if b.IsSolid() {
		return SolidOf(b.Sides[0], b.Sides[1], slices.Repeat([]int{b.Sides[2]}, b.Sides[0]*b.Sides[1]))
	} else if b.IsRectangle() {
		return slices.Repeat(Position{b.Cols}, b.Rows)
	}
	return b.Shape.Position()
}

// RowLengths returns the Position of a board that HasRows, and otherwise nil.
func (b Board) RowLengths() Position {
	if !b.HasRows() {
		return nil
	}
	return b.Position()
}

// Turned returns b with rows and columns exchanged, if it HasRows.
func (b Board) Turned() Board {
	if !b.HasRows() {
		return b
	} else if b.IsRectangle() {
		return Board{Rows: b.Cols, Cols: b.Rows}
	}
	return BoardOf(b.Position().Transpose())
}

// Wide returns b turned so that Rows <= Cols. If they are equal, it is the way
// round that has the longer row where the two first differ. Three sides are put in rising order.
func (b Board) Wide() Board {
	if !b.HasRows() {
		b.Sides = b.Sides.Sorted()
		return b
	} else if b.Rows < b.Cols {
		return b
	}
	turned := b.Turned()
	if b.Rows > b.Cols || turned.Shape > b.Shape {
		return turned
	}
	return b
}

// Holds reports whether other lies under b without being turned. Boards of two and of
// three dimensions never hold each other.
func (b Board) Holds(other Board) bool {
	switch {
	case b.IsSolid() || other.IsSolid():
		return b.IsSolid() && other.IsSolid() && b.Sides.Holds(other.Sides)
	case b.Cells > 0:
		return other.MostCells() <= b.Cells
	case other.Cells > 0:
		return other.Cells <= b.Rows && b.Holds(BoardOf(other.Envelope()))
	}
	bounded := other.Rows <= b.Rows && other.Cols <= b.Cols
	return bounded && (b.IsRectangle() || b.Position().Holds(other.Position()))
}

// Envelope returns the least position that holds all those of a board of two dimensions.
func (b Board) Envelope() Position {
	if b.HasRows() {
		return b.Position()
	}
	rows := make(Position, b.Cells)
	for row := range rows {
		rows[row] = b.Cells / (row + 1)
	}
	return rows
}

// HoldsEitherWay reports whether other lies under b as it is, or turned.
func (b Board) HoldsEitherWay(other Board) bool {
	if b.IsSolid() {
		return b.Wide().Holds(other.Wide())
	}
	return b.Holds(other) || b.Holds(other.Turned())
}

// Capped returns the first cols columns of b. Their ranks are a prefix of b's. In three
// dimensions it caps the height. A board by cells has no prefix that is a board, and stays whole.
func (b Board) Capped(cols int) Board {
	if !b.HasRows() {
		b.Sides[2] = min(b.Sides[2], cols)
		return b
	} else if b.IsRectangle() || cols == 0 {
		return Board{Rows: b.Rows, Cols: min(b.Cols, cols)}
	}
	return BoardOf(b.Position().Bite(Move{Row: 1, Col: cols + 1}))
}

// SharesRanks reports whether one of two boards is the other Capped, so that a rank
// means the same in both.
func (b Board) SharesRanks(other Board) bool {
	return b.Capped(other.Width()) == other.Capped(b.Width())
}

// Wider returns the wider of two boards that share their ranks.
func Wider(a, b Board) Board {
	if b.Width() > a.Width() {
		return b
	}
	return a
}
