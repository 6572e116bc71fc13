package sieve

import (
	"math"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/segment/isa"
)

// A stripTop is the topShadow of a board of three to five rows.
type stripTop struct {
	box *lattice.Box
	use isa.Set
	stack

	onThreeRows *thirdShadow
	table       []uint64 // on more
	firstOpen   []uint32 // for each strip: the rows before this one are full
}

func newStripTop(box *lattice.Box, use isa.Set) *stripTop {
	k := box.Rows - 1
	t := &stripTop{box: box, use: use, stack: newStack(k, box.Cols)}
	t.firstOpen = make([]uint32, t.strips[k][box.Cols+1])
	if k == 2 {
		t.onThreeRows = newThirdShadow(box.Cols)
	} else {
		t.table = newWords(t.words[k][box.Cols+1])
	}
	return t
}

// stripMemory is ChainMemory for strips.
func stripMemory(box *lattice.Box) (top, lane uint64) {
	k, cols := box.Rows-1, box.Cols
	layout := newStack(k, cols)
	top = 8*uint64(layout.words[k][cols+1]) + 4*uint64(layout.strips[k][cols+1])
	for k--; k >= 2; k-- {
		lane += 8 * uint64(layout.words[k][cols+1])
	}
	return top + tableBytes(box), uint64(SlicesPerTurn(box)) * (lane + 16*uint64(cols))
}

func (t *stripTop) growTo(v int) {
	if v == 0 {
		clear(t.firstOpen)
	}
	if t.onThreeRows != nil {
		t.onThreeRows.grow(v)
	} else {
		t.grow(t.table, t.box.Rows-1, v)
	}
}

func (t *stripTop) newSlicer() func(*turn) error {
	lanes := make([]*stripLane, SlicesPerTurn(t.box))
	for i := range lanes {
		lanes[i] = newStripLane(t)
	}
	return func(turn *turn) error { return t.sieveTurn(turn, lanes) }
}

func (t *stripTop) seed(cursor *segment.Cursor, v int) error {
	from, start := &seeds{cursor: cursor}, t.box.Size(t.box.Rows, v-1)
	if third := t.onThreeRows; third != nil {
		return from.add(third.sheet, third.settled, start, t.box.Size(2, v))
	}
	return t.seedTable(from, t.table, t.box.Rows-1, v, start)
}

func (t *stripTop) seedTable(from *seeds, table []uint64, k, c int, start uint64) error {
	if k == 2 {
		return from.add(sheet{table, sheetRows(c)}, nil, start, t.box.Size(2, c))
	}
	for v := 0; v <= c; v++ {
		if err := t.seedTable(from, table[t.words[k][v]:], k-1, v, start+t.box.Size(k, v-1)); err != nil {
			return err
		}
	}
	return nil
}

// seeds reads stored ranks into sheets.
type seeds struct {
	cursor *segment.Cursor
	batch  [512]uint64
}

// add sets the P ranks of the n from start in a sheet, and keeps settled, if there
// is one, as a thirdShadow needs it.
func (s *seeds) add(to sheet, settled []uint64, start, n uint64) error {
	for {
		count, err := s.cursor.Read(s.batch[:], start+n)
		if count == 0 {
			return err
		}
		// One loop for the arithmetic and one for the stores lets many cache misses overlap.
		places := s.batch[:count]
		for i, rank := range places {
			// The root is exact enough: a sheet has under 2^40 ranks.
			offset := rank - start
			row := uint64(int64(math.Sqrt(float64(int64(8*offset+1))))-1) / 2
			column := offset - row*(row+1)/2
			w := column / 64
			places[i] = (uint64(stripStart(int(w), to.rows))+row-64*w)*64 + column%64
			if settled != nil {
				settled[w] = max(settled[w], row-64*w+1)
			}
		}
		for _, place := range places {
			bitset(to.words).set(place)
		}
	}
}
