package query

import (
	"context"
	"slices"

	"github.com/chomp-cluster/chomp/internal/lattice"
)

// A series is a polynomial in q, whose term in q^n counts positions of n cells. Its arithmetic
// wraps round, which does no harm to counts that fit 64 bits in the end.
type series []uint64

// add adds other times factor times q^shift, and drops what passes the end of s.
func (s series) add(other series, factor uint64, shift int) {
	into := s[min(shift, len(s)):]
	for n, term := range other[:min(len(other), len(into))] {
		into[n] += factor * term
	}
}

// doubleLess counts each position and its transpose, less those that this counts twice.
func (s series) doubleLess(countedTwice series) {
	for n := range s {
		s[n] *= 2
	}
	for n, count := range countedTwice {
		s[n] -= count
	}
}

// Census returns how many positions, P or N, a selection has with each number of cells.
// It needs no database.
func Census(ctx context.Context, s Selection, by Measure) ([]uint64, error) {
	if err := by.check(s); err != nil {
		return nil, err
	}
	between, err := s.interval()
	if err != nil {
		return nil, err
	}
	if _, err := lattice.NewBox(between.board); err != nil {
		return nil, err // the counts would overflow too
	} else if s.Board.IsSolid() {
		return insideBox(s.Board.Sides), nil
	}
	counts := between.census(ctx)
	if by == ByCellsWithTransposes {
		counts.doubleLess(between.symmetricPart().census(ctx))
	}
	return counts, ctx.Err()
}

// census splits each position into its largest square, the rows to the right of that and the
// columns below it. Both of those are few, however long the arms of the board are.
func (i interval) census(ctx context.Context) series {
	rows := i.most
	if rows == nil {
		rows = i.board.Envelope()
	}
	columns := rows.Transpose()
	leastColumns := i.least.Transpose()
	total := make(series, min(rows.Cells(), i.cells.Most)+1)
	for side := 1; rowLength(rows, side-1) >= side; side++ {
		if rowLength(i.least, side) > side {
			continue // every position has a larger square
		}
		right := armsBeyond(ctx, side, i.least, rows)
		for cells, count := range armsBeyond(ctx, side, leastColumns, columns) {
			if ctx.Err() != nil {
				return total
			}
			total.add(right, count, side*side+cells)
		}
	}
	return total
}

// armsBeyond counts the ways for the first rows, between least and most, to go on past a square.
func armsBeyond(ctx context.Context, side int, least, most lattice.Position) series {
	if most[0] == most[side-1] && least[0] <= side {
		return insideBox(lattice.Sides{1, side, most[0] - side})
	}
	// from[row] counts the ways to fill the rows from that one on, with none past length.
	from := make([]series, side+1)
	from[side] = series{1}
	for row := side - 1; row >= 0; row-- {
		from[row] = make(series, len(from[row+1])+most[row]-side)
	}
	for length := 0; side+length <= most[0] && ctx.Err() == nil; length++ {
		for row, longest := range slices.Backward(most[:side]) {
			if rowLength(least, row) <= side+length && side+length <= longest {
				below := from[row+1]
				from[row].add(below[:min(len(below), (side-row-1)*length+1)], 1, length)
			}
		}
	}
	return from[0]
}

// insideBox counts the positions of a box by their cells. It is MacMahon's product, over the
// columns of the base, of (1 - q^(height+k)) / (1 - q^k).
func insideBox(sides lattice.Sides) series {
	s := make(series, sides.Cells()+1)
	s[0] = 1
	sides = sides.Sorted()
	for place := range sides[0] * sides[1] {
		k := place/sides[1] + place%sides[1] + 1
		for n := len(s) - 1; n >= sides[2]+k; n-- {
			s[n] -= s[n-sides[2]-k]
		}
		for n := k; n < len(s); n++ {
			s[n] += s[n-k]
		}
	}
	return s
}
