package query

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
)

// boxesInMemory lets a list that mixes thin and square positions solve each once.
const boxesInMemory = 8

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

// Anywhere answers each position from a nearby database that has it, or else from
// a small box solved in memory.
type Anywhere struct {
	nearby []Neighbour
	using  func(Neighbour)

	mu     sync.Mutex
	opened map[string]Database
	memory []*Engine // the latest first
}

// NewAnywhere returns an Anywhere over the databases in a directory. It tells using
// of each when it first turns to it, and of those that cannot be opened at once.
func NewAnywhere(ctx context.Context, parent string, using func(Neighbour)) *Anywhere {
	a := &Anywhere{nearby: Nearby(ctx, parent), opened: map[string]Database{}, using: using}
	for _, near := range a.nearby {
		if near.Err != nil {
			using(near)
		}
	}
	return a
}

// Answer implements Answerer.
func (a *Anywhere) Answer(ctx context.Context, positions []lattice.Position) ([]Result, error) {
	results := make([]Result, len(positions))
	for i, p := range positions {
		answers, err := a.answer(ctx, p)
		if err != nil {
			return nil, err
		}
		results[i] = answers[0]
	}
	return results, nil
}

func (a *Anywhere) answer(ctx context.Context, p lattice.Position) (results []Result, err error) {
	need := p.Bounds().Wide()
	for _, near := range a.nearby {
		if near.Err != nil || !near.Holds(need) {
			continue
		}
		db, err := a.open(ctx, near)
		if err != nil {
			return nil, err
		}
		if results, err = db.Answer(ctx, []lattice.Position{p}); err != nil || !errors.Is(results[0].Err, failure.ErrNotSolved) {
			return results, err
		}
	}
	switch memory, err := a.solveInMemory(ctx, need); {
	case err == nil:
		return memory.Answer(ctx, []lattice.Position{p})
	case !errors.Is(err, failure.ErrNotSolved):
		return nil, err
	case results == nil:
		return []Result{{Err: about(p, err)}}, nil
	default:
		return results, nil // what a database said is the better reason
	}
}

func (a *Anywhere) open(ctx context.Context, near Neighbour) (Database, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.opened[near.Path] == nil {
		db, err := Open(ctx, near.Path)
		if err != nil {
			return nil, err
		}
		a.opened[near.Path] = db
		a.using(near)
	}
	return a.opened[near.Path], nil
}

// solveInMemory grows the latest box if it can, and with room to spare, so that a
// long list of positions costs few searches.
func (a *Anywhere) solveInMemory(ctx context.Context, need lattice.Board) (solved *Engine, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if i := slices.IndexFunc(a.memory, func(e *Engine) bool { return e.box.Holds(need) }); i >= 0 {
		return a.memory[i], nil
	}
	boards := []lattice.Board{need}
	if len(a.memory) > 0 {
		last := a.memory[0].box.Board
		both := lattice.Board{Rows: max(last.Rows, need.Rows), Cols: max(last.Cols, need.Cols)}
		boards = []lattice.Board{{Rows: both.Rows, Cols: both.Cols + both.Cols/(2*max(both.Rows, 1))}, both, need}
	}
	for _, board := range boards {
		if solved, err = InMemory(ctx, board); err == nil {
			a.memory = slices.DeleteFunc(a.memory, func(e *Engine) bool { return board.Holds(e.box.Board) })
			a.memory = slices.Insert(a.memory[:min(len(a.memory), boxesInMemory-1)], 0, solved)
			break
		}
	}
	return solved, err
}

// Close implements Answerer.
func (a *Anywhere) Close() error {
	var errs []error
	for _, db := range a.opened {
		errs = append(errs, db.Close())
	}
	return errors.Join(errs...)
}
