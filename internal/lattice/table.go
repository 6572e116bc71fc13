package lattice

import "sort"

// A Table is all the ways to finish a position, in rank order. A position is a list of
// heights, one for each chain: a row in two dimensions, and a column over the base in
// three. Slice v gives the next chain the height v, and is itself a table. Equal tables
// are shared, which makes a small diagram of a large board.
//
// A Table is immutable.
type Table struct {
	*family
	Size uint64
	// Last is the next chain's greatest height, or -1 if only the empty ending is left.
	Last int
}

// A family is the tables that differ only in Last. Each is a prefix of the next.
type family struct {
	slices []*Table
	starts []uint64
	tables []Table
}

// ending is the table in which every chain that is left, if any, is empty.
var ending = &Table{family: &family{}, Size: 1, Last: -1}

func newFamily(slices []*Table) *family {
	f := &family{slices: slices, starts: make([]uint64, len(slices)), tables: make([]Table, len(slices))}
	var size uint64
	for v, slice := range slices {
		f.starts[v] = size
		size += slice.Size
		f.tables[v] = Table{family: f, Size: size, Last: v}
	}
	return f
}

// UpTo returns the table of slices 0 to v.
func (f *family) UpTo(v int) *Table { return &f.tables[v] }

// Slice returns the table under the height v.
func (f *family) Slice(v int) *Table { return f.slices[v] }

// Start returns the offset of slice v.
func (f *family) Start(v int) uint64 { return f.starts[v] }

// Longest returns the longest table of which this is a prefix.
func (f *family) Longest() *Table {
	if len(f.tables) == 0 {
		return ending
	}
	return f.UpTo(len(f.tables) - 1)
}

// IsKin reports whether one of two tables is a prefix of the other, by being of its family.
func (t *Table) IsKin(other *Table) bool { return t.family == other.family }

// IsEnding reports whether the table has no slices.
func (t *Table) IsEnding() bool { return t.Last < 0 }

// SliceAt returns the slice that holds an offset.
func (t *Table) SliceAt(offset uint64) int {
	return sort.Search(t.Last, func(v int) bool { return t.starts[v+1] > offset })
}

// Clamp returns the offset of some heights, each lowered to the most that its table allows.
// That is how a bite in one chain reaches the later ones.
func (t *Table) Clamp(heights []int) (offset uint64) {
	for _, height := range heights {
		if t.IsEnding() {
			break
		}
		v := min(height, t.Last)
		offset += t.starts[v]
		t = t.slices[v]
	}
	return offset
}
