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
	*lattice.Box
	plies []uint32 // by rank; nil until it is solved
}

// newTable refuses a shape whose table would not fit the memory.
func newTable(shape lattice.Position, memory uint64) (*table, error) {
	if shape.IsSolid() {
		return nil, failure.Input("%s has three dimensions, and a game's length is found only in two",
			notation.Quote(notation.Format(shape)))
	}
	box, err := lattice.NewBox(lattice.BoardOf(shape))
	if err != nil || box.Ranks().Hi > memory/bytesPerPosition {
		return nil, tooLarge(shape, memory)
	}
	return &table{Box: box}, nil
}

func tooLarge(p lattice.Position, memory uint64) error {
	return failure.Input("%s has more positions under it than the limit for a game's length, which is %s in %s of free memory",
		notation.Quote(notation.Format(p)), notation.Count(memory/bytesPerPosition), humanize.IBytes(memory))
}

func (t *table) solve(ctx context.Context) error {
	if t.Positions() > manyPositions {
		debug.FreeOSMemory()
	}
	t.plies = make([]uint32, t.Ranks().Hi)
	walker := t.Walker()
	var eaten []uint64
	for rank := uint64(1); rank < uint64(len(t.plies)); rank++ {
		if t.plies[rank] != 0 {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		p := walker.At(rank)
		eaten = append(eaten[:0], make([]uint64, p[0])...)
		var plies uint32
		t.eachChild(p, eaten, func(_ lattice.Move, child uint32) { plies = max(plies, child+1) })
		t.plies[rank] = plies
		// A bite leaves its row shorter than the one above, or is in the first.
		for row := range min(len(p)+1, t.Rows) {
			if row == 0 {
				t.offerWin(p, 0, t.Cols, rank, plies+1)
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
func (t *table) eachChild(p lattice.Position, eaten []uint64, visit func(lattice.Move, uint32)) {
	rank := t.Rank(p)
	for row, length := range slices.Backward(p) {
		terms := t.Terms(row)
		for col := length - 1; col >= 0 && row+col > 0; col-- {
			eaten[col] += terms[length] - terms[col]
			visit(lattice.Move{Row: row + 1, Col: col + 1}, t.plies[rank-eaten[col]])
		}
	}
}

// offerWin gives a win in so many plies to the parents of a P-position that are longer
// in this row, by up to longest, and in any of the rows of the same length below it.
// The rank is that of p with the rows above this one already lengthened.
func (t *table) offerWin(p lattice.Position, row, longest int, rank uint64, plies uint32) {
	terms, cut := t.Terms(row), rowLength(p, row)
	more := row+1 < t.Rows && rowLength(p, row+1) == cut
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
