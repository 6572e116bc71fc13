// Package store opens a chomp database and answers questions from it.
//
// A position is its row lengths, the poison's row first and the poison included.
// A database answers for a position if it or its transpose lies under the solved shape.
// It never guesses: what is not solved is ErrNotSolved, and what fails a checksum
// is ErrDamaged.
//
// In three dimensions a position is its heights, and the methods have Solid in their names.
package store

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

// The kinds of error, for errors.Is.
var (
	// ErrInput is a malformed position, or a path that is not a database which
	// this version reads.
	ErrInput = failure.ErrInput
	// ErrNotSolved is a position outside the box, or one not reached yet.
	ErrNotSolved = failure.ErrNotSolved
	// ErrDamaged is a missing or corrupt file, which the error names, or a dispute.
	ErrDamaged = failure.ErrDamaged
	// ErrTryAgain is a failure that may pass, such as a server that does not answer.
	ErrTryAgain = failure.ErrTryAgain
)

var errClosed = errors.New("the database is closed")

// A Move is the bitten cell, counted from 1. The poison is row 1, column 1.
type Move struct{ Row, Col int }

// An Opening is a rectangle, and the first moves that win it.
type Opening struct {
	Rows, Cols   int
	WinningMoves []Move
}

// A Summary describes one solved board.
type Summary struct {
	Positions, PPositions uint64
	// Digest is the same for every correct solution of the board.
	Digest uint64
}

// A DB is an open database. It is safe for concurrent use. It takes no lock, and follows a
// database that is searched, widened, repaired or replaced.
type DB struct {
	ctx      context.Context // of every question
	follower *query.Follower
	latest   atomic.Pointer[query.Engine]
	closed   atomic.Bool
}

// An Option changes how Open reads a database.
type Option struct{ allowDisputed bool }

// AllowDisputed reads a database although it has a Dispute.
func AllowDisputed() Option { return Option{allowDisputed: true} }

// Open opens a database, finished or not, for reading: a directory, or the http or https
// address of a published one, from which only what is asked for is fetched. Of a running
// search it sees what has been published, which in a directory is a few seconds behind
// the last sealed shard. A database with a Dispute is ErrDamaged, unless that is allowed.
func Open(dir string, options ...Option) (*DB, error) {
	db := &DB{follower: &query.Follower{Address: dir}, ctx: context.Background()}
	if slices.Contains(options, AllowDisputed()) {
		db.ctx = query.AllowDisputed(db.ctx)
	}
	engine, err := db.engine()
	if err == nil {
		err = engine.Health().Refusal(db.ctx)
	}
	if err != nil {
		return nil, err
	}
	return db, nil
}

func (db *DB) engine() (*query.Engine, error) {
	if db.closed.Load() {
		return nil, errClosed
	}
	current, err := db.follower.Current(db.ctx)
	if err != nil {
		return nil, err
	}
	engine := current.(*query.Engine) // the follower dials nobody
	if db.latest.Load() != engine {
		db.latest.Store(engine)
	}
	return engine, nil
}

// lastKnown is for the methods that cannot fail.
func (db *DB) lastKnown() *query.Engine {
	_, _ = db.engine() // the next question gives any error
	return db.latest.Load()
}

func (db *DB) board() lattice.Board { return db.lastKnown().Box().Board }

// Close ends the use of the database.
func (db *DB) Close() error {
	db.closed.Store(true)
	return db.follower.Close()
}

// Box returns the size of the database's box, with rows <= cols. Both are 0 if it has
// Sides or Cells.
func (db *DB) Box() (rows, cols int) {
	box := db.lastKnown().Box()
	return box.Rows, box.Cols
}

// Shape returns the row lengths of the position under which all are solved. Box gives
// only its bounds, unless the rows are equal. It is nil if the database has Sides or Cells.
func (db *DB) Shape() []int { return db.board().RowLengths() }

// Dispute says how two workers disagreed during the search, or is "". Until a repair
// settles it, any answer may be wrong.
func (db *DB) Dispute() string { return db.lastKnown().Health().Disputed }

// ParsePosition reads a position as people write it: 5,5,3, "(5 5 3)", 5^2,3, or a
// board such as 8x10. Its error is ErrInput.
func ParsePosition(text string) ([]int, error) { return notation.ParsePosition(text, notation.Rows) }

func ask[T any](db *DB, question func(context.Context, *query.Engine) (T, error)) (answer T, err error) {
	engine, err := db.engine()
	if err != nil {
		return answer, err
	}
	return question(db.ctx, engine)
}

// IsP reports whether the player to move loses a position. It takes one look-up.
func (db *DB) IsP(position []int) (bool, error) {
	return ask(db, func(ctx context.Context, e *query.Engine) (bool, error) {
		outcome, err := e.Outcome(ctx, position)
		return outcome == query.P, err
	})
}

// WinningMoves returns the bites that win a position, by row and then column.
// There are none exactly when it is P.
func (db *DB) WinningMoves(position []int) ([]Move, error) {
	return ask(db, func(ctx context.Context, e *query.Engine) ([]Move, error) {
		answer, err := query.AnswerOne(ctx, e, position)
		return moves(answer.WinningMoves), err
	})
}

// Openings returns the rectangles in the box, with rows <= cols, that have at least
// fewest winning openings. Of an unfinished search it returns those that are
// solved, and ErrNotSolved. A database with Sides has SolidOpenings instead.
func (db *DB) Openings(fewest int) ([]Opening, error) {
	if db.board().IsSolid() {
		return nil, failure.Input("the database is %v, which has three dimensions: ask for SolidOpenings", db.board())
	}
	return ask(db, func(ctx context.Context, e *query.Engine) (openings []Opening, err error) {
		err = e.Openings(ctx, fewest, func(o query.Opening) error {
			openings = append(openings, Opening{o.Rows, o.Cols, moves(o.WinningMoves)})
			return nil
		})
		return openings, err
	})
}

// Summary counts and digests a board that fits the box either way round.
func (db *DB) Summary(rows, cols int) (Summary, error) {
	return db.summary(lattice.Board{Rows: rows, Cols: cols})
}

func (db *DB) summary(board lattice.Board) (Summary, error) {
	return ask(db, func(ctx context.Context, e *query.Engine) (Summary, error) {
		totals, err := e.Totals(ctx, board, nil)
		if err != nil {
			return Summary{}, err
		}
		return Summary{totals.Positions, totals.PPositions, uint64(totals.Digest)}, nil
	})
}

// PPositions yields the P-positions of a solved board that fits the box either way
// round, in the order of chomp export. An error comes last, with no position. The
// loop may ask the database other things.
func (db *DB) PPositions(rows, cols int) iter.Seq2[[]int, error] {
	return pPositions(db, lattice.Board{Rows: rows, Cols: cols}, rowLengths)
}

func rowLengths(p lattice.Position) []int { return slices.Clone(p) }

// pPositions yields what own makes of each, which must not share its memory.
func pPositions[T any](db *DB, board lattice.Board, own func(lattice.Position) []T) iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		errEnough := errors.New("the loop has ended")
		engine, err := db.engine()
		if err == nil {
			err = engine.Export(db.ctx, query.All(board), func(p lattice.Position) error {
				if !yield(own(p), nil) {
					return errEnough
				} else if db.closed.Load() {
					return errClosed
				}
				return nil
			})
		}
		if err != nil && !errors.Is(err, errEnough) {
			yield(nil, err)
		}
	}
}

func moves(found []lattice.Move) []Move {
	converted := make([]Move, len(found))
	for i, m := range found {
		converted[i] = Move{m.Row, m.Col}
	}
	return converted
}
