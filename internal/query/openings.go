package query

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"sort"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
)

// SolvedWidth returns the greatest width up to which every position is solved.
func (e *Engine) SolvedWidth() int {
	end := e.source.SolvedTo()
	return sort.Search(e.box.Width(), func(c int) bool { return e.box.OfWidth(c+1).Hi > end })
}

// whyNotWider explains a SolvedWidth that falls short of the box.
func (e *Engine) whyNotWider(ctx context.Context, width int) error {
	var covered lattice.RangeSet
	next := e.box.OfWidth(width + 1)
	for info, err := range e.source.Segments(ctx, next) {
		if err != nil {
			return err
		}
		covered.Add(info.Range)
	}
	// A hole may be damage, which a look for it names.
	var reason error
	for _, hole := range covered.Gaps(next) {
		_, reason = e.source.Find(ctx, hole.Lo)
		if reason != nil && !errors.Is(reason, failure.ErrNotSolved) {
			return reason
		}
	}
	if width == 0 && reason != nil {
		return fmt.Errorf("no board of %v is solved yet: %w", e.box.Board, reason)
	}
	return failure.NotSolved("the boards of %v that are wider than %d are not solved yet", e.box.Board, width)
}

// Openings implements Database.
func (e *Engine) Openings(ctx context.Context, fewest int, visit func(Opening) error) error {
	if stored, err := e.storedOpenings(ctx); err != nil {
		return err
	} else if stored != nil {
		return visitStored(stored, fewest, visit)
	}
	width := e.SolvedWidth()
	if err := e.openings(ctx, e.box.Capped(width), width, fewest, visit); err != nil || width == e.box.Width() {
		return err
	}
	return e.whyNotWider(ctx, width)
}

// OpeningsWithin is Openings for a board that fits the box as it lies, and is solved.
func (e *Engine) OpeningsWithin(ctx context.Context, within lattice.Board, fewest int, visit func(Opening) error) error {
	return e.openings(ctx, within, lattice.MaxSide, fewest, visit)
}

// openings visits the boards of up to widest columns that fit within either way round.
func (e *Engine) openings(ctx context.Context, within lattice.Board, widest, fewest int, visit func(Opening) error) error {
	keep := func(o Opening) error {
		sidesRise := o.Rows <= o.Cols && o.Sides[1] <= o.Sides[2]
		if !sidesRise || len(o.WinningMoves) < fewest {
			return nil
		}
		return visit(o)
	}
	for board := range widestOfEachBase(within, widest) {
		if err := e.openingsOfBase(ctx, board, keep); err != nil {
			return err
		}
		// Under a shape, wider ones may fit when they are turned.
		for board.Cols++; within.HasRows() && board.Cols <= widest && within.Holds(board.Turned()); board.Cols++ {
			answer, err := AnswerOne(ctx, e, board.Position())
			if err == nil {
				err = keep(Opening{board, answer.WinningMoves})
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// widestOfEachBase yields in order, for each number of rows or each base of three dimensions, the
// full board that is widest within another and a limit. Its sides rise.
func widestOfEachBase(within lattice.Board, widest int) iter.Seq[lattice.Board] {
	return func(yield func(lattice.Board) bool) {
		height := min(within.Sides[2], widest)
		for rows := 1; rows <= within.Sides[0]; rows++ {
			for cols := rows; cols <= min(within.Sides[1], height); cols++ {
				if !yield(lattice.Board{Sides: lattice.Sides{rows, cols, height}}) {
					return
				}
			}
		}
		if within.IsSolid() {
			return
		}
		for row, length := range within.Envelope() {
			if board := (lattice.Board{Rows: row + 1, Cols: min(length, widest)}); board.Cols < board.Rows || !yield(board) {
				return
			}
		}
	}
}

// openingsOfBase visits a full board at each width, as it lies in the box. It looks at a batch of
// widths on all cores, with what the batches before have ruled out.
func (e *Engine) openingsOfBase(ctx context.Context, widest lattice.Board, visit func(Opening) error) error {
	const batch, widthsPerTask = 256, 8
	chains := widest.MostCells() / widest.Width()
	e.askAhead(ctx, widest.MostCells(), func(cursor *segment.Cursor, i int) (err error) {
		p := widest.Capped(i/chains + 1).Position()
		if i%chains == 0 {
			_, err = cursor.IsP(e.box.Rank(p))
		} else {
			_, err = e.winningCut(cursor, slices.Collect(e.box.Chains(p))[i%chains], 0)
		}
		return err
	})
	narrowings := []lattice.Move{} // bites that leave a narrower board
	cuts := make([]wonCuts, chains)
	for first := 1; first <= widest.Width(); first += batch {
		boards := make([]fullBoard, min(batch, widest.Width()+1-first))
		for i := range boards {
			boards[i].Board = widest.Capped(first + i)
		}
		err := InParallel(ctx, runtime.GOMAXPROCS(0), slices.Chunk(boards, widthsPerTask), func() func([]fullBoard) error {
			return func(task []fullBoard) error {
				cursor := e.cursor(ctx)
				defer e.cursors.Put(cursor)
				for i := range task {
					task[i].err = e.findCuts(cursor, &task[i], cuts)
				}
				return nil
			}
		})
		if err != nil {
			return err
		}
		for _, board := range boards {
			moves := append(slices.Clone(narrowings), board.moves...)
			if board.err != nil {
				return board.err
			} else if board.isP != (len(moves) == 0) {
				return failure.Damaged("the stored outcome of %v contradicts those of its children", board.Board)
			} else if err := visit(Opening{board.Board, moves}); err != nil {
				return err
			}
			for _, cut := range board.cuts {
				cuts[cut.chain].add(cut.height)
			}
			if board.isP {
				narrowings = append(narrowings, e.box.Cut(0, board.Width()))
			}
		}
	}
	return nil
}

// wonCuts holds the heights to which cutting one chain won on narrower boards. None
// wins on a wider one, where the opponent would answer by narrowing it.
type wonCuts struct {
	won          map[int]bool // those past shortestLeft
	shortestLeft int
}

func (w *wonCuts) add(length int) {
	if w.won == nil {
		w.won = map[int]bool{}
	}
	w.won[length] = true
	for ; w.won[w.shortestLeft]; w.shortestLeft++ {
		delete(w.won, w.shortestLeft)
	}
}

// A fullBoard has its stored outcome, and its winning bites beyond the first chain.
type fullBoard struct {
	lattice.Board
	isP   bool
	moves []lattice.Move
	cuts  []cut // the same
	err   error
}

type cut struct{ chain, height int }

func (e *Engine) findCuts(cursor *segment.Cursor, board *fullBoard, earlier []wonCuts) (err error) {
	p, shortest := board.Position(), 0
	chains := slices.Collect(e.box.Chains(p))
	for i := len(chains) - 1; i > 0; i-- {
		height, err := e.winningCut(cursor, chains[i], max(shortest, earlier[i].shortestLeft))
		if err != nil {
			return err
		} else if height >= chains[i].Height {
			continue
		}
		board.moves = slices.Insert(board.moves, 0, e.box.Cut(chains[i].Index, height))
		board.cuts = append(board.cuts, cut{i, height})
		if !board.IsSolid() {
			shortest = height + 1 // from what this leaves, a higher row can still be cut as short
		}
	}
	board.isP, err = cursor.IsP(e.box.Rank(p))
	return err
}

// winningCut returns the height, from the given one on, to which cutting a chain wins, or else
// the one that it has. It leapfrogs between the children and the P ranks: a thin board has far
// more of the first, and a square one of the second.
func (e *Engine) winningCut(cursor *segment.Cursor, chain lattice.Chain, height int) (int, error) {
	if chain.Index == e.box.Rows-2 && height < chain.Height {
		return e.winningCutOfLastButOne(cursor, chain, height)
	}
	end := chain.RankAfter(chain.Height-1) + 1
	for height < chain.Height {
		rank, found, err := cursor.Next(lattice.Range{Lo: chain.RankAfter(height), Hi: end})
		if !found {
			return chain.Height, err
		}
		step := 1
		for height+step < chain.Height && chain.RankAfter(height+step) < rank {
			step *= 2
		}
		height += sort.Search(min(step, chain.Height-1-height), func(i int) bool { return chain.RankAfter(height+i) >= rank })
		if chain.RankAfter(height) == rank {
			return height, nil
		}
	}
	return chain.Height, nil
}

// winningCutOfLastButOne is winningCut for that row of the box. A slice of the last row has one
// child and at most one P, so none can be leapt, and they are read in batches.
func (e *Engine) winningCutOfLastButOne(cursor *segment.Cursor, row lattice.Chain, length int) (int, error) {
	var batch [256]uint64
	base, sliceStarts, lastRow := row.RankAfter(0), e.box.Terms(row.Index), row.NextHeight()
	child, end := row.RankAfter(length), row.RankAfter(row.Height-1)+1
	cursor.Seek(child)
	for {
		n, err := cursor.Read(batch[:], end)
		if n == 0 {
			return row.Height, err
		}
		for _, rank := range batch[:n] {
			for child < rank {
				length++
				child = base + sliceStarts[length] + uint64(min(length, lastRow))
			}
			if child == rank {
				return length, nil
			}
		}
	}
}
