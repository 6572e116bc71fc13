package query

import (
	"context"
	"math"
	"slices"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
)

const (
	// listedRanks is the largest table whose positions' cells are listed.
	listedRanks = 1 << 13
	// mostListed bounds the ranks in all the lists of one thread.
	mostListed = 1 << 24
	// excluded stands in such a list for a position that breaks a limit on a chain.
	excluded = math.MaxUint16
)

// A walk is a selection as it lies in the diagram of the box. It serves where the box, or the
// board asked for, has no rows.
type walk struct {
	engine      *Engine
	least, most []int // the height of each chain; if most is nil, only width limits them
	width       int
	cells       Span
	mostCells   int
	positions   uint64        // that progress is measured in
	board       lattice.Board // as it was asked for
	turn        lattice.Turn  // that lays a solid as it was asked for
}

// isWalked reports whether a board inside the box is read by a walk.
func (e *Engine) isWalked(board lattice.Board) bool { return !e.box.HasRows() || !board.HasRows() }

func (e *Engine) walk(s Selection) (*walk, error) {
	between, err := s.interval()
	if err != nil {
		return nil, err
	} else if !e.box.HoldsEitherWay(s.Board) {
		return nil, e.doesNotFit(s.Board)
	}
	w := &walk{engine: e, least: between.least, width: between.most.Width(), cells: between.cells, board: s.Board}
	w.mostCells = min(between.most.MostCells(), between.cells.Most)
	if s.Board.IsSolid() {
		w.layInBox(s.Board.Sides)
	} else if s.Board.HasRows() || s.Pattern.hasRows() {
		w.most = between.most.Position()
	}
	envelope, _ := s.Envelope() // its error was that of the interval
	own, err := lattice.NewBox(envelope)
	if err != nil {
		return nil, err
	}
	w.positions = own.Ranks().Hi
	return w, nil
}

// layInBox limits the chains to a smaller box, turned if it fits no other way.
func (w *walk) layInBox(sides lattice.Sides) {
	box := w.engine.box
	turn := lattice.Turns[slices.IndexFunc(lattice.Turns, func(turn lattice.Turn) bool { return box.Sides.Holds(turn.Of(sides)) })]
	sides = turn.Of(sides)
	w.turn = turn.Back()
	w.width = sides[2]
	if sides[0] == box.Sides[0] && sides[1] == box.Sides[1] {
		return
	}
	w.most = make([]int, sides[0]*box.Sides[1])
	for chain := range w.most {
		if chain%box.Sides[1] < sides[1] {
			w.most[chain] = sides[2]
		}
	}
}

// asAsked returns a position of the box as it lies on the board.
func (w *walk) asAsked(p lattice.Position) lattice.Position {
	box := w.engine.box
	if !box.IsSolid() || w.most == nil && w.turn == lattice.Turns[0] {
		return p
	}
	return p.Turned(w.turn, w.board.Sides[0], w.board.Sides[1])
}

// ranks returns those of the box that hold the walk's positions.
func (w *walk) ranks() lattice.Range {
	return lattice.Range{Lo: w.engine.box.OfWidth(w.least[0]).Lo, Hi: w.engine.box.OfWidth(w.width).Hi}
}

func (w *walk) checkSolved(ctx context.Context) error {
	if width := w.engine.SolvedWidth(); width < w.width {
		return w.engine.whyNotWider(ctx, width)
	}
	return nil
}

// share returns the progress that some of its ranks stand for.
func (w *walk) share(ranks uint64) uint64 {
	return uint64(math.Round(float64(ranks) / float64(w.ranks().Len()) * float64(w.positions)))
}

// heights returns those that a table's first chain may have, after so many cells.
func (w *walk) heights(table *lattice.Table, chain, cells int) (first, last int) {
	last = min(table.Last, w.width, w.cells.Most-cells)
	if w.most != nil {
		last = min(last, rowLength(w.most, chain))
	}
	return rowLength(w.least, chain), last
}

// A cellLister lists the cells of the positions in small tables, for one thread.
type cellLister struct {
	*walk
	lists  map[listKey][]uint16
	listed int
}

// A listKey names a family of tables, and the chain that it is for if that matters.
type listKey struct {
	longest *lattice.Table
	chain   int
}

// list returns the cells of each position of a table, or excluded.
func (l *cellLister) list(table *lattice.Table, chain int) []uint16 {
	if l.most == nil {
		chain = min(chain, len(l.least))
	}
	if table.IsEnding() && chain < len(l.least) {
		return []uint16{excluded}
	} else if table.IsEnding() {
		return noCells
	}
	key := listKey{table.Longest(), chain}
	list := l.lists[key]
	if uint64(len(list)) >= table.Size {
		return list[:table.Size]
	}
	first, last := l.heights(table.Longest(), chain, 0)
	for v := table.SliceAt(uint64(len(list))); v <= table.Last; v++ {
		for _, cells := range l.list(table.Slice(v), chain+1) {
			if cells == excluded || v < first || v > last {
				list = append(list, excluded)
			} else {
				list = append(list, cells+uint16(v))
			}
		}
		l.listed += int(table.Slice(v).Size)
	}
	if l.lists == nil || l.listed > mostListed {
		l.lists, l.listed = map[listKey][]uint16{}, 0
	}
	l.lists[key] = list
	return list
}

var noCells = []uint16{0}

// A walker finds the P-positions of a walk, on one thread.
type walker struct {
	cellLister
	ctx    context.Context
	cursor *segment.Cursor
	end    uint64   // of the ranks to read
	ahead  []uint64 // P ranks that are read, and not yet passed
	room   [512]uint64
	visit  func(rank uint64, cells int) error
}

// each visits, in order, the P-positions among some of the box's ranks.
func (w *walk) each(ctx context.Context, piece lattice.Range, visit func(rank uint64, cells int) error) error {
	r := &walker{cellLister: cellLister{walk: w}, ctx: ctx, cursor: w.engine.cursor(ctx), end: piece.Hi, visit: visit}
	defer w.engine.cursors.Put(r.cursor)
	r.cursor.Seek(piece.Lo)
	if _, err := r.next(piece.Lo); err != nil {
		return err
	}
	return r.table(w.engine.box.Root(), 0, 0, 0)
}

// next returns the first P rank that is not passed and not below a rank, or else MaxUint64.
func (r *walker) next(from uint64) (uint64, error) {
	for len(r.ahead) > 0 && r.ahead[0] < from {
		r.ahead = r.ahead[1:]
	}
	if len(r.ahead) == 0 && from < r.end {
		r.cursor.Seek(from)
		n, err := r.cursor.Read(r.room[:], r.end)
		if err != nil {
			return 0, err
		} else if err := r.ctx.Err(); err != nil {
			return 0, err
		}
		if r.ahead = r.room[:n]; n == 0 {
			r.end = 0
		}
	}
	if len(r.ahead) == 0 {
		return math.MaxUint64, nil
	}
	return r.ahead[0], nil
}

// table goes through the table of a chain, which starts at a rank and under so many cells.
func (r *walker) table(table *lattice.Table, chain int, start uint64, cells int) error {
	if table.Size <= listedRanks {
		return r.sift(r.list(table, chain), start, cells)
	}
	first, last := r.heights(table, chain, cells)
	for v := first; v <= last; v++ {
		rank, err := r.next(start + table.Start(v))
		if err != nil || rank >= start+table.UpTo(last).Size {
			return err
		}
		if rank >= start+table.UpTo(v).Size {
			v = table.SliceAt(rank - start)
		}
		if err := r.table(table.Slice(v), chain+1, start+table.Start(v), cells+v); err != nil {
			return err
		}
	}
	return nil
}

func (r *walker) sift(list []uint16, start uint64, above int) error {
	for from := start; ; {
		rank, err := r.next(from)
		if err != nil || rank-start >= uint64(len(list)) {
			return err
		}
		ahead := r.ahead
		for ; len(ahead) > 0 && ahead[0]-start < uint64(len(list)); ahead = ahead[1:] {
			rank = ahead[0]
			if cells := list[rank-start]; cells != excluded && r.cells.Holds(above+int(cells)) {
				if err := r.visit(rank, above+int(cells)); err != nil {
					return err
				}
			}
		}
		if r.ahead = ahead; len(ahead) > 0 {
			return nil
		}
		from = rank + 1
	}
}

// checkSolid refuses what has no meaning in three dimensions.
func (s Selection) checkSolid(by Measure) error {
	switch {
	case !s.Board.IsSolid():
	case s.Pattern.hasRows():
		return failure.Input("%v has three dimensions, and so no rows to match: select by cells, or by a smaller box", s.Board)
	case by == ByCellsWithTransposes:
		return failure.Input("%v has three dimensions, and transposes are counted only in two", s.Board)
	}
	return nil
}
