// Package query answers questions from stored P ranks. The command line, gRPC and
// the Go API all go through its Engine, so they always agree.
package query

import (
	"context"

	"github.com/chomp-cluster/chomp/internal/lattice"
)

// A Database answers questions, from files here or from a server.
// It is safe for concurrent use.
type Database interface {
	Status(ctx context.Context) (Status, error)
	// Health is that of the latest Status, and costs nothing.
	Health() Health
	// Answer returns a Result for each position. Its own error means that it has
	// none at all.
	Answer(ctx context.Context, positions []lattice.Position) ([]Result, error)
	// Openings visits each rectangle in the box with rows <= columns and at least
	// fewest winning openings, by rows and then columns. Of an unfinished search
	// it visits those that are solved, and then returns failure.ErrNotSolved.
	Openings(ctx context.Context, fewest int, visit func(Opening) error) error
	// Counts visits a count of the selected P-positions for each n, in order. Of an
	// unfinished search it visits only those that are final, and then returns
	// failure.ErrNotSolved. Before the first, passed is told from any goroutine of each
	// run of positions dealt with.
	Counts(ctx context.Context, s Selection, by Measure, passed func(positions uint64), visit func(Count) error) error
	// MoveCounts visits, by cells and then winning moves, each count of the selected positions
	// that is not zero. They must all be solved. by is a measure of cells.
	MoveCounts(ctx context.Context, s Selection, by Measure, passed func(positions uint64), visit func(MoveCount) error) error
	// Export visits the selected P-positions, which must all be solved, in rank order. If the
	// board fits the box only when turned, that is the order of their transposes, unless the
	// pattern IsOverLowerRows. visit must not keep the position.
	Export(ctx context.Context, s Selection, visit func(lattice.Position) error) error
	Close() error
}

// A Lender has a database that may change between two questions, as when a search in
// it begins or ends.
type Lender interface {
	// Lend calls ask with the database as it now is, and the context to ask it under. It
	// may call it again if the database went away before any of its answer came.
	Lend(ctx context.Context, ask func(context.Context, Database) error) error
}

// Always returns the Lender of one database.
func Always(db Database) Lender { return always{db} }

type always struct{ db Database }

func (a always) Lend(ctx context.Context, ask func(context.Context, Database) error) error {
	return ask(ctx, a.db)
}

// An Answerer answers for positions, and is safe for concurrent use. Every Database
// is one.
type Answerer interface {
	Answer(ctx context.Context, positions []lattice.Position) ([]Result, error)
	Close() error
}

// AnswerOne asks about a single position.
func AnswerOne(ctx context.Context, db Answerer, p lattice.Position) (Answer, error) {
	results, err := db.Answer(ctx, []lattice.Position{p})
	if err != nil {
		return Answer{}, err
	}
	return results[0].Answer, results[0].Err
}

// An Outcome says who wins a position.
type Outcome string

// The outcomes.
const (
	P Outcome = "P" // the player to move loses
	N Outcome = "N" // the player to move wins
)

// An Answer is all that is known of a position.
type Answer struct {
	Position     lattice.Position `json:"position"`
	Outcome      Outcome          `json:"outcome"`
	WinningMoves []lattice.Move   `json:"winning_moves"`
	// Disputed is the database's, so that no answer travels without it.
	Disputed string `json:"disputed,omitempty"`
}

// A Result is an Answer, or why there is none.
type Result struct {
	Answer
	Err error `json:"-"`
}

// An Opening is a rectangle and its winning first moves.
type Opening struct {
	lattice.Board
	WinningMoves []lattice.Move `json:"winning_moves"`
}
