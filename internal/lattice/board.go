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
// of which Rows and Cols are then only the bounds. Equal boards compare equal.
type Board struct {
	Rows  int   `json:"rows"`
	Cols  int   `json:"cols"`
	Shape Shape `json:"shape,omitempty"` // empty for a rectangle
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

// BoardOf returns the board that starts as p.
func BoardOf(p Position) Board {
	board := p.Bounds()
	if slices.ContainsFunc(p, func(length int) bool { return length != board.Cols }) {
		board.Shape = shapeOf(p)
	}
	return board
}

// Check refuses a board that is malformed, as one from a file or a link may be.
func (b Board) Check() error {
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

// IsRectangle reports whether all rows are equal.
func (b Board) IsRectangle() bool { return b.Shape == "" }

func (b Board) String() string {
	if b.IsRectangle() {
		return fmt.Sprintf("%dx%d", b.Rows, b.Cols)
	}
	return b.Position().Short()
}

// Position returns the position before the first bite.
func (b Board) Position() Position {
	if b.IsRectangle() {
		return slices.Repeat(Position{b.Cols}, b.Rows)
	}
	return b.Shape.Position()
}

// Turned returns b with rows and columns exchanged.
func (b Board) Turned() Board {
	if b.IsRectangle() {
		return Board{Rows: b.Cols, Cols: b.Rows}
	}
	return BoardOf(b.Position().Transpose())
}

// Wide returns b turned so that Rows <= Cols. If they are equal, it is the way
// round that has the longer row where the two first differ.
func (b Board) Wide() Board {
	if b.Rows < b.Cols {
		return b
	}
	turned := b.Turned()
	if b.Rows > b.Cols || turned.Shape > b.Shape {
		return turned
	}
	return b
}

// Holds reports whether other lies under b without being turned.
func (b Board) Holds(other Board) bool {
	bounded := other.Rows <= b.Rows && other.Cols <= b.Cols
	return bounded && (b.IsRectangle() || b.Position().Holds(other.Position()))
}

// HoldsEitherWay reports whether other lies under b as it is, or turned.
func (b Board) HoldsEitherWay(other Board) bool { return b.Holds(other) || b.Holds(other.Turned()) }

// Capped returns the first cols columns of b. Their ranks are a prefix of b's.
func (b Board) Capped(cols int) Board {
	if b.IsRectangle() || cols == 0 {
		return Board{Rows: b.Rows, Cols: min(b.Cols, cols)}
	}
	return BoardOf(b.Position().Bite(Move{1, cols + 1}))
}

// SharesRanks reports whether one of two boards is the other Capped, so that a rank
// means the same in both.
func (b Board) SharesRanks(other Board) bool { return b.Capped(other.Cols) == other.Capped(b.Cols) }

// Wider returns the wider of two boards that share their ranks.
func Wider(a, b Board) Board {
	if b.Cols > a.Cols {
		return b
	}
	return a
}
