// Package lattice holds the rules of Chomp and the geometry of its search:
// positions and moves, their ranks in a box, and the blocks and antichain
// layers that a plan cuts the box into. It does no I/O.
package lattice

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// MaxSide is the most rows or columns that a board or position may have.
const MaxSide = 1_000_000

// A Move is the bitten cell, counted from 1. The poison is (1,1). In three dimensions it
// has only Cell: the row and column of the base, and the height.
type Move struct {
	Row  int    `json:"row,omitempty"`
	Col  int    `json:"col,omitempty"`
	Cell [3]int `json:"cell,omitzero"`
}

// IsSolid reports whether m has three dimensions.
func (m Move) IsSolid() bool { return m.Cell[0] != 0 }

func (m Move) String() string {
	if m.IsSolid() {
		return fmt.Sprintf("(%d,%d,%d)", m.Cell[0], m.Cell[1], m.Cell[2])
	}
	return fmt.Sprintf("(%d,%d)", m.Row, m.Col)
}

// Transposed returns moves as they lie on the transposed position, sorted by
// row and then column.
func Transposed(moves []Move) []Move {
	turned := make([]Move, len(moves))
	for i, m := range moves {
		turned[i] = Move{Row: m.Col, Col: m.Row}
	}
	slices.SortFunc(turned, func(a, b Move) int {
		if a.Row != b.Row {
			return a.Row - b.Row
		}
		return a.Col - b.Col
	})
	return turned
}

// A Position is a list of row lengths that never rise, the poison's row first.
// It has no trailing zeros.
//
// Or it is a solid, from SolidOf: the heights of the columns over a base, zeros included.
// Holds, Union, Transpose, Has and Moves are not for those.
type Position []int

// MarshalJSON writes a list of row lengths, or a solid's list of lists.
func (p Position) MarshalJSON() ([]byte, error) {
	if p.IsSolid() {
		return json.Marshal(p.Heights())
	}
	text := append(make([]byte, 0, 4*len(p)+2), '[')
	for row, length := range p {
		if row > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendInt(text, int64(length), 10)
	}
	return append(text, ']'), nil
}

func (p Position) String() string {
	if p.IsSolid() {
		return p.solidText(Position.String)
	}
	rows := make([]string, len(p))
	for i, length := range p {
		rows[i] = strconv.Itoa(length)
	}
	return strings.Join(rows, ",")
}

// LongestPlainRun is the most equal rows that are easy to count by eye.
const LongestPlainRun = 10

// Short is String with a long run of equal rows as 5^40.
func (p Position) Short() string {
	if p.IsSolid() {
		return p.solidText(Position.Short)
	}
	var terms []string
	for len(p) > 0 {
		run := 1
		for run < len(p) && p[run] == p[0] {
			run++
		}
		if run > LongestPlainRun {
			terms = append(terms, fmt.Sprintf("%d^%d", p[0], run))
		} else {
			terms = append(terms, p[:run].String())
		}
		p = p[run:]
	}
	return strings.Join(terms, ",")
}

// Holds reports whether other lies under p: whether p has all its cells.
func (p Position) Holds(other Position) bool {
	if len(other) > len(p) {
		return false
	}
	for row, length := range other {
		if length > p[row] {
			return false
		}
	}
	return true
}

// Union returns the least position that holds both p and other.
func (p Position) Union(other Position) Position {
	union := slices.Concat(p, other[min(len(p), len(other)):])
	for row, length := range other {
		union[row] = max(union[row], length)
	}
	return union
}

// Trimmed returns p without its trailing zeros.
func (p Position) Trimmed() Position {
	for len(p) > 0 && p[len(p)-1] == 0 {
		p = p[:len(p)-1]
	}
	return p
}

// Bounds returns the smallest rectangle, or box, that holds p.
func (p Position) Bounds() Board {
	if len(p) == 0 {
		return Board{}
	} else if p.IsSolid() {
		return Board{Sides: p.Sides()}
	}
	return Board{Rows: len(p), Cols: p[0]}
}

// Cells returns the number of cells, the poison included.
func (p Position) Cells() int {
	cells := 0
	for _, length := range p {
		cells += max(length, 0)
	}
	return cells
}

// Transpose returns p with rows and columns exchanged.
func (p Position) Transpose() Position {
	columns := make(Position, p.Bounds().Cols)
	height := len(p)
	for col := range columns {
		for p[height-1] <= col {
			height--
		}
		columns[col] = height
	}
	return columns
}

// Has reports whether the cell m is still there.
func (p Position) Has(m Move) bool {
	return m.Row >= 1 && m.Row <= len(p) && m.Col >= 1 && m.Col <= p[m.Row-1]
}

// Bite returns what is left when m and every cell beyond it are eaten.
func (p Position) Bite(m Move) Position {
	if m.IsSolid() {
		return p.biteSolid(m.Cell)
	}
	left := slices.Clone(p)
	for row := m.Row - 1; row < len(left); row++ {
		left[row] = min(left[row], m.Col-1)
	}
	return left.Trimmed()
}

// Moves yields every bite but the poison, by row and then column.
func (p Position) Moves() iter.Seq[Move] {
	return func(yield func(Move) bool) {
		for row, length := range p {
			for col := range length {
				if row+col > 0 && !yield(Move{Row: row + 1, Col: col + 1}) {
					return
				}
			}
		}
	}
}
