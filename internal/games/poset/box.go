package poset

import (
	"slices"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

// MaxDimensions is the most sides that a box may have.
const MaxDimensions = 32

// A Cell is a place in a box, one coordinate a side, counted from 1.
type Cell []int

func (c Cell) String() string { return "(" + lattice.Position(c).String() + ")" }

// ParseSides reads the sides of a box, such as 3x3x3.
func ParseSides(text string) ([]int, error) {
	var sides []int
	for i, part := range notation.Sides(text) {
		side, err := notation.ParseNumber(part, MaxElements)
		if err != nil {
			return nil, failure.Input("box %s: side %d: %v; write sides as in 3x3x3", notation.Quote(text), i+1, err)
		}
		sides = append(sides, int(side))
	}
	return sides, nil
}

// Box returns the cells of a box in lexicographic order. One lies below another
// when none of its coordinates is greater.
func Box(sides []int) (*Poset[Cell], error) {
	if len(sides) < 1 || len(sides) > MaxDimensions {
		return nil, failure.Input("a box must have from 1 to %d sides", MaxDimensions)
	}
	volume := 1.0
	for axis, side := range sides {
		if side < 1 {
			return nil, failure.Input("side %d of the box must be at least 1", axis+1)
		}
		volume *= float64(side)
	}
	if volume > MaxElements {
		return nil, failure.Input("the box has %.15g cells, more than the limit of %s", volume, notation.Count(MaxElements))
	}
	cells, strides, axes := 1, make([]int, len(sides)), make([]int, len(sides))
	for axis, side := range slices.Backward(sides) {
		strides[axis], axes[axis] = cells, axis
		cells *= side
	}
	slices.SortStableFunc(axes, func(a, b int) int { return sides[b] - sides[a] }) // longest chains first

	box := &Poset[Cell]{Elements: make([]Cell, cells), above: make([][]int, cells)}
	for e := range cells {
		box.Elements[e] = make(Cell, len(sides))
		for _, axis := range axes {
			coordinate := e/strides[axis]%sides[axis] + 1
			box.Elements[e][axis] = coordinate
			if coordinate < sides[axis] {
				box.above[e] = append(box.above[e], e+strides[axis])
			}
		}
	}
	return box, nil
}
