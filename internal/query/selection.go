package query

import (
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

// Envelope returns the part of the board that the selected positions lie under. A board
// without rows stays whole.
func (s Selection) Envelope() (lattice.Board, error) {
	between, err := s.interval()
	if !s.Board.HasRows() {
		return s.Board, err
	}
	return between.most, err
}

// An interval is the positions that lie between two, and have so many cells. Every
// Selection is one, and unlike a Pattern it can be turned.
type interval struct {
	least lattice.Position // not empty
	most  lattice.Board
	cells Span
}

func (s Selection) interval() (interval, error) {
	if err := s.Board.Check(); err != nil {
		return interval{}, err
	}
	if err := s.Pattern.Check(); err != nil {
		return interval{}, err
	}
	between := interval{least: s.Pattern.least(), most: s.Board, cells: s.Pattern.cells()}
	if s.Board.Cells > 0 {
		between.most = lattice.BoardOf(s.Board.Envelope())
		between.cells.Most = min(between.cells.Most, s.Board.Cells)
	}
	if s.Pattern.IsAll() {
		return between, nil
	} else if err := s.checkSolid(ByCells); err != nil {
		return between, err
	} else if !s.Board.HasRows() && s.Board.MostCells() < between.cells.Least {
		return between, failure.NotSolved("no position of %v has as many as %d cells", s.Board, between.cells.Least)
	} else if s.Board.IsSolid() {
		return between, nil
	}
	if need := s.Pattern.LeastBoard(); !s.Board.Holds(need) {
		return between, failure.NotSolved("the pattern needs a board of at least %.80v, and this is %.80v", need, s.Board)
	}
	rows := between.most.Position()
	longest := between.most.Cols
	for row, length := range rows {
		longest = min(longest, length, s.Pattern.row(row).Most, between.cells.Most/(row+1))
		rows[row] = longest
	}
	between.most = lattice.BoardOf(rows.Trimmed())
	if rows.Cells() < between.cells.Least {
		return between, failure.NotSolved("no match inside %.80v has as many as %d cells", s.Board, between.cells.Least)
	}
	return between, nil
}

// placeSelection returns a selection as it lies in the box.
func (e *Engine) placeSelection(s Selection) (between interval, turned bool, err error) {
	between, err = s.interval()
	if err != nil {
		return between, false, err
	}
	placed, err := e.placeBoard(s.Board)
	if err != nil || placed == s.Board {
		return between, false, err
	}
	return interval{between.least.Transpose(), between.most.Turned(), between.cells}, true, nil
}

// isBoard reports whether the interval is all the positions under a board.
func (i interval) isBoard() bool {
	return i.least.Cells() == 1 && i.cells.Least == 1 && i.cells.Most >= i.most.Position().Cells()
}

// symmetricPart returns the positions of an interval whose transposes fit its board too.
func (i interval) symmetricPart() interval {
	own := i.most.Position()
	turned := own.Transpose()
	for row := range own {
		own[row] = min(own[row], rowLength(turned, row))
	}
	i.most = lattice.BoardOf(own.Trimmed())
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
