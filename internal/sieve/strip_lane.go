package sieve

import (
	"slices"

	"golang.org/x/sys/cpu"
)

// A stripLane sieves whole slices, and owns the shadows of all rows but the first.
type stripLane struct {
	*stripTop
	fourth []uint64 // the shadow of a four-row table, on five rows
	third  *thirdShadow

	// Of the sheet being sieved, as in stripScan.
	taken   []uint64
	columns []uint32
	hasP    bitset
	scan    stripScan

	found *[]uint64        // of the slice being sieved
	_     cpu.CacheLinePad // lanes that wrote to one line would slow each other
}

// A thirdShadow is the shadow of a three-row table, which grows in place.
type thirdShadow struct {
	sheet
	// No row of strip w from settled[w] on has had a P, so all are lifts of one.
	settled []uint64
}

func newThirdShadow(cols int) *thirdShadow {
	return &thirdShadow{sheet{newWords(sheetWords(cols)), sheetRows(cols)}, newWords(cols/64 + 1)}
}

// grow makes t the shadow of slice v, from that of the slice before.
func (t *thirdShadow) grow(v int) {
	if v > 0 {
		t.lift(v - 1)
		return
	}
	t.empty()
	clear(t.settled)
}

func newStripLane(top *stripTop) *stripLane {
	cols := top.box.Cols
	l := &stripLane{
		stripTop: top, third: top.onThreeRows,
		taken: newWords(sheetRows(cols)), columns: make([]uint32, sheetRows(cols|63)), hasP: newWords(cols/64 + 2),
	}
	if top.box.Rows >= 4 {
		l.third = newThirdShadow(cols)
	}
	if top.box.Rows == 5 {
		l.fourth = newWords(top.words[3][cols+1])
	}
	return l
}

// sieveTurn takes a turn's slices a part at a time, with a stripLane for each.
func (t *stripTop) sieveTurn(turn *turn, lanes []*stripLane) error {
	k := t.box.Rows - 1
	for i, l := range lanes {
		l.found = &turn.found[i]
	}
	if k == 2 { // there is one lane, with none to wait for
		lanes[0].sheet(turn.first, turn.start, nil, nil, t.firstOpen)
		return nil
	}
	for u := 0; u <= turn.last; u++ {
		if err := turn.reach(t.box.Size(k, u-1), t.box.Size(k, u)); err != nil {
			return err
		}
		for v := max(u, turn.first); v <= turn.last; v++ {
			lanes[v-turn.first].part(v, u)
			if u == v && v < turn.last { // before the next slice adds to the part that is lifted
				t.growTo(v + 1)
			}
		}
	}
	return nil
}

// part sieves the positions whose first two rows are v and u.
func (l *stripLane) part(v, u int) {
	k := l.box.Rows - 1
	start := l.box.Size(k+1, v-1) + l.box.Size(k, u-1)
	top, firstOpen := l.table[l.words[k][u]:], l.firstOpen[l.strips[k][u]:]
	if k == 3 {
		l.third.grow(u)
		l.sheet(u, start, top, top, firstOpen)
		return
	}
	l.grow(l.fourth, 3, u)
	words, strips := l.words[3], l.strips[3]
	for c := 0; c <= u; c++ {
		l.third.grow(c)
		l.sheet(c, start+l.box.Size(3, c-1), top[words[c]:], l.fourth[words[c]:], firstOpen[strips[c]:])
	}
}

// sheet sieves the (2, c) table at a rank, strip by strip, and adds its P-positions
// to the shadows over it: the third, and top and middle unless they are nil. Strip by
// strip is an order of induction too, since a move lowers the row, the column, or both.
//
// Most of a strip is never read. Its scan:
//   - starts at the first row that is not full in the top shadow, which only gains bits;
//   - skips the leading rows that have their P in an earlier strip, as a row has at most one;
//   - ends when every column has its P, or is set in all the remaining rows;
//   - ends the sheet at a P on the diagonal, to which every longer last row has a move.
func (l *stripLane) sheet(c int, start uint64, top, middle []uint64, firstOpen []uint32) {
	rows, free, lowest := sheetRows(c), 0, c+1
	for w := 0; w <= c/64; w++ {
		base, first := 64*w, int(firstOpen[w])
		last := c - base
		if first > last {
			continue
		}
		third := l.third.strip(w)
		a, b := third, third
		if top != nil {
			a, b = top[stripStart(w, rows):], middle[stripStart(w, rows):]
			l.scan.next = l.words[2][c+1] + w*(sheetRows(c+1)-rows)
		}
		free = l.hasP.nextClear(max(free, base))
		for free-base <= first && first <= last && a[first] == full { // a row that is not scanned is not in cache
			first++
			firstOpen[w] = uint32(first)
		}
		first = max(first, free-base)
		if first > last {
			continue
		}
		lowest = min(lowest, base+first)
		if top == nil && w < c/64 { // with no next sheet, the next strip is read soonest
			l.scan.next = l.third.rows - base + int(firstOpen[w+1]) - first
		}
		l.scan.a, l.scan.b, l.scan.c = a, b, third
		if l.strip(w, first&^(groupRows-1), last) {
			break
		}
	}
	l.collect(lowest, c, start)
}

// strip scans strip w from row to last, and reports a P on the diagonal, which
// closes all later strips.
func (l *stripLane) strip(w, row, last int) (diagonal bool) {
	const worthACall = 8 * groupRows
	scan, settled := &l.scan, &l.third.settled[w]
	scan.taken, scan.columns, scan.hasP, scan.base = l.taken[64*w:], l.columns[64*w:], l.hasP[w:], 64*w
	open, past := full, 0
	// Past the settled rows, the columns that the last row has set stay set, and
	// the scan need not wait for them to get a P.
	if stop := sheetRows(int(*settled)); stop+worthACall < last {
		if row < stop {
			open, past, diagonal = scan.scan(l.use, row, stop, open)
			row, *settled = stop, max(*settled, uint64(past))
		}
		open &^= scan.c[last]
		if open == 0 {
			return diagonal
		}
	}
	_, past, later := scan.scan(l.use, row, sheetRows(last), open)
	*settled = max(*settled, uint64(past))
	return diagonal || later
}

// collect moves the sheet's P-positions, which lie in rows lowest to c, to ranks.
func (l *stripLane) collect(lowest, c int, start uint64) {
	first, end := lowest/64, c/64+1
	if first >= end {
		return
	}
	ranks := slices.Grow(*l.found, 64*(end-first))
	had, row := len(ranks), uint64(64*first)
	count := collectRows(l.use, ranks[had:cap(ranks)], l.hasP[first:end], l.taken[row:], l.columns[row:], row, start+row*(row+1)/2)
	*l.found = ranks[:had+count]
}
