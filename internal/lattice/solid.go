package lattice

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/chomp-cluster/chomp/internal/failure"
)

// Sides are those of a box of three dimensions: the rows and columns of its base, and its height.
type Sides [3]int

func (s Sides) String() string { return fmt.Sprintf("%dx%dx%d", s[0], s[1], s[2]) }

// Cells returns the number of cells in the box.
func (s Sides) Cells() int { return s[0] * s[1] * s[2] }

// Sorted returns the sides in rising order.
func (s Sides) Sorted() Sides {
	slices.Sort(s[:])
	return s
}

// Holds reports whether other lies inside s without being turned.
func (s Sides) Holds(other Sides) bool {
	return other[0] <= s[0] && other[1] <= s[1] && other[2] <= s[2]
}

// A Turn lays a solid another way: its axis i is then the old axis Turn[i].
type Turn [3]int

// Turns are all of them. The first changes nothing.
var Turns = []Turn{{0, 1, 2}, {1, 0, 2}, {0, 2, 1}, {2, 0, 1}, {1, 2, 0}, {2, 1, 0}}

// Of returns some sides, or a cell, after the turn.
func (t Turn) Of(s [3]int) [3]int { return [3]int{s[t[0]], s[t[1]], s[t[2]]} }

// Back returns the turn that undoes t.
func (t Turn) Back() (back Turn) {
	for axis, old := range t {
		back[old] = axis
	}
	return back
}

// rowEnd follows each row of a solid.
const rowEnd = math.MinInt

// SolidOf returns the position of three dimensions with these heights over a base, row by row.
// Zeros fill what they leave of the base. It does not check them.
func SolidOf(rows, cols int, heights []int) Position {
	return appendSolid(make(Position, 0, rows*(cols+1)), rows, cols, heights)
}

func appendSolid(p Position, rows, cols int, heights []int) Position {
	for place := range rows * cols {
		height := 0
		if place < len(heights) {
			height = heights[place]
		}
		p = append(p, height)
		if place%cols == cols-1 {
			p = append(p, rowEnd)
		}
	}
	return p
}

// IsSolid reports whether p has three dimensions.
func (p Position) IsSolid() bool { return len(p) > 0 && p[len(p)-1] == rowEnd }

// Heights returns the rows of a solid, which share its memory. Row lengths are a solid of one row.
func (p Position) Heights() [][]int {
	if !p.IsSolid() {
		return [][]int{p}
	}
	var rows [][]int
	for row := range slices.Chunk(p, slices.Index(p, rowEnd)+1) {
		rows = append(rows, row[:len(row)-1])
	}
	return rows
}

// CheckSolid refuses heights that are empty, or that rise away from the poison.
func (p Position) CheckSolid() error {
	rows := p.Heights()
	rises := func(from, row, col int) error {
		return failure.Input("heights rise from %d to %d at row %d, column %d; they must fall, or stay level, away from the poison",
			from, rows[row][col], row+1, col+1)
	}
	for row, heights := range rows {
		for col, height := range heights {
			switch {
			case height < 0:
				return failure.Input("the height at row %d, column %d is negative", row+1, col+1)
			case col > 0 && height > heights[col-1]:
				return rises(heights[col-1], row, col)
			case row > 0 && height > rows[row-1][col]:
				return rises(rows[row-1][col], row, col)
			}
		}
	}
	if p[0] < 1 {
		return failure.Input("it is empty, and a position has at least the poison")
	}
	return nil
}

// Sides returns the smallest box that holds p as a solid.
func (p Position) Sides() Sides {
	rows := p.Heights()
	sides := Sides{0, len(Position(rows[0]).Trimmed()), p[0]}
	for sides[0] < len(rows) && rows[sides[0]][0] > 0 {
		sides[0]++
	}
	return sides
}

// Turned returns p as a solid that lies another way, over a base that must hold it.
func (p Position) Turned(turn Turn, rows, cols int) Position {
	heights := make([]int, rows*cols)
	for row, old := range p.Heights() {
		for col, height := range old {
			first := 1
			if turn[2] == 2 {
				first = max(height, 1) // the column stays whole, so its top will do
			}
			for level := first; level <= height; level++ {
				cell := turn.Of([3]int{row + 1, col + 1, level})
				place := (cell[0]-1)*cols + cell[1] - 1
				heights[place] = max(heights[place], cell[2])
			}
		}
	}
	return SolidOf(rows, cols, heights)
}

// solidText joins the rows of a solid with slashes. A lone row ends in one.
func (p Position) solidText(text func(Position) string) string {
	var rows []string
	for _, row := range p.Heights() {
		rows = append(rows, text(row))
	}
	if len(rows) == 1 {
		return rows[0] + "/"
	}
	return strings.Join(rows, "/")
}

func (p Position) biteSolid(cell [3]int) Position {
	if cell == [3]int{1, 1, 1} {
		return nil
	}
	left := slices.Clone(p)
	for _, heights := range left.Heights()[cell[0]-1:] {
		for col := cell[1] - 1; col < len(heights); col++ {
			heights[col] = min(heights[col], cell[2]-1)
		}
	}
	return left
}
