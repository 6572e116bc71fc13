package query

import (
	"bytes"
	"context"
	"math"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
)

const (
	// winTableRanks is the largest table whose wins are counted at one go, at a byte a position.
	winTableRanks = 1 << 24
	// A larger source is cut up before it is read, since by cells most of it may be of no concern.
	winSourceRanks = 1 << 14
)

// A placedTable is a table and its first rank.
type placedTable struct {
	*lattice.Table
	start uint64
}

func (t placedTable) slice(v int) placedTable { return placedTable{t.Slice(v), t.start + t.Start(v)} }

func (t placedTable) ranks() lattice.Range { return lattice.Range{Lo: t.start, Hi: t.start + t.Size} }

// moveCountsWalk is MoveCounts.
func (e *Engine) moveCountsWalk(ctx context.Context, s Selection, by Measure, passed func(uint64), visit func(MoveCount) error) error {
	if err := s.checkSolid(by); err != nil {
		return err
	}
	w, err := e.walk(s)
	if err != nil {
		return err
	} else if err := w.checkSolved(ctx); err != nil {
		return err
	}
	total, err := w.countWins(ctx, winTableRanks, passed)
	if err != nil {
		return err
	}
	if by == ByCellsWithTransposes && s.Board.HasRows() {
		symmetric := *w
		symmetric.most = interval{most: s.Board}.symmetricPart().most.Position()
		countedTwice, err := symmetric.countWins(ctx, winTableRanks, func(uint64) {})
		if err != nil {
			return err
		}
		total.addTransposes(countedTwice)
	}
	return total.each(w.asAsked, visit)
}

func (w *walk) newWinTally() *winTally {
	box := w.engine.box
	// A chain has at most one winning bite, and those of a position of rows form a staircase.
	stride := box.Sides[0]*box.Sides[1] + 1
	if !box.IsSolid() {
		stride = int(math.Sqrt(2*float64(w.mostCells))) + 2
	}
	return &winTally{
		box: box, between: interval{cells: w.cells}, mostCells: w.mostCells, stride: stride,
		counts:   make([]uint64, (w.mostCells+1)*stride),
		smallest: slices.Repeat([]example{{cells: math.MaxInt}}, stride),
	}
}

// countWins goes through tables of at most so many ranks, on every core.
func (w *walk) countWins(ctx context.Context, largest uint64, passed func(uint64)) (*winTally, error) {
	group, ctx := errgroup.WithContext(ctx)
	heads := make(chan []int)
	group.Go(func() error {
		defer close(heads)
		return w.offerHeads(ctx, nil, w.engine.box.Root(), largest, heads)
	})
	total, reported := w.newWinTally(), w.ranks().Lo
	var mu sync.Mutex
	for range runtime.GOMAXPROCS(0) {
		group.Go(func() error {
			c := &tableWins{cellLister: cellLister{walk: w}, cursor: w.engine.cursor(ctx), tally: w.newWinTally(), flat: !w.board.IsSolid()}
			defer w.engine.cursors.Put(c.cursor)
			for head := range heads {
				if err := c.count(head); err != nil {
					return err
				}
				mu.Lock()
				if end := c.table.ranks().Hi; end > reported {
					passed(w.share(end - reported))
					reported = end
				}
				mu.Unlock()
			}
			mu.Lock()
			defer mu.Unlock()
			total.merge(c.tally)
			return nil
		})
	}
	return total, group.Wait()
}

// offerHeads sends, in rank order, the heads of the tables that may have a position of the walk.
func (w *walk) offerHeads(ctx context.Context, head lattice.Position, table *lattice.Table, largest uint64, heads chan<- []int) error {
	if table.IsEnding() || table.Size <= largest && len(head) >= len(w.least) {
		select {
		case heads <- head:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	first, last := w.heights(table, len(head), head.Cells())
	for v := first; v <= last; v++ {
		if err := w.offerHeads(ctx, append(slices.Clip(head), v), table.Slice(v), largest, heads); err != nil {
			return err
		}
	}
	return nil
}

// A tableWins is a winCounter for the tables of a diagram.
type tableWins struct {
	cellLister
	cursor *segment.Cursor
	tally  *winTally
	flat   bool // of two dimensions

	table placedTable
	wins  []uint8  // for each of its ranks
	read  []uint64 // the P ranks last read
}

// under returns the table after a head, whose heights it clamps.
func under(table placedTable, head []int) placedTable {
	for _, height := range head {
		if !table.IsEnding() {
			table = table.slice(min(height, table.Last))
		}
	}
	return table
}

// count adds to the tally the positions under a head.
func (c *tableWins) count(head lattice.Position) error {
	above := placedTable{c.engine.box.Root(), 0}
	c.table = under(above, head)
	if _, last := c.heights(c.table.Table, len(head), head.Cells()); last >= 0 {
		c.table.Table = c.table.UpTo(last)
	}
	c.wins = slices.Grow(c.wins[:0], int(c.table.Size))[:c.table.Size]
	clear(c.wins)
	for chain, height := range head {
		for cut := range height {
			if err := c.undoOuterBite(c.table, under(above.slice(cut), head[chain+1:])); err != nil {
				return err
			}
		}
		above = above.slice(height)
	}
	if err := c.readAll(c.table); err != nil {
		return err
	}
	c.undoInnerBites(c.table, c.read)
	hasWin := func(rank uint64) bool { return c.wins[rank-c.table.start] > 0 }
	if slices.ContainsFunc(c.read, hasWin) || bytes.Count(c.wins, []byte{0}) != len(c.read) ||
		!c.add(c.table, len(head), head.Cells()) {
		return failure.Damaged("the stored outcomes of the ranks %v contradict those of their children", c.table.ranks())
	}
	return nil
}

func (c *tableWins) readAll(table placedTable) error {
	c.read = c.read[:0]
	c.cursor.Seek(table.start)
	for {
		c.read = slices.Grow(c.read, 512)
		n, err := c.cursor.Read(c.read[len(c.read):cap(c.read)], table.ranks().Hi)
		if c.read = c.read[:len(c.read)+n]; n == 0 {
			return err
		}
	}
}

// undoOuterBite is undoBite for all the stored P-positions among the children.
func (c *tableWins) undoOuterBite(parents, children placedTable) error {
	if parents.IsEnding() {
		children.Table = parents.Table
	} else if children.Last > parents.Last {
		children.Table = children.UpTo(parents.Last)
	}
	if children.Size <= winSourceRanks || children.Table == parents.Table {
		err := c.readAll(children)
		c.undoBite(parents, children, c.read)
		return err
	}
	for v := range parents.Last + 1 {
		if err := c.undoOuterBite(parents.slice(v), children.slice(min(v, children.Last))); err != nil {
			return err
		}
	}
	return nil
}

// undoBite adds a win to each of the parents that clamps to one of some ranks of the children.
func (c *tableWins) undoBite(parents, children placedTable, ranks []uint64) {
	const fewRanks = 4 // are quicker one by one
	if len(ranks) <= fewRanks || parents.IsEnding() || c.isPrefix(parents.Table, children.Table) {
		for _, rank := range ranks {
			c.undoBiteTo(parents.Table, parents.start-c.table.start, children.Table, rank-children.start)
		}
		return
	}
	for v := 0; len(ranks) > 0; v++ {
		var within []uint64
		v, within, ranks = nextSlice(children, v, ranks)
		highest := min(v, parents.Last)
		if v == children.Last {
			highest = parents.Last
		}
		for height := v; height <= highest; height++ {
			c.undoBite(parents.slice(height), children.slice(v), within)
		}
	}
}

// isPrefix reports whether the parents are the first of the children, as rows of one cell always are.
func (c *tableWins) isPrefix(parents, children *lattice.Table) bool {
	return parents.Last <= children.Last && (parents.IsKin(children) || parents.Last == 1 && c.flat)
}

// undoBiteTo is undoBite for the child at an offset. The parents begin at wins[at].
func (c *tableWins) undoBiteTo(parents *lattice.Table, at uint64, children *lattice.Table, offset uint64) {
	for !parents.IsEnding() && !c.isPrefix(parents, children) {
		if children.IsEnding() {
			for i := range parents.Size {
				c.wins[at+i]++
			}
			return
		}
		v := children.Last
		for children.Start(v) > offset {
			v--
		}
		if v > parents.Last {
			return
		}
		offset -= children.Start(v)
		for height := v + 1; v == children.Last && height <= parents.Last; height++ {
			c.undoBiteTo(parents.Slice(height), at+parents.Start(height), children.Slice(v), offset)
		}
		at += parents.Start(v)
		parents, children = parents.Slice(v), children.Slice(v)
	}
	if offset < parents.Size {
		c.wins[at+offset]++
	}
}

// undoInnerBites takes back each bite within a table that leaves one of its P ranks.
func (c *tableWins) undoInnerBites(table placedTable, ranks []uint64) {
	for v := 0; !table.IsEnding() && len(ranks) > 0; v++ {
		var within []uint64
		v, within, ranks = nextSlice(table, v, ranks)
		c.undoInnerBites(table.slice(v), within)
		for higher := v + 1; higher <= table.Last; higher++ {
			c.undoBite(table.slice(higher), table.slice(v), within)
		}
	}
}

// nextSlice returns the first slice from v on that has any of some ranks, those, and the later ones.
func nextSlice(table placedTable, v int, ranks []uint64) (slice int, within, later []uint64) {
	for table.start+table.UpTo(v).Size <= ranks[0] {
		v++
	}
	end, count := table.start+table.UpTo(v).Size, 1
	for count < len(ranks) && ranks[count] < end {
		count++
	}
	return v, ranks[:count], ranks[count:]
}

// add tallies the walk's positions in the table of a chain, under so many cells. It reports
// false if one has more wins than it could.
func (c *tableWins) add(table placedTable, chain, above int) bool {
	if table.Size > listedRanks {
		first, last := c.heights(table.Table, chain, above)
		for v := first; v <= last; v++ {
			if !c.add(table.slice(v), chain+1, above+v) {
				return false
			}
		}
		return true
	}
	t, wins := c.tally, c.wins[table.start-c.table.start:]
	for i, listed := range c.list(table.Table, chain) {
		cells, moves := above+int(listed), int(wins[i])
		if listed == excluded || !c.cells.Holds(cells) {
			continue
		} else if moves >= t.stride {
			return false
		}
		t.counts[cells*t.stride+moves]++
		if cells < t.smallest[moves].cells {
			t.smallest[moves] = example{cells, table.start + uint64(i)}
		}
	}
	return true
}
