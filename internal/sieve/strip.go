package sieve

import "math/bits"

// groupRows rows of a strip make one vector.
const groupRows = vectorBits / 64

const full = ^uint64(0)

// A sheet is a two-row table cut into strips of 64 columns. Strip w has one word
// for each row from 64w on, so the rows that a scan takes in turn lie side by side.
// The bits that are no position, past the diagonal or in the rest of the last
// group, are set.
type sheet struct {
	words []uint64
	rows  int // that strip 0 has room for, in whole groups
}

func sheetRows(c int) int { return (c + groupRows) &^ (groupRows - 1) }

func stripStart(w, rows int) int { return w*rows - 32*w*(w-1) }

// sheetWords returns the length of a sheet with room for rows 0 to c.
func sheetWords(c int) int { return stripStart(c/64+1, sheetRows(c)) }

// strip returns strip w, from its first row.
func (s sheet) strip(w int) []uint64 { return s.words[stripStart(w, s.rows):] }

// empty makes s the (2, 0) table with its one position clear.
func (s sheet) empty() {
	fillGroup(s.words)
	s.words[0] = full &^ 1
}

func fillGroup(words []uint64) {
	*(*[groupRows]uint64)(words) = [groupRows]uint64{full, full, full, full, full, full, full, full}
}

// lift adds row c+1, as a copy of row c whose last bit is repeated.
func (s sheet) lift(c int) {
	row, at, last := c+1, c+1, uint64(0)
	for w := 0; w <= c/64; w, at = w+1, at+s.rows-64*(w+1) {
		if row%groupRows == 0 {
			fillGroup(s.words[at:])
		}
		last = s.words[at-1]
		s.words[at] = last
	}
	strip := s.strip(row / 64)
	if row%64 == 0 {
		fillGroup(strip)
	}
	strip[row%64] &^= (^last >> (c % 64) & 1) << (row % 64)
}

// A stripScan is one strip of a sheet that is being sieved. All is by row, from the
// strip's first.
type stripScan struct {
	a, b, c []uint64 // the shadows over it, which may be the same one
	taken   []uint64 // full if the row has its P
	columns []uint32 // of that P
	hasP    bitset
	base    int // the strip's first column
	next    int // words from a row of a to one that is worth prefetching
}

// scanGo gives each row from row up to end, which are whole groups, the first open
// column that is clear in the shadows, and closes it. A P on the diagonal closes the
// later columns too. No row from past on has got a P.
func (s *stripScan) scanGo(row, end int, open uint64) (left uint64, past int, diagonal bool) {
	a, b, c, taken := s.a[:end], s.b[:end], s.c[:end], s.taken[:end]
	for ; row < end && open != 0; row++ {
		clearBits := open &^ (a[row] | b[row] | c[row] | taken[row])
		if clearBits == 0 {
			continue
		}
		column, bit := bits.TrailingZeros64(clearBits), clearBits&-clearBits
		a[row], b[row], c[row] = a[row]|bit, b[row]|bit, c[row]|bit
		taken[row], s.columns[row] = full, uint32(s.base+column)
		s.hasP.set(uint64(row))
		open, past = open^bit, row+1
		if column == row {
			open, diagonal = open&(bit-1), true
		}
	}
	return open, past, diagonal
}

// collectRowsGo writes to ranks the P of each row in hasP, and returns how many. It clears
// hasP and taken. All three lists begin at row first, whose first position has the rank start.
// There must be room in ranks for every row.
func collectRowsGo(ranks []uint64, hasP bitset, taken []uint64, columns []uint32, first, start uint64) (count int) {
	for i, word := range hasP {
		for ; word != 0; word &= word - 1 {
			row := uint64(64*i + bits.TrailingZeros64(word))
			ranks[count] = start + row*(2*first+row+1)/2 + uint64(columns[row])
			taken[row] = 0
			count++
		}
		hasP[i] = 0
	}
	return count
}

// A stack gives the layout of tables that are made of sheets, one after another
// in rank order.
type stack struct {
	words, strips [][]int // [k][c+1] is the number in a (k, c) table, for k from 2
}

func newStack(rows, cols int) stack {
	s := stack{make([][]int, rows+1), make([][]int, rows+1)}
	for k := 2; k <= rows; k++ {
		s.words[k], s.strips[k] = make([]int, cols+2), make([]int, cols+2)
		for c := 0; c <= cols; c++ {
			s.words[k][c+1], s.strips[k][c+1] = sheetWords(c), c/64+1
			if k > 2 {
				s.words[k][c+1], s.strips[k][c+1] = s.words[k][c]+s.words[k-1][c+1], s.strips[k][c]+s.strips[k-1][c+1]
			}
		}
	}
	return s
}

// grow makes a (k, v) table, of three or more rows, from the (k, v-1) one. The new
// slice is the last one, lifted.
func (s stack) grow(table []uint64, k, v int) {
	if v == 0 {
		sheet{words: table}.empty()
		return
	}
	c := v - 1
	for ; k > 3; k-- {
		last, rest := table[s.words[k][c]:s.words[k][c+1]], table[s.words[k][c+1]:]
		copy(rest, last)
		table = rest
	}
	last, next := sheet{table[s.words[3][c]:], sheetRows(c)}, sheet{table[s.words[3][c+1]:], sheetRows(c + 1)}
	for w := 0; w <= c/64; w++ {
		copy(next.strip(w), last.strip(w)[:last.rows-64*w])
	}
	next.lift(c)
}
