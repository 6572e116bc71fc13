// Package length finds how long a game lasts when the winner hurries and the loser
// stalls. The poison's bite is not counted, so P-positions have the even lengths.
//
// An N-position lasts one ply more than its shortest P child, and a P-position one more
// than its longest child. So only P-positions, which are few, need any work: in rank
// order, each reads its children and then writes to its parents. A rank that nothing
// has written to is P.
package length

import (
	"context"
	"runtime/debug"
	"slices"
	"sort"

	"github.com/dustin/go-humanize"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

const (
	bytesPerPosition = 4
	// Before a table of so many positions is made, the one before it is given back.
	manyPositions = 1 << 22
)

// A table holds the length of every position under a shape.
type table struct {
	// A rank is the sum of terms[row][length] over the rows, which gives dictionary order.
	terms     [][]int
	positions int
	plies     []uint32 // by rank; nil until it is solved
}

// newTable ranks the positions under a shape. It refuses one whose table would not fit the memory.
func newTable(shape lattice.Position, memory uint64) (*table, error) {
	t := &table{terms: make([][]int, len(shape))}
	below := []int{0, 1} // the terms of a row that must be empty
	for row, longest := range slices.Backward(shape) {
		terms := make([]int, longest+2)
		for length := range longest + 1 {
			terms[length+1] = terms[length] + below[min(length+1, len(below)-1)]
			if uint64(terms[length+1]) > memory/bytesPerPosition {
				return nil, tooLarge(shape, memory)
			}
		}
		t.terms[row], t.positions, below = terms, terms[longest+1]-1, terms
	}
	return t, nil
}

func tooLarge(p lattice.Position, memory uint64) error {
	return failure.Input("%s has more positions under it than the limit for a game's length, which is %s in %s of free memory",
		notation.Quote(notation.Format(p)), notation.Count(memory/bytesPerPosition), humanize.IBytes(memory))
}

func (t *table) rank(p lattice.Position) (rank int) {
	for row, length := range p {
		rank += t.terms[row][length]
	}
	return rank
}

// unrank overwrites into.
func (t *table) unrank(rank int, into lattice.Position) lattice.Position {
	p := into[:0]
	for row := 0; rank > 0; row++ {
		length := sort.SearchInts(t.terms[row], rank+1) - 1
		p = append(p, length)
		rank -= t.terms[row][length]
	}
	return p
}

func (t *table) solve(ctx context.Context) error {
	if t.positions > manyPositions {
		debug.FreeOSMemory()
	}
	t.plies = make([]uint32, t.positions+1)
	var p lattice.Position
	var eaten []int
	for rank := 1; rank <= t.positions; rank++ {
		if t.plies[rank] != 0 {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		p = t.unrank(rank, p)
		eaten = append(eaten[:0], make([]int, p[0])...)
		var plies uint32
		t.eachChild(p, eaten, func(_ lattice.Move, child uint32) { plies = max(plies, child+1) })
		t.plies[rank] = plies
		// A bite leaves its row shorter than the one above, or is in the first.
		for row := range min(len(p)+1, len(t.terms)) {
			if row == 0 {
				t.offerWin(p, 0, len(t.terms[0]), rank, plies+1)
			} else if rowLength(p, row) < p[row-1] {
				t.offerWin(p, row, p[row-1], rank, plies+1)
			}
		}
	}
	return nil
}

func rowLength(p lattice.Position, row int) int {
	if row >= len(p) {
		return 0
	}
	return p[row]
}

// eachChild visits every bite but the poison, from the last cell to the first, with the
// length of what it leaves. eaten must be a zero for each column.
func (t *table) eachChild(p lattice.Position, eaten []int, visit func(lattice.Move, uint32)) {
	rank := t.rank(p)
	for row, length := range slices.Backward(p) {
		terms := t.terms[row]
		for col := length - 1; col >= 0 && row+col > 0; col-- {
			eaten[col] += terms[length] - terms[col]
			visit(lattice.Move{Row: row + 1, Col: col + 1}, t.plies[rank-eaten[col]])
		}
	}
}

// offerWin gives a win in so many plies to the parents of a P-position that are longer
// in this row, by up to longest, and in any of the rows of the same length below it.
// The rank is that of p with the rows above this one already lengthened.
func (t *table) offerWin(p lattice.Position, row, longest, rank int, plies uint32) {
	terms, cut := t.terms[row], rowLength(p, row)
	more := row+1 < len(t.terms) && rowLength(p, row+1) == cut
	for length := cut + 1; length <= min(longest, len(terms)-2); length++ {
		parent := rank + terms[length] - terms[cut]
		if known := t.plies[parent]; known == 0 || plies < known {
			t.plies[parent] = plies
		}
		if more {
			t.offerWin(p, row+1, length, parent, plies)
		}
	}
}
