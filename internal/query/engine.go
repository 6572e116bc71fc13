package query

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/segment/isa"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

// A Source is where an Engine's P ranks are: files, a coordinator or memory.
type Source interface {
	segment.Finder
	// Segments yields, in order, the ranges overlapping r that Find has. An error comes last.
	Segments(ctx context.Context, r lattice.Range) iter.Seq2[segment.Info, error]
	// SolvedTo returns the first rank that they leave out.
	SolvedTo() uint64
	Progress(ctx context.Context) (Progress, error)
	Health() Health
	// Dispute is that of Health, and costs next to nothing.
	Dispute() string
	Close() error
}

// An Engine is the Database over a Source.
type Engine struct {
	box     *lattice.Box
	source  undisputed
	db      *catalog.Catalog       // nil unless the source is files
	distant bool                   // each look-up may be a request
	cursors sync.Pool              // so that a look-up allocates nothing
	totals  atomic.Pointer[Totals] // of the search, once it is done
}

// NewEngine returns the Engine over the P ranks of a box. It owns the source.
func NewEngine(box *lattice.Box, source Source) *Engine {
	e := &Engine{box: box}
	e.source = undisputed{source}
	e.cursors.New = func() any { return segment.NewCursor(context.Background(), e.source, isa.Best()) }
	return e
}

// Box returns the box that the ranks belong to.
func (e *Engine) Box() *lattice.Box { return e.box }

// Close implements Database.
func (e *Engine) Close() error { return e.source.Close() }

// cursor returns one that may be put back in cursors.
func (e *Engine) cursor(ctx context.Context) *segment.Cursor {
	cursor := e.cursors.Get().(*segment.Cursor)
	cursor.Reset(ctx)
	return cursor
}

// Answer implements Database.
func (e *Engine) Answer(ctx context.Context, positions []lattice.Position) ([]Result, error) {
	if err := e.source.refusal(ctx); err != nil {
		return nil, err
	}
	results, cursor, disputed := make([]Result, len(positions)), e.cursor(ctx), e.source.Dispute()
	defer e.cursors.Put(cursor)
	for i, p := range positions {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		e.askAheadFor(ctx, p.Trimmed())
		results[i].Answer, results[i].Err = e.answer(cursor, p.Trimmed())
		if results[i].Err == nil {
			results[i].Disputed = disputed
		}
	}
	return results, nil
}

// Outcome returns who wins a position, from one look-up.
func (e *Engine) Outcome(ctx context.Context, p lattice.Position) (Outcome, error) {
	p = p.Trimmed()
	placed, _, err := e.place(p)
	if err != nil {
		return "", err
	}
	cursor := e.cursor(ctx)
	defer e.cursors.Put(cursor)
	isP, err := cursor.IsP(e.box.Rank(placed))
	if err != nil {
		return "", About(p, err)
	}
	return outcomeOf(isP), nil
}

func outcomeOf(isP bool) Outcome {
	if isP {
		return P
	}
	return N
}

func checkPosition(p lattice.Position) error {
	if len(p) == 0 {
		return failure.Input("the empty board is not a position")
	} else if p.IsSolid() {
		return p.CheckSolid()
	}
	for row, length := range p {
		if length < 1 || row > 0 && length > p[row-1] {
			return failure.Input("row %d has %d cells: lengths must be positive and must not rise", row+1, length)
		}
	}
	return nil
}

// place checks a position, and turns it if only its transpose fits the box.
func (e *Engine) place(p lattice.Position) (placed lattice.Position, turned bool, err error) {
	if err := checkPosition(p); err != nil {
		return nil, false, err
	}
	switch {
	case p.IsSolid() || e.box.IsSolid():
		placed, _, err = e.placeSolid(p)
		return placed, false, err
	case e.box.Fits(p):
		return p, false, nil
	case e.fitsTurned(p):
		return p.Transpose(), true, nil
	case e.box.Cells > 0:
		cells := notation.Plural(uint64(p.Cells()), "cell")
		return nil, false, About(p, failure.NotSolved("it has %s, and the database is %v", cells, e.box.Board))
	case e.box.IsRectangle():
		return nil, false, About(p, failure.NotSolved("it needs a box of %v, and the database is %v", p.Bounds(), e.box.Board))
	default:
		return nil, false, About(p, failure.NotSolved("neither it nor its transpose lies under the database's shape, %v", e.box.Board))
	}
}

func (e *Engine) fitsTurned(p lattice.Position) bool {
	return p[0] <= max(e.box.Rows, e.box.Cells) && e.box.Fits(p.Transpose()) // a row may be too long to turn
}

// About names the position that an ErrNotSolved is about.
func About(p lattice.Position, err error) error {
	if !errors.Is(err, failure.ErrNotSolved) {
		return err
	}
	name := notation.Format(p)
	if len(p) > 1 && p[0] == p[len(p)-1] {
		name = p.Bounds().String()
	}
	return fmt.Errorf("%s is not solved: %w", notation.Quote(name), err)
}

func (e *Engine) answer(cursor *segment.Cursor, p lattice.Position) (Answer, error) {
	if p.IsSolid() || e.box.IsSolid() {
		return e.answerSolid(cursor, p)
	}
	placed, turned, err := e.place(p)
	if err != nil {
		return Answer{}, err
	}
	moves, err := e.winningMoves(cursor, placed)
	// Part-way through a search, the transpose may be solved first.
	if errors.Is(err, failure.ErrNotSolved) && !turned && e.fitsTurned(p) {
		moves, err = e.winningMoves(cursor, p.Transpose())
		turned = true
	}
	if err != nil {
		return Answer{}, About(p, err)
	}
	if turned {
		moves = lattice.Transposed(moves)
	}
	return Answer{Position: p, Outcome: outcomeOf(len(moves) == 0), WinningMoves: moves}, nil
}

// winningMoves looks up the children of a position that fits the box, and holds
// them against what is stored for the position itself.
func (e *Engine) winningMoves(cursor *segment.Cursor, p lattice.Position) ([]lattice.Move, error) {
	isP, err := cursor.IsP(e.box.Rank(p))
	if err != nil {
		return nil, err
	}
	find := e.winningBitesOfRows
	if !e.box.HasRows() {
		find = e.winningBites
	}
	moves, err := find(cursor, p)
	if err == nil && isP != (len(moves) == 0) {
		return nil, failure.Damaged("the stored outcome of %s contradicts those of its children", notation.Quote(notation.Format(p)))
	}
	return moves, err
}

func (e *Engine) winningBitesOfRows(cursor *segment.Cursor, p lattice.Position) ([]lattice.Move, error) {
	// A bite below or to the right of a winning one loses: that one is still there.
	moves, won := []lattice.Move{}, p[0]
	var above uint64
	for row, length := range p {
		for t, child := range e.box.Cuts(p, row, above) {
			if t == won {
				break
			}
			wins, err := cursor.IsP(child)
			if err != nil {
				return nil, err
			} else if wins {
				moves, won = append(moves, lattice.Move{Row: row + 1, Col: t + 1}), t
				break
			}
		}
		above += e.box.Size(e.box.Rows-row, length-1)
	}
	return moves, nil
}

// Listed is the Segments of a Source that cannot fail to list them.
func Listed(infos iter.Seq[segment.Info]) iter.Seq2[segment.Info, error] {
	return func(yield func(segment.Info, error) bool) {
		infos(func(info segment.Info) bool { return yield(info, nil) })
	}
}

// FirstGap is the SolvedTo of a Source with these gaps among all ranks.
func FirstGap(gaps []lattice.Range) uint64 { return gaps[0].Lo }
