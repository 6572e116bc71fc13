package query

import (
	"cmp"
	"math"
	"slices"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
)

// A Selection is the positions of a board that match a pattern.
type Selection struct {
	Board   lattice.Board
	Pattern Pattern
}

// All selects every position of a board.
func All(board lattice.Board) Selection { return Selection{Board: board} }

// Envelope returns the part of the board that the selected positions lie under.
func (s Selection) Envelope() (lattice.Board, error) {
	between, err := s.interval()
	return between.board, err
}

// An interval is the positions of a board that lie between two, and have so many cells. Every
// Selection is one, and unlike a Pattern it can be turned.
type interval struct {
	board lattice.Board    // if it HasRows, they are those of most
	least lattice.Position // not empty
	most  lattice.Position // nil if the board has no rows, and the pattern none either
	cells Span
}

func (s Selection) interval() (interval, error) {
	between := interval{board: s.Board, cells: s.Pattern.cells()}
	if err := cmp.Or(s.Board.Check(), s.Pattern.Check()); err != nil {
		return between, err
	}
	between.least = s.Pattern.least()
	switch {
	case s.Board.IsSolid() && s.Pattern.hasRows():
		return between, failure.Input("%v has three dimensions, and so no rows to match: select by cells, or by a smaller box", s.Board)
	case !s.Board.HasRows() && s.Board.MostCells() < between.cells.Least:
		return between, failure.NotSolved("no position of %v has as many as %d cells", s.Board, between.cells.Least)
	case s.Board.Cells > 0:
		between.cells.Most = min(between.cells.Most, s.Board.Cells)
		between.board.Cells = between.cells.Most
	}
	if !s.Board.HasRows() && !s.Pattern.hasRows() {
		return between, nil
	} else if need := s.Pattern.LeastBoard(); !s.Board.Holds(need) {
		return between, failure.NotSolved("the pattern needs a board of at least %.80v, and this is %.80v", need, s.Board)
	}
	rows := s.Board.Envelope()
	longest := rows[0]
	for row, length := range rows {
		longest = min(longest, length, s.Pattern.row(row).Most, between.cells.Most/(row+1))
		rows[row] = longest
	}
	between.most = rows.Trimmed()
	if s.Board.HasRows() {
		between.board = lattice.BoardOf(between.most)
	}
	if rows.Cells() < between.cells.Least {
		return between, failure.NotSolved("no match inside %.80v has as many as %d cells", s.Board, between.cells.Least)
	}
	return between, nil
}

// mostCells returns those of the interval's largest position, whatever its condition on cells.
func (i interval) mostCells() int {
	if i.most != nil {
		return i.most.Cells()
	}
	return i.board.MostCells()
}

// width returns the most cells that the first chain of the interval's positions can have.
func (i interval) width() int {
	if i.most != nil {
		return i.most[0]
	}
	return i.board.Width()
}

// isBoard reports whether the interval is all the positions of its board.
func (i interval) isBoard() bool {
	allCells := i.cells.Least == 1 && i.cells.Most >= i.board.MostCells()
	return allCells && i.least.Cells() == 1 && (i.most == nil || i.board.HasRows())
}

// symmetricPart returns the positions whose transposes fit the board too. The interval is of two
// dimensions, and has no condition on rows.
func (i interval) symmetricPart() interval {
	if i.board.HasRows() {
		rows := i.most.Transpose()
		for row := range rows {
			rows[row] = min(rows[row], rowLength(i.most, row))
		}
		i.most = rows.Trimmed()
		i.board = lattice.BoardOf(i.most)
	}
	return i
}

// CompleteTo returns the greatest n up to which the board's size leaves no match out of a count.
func (m Measure) CompleteTo(s Selection) int {
	switch {
	case m == ByWidth:
		return s.Board.Width()
	case s.Board.Cells > 0:
		return math.MaxInt - 1 // its counts end where they would be incomplete
	case s.Board.IsSolid():
		return slices.Min(s.Board.Sides[:])
	}
	// A position misfits if it holds a rectangle that does, and so may its transpose.
	fewest := math.MaxInt
	own := misfits(s.Board)
	for _, a := range own {
		if m == ByCells {
			fewest = min(fewest, s.Pattern.fewestCellsAround(a))
			continue
		}
		for _, b := range own {
			fewest = min(fewest, a.Rows*a.Cols+b.Rows*b.Cols-min(a.Rows, b.Cols)*min(a.Cols, b.Rows))
		}
	}
	return fewest - 1
}

// fewestCellsAround returns the cells of the least position that has the pattern's rows and
// holds a rectangle, or math.MaxInt if there is none.
func (p Pattern) fewestCellsAround(rectangle lattice.Board) int {
	tooShort := func(span Span) bool { return span.Most < rectangle.Cols }
	if p.Closed && rectangle.Rows > len(p.Rows) || slices.ContainsFunc(p.Rows[:min(rectangle.Rows, len(p.Rows))], tooShort) {
		return math.MaxInt
	}
	cells := rectangle.Rows * rectangle.Cols
	for row, length := range p.least() {
		if row < rectangle.Rows {
			length = max(length-rectangle.Cols, 0)
		}
		cells += length
	}
	return cells
}

// misfits returns the least rectangles that do not lie under a board.
func misfits(board lattice.Board) []lattice.Board {
	var least []lattice.Board
	rows := append(board.Position(), 0)
	for row, length := range rows {
		if row == 0 || length < rows[row-1] {
			least = append(least, lattice.Board{Rows: row + 1, Cols: length + 1})
		}
	}
	return least
}
