package lattice

import (
	"encoding/binary"
	"slices"
)

// rowsDiagram returns the table of all positions under some row lengths. The rows left,
// and their cap, name a table.
func rowsDiagram(rows Position) *Table {
	below := ending
	for _, limit := range slices.Backward(rows) {
		tables := slices.Repeat([]*Table{ending}, limit+1)
		for v := 1; v <= limit && !below.IsEnding(); v++ {
			tables[v] = below.UpTo(min(v, below.Last))
		}
		below = newFamily(tables).Longest()
	}
	return below
}

// cellsDiagram returns the table of all positions of at most so many cells. The cells
// left, and the next row's cap, name a table.
func cellsDiagram(cells int) *Table {
	byCellsLeft := make([]*family, cells+1)
	for left := 1; left <= cells; left++ {
		tables := slices.Repeat([]*Table{ending}, left+1)
		for v := 1; v < left; v++ {
			tables[v] = byCellsLeft[left-v].UpTo(min(v, left-v))
		}
		byCellsLeft[left] = newFamily(tables)
	}
	return byCellsLeft[cells].Longest()
}

// A solidBuilder makes the diagram of a box of three dimensions. A table is named by its
// place in the base, and by the cap on the next height in each column of the base.
type solidBuilder struct {
	sides    Sides
	families []map[string]*family // by place, and then by all caps but that place's own
	caps     [][]int              // room for those of each place
	key      []byte
}

func solidDiagram(sides Sides) *Table {
	b := &solidBuilder{sides: sides}
	for range sides[0]*sides[1] + 1 {
		b.families = append(b.families, map[string]*family{})
		b.caps = append(b.caps, slices.Repeat([]int{sides[2]}, sides[1]))
	}
	return b.table(0)
}

// table returns the table of a place under b.caps[place].
func (b *solidBuilder) table(place int) *Table {
	caps, col := b.caps[place], place%b.sides[1]
	if place == len(b.caps)-1 || slices.Max(caps) == 0 {
		return ending
	}
	b.key = b.key[:0]
	for other, height := range caps {
		if other != col {
			b.key = binary.AppendUvarint(b.key, uint64(height))
		}
	}
	f := b.families[place][string(b.key)]
	if f == nil {
		key := string(b.key)
		f = b.family(place)
		b.families[place][key] = f
	}
	return f.UpTo(caps[col])
}

func (b *solidBuilder) family(place int) *family {
	caps, next := b.caps[place], b.caps[place+1]
	col := place % b.sides[1]
	inLastRow := place/b.sides[1] == b.sides[0]-1
	highest := b.sides[2]
	if col > 0 && !inLastRow {
		highest = caps[col-1]
	}
	tables := make([]*Table, highest+1)
	for v := range tables {
		copy(next, caps[:col])
		for later := col + 1; later < len(caps); later++ {
			next[later] = min(caps[later], v)
		}
		next[col] = v
		if inLastRow {
			next[col] = 0 // nothing follows in this column
		}
		tables[v] = b.table(place + 1)
	}
	return newFamily(tables)
}
